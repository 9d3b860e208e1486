//! Plans shorter descriptions for the skills in a scope, and writes them if asked to.

use std::fs;

use jiff::Timestamp;
use serde::Serialize;

use super::shorten::{Change, Plan};
use super::{below, editable};
use crate::context::save::{self, Unchanged};
use crate::context::{Damaged, FORMAT_VERSION, Report, Scope};
use crate::{Error, settings};

const WARNING: &str =
    "A model picks a skill by its description: one that loses its trigger words may stop loading.";

/// Which skills are shortened, and how.
pub struct Options<'o> {
    /// A directory of skills. Without one, those of every harness in the scope.
    pub root: Option<&'o str>,
    /// The most characters to keep, in place of the policy's.
    pub max_len: Option<usize>,
    /// Whether to rewrite the files.
    pub apply: bool,
}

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
    /// Shortens what `options` say in `scope`.
    pub fn run(scope: &Scope, options: &Options<'_>) -> Result<Self, Error> {
        let mut damaged = Vec::new();
        let paths = match options.root {
            Some(root) => below(&scope.folder(root)?, &mut damaged),
            None => {
                scope.sound_sites()?.iter().flat_map(|site| editable(site, &mut damaged)).collect()
            }
        };
        let length =
            settings::with_flag(&scope.policy, "skill_description_chars", options.max_len)?;
        let mut plan = Plan::new(paths, length, damaged);
        let (stamp, mut failed) = (save::stamp(Timestamp::now()), Vec::new());
        for change in plan.changes.iter_mut().filter(|_| options.apply) {
            if let Err(cause) = apply(change, &stamp) {
                failed.push(Damaged::new(&change.path, cause));
            }
        }
        let warning = (!plan.changes.is_empty()).then_some(WARNING);
        Ok(Self { version: FORMAT_VERSION, applied: options.apply, plan, failed, warning })
    }
}

impl Report for Shortening {
    fn is_fine(&self) -> bool {
        self.failed.is_empty() && self.plan.damaged.is_empty()
    }
}

fn apply(change: &mut Change, stamp: &str) -> Result<(), Unchanged> {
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
