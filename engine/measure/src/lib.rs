//! Counts what things cost a coding agent, in tokens.
//!
//! [`audit`] weighs a repository, [`mcp`] the tools of MCP servers, and [`context`] what every request
//! starts with. [`report`] adds up what the guard saved, and [`scan`] checks a project's hygiene.
//!
//! This crate knows no harness: where configs are and how they are spelt comes in as data.
#![expect(missing_docs, reason = "a report's field without a comment is what its name says")]

pub mod audit;
pub mod context;
pub mod folders;
pub mod mcp;
pub mod past;
pub mod report;
pub mod scan;

mod config;
mod error;
mod settings;

pub use error::Error;
