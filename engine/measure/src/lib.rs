//! Measures what a repository and its MCP servers cost a coding agent, and checks its hygiene.
//!
//! This crate knows no harness: where configs are and how they are spelt comes in as data.

pub mod audit;
pub mod config;
pub mod context;
pub mod mcp;
pub mod scan;

pub mod folders;
pub mod past;

mod error;
mod settings;

pub use error::Error;
