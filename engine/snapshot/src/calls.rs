//! One project's calls, from their beginning to their end.
//!
//! Not every harness reports that a call has ended. So a call is also *settled*, or taken for ended,
//! by its agent's next call, by the user's next prompt and by an undo. If its result does come, it is
//! compared once more.

use std::fs;

use serde::{Deserialize, Serialize};
use tg_base::{file, paths};
use tg_policy::Change as How;
use tg_repo::Repo;

use crate::error::Result;
use crate::look::Look;
use crate::state::State;
use crate::step::{Area, Author, Intent, SessionKey, Step};
use crate::store::{OPEN, SETTLED};
use crate::timeline::Timeline;
use crate::version::{Gap, Version};

/// Calls that begin this close together may be parallel, so the first may not have run yet.
const PARALLEL_MS: i64 = 2000;
const MAX_SETTLED: usize = 8;

/// A call that has begun.
#[derive(Serialize, Deserialize)]
pub struct Open {
    pub number: u64,
    pub time: i64,
    pub intent: Intent,
    /// The calls that had not ended when it began.
    pub overlaps: Vec<u64>,
    pub before: State,
}

/// What the agent and the user should hear.
#[derive(Debug, Default)]
pub struct News {
    /// The step in which work has vanished that its call did not name, and those files.
    pub vanished: Option<(u64, Vec<String>)>,
    /// What could not be kept, each with the reason.
    pub unkept: Vec<String>,
}

impl Timeline {
    /// Keeps what the call could destroy.
    pub fn begin(&self, mut intent: Intent) -> Result<News> {
        self.name_paths(&mut intent);
        if intent.named.is_empty() && !(intent.is_open_ended && self.repo.is_some()) {
            return Ok(News::default());
        }
        let mut lock = self.store.lock(self.deadline)?;
        self.store.claim(&self.root)?;
        let overlaps = self.store.numbered(OPEN).into_iter().map(|it| it.0).collect();
        // A call that is sent again has ended, or was turned down.
        let grace = |open: &Open| if open.intent.key == intent.key { 0 } else { PARALLEL_MS };
        let mut news = self.settle_where(grace, |open| {
            (open.intent.session, open.intent.agent) == (intent.session, intent.agent)
                || self.now - open.time > self.settings.max_call_ms
        });

        let (mut look, mut before) = (Look::new(self), State::default());
        look.add_named_files(&intent, &mut before);
        // A tool writes only what it names. A program may not be as its description says.
        if self.repo.is_some()
            && !intent.is_tool
            && let Err(cause) = look.scan(&mut before)
        {
            news.unkept.push(format!("the project's uncommitted work ({cause})"));
        }
        look.add_named_folders(&intent, &mut before);
        let gaps = look.gaps.iter().filter(|(_, gap)| *gap != Gap::Special);
        news.unkept.extend(gaps.map(|(path, gap)| format!("{path} ({})", gap.reason())));

        let open = Open { number: lock.next_number()?, time: self.now, intent, overlaps, before };
        let name =
            format!("{OPEN}/{}{}", open.number, ending(open.intent.session, open.intent.key));
        self.store.write(name, &open)?;
        self.prune_if_due(&mut lock);
        Ok(news)
    }

    /// Writes the named paths as steps do, and leaves out those that are not worth keeping.
    fn name_paths(&self, intent: &mut Intent) {
        let is_exact = intent.is_tool || intent.named.iter().any(|it| it.how == How::Move);
        intent.named.retain_mut(|named| {
            named.path = self.name_of(&named.path);
            let path = &named.path;
            let is_ignored = |repo: &Repo| {
                !paths::is_absolute(path) && repo.is_ignored(path, !self.path(path).is_file())
            };
            let is_output = || {
                self.settings.skipped.has_name_of(path)
                    || self.settings.skipped_if_ignored.has_part_of(path)
                        && self.repo.as_ref().is_some_and(is_ignored)
            };
            !self.path(path).starts_with(&self.store.folder) && (is_exact || !is_output())
        });
    }

    /// Records what the call of `session` with this `key` has changed. `None` if it never began.
    pub fn end(&self, session: SessionKey, key: u64, has_failed: bool) -> Result<Option<News>> {
        let ending = ending(session, key);
        let find = || {
            let all = [OPEN, SETTLED].into_iter().flat_map(|folder| self.store.numbered(folder));
            all.filter(|(_, file)| file.to_string_lossy().ends_with(&ending)).max().map(|it| it.1)
        };
        if find().is_none() {
            return Ok(None);
        }
        let _lock = self.store.lock(self.deadline)?;
        let Some(file) = find() else { return Ok(None) };
        let open = self.store.read::<Open>(&file);
        // A tool that fails has written nothing, so any change is someone else's.
        let open = open.filter(|open| !(has_failed && open.intent.is_tool));
        let step = open.map(|open| self.close(&open, true)).transpose()?.flatten();
        fs::remove_file(file)?;
        Ok(Some(step.unwrap_or_default()))
    }

    /// Takes the calls of `session` for ended.
    pub fn settle(&self, session: SessionKey) -> Result<News> {
        if self.store.numbered(OPEN).is_empty() {
            return Ok(News::default());
        }
        let _lock = self.store.lock(self.deadline)?;
        Ok(self.settle_where(|_| 0, |open| open.intent.session == session))
    }

    /// Records what each call has changed so far. One that is still running loses nothing by it.
    pub fn catch_up(&self) -> Result<()> {
        if !self.store.numbered(OPEN).is_empty() {
            let _lock = self.store.lock(self.deadline)?;
            self.settle_where(|_| self.settings.max_call_ms, |_| true);
        }
        Ok(())
    }

    /// The session of the newest running call whose label `is_own`, which has started this process.
    pub fn caller(&self, is_own: impl Fn(&str) -> bool) -> Option<SessionKey> {
        let (_, file) = self.store.numbered(OPEN).into_iter().rfind(|(_, file)| {
            self.store.read::<Open>(file).is_some_and(|open| is_own(&open.intent.label))
        })?;
        let open = self.store.read::<Open>(file)?;
        (self.now - open.time < self.settings.max_call_ms).then_some(open.intent.session)
    }

    /// A call that has changed nothing within `grace` milliseconds of its beginning stays open.
    fn settle_where(&self, grace: impl Fn(&Open) -> i64, is_over: impl Fn(&Open) -> bool) -> News {
        let (mut news, settled) = (News::default(), self.store.folder.join(SETTLED));
        let mut is_tree_unchanged = false;
        for (_, file) in self.store.numbered(OPEN).into_iter().rev() {
            let Some(open) = self.store.read::<Open>(&file).filter(&is_over) else { continue };
            let is_young = self.now - open.time < grace(&open);
            // Asking git again for each call of a burst would take the square of its size.
            let is_scanned = open.before.scan.is_some();
            if is_tree_unchanged
                && is_scanned
                && self.now - open.time < PARALLEL_MS.min(grace(&open))
            {
                continue;
            }
            let found = self.close(&open, false);
            is_tree_unchanged |= is_scanned && matches!(found, Ok(None));
            match found {
                Ok(None) if is_young => continue,
                Ok(found) => news.vanished = news.vanished.or(found.and_then(|it| it.vanished)),
                Err(_) => continue,
            }
            _ = file::create_private_folder(&settled);
            _ = file::rename(&file, settled.join(file.file_name().unwrap_or_default()));
            let oldest = self.store.numbered(SETTLED).into_iter().rev().skip(MAX_SETTLED);
            oldest.for_each(|(_, file)| _ = fs::remove_file(file));
        }
        news
    }

    /// Saves the step of `open`. `None` if it has changed nothing.
    fn close(&self, open: &Open, has_result: bool) -> Result<Option<News>> {
        let Open { number, time, intent, before, .. } = open;
        let (after, mut changes) = Look::new(self).compare(intent, before)?;
        if changes.is_empty() {
            return Ok(None);
        }
        self.blame(open, &after, &mut changes);
        if !has_result {
            self.doubt(open, &mut changes);
        }
        let has_moved = changes.iter().any(|it| it.area == Area::Ref);
        let heads = before.scan.as_ref().zip(after.scan.as_ref()).filter(|_| has_moved);
        let heads = heads.map(|(old, new)| (old.head.clone(), new.head.clone()));
        let step = Step {
            number: *number,
            time: *time,
            session: intent.session,
            label: intent.label.clone(),
            is_tool: intent.is_tool,
            moves: intent.named.iter().any(|it| it.how == How::Move),
            has_result,
            head: heads.filter(|(old, new)| old != new),
            changes,
            ..Step::default()
        };
        if step.differences().next().is_none() {
            return Ok(None);
        }
        self.save(&step)?;
        let mut news = News::default();
        if let Err(cause) = self.keep_commits(&step) {
            news.unkept.push(format!("the commits that are now on no branch ({cause})"));
        }
        let gaps = step.differences().filter(|it| it.author == Author::Program && it.is_erasure());
        news.unkept.extend(gaps.filter_map(|it| match it.before {
            Version::Unkept(gap, _) if !self.settings.not_work.has_part_of(&it.path) => {
                Some(format!("{}, which is now gone ({})", it.path, gap.reason()))
            }
            _ => None,
        }));
        let vanished = self.vanished(&step, before, &after);
        news.vanished = (!vanished.is_empty()).then_some((*number, vanished));
        Ok(Some(news))
    }
}

/// How the name of an open call's file ends, so that its result finds it without reading any.
fn ending(session: SessionKey, key: u64) -> String {
    format!("-{}-{key:016x}.json", session.file_name())
}
