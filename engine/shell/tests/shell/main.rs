//! The bash and PowerShell parsers and brace expansion, through the crate's public interface.
#![allow(
    clippy::disallowed_methods,
    reason = "a test makes its own files and starts its own programs"
)]
#![cfg(test)]

mod braces;
mod differential;
mod generator;
mod limits;
mod powershell;
mod render;
mod trees;
