//! `tg context`: what every request pays before work starts.
//!
//! Each verb that only reads has a `report` function, which prints nothing and gives a [`Report`].

pub mod baseline;
pub mod capabilities;
pub mod doctor;
pub mod memory_audit;

mod memory_archive;
mod probe;
mod save;
mod scope;
mod sheet;
mod skills;

use serde::Serialize;
use tg_base::Machine;

pub use self::scope::{Scope, Where};
use self::sheet::Sheet;
use super::{Outcome, output};

const EXAMPLES: &str = "\
Examples:
  tg context baseline            See what every request starts with
  tg context baseline --check    Fail when that passes the policy's budget
  tg context capabilities        Find stale paths and commands in instruction files
  tg context probe --since 7d    Read the real figures from session logs";

/// Measure what every request pays before work starts
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    verb: Verb,
    /// Report as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    place: Where,
}

#[derive(clap::Subcommand)]
enum Verb {
    Baseline(baseline::Arguments),
    Doctor(doctor::Arguments),
    Capabilities(capabilities::Arguments),
    Skills(skills::Arguments),
    MemoryAudit(memory_audit::Arguments),
    MemoryArchive(memory_archive::Arguments),
    Probe(probe::Arguments),
}

/// What a verb found. It serialises as `--json` prints it.
pub trait Report: Serialize {
    /// Writes it for people.
    fn write(&self, sheet: &mut Sheet<'_>);

    /// Whether it found no problem.
    fn is_fine(&self) -> bool;

    /// It as text, with colours that `anstream` can strip.
    fn text(&self, scope: &Scope) -> String {
        let mut sheet = Sheet::new(scope);
        self.write(&mut sheet);
        sheet.finish()
    }
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Outcome> {
    let scope = &Scope::new(&arguments.place, &tg_base::paths::current()?, machine)?;
    let show = Show { json: arguments.json, scope };
    match &arguments.verb {
        Verb::Baseline(arguments) => show.report(&baseline::run(arguments, scope)?),
        Verb::Doctor(_) => show.report(&doctor::report(scope)?),
        Verb::Capabilities(arguments) => show.report(&capabilities::report(arguments, scope)?),
        Verb::Skills(arguments) => show.report(&skills::run(arguments, scope)?),
        Verb::MemoryAudit(arguments) => show.report(&memory_audit::run(arguments, scope)?),
        Verb::MemoryArchive(arguments) => show.report(&memory_archive::run(arguments, scope)?),
        Verb::Probe(arguments) => show.report(&probe::run(arguments, scope)?),
    }
}

struct Show<'s> {
    json: bool,
    scope: &'s Scope,
}

impl Show<'_> {
    fn report(&self, report: &impl Report) -> anyhow::Result<Outcome> {
        if self.json {
            output::json(report)?;
        } else {
            output::print(report.text(self.scope));
        }
        Ok(Outcome::of(report.is_fine()))
    }
}
