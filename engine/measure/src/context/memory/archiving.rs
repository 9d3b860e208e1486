//! Plans archives for the memory stores in a scope, and writes them if asked to.

use std::fs;
use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;
use tg_base::paths;

use super::archive::{Plan, Planner};
use crate::Error;
use crate::context::layout::Archive;
use crate::context::save::{self, Saved, Unchanged};
use crate::context::{Damaged, FORMAT_VERSION, Report, Scope, files};

/// Which stores are archived, and how.
pub struct Options<'o> {
    /// The entries to keep in each, in place of the policy's number.
    pub keep: Option<usize>,
    /// The only store, by its name.
    pub key: Option<&'o str>,
    /// A folder to write the plan to.
    pub out: Option<&'o str>,
    /// Whether to move the entries.
    pub apply: bool,
}

/// What archiving did, or would do.
#[derive(Default, Serialize)]
#[expect(missing_docs, reason = "a field without a comment is what its name says")]
pub struct Archiving {
    version: u32,
    pub applied: bool,
    /// The entries past which a store is archived.
    pub threshold: usize,
    /// The entries that it then keeps.
    pub keep: usize,
    /// The stores that were looked at.
    pub stores: usize,
    /// Those that are too big.
    pub plans: Vec<Plan>,
    pub backups: Vec<String>,
    pub damaged: Vec<Damaged>,
    /// What was written, and what could not be.
    #[serde(flatten)]
    pub saved: Saved,
    /// Whether more was to be kept than the policy allows.
    #[serde(skip)]
    pub is_capped: bool,
}

impl Archiving {
    /// Archives what `options` say in `scope`.
    pub fn run(scope: &Scope, options: &Options<'_>) -> Result<Self, Error> {
        let now = Timestamp::now();
        let planner = Planner::new(&scope.policy, options.keep, now)?;
        let mut done = Self {
            version: FORMAT_VERSION,
            applied: options.apply,
            threshold: planner.most(),
            keep: planner.keep(),
            is_capped: options.keep > Some(planner.keep()),
            ..Self::default()
        };
        for site in scope.sound_sites()? {
            let Some((folders, home)) = site.layout.archive.as_ref().zip(site.home.as_ref()) else {
                continue;
            };
            let mut plans = Vec::new();
            for path in
                files::glob(&paths::join(home, &folders.stores), "*.json", &mut done.damaged)
            {
                let name = paths::name(&path);
                let key = name.strip_suffix(".json").unwrap_or_default();
                if options.key.is_none_or(|wanted| [key, name].contains(&wanted)) {
                    done.stores += 1;
                    plans.extend(planner.plan(key.to_owned(), path, &mut done.damaged));
                }
            }
            if options.apply && plans.iter().any(|plan| plan.moved > 0) {
                done.apply(&mut plans, home, folders, now);
            }
            done.plans.extend(plans);
        }
        if let Some(key) = options.key.filter(|_| done.stores == 0) {
            return Err(Error::UnknownStore(key.to_owned()));
        }
        if let Some(out) = options.out {
            let json = save::pretty(&done)?;
            done.saved.add(
                &save::stamped(&scope.resolve(out), "memory-archive", now),
                ".json",
                &json,
            );
        }
        Ok(done)
    }

    fn apply(&mut self, plans: &mut [Plan], home: &str, folders: &Archive, now: Timestamp) {
        let stem = format!(
            "{}/{}-{}",
            paths::join(home, &folders.backups),
            paths::name(&folders.all),
            now.strftime("%F")
        );
        match save::back_up(&paths::join(home, &folders.all), &stem) {
            Ok(backup) => self.backups.push(backup),
            Err(cause) => {
                return self
                    .saved
                    .failed
                    .push(Damaged::new(&stem, format!("{cause}, so no store was changed")));
            }
        }
        for plan in plans.iter_mut().filter(|plan| plan.moved > 0) {
            match move_entries(plan, &paths::join(home, &folders.moved), now) {
                Ok(archive) => plan.archive = Some(archive),
                Err(cause) => self.saved.failed.push(Damaged::new(&plan.path, cause)),
            }
        }
    }
}

impl Report for Archiving {
    fn is_fine(&self) -> bool {
        self.damaged.is_empty() && self.saved.failed.is_empty()
    }
}

/// The archive is on disk before the store loses anything. Gives its path.
fn move_entries(plan: &Plan, folder: &str, now: Timestamp) -> Result<String, Unchanged> {
    let old = save::current(&plan.path)?;
    let stem = save::stamped(folder, &plan.key, now);
    let moved = plan.rewrite(&old.text, &stem, now)?.archive;
    let write = |path: &Path| save::create(path, moved.as_bytes(), Some(&plan.path));
    let archive = save::first_free(&stem, ".json", write).map_err(Unchanged::NoArchive)?;
    // Pointers name the archive, whose name is known only now.
    let replaced = plan
        .rewrite(&old.text, &archive, now)
        .and_then(|new| save::replace(&plan.path, &old, new.store));
    replaced.inspect_err(|_| _ = fs::remove_file(&archive))?;
    Ok(archive)
}
