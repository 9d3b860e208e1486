//! `tg policy explain`: the evaluator's own record of one call.

mod json;
mod text;

use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::Value;
use tg_base::text::printable;
use tg_base::{Machine, paths};
use tg_breaker::BreakerFacts;
use tg_judge::trace::{Stated, Trace};
use tg_judge::{Call, FactSource, Request, Verdict};
use tg_policy::Language;

pub(super) use self::text::{heading, layers};
use super::setup::{setup, tool_for};
use crate::cli::{Outcome, here};
use crate::log::store;
use crate::protocol::envelope::{approval_id, fingerprint};
use crate::protocol::field::Scope;
use crate::protocol::incoming::{HarnessEvent, Incoming};
use crate::protocol::{self, Envelope, tables};
use crate::render::output;
use crate::session::Session;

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

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Outcome> {
    let (here, harness) = (here()?, arguments.harness.as_deref());
    let cwd = arguments.cwd.as_ref().map(|cwd| {
        let real = cwd.canonicalize().with_context(|| format!("--cwd {}", cwd.display()))?;
        ensure!(real.is_dir(), "--cwd {} is not a directory", cwd.display());
        anyhow::Ok(paths::of(&real))
    });
    let cwd = cwd.transpose()?;
    let (mut call, payload, fault) = match arguments.request() {
        Some(request) => {
            let table = harness.map(|name| tables::named(name, machine)).transpose();
            let table = table.map_err(|cause| anyhow!(cause))?.unwrap_or_else(tables::default);
            let (harness, tool) = (table.name.to_owned(), tool_for(&request, table));
            let call = Call {
                harness,
                tool,
                cwd: here.clone(),
                requests: vec![request],
                ..Call::default()
            };
            (call, None, None)
        }
        None if let Some(id) = arguments.entry_id() => {
            (store::find(id, machine)?.into_call(), None, None)
        }
        None => {
            let payload = read_payload(arguments.payload.as_deref())?;
            let read =
                protocol::call(&payload, harness, &here, machine).map_err(|it| anyhow!(it))?;
            let Incoming { call, fault, .. } = read;
            (call, Some(payload), fault)
        }
    };
    if let Some(cwd) = cwd {
        (call.cwd, call.project) = (cwd, None);
    }
    let judge = crate::builtin::judge(machine.clone());
    let scope = Scope::new(payload.as_ref().unwrap_or(&Value::Null), machine);
    let occasion = protocol::occasion(harness, payload.as_ref(), &call, machine);
    let session = payload.as_ref().and(occasion.as_ref().ok()).map(|occasion| {
        let incoming = Incoming::read(occasion, scope, || Ok(here.clone()));
        Session::new(occasion, scope, &incoming, String::new())
    });
    let watch = BreakerFacts::new(machine);
    let mut sources: Vec<&dyn FactSource> = vec![&watch];
    sources.extend(session.iter().map(|it| it as &dyn FactSource));
    let mut trace = judge.explain_with(&call, &Stated::new(), &sources);
    if let Some(fault) = fault.as_ref().filter(|_| call.event.is_call()) {
        protocol::fault::apply(judge.on_error(&call.cwd), fault, &mut trace.verdict);
    }
    let occasion = harness.map(|_| occasion.as_ref()).transpose().map_err(|it| anyhow!("{it}"))?;
    let envelope = occasion.map(|occasion| answer(occasion, &call, &trace.verdict));
    let explanation = Explanation { call, trace, fault, envelope };
    if arguments.json {
        output::json(&json::report(&explanation))?;
    } else {
        text::print(&explanation, setup(&here, machine));
    }
    Ok(Outcome::Done)
}

impl Arguments {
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

/// What the hook answers the first time in a session, with the id that its log would give a refusal.
fn answer(occasion: &HarnessEvent, call: &Call, verdict: &Verdict) -> Envelope {
    let mut verdict = verdict.clone();
    crate::log::cite(&mut verdict, approval_id(&fingerprint(call)), occasion);
    Envelope::new(occasion, call, &verdict)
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
    protocol::json::parse(&bytes).map_err(|cause| anyhow!(cause))
}
