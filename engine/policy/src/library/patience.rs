//! Keeping a project's untrusted files from holding up the other layers.
//!
//! A harness lets a call go on if its hook is late. The limits on size catch the costly files that
//! are known, and the clock catches the rest: such files are left out, and the user is told.

use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use tg_base::text::printable;
use tg_base::{file, paths};

use super::{Compiled, Library, compiled, stored};
use crate::cache::Slot;
use crate::compiled::Policy;
use crate::layers::trust::Records;
use crate::layers::{Home, POLICY_FILES, Tier};

/// How long untrusted files may take to compile.
const TO_COMPILE: Duration = Duration::from_secs(4);
/// How long they may take to judge a call, with that. Harnesses give a hook ten seconds.
const TO_JUDGE: Duration = Duration::from_secs(5);
/// On a busy machine, either limit is this many times what the built-in packs take to compile, so
/// that an ordinary policy is never left out.
const PACES: u32 = 12;
/// A busy machine may still have been the cause, so slow files are tried again after this long.
const TRY_AGAIN_AFTER: Duration = Duration::from_secs(300);
/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

impl Library {
    /// Runs `judge`. If that takes too long, each policy with untrusted files reads as damaged, and
    /// is opened again without them.
    pub fn in_time<T>(&self, judge: impl FnOnce() -> T) -> T {
        self.set_deadline(Some(Instant::now() + TO_JUDGE));
        self.is_extended.set(false);
        let verdict = judge();
        self.set_deadline(None);
        verdict
    }

    fn set_deadline(&self, deadline: Option<Instant>) {
        self.deadline.set(deadline);
        self.opened.borrow().iter().for_each(|(_, policy)| policy.set_deadline(deadline));
    }

    /// What a `limit` that has passed comes to on this machine.
    fn paced(&self, limit: Duration) -> Duration {
        let pace = self.pace.get_or_init(|| {
            let start = Instant::now();
            compiled(self.builtin, &self.machine, &[]);
            start.elapsed()
        });
        limit.max(*pace * PACES)
    }

    /// Moves a deadline that has passed, once, if the machine is to blame.
    pub(super) fn extend_deadline(&self) {
        if self.is_late() && !self.is_extended.replace(true) {
            let more = self.paced(TO_JUDGE) - TO_JUDGE;
            self.set_deadline(self.deadline.get().map(|deadline| deadline + more));
        }
    }

    pub(super) fn is_late(&self) -> bool {
        self.deadline.get().is_some_and(|deadline| deadline <= Instant::now())
    }

    /// The policy of `project_homes`, unless it has untrusted files and takes too long.
    pub(super) fn compile_in_time(
        &self,
        project_homes: &[Home],
        slot: Option<&Slot>,
    ) -> Option<Compiled> {
        let (builtin, homes) = (self.builtin, self.all_homes(project_homes));
        let here = || Some(compiled(builtin, &self.machine, &homes));
        if project_homes.is_empty() {
            return here();
        }
        let (state, is_trusted) = (state_of(project_homes), || self.is_trusted(project_homes));
        if slot.is_some_and(|slot| slot.was_slow(&state, TRY_AGAIN_AFTER)) {
            return is_trusted().then(here)?;
        }
        let (sender, receiver) = mpsc::channel();
        let (machine, its_homes) = (self.machine.clone(), homes.clone());
        let work = move || drop(sender.send(compiled(builtin, &machine, &its_homes)));
        if thread::Builder::new().stack_size(STACK_BYTES).spawn(work).is_err() {
            return here();
        }
        let left = self.deadline.get().map(|it| it.saturating_duration_since(Instant::now()));
        let wait = left.map_or(TO_COMPILE, |left| left.min(TO_COMPILE));
        let done = receiver.recv_timeout(wait).ok();
        let done = done.or_else(|| receiver.recv_timeout(self.paced(wait) - wait).ok());
        let done = done.or_else(|| is_trusted().then(|| receiver.recv().ok())?);
        if let Some(slot) = slot.filter(|_| done.is_none() && wait == TO_COMPILE) {
            slot.note_slow(&state);
        }
        done
    }

    /// The policy of the trusted files among `project_homes`, with a warning about the others.
    pub(super) fn without_untrusted(&self, project_homes: &[Home]) -> Policy {
        let (trusted, others) = self.by_trust(project_homes);
        let (slot, homes) = (self.slot(&trusted), self.all_homes(&trusted));
        // A cached copy that is damaged would be found so again and again.
        let is_first = self.hurried.borrow_mut().insert(project_homes.to_vec());
        let cached = slot.as_ref().filter(|_| is_first).and_then(Slot::open);
        let mut policy = cached.unwrap_or_else(|| {
            stored(compiled(self.builtin, &self.machine, &homes), slot.as_ref())
        });
        policy.warn(others.iter().map(|home| {
            printable(&format!(
                "{}: this policy takes too long to apply, so it is left out. The other layers still \
                 apply. Make it smaller.",
                home.path
            ))
        }));
        policy
    }

    fn is_trusted(&self, project_homes: &[Home]) -> bool {
        self.by_trust(project_homes).1.is_empty()
    }

    /// The trusted files of `project_homes`, and the others. One that never was is not even read.
    fn by_trust(&self, project_homes: &[Home]) -> (Vec<Home>, Vec<Home>) {
        let records = Records::path(&self.machine).and_then(|path| Records::read(&path).ok());
        let records = records.unwrap_or_default();
        files_of(project_homes).partition(|home| {
            records.files.contains_key(&home.path) && {
                let stack = self.stack(std::slice::from_ref(home));
                stack.tops_where(|layer| layer.tier == Tier::Project && !layer.trusted).is_empty()
            }
        })
    }
}

/// A home for each file of `homes`.
fn files_of(homes: &[Home]) -> impl Iterator<Item = Home> {
    homes.iter().flat_map(|home| {
        let names = POLICY_FILES.as_flattened().iter().filter(|_| !home.is_file);
        let own = home.is_file.then(|| home.path.clone());
        let paths = names.map(|name| paths::child(&home.path, name)).chain(own);
        let present = paths.filter(|path| file::age(path.as_ref()).is_some());
        present.map(|path| Home { path, is_file: true, ..home.clone() })
    })
}

/// Text that changes when one of the files of `homes` does.
fn state_of(homes: &[Home]) -> String {
    let stamp = |home: Home| fs::metadata(home.path).ok().map(|it| (it.len(), it.modified().ok()));
    format!("{:?}", Vec::from_iter(files_of(homes).map(stamp)))
}
