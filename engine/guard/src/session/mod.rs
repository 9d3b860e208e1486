//! What is known of the session that an event belongs to, and what the event adds to that.
//!
//! Whatever fails here is passed over in silence, so that a full disk or a read-only state folder
//! lets nothing through: at worst, a question is asked again.

mod answers;
mod facts;
mod names;
mod omissions;
mod records;
mod repeats;
mod results;
mod seen;
mod workspace;

use std::cell::{OnceCell, RefCell};

use tg_base::Machine;
use tg_judge::Call;
use tg_policy::Omit;
use tg_session::{Happening, Ledger, Memory, Record, State};

use self::omissions::Shorter;
pub use self::records::Answered;
use self::seen::Comparison;
pub use self::workspace::place_in_workspace;
use crate::event::{ContextSize, Event};

/// One agent of one session, as one event sees it. Nothing is read before it is needed.
pub struct Session<'s> {
    event: &'s Event<'s>,
    call: &'s Call,
    machine: &'s Machine,
    ledger: OnceCell<Option<RefCell<Ledger>>>,
    measured: OnceCell<Option<ContextSize>>,
    /// Where the result goes if it is cut.
    saved_at: OnceCell<Option<String>>,
    /// The result's shorter forms, and what it was compared with to find them.
    shorter: [OnceCell<Option<Shorter>>; Omit::ALL.len()],
    beside_reads: OnceCell<Option<Comparison>>,
    beside_last_run: OnceCell<Option<Comparison>>,
    call_hash: OnceCell<u32>,
    /// Every file that the agent has read or changed, and whether each was changed.
    touched: OnceCell<Option<Vec<(String, bool)>>>,
    /// The tokens that the call's reads will bring in, as far as a rule has asked.
    expected: RefCell<Vec<(Option<String>, u64)>>,
}

impl<'s> Session<'s> {
    pub fn new(event: &'s Event<'s>, machine: &'s Machine) -> Self {
        Self {
            event,
            call: &event.call,
            machine,
            ledger: OnceCell::new(),
            measured: OnceCell::new(),
            saved_at: OnceCell::new(),
            shorter: Default::default(),
            beside_reads: OnceCell::new(),
            beside_last_run: OnceCell::new(),
            call_hash: OnceCell::new(),
            touched: OnceCell::new(),
            expected: RefCell::default(),
        }
    }

    fn ledger(&self) -> Option<&RefCell<Ledger>> {
        let open = || {
            let (session, directory) = (&self.event.session, self.machine.state_dir()?);
            let (id, agent) = (session.id.as_ref()?, session.agent.as_deref());
            Some(RefCell::new(Ledger::open(&directory, id, agent, self.event.time)))
        };
        self.ledger.get_or_init(open).as_ref()
    }

    fn with_state<T>(&self, read: impl FnOnce(&State) -> T) -> Option<T> {
        Some(read(self.ledger()?.borrow().state()))
    }

    fn memory(&self) -> Memory {
        Memory::of(self.event.session.id.as_ref().unwrap_or(&self.call.cwd), self.machine)
    }

    /// The directory is left out, since a command may change it before its result is reported.
    fn call_hash(&self) -> u32 {
        *self.call_hash.get_or_init(|| match self.call.requests.as_slice() {
            [] if self.call.tool.is_empty() => State::hash(&self.call.text),
            [] => State::hash(&self.call.tool),
            requests => State::hash(requests),
        })
    }

    fn record_of(&self, what: Happening) -> Record {
        Record::new(self.event.time, self.call_hash(), State::hash(&self.event.session.route), what)
    }

    /// The harness's own count. A sub-agent's events name the transcript of its parent.
    fn measured(&self) -> Option<ContextSize> {
        let is_parent = self.event.session.agent.is_none();
        *self.measured.get_or_init(|| is_parent.then(|| self.event.host.context_size())?)
    }
}

/// The result of `step`, unless it panics.
fn quietly<T>(step: impl FnOnce() -> Option<T>) -> Option<T> {
    crate::outcome::contained(step)?
}
