//! `tg log export`.

use tg_base::Machine;
use tg_session::log::follow::Follower;
use tg_session::log::store::{self, Logged};
use tg_session::log::{Entry, Opening};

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

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// OpenTelemetry log records of sessions and decisions, one OTLP/JSON request a line
    Otlp,
    /// The log's own entries, one a line
    Jsonl,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let (selection, is_otlp) = (&arguments.selection, arguments.format == Format::Otlp);
    let (filter, mut batch) = (selection.filter()?, Batch::new(machine));
    let [mut sessions, mut entries] = [(); 2].map(|()| selection.follow.then(Follower::default));
    let mut export = || {
        if !selection.sessions {
            read(&mut entries, machine, |entry: Entry| match arguments.format {
                Format::Otlp => (filter.matches(&entry))
                    .filter_map(|found| batch.add(&entry, found))
                    .for_each(output::json_line),
                Format::Jsonl if filter.wants(&entry) => output::json_line(entry.line()),
                Format::Jsonl => {}
            })?;
        }
        // An OTLP record names its kind, so both kinds can share a stream.
        if is_otlp || selection.sessions {
            read(&mut sessions, machine, |opening: Opening| match arguments.format {
                _ if !filter.wants_opening(&opening) => {}
                Format::Otlp => batch.add_opening(&opening).into_iter().for_each(output::json_line),
                Format::Jsonl => output::json_line(opening.line()),
            })?;
        }
        batch.take().inspect(|request| output::json_line(request));
        Ok(())
    };
    export()?;
    if selection.follow { keep_following(export) } else { Ok(Exit::Done) }
}

/// Gives `visit` the lines that are new to `follower`, or without one all of them.
fn read<T: Logged>(
    follower: &mut Option<Follower>,
    machine: &Machine,
    visit: impl FnMut(T),
) -> Result<(), store::Error> {
    warn_of_damage(match follower {
        Some(follower) => follower.poll(machine, visit)?,
        None => store::read_each(machine, visit)?,
    });
    Ok(())
}
