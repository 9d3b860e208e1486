//! Tests through the real binary.

mod allow;
mod approve;
mod bad_input;
mod diff;
mod cases;
mod doctor;
mod examples;
mod explain;
mod git_hook;
mod harness;
mod hook;
mod install;
mod lint;
mod log;
mod language;
mod limits;
mod own_harness;
mod reference;
mod replay;
mod rule_examples;
mod sandbox;
mod spellings;
mod teams;
mod understanding;
mod workspace;
