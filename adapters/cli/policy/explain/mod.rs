//! `tg policy explain`: the evaluator's own record of one call.

mod json;
mod text;

use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::Value;
use tg_judge::trace::{Stated, Trace};
use tg_judge::{Call, Finding, Request, Verdict};
use tg_policy::text::printable;
use tg_policy::{Class, Decision, Language, Machine, On, OnError, paths};

pub(super) use self::text::{heading, layers};
use super::setup::{here, setup, tool_for};
use crate::cli::{Outcome, output};
use crate::log::store;
use crate::protocol::envelope::{approval_id, fingerprint};
use crate::protocol::{self, Envelope, tables};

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
    let parsed = Language::ALL.iter().filter(|it| tg_lint::examples::dialect(**it).is_some());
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
        anyhow::Ok(paths::join("/", &paths::portable(&real.to_string_lossy())))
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
            (read.call, Some(payload), read.fault)
        }
    };
    if let Some(cwd) = cwd {
        (call.cwd, call.project) = (cwd, None);
    }
    let judge = crate::builtin::judge(machine.clone());
    let mut trace = judge.explain(&call, &Stated::new());
    if let Some(fault) = fault.as_ref().filter(|_| call.event.is_none()) {
        apply_on_error(judge.on_error(&call.cwd), fault, &mut trace.verdict);
    }
    let envelope = harness.map(|it| answer(it, payload.as_ref(), &call, &trace.verdict, machine));
    let envelope = envelope.transpose().map_err(|cause| anyhow!(cause))?;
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
        let dialect = tg_lint::examples::dialect(self.language.unwrap_or(Language::Bash))?;
        let shell = |command| Request::Shell { command, dialect, directory: None };
        let read = |path| Request::Read { path, glob: false, range: None, can_range: true };
        let write = |path| Request::Write { path, content: String::new(), replaces: true };
        let file = || self.read.clone().map(read).or_else(|| self.write.clone().map(write));
        self.shell.clone().map(shell).or_else(file)
    }
}

/// What the hook answers, with the id that its log would give a refusal.
fn answer(
    harness: &str,
    payload: Option<&Value>,
    call: &Call,
    verdict: &Verdict,
    machine: &Machine,
) -> Result<Envelope, String> {
    let plain = protocol::envelope(harness, payload, call, verdict, machine)?;
    let (fingerprint, mut verdict) = (fingerprint(call), verdict.clone());
    let id = approval_id(&fingerprint);
    // A plea for approval names the id itself.
    if plain.stdout.contains(id) || plain.stderr.contains(id) {
        return Ok(plain);
    }
    verdict.finding.iter_mut().for_each(|finding| crate::log::cite(finding, id));
    protocol::envelope(harness, payload, call, &verdict, machine)
}

/// Makes `verdict` at least as strict as `on_error`, as the hook does when it meets a fault.
fn apply_on_error(on_error: OnError, fault: &str, verdict: &mut Verdict) {
    let Some(decision) = Decision::from_word(on_error.word()).filter(|it| it.refuses()) else {
        return;
    };
    let class = Class::Safety;
    if verdict.finding.as_ref().is_none_or(|it| (decision, class) < (it.decision, it.class)) {
        verdict.finding = Some(Finding {
            rule: "on_error".to_owned(),
            class,
            decision,
            action: On::Run,
            subject: String::new(),
            reason: format!("This call could not be judged: {}.", printable(fault)),
            instead: Some("Tell the user, who can run `tg doctor`.".to_owned()),
            once: None,
            with: serde_json::Map::new(),
        });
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
    protocol::json::parse(&bytes).map_err(|cause| anyhow!(cause))
}
