//! What the tools of MCP servers weigh.
//!
//! [`declared`] reads configs and starts nothing. [`Scales`] starts or contacts the servers that it
//! is given, so consent is the caller's to get.

mod declared;
mod dialect;
mod handshake;
mod http;
mod placeholders;
mod shape;
mod stdio;
mod weigh;

pub use self::declared::{Damaged, Declared, Launch, Scope, Server, Source, declared};
pub use self::dialect::{Dialect, Keys, Meaning, Misplaced};
pub use self::shape::faults;
pub use self::weigh::{Scales, Tool, Weight};
