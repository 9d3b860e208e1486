//! What a project's policy may have `tg` read.
//!
//! Reports quote the lines of a layer, and a project can name any file by a link or in `extends`.
//! So a file that is not plainly one of the project's policies is kept only if it is a policy.

use std::io;
use std::path::Path;

use tg_base::{links, paths};

use super::{Layer, Owner, Stack, Tier, is_policy_name};
use crate::document::{Document, Format};
use crate::problem::Origin;
use crate::written::read::Reader;

/// The most that a project's policy may come to, with all that it extends. This is room for 20,000 rules.
const MAX_PROJECT_BYTES: usize = 4 << 20;

impl Stack {
    /// Fails if `text`, the content of `path`, may not become a layer for `owner`.
    pub(super) fn admit(&self, path: &str, text: &str, owner: &Owner) -> io::Result<()> {
        if owner.tier != Tier::Project {
            return Ok(());
        }
        let is_part = |layer: &&Layer| layer.lock == owner.lock;
        let so_far: usize = self.layers.iter().filter(is_part).map(|it| it.text.len()).sum();
        if so_far + text.len() > MAX_PROJECT_BYTES {
            let most = MAX_PROJECT_BYTES >> 20;
            let cause =
                format!("a project's policy and what it extends may have {most} MiB in all");
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
        }
        if owner.inside.is_some() || is_own(path, owner)? || is_policy(path, text) {
            return Ok(());
        }
        let cause = "it is not a sound policy, nor a TOML or YAML file of this project, so none of \
                     it is shown";
        Err(io::Error::other(cause))
    }

    /// Reads a lock or an older tool's file, which a project may not keep outside itself.
    pub(super) fn consult_own_file(&mut self, path: &str, tier: Tier) -> io::Result<Vec<u8>> {
        let bytes = self.consult_file(path)?;
        if tier == Tier::Project {
            links::check_from(path, paths::parent(path).unwrap_or(path))?;
        }
        Ok(bytes)
    }
}

/// Whether `path` leads to a file with a policy's name in the project of `owner`.
fn is_own(path: &str, owner: &Owner) -> io::Result<bool> {
    let top = owner.chain.first().map_or(path, String::as_str);
    let real = links::destination(path)?;
    if owner.chain.is_empty() && real == Path::new(path) {
        return Ok(true);
    }
    let folder = links::destination(owner.base.as_deref().or(paths::parent(top)).unwrap_or(top))?;
    let project = links::project_of(&folder, &folder).unwrap_or(folder);
    Ok(real.starts_with(project) && is_policy_name(&paths::of(&real)))
}

/// Whether `text` has no mistake, or defines a rule in spite of one.
fn is_policy(path: &str, text: &str) -> bool {
    let mut problems = Vec::new();
    let table = Document::parse(text, Format::of(path), 0, &mut problems).table;
    let is_empty = table.is_empty();
    let file = Reader { problems: &mut problems, damaged: Default::default() }
        .file(table, &Origin::top(0));
    problems.is_empty() && (!is_empty || is_policy_name(path))
        || file.rules.values().any(|rule| rule.on.is_some())
}
