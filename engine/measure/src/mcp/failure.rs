//! Why a server's tools could not be listed.

use std::io;

use ureq::http::StatusCode;

/// The most that one message from a server may have.
pub(super) const MAX_MESSAGE_BYTES: u64 = 16 << 20;
pub(super) const MAX_TOOLS: usize = 20_000;

/// Each reads as a clause about the server, and may quote a secret until it is hidden.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("the measurement was interrupted")]
    Interrupted,
    #[error("it has no command")]
    NoCommand,
    #[error("its directory {0} does not exist")]
    NoDirectory(String),
    #[error("its program `{0}` is not found")]
    NoProgram(String),
    #[error("its program `{0}` cannot be started: {1}")]
    NotStarted(String, io::Error),
    #[error("its address is not an http or https URL")]
    NotHttp,
    #[error("its address is not valid")]
    BadAddress,
    #[error("the header `{0}` is not valid")]
    BadHeader(String),
    #[error("it cannot be reached: {0}")]
    Unreachable(#[from] io::Error),
    #[error("it needs a login (HTTP {0})")]
    NeedsLogin(StatusCode),
    #[error("it redirects elsewhere (HTTP {0}), which is not followed")]
    Redirects(StatusCode),
    #[error("it answered HTTP {0}")]
    Status(StatusCode),
    #[error("its event stream names no endpoint")]
    NoEndpoint,
    #[error("its event stream names an endpoint on another host")]
    ForeignEndpoint,
    #[error("it closed its event stream")]
    StreamClosed,
    #[error("its answer ({0}) holds no MCP reply")]
    NoReply(String),
    #[error("its answer broke off: {0}")]
    BrokeOff(io::Error),
    #[error("it sent a message of more than {} MiB", MAX_MESSAGE_BYTES >> 20)]
    TooLong,
    #[error("it did not answer `{0}` within {1} ms")]
    Silent(&'static str, u128),
    #[error("it stopped before it answered `{0}`")]
    Stopped(&'static str),
    #[error("it refused `{0}`: {1}")]
    Refused(&'static str, String),
    #[error("its answer to `tools/list` has no list of tools")]
    NoTools,
    #[error("it lists more than {MAX_TOOLS} tools")]
    TooManyTools,
    #[error("its pages of tools go round in a circle")]
    Circle,
}

impl From<StatusCode> for Failure {
    fn from(status: StatusCode) -> Self {
        match status.as_u16() {
            401 | 403 => Self::NeedsLogin(status),
            300..=399 => Self::Redirects(status),
            _ => Self::Status(status),
        }
    }
}
