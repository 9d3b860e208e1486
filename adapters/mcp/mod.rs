//! `tg mcp`: the MCP server, on stdio.
//!
//! A group of tools is a module with a `tools` function, listed in [`GROUPS`]. Tools are plain
//! functions: the SDK and its runtime appear only here, and start only in [`serve`].

mod guard;
mod project;
mod tool;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tg_policy::Machine;
use tg_policy::text::printable;

use self::project::Project;
use self::tool::Tool;

/// The server's name, and that of its entry in a harness's settings.
pub const NAME: &str = "token-guard";

const GROUPS: [fn() -> Vec<Tool>; 1] = [guard::tools];

/// Answers one client until it closes stdin.
pub fn serve(machine: &Machine) -> anyhow::Result<()> {
    let tools = GROUPS.iter().flat_map(|group| group()).collect();
    let server = Server { project: Project::around_here(machine)?, tools };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let served = runtime.block_on(async {
        match server.serve((tokio::io::stdin(), tokio::io::stdout())).await {
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            running => _ = running?.waiting().await?,
        }
        Ok(())
    });
    // Dropping it would wait for a read of stdin that may never end.
    runtime.shutdown_background();
    served
}

struct Server {
    project: Project,
    tools: Vec<Tool>,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(NAME, env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let listed = self.tools.iter().map(|tool| {
            rmcp::model::Tool::new(tool.name, tool.description, tool.schema.clone())
                .with_annotations(ToolAnnotations::new().read_only(tool.is_read_only))
        });
        Ok(ListToolsResult::with_all_items(listed.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = self.tools.iter().find(|tool| tool.name == request.name) else {
            let message = format!("there is no tool `{}`", printable(&request.name));
            return Err(ErrorData::invalid_params(message, None));
        };
        let result = match tool.call(request.arguments.unwrap_or_default(), &self.project) {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(cause) => CallToolResult::error(vec![ContentBlock::text(cause)]),
        };
        Ok(CallToolResponse::Complete(result))
    }
}
