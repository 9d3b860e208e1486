//! Tests through the real binary.

mod allow;
mod approve;
mod bad_input;
mod diff;
mod doctor;
mod examples;
mod git_hook;
mod harness;
mod hook;
mod install;
mod log;
mod own_harness;
mod replay;
mod sandbox;
mod teams;
