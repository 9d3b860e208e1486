//! Tests through the real binary.
#![allow(
    clippy::disallowed_methods,
    reason = "a test makes its own files and starts its own programs"
)]

mod agent;
mod allow;
mod approve;
mod audit;
mod bad_input;
mod breaker;
mod cases;
mod checks;
mod completions;
mod context;
mod cost;
mod diff;
mod distill;
mod doctor;
mod examples;
mod explain;
mod facts;
mod finish;
mod git_hook;
mod git_install;
mod handbook;
mod harness;
mod hook;
mod install;
mod kept_copy;
mod language;
mod limits;
mod lint;
mod log;
mod manual;
mod marks;
mod mcp;
mod mcp_cost;
mod mcp_entry;
mod older_commands;
mod own_harness;
mod packages;
mod picture;
mod plugin;
mod prune;
mod reference;
mod replay;
mod report;
mod rewrite;
mod routes;
mod rule_examples;
mod sandbox;
mod scan;
mod session;
mod spellings;
mod stored;
mod structure;
mod tasks;
mod teams;
mod terminal;
mod tokens;
mod understanding;
#[cfg(unix)]
mod undo;
mod version;
mod windows;
mod workspace;
