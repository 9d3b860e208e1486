//! `tg context skills`.

use std::fs;
use std::num::NonZeroUsize;

use anyhow::Context;
use jiff::Timestamp;
use serde::Serialize;
use tg_base::text::printable;
use tg_measure::context::skills::shorten::{Change, Length, Plan};
use tg_measure::context::{Damaged, FORMAT_VERSION, skills};

use super::sheet::Sheet;
use super::{Report, Scope, save};
use crate::render::page::figures::{counted, grouped};
use crate::render::style::{DIM, GOOD, WARN, paint};

const WARNING: &str =
    "A model picks a skill by its description: one that loses its trigger words may stop loading.";
const EXAMPLES: &str = "\
Examples:
  tg context skills
  tg context skills --root .claude/skills --max-len 120 --apply";

/// Shorten the descriptions of skills, which are in every request
///
/// It only shows what it would do, unless given `--apply`.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A directory of skills [default: those of every harness in use]
    #[arg(long, value_name = "DIR")]
    root: Option<String>,
    /// The most characters to keep [default: the policy's skill_description_chars, 180]
    #[arg(long, value_name = "N")]
    max_len: Option<NonZeroUsize>,
    /// Rewrite the files, after copying each to SKILL.md.bak-STAMP
    #[arg(long)]
    apply: bool,
}

#[derive(Serialize)]
pub struct Shortening {
    version: u32,
    applied: bool,
    #[serde(flatten)]
    plan: Plan,
    failed: Vec<Damaged>,
    warning: Option<&'static str>,
}

pub fn run(arguments: &Arguments, scope: &Scope) -> anyhow::Result<Shortening> {
    let (tuning, mut damaged) = (scope.tuning(), Vec::new());
    let paths = match &arguments.root {
        Some(root) => skills::below(&scope.folder(root)?, &mut damaged),
        None => scope
            .sound_sites()?
            .iter()
            .flat_map(|site| skills::editable(site, &mut damaged))
            .collect(),
    };
    let most = arguments
        .max_len
        .map_or_else(|| tuning.count("skill_description_chars"), |it| Ok(it.get()))?;
    let mut plan = Plan::new(
        paths,
        Length { most, least: tuning.count("skill_description_min_chars")? },
        damaged,
    );
    let (stamp, mut failed) = (save::stamp(Timestamp::now()), Vec::new());
    for change in plan.changes.iter_mut().filter(|_| arguments.apply) {
        if let Err(cause) = apply(change, &stamp) {
            failed.push(Damaged::new(&change.path, format!("{cause:#}")));
        }
    }
    let warning = (!plan.changes.is_empty()).then_some(WARNING);
    Ok(Shortening { version: FORMAT_VERSION, applied: arguments.apply, plan, failed, warning })
}

fn apply(change: &mut Change, stamp: &str) -> anyhow::Result<()> {
    let path = change.path.clone();
    let old = save::current(&path)?;
    let new = change.applied_to(&old.text)?;
    let bytes = fs::read(&path)?;
    let backup = save::first_free(&format!("{path}.bak-{stamp}"), "", |it| {
        save::create(it, &bytes, Some(&path))
    });
    change.backup = Some(backup.context("it cannot be backed up")?);
    save::replace(&path, &old, new)
}

impl Report for Shortening {
    fn is_fine(&self) -> bool {
        self.failed.is_empty() && self.plan.damaged.is_empty()
    }

    fn write(&self, sheet: &mut Sheet<'_>) {
        let Plan { skills, changes, max_len, .. } = &self.plan;
        for Change { name, path, old, new, backup } in changes {
            sheet.heading(&printable(name), sheet.path(path));
            sheet.line(paint(DIM, format!("  - {}", printable(&old.replace('\n', " ")))));
            sheet.line(paint(GOOD, format!("  + {}", printable(new))));
            backup
                .iter()
                .for_each(|backup| sheet.line(format!("  backup: {}", sheet.path(backup))));
        }
        sheet.line("");
        sheet.damaged(&Vec::from_iter(
            self.plan.skipped.iter().map(|path| Damaged::new(path, "it has no description")),
        ));
        sheet.damaged(&self.plan.damaged);
        sheet.failures(&self.failed);
        let (before, after) = (grouped(self.plan.tokens_before), grouped(self.plan.tokens_after));
        let skills = counted(*skills, "skill");
        let Some(warning) = self.warning else {
            return sheet.line(format!(
                "{skills}, about {before} tokens. No description is over {max_len} characters."
            ));
        };
        sheet.line(format!("{} of {skills} over {max_len} characters: about {before} tokens, or {after} once shortened.", changes.len()));
        sheet.line(paint(WARN, warning));
        if self.applied {
            sheet.line(format!("Rewrote {}.", counted(changes.len() - self.failed.len(), "file")));
        } else {
            sheet.line("Nothing was changed. `--apply` rewrites them.");
        }
    }
}
