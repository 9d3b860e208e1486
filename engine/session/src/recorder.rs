//! Keeps the marks that a policy defines, as calls begin and end.
//!
//! A mark's entries are spread over a fixed number of files by their keys, and clearing all of them
//! only notes the time. So no step costs more as a session grows. What a call does is worked out
//! before it runs, when its directory and its files are still as it found them, and waits here for
//! the call's end.

use std::cell::OnceCell;
use std::fs::File;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tg_base::Machine;
use tg_judge::{Call, FactQuery, FactSource, FactValue, MarkChange, Recollection, Request, Tally};
use tg_policy::compiled::marks::Mark;
use tg_policy::{Ended, EventKind, Fact, Lasts};

use crate::State;
use crate::marks::{Marks, Owner};
use crate::memory::SAME_CALL;

const FILES: u32 = 64;
const CALLS: &str = "calls";
/// In each file. A call that never ends, such as one that the user declines, is pushed out.
const MAX_CALLS: usize = 16;
const CLEARED: &str = "cleared";
/// A hook that waits longer than this for the others goes on without the lock.
const PATIENCE: Duration = Duration::from_secs(4);

/// Who reports an event.
#[derive(Clone, Copy, Default)]
pub struct Reporter<'r> {
    /// The session's id.
    pub session: Option<&'r str>,
    /// The id of the sub-agent that acts.
    pub agent: Option<&'r str>,
    /// Tells this installation of the hook from another that gets the same events.
    pub installation: &'r str,
    /// The same, with the harness's name for the event.
    pub route: &'r str,
}

/// A call or an event that was let through.
#[derive(Serialize, Deserialize)]
struct Begun {
    call: u32,
    time: i64,
    /// The routes that have reported it, and the installations that have reported its end.
    begun_by: Vec<String>,
    ended_by: Vec<String>,
    /// Whether the user was asked, so that nothing counts before it has run.
    is_asked: bool,
    changes: Vec<MarkChange>,
}

/// The marks, as one event sees and changes them. What cannot be read or written is not remembered.
pub struct Recorder<'r> {
    machine: &'r Machine,
    call: &'r Call,
    reporter: Reporter<'r>,
    /// It is taken once the lock is held, unless it is given, so that it follows all earlier entries.
    time: OnceCell<i64>,
    is_live: bool,
    /// It is held from the first look at a mark to the end, so that calls at once count each other.
    lock: OnceCell<Option<File>>,
}

impl<'r> Recorder<'r> {
    /// The marks for `call`, which was made at `time`.
    pub fn new(
        call: &'r Call,
        reporter: Reporter<'r>,
        time: Timestamp,
        machine: &'r Machine,
    ) -> Self {
        let (time, lock) = (OnceCell::from(nanoseconds(time)), OnceCell::from(None));
        Self { machine, call, reporter, time, is_live: false, lock }
    }

    /// The same beside other hooks that run at the same moment.
    pub fn live(call: &'r Call, reporter: Reporter<'r>, machine: &'r Machine) -> Self {
        Self {
            machine,
            call,
            reporter,
            time: OnceCell::new(),
            is_live: true,
            lock: OnceCell::new(),
        }
    }

    /// Records that the call or the event is let through, or `is_asked` about, with its `changes`.
    pub fn begin(&self, mut changes: Vec<MarkChange>, is_asked: bool) {
        let is_call = self.call.event.is_call();
        if !is_call && changes.is_empty() {
            return;
        }
        let (call, time) = (self.hash(self.call.event), self.now());
        let mut all = self.calls(call);
        if let Some(echoed) = all.iter_mut().rev().find(|begun| self.is_echo(begun, call)) {
            echoed.begun_by.push(self.reporter.route.to_owned());
        } else {
            // No result follows an event, so the files that a prompt attaches count at once.
            let is_due = |it: &&MarkChange| match it.ended {
                None => !is_asked,
                ended => !is_call && ended != Some(Ended::Failure),
            };
            changes.iter().filter(is_due).for_each(|change| self.apply(change, time));
            changes.retain(|_| is_call);
            let (begun_by, ended_by) = (vec![self.reporter.route.to_owned()], Vec::new());
            all.push(Begun { call, time, begun_by, ended_by, is_asked, changes });
        }
        self.keep_calls(call, all);
    }

    /// Records the end of the call that this result is of. If no hook has seen it begin, `unseen`
    /// gives its changes. `has_failed` is asked only if a change waits for that.
    pub fn end(
        &self,
        has_failed: impl FnOnce() -> Option<bool>,
        unseen: impl FnOnce() -> Option<Vec<MarkChange>>,
    ) -> Option<()> {
        let (call, installation) = (self.hash(EventKind::Call), self.reporter.installation);
        let is_it = |it: &Begun| it.call == call && it.ended_by.iter().all(|it| it != installation);
        let unseen = match self.calls(call).iter().any(is_it) {
            true => Vec::new(),
            false => unseen().filter(|changes| !changes.is_empty())?,
        };
        let (time, mut all) = (self.now(), self.calls(call));
        if !unseen.is_empty() {
            let (begun_by, ended_by) = Default::default();
            all.push(Begun { call, time, begun_by, ended_by, is_asked: true, changes: unseen });
        }
        let begun = all.iter_mut().rev().find(|begun| is_it(begun))?;
        begun.ended_by.push(installation.to_owned());
        let changes = std::mem::take(&mut begun.changes);
        let failed = changes.first().and_then(|_| has_failed());
        // A command may do much before it fails. Any other tool that fails has done nothing.
        let is_command = self.call.requests.iter().any(|it| matches!(it, Request::Shell { .. }));
        let is_void = failed == Some(true) && !is_command;
        for change in &changes {
            let is_due = match change.ended {
                // A clearing is made again, since the call's end may add what comes before it.
                None => !is_void && (begun.is_asked || change.adds.is_none()),
                Some(Ended::Any) => true,
                Some(ended) => change.decides_call && failed == Some(ended == Ended::Failure),
            };
            if is_due {
                self.apply(change, begun.time);
            } else if is_void && change.ended.is_none() && !begun.is_asked {
                self.update(change, |tally| _ = tally.take_back(change));
            }
        }
        self.keep_calls(call, all)
    }

    fn now(&self) -> i64 {
        self.lock.get_or_init(|| {
            let lock = Marks::lock(self.machine).ok().filter(|_| self.is_live)?;
            tg_base::process::poll(Instant::now() + PATIENCE, || lock.try_lock().ok())?;
            Some(lock)
        });
        *self.time.get_or_init(|| nanoseconds(Timestamp::now()))
    }

    /// The directory is left out, since a command may change it before its result is reported.
    fn hash(&self, event: EventKind) -> u32 {
        let Call { requests, tool, text, .. } = self.call;
        let text = text.as_ref().filter(|_| !event.is_call());
        State::hash((
            event.on(),
            requests,
            requests.is_empty().then_some(tool),
            text,
            self.reporter.agent,
        ))
    }

    fn is_echo(&self, begun: &Begun, call: u32) -> bool {
        begun.call == call
            && begun.ended_by.is_empty()
            && begun.begun_by.iter().all(|route| route != self.reporter.route)
            && self.is_recent(begun)
    }

    fn is_recent(&self, begun: &Begun) -> bool {
        i128::from(self.now() - begun.time) < SAME_CALL.as_nanos() as i128
    }

    fn session(&self) -> Option<Marks> {
        Marks::of(Owner::Session(self.reporter.session.unwrap_or(&self.call.cwd)), self.machine)
    }

    fn calls(&self, call: u32) -> Vec<Begun> {
        let kept = self.session().and_then(|marks| marks.get(CALLS, &(call % FILES).to_string()));
        kept.map(|kept| kept.value).unwrap_or_default()
    }

    fn keep_calls(&self, call: u32, mut all: Vec<Begun>) -> Option<()> {
        all.retain(|begun| {
            !begun.changes.is_empty() || begun.ended_by.is_empty() || self.is_recent(begun)
        });
        while all.len() > MAX_CALLS {
            all.remove(all.iter().position(|begun| begun.changes.is_empty()).unwrap_or(0));
        }
        self.session()?.set(CALLS, &(call % FILES).to_string(), &all, Timestamp::now()).ok()
    }

    fn store(&self, mark: &Mark, project: &str) -> Option<Marks> {
        match mark.lasts {
            Lasts::Session => self.session(),
            Lasts::Project => Marks::of(Owner::Project(project), self.machine),
        }
    }

    fn apply(&self, change: &MarkChange, start: i64) {
        let (mark, time) = (&change.mark, change.time(start));
        if change.adds.is_some() || change.key.is_some() {
            self.update(change, |tally| tally.apply(change, start));
        } else if let Some(store) = self.store(mark, &change.project) {
            _ = store.set(&mark.id, CLEARED, &time.max(cleared(&store, mark)), Timestamp::now());
        }
    }

    fn update(&self, change: &MarkChange, step: impl FnOnce(&mut Tally)) -> Option<()> {
        let (mark, file) = (&change.mark, file_of(change.key.as_deref()));
        let store = self.store(mark, &change.project)?;
        let mut tally = self.read(&store, mark, [file]);
        step(&mut tally);
        store.set(&mark.id, &file.to_string(), &tally, Timestamp::now()).ok()
    }

    fn read(&self, store: &Marks, mark: &Mark, files: impl IntoIterator<Item = u32>) -> Tally {
        let (now, read) = (self.now(), |file: u32| store.get::<Tally>(&mark.id, &file.to_string()));
        let mut tally = Tally::from_iter(files.into_iter().filter_map(|it| Some(read(it)?.value)));
        tally.forget(mark, cleared(store, mark), now);
        tally
    }
}

impl FactSource for Recorder<'_> {
    fn value_of(&self, _: Fact, _: &FactQuery<'_>) -> Option<FactValue> {
        None
    }

    fn recall(&self, mark: &Mark, project: &str, key: Option<&str>) -> Option<Recollection> {
        let (store, call) = (self.store(mark, project)?, self.hash(self.call.event));
        let file = file_of(key);
        let files = if key.is_none() && mark.is_keyed { 0..FILES } else { file..file + 1 };
        let tally = self.read(&store, mark, files);
        let has_call = self.calls(call).iter().any(|it| self.is_echo(it, call) && !it.is_asked);
        Some(Recollection { tally, now: self.now(), has_call })
    }
}

fn file_of(key: Option<&str>) -> u32 {
    key.and_then(|key| u64::from_str_radix(key, 16).ok()).map_or(0, |key| key as u32 % FILES)
}

fn cleared(store: &Marks, mark: &Mark) -> i64 {
    store.get(&mark.id, CLEARED).map_or(0, |cleared| cleared.value)
}

fn nanoseconds(time: Timestamp) -> i64 {
    time.as_nanosecond().try_into().unwrap_or_default()
}
