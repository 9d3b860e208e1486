//! Listing the files that an action reaches, from the disk or from git.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::rc::Rc;

use gix_glob::wildmatch::Mode;
use tg_base::paths;
use tg_policy::On;
use tg_repo::{Repo, Worktree};

use crate::action::FileAction;
use crate::disk::{Disk, Entry};
use crate::extent::{Extent, Files};
use crate::text::{covers, has_hole};

/// The most entries that are looked at below one folder. Those that git ignores come last.
const MAX_ENTRIES: usize = 50_000;

/// The files of one action. Each part is listed once, when a rule first needs it.
pub struct Listing<'l> {
    /// The folder that holds them all, or the one file.
    pub folder: &'l str,
    /// The action's path, if it has holes that a file must fit.
    shape: Option<&'l str>,
    extent: &'l Extent,
    skips_ignored: bool,
    /// A search that names files takes them even if they are ignored.
    takes_named: bool,
    disk: &'l Disk<'l>,
    parts: RefCell<BTreeMap<String, Rc<[String]>>>,
}

impl<'l> Listing<'l> {
    pub fn new(
        on: On,
        file: &'l FileAction,
        extent: &'l Extent,
        disk: &'l Disk<'l>,
    ) -> Option<Self> {
        Some(Self {
            folder: file.target.known_part(disk)?,
            shape: Some(file.target.resolved(disk)).filter(|path| has_hole(path)),
            extent,
            skips_ignored: file.skips_ignored,
            takes_named: on == On::Search && !extent.names.is_empty(),
            disk,
            parts: RefCell::default(),
        })
    }

    /// The files at or below `start`, and perhaps others of the action's.
    pub fn below(&self, start: &str) -> Rc<[String]> {
        let is_walked = matches!(
            self.extent.files,
            Files::Present | Files::Tracked | Files::Untracked | Files::CopiesOf(_)
        );
        // Git is asked once for all, and a walk would not go through a link on the way to `start`.
        let is_narrow = is_walked && self.disk.resolve(start, true) == start;
        let start = if is_narrow { start } else { self.folder };
        let mut parts = self.parts.borrow_mut();
        let list = || self.list(start).into_iter().filter(|path| self.is_chosen(path)).collect();
        Rc::clone(parts.entry(start.to_owned()).or_insert_with(list))
    }

    /// The folders on the way to the files listed so far, or to `all`, that hold a folder `name`.
    pub fn folders_holding(&self, name: &str, all: bool) -> Vec<String> {
        if all {
            self.below(self.folder);
        }
        let (parts, mut folders) = (self.parts.borrow(), BTreeSet::new());
        for path in parts.values().flat_map(|files| files.iter()) {
            let above = paths::ancestors(path).skip(1);
            above.take_while(|it| it.len() > self.folder.len() && folders.insert(*it)).count();
        }
        folders.retain(|folder| self.disk.entry(&paths::child(folder, name)) == Entry::Directory);
        folders.into_iter().map(str::to_owned).collect()
    }

    fn list(&self, start: &str) -> Vec<String> {
        let repo = self.disk.repo(self.folder);
        let is_tracked = |path: &str| {
            let tracks = |repo: &Rc<Repo>| repo.tracks(paths::below(path, repo.root())?);
            repo.as_ref().and_then(tracks).unwrap_or(false)
        };
        match &self.extent.files {
            Files::Present => self.walk(start, &|_, _| true),
            Files::Tracked => self.walk(start, &|path, _| is_tracked(path)),
            Files::Untracked => self.walk(start, &|path, is_folder| is_folder || !is_tracked(path)),
            Files::CopiesOf(source) => {
                let from =
                    paths::join(source, paths::below(start, self.folder).unwrap_or_default());
                let originals = self.walk(&from, &|_, _| true);
                let landing = |path: &String| Some(paths::join(start, paths::below(path, &from)?));
                originals.iter().filter_map(landing).collect()
            }
            files => {
                let told = repo.as_ref().and_then(|repo| self.ask_git(repo, files));
                // Where git cannot say which of a folder's files are replaced, any of them may be.
                let is_any = matches!(files, Files::Differing { deleted: None, .. });
                let any = || is_any.then(|| self.walk(start, &|path, _| is_tracked(path)));
                told.or_else(any).unwrap_or_default()
            }
        }
    }

    fn ask_git(&self, repo: &Repo, files: &Files) -> Option<Vec<String>> {
        let relative = paths::below(self.folder, repo.root())?;
        let names: Vec<_> = if let Files::Differing { revisions, deleted } = files {
            let differing =
                repo.differences(revisions, relative, self.disk.deadline())?.into_iter();
            let wanted = differing.filter(|(_, is_gone)| deleted.is_none_or(|it| it == *is_gone));
            wanted.map(|(path, _)| path).collect()
        } else {
            let changes = self.disk.changes(repo, relative)?.into_iter();
            let takes_all = *files == Files::Uncommitted;
            let wanted = changes.filter(|it| takes_all || it.worktree != Worktree::Untracked);
            wanted.map(|change| change.path).collect()
        };
        Some(names.iter().map(|name| paths::child(repo.root(), name)).collect())
    }

    /// Goes breadth first, through no link and into no `.git`. `wanted` is told a path, and whether
    /// that is a folder.
    fn walk(&self, start: &str, wanted: &dyn Fn(&str, bool) -> bool) -> Vec<String> {
        let is_ignored_in = |repo: &Repo, path: &str, is_folder| {
            paths::below(path, repo.root()).is_some_and(|below| repo.is_ignored(below, is_folder))
        };
        // A tool that skips ignored files still goes into an ignored folder that it is given.
        let repo = self.disk.repo(self.folder).filter(|it| !is_ignored_in(it, self.folder, true));
        let is_ignored = |path: &str, is_folder| {
            repo.as_ref().is_some_and(|repo| is_ignored_in(repo, path, is_folder))
        };
        let is_wanted = |path: &str, is_folder: bool| {
            let may_skip = self.skips_ignored && (is_folder || !self.takes_named);
            !(may_skip && is_ignored(path, is_folder)) && wanted(path, is_folder)
        };
        match self.disk.entry(start) {
            Entry::Directory if is_wanted(start, true) => {}
            Entry::File(_) | Entry::Link if is_wanted(start, false) => {
                return vec![start.to_owned()];
            }
            _ => return Vec::new(),
        }
        let (mut first, mut last) = (VecDeque::from([start.to_owned()]), VecDeque::new());
        let (mut files, mut left) = (Vec::new(), MAX_ENTRIES);
        while let Some(folder) = first.pop_front().or_else(|| last.pop_front())
            && left > 0
            && self.disk.may_look(1)
        {
            let mut entries =
                Vec::from_iter(fs::read_dir(&folder).into_iter().flatten().flatten().take(left));
            left = if self.disk.may_look(entries.len()) { left - entries.len() } else { 0 };
            entries.sort_by_cached_key(fs::DirEntry::file_name);
            for entry in entries.iter().filter(|entry| entry.file_name() != ".git") {
                let path = paths::child(&folder, &entry.file_name().to_string_lossy());
                match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    is_folder if !is_wanted(&path, is_folder) => {}
                    false => files.push(path),
                    true if self.is_excluded(&path) => {}
                    true if is_ignored(&path, true) => last.push_back(path),
                    true => first.push_back(path),
                }
            }
        }
        files
    }

    fn is_chosen(&self, path: &str) -> bool {
        let names = &self.extent.names;
        self.shape.is_none_or(|shape| covers(shape, path))
            && (names.is_empty() || names.iter().any(|name| self.is_named_by(name, path)))
            && !self.is_excluded(path)
    }

    fn is_excluded(&self, path: &str) -> bool {
        let mut globs = self.extent.excludes.iter();
        let last = globs.rfind(|glob| self.is_named_by(glob.trim_start_matches('!'), path));
        last.is_some_and(|glob| !glob.starts_with('!'))
    }

    /// Whether `glob` matches the end of `path`, or of a folder on the way to it. Programs differ in
    /// where a glob starts from, so here it may start anywhere.
    fn is_named_by(&self, glob: &str, path: &str) -> bool {
        let glob = format!("**/{}", glob.trim_start_matches("./").trim_matches('/'));
        let mut steps = paths::ancestors(path).take_while(|step| step.len() > self.folder.len());
        steps.any(|step| {
            gix_glob::wildmatch(glob.as_str().into(), step.into(), Mode::NO_MATCH_SLASH_LITERAL)
        })
    }
}
