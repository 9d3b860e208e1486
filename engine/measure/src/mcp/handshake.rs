//! Asks a server for its tools, over any transport.
//!
//! A transport runs on its own threads, so that this side can always give up in time.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

/// The newest revision of the protocol that starts with `initialize`.
const REVISION: &str = "2025-11-25";
/// The revision in which each request stands alone, and says so under [`REVISION_KEY`].
const STATELESS_REVISION: &str = "2026-07-28";
pub(super) const REVISION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub(super) const MAX_MESSAGE_BYTES: u64 = 16 << 20;
const MAX_TOOLS: usize = 20_000;
const METHOD_NOT_FOUND: i64 = -32601;
/// How often an interruption is looked for.
const PATIENCE: Duration = Duration::from_millis(50);

pub(super) enum Event {
    Message(Value),
    /// A line that is not the protocol.
    Noise(String),
    /// Nothing more will come, for this cause.
    Closed(String),
}

/// A transport's end of a [`Link`].
pub(super) struct Wire {
    pub outgoing: Receiver<Value>,
    pub events: SyncSender<Event>,
}

pub(super) struct Link<'l> {
    outgoing: Sender<Value>,
    events: Receiver<Event>,
    timeout: Duration,
    deadline: Instant,
    interrupted: &'l AtomicBool,
    requests: u64,
    /// How many lines were not the protocol, and the first of them.
    pub noise: Option<(u64, String)>,
    /// Whether the other side has gone.
    pub is_closed: bool,
}

impl<'l> Link<'l> {
    pub fn new(timeout: Duration, interrupted: &'l AtomicBool) -> (Self, Wire) {
        let (outgoing, to_send) = mpsc::channel();
        let (received, events) = mpsc::sync_channel(4);
        let link = Self {
            outgoing,
            events,
            timeout,
            deadline: Instant::now() + timeout,
            interrupted,
            requests: 0,
            noise: None,
            is_closed: false,
        };
        (link, Wire { outgoing: to_send, events: received })
    }

    /// Gives `visit` each of the server's tools, and returns its instructions for the model.
    pub fn list_tools(&mut self, mut visit: impl FnMut(&Value)) -> Result<String, String> {
        let client = json!({ "name": "token-guard", "version": env!("CARGO_PKG_VERSION") });
        let hello =
            json!({ "protocolVersion": REVISION, "capabilities": {}, "clientInfo": client });
        let greeting = self.request("initialize", hello)?;
        let mut parameters = serde_json::Map::new();
        if greeting.is_ok() {
            self.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        } else {
            let meta = json!({
                REVISION_KEY: STATELESS_REVISION,
                "io.modelcontextprotocol/clientCapabilities": {},
                "io.modelcontextprotocol/clientInfo": client,
            });
            parameters.insert("_meta".to_owned(), meta);
        }
        let said = |pointer| greeting.as_ref().ok().and_then(|it| it.pointer(pointer));
        let instructions = said("/instructions").and_then(Value::as_str).unwrap_or_default();
        let (mut cursors, mut count) = (BTreeSet::new(), 0);
        loop {
            let page = match (self.request("tools/list", parameters.clone().into()), &greeting) {
                (Ok(Ok(page)), _) => page,
                (_, Err(error)) => return Err(refusal("initialize", error)),
                (Ok(Err(error)), _)
                    if said("/capabilities/tools").is_none()
                        && error.get("code") == Some(&METHOD_NOT_FOUND.into()) =>
                {
                    break;
                }
                (Ok(Err(error)), _) => return Err(refusal("tools/list", &error)),
                (Err(cause), _) => return Err(cause),
            };
            let tools = page.get("tools").and_then(Value::as_array);
            let tools = tools.ok_or("its answer to `tools/list` has no list of tools")?;
            count += tools.len();
            if count > MAX_TOOLS {
                return Err(format!("it lists more than {MAX_TOOLS} tools"));
            }
            tools.iter().for_each(&mut visit);
            let cursor = page.get("nextCursor").filter(|it| !it.is_null() && *it != "");
            let Some(cursor) = cursor else { break };
            if !cursors.insert(cursor.to_string()) {
                return Err("its pages of tools go round in a circle".to_owned());
            }
            parameters.insert("cursor".to_owned(), cursor.clone());
        }
        Ok(instructions.to_owned())
    }

    /// The result or the error that the server answers with, or why there is neither.
    fn request(&mut self, method: &str, params: Value) -> Result<Result<Value, Value>, String> {
        self.requests += 1;
        let id = Value::from(self.requests);
        self.send(json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
        loop {
            if self.interrupted.load(Ordering::Relaxed) {
                return Err("the measurement was interrupted".to_owned());
            }
            if Instant::now() >= self.deadline {
                let limit = self.timeout.as_millis();
                return Err(format!("it did not answer `{method}` within {limit} ms"));
            }
            match self.events.recv_timeout(PATIENCE) {
                Ok(Event::Message(message)) if message.get("method").is_some() => {
                    self.answer(&message);
                }
                Ok(Event::Message(mut message)) if message.get("id") == Some(&id) => {
                    let mut take = |key| message.get_mut(key).map(Value::take);
                    return Ok(take("result").ok_or_else(|| take("error").unwrap_or_default()));
                }
                Ok(Event::Noise(line)) => self.noise.get_or_insert((0, line)).0 += 1,
                Ok(Event::Message(_)) | Err(RecvTimeoutError::Timeout) => {}
                Ok(Event::Closed(cause)) => {
                    self.is_closed = true;
                    return Err(cause);
                }
                Err(RecvTimeoutError::Disconnected) => {
                    self.is_closed = true;
                    return Err(format!("it stopped before it answered `{method}`"));
                }
            }
        }
    }

    /// A server may wait for the answer to a request of its own.
    fn answer(&self, request: &Value) {
        let Some(id) = request.get("id") else { return };
        self.send(if request.get("method").is_some_and(|it| it == "ping") {
            json!({ "jsonrpc": "2.0", "id": id, "result": {} })
        } else {
            let error = json!({ "code": METHOD_NOT_FOUND, "message": "Method not found" });
            json!({ "jsonrpc": "2.0", "id": id, "error": error })
        });
    }

    /// A transport that has gone says why in an event.
    fn send(&self, message: Value) {
        _ = self.outgoing.send(message);
    }

    /// Tells the transport that nothing more will be sent, and gives it `grace` to finish.
    pub fn close(self, grace: Duration) {
        drop(self.outgoing);
        let deadline = Instant::now() + grace;
        while let Some(left) = deadline.checked_duration_since(Instant::now())
            && self.events.recv_timeout(left).is_ok()
        {}
    }
}

fn refusal(method: &str, error: &Value) -> String {
    let message = error.get("message").and_then(Value::as_str).unwrap_or("no reason is given");
    format!("it refused `{method}`: {message}")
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

pub(super) fn too_long() -> String {
    format!("it sent a message of more than {} MiB", MAX_MESSAGE_BYTES >> 20)
}
