//! The one door to the engine: an [`Event`] goes in, and an [`Outcome`] comes out.
//!
//! ```
//! use tg_guard::{Builtin, Event, Guard, Machine, Reply, Request};
//!
//! # let folder = tempfile::tempdir()?;
//! # let project = tg_base::paths::of(&folder.path().canonicalize()?);
//! # std::fs::create_dir(format!("{project}/.token-guard"))?;
//! let policy = r#"
//!     [rules.use-pnpm]
//!     on = "run"
//!     when = { program = "npm" }
//!     decision = "deny"
//!     reason = "This project uses pnpm."
//!     instead = "Run `pnpm install`."
//! "#;
//! std::fs::write(format!("{project}/.token-guard/policy.toml"), policy)?;
//!
//! // With no built-in packs, and no home to keep a log in. The `token-guard` crate has
//! // `tg::guard(Machine::from_process())`, which has both.
//! let guard = Guard::new(Builtin::default(), Machine::default());
//! let outcome = guard.handle(Event::call(&project, Request::bash("cd web && npm install")));
//!
//! let Reply::Deny(message) = outcome.reply else { panic!("the call was let through") };
//! assert_eq!(message, "token-guard [use-pnpm]: This project uses pnpm. Run `pnpm install`.");
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! [`Guard::handle`] acts and records, and never fails. [`Guard::preview`] gives the outcome with
//! the reasons for it, and records nothing. This crate knows no harness: an event's
//! [`Capabilities`] say what its sender can do.

mod breaker;
mod checks;
mod commit;
mod complaints;
mod contract;
mod event;
mod finish;
mod guard;
mod handle;
mod marks;
mod opening;
mod outcome;
mod prune;
mod question;
mod reading;
mod reply;
mod revision;
mod rewrite;
mod session;
mod shed;
mod undo;

pub use breaker::{MORE_LOG, reported};
pub use commit::rejects_commit;
pub use event::{Capabilities, ContextSize, Event, Host, LastRequest, Origin, SessionId};
pub use guard::{Guard, Preview};
pub use outcome::{Effect, Fault, Outcome, Reply};
pub use prune::{PruneError, Pruned};
pub use reading::{Reader, Refused};
pub use revision::{Revision, RevisionError};
pub use shed::ShedLocks;
pub use tg_base::Machine;
pub use tg_judge::{Call, Finding, Request, ToolStatus, Verdict};
pub use tg_policy::{Builtin, Decision, EventKind};
pub use undo::runs_undo;
