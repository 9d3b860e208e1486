//! Moving the checkpoints and backups that release 0.1 kept in the repository into the store.

use std::collections::{BTreeMap, BTreeSet};

use tg_base::file::{self, Access};
use tg_repo::records;

use crate::error::Result;
use crate::objects::id_of;
use crate::timeline::Timeline;
use crate::version::{Version, text_of};

/// Where those refs are.
pub const NAMESPACE: &str = "refs/token-guard/";

/// A file's bytes, and its permissions unless it is a link.
type StoredFile = (Vec<u8>, Option<u32>);

impl Timeline {
    /// Those refs, each with its commit.
    pub fn older_refs(&self) -> BTreeMap<String, String> {
        let refs =
            self.repo.as_ref().and_then(|_| self.refs_in(NAMESPACE).ok()).unwrap_or_default();
        let commit = |(name, version)| match version {
            Version::Git(commit) => Some((name, commit)),
            _ => None,
        };
        refs.into_iter().filter_map(commit).collect()
    }

    /// Copies `refs` whole into the store, which then has them under the same names.
    pub fn copy_refs(&self, refs: &BTreeMap<String, String>) -> Result<()> {
        let _lock = self.store.lock(self.deadline)?;
        self.store.claim(&self.root)?;
        let input: String = refs.values().flat_map(|it| [it.as_str(), "\n"]).collect();
        let pack = self.ask(&["pack-objects", "--quiet", "--revs", "--stdout"], input.clone())?;
        let path =
            self.store.folder.join(format!("objects/pack/pack-{}.pack", id_of(input.as_bytes())));
        file::replace(&path, &pack, Access::Private)?;
        self.ask(&["index-pack", &tg_base::paths::of(&path)], "")?;
        for (name, commit) in refs {
            let line = format!("{commit}\n");
            file::replace(self.store.folder.join(name), line.as_bytes(), Access::Private)?;
        }
        Ok(())
    }

    /// Deletes `refs` from the repository.
    pub fn delete_refs<'r>(&self, refs: impl Iterator<Item = &'r String>) -> Result<()> {
        let script: String = refs.map(|name| format!("delete {name}\n")).collect();
        if script.is_empty() {
            Ok(())
        } else {
            self.ask(&["update-ref", "--stdin"], script).map(drop)
        }
    }

    /// The time of `commit` as RFC 3339, and its tree.
    pub fn about_commit(&self, commit: &str) -> Result<(String, String)> {
        let line = self.git()?.line(&["show", "--no-patch", "--format=%ct %T", commit])?;
        let (seconds, tree) = line.split_once(' ').unwrap_or_default();
        let time = jiff::Timestamp::from_second(seconds.parse().unwrap_or(0)).unwrap_or_default();
        Ok((time.to_string(), tree.to_owned()))
    }

    /// The bytes that `commit` has for `files`, or for all of its own, and whether each is a link
    /// or else its permissions.
    pub fn stored_files(
        &self,
        commit: &str,
        files: Option<&BTreeSet<&str>>,
    ) -> Result<BTreeMap<String, StoredFile>> {
        let all = self.ask(&["ls-tree", "-r", "-z", "--name-only", commit], "")?;
        let all = Vec::from_iter(records(&all).map(text_of));
        let wanted =
            all.iter().map(String::as_str).filter(|it| files.is_none_or(|own| own.contains(it)));
        let entries = self.tree(Some(commit), &wanted.collect())?;
        self.keep_staged(entries.values())?;
        let read = |(path, entry): (String, Version)| {
            let Version::Git(text) = &entry else { return None };
            let mode =
                text.strip_prefix("100").and_then(|it| u32::from_str_radix(it.get(..3)?, 8).ok());
            Some((path, (self.store.get(entry.staged_object()?).ok()?, mode)))
        };
        Ok(entries.into_iter().filter_map(read).collect())
    }

    /// Keeps `bytes` as a file with the permissions `mode`, or else as a link.
    pub fn keep(&self, bytes: &[u8], mode: Option<u32>) -> Result<Version> {
        let blob = id_of(bytes);
        self.store.put(&blob, bytes)?;
        Ok(match mode {
            Some(mode) => Version::File(blob, mode),
            None => Version::Link(blob),
        })
    }
}
