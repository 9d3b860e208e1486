//! `tg policy`: writing, checking and sharing policy.

mod allow;
mod diff;
mod explain;
mod import;
mod lint;
mod new;
mod replay;
mod setup;
mod show;
mod switch;
mod test;
mod trust;
mod update;

use clap::Subcommand;
use tg_base::Machine;

use super::Exit;
use crate::render::output;

/// Explain, check and share policy
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
enum Verb {
    Explain(explain::Arguments),
    Test(test::Arguments),
    Diff(diff::Arguments),
    Replay(replay::Arguments),
    Allow(allow::Arguments),
    /// Turn a rule or a pack off
    ///
    /// It edits the project's policy if there is one and the change takes effect there, and else
    /// your own. The rest of the file stays as it is.
    Off(switch::Arguments),
    /// Turn a rule or a pack on
    ///
    /// It edits the file that turns it off. The rest of the file stays as it is.
    On(switch::Arguments),
    Lint(lint::Arguments),
    New(new::Arguments),
    Show(show::Arguments),
    /// Print the JSON Schema of policy files
    Schema,
    Trust(trust::Arguments),
    Update(update::Arguments),
    Import(import::Arguments),
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    match &arguments.verb {
        Verb::Explain(arguments) => explain::run(arguments, machine),
        Verb::Test(arguments) => test::run(arguments, machine),
        Verb::Diff(arguments) => diff::run(arguments, machine),
        Verb::Replay(arguments) => replay::run(arguments, machine),
        Verb::Allow(arguments) => allow::run(arguments, machine),
        Verb::Off(arguments) => switch::run(arguments, false, machine),
        Verb::On(arguments) => switch::run(arguments, true, machine),
        Verb::Lint(arguments) => lint::run(arguments, machine),
        Verb::New(arguments) => new::run(arguments, machine),
        Verb::Show(arguments) => show::run(arguments, machine),
        Verb::Schema => output::json(&tg_policy::written::schema()).map(|()| Exit::Done),
        Verb::Trust(arguments) => trust::run(arguments, machine),
        Verb::Update(arguments) => update::run(arguments, machine),
        Verb::Import(arguments) => import::run(arguments, machine),
    }
}
