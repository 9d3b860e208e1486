//! `tg`, the token-guard command, and a guard with its built-in packs for programs that embed it.
//!
//! ```
//! use tg::{Event, Machine, Reply, Request};
//!
//! // `Machine::from_process()` adds the user's own policy, and keeps the log and the ledger.
//! let guard = tg::guard(Machine::default());
//! let outcome = guard.handle(Event::call("/srv/app", Request::bash("sudo rm -rf /")));
//! assert!(matches!(outcome.reply, Reply::Deny(_)));
//! ```

mod builtin;
mod cli;
mod git_hook;
mod hook;
mod install;
mod mcp;
mod protocol;
mod render;

#[cfg(any(fuzzing, test))]
#[doc(hidden)]
#[path = "../tests/fuzz/checks/mod.rs"]
pub mod fuzzing;

pub use builtin::guard;
#[doc(hidden)]
pub use cli::main;
pub use tg_guard::*;
