//! Counts what things cost a coding agent, in tokens.
//!
//! [`cost`] splits the bill in each [`transcript`] by cause. [`audit`] weighs a repository, [`mcp`] the
//! tools of MCP servers, and [`context`] what every request starts with. [`report`] adds up what the
//! guard saved, and [`scan`] checks a project's hygiene.
//!
//! This crate knows no harness: where configs are and how they are spelt comes in as data.
#![expect(missing_docs, reason = "a report's field without a comment is what its name says")]

pub mod audit;
pub mod context;
pub mod cost;
pub mod folders;
pub mod mcp;
pub mod past;
pub mod report;
pub mod scan;
pub mod transcript;

mod config;
mod error;
mod settings;
mod weights;

pub use error::Error;
pub use weights::Weights;
