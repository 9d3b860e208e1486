//! What the hook knows of the session that a call belongs to, and what it adds to that.
//!
//! All of this is economy. Whatever fails here is passed over in silence, so that a full disk or a
//! read-only state folder changes no safety verdict.

pub mod memory;

mod facts;
mod names;
mod records;
mod repeats;
mod results;

use std::cell::{OnceCell, RefCell};
use std::panic::{self, AssertUnwindSafe};

use tg_base::Machine;
use tg_judge::Call;
use tg_session::{Ledger, State};

pub use self::records::Answered;
pub use self::results::Shaped;
use crate::protocol::field::Scope;
use crate::protocol::incoming::{HarnessEvent, Incoming};
use memory::Memory;

/// One agent of one session, as one call sees it. Nothing is read before it is needed.
pub struct Session<'a> {
    occasion: &'a HarnessEvent,
    scope: Scope<'a>,
    /// Without an id there is no telling one session from the next, so there is no ledger.
    id: Option<String>,
    agent: Option<String>,
    window: Option<u64>,
    /// The installation that hears the call, which is empty if the call is only explained.
    route: String,
    ledger: OnceCell<Option<RefCell<Ledger>>>,
    /// The harness's own count of the context, and of its window.
    measured: OnceCell<Option<(u64, Option<u64>)>>,
    /// Where the result goes if it is cut.
    saved_at: OnceCell<Option<String>>,
    call_hash: OnceCell<u32>,
    /// The tokens that the call's reads will bring in, as far as a rule has asked.
    expected: RefCell<Vec<(Option<String>, u64)>>,
}

impl<'a> Session<'a> {
    pub fn new(occasion: &'a HarnessEvent, scope: Scope<'a>, of: &Incoming, route: String) -> Self {
        Self {
            occasion,
            scope,
            id: of.session.clone(),
            agent: of.agent.clone(),
            window: of.window,
            route,
            ledger: OnceCell::new(),
            measured: OnceCell::new(),
            saved_at: OnceCell::new(),
            call_hash: OnceCell::new(),
            expected: RefCell::default(),
        }
    }

    fn machine(&self) -> &'a Machine {
        self.scope.machine
    }

    fn ledger(&self) -> Option<&RefCell<Ledger>> {
        let open = || {
            let (id, directory) = (self.id.as_ref()?, self.machine().state_dir()?);
            Some(RefCell::new(Ledger::open(&directory, id, self.agent.as_deref())))
        };
        self.ledger.get_or_init(open).as_ref()
    }

    fn with_state<T>(&self, read: impl FnOnce(&State) -> T) -> Option<T> {
        Some(read(self.ledger()?.borrow().state()))
    }

    fn memory(&self, call: &Call) -> Memory {
        Memory::of(self.id.as_ref().unwrap_or(&call.cwd), self.machine())
    }

    /// The directory is left out, since a command may change it before its result is reported.
    fn call_hash(&self, call: &Call) -> u32 {
        *self.call_hash.get_or_init(|| match call.requests.as_slice() {
            [] if call.tool.is_empty() => State::hash(&call.text),
            [] => State::hash(&call.tool),
            requests => State::hash(requests),
        })
    }

    /// A sub-agent's payloads name the transcript of its parent.
    fn measured(&self) -> Option<(u64, Option<u64>)> {
        let measure = || crate::protocol::usage::latest(self.occasion.harness, self.scope);
        *self.measured.get_or_init(|| self.agent.is_none().then(measure)?)
    }
}

/// The result of `step`, unless it panics.
fn quietly<T>(step: impl FnOnce() -> Option<T>) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(step)).ok()?
}
