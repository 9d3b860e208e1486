//! Which of the changes during a call are the call's own.
//!
//! A person, or another call, may have worked at the same time. What is in doubt is still kept.

use std::collections::BTreeMap;
use std::time::UNIX_EPOCH;

use tg_policy::Change as How;
use xxhash_rust::xxh3::xxh3_64;

use crate::calls::Open;
use crate::git::Kind;
use crate::state::State;
use crate::step::{Area, Author, Change, Intent, Named};
use crate::store::{OPEN, STEPS};
use crate::timeline::Timeline;
use crate::version::{Version, covers};

/// Whether doing what `named` says can have made `change`.
fn explains(named: &Named, change: &Change, before: &State, after: &State) -> bool {
    let kind = |state: &State| state.scan.as_ref()?.kinds.get(&change.path).copied();
    let is_gone = change.after == Version::Missing;
    covers(&named.path, &change.path)
        && match named.how {
            _ if change.area == Area::Index => matches!(named.how, How::Restore | How::Reset),
            How::Create => {
                let is_made_folder = matches!(change.after, Version::Folder(_));
                before.whole.contains(&named.path) || is_made_folder
            }
            How::Permissions => {
                change.before.blob() == change.after.blob()
                    && change.before != Version::Missing
                    && !is_gone
            }
            How::Remove | How::Move => is_gone,
            How::Clean => is_gone && kind(before) != Some(Kind::Changed),
            How::Restore | How::Reset => {
                let was_tracked = matches!(kind(before), None | Some(Kind::Changed));
                kind(after).is_none() && (was_tracked || !is_gone)
            }
            _ => true,
        }
}

/// `None` for a change that has nothing to do with the call.
fn author(intent: &Intent, change: &Change, before: &State, after: &State) -> Option<Author> {
    let is_path = matches!(change.area, Area::File | Area::Index);
    let mut around = intent.named.iter().filter(|it| is_path && covers(&it.path, &change.path));
    if change.before == change.after || around.clone().any(|it| explains(it, change, before, after))
    {
        return Some(Author::Named);
    }
    // What lands in the place of a folder that was taken away cannot be told beforehand.
    let is_removal = |it: &Named| matches!(it.how, How::Remove | How::Move);
    let is_refilled = |old: &Named| {
        is_removal(old)
            && intent.named.iter().any(|new| !is_removal(new) && covers(&old.path, &new.path))
    };
    if change.area == Area::File && around.clone().any(is_refilled) {
        return Some(Author::Named);
    }
    if !intent.is_open_ended {
        let is_near = change.area == Area::File && around.next().is_some();
        let was_work = before.files.get(&change.path).is_some_and(|it| !it.is_blank());
        let unrelated = (change.area == Area::File && was_work).then_some(Author::Unrelated);
        return is_near.then_some(Author::Other).or(unrelated);
    }
    // The call has said what it does to this folder, and that is not what happened.
    let is_unlike = change.area == Area::File
        && !change.is_erasure()
        && around
            .any(|it| matches!(it.how, How::Create | How::Permissions | How::Restore | How::Clean));
    Some(if is_unlike { Author::Other } else { Author::Program })
}

impl Timeline {
    /// Gives each of `changes` its author, and takes out those that are not `open`'s.
    pub(crate) fn blame(&self, open: &Open, after: &State, changes: &mut Vec<Change>) {
        self.take_out_other_steps(open, changes);
        let others = self.store.numbered(OPEN).into_iter().filter(|it| it.0 != open.number);
        let others: Vec<Open> = others.filter_map(|it| self.store.read(it.1)).collect();
        changes.retain_mut(|change| {
            let Some(author) = author(&open.intent, change, &open.before, after) else {
                return false;
            };
            change.author = author;
            let is_named_by = |other: &Open| {
                let mut named = other.intent.named.iter().filter(|_| change.area == Area::File);
                // A call that has not kept this very work could not bring it back.
                let work = open.before.files.get(&change.path).filter(|it| !it.is_blank());
                work.is_none_or(|work| other.before.files.get(&change.path) == Some(work))
                    && named.any(|it| explains(it, change, &other.before, after))
            };
            author == Author::Named || !others.iter().any(is_named_by)
        });
        // Git may restore a file from any commit, but only to a text that it has.
        if open.intent.named.iter().any(|it| matches!(it.how, How::Restore | How::Reset)) {
            let doubted = changes.iter().filter(|it| it.author == Author::Other);
            let known =
                self.sizes(&doubted.filter_map(|it| it.after.blob()).collect()).unwrap_or_default();
            for change in changes.iter_mut().filter(|it| it.author == Author::Other) {
                if change.after.blob().is_some_and(|blob| known.contains_key(blob)) {
                    change.author = Author::Named;
                }
            }
        }
    }

    fn take_out_other_steps(&self, open: &Open, changes: &mut Vec<Change>) {
        let later =
            self.store.numbered(STEPS).into_iter().map(|it| it.0).filter(|it| *it > open.number);
        let numbers = Vec::from_iter(open.overlaps.iter().copied().chain(later));
        let has_moved = changes.iter().any(|it| it.before == it.after);
        for step in numbers.into_iter().rev().filter_map(|number| self.step(number)) {
            let theirs = step.differences().filter(|it| it.author.is_call());
            let theirs = BTreeMap::from_iter(theirs.map(|it| ((it.area, it.path.as_str()), it)));
            for own in changes.iter_mut() {
                if let Some(other) = theirs.get(&(own.area, own.path.as_str()))
                    && other.after == own.after
                    && (step.number > open.number || other.before == own.before)
                {
                    own.after = other.before.clone();
                }
            }
        }
        changes.retain(|it| has_moved || it.before != it.after);
    }

    /// With no result, it is not known when the call ended, or even that it ran.
    pub(crate) fn doubt(&self, open: &Open, changes: &mut Vec<Change>) {
        let Intent { is_tool, is_asked, text, session, .. } = open.intent;
        let is_told_of_results = (is_tool || is_asked)
            && !changes.is_empty()
            && self.recent_steps().any(|it| it.session == session && it.has_result);
        changes.retain_mut(|change| {
            let written = self.path(&change.path).symlink_metadata().and_then(|it| it.modified());
            let written = written.ok().and_then(|it| it.duration_since(UNIX_EPOCH).ok());
            let is_after_call = written.filter(|_| change.area == Area::File).is_some_and(|it| {
                (it.as_millis() as i64).saturating_sub(open.time) > self.settings.max_call_ms
            });
            let holds = |text| self.content(&change.after).is_ok_and(|it| xxh3_64(&it) == text);
            // An interrupted call has no result either, and to bring back what is gone harms nobody.
            let has_run = !is_told_of_results || !is_tool && change.is_erasure();
            let is_own = text.map_or(has_run && !is_after_call, holds);
            if !is_own {
                change.author = change.author.max(Author::Other);
            }
            is_own || !is_told_of_results || text.is_none()
        });
    }
}
