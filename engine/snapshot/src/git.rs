//! What git says of the working tree and the index, and the objects that it might prune.
//!
//! Git runs none of the repository's hooks or filters.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde::{Deserialize, Serialize};
use tg_base::file::{self, Access};
use tg_repo::{Config, GitError, records};

use crate::error::Result;
use crate::step::{Area, Head, Step};
use crate::store::PACKS;
use crate::timeline::Timeline;
use crate::version::{Version, text_of};

const STATUS: &str = "status --porcelain=v2 -z --branch --no-ahead-behind --no-renames \
                      --untracked-files=all --ignored=matching --ignore-submodules=all";
/// What is staged for a path that is in a conflict.
pub const UNMERGED: &str = "unmerged";
/// The size of a pack with no object in it is at most this.
const EMPTY_PACK_BYTES: usize = 44;

/// Why git cannot give a path back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Changed,
    Untracked,
    Ignored,
    /// It is as committed, but only a filter of the repository's would make these bytes.
    Filtered,
}

#[derive(Default)]
pub struct Status {
    pub head: Head,
    /// A folder ends with a slash.
    pub listed: Vec<(String, Kind)>,
    /// The entries of the index that differ from `HEAD`.
    pub staged: BTreeMap<String, Version>,
}

/// An entry of the index or of a tree.
pub fn entry(mode: &str, object: &str) -> Version {
    if mode == "000000" { Version::Missing } else { Version::Git(format!("{mode} {object}")) }
}

impl Timeline {
    pub(crate) fn git(&self) -> Result<tg_repo::Git> {
        let none = || GitError::Failed("this is not a git repository".to_owned());
        Ok(self.repo.as_ref().ok_or_else(none)?.git().until(self.deadline))
    }

    pub(crate) fn ask(&self, arguments: &[&str], input: impl Into<Vec<u8>>) -> Result<Vec<u8>> {
        Ok(self.git()?.input(input).run(arguments)?)
    }

    pub(crate) fn status(&self) -> Result<Status> {
        // A slow git leaves some time for the paths that the call names.
        let spare = self.deadline.saturating_duration_since(std::time::Instant::now()) / 4;
        let output =
            self.git()?.until(self.deadline - spare).run(&Vec::from_iter(STATUS.split(' ')))?;
        let mut status = Status::default();
        for record in records(&output).map(text_of) {
            let fields = |count| Vec::from_iter(record.splitn(count, ' '));
            let known = |text: &str, none: &str| (text != none).then(|| text.to_owned());
            match *fields(2) {
                ["?", path] => status.listed.push((path.to_owned(), Kind::Untracked)),
                ["!", path] => status.listed.push((path.to_owned(), Kind::Ignored)),
                ["#", _] => match *fields(3) {
                    [_, "branch.oid", commit] => status.head.commit = known(commit, "(initial)"),
                    [_, "branch.head", name] => status.head.branch = known(name, "(detached)"),
                    _ => {}
                },
                ["u", _] => {
                    let path = fields(11).pop().unwrap_or_default().to_owned();
                    status.staged.insert(path.clone(), Version::Git(UNMERGED.to_owned()));
                    status.listed.push((path, Kind::Changed));
                }
                _ => {
                    let [_, letters, _, _, mode, _, _, object, path] = *fields(9) else { continue };
                    if !letters.starts_with('.') {
                        status.staged.insert(path.to_owned(), entry(mode, object));
                    }
                    status.listed.push((path.to_owned(), Kind::Changed));
                }
            }
        }
        Ok(status)
    }

    /// The tracked files that go through a filter which only the repository's config defines.
    pub(crate) fn filtered(&self) -> Result<Vec<String>> {
        let Some(repo) = &self.repo else { return Ok(Vec::new()) };
        if !fs::read_to_string(repo.config_file()).is_ok_and(|it| it.contains("[filter")) {
            return Ok(Vec::new());
        }
        let tracked = self.ask(&["ls-files", "-z"], "")?;
        let output = self.ask(&["check-attr", "-z", "--stdin", "filter"], tracked)?;
        let fields = Vec::from_iter(output.split(|byte| *byte == 0));
        let variable = |name: &str| self.machine.variable(name).map(str::to_owned);
        let users = Config::load(None, &self.root, self.machine.home().as_deref(), &variable);
        let is_own = |name: &[u8]| {
            ["smudge", "process"].iter().any(|key| {
                let key = format!("filter.{}.{key}", text_of(name));
                repo.config(&key).is_some() && users.get(&key).is_none()
            })
        };
        let (mut verdicts, mut files) = (BTreeMap::new(), Vec::new());
        for [path, _, name] in fields.as_chunks::<3>().0 {
            files.extend(
                verdicts.entry(name).or_insert_with(|| is_own(name)).then(|| text_of(path)),
            );
        }
        Ok(files)
    }

    /// Every entry of the index.
    pub(crate) fn index(&self) -> Result<BTreeMap<String, Version>> {
        let output = self.ask(&["ls-files", "--stage", "-z"], "")?;
        let parse = |record: String| {
            let (about, path) = record.split_once('\t')?;
            let version = match *Vec::from_iter(about.split(' ')) {
                [mode, object, "0"] => entry(mode, object),
                _ => Version::Git(UNMERGED.to_owned()),
            };
            Some((path.to_owned(), version))
        };
        Ok(records(&output).map(text_of).filter_map(parse).collect())
    }

    /// The size of each of `objects` that the repository has.
    pub(crate) fn sizes(&self, objects: &BTreeSet<&str>) -> Result<BTreeMap<String, u64>> {
        if objects.is_empty() {
            return Ok(BTreeMap::new());
        }
        let input: String = objects.iter().flat_map(|it| [*it, "\n"]).collect();
        let output = self.ask(&["cat-file", "--batch-check=%(objectname) %(objectsize)"], input)?;
        let parse = |line: &str| {
            line.split_once(' ').and_then(|(id, size)| Some((id.to_owned(), size.parse().ok()?)))
        };
        Ok(String::from_utf8_lossy(&output).lines().filter_map(parse).collect())
    }

    /// Copies what is `staged`, since git prunes it once the index has moved on.
    pub(crate) fn keep_staged<'v>(&self, staged: impl Iterator<Item = &'v Version>) -> Result<()> {
        let wanted = staged.filter_map(Version::staged_object).filter(|it| !self.store.has(it));
        let (mut sizes, mut room) = (self.sizes(&wanted.collect())?, self.settings.max_bytes / 4);
        sizes.retain(|_, size| {
            let fits = *size <= self.settings.max_file_bytes.min(room);
            room -= if fits { *size } else { 0 };
            fits
        });
        if sizes.is_empty() {
            return Ok(());
        }
        let input: String = sizes.keys().flat_map(|it| [it.as_str(), "\n"]).collect();
        let output = self.ask(&["cat-file", "--batch=%(objectsize)"], input)?;
        let mut rest = output.as_slice();
        for (object, size) in sizes {
            let body = rest.strip_prefix(format!("{size}\n").as_bytes());
            let Some((bytes, [b'\n', next @ ..])) =
                body.and_then(|it| it.split_at_checked(size as usize))
            else {
                break;
            };
            self.store.put(&object, bytes)?;
            rest = next;
        }
        Ok(())
    }

    /// Packs the commits that `step` has left on no branch.
    pub(crate) fn keep_commits(&self, step: &Step) -> Result<()> {
        let tips = step.differences().filter_map(|change| match (change.area, &change.before) {
            (Area::Ref, Version::Git(commit)) if !commit.contains(' ') => Some(commit.as_str()),
            (Area::Stash, Version::Git(_)) => Some(change.path.as_str()),
            _ => None,
        });
        let mut input: String = tips.flat_map(|it| [it, "\n"]).collect();
        if input.is_empty() {
            return Ok(());
        }
        let others = self.ask(&["rev-parse", "--branches", "--tags", "--remotes"], "")?;
        input.extend(["--not\n", &String::from_utf8_lossy(&others)]);
        let pack = self.ask(&["pack-objects", "--quiet", "--revs", "--stdout"], input)?;
        if pack.len() > EMPTY_PACK_BYTES && pack.len() as u64 <= self.settings.max_bytes / 2 {
            self.store.count(pack.len());
            file::replace(self.pack(step.number), &pack, Access::Private)?;
        }
        Ok(())
    }

    /// Gives those commits back to the repository, which takes only what it has pruned.
    pub(crate) fn unpack_commits(&self, number: u64) -> Result<()> {
        let Ok(pack) = fs::read(self.pack(number)) else { return Ok(()) };
        self.ask(&["unpack-objects", "-q"], pack).map(drop)
    }

    pub(crate) fn pack(&self, number: u64) -> std::path::PathBuf {
        self.store.folder.join(PACKS).join(format!("{number}.pack"))
    }
}
