//! Asks a server for its tools, through `rmcp`'s client.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rmcp::model::{ClientRequest, CustomRequest, CustomResult, ErrorCode, ErrorData, ServerResult};
use rmcp::service::serve_directly;
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Map, Value, json};

use super::failure::{Failure, MAX_TOOLS};
use super::transport::Transport;

/// The newest revision of the protocol that starts with `initialize`.
const REVISION: &str = "2025-11-25";
/// The revision in which each request stands alone, and says so under [`REVISION_KEY`].
const STATELESS_REVISION: &str = "2026-07-28";
pub(super) const REVISION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
/// How often an interruption is looked for.
const PATIENCE: Duration = Duration::from_millis(50);

/// Gives `visit` each of the server's tools, and returns its instructions for the model.
pub(super) fn list_tools(
    transport: Transport,
    timeout: Duration,
    interrupted: &AtomicBool,
    visit: impl FnMut(&Value),
) -> Result<String, Failure> {
    tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
        let client = serve_directly::<RoleClient, _, _, _, _>((), transport, None);
        let session =
            Session { server: client.peer(), started: Instant::now(), timeout, interrupted };
        let listed = session.list_tools(visit).await;
        _ = client.cancel().await;
        listed
    })
}

struct Session<'s> {
    server: &'s Peer<RoleClient>,
    started: Instant,
    timeout: Duration,
    interrupted: &'s AtomicBool,
}

impl Session<'_> {
    async fn list_tools(&self, mut visit: impl FnMut(&Value)) -> Result<String, Failure> {
        let client = json!({ "name": "token-guard", "version": env!("CARGO_PKG_VERSION") });
        let hello =
            json!({ "protocolVersion": REVISION, "capabilities": {}, "clientInfo": client });
        let greeting = self.request("initialize", hello).await?;
        let mut parameters = Map::new();
        if greeting.is_ok() {
            _ = self.server.notify_initialized().await;
        } else {
            let meta = json!({
                REVISION_KEY: STATELESS_REVISION,
                "io.modelcontextprotocol/clientCapabilities": {},
                "io.modelcontextprotocol/clientInfo": client,
            });
            parameters.insert("_meta".to_owned(), meta);
        }
        let about = match &greeting {
            Ok(about) => Some(about.clone()),
            Err(_) => {
                let found = self.request("server/discover", parameters.clone().into()).await;
                found.ok().and_then(Result::ok)
            }
        };
        let said = |pointer| about.as_ref().and_then(|result| result.pointer(pointer));
        let refusal =
            |method, error: &ErrorData| Failure::Refused(method, error.message.to_string());
        let offers_none = about.is_some() && said("/capabilities/tools").is_none();
        let (mut cursors, mut count, mut first) = (BTreeSet::new(), 0, None);
        loop {
            let answer = self.request("tools/list", parameters.clone().into()).await;
            let page = match (answer, &greeting) {
                (Ok(Ok(page)), _) => page,
                (_, Err(error)) if about.is_none() => return Err(refusal("initialize", error)),
                (Ok(Err(error)), _) if offers_none && error.code == ErrorCode::METHOD_NOT_FOUND => {
                    break;
                }
                (Ok(Err(error)), _) => return Err(refusal("tools/list", &error)),
                (Err(failure), _) => return Err(failure),
            };
            let tools = page.get("tools").and_then(Value::as_array).ok_or(Failure::NoTools)?;
            // An empty cursor is a cursor. But some servers end with one, and take it for the start.
            if parameters.get("cursor").is_some_and(|it| it == "") && first.as_ref() == Some(tools)
            {
                break;
            }
            first.get_or_insert_with(|| tools.clone());
            count += tools.len();
            if count > MAX_TOOLS {
                return Err(Failure::TooManyTools);
            }
            tools.iter().for_each(&mut visit);
            let cursor = page.get("nextCursor").filter(|next| !next.is_null());
            let Some(cursor) = cursor else { break };
            if !cursors.insert(cursor.to_string()) {
                return Err(Failure::Circle);
            }
            parameters.insert("cursor".to_owned(), cursor.clone());
        }
        Ok(said("/instructions").and_then(Value::as_str).unwrap_or_default().to_owned())
    }

    /// The result or the error that the server answers with, or why there is neither.
    async fn request(
        &self,
        method: &'static str,
        parameters: Value,
    ) -> Result<Result<Value, ErrorData>, Failure> {
        let request = ClientRequest::CustomRequest(CustomRequest::new(method, Some(parameters)));
        let mut answer = std::pin::pin!(self.server.send_request(request));
        while !self.interrupted.load(Ordering::Relaxed) {
            if self.started.elapsed() >= self.timeout {
                return Err(Failure::Silent(method, self.timeout.as_millis()));
            }
            match tokio::time::timeout(PATIENCE, &mut answer).await {
                Ok(Ok(ServerResult::CustomResult(CustomResult(result)))) => return Ok(Ok(result)),
                Ok(Err(ServiceError::McpError(error))) => return Ok(Err(error)),
                Ok(_) => return Err(Failure::Stopped(method)),
                Err(_) => {}
            }
        }
        Err(Failure::Interrupted)
    }
}
