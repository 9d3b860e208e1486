//! Tests through the real binary.

mod approve;
mod bad_input;
mod doctor;
mod harness;
mod hook;
mod install;
mod own_harness;
mod sandbox;
mod teams;
