//! `tg report`.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use jiff::Timestamp;
use tg_author::exception::{self, Obstacle, Plan, Scope, Wish};
use tg_base::Machine;
use tg_base::text::printable;
use tg_measure::Weights;
use tg_measure::report::{Addition, Remedy, Report};
use tg_policy::Library;
use tg_policy::document::Format;
use tg_session::log::Entry;
use tg_session::log::filter::{self, Filter};

use super::{Exit, here};
use crate::builtin::BUILTIN;
use crate::render::output::{self, say, short_path};
use crate::render::page::Page;
use crate::render::page::figures::counted;
use crate::render::report::{page, text};
use crate::render::style::{HEADING, paint};

const EXAMPLES: &str = "\
Examples:
  tg report
  tg report --here --since 7d
  tg report --html report.html
  tg report --session 3f9a01c2 --json";

const REASON: &str = "Why this call is safe.";

/// Show what the rules decided, and the tokens that this saved or cost
///
/// Token figures are estimates at cache prices, net of what refusals, notes and reading back cost,
/// and may be negative.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    which: Which,
    /// Write one self-contained page with charts, or with `-` print it
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

/// The options that choose sessions.
#[derive(clap::Args)]
pub struct Which {
    /// Only what is this recent: an age such as 12h or 7d, or a date or time in UTC
    #[arg(long, value_name = "WHEN", value_parser = filter::since)]
    since: Option<Timestamp>,
    /// Only the session whose id starts so
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    session: Option<String>,
    /// Only this project
    #[arg(long)]
    here: bool,
}

impl Which {
    pub fn filter(&self, machine: &Machine) -> anyhow::Result<Filter> {
        let project = if self.here { this_project(machine)? } else { Vec::new() };
        Ok(Filter {
            since: self.since,
            session: self.session.clone(),
            project,
            ..Filter::default()
        })
    }
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let is_page_printed = Page::takes_stdout(arguments.html.as_deref(), arguments.json)?;
    let filter = arguments.which.filter(machine)?;
    let library = Library::new(BUILTIN, machine.clone());
    let report = Report::gather(&filter, machine, weights(machine)?, &|answered| {
        remedy(answered, &library)
    })?;
    let scope = scope(&filter, &report, machine);
    let advice = if arguments.which.here || filter.since.is_some() || filter.session.is_some() {
        "Nothing that was recorded passes these filters. `tg report` by itself shows everything."
    } else {
        "No agent's work has been recorded yet. `tg status` shows which agents are guarded, and \
         `tg init` guards the rest."
    };
    if let Some(file) = &arguments.html {
        page::of(&report, &scope, advice, machine).write(file)?;
    }
    if is_page_printed {
        return Ok(Exit::Done);
    }
    if arguments.json {
        output::json(&report)?;
        return Ok(Exit::Done);
    }
    match &arguments.html {
        Some(file) => say!("Wrote {}.", printable(&file.to_string_lossy())),
        None if report.is_empty() => {}
        None => {
            say!("{}", paint(HEADING, &scope));
            text::show(&report, machine);
        }
    }
    if report.is_empty() {
        say!("{advice}");
    }
    text::warn(&report);
    Ok(Exit::Done)
}

/// How tokens are priced, by the policy in force here.
pub fn weights(machine: &Machine) -> anyhow::Result<Weights> {
    Ok(Weights::of(&crate::builtin::guard(machine.clone()).policy_in(&here()?)))
}

/// The spellings of the repository that holds the working directory, or else of that directory.
pub fn this_project(machine: &Machine) -> anyhow::Result<Vec<String>> {
    let cwd = here()?;
    let repository = tg_repo::Repo::discover(&cwd, machine.home().as_deref(), None);
    // A repository of dotfiles in the home directory does not make all of it one project.
    let root = repository.as_ref().map(tg_repo::Repo::root);
    let root = root.filter(|root| Some(*root) != machine.home().as_deref());
    Ok(filter::spellings(root.unwrap_or(&cwd), &cwd))
}

/// What the report covers, as a title.
fn scope(filter: &Filter, report: &Report, machine: &Machine) -> String {
    let sessions = match &filter.session {
        Some(id) if report.sessions <= 1 => format!("Session {}", printable(id)),
        _ if report.sessions == 0 => "Calls".to_owned(),
        _ => counted(report.sessions, "session"),
    };
    let place = filter.project.last().map(|folder| format!("in {}", short_path(folder, machine)));
    let since = filter.since.map(|since| since.strftime(" since %Y-%m-%d %H:%M UTC").to_string());
    let place = place.as_deref().unwrap_or("on this machine");
    format!("{sessions} {place}{}", since.unwrap_or_default())
}

/// What `tg policy allow` would write for the calls that were `answered`, the commonest first, or
/// why it would write nothing.
fn remedy(answered: &[(&Entry, u64)], library: &Library) -> Remedy {
    let (mut commands, mut additions) = (Vec::new(), Vec::<Addition>::new());
    let (mut obstacle, mut needs_trust) = (None, false);
    for (index, (entry, times)) in answered.iter().enumerate() {
        let plan = match plan(entry, library) {
            // A yes that was given once, and for that call alone, shows no habit.
            Ok(plan) if index > 0 && *times < 2 && !plan.is_wide => continue,
            Ok(plan) => plan,
            Err(cause) => {
                obstacle.get_or_insert(cause);
                continue;
            }
        };
        let known = additions.len();
        for (target, exceptions) in plan.additions {
            let text = exception::rendered(&exceptions, Format::of(&target.file));
            let addition = Addition { text, file: target.file };
            additions.extend((!additions.contains(&addition)).then_some(addition));
        }
        if additions.len() > known {
            let always = if plan.is_wide { " --always" } else { "" };
            commands.push(format!("tg policy allow {}{always} --reason '{REASON}'", entry.id));
            needs_trust |= plan.needs_trust;
        }
    }
    if commands.is_empty() {
        let lost = || "the log no longer has the call".to_owned();
        return Remedy::None { obstacle: obstacle.unwrap_or_else(lost) };
    }
    commands.extend(needs_trust.then(|| "tg policy trust".to_owned()));
    Remedy::Exception { command: commands.join(" && "), additions }
}

/// The exceptions for all that the yes to `entry` covered.
fn plan(entry: &Entry, library: &Library) -> Result<Plan, String> {
    if !entry.event.is_call() {
        return Err("it is not a tool call, so write its exception by hand".to_owned());
    }
    let call = entry.clone().into_call();
    let planned = |is_wide| {
        let wish = Wish {
            call: &call,
            logged: entry.refused_writes(),
            is_altered: entry.altered,
            is_wide,
            reason: REASON,
            expires: None,
            scope: Scope::Nearest,
        };
        match exception::plan(&wish, library) {
            Ok(planned) => planned.map_err(|Obstacle(cause)| cause),
            Err(exception::Error::Inexact) => {
                Err("the call held a secret or was too long for the log".to_owned())
            }
            Err(cause) => Err(format!("{cause:#}")),
        }
    };
    let plan = planned(true).and_then(|it| if it.is_wide { Ok(it) } else { planned(false) })?;
    match (plan.additions.is_empty(), plan.needs_trust) {
        (true, true) => Err("the policy has one, which waits for `tg policy trust`".to_owned()),
        (true, false) => Err("by itself, the call is no longer refused".to_owned()),
        (false, _) => Ok(plan),
    }
}
