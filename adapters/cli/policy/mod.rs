//! `tg policy`: writing, checking and sharing policy.

mod schema;

use clap::Subcommand;
use tg_policy::Machine;

use super::Outcome;

/// Explain, check and share policy
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
enum Verb {
    Schema(schema::Arguments),
}

pub fn run(arguments: &Arguments, _machine: &Machine) -> anyhow::Result<Outcome> {
    match &arguments.verb {
        Verb::Schema(_) => schema::run(),
    }
}
