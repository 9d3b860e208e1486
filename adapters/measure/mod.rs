//! What the measuring commands need of this machine and its harnesses.

#[expect(dead_code, reason = "the commands that use it follow")]
pub mod servers;
