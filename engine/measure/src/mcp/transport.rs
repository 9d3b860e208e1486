//! Joins `rmcp`'s client to a program's pipes or to HTTP, which run on threads of their own.
//!
//! A result is handed on as the JSON that the server sent. `rmcp`'s types would drop and reorder the
//! keys of a tool, and so change its weight, and would refuse servers that harnesses accept.

use std::convert::Infallible;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, CustomResult, ErrorCode, ErrorData, ServerJsonRpcMessage, ServerResult,
};
use serde_json::Value;
use tokio::sync::mpsc::{Receiver, Sender, channel};

use super::failure::Failure;

/// How long a server gets to leave by itself, and again after it is asked to.
pub(super) const GRACE: Duration = Duration::from_millis(500);

pub(super) enum Event {
    Message(Value),
    /// A line that is not the protocol.
    Noise(String),
    /// Nothing more will come, for this cause.
    Closed(Failure),
}

/// The threads' end of a [`Transport`].
pub(super) struct Wire {
    pub outgoing: mpsc::Receiver<Value>,
    pub events: Sender<Event>,
}

/// What came from a server besides its messages.
#[derive(Default)]
pub(super) struct Remarks {
    /// How many lines were not the protocol, and the first of them.
    pub noise: Option<(u64, String)>,
    /// Why it has gone, if that is known.
    pub closed: Option<Failure>,
}

pub(super) struct Transport {
    outgoing: Option<mpsc::Sender<Value>>,
    events: Receiver<Event>,
    pub remarks: Arc<Mutex<Remarks>>,
}

impl Transport {
    pub fn new() -> (Self, Wire) {
        let ((outgoing, to_send), (received, events)) = (mpsc::channel(), channel(4));
        let transport = Self { outgoing: Some(outgoing), events, remarks: Arc::default() };
        (transport, Wire { outgoing: to_send, events: received })
    }
}

impl rmcp::transport::Transport<RoleClient> for Transport {
    /// A thread that has gone says why in an event.
    type Error = Infallible;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Infallible>> + Send + 'static {
        if let (Some(outgoing), Ok(message)) = (&self.outgoing, serde_json::to_value(message)) {
            _ = outgoing.send(message);
        }
        std::future::ready(Ok(()))
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            match self.events.recv().await? {
                Event::Message(message) if let Some(message) = typed(&message) => {
                    return Some(message);
                }
                Event::Message(_) => {}
                Event::Noise(line) => {
                    self.remarks.lock().ok()?.noise.get_or_insert((0, line)).0 += 1
                }
                Event::Closed(cause) => {
                    self.remarks.lock().ok()?.closed = Some(cause);
                    return None;
                }
            }
        }
    }

    /// Tells the threads that nothing more will be sent, and gives them time to finish.
    async fn close(&mut self) -> Result<(), Infallible> {
        self.outgoing = None;
        _ = tokio::time::timeout(GRACE, async { while self.events.recv().await.is_some() {} })
            .await;
        Ok(())
    }
}

fn typed(message: &Value) -> Option<ServerJsonRpcMessage> {
    if message.get("method").is_some() {
        return serde_json::from_value(message.clone()).ok();
    }
    let id = serde_json::from_value(message.get("id")?.clone()).ok()?;
    if let Some(result) = message.get("result") {
        let result = ServerResult::CustomResult(CustomResult(result.clone()));
        return Some(ServerJsonRpcMessage::response(result, id));
    }
    let code = message.pointer("/error/code").and_then(|code| code.as_i64()?.try_into().ok());
    let text = message.pointer("/error/message").and_then(Value::as_str);
    let text = text.unwrap_or("no reason is given").to_owned();
    let error = ErrorData::new(ErrorCode(code.unwrap_or(0)), text, None);
    Some(ServerJsonRpcMessage::error(error, Some(id)))
}

/// `None` once nobody listens.
pub(super) fn deliver(messages: Vec<Value>, events: &Sender<Event>) -> Option<()> {
    messages.into_iter().try_for_each(|message| events.blocking_send(Event::Message(message)).ok())
}

/// The messages in `text`, which may be a batch. `None` if it is not the protocol.
pub(super) fn messages(text: &[u8]) -> Option<Vec<Value>> {
    let all =
        match serde_json::from_slice(text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text)).ok()? {
            Value::Array(batch) => batch,
            one => vec![one],
        };
    let is_message = |it: &Value| ["jsonrpc", "result"].iter().any(|key| it.get(key).is_some());
    all.iter().all(is_message).then_some(all)
}
