//! What one agent was shown of each file and by each command, as hashes of the lines.
//!
//! Each file and command has a mark of its own, which is bounded. So a call reads only what is about
//! its own files, however long the session is.

use std::ops::Range;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tg_base::Machine;

use crate::Position;
use crate::marks::{Marks, Owner};

const NAME: &str = "seen-v1";
const MAX_VIEWS: usize = 16;
/// How many lines are kept of one file or command.
pub const MAX_LINES: usize = 8000;

/// What was shown of one file, or by one command.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Seen {
    /// A hash of the file's size and time, as the agent last saw it or left it.
    pub stamp: u32,
    /// Whether the agent may be coming back for something, so that the next result stays whole.
    pub owes_whole: bool,
    /// The oldest first.
    pub views: Vec<View>,
}

/// The lines of one result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct View {
    /// Where it is in the context.
    pub at: Position,
    /// Which of the file's lines they are, if that is known.
    pub span: Option<Range<u64>>,
    /// A hash of each, or 0 for one that was left out.
    pub lines: Vec<u32>,
}

impl Seen {
    /// Adds `view`, and drops the oldest beyond the limits.
    pub fn add(&mut self, view: View) {
        self.views.push(view);
        let lines = |views: &[View]| views.iter().map(|view| view.lines.len()).sum::<usize>();
        while self.views.len() > MAX_VIEWS || lines(&self.views) > MAX_LINES {
            self.views.remove(0);
        }
    }
}

/// Where that is kept for one agent, by a key for each file or command.
pub struct Sights(Marks);

impl Sights {
    /// Those of `agent` in `session`. Nothing is read or created.
    pub fn of(session: &str, agent: Option<&str>, machine: &Machine) -> Option<Self> {
        // They are many, so they stay out of the session's own marks, which are listed at times.
        let owner = [NAME, session, agent.unwrap_or_default()].join("\n");
        Marks::of(Owner::Session(&owner), machine).map(Self)
    }

    /// What is kept under `key`.
    pub fn get(&self, key: &str) -> Option<Seen> {
        Some(self.0.get(NAME, key)?.value)
    }

    /// Keeps `seen` under `key`. If it cannot, what was there goes, being out of date.
    pub fn set(&self, key: &str, seen: &Seen, time: Timestamp) {
        if seen.views.is_empty() || self.0.set(NAME, key, seen, time).is_err() {
            self.forget(key);
        }
    }

    /// Drops what is kept under `key`.
    pub fn forget(&self, key: &str) {
        _ = self.0.clear(NAME, key);
    }
}
