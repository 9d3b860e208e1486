//! `tg log export`.

use tg_base::Machine;
use tg_session::log::follow::Follower;
use tg_session::log::{Entry, store};

use super::{Selection, keep_following, warn_of_damage};
use crate::cli::Exit;
use crate::render::otlp::Batch;
use crate::render::output;

const EXAMPLES: &str = "\
Examples:
  tg log export --format otlp --since 1d > decisions.otlp.jsonl
  tg log export --format otlp --follow >> /var/log/token-guard/otlp.jsonl";

/// Print the log for another system to take in
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// What to print
    #[arg(long, value_enum, default_value_t = Format::Otlp)]
    format: Format,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// OpenTelemetry log records, one OTLP/JSON request a line
    Otlp,
    /// The log's own entries, one a line
    Jsonl,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let filter = arguments.selection.filter()?;
    let mut batch = Batch::new(machine);
    let mut follower = arguments.selection.follow.then(Follower::default);
    let mut export = || {
        let visit = |entry: Entry| match arguments.format {
            Format::Otlp => (filter.matches(&entry))
                .filter_map(|found| batch.add(&entry, found))
                .for_each(output::json_line),
            Format::Jsonl if filter.wants(&entry) => output::json_line(entry.line()),
            Format::Jsonl => {}
        };
        warn_of_damage(match &mut follower {
            Some(follower) => follower.poll(machine, visit)?,
            None => store::read(machine, visit)?,
        });
        batch.take().inspect(|request| output::json_line(request));
        Ok(())
    };
    export()?;
    if arguments.selection.follow { keep_following(export) } else { Ok(Exit::Done) }
}
