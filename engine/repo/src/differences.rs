//! What differs between two commits.

use std::time::Instant;

use crate::{Repo, git};

impl Repo {
    /// Each file at or below the path that differs between the revisions, and whether the second
    /// lacks it. Only stored trees are compared, so git runs no filter.
    pub fn differences(
        &self,
        [from, to]: &[String; 2],
        relative: &str,
        deadline: Instant,
    ) -> Option<Vec<(String, bool)>> {
        if from.starts_with('-') || to.starts_with('-') {
            return None;
        }
        let options = ["diff-tree", "-r", "-z", "--name-status", "--no-renames"];
        let arguments = [options.as_slice(), &[from, to, "--", git::pathspec(relative)]].concat();
        let listing = self.ask(&arguments, deadline)?;
        let mut records = git::records(&listing);
        let mut files = Vec::new();
        while let (Some(status), Some(path)) = (records.next(), records.next()) {
            files.push((String::from_utf8_lossy(path).into_owned(), status == b"D"));
        }
        Some(files)
    }
}
