//! A server at an address: streamable HTTP, or the older transport with a separate event stream.
//!
//! Headers hold credentials, so nothing is sent to another origin: redirects are not followed.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::net::IpAddr;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::mpsc::Sender;
use ureq::http::{HeaderName, HeaderValue, Method, Request, Response, StatusCode, Uri};
use ureq::tls::{TlsConfig, TlsProvider};
use ureq::{Agent, Body, Proxy};

use super::failure::{Failure, MAX_MESSAGE_BYTES};
use super::handshake::REVISION_KEY;
use super::transport::{Event, Wire, deliver, messages};

const SESSION: &str = "mcp-session-id";
const REVISION: &str = "mcp-protocol-version";
const EVENT_STREAM: &str = "text/event-stream";
/// A first message that gets one of these is for the older transport, unless the body says otherwise.
const TURNED_DOWN: [StatusCode; 3] =
    [StatusCode::BAD_REQUEST, StatusCode::NOT_FOUND, StatusCode::METHOD_NOT_ALLOWED];
/// The errors that say so: no such method, and a wrong header, capability or revision.
const STATELESS_ERRORS: [i64; 4] = [-32601, -32020, -32021, -32022];

pub(super) struct Client {
    agent: Agent,
    uri: Uri,
    headers: ureq::http::HeaderMap,
}

impl Client {
    pub fn new(
        url: &str,
        headers: &BTreeMap<String, String>,
        timeout: Duration,
    ) -> Result<Self, Failure> {
        let uri = url.trim().parse::<Uri>().ok();
        let uri = uri.filter(|it| matches!(it.scheme_str(), Some("http" | "https")));
        let uri = uri.ok_or(Failure::NotHttp)?;
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .provider(TlsProvider::Rustls)
            .unversioned_rustls_crypto_provider(provider);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(Proxy::try_from_env().filter(|_| !is_loopback(uri.host().unwrap_or_default())))
            .http_status_as_error(false)
            .max_redirects(0)
            // The handshake gives up first, and says what it was waiting for.
            .timeout_global(Some(timeout + Duration::from_secs(1)))
            .user_agent(concat!("token-guard/", env!("CARGO_PKG_VERSION")));
        let mut client =
            Self { agent: config.build().new_agent(), uri, headers: Default::default() };
        headers.iter().try_for_each(|(name, value)| client.set(name, value))?;
        client.set("accept", &format!("application/json, {EVENT_STREAM}"))?;
        client.set("content-type", "application/json")?;
        Ok(client)
    }

    /// Carries the messages of `wire` until it is closed.
    pub fn start(mut self, is_older: bool, wire: Wire) {
        thread::spawn(move || {
            let carried = if is_older { self.older(None, &wire) } else { self.streamable(&wire) };
            if let Err(cause) = carried {
                _ = wire.events.blocking_send(Event::Closed(cause));
            }
            if self.headers.contains_key(SESSION) {
                _ = self.send(Method::DELETE, &self.uri, String::new());
            }
        });
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), Failure> {
        let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.trim()).ok());
        let (name, value) = header.ok_or_else(|| Failure::BadHeader(name.to_owned()))?;
        self.headers.insert(name, value);
        Ok(())
    }

    fn send(&self, method: Method, uri: &Uri, body: String) -> Result<Response<Body>, Failure> {
        let mut request = Request::new(());
        (*request.method_mut(), *request.uri_mut()) = (method, uri.clone());
        *request.headers_mut() = self.headers.clone();
        let response = if body.is_empty() {
            self.agent.run(request)
        } else {
            self.agent.run(request.map(|()| body))
        };
        response.map_err(|error| match error {
            ureq::Error::BadUri(_) => Failure::BadAddress,
            cause => Failure::Unreachable(cause.into_io()),
        })
    }

    fn streamable(&mut self, wire: &Wire) -> Result<(), Failure> {
        for (position, message) in wire.outgoing.iter().enumerate() {
            let method = message.get("method").and_then(Value::as_str);
            let meta = message.pointer("/params/_meta").and_then(|it| it.get(REVISION_KEY));
            if let Some((revision, method)) = meta.and_then(Value::as_str).zip(method) {
                self.set(REVISION, revision)?;
                self.set("mcp-method", method)?;
            }
            let response = self.post(&message)?;
            let status = response.status();
            if let Some(session) = response.headers().get(SESSION) {
                self.headers.insert(SESSION, session.clone());
            }
            let Some(id) = message.get("id").filter(|_| method.is_some()) else { continue };
            let reply = match reply_to(id, response, &wire.events) {
                Err(_) if position == 0 && TURNED_DOWN.contains(&status) => {
                    return self.older(Some(message), wire).map_err(|_| status.into());
                }
                reply => reply?,
            };
            let code = reply.pointer("/error/code").and_then(Value::as_i64);
            let is_stateless = code.is_some_and(|code| STATELESS_ERRORS.contains(&code));
            if position == 0
                && TURNED_DOWN.contains(&status)
                && !is_stateless
                && self.older(Some(message.clone()), wire).is_ok()
            {
                return Ok(());
            }
            if let Some(revision) = reply.pointer("/result/protocolVersion").and_then(Value::as_str)
            {
                self.set(REVISION, revision)?;
            }
            _ = wire.events.blocking_send(Event::Message(reply));
        }
        Ok(())
    }

    /// Follows one redirect within the origin, as from `/mcp` to `/mcp/`.
    fn post(&mut self, message: &Value) -> Result<Response<Body>, Failure> {
        let response = self.send(Method::POST, &self.uri, message.to_string())?;
        let location = response.headers().get("location").and_then(|it| it.to_str().ok());
        let moved = location.filter(|_| response.status().is_redirection());
        let Some(uri) = moved.and_then(|it| self.within_origin(it)) else { return Ok(response) };
        self.uri = uri;
        self.send(Method::POST, &self.uri, message.to_string())
    }

    fn within_origin(&self, reference: &str) -> Option<Uri> {
        let origin = format!("{}://{}", self.uri.scheme_str()?, self.uri.authority()?);
        let (folder, _) = self.uri.path().rsplit_once('/')?;
        let whole = match reference.as_bytes() {
            [b'/', ..] => format!("{origin}{reference}"),
            [b'?', ..] => format!("{origin}{}{reference}", self.uri.path()),
            _ if reference.starts_with("http:") || reference.starts_with("https:") => {
                reference.to_owned()
            }
            _ => format!("{origin}{folder}/{reference}"),
        };
        let uri: Uri = whole.parse().ok()?;
        ((uri.scheme(), uri.authority()) == (self.uri.scheme(), self.uri.authority()))
            .then_some(uri)
    }

    /// Replies come on one stream, whose first event says where to post.
    fn older(&self, first: Option<Value>, wire: &Wire) -> Result<(), Failure> {
        let response = self.send(Method::GET, &self.uri, String::new())?;
        if !response.status().is_success() {
            return Err(response.status().into());
        }
        let mut stream = BufReader::new(response.into_body().into_reader());
        let endpoint = next_data(&mut stream)?.ok_or(Failure::NoEndpoint)?;
        let endpoint = self.within_origin(String::from_utf8_lossy(&endpoint).trim());
        let endpoint = endpoint.ok_or(Failure::ForeignEndpoint)?;
        let events = wire.events.clone();
        thread::spawn(move || {
            while let Ok(Some(data)) = next_data(&mut stream) {
                deliver(messages(&data).unwrap_or_default(), &events)?;
            }
            events.blocking_send(Event::Closed(Failure::StreamClosed)).ok()
        });
        first.into_iter().chain(&wire.outgoing).try_for_each(|message| {
            let status = self.send(Method::POST, &endpoint, message.to_string())?.status();
            if status.is_success() { Ok(()) } else { Err(status.into()) }
        })
    }
}

/// The reply to request `id` in `response`. Other messages there go to `events`.
fn reply_to(
    id: &Value,
    response: Response<Body>,
    events: &Sender<Event>,
) -> Result<Value, Failure> {
    let status = response.status();
    if !status.is_success() && !TURNED_DOWN.contains(&status) {
        return Err(status.into());
    }
    let kind = response.body().mime_type().unwrap_or("nothing").to_ascii_lowercase();
    let mut body = BufReader::new(response.into_body().into_reader());
    let mut next = || match kind.as_str() {
        EVENT_STREAM => next_data(&mut body),
        _ => bounded(&mut body, |body, bytes| body.read_to_end(bytes)),
    };
    while let Some(data) = next()? {
        for mut message in messages(&data).unwrap_or_default() {
            // An error about the whole request may have no id.
            if let Some(table) = message.as_object_mut().filter(|it| it.contains_key("error")) {
                table.insert("id".to_owned(), id.clone());
            }
            if message.get("id") == Some(id) && message.get("method").is_none() {
                return Ok(message);
            }
            _ = events.blocking_send(Event::Message(message));
        }
    }
    Err(if status.is_success() { Failure::NoReply(kind) } else { status.into() })
}

/// The data of the next server-sent event that has any.
fn next_data(stream: &mut impl BufRead) -> Result<Option<Vec<u8>>, Failure> {
    let mut data = Vec::new();
    while let Some(line) = bounded(stream, |stream, line| stream.read_until(b'\n', line))? {
        let line = line.trim_ascii_end();
        if let Some(text) = line.strip_prefix(b"data:") {
            data.extend([text, b"\n"].concat());
        } else if line.is_empty() && !data.trim_ascii().is_empty() {
            break;
        }
        if data.len() as u64 > MAX_MESSAGE_BYTES {
            return Err(Failure::TooLong);
        }
    }
    Ok(Some(data).filter(|data| !data.trim_ascii().is_empty()))
}

/// What `read` takes from `source`, or `None` at its end.
fn bounded<R: BufRead>(
    source: &mut R,
    read: impl FnOnce(&mut std::io::Take<&mut R>, &mut Vec<u8>) -> std::io::Result<usize>,
) -> Result<Option<Vec<u8>>, Failure> {
    let mut bytes = Vec::new();
    match read(&mut source.take(MAX_MESSAGE_BYTES), &mut bytes) {
        Ok(length) if length as u64 == MAX_MESSAGE_BYTES => Err(Failure::TooLong),
        Ok(length) => Ok((length > 0).then_some(bytes)),
        Err(error) => Err(Failure::BrokeOff(error)),
    }
}

fn is_loopback(host: &str) -> bool {
    let host = host.trim_matches(['[', ']']).to_ascii_lowercase();
    let is_own = |address: IpAddr| address.is_loopback() || address.is_unspecified();
    host == "localhost" || host.ends_with(".localhost") || host.parse().is_ok_and(is_own)
}
