//! What the tools of MCP servers weigh.
//!
//! [`Configs::declared`] reads configs and starts nothing. [`Scales`] starts or contacts the servers that it
//! is given, so consent is the caller's to get.

mod declared;
mod dialect;
mod failure;
mod handshake;
mod http;
mod placeholders;
mod shape;
mod stdio;
mod transport;
mod weigh;

pub use self::declared::declared;
pub use self::declared::{Configs, Damaged, Declared, Launch, Scope, Server, Source};
pub use self::dialect::{Dialect, Keys, Locations};
pub(crate) use self::shape::faults;
pub use self::weigh::{Scales, Tool, Unweighed, Weight};
