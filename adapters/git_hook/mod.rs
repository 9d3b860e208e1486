//! `tg hook git`: git's `pre-commit` and `commit-msg` hooks. Exit 1 rejects the commit.

mod message;
mod report;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, bail};
use tg_base::text::printable;
use tg_base::{Machine, paths};
use tg_guard::{Call, Event, EventKind, Fault, Guard, Host, Reply};
use tg_repo::staged;

use crate::protocol::git::{EVENTS, NAME};

const USAGE: &str =
    "the usage is `tg hook git --event pre-commit` or `tg hook git --event commit-msg FILE`";

/// Judges the commit that git is making, and gives the exit code.
pub fn run(arguments: impl Iterator<Item = OsString>) -> u8 {
    match parse(arguments) {
        Ok((event, file)) => u8::from(!accepts(event, file, Machine::from_process())),
        Err(cause) => {
            tell(&format!("{}; {USAGE}", printable(&cause.to_string())));
            2
        }
    }
}

fn parse(
    mut arguments: impl Iterator<Item = OsString>,
) -> anyhow::Result<(EventKind, Option<PathBuf>)> {
    let (mut name, mut file) = (None, None);
    while let Some(argument) = arguments.next() {
        match argument.to_string_lossy().as_ref() {
            "--event" => name = arguments.next().map(|it| it.to_string_lossy().into_owned()),
            word if let Some(value) = word.strip_prefix("--event=") => name = Some(value.into()),
            word if word.starts_with('-') || file.is_some() => {
                bail!("`{word}` is not expected");
            }
            _ => file = Some(PathBuf::from(&argument)),
        }
    }
    let name = name.context("no event is named")?;
    let event = EVENTS.iter().find(|(known, _)| *known == name);
    Ok((event.with_context(|| format!("`{name}` is not one of the git hooks"))?.1, file))
}

fn accepts(event: EventKind, file: Option<PathBuf>, machine: Machine) -> bool {
    let root = staged::ask(&["rev-parse", "--show-toplevel"]).map(|root| paths::portable(&root));
    let cwd = root.as_ref().ok().cloned().or_else(|| paths::current().ok()).unwrap_or_default();
    let call = Call { event, harness: NAME.to_owned(), cwd, ..Call::default() };
    let mut event = Event { host: &Terminal, ..Event::new(call) };
    if event.call.event == EventKind::CommitMsg {
        match message::read(file.as_deref(), &machine) {
            Ok(text) => event.call.text = Some(text),
            Err(cause) => {
                tell(&format!(
                    "warning: the message is not checked: {}",
                    printable(&format!("{cause:#}"))
                ));
                return true;
            }
        }
    } else {
        match root.map_err(Into::into).and_then(|_| staged::staged_files()) {
            Ok(files) => event.call.staged = files,
            Err(cause) => event
                .faults
                .push(Fault::Unreadable(format!("the staged files cannot be read: {cause}"))),
        }
    }
    let outcome = Guard::for_commits(crate::builtin::BUILTIN, machine).handle(event);
    outcome.faults.chunks(1).for_each(|fault| tell(&Fault::brief(fault)));
    outcome.verdict.warnings.iter().for_each(|warning| tell(&format!("warning: {warning}")));
    _ = std::io::stderr().write_all(report::findings(&outcome.verdict.effects).as_bytes());
    if outcome.reply != Reply::Pass {
        tell(report::REJECTED);
    }
    outcome.reply == Reply::Pass
}

struct Terminal;

impl Host for Terminal {
    fn progress(&self, text: &str) {
        tell(text);
    }
}

fn tell(text: &str) {
    _ = writeln!(std::io::stderr(), "token-guard: {text}");
}
