//! Plans shorter descriptions for the skills in a scope, and writes them if asked to.

use std::fs;

use jiff::Timestamp;
use serde::Serialize;
use tg_base::paths;

use super::FILE_NAME;
use super::shorten::{Change, Plan};
use crate::context::save::{self, Unchanged};
use crate::context::{Damaged, FORMAT_VERSION, Report, Scope, files};
use crate::{Error, settings};

const WARNING: &str =
    "A model picks a skill by its description: one that loses its trigger words may stop loading.";

/// What shortening did, or would do.
#[derive(Serialize)]
pub struct Shortening {
    version: u32,
    /// Whether it did.
    pub applied: bool,
    /// The descriptions.
    #[serde(flatten)]
    pub plan: Plan,
    /// The files that could not be rewritten.
    pub failed: Vec<Damaged>,
    /// What to beware of, if anything changes.
    pub warning: Option<&'static str>,
}

impl Shortening {
    /// Plans descriptions of at most `max_len` characters, or as many as the policy says, for the
    /// skills below `root` or else those of `scope`. It rewrites the files if told to `apply`.
    pub fn run(
        scope: &Scope,
        root: Option<&str>,
        max_len: Option<usize>,
        apply: bool,
    ) -> Result<Self, Error> {
        let mut damaged = Vec::new();
        let mut paths = Vec::new();
        if let Some(root) = root {
            paths = files::glob(&scope.folder(root)?, &format!("**/{FILE_NAME}"), &mut damaged);
        } else {
            for site in scope.sound_sites()? {
                let mut found = site.find(&site.layout.skills, &mut damaged);
                found.retain(|(path, source)| !source.installed && paths::name(path) == FILE_NAME);
                paths.extend(found.into_iter().map(|(path, _)| path));
            }
        }
        let length = settings::with_flag(&scope.policy, "skill_description_chars", max_len)?;
        let mut plan = Plan::new(paths, length, damaged);
        let (stamp, mut failed) = (save::stamp(Timestamp::now()), Vec::new());
        for change in plan.changes.iter_mut().filter(|_| apply) {
            if let Err(cause) = rewrite(change, &stamp) {
                failed.push(Damaged::new(&change.path, cause));
            }
        }
        let warning = (!plan.changes.is_empty()).then_some(WARNING);
        Ok(Self { version: FORMAT_VERSION, applied: apply, plan, failed, warning })
    }
}

impl Report for Shortening {
    fn is_fine(&self) -> bool {
        self.failed.is_empty() && self.plan.damaged.is_empty()
    }
}

fn rewrite(change: &mut Change, stamp: &str) -> Result<(), Unchanged> {
    let path = change.path.clone();
    let old = save::current(&path)?;
    let new = change.applied_to(&old.text)?;
    let bytes = fs::read(&path)?;
    let backup = save::first_free(&format!("{path}.bak-{stamp}"), "", |backup| {
        save::create(backup, &bytes, Some(&path))
    });
    change.backup = Some(backup.map_err(Unchanged::NoBackup)?);
    save::replace(&path, &old, new)
}
