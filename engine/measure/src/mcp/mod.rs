//! What the tools of MCP servers weigh.
//!
//! A [`cost::Report`] reads configs, and starts or contacts the user's own servers, and a
//! repository's only if they are named.

pub mod cost;

mod declared;
mod dialect;
mod failure;
mod handshake;
mod http;
mod placeholders;
mod shape;
mod shown;
mod stdio;
mod transport;
mod weigh;

pub(crate) use self::declared::declared;
pub use self::declared::{Configs, Damaged, Scope, Source};
pub use self::dialect::{Dialect, Keys, Locations};
pub(crate) use self::shape::faults;
pub use self::weigh::Tool;
