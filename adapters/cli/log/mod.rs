//! `tg log`.

mod export;
mod sessions;

use std::collections::VecDeque;
use std::io::Write;
use std::time::Duration;

use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use jiff::Timestamp;
use tg_base::Machine;
use tg_base::text::printable;
use tg_policy::Decision;
use tg_session::log::filter::{self, Filter};
use tg_session::log::follow::Follower;
use tg_session::log::{Entry, Match, Status, store};

use super::output::{self, say};
use super::style::{BAD, DIM, GOOD, LITERAL, WARN, paint};
use super::{Exit, here};

const EXAMPLES: &str = "\
Examples:
  tg log --decision deny --since 7d --project .
  tg log --rule RULE --limit 100 --json
  tg log --follow
  tg log --sessions
  tg log export --format otlp";
const SUBJECT_WIDTH: usize = 100;
/// The least room for a rule's id when later ones are not known yet.
const FOLLOWED_RULE_WIDTH: usize = 20;
const POLL_EVERY: Duration = Duration::from_millis(200);

/// List the calls that rules refused, approved or observed
///
/// `tg policy explain` and `tg policy allow` take an entry's id.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    selection: Selection,
    /// How many of the latest entries to list
    #[arg(long, short = 'n', value_name = "COUNT", default_value_t = 20)]
    limit: usize,
    /// Report as JSON; with --follow, one entry a line
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    Export(export::Arguments),
}

#[derive(clap::Args)]
struct Selection {
    /// Only these rules' entries
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    rule: Vec<String>,
    /// Only entries with these decisions, whether enforced or observed
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(Decision::WORDS)
        .try_map(|word| Decision::from_word(&word).ok_or("not a decision")))]
    decision: Vec<Decision>,
    /// Only calls from this harness
    #[arg(long, value_name = "NAME")]
    harness: Option<String>,
    /// Only the session whose id starts so
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    session: Option<String>,
    /// Only calls made in or below this folder
    #[arg(long, value_name = "DIR")]
    project: Option<String>,
    /// Only entries this recent: an age such as 12h or 7d, or a date or time in UTC
    #[arg(long, value_name = "WHEN", value_parser = filter::since)]
    since: Option<Timestamp>,
    /// The record that each session leaves, in place of the entries
    #[arg(long, conflicts_with_all = ["rule", "decision"])]
    sessions: bool,
    /// Keep printing entries as they are logged
    #[arg(long, short)]
    follow: bool,
}

impl Selection {
    fn filter(&self) -> anyhow::Result<Filter> {
        Ok(Filter {
            rules: self.rule.clone(),
            decisions: self.decision.clone(),
            harness: self.harness.clone(),
            session: self.session.clone(),
            project: match &self.project {
                Some(folder) => filter::spellings(folder, &here()?),
                None => Vec::new(),
            },
            since: self.since,
        })
    }
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    if let Some(Command::Export(arguments)) = &arguments.command {
        return export::run(arguments, machine);
    }
    if arguments.selection.sessions {
        return sessions::run(arguments, machine);
    }
    let filter = arguments.selection.filter()?;
    let (mut latest, mut total, mut others) = (VecDeque::new(), 0, 0);
    let keep = |entry: Entry| {
        if !filter.wants(&entry) {
            return others += 1;
        }
        total += 1;
        latest.push_back(entry);
        if latest.len() > arguments.limit {
            latest.pop_front();
        }
    };
    if arguments.selection.follow {
        let mut follower = Follower::default();
        warn_of_damage(follower.poll(machine, keep)?);
        let width = rule_width(&latest, &filter).max(FOLLOWED_RULE_WIDTH);
        let print = |entry: Entry| match arguments.json {
            true if filter.wants(&entry) => output::json_line(entry.line()),
            _ => filter.matches(&entry).for_each(|found| show(&entry, found, width)),
        };
        latest.into_iter().for_each(print);
        return keep_following(|| Ok(follower.poll(machine, print).map(warn_of_damage)?));
    }
    let damaged = store::read(machine, keep)?;
    if arguments.json {
        let report = serde_json::json!({ "entries": latest, "total": total, "damaged": damaged });
        output::json(&report)?;
        return Ok(Exit::Done);
    }
    let width = rule_width(&latest, &filter);
    for entry in &latest {
        filter.matches(entry).for_each(|found| show(entry, found, width));
    }
    if total == 0 && others > 0 {
        say!("No entries pass these filters, of {others} in the log.");
    } else if total == 0 {
        say!("No entries. A call is logged when a rule refuses, approves or observes it.");
        say!("`tg log --sessions` lists the sessions that were guarded.");
    } else if total > latest.len() {
        say!("{}", paint(DIM, format!("The last {} of {total}; see --limit.", latest.len())));
    }
    warn_of_damage(damaged);
    Ok(Exit::Done)
}

/// Repeats `step` until nothing reads stdout any more.
fn keep_following(mut step: impl FnMut() -> anyhow::Result<()>) -> anyhow::Result<Exit> {
    while !reader_leaves_within(POLL_EVERY) {
        step()?;
    }
    Ok(Exit::Done)
}

/// Asking the pipe ends `tg log --follow | head -1` without waiting for one more entry.
#[cfg(unix)]
fn reader_leaves_within(time: Duration) -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    std::thread::sleep(time);
    let stdout = std::io::stdout();
    let mut watched = [PollFd::new(&stdout, PollFlags::OUT)];
    poll(&mut watched, Some(&Timespec::default())).is_ok()
        && watched.iter().any(|it| it.revents().intersects(PollFlags::ERR | PollFlags::HUP))
}

#[cfg(not(unix))]
fn reader_leaves_within(time: Duration) -> bool {
    std::thread::sleep(time);
    false
}

/// On stderr, since stdout may be another program's input.
fn warn_of_damage(lines: u64) {
    if lines > 0 {
        let warning = format!("Lines skipped as damaged or from a newer tg: {lines}.");
        _ = writeln!(anstream::stderr(), "{}", paint(WARN, warning));
    }
}

fn rule_width(entries: &VecDeque<Entry>, filter: &Filter) -> usize {
    let matches = entries.iter().flat_map(|entry| filter.matches(entry));
    matches.map(|found| found.rule.len()).max().unwrap_or_default()
}

/// A line's time, to the minute.
fn minute(time: &str) -> String {
    paint(DIM, printable(&format!("{time:.16}Z").replace('T', " "))).to_string()
}

fn show(entry: &Entry, found: &Match, width: usize) {
    let style = match (found.status, found.decision) {
        (Status::Observed, _) => DIM,
        (Status::Enforced, Decision::Deny) => BAD,
        (Status::Enforced, Decision::Ask) => WARN,
        _ => GOOD,
    };
    // An event such as a commit's message has no subject.
    let subject = if found.subject.is_empty() { &found.reason } else { &found.subject };
    let subject = output::clip(subject, SUBJECT_WIDTH);
    let (id, time) = (printable(&entry.id), minute(&entry.time));
    let (outcome, rule) = (paint(style, found.outcome()), paint(LITERAL, printable(&found.rule)));
    say!("{id}  {time}  {outcome:11} {rule:width$}  {} {}", found.action, printable(&subject));
}
