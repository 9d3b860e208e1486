//! Files as a commit has them. They are copied only once a call has changed them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use tg_base::file;
use tg_repo::{GitError, records};

use crate::error::Result;
use crate::git::entry;
use crate::look::{Look, mode};
use crate::timeline::Timeline;
use crate::version::{Gap, Version, bytes_of, path_from, text_of};

/// With more paths than this, the whole tree is listed.
const MAX_ARGUMENTS: usize = 100;
const SUBMODULE: &str = "160000";

pub type Versions = BTreeMap<String, Version>;

/// `entries` as `git update-index -z --index-info` takes them. `zeros` is the id of no object.
pub fn index_info<'e>(
    entries: impl Iterator<Item = (&'e String, &'e Version)>,
    zeros: &str,
) -> Vec<u8> {
    let line = |(path, version): (&String, &Version)| match version {
        Version::Git(entry) => bytes_of(&format!("{entry}\t{path}\0")),
        _ => bytes_of(&format!("0 {zeros}\t{path}\0")),
    };
    entries.flat_map(line).collect()
}

impl Timeline {
    /// The entries that `commit` has for `paths`.
    pub(crate) fn tree(&self, commit: Option<&str>, paths: &BTreeSet<&str>) -> Result<Versions> {
        let Some(commit) = commit.filter(|_| !paths.is_empty()) else { return Ok(Versions::new()) };
        let is_plain = |path: &&str| bytes_of(path) == path.as_bytes();
        let are_few = paths.len() <= MAX_ARGUMENTS && paths.iter().all(is_plain);
        let mut arguments = vec!["ls-tree", "-r", "-z", commit, "--"];
        arguments.extend(paths.iter().filter(|_| are_few));
        let parse = |record: String| {
            let (about, path) = record.split_once('\t').filter(|it| paths.contains(it.1))?;
            let [mode, "blob", object] = *Vec::from_iter(about.split(' ')) else { return None };
            Some((path.to_owned(), entry(mode, object)))
        };
        Ok(records(&self.ask(&arguments, "")?).map(text_of).filter_map(parse).collect())
    }

    /// The entries that differ between two commits, as each has them.
    pub(crate) fn differences(&self, commits: [Option<&str>; 2]) -> Result<[Versions; 2]> {
        let empty = self.git()?.line(&["hash-object", "-t", "tree", "--stdin"])?;
        let [old, new] = commits.map(|it| it.unwrap_or(&empty));
        let output = self.ask(&["diff-tree", "-r", "-z", "--no-renames", old, new], "")?;
        let (fields, mut sides) =
            (Vec::from_iter(records(&output).map(text_of)), Default::default());
        let [before, after]: &mut [Versions; 2] = &mut sides;
        for [about, path] in fields.as_chunks::<2>().0 {
            let words = Vec::from_iter(about.trim_start_matches(':').split(' '));
            if let [old_mode, new_mode, old, new, _] = *words
                && !words.contains(&SUBMODULE)
            {
                before.insert(path.clone(), entry(old_mode, old));
                after.insert(path.clone(), entry(new_mode, new));
            }
        }
        Ok(sides)
    }
}

impl Look<'_> {
    /// Those of `paths` that `commit` has, as a checkout would write them.
    pub fn committed(&mut self, commit: Option<&str>, paths: &BTreeSet<&str>) -> Result<Versions> {
        let entries = self.timeline.tree(commit, paths)?;
        self.checked_out(entries)
    }

    /// Git writes the `entries` into a scratch folder, so that line ends are as the project has them.
    pub fn checked_out(&mut self, mut entries: Versions) -> Result<Versions> {
        entries.retain(|_, version| *version != Version::Missing);
        if entries.is_empty() {
            return Ok(entries);
        }
        let (timeline, scratch) = (self.timeline, self.timeline.store.folder.join("scratch"));
        _ = std::fs::remove_dir_all(&scratch);
        file::create_private_folder(&scratch)?;
        let git = || -> Result<_> {
            let git = timeline.git()?.variable("GIT_INDEX_FILE", scratch.join("index"));
            Ok(git.setting("core.splitIndex=false").setting("core.sparseCheckout=false"))
        };
        let input = index_info(entries.iter(), "");
        git()?.input(input).run(&["update-index", "-z", "--index-info"])?;
        let prefix = format!("--prefix={}/files/", tg_base::paths::of(&scratch));
        // A file that git fails to write is found missing below. One that it was stopped in is cut short.
        if let Err(slow @ GitError::Slow) = git()?.run(&["checkout-index", "--all", &prefix]) {
            return Err(slow.into());
        }
        // What git had the time to write, there is time to read.
        self.deadline = self.deadline.max(Instant::now() + timeline.settings.patience / 2);
        for (path, version) in &mut entries {
            let place = scratch.join("files").join(path_from(&bytes_of(path)));
            let found = self.read("", &place, timeline.settings.max_file_bytes);
            // Git knows only whether a file is executable, so the one on the disk knows better.
            let present = timeline.path(path).symlink_metadata().ok().filter(|it| it.is_file());
            *version = match (found, present.as_ref().map(mode)) {
                (Version::File(blob, own), Some(mode)) if (own ^ mode) & 0o100 == 0 => {
                    Version::File(blob, mode)
                }
                (Version::Missing, _) => Version::Unkept(Gap::Failed, 0),
                (found, _) => found,
            };
        }
        _ = std::fs::remove_dir_all(&scratch);
        Ok(entries)
    }
}
