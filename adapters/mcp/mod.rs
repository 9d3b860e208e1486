//! `tg mcp`: the MCP server, on stdio.
//!
//! A [`Group`] of tools is a module with a `tools` function. Tools are plain functions, and the
//! SDK's runtime starts only in [`serve`].

mod bounded;
mod breaker;
mod groups;
mod guard;
mod measure;
mod project;
mod tool;
mod trim;

use std::path::Path;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListResourcesResult, ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams,
    ReadResourceResponse, ReadResourceResult, ResourceContents, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tg_base::Machine;
use tg_base::text::printable;

pub use self::groups::Group;
use self::project::Project;
use self::tool::{Answer, Resource, Tool};
use crate::protocol::MCP_SERVER;

/// Answers one client with the tools of `groups` until it closes stdin.
pub fn serve(groups: &[Group], root: Option<&Path>, machine: &Machine) -> anyhow::Result<()> {
    let server = Server {
        project: Project::find(root, machine)?,
        tools: groups.iter().flat_map(|group| group.tools()).collect(),
        resources: groups.iter().flat_map(|group| group.resources()).collect(),
        instructions: groups.iter().filter_map(|group| group.instructions()).collect(),
    };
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
    resources: Vec<Resource>,
    instructions: Vec<&'static str>,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let mut capabilities =
            ServerCapabilities::builder().enable_tools().enable_resources().build();
        // For a server that offers resources, a harness adds tools of its own to every request.
        capabilities.resources.take_if(|_| self.resources.is_empty());
        let info = ServerConfig::new(capabilities)
            .with_server_info(Implementation::new(MCP_SERVER, env!("CARGO_PKG_VERSION")));
        if self.instructions.is_empty() {
            info
        } else {
            info.with_instructions(self.instructions.join(" "))
        }
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.iter().map(groups::listed).collect()))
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
        let Answer { text, is_error } =
            tool.call(request.arguments.unwrap_or_default(), &self.project);
        let result = if is_error { CallToolResult::error } else { CallToolResult::success };
        Ok(CallToolResponse::Complete(result(vec![ContentBlock::text(text)])))
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        let listed =
            self.resources.iter().map(|Resource { uri, description, media_type, .. }| {
                rmcp::model::Resource::new(*uri, uri.rsplit('/').next().unwrap_or(uri))
                    .with_description(*description)
                    .with_mime_type(*media_type)
            });
        Ok(ListResourcesResult::with_all_items(listed.collect()))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let Some(resource) = self.resources.iter().find(|it| it.uri == request.uri) else {
            let message = format!("there is no resource `{}`", printable(&request.uri));
            return Err(ErrorData::resource_not_found(message, None));
        };
        let text = tool::contained(|| (resource.read)(&self.project))
            .map_err(|cause| ErrorData::internal_error(cause, None))?;
        let contents =
            ResourceContents::text(text, resource.uri).with_mime_type(resource.media_type);
        Ok(ReadResourceResponse::Complete(ReadResourceResult::new(vec![contents])))
    }
}
