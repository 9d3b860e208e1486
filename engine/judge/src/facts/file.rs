//! The facts of the path that an action is about.

use std::rc::Rc;

use tg_base::paths;
use tg_policy::{Fact, Place};
use tg_repo::Repo;

use super::{Subject, Value, singly};
use crate::action::{FileAction, Target};
use crate::disk::Entry;
use crate::text::{has_hole, may_hold};

/// A directory with more entries than this is not looked through.
const MAX_ENTRIES: usize = 2000;

impl<'s> Subject<'s> {
    pub(super) fn file(&self) -> Option<&'s FileAction> {
        self.action?.file()
    }

    pub(super) fn file_fact(&self, fact: Fact, enough: u64) -> Option<Value<'s>> {
        let file = self.file()?;
        let target = &file.target;
        let located = |parts: &dyn Fn(&'s str) -> Vec<&'s str>| Value::Located {
            written: singly(parts(&target.written)),
            resolved: singly(parts(target.resolved(self.disk))),
        };
        Some(match fact {
            Fact::Path => located(&|path| vec![path]),
            Fact::FileName => located(&|path| vec![paths::name(path)]),
            Fact::FileFolders => located(&|path| self.folders(path, target)),
            Fact::FilePlace => {
                self.place(target).map_or(Value::Unknown, |place| Value::one(place.word()))
            }
            Fact::FileKnown => Value::Bool(!has_hole(&target.written)),
            Fact::FileOwn => {
                Value::maybe(target.known_part(self.disk).map(|path| self.is_own(path)))
            }
            Fact::Recursive => Value::Bool(file.recursive),
            Fact::Within => Value::one(file.within.as_ref()?),
            Fact::Bulk => Value::Bool(target.bulk),
            Fact::Change => Value::one(file.change?.word()),
            Fact::Content => Value::one(file.content.as_ref()?),
            Fact::Ranged => Value::Bool(file.range.is_some()),
            Fact::CanRange => Value::Bool(file.can_range),
            Fact::Pattern => Value::many(&file.patterns),
            Fact::Filters => Value::many(&file.filters),
            Fact::Capped => Value::Bool(file.capped),
            Fact::SkipsIgnored => Value::Bool(file.skips_ignored),
            Fact::FileExists
            | Fact::FileIsDirectory
            | Fact::FileBytes
            | Fact::FileTokens
            | Fact::FileEntries
            | Fact::FileCount
            | Fact::FileBinary
            | Fact::FileLineBytes
            | Fact::FileText
            | Fact::FileSecrets
            | Fact::FileMasks
            | Fact::FileLines
            | Fact::FileOutline
            | Fact::ReadBytes
            | Fact::ReadTokens
            | Fact::SearchHits => match target.local(self.disk) {
                Some(path) => self.on_disk(fact, path, file, enough).unwrap_or(Value::Absent),
                // No exception that depends on the file may hold, or keep a rule in doubt.
                None if self.disk.is_far(target.resolved(self.disk)) => Value::Absent,
                None => Value::Unknown,
            },
            _ => return None,
        })
    }

    fn on_disk(&self, fact: Fact, path: &str, file: &FileAction, enough: u64) -> Option<Value<'s>> {
        Some(match (fact, self.disk.entry(path)) {
            (Fact::FileExists, entry) => Value::Bool(entry != Entry::Missing),
            (Fact::FileIsDirectory, entry) => Value::Bool(entry == Entry::Directory),
            (Fact::FileCount, _) => {
                // A tool that skips ignored files still goes into an ignored directory that it is given.
                let repo = self.ignoring(path, file).filter(|repo| !is_ignored(repo, path, true));
                Value::counted(tg_repo::count_files(path, enough, repo.as_deref()), enough)
            }
            (Fact::FileEntries, Entry::Directory) => Value::many(self.files_in(path)?),
            (Fact::SearchHits, Entry::Directory) => Value::many(self.hits(path, file)?),
            (_, Entry::File(bytes)) => self.reading_fact(fact, path, bytes, file.range, enough)?,
            _ => return None,
        })
    }

    /// The repository whose ignored files the action skips.
    fn ignoring(&self, path: &str, file: &FileAction) -> Option<Rc<Repo>> {
        file.skips_ignored.then(|| self.disk.repo(path))?
    }

    fn is_own(&self, path: &str) -> bool {
        let machine = self.disk.machine;
        let folders = [machine.config_dir(), machine.state_dir(), machine.cache_dir()];
        let is_in =
            |folder: &String| paths::below(path, &self.disk.resolve(folder, false)).is_some();
        let is_binary = || std::env::current_exe().is_ok_and(|own| paths::of(&own) == path);
        path.contains("/token-guard") && folders.iter().flatten().any(is_in)
            || paths::name(path).trim_end_matches(".exe") == "tg" && is_binary()
    }

    pub(super) fn files_in(&self, directory: &str) -> Option<Vec<String>> {
        let mut names = self.disk.names(directory, MAX_ENTRIES)?;
        names.retain(|name| self.disk.entry(&paths::join(directory, name)) != Entry::Directory);
        Some(names)
    }

    fn hits(&self, directory: &str, file: &FileAction) -> Option<Vec<String>> {
        const MAX_HIDDEN_BYTES: u64 = 64 << 10;
        let repo = self.ignoring(directory, file);
        let mut names = self.disk.names(directory, MAX_ENTRIES)?;
        names.retain(|name| {
            let path = paths::join(directory, name);
            let text = || self.disk.text(&path, MAX_HIDDEN_BYTES);
            name.starts_with('.')
                && !repo.as_ref().is_some_and(|repo| is_ignored(repo, &path, false))
                && text().is_some_and(|text| may_hold(&text, &file.patterns))
        });
        Some(names)
    }

    fn folders(&self, path: &'s str, target: &Target) -> Vec<&'s str> {
        let inside = paths::below(path, self.disk.project())
            .filter(|inside| !inside.is_empty() && !target.remote);
        let mut folders: Vec<_> = inside.into_iter().flat_map(|inside| inside.split('/')).collect();
        let entry = target.entry(self.disk);
        if matches!(entry, Some(Entry::File(_)))
            || entry != Some(Entry::Directory) && self.on == tg_policy::On::Read
        {
            folders.pop();
        }
        folders.retain(|folder| !has_hole(folder));
        folders
    }

    fn place(&self, target: &Target) -> Option<Place> {
        if target.remote {
            return Some(Place::Remote);
        }
        let path = Some(target.resolved(self.disk)).filter(|_| !target.is_rootless())?;
        let (project, home) = (self.disk.project(), self.disk.home());
        let holds = |inner: &str| paths::below(inner, path).is_some();
        // A session that was started in the home directory or at the root has no project around it.
        let has_project = paths::parent(project).is_some()
            && home.is_none_or(|home| paths::below(home, project).is_none());
        Some(match paths::below(path, project) {
            _ if paths::parent(path).is_none() || home.is_some_and(holds) => Place::Above,
            Some("") => Place::Project,
            Some(_) if has_project => Place::Inside,
            None if holds(project) => Place::Above,
            _ if home.is_some_and(|home| paths::below(path, home).is_some()) => Place::Home,
            _ => Place::Outside,
        })
    }
}

fn is_ignored(repo: &Repo, path: &str, is_directory: bool) -> bool {
    paths::below(path, repo.root()).is_some_and(|below| repo.is_ignored(below, is_directory))
}
