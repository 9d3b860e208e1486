//! The one interpreter of harness tables: payloads to events, and outcomes to envelopes.
//!
//! Nothing here changes any state but a cache.

pub mod catalogue;
pub mod field;
pub mod git;
pub mod incoming;
pub mod json;
pub mod requests;
pub mod table;
pub mod tables;
pub mod transcripts;

mod envelope;
mod exchange;
mod mcp_names;
mod mentions;
#[cfg(test)]
mod reference;
mod replace;
mod rewrite;
mod status;
mod usage;

pub use envelope::Envelope;
pub use exchange::Exchange;

/// The name of our MCP server, and of its entry in a harness's settings.
pub const MCP_SERVER: &str = "token-guard";
