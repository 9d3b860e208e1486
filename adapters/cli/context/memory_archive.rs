//! `tg context memory-archive`.

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use jiff::Timestamp;
use serde::Serialize;
use tg_base::paths;
use tg_base::text::printable;
use tg_measure::context::layout::Archive;
use tg_measure::context::memory::archive::{self, Plan, Planner};
use tg_measure::context::{Damaged, FORMAT_VERSION};

use super::save::{self, Saved};
use super::sheet::{Sheet, number};
use super::{Report, Scope};
use crate::render::page::figures::{counted, grouped};
use crate::render::style::{WARN, paint};

const EXAMPLES: &str = "\
Examples:
  tg context memory-archive
  tg context memory-archive --key my-project --keep 200 --apply";

/// Move the least useful entries of overgrown memory stores to an archive
///
/// Used, pinned and normative entries always stay, and nothing is deleted. It only shows what it
/// would do, unless given `--apply`. Markdown memory records no use, so it is never archived.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The entries to keep in each store [default: the policy's memory_keep, 280]
    #[arg(long, value_name = "N")]
    keep: Option<usize>,
    /// Only the store KEY.json
    #[arg(long)]
    key: Option<String>,
    /// Also write the plan to memory-archive-STAMP.json in this directory
    #[arg(long, value_name = "DIR")]
    out: Option<String>,
    /// Back up the memory, write the archives and rewrite the stores
    #[arg(long)]
    apply: bool,
}

#[derive(Default, Serialize)]
pub struct Archiving {
    version: u32,
    applied: bool,
    /// The entries past which a store is archived.
    threshold: usize,
    keep: usize,
    stores: usize,
    plans: Vec<Plan>,
    backups: Vec<String>,
    damaged: Vec<Damaged>,
    #[serde(flatten)]
    saved: Saved,
    #[serde(skip)]
    is_capped: bool,
}

pub fn run(arguments: &Arguments, scope: &Scope) -> anyhow::Result<Archiving> {
    let now = Timestamp::now();
    let planner = Planner::new(scope.tuning(), arguments.keep, now)?;
    let mut done = Archiving {
        version: FORMAT_VERSION,
        applied: arguments.apply,
        threshold: planner.most,
        keep: planner.keep,
        is_capped: arguments.keep > Some(planner.keep),
        ..Archiving::default()
    };
    for site in scope.sound_sites()? {
        let Some((folders, home)) = site.layout.archive.as_ref().zip(site.home.as_ref()) else {
            continue;
        };
        let mut stores = archive::stores(&paths::join(home, &folders.stores), &mut done.damaged);
        stores.retain(|(key, _)| {
            arguments
                .key
                .as_ref()
                .is_none_or(|it| it == key || it.strip_suffix(".json") == Some(key))
        });
        done.stores += stores.len();
        let mut plans = Vec::new();
        for (key, path) in stores {
            plans.extend(planner.plan(key, path, &mut done.damaged)?);
        }
        if arguments.apply && plans.iter().any(|plan| plan.moved > 0) {
            done.apply(&mut plans, home, folders, now);
        }
        done.plans.extend(plans);
    }
    if let Some(key) = &arguments.key {
        ensure!(
            done.stores > 0,
            "there is no store `{}`: `tg context memory-audit` lists them",
            printable(key)
        );
    }
    if let Some(out) = &arguments.out {
        let json = serde_json::to_string_pretty(&done)? + "\n";
        done.saved.add(
            &format!("{}/memory-archive-{}", scope.resolve(out), save::stamp(now)),
            ".json",
            &json,
        );
    }
    Ok(done)
}

impl Archiving {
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
                Err(cause) => {
                    self.saved.failed.push(Damaged::new(&plan.path, format!("{cause:#}")))
                }
            }
        }
    }
}

/// The archive is on disk before the store loses anything. Gives its path.
fn move_entries(plan: &Plan, folder: &str, now: Timestamp) -> anyhow::Result<String> {
    let old = save::current(&plan.path)?;
    let stem = format!("{folder}/{}-{}", plan.key, save::stamp(now));
    let moved = plan.rewrite(&old.text, &stem, now)?.archive;
    let write = |path: &Path| save::create(path, moved.as_bytes(), Some(&plan.path));
    let archive =
        save::first_free(&stem, ".json", write).context("its archive cannot be written")?;
    // Pointers name the archive, whose name is known only now.
    let replaced = plan
        .rewrite(&old.text, &archive, now)
        .and_then(|new| save::replace(&plan.path, &old, new.store));
    replaced.inspect_err(|_| _ = fs::remove_file(&archive))?;
    Ok(archive)
}

impl Report for Archiving {
    fn is_fine(&self) -> bool {
        self.damaged.is_empty() && self.saved.failed.is_empty()
    }

    fn write(&self, sheet: &mut Sheet<'_>) {
        for plan in &self.plans {
            sheet.heading(&printable(&plan.key), sheet.path(&plan.path));
            let [before, kept, pointers, moved] =
                [plan.before, plan.kept, plan.pointers, plan.moved].map(number);
            sheet.line(format!("  before {before}, kept {kept}, pointers {pointers}, moved {moved} (about {} tokens)", grouped(plan.moved_tokens)));
            plan.warning
                .iter()
                .for_each(|warning| sheet.line(format!("  {} {warning}", paint(WARN, "warning:"))));
            plan.archive
                .iter()
                .for_each(|archive| sheet.line(format!("  archive: {}", sheet.path(archive))));
        }
        sheet.line("");
        sheet.damaged(&self.damaged);
        if self.is_capped {
            sheet.line(format!("`--keep` is held to {}, to leave room for pointers.", self.keep));
        }
        self.backups
            .iter()
            .for_each(|backup| sheet.line(format!("Backup: {}", sheet.path(backup))));
        if self.stores == 0 {
            sheet.line("No JSON memory store was found. Markdown memory is never archived.");
        } else if self.plans.is_empty() {
            sheet.line(format!(
                "Nothing to archive in {}: none has over {} entries.",
                counted(self.stores, "store"),
                self.threshold
            ));
        } else if !self.applied {
            sheet.line("Nothing was changed. `--apply` moves them.");
        }
        sheet.saved(&self.saved);
    }
}
