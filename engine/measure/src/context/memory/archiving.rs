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

/// What archiving did, or would do.
#[derive(Default, Serialize)]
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
    /// Plans to keep `keep` entries, or as many as the policy says, in each store or only the one
    /// called `only`. It moves the others if told to `apply`, and writes the plan to the folder `out`.
    pub fn run(
        scope: &Scope,
        only: Option<&str>,
        keep: Option<usize>,
        apply: bool,
        out: Option<&str>,
    ) -> Result<Self, Error> {
        let now = Timestamp::now();
        let planner = Planner::new(&scope.policy, keep, now)?;
        let mut done = Self {
            version: FORMAT_VERSION,
            applied: apply,
            threshold: planner.most(),
            keep: planner.keep(),
            is_capped: keep > Some(planner.keep()),
            ..Self::default()
        };
        for site in scope.sound_sites()? {
            let Some((folders, home)) = site.layout.archive.as_ref().zip(site.home.as_ref()) else {
                continue;
            };
            let (mut plans, stores) = (Vec::new(), paths::join(home, &folders.stores));
            for path in files::glob(&stores, "*.json", &mut done.damaged) {
                let name = paths::name(&path);
                let key = name.strip_suffix(".json").unwrap_or_default();
                if only.is_none_or(|wanted| [key, name].contains(&wanted)) {
                    done.stores += 1;
                    plans.extend(planner.plan(key.to_owned(), path, &mut done.damaged));
                }
            }
            if apply && plans.iter().any(|plan| plan.moved > 0) {
                done.apply(&mut plans, home, folders, now);
            }
            done.plans.extend(plans);
        }
        if let Some(key) = only.filter(|_| done.stores == 0) {
            return Err(Error::UnknownStore(key.to_owned()));
        }
        if let Some(out) = out {
            let stem = save::stamped(&scope.resolve(out), "memory-archive", now);
            done.saved.add(&stem, ".json", &save::pretty(&done)?);
        }
        Ok(done)
    }

    fn apply(&mut self, plans: &mut [Plan], home: &str, folders: &Archive, now: Timestamp) {
        let (backups, name) = (paths::join(home, &folders.backups), paths::name(&folders.all));
        let stem = format!("{backups}/{name}-{}", now.strftime("%F"));
        match save::back_up(&paths::join(home, &folders.all), &stem) {
            Ok(backup) => self.backups.push(backup),
            Err(cause) => {
                let cause = format!("{cause}, so no store was changed");
                return self.saved.failed.push(Damaged::new(&stem, cause));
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
    let (_, moved) = plan.rewrite(&old.text, &stem, now)?;
    let write = |path: &Path| save::create(path, moved.as_bytes(), Some(&plan.path));
    let archive = save::first_free(&stem, ".json", write).map_err(Unchanged::NoArchive)?;
    // Pointers name the archive, whose name is known only now.
    let replaced = plan
        .rewrite(&old.text, &archive, now)
        .and_then(|(store, _)| save::replace(&plan.path, &old, store));
    replaced.inspect_err(|_| _ = fs::remove_file(&archive))?;
    Ok(archive)
}
