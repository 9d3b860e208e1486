//! What installing or uninstalling would do to each file. All of it is worked out before any of it
//! is done, so that `--dry-run` shows exactly what a real run writes.

use std::fs;
use std::path::Path;

use anyhow::ensure;
use serde::Serialize;
use serde_json::Value;
use tg_base::Machine;
use tg_base::text::digest;
use tg_base::user_file::{self, Content};
use tg_policy::Mode;

use super::git::chain::Chain;
use super::hook_file::HookFile;
use super::hook_list::{self, Handler, HookList};
use super::receipt::Receipt;
use super::site::{Entry, Reach, Site, has_keys};
use super::texts::{MARK, is_plugin};
use super::{Setup, loss, mode, settings};
use crate::protocol::table::install::File;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FileEffect {
    Create,
    Update,
    Remove,
    Unchanged,
    /// The file is the user's own, and stays as it is.
    Keep,
    /// The file should change, but cannot.
    Fail,
}

/// What happens to one file.
pub struct Change {
    /// The harness that it is for, or `policy`.
    pub target: String,
    pub path: String,
    pub effect: FileEffect,
    /// Why it is kept, or fails.
    pub cause: Option<String>,
    pub before: Option<Content>,
    pub after: Option<Content>,
    /// Where the file is saved first, since the change drops something that a person wrote.
    pub copy: Option<String>,
    /// What uninstalling will give back. `None` while uninstalling.
    pub(super) receipt: Option<Receipt>,
    /// For a git hook, how it takes the place of another.
    pub(super) chain: Option<Chain>,
}

/// What to make of a file.
pub(super) enum Edit {
    /// Write this, and remember what uninstalling should give back.
    Install {
        after: Content,
        original: Option<Content>,
    },
    Restore(Option<Content>),
    Keep(&'static str),
}

pub struct Plan<'a> {
    setup: &'a Setup<'a>,
    pub changes: Vec<Change>,
}

impl<'a> Plan<'a> {
    pub fn new(setup: &'a Setup<'a>) -> Self {
        Self { setup, changes: Vec::new() }
    }

    /// Hooks `site`, and gives it the scout and the skill.
    pub fn install(&mut self, site: Site, replace_older: bool) {
        let is_involved = |file: &HookFile| {
            let has_ours = |all: Vec<Handler>| all.iter().any(|it| site.ours(it).is_some());
            !file.events.is_empty() || file.handlers().is_ok_and(has_ours)
        };
        for file in site.hook_files().into_iter().filter(is_involved) {
            self.edit_hooks(site, &file, |list| {
                merge(list, site, &file);
                list.remove_all(&|handler| replace_older && site.is_older(handler), &Value::Null);
            });
        }
        for (path, file) in site.files() {
            self.edit(site.name, site.reach, path, |before, receipt| {
                let after = before.cloned().unwrap_or_default().with(site.text(file));
                match before.and_then(|it| why_kept(site, file, it, receipt)) {
                    Some(cause) if is_plugin(file) => anyhow::bail!(cause),
                    Some(cause) if before != Some(&after) => Ok(Edit::Keep(cause)),
                    _ => Ok(Edit::Install { after, original: None }),
                }
            });
        }
    }

    /// Takes the older tools' hooks out of `site`, which is not itself being hooked.
    pub fn retire_older(&mut self, site: Site) {
        for file in site.hook_files().iter().filter(|file| Path::new(&file.path).exists()) {
            self.edit_hooks(site, file, |list| {
                list.remove_all(&|handler| site.is_older(handler), &Value::Null);
            });
        }
    }

    fn edit_hooks(&mut self, site: Site, file: &HookFile, how: impl FnOnce(&mut dyn HookList)) {
        self.edit(site.name, site.reach, file.path.clone(), |before, receipt| {
            let mut list = hook_list::parse(file, before.map(|it| it.text.as_str()))?;
            how(list.as_mut());
            let after = before.cloned().unwrap_or_default().with(list.text());
            Ok(Edit::Install { after, original: without_ours(site, file, before, receipt)? })
        });
    }

    /// Takes everything of ours out of `site`. With `own_only`, only out of files that this user's
    /// `tg init` changed.
    pub fn uninstall(&mut self, site: Site, own_only: bool) {
        let machine = self.setup.machine;
        let is_wanted = |path: &String| !own_only || Receipt::of(path, machine).is_some();
        for file in site.hook_files().iter().filter(|file| is_wanted(&file.path)) {
            self.edit(site.name, site.reach, file.path.clone(), |before, receipt| {
                without_ours(site, file, before, receipt).map(Edit::Restore)
            });
        }
        for (path, file) in site.files().filter(|(path, _)| is_wanted(path)) {
            self.edit(site.name, site.reach, path, |before, receipt| {
                let kept = before.and_then(|it| why_kept(site, file, it, receipt));
                Ok(kept.map_or(Edit::Restore(None), Edit::Keep))
            });
        }
    }

    /// Sets the mode in the policy of `reach`.
    pub fn set_mode(&mut self, reach: Reach, wanted: Mode) {
        let Some(path) = mode::policy_file(self.setup, reach) else { return };
        self.edit("policy", reach, path.clone(), |before, receipt| {
            let old = before.cloned().unwrap_or_default();
            let after = old.with(mode::set(&path, &old.text, wanted)?);
            Ok(Edit::Install { after, original: as_before(before, receipt) })
        });
    }

    /// Undoes [`Self::set_mode`], unless the user has edited that policy since.
    pub fn unset_mode(&mut self, reach: Reach) {
        let path = mode::policy_file(self.setup, reach);
        if let Some(path) = path.filter(|path| Receipt::of(path, self.setup.machine).is_some()) {
            self.edit("policy", reach, path, |before, receipt| {
                Ok(Edit::Restore(as_before(before, receipt)))
            });
        }
    }

    /// Plans one file. `how` gets its content and its receipt.
    fn edit(
        &mut self,
        target: &str,
        reach: Reach,
        path: String,
        how: impl FnOnce(Option<&Content>, Option<&Receipt>) -> anyhow::Result<Edit>,
    ) {
        if self.changes.iter().any(|change| change.path == path) {
            return;
        }
        let old = Receipt::of(&path, self.setup.machine);
        let read = self.stays_inside(reach, &path).and_then(|()| Ok(user_file::read(&path)?));
        let before = read.as_ref().ok().cloned().flatten();
        let (mut receipt, mut after, mut left) = (None, before.clone(), None);
        match read.and_then(|_| how(before.as_ref(), old.as_ref())) {
            Ok(Edit::Install { after: content, original }) => {
                let mut directories = user_file::missing_directories(&path);
                directories.extend(old.iter().flat_map(|old| old.directories.clone()));
                receipt = Some(Receipt { original, written: digest(&content.text), directories });
                after = Some(content);
            }
            Ok(Edit::Restore(content)) => after = content,
            Ok(Edit::Keep(cause)) => left = Some((FileEffect::Keep, cause.to_owned())),
            Err(cause) => left = Some((FileEffect::Fail, format!("{cause:#}"))),
        }
        let (effect, cause) = match (left, &before, &after) {
            (Some((effect, cause)), ..) => (effect, Some(cause)),
            _ if before == after => (FileEffect::Unchanged, None),
            (_, None, _) => (FileEffect::Create, None),
            (_, _, None) => (FileEffect::Remove, None),
            _ => (FileEffect::Update, None),
        };
        let site = self.setup.sites(reach).find(|site| site.name == target);
        let is_lossy = site.zip(before.as_ref()).is_some_and(|(site, before)| {
            matches!(effect, FileEffect::Update | FileEffect::Remove)
                && match site.files().find(|(place, _)| *place == path) {
                    Some((_, file)) => is_edited(site, file, before, old.as_ref()),
                    None => {
                        let after = after.as_ref().map_or("", |after| &after.text);
                        loss::drops_a_persons_text(site, &path, &before.text, after)
                    }
                }
        });
        let copy = is_lossy.then(|| loss::copy_name(&path));
        let (target, chain) = (target.to_owned(), None);
        let change = Change { target, path, effect, cause, before, after, copy, receipt, chain };
        self.changes.push(change);
    }

    /// Plans a user's file that may be planned already. `how` first gets what it would become.
    pub(super) fn edit_further(
        &mut self,
        target: &str,
        path: String,
        how: impl FnOnce(Option<&Content>, Option<&Content>, Option<&Receipt>) -> anyhow::Result<Edit>,
    ) {
        let at = self.changes.iter().position(|it| it.path == path && it.cause.is_none());
        let earlier = at.map(|at| self.changes.remove(at));
        self.edit(target, Reach::User, path, |before, receipt| {
            how(earlier.as_ref().map_or(before, |it| it.after.as_ref()), before, receipt)
        });
        // It goes with the harness's other files.
        let others = self.changes.iter().rev().skip(1).position(|it| it.target == target);
        let is_new = self.changes.last().is_some_and(|it| it.target == target);
        let at = at.or(others.map(|back| self.changes.len() - 1 - back)).filter(|_| is_new);
        if let Some(later) = at.and_then(|at| self.changes.get_mut(at..)) {
            later.rotate_right(1);
        }
    }

    /// A clone's links are a stranger's choice, so they must not lead a write out of it.
    fn stays_inside(&self, reach: Reach, path: &str) -> anyhow::Result<()> {
        if let Some(repo) = self.setup.repo.as_ref().filter(|_| reach == Reach::Repo) {
            let is_inside =
                user_file::destination(Path::new(path))?.starts_with(fs::canonicalize(repo)?);
            ensure!(is_inside, "a link leads it out of the repository");
        }
        Ok(())
    }

    /// Makes the changes. One that fails is marked so, and the others go on.
    pub fn apply(&mut self) {
        let mut emptied = Vec::new();
        for change in self.changes.iter_mut().filter(|change| change.cause.is_none()) {
            let old = Receipt::of(&change.path, self.setup.machine);
            if let Err(cause) = change.apply(self.setup.machine) {
                (change.effect, change.cause) = (FileEffect::Fail, Some(format!("{cause:#}")));
            } else if change.receipt.is_none() {
                emptied.extend(old.into_iter().flat_map(|old| old.directories));
                Receipt::discard(&change.path, self.setup.machine);
            }
        }
        // Deepest first. One that holds anything else stays.
        emptied.sort();
        emptied.iter().rev().for_each(|directory| drop(fs::remove_dir(directory)));
    }
}

impl Change {
    fn apply(&self, machine: &Machine) -> anyhow::Result<()> {
        if self.effect == FileEffect::Unchanged {
            return Ok(());
        }
        let save_edits = || self.copy.iter().try_for_each(|copy| loss::save(&self.path, copy));
        if let Some(chain) = &self.chain {
            save_edits()?;
            if let Some(receipt) = self.receipt.as_ref().filter(|it| !it.directories.is_empty()) {
                receipt.save(&self.path, machine)?;
            }
            return chain.apply(self.after.as_ref());
        }
        // Two harnesses may reach one file through a link.
        let now = user_file::read(&self.path)?;
        if now == self.after {
            return Ok(());
        }
        ensure!(now == self.before, "something else changed it meanwhile; run this again");
        save_edits()?;
        if let Some(receipt) = &self.receipt {
            receipt.save(&self.path, machine)?;
        }
        match &self.after {
            Some(content) => Ok(user_file::write(&self.path, content)?),
            None => Ok(user_file::remove(&self.path)?),
        }
    }
}

/// Leaves exactly one working hook of ours on each event. One whose command is right is kept as it
/// is, with whatever the user tuned in it.
fn merge(list: &mut dyn HookList, site: Site, file: &HookFile) {
    let hooks = file.hooks;
    let is_wanted = |event: &str| file.events.contains(&event) && site.knows(hooks, event);
    for event in file.events.iter().copied().filter(|event| is_wanted(event)) {
        let Entry { value: entry, line, keys } = site.entry(hooks, event);
        let is_here = |handler: &Handler| handler.event == event && site.ours(handler).is_some();
        if list.handlers().into_iter().filter(is_here).count() > 1 {
            list.remove_all(&is_here, &serde_json::json!({ file.under: { event: [] } }));
        }
        match list.handlers().into_iter().find(is_here) {
            Some(handler) if handler.strings.contains(&line) && has_keys(&handler.keys, &keys) => {}
            Some(handler) => list.replace(&handler, entry),
            None => list.append(event, entry),
        }
    }
    // One that the user put on an event of their own choice stays while it works.
    let is_dead = |handler: &Handler| {
        site.ours(handler).is_some_and(|(_, command)| match hooks.events.contains(&handler.event) {
            true => !is_wanted(&handler.event),
            false => command.executable(site.setup.machine).is_none(),
        })
    };
    list.remove_all(&is_dead, &Value::Null);
}

/// The file as it was before we wrote it, if nobody has changed it since. Else as it is.
pub(super) fn as_before(content: Option<&Content>, receipt: Option<&Receipt>) -> Option<Content> {
    let content = content?;
    let unchanged = receipt.filter(|receipt| receipt.matches(content));
    // It may have been saved in another encoding since.
    let original = |receipt: &Receipt| Some(content.with(receipt.original.clone()?.text));
    unchanged.map_or_else(|| Some(content.clone()), original)
}

pub(super) fn without_ours(
    site: Site,
    file: &HookFile,
    content: Option<&Content>,
    receipt: Option<&Receipt>,
) -> anyhow::Result<Option<Content>> {
    let Some(content) = as_before(content, receipt) else { return Ok(None) };
    let original = receipt.and_then(|receipt| receipt.original.as_ref());
    let shape =
        original.and_then(|it| settings::value_of(&file.path, &it.text)).unwrap_or_default();
    let mut list = hook_list::parse(file, Some(&content.text))?;
    if !list.remove_all(&|handler| site.ours(handler).is_some(), &shape) {
        return Ok(Some(content));
    }
    let is_all_ours = original.is_none() && list.is_bare();
    Ok((!is_all_ours).then(|| content.with(list.text())))
}

/// A plugin is not kept for an edit, since it is the hook: it is saved, then repaired or removed.
fn why_kept(
    site: Site,
    file: &File,
    content: &Content,
    receipt: Option<&Receipt>,
) -> Option<&'static str> {
    if !content.text.contains(MARK) {
        return Some("a file of your own has this name");
    }
    (!is_plugin(file) && is_edited(site, file, content, receipt)).then_some(match receipt {
        Some(_) => "you have edited it",
        None => "it differs from what this tg writes, so it may have edits of yours",
    })
}

/// Without a receipt, the text of another release cannot be told from an edit, and counts as one.
fn is_edited(site: Site, file: &File, content: &Content, receipt: Option<&Receipt>) -> bool {
    !receipt.is_some_and(|receipt| receipt.matches(content))
        && !site.is_as_written(file, &content.text)
}
