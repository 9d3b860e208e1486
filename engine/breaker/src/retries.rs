//! The calls that a session sends again and again, unchanged: those that fail and those refused.
//!
//! A session has a file in `retries-v1/` only while it has such a call, so any other call pays for
//! one `open` that fails. The file holds hashes and counts. Hooks that race may lose a count.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tg_base::Machine;
use tg_base::file::{self, entries};
use tg_judge::{Call, Request};
use tg_policy::Policy;
use tg_snapshot::SessionKey;
use xxhash_rust::xxh3::xxh3_64;

use crate::caller::words;
use crate::error::Result;
use crate::recent::{keep_last, now};
use crate::settings::Cooldown;

const MAX_CALLS: usize = 16;
const KEPT: Duration = Duration::from_secs(24 * 60 * 60);
/// Hooks that are started for one call all run within this time.
const SAME_CALL_MS: i64 = 10_000;

/// Who sends a call, and which installation hears it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sender<'s> {
    /// The session, where the harness names it.
    pub session: Option<SessionKey>,
    /// The sub-agent that acts.
    pub agent: Option<&'s str>,
    /// Tells this installation from another that hears the same calls.
    pub route: &'s str,
}

#[derive(Debug, Serialize, Deserialize)]
struct Tally {
    call: u64,
    /// The digest of its output, or of why it was refused.
    answer: u64,
    count: u64,
    route: u64,
    /// When it last counted, in milliseconds since 1970.
    at: i64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Tallies {
    /// The project, whose reset clears them.
    root: String,
    failed: Vec<Tally>,
    refused: Vec<Tally>,
}

/// One session's repeated calls, as one more call meets them.
pub struct Retries<'r> {
    path: PathBuf,
    tallies: Tallies,
    call: &'r Call,
    sender: Sender<'r>,
    is_changed: bool,
}

fn folder(machine: &Machine) -> Option<PathBuf> {
    Some(Path::new(&machine.state_dir()?).join("retries-v1"))
}

fn read(path: &Path) -> Tallies {
    fs::read(path).ok().and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default()
}

/// Forgets the calls of `session` in the project at `root`, or those of every session there.
pub(crate) fn forget(root: &str, session: Option<SessionKey>, machine: &Machine) {
    let files = folder(machine).into_iter().flat_map(|it| entries(&it));
    let theirs = files.filter(|path| session.is_none_or(|it| path.ends_with(it.file_name())));
    theirs.filter(|path| read(path).root == root).for_each(|path| _ = fs::remove_file(path));
}

impl<'r> Retries<'r> {
    /// Those of the session that sends `call`. `None` if the user has no state directory.
    pub fn of(call: &'r Call, sender: Sender<'r>, machine: &Machine) -> Option<Self> {
        let session = sender.session.unwrap_or_else(|| SessionKey::named(&call.cwd));
        let path = folder(machine)?.join(session.file_name());
        Some(Self { tallies: read(&path), path, call, sender, is_changed: false })
    }

    fn key(&self) -> u64 {
        let Call { cwd, requests, tool, .. } = self.call;
        let what = match requests.as_slice() {
            [Request::Shell { command, directory, .. }] => {
                format!("{directory:?} {:?}", words(command))
            }
            requests => format!("{tool} {requests:?}"),
        };
        xxh3_64(format!("{:?} {cwd} {what}", self.sender.agent).as_bytes())
    }

    /// How often the call has failed alike, unless the cooldown has passed since.
    pub fn failures(&self, policy: &Policy) -> u64 {
        let key = self.tallies.failed.first().map(|_| self.key());
        let tally = self.tallies.failed.iter().find(|it| Some(it.call) == key);
        let is_recent = |tally: &&Tally| {
            let age = now().saturating_sub(tally.at);
            policy.settings().is_ok_and(|Cooldown { cooldown_ms }| age < cooldown_ms.0)
        };
        tally.filter(is_recent).map_or(0, |it| it.count)
    }

    /// Counts a failure whose output has `digest`. Gives how many were alike in a row, unless
    /// another installation has just counted this one.
    pub fn fail(&mut self, digest: u64) -> Option<u64> {
        self.count(|it| &mut it.failed, digest)
    }

    /// The same for a refusal by `rule`. Each installation that refuses gives the count.
    pub fn refuse(&mut self, rule: &str) -> Option<u64> {
        let counted = self.count(|it| &mut it.refused, xxh3_64(rule.as_bytes()));
        counted
            .or_else(|| Some(self.tallies.refused.iter().find(|it| it.call == self.key())?.count))
    }

    fn count(&mut self, list: fn(&mut Tallies) -> &mut Vec<Tally>, answer: u64) -> Option<u64> {
        let (call, route, at) = (self.key(), xxh3_64(self.sender.route.as_bytes()), now());
        let list = list(&mut self.tallies);
        let known = list.iter().find(|it| it.call == call && it.answer == answer);
        if known.is_some_and(|it| it.route != route && at.saturating_sub(it.at) < SAME_CALL_MS) {
            return None;
        }
        let count = known.map_or(1, |it| it.count.saturating_add(1));
        list.retain(|it| it.call != call);
        list.push(Tally { call, answer, count, route, at });
        keep_last(list, MAX_CALLS);
        self.is_changed = true;
        Some(count)
    }

    /// The call has run, so it is no longer refused, and has `failed` or no longer fails. If it
    /// `may_fix` something, the other commands get a fresh start.
    pub fn settle(&mut self, failed: bool, may_fix: bool) {
        let size = |it: &Tallies| it.failed.len() + it.refused.len();
        let before = size(&self.tallies);
        if before > 0 {
            let key = self.key();
            self.tallies.refused.retain(|it| it.call != key);
            self.tallies.failed.retain(|it| if it.call == key { failed } else { !may_fix });
            self.is_changed |= size(&self.tallies) != before;
        }
    }

    /// Forgets them all.
    pub fn clear(self) {
        _ = fs::remove_file(self.path);
    }

    /// Keeps what has changed, as part of the project that `root` gives.
    pub fn save(mut self, root: impl FnOnce() -> String) -> Result<()> {
        if !self.is_changed {
            return Ok(());
        }
        if self.tallies.failed.is_empty() && self.tallies.refused.is_empty() {
            self.clear();
            return Ok(());
        }
        if self.tallies.root.is_empty() {
            let files = self.path.parent().into_iter().flat_map(entries);
            files.filter(|it| file::age(it) > Some(KEPT)).for_each(|it| _ = fs::remove_file(it));
        }
        self.tallies.root = root();
        // In place, since a rename would flush the file on each refusal. A torn one counts nothing.
        crate::store::put(&self.path, &serde_json::to_vec(&self.tallies)?)
    }
}
