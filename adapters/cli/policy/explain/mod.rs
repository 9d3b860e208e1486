//! `tg policy explain`: the evaluator's own record of one call.

mod json;
mod text;

use crate::protocol::Exchange;
use crate::protocol::table::packed::Harness;
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};
use tg_guard::{Event, Preview};

use anyhow::{Context, anyhow, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::Value;
use tg_base::text::printable;
use tg_base::{Machine, paths};
use tg_judge::trace::Trace;
use tg_judge::{Call, Request};
use tg_policy::Language;

pub(super) use self::text::{heading, layers};
use super::setup::{setup, tool_for};
use crate::cli::{Exit, here};
use crate::protocol::field::Scope;
use crate::protocol::incoming::{HarnessEvent, Incoming};
use crate::protocol::{self, Envelope, tables};
use crate::render::output;
use tg_session::log::store;

const EXAMPLES: &str = "\
Examples:
  tg policy explain --shell 'git push --force origin main'
  tg policy explain --read .env --json
  tg policy explain payload.json --harness claude";

/// Show how a call is judged, and why
///
/// The call is only judged: nothing runs and nothing is recorded. It exits 0 whatever the verdict.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(group(clap::ArgGroup::new("call").args(["payload", "shell", "read", "write"])))]
pub struct Arguments {
    /// A harness's payload: a file, `-` for stdin, or the JSON itself. Or an id from `tg log`
    payload: Option<String>,
    /// A command line
    #[arg(long, value_name = "CMD", allow_hyphen_values = true)]
    shell: Option<String>,
    /// The command's language [default: bash]
    #[arg(long, conflicts_with_all = ["payload", "read", "write"], value_parser = languages())]
    language: Option<Language>,
    /// A file that the harness's own tool reads whole
    #[arg(long, value_name = "PATH")]
    read: Option<String>,
    /// A file that the harness's own tool writes
    #[arg(long, value_name = "PATH")]
    write: Option<String>,
    /// The directory that the call is made in [default: the payload's, or this one]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// The session whose marks and answers count [default: the payload's, or none]
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Also show exactly what `tg hook HARNESS` answers
    #[arg(long)]
    harness: Option<String>,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

fn languages() -> impl TypedValueParser<Value = Language> {
    let parsed = Language::ALL.iter().filter(|it| tg_judge::dialect_of(**it).is_some());
    PossibleValuesParser::new(parsed.map(|language| language.word()))
        .try_map(|word| Language::from_word(&word).ok_or("not a language"))
}

/// Everything that is reported.
struct Explanation {
    call: Call,
    trace: Trace,
    /// Why the payload, or part of it, could not be judged.
    fault: Option<String>,
    envelope: Option<Envelope>,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let (here, harness) = (here()?, arguments.harness.as_deref());
    let cwd = arguments.cwd.as_ref().map(|cwd| {
        let real = cwd.canonicalize().with_context(|| format!("--cwd {}", cwd.display()))?;
        ensure!(real.is_dir(), "--cwd {} is not a directory", cwd.display());
        anyhow::Ok(paths::of(&real))
    });
    let cwd = cwd.transpose()?;
    let table =
        harness.map(|name| tables::named(name, machine)).transpose().map_err(anyhow::Error::msg)?;
    let table = table.unwrap_or_else(tables::default);
    let payload;
    let (exchange, mut incoming) = match arguments.call(table, &here, machine)? {
        Some(incoming) => {
            let on = HarnessEvent::usual(table, incoming.call.event);
            ensure!(on.is_some() || harness.is_none(), "{} does not report this event", table.name);
            let exchange = on.map(|on| Exchange::new(on, Scope::new(&Value::Null, machine)));
            (exchange, incoming)
        }
        None => {
            payload = read_payload(arguments.payload.as_deref())?;
            let mut exchange = Exchange::of(&payload, harness, machine)?;
            let incoming = exchange.read(|| Ok(here.clone()));
            (Some(exchange), incoming)
        }
    };
    if let Some(cwd) = cwd {
        (incoming.call.cwd, incoming.call.project) = (cwd, None);
    }
    incoming.session = arguments.session.clone().or(incoming.session);
    let fault = incoming.fault.clone();
    let event = match &exchange {
        Some(exchange) => exchange.event(incoming),
        None => Event::new(incoming.call),
    };
    let Preview { outcome, trace } = crate::builtin::guard(machine.clone()).preview(&event);
    let envelope = harness.and(exchange.as_ref()).map(|exchange| exchange.answer(&outcome));
    let explanation = Explanation { call: event.call, trace, fault, envelope };
    if arguments.json {
        output::json(&json::report(&explanation))?;
    } else {
        text::print(&explanation, setup(&here, machine));
    }
    Ok(Exit::Done)
}

impl Arguments {
    /// The call that the options describe as `harness` would make it, or that the log holds.
    fn call(
        &self,
        harness: Harness<'_>,
        here: &str,
        machine: &Machine,
    ) -> anyhow::Result<Option<Incoming>> {
        let in_session = |session, call| Incoming { call, session, ..Incoming::default() };
        let Some(request) = self.request() else {
            let entry = self.entry_id().map(|id| store::find(id, machine)).transpose()?;
            return Ok(entry.map(|entry| in_session(entry.session.clone(), entry.into_call())));
        };
        let (tool, harness) = (tool_for(&request, harness), harness.name.to_owned());
        let (cwd, requests) = (here.to_owned(), vec![request]);
        Ok(Some(in_session(None, Call { harness, tool, cwd, requests, ..Call::default() })))
    }

    fn entry_id(&self) -> Option<&str> {
        self.payload.as_deref().filter(|it| store::is_id(it) && !Path::new(it).exists())
    }

    fn request(&self) -> Option<Request> {
        let dialect = tg_judge::dialect_of(self.language.unwrap_or(Language::Bash))?;
        let shell = |command| Request::Shell { command, dialect, directory: None };
        let read = |path| Request::Read { path, glob: false, range: None, can_range: true };
        let write = |path| Request::Write { path, content: String::new(), replaces: true };
        let file = || self.read.clone().map(read).or_else(|| self.write.clone().map(write));
        self.shell.clone().map(shell).or_else(file)
    }
}

fn read_payload(source: Option<&str>) -> anyhow::Result<Value> {
    let limit = protocol::json::MAX_BYTES as u64 + 1;
    let mut bytes = Vec::new();
    match source {
        None if std::io::stdin().is_terminal() => {
            bail!("name a call: `--shell CMD`, `--read PATH`, `--write PATH` or a payload")
        }
        None | Some("-") => _ = std::io::stdin().take(limit).read_to_end(&mut bytes)?,
        Some(json) if json.trim_start().starts_with('{') => bytes = json.into(),
        Some(path) => {
            let read =
                std::fs::File::open(path).and_then(|it| it.take(limit).read_to_end(&mut bytes));
            read.map_err(|error| {
                let path = printable(path);
                anyhow!("{path}: {error}; to explain a command, put `--shell` before it")
            })?;
        }
    }
    protocol::json::parse(&bytes)
}
