//! `tg context`: what every request pays before work starts.

use std::num::NonZeroUsize;

use jiff::Timestamp;
use tg_base::Machine;
use tg_measure::context::baseline::{self, Baseline};
use tg_measure::context::doctor::Diagnosis;
use tg_measure::context::memory::archiving::Archiving;
use tg_measure::context::memory::audit::Audits;
use tg_measure::context::probe::Probe;
use tg_measure::context::references::capabilities::{self, Capabilities};
use tg_measure::context::skills::shortening::Shortening;
use tg_measure::context::{Scope, Selection};

use super::{Exit, here};
use crate::install;
use crate::protocol::catalogue::Catalogue;
use crate::render::context::{Text, memory_audit};
use crate::render::output;

/// The harness whose home `--dsh-home` gives.
const FLAGGED_HARNESS: &str = "dsh";
const EXAMPLES: &str = "\
Examples:
  tg context baseline            See what every request starts with
  tg context baseline --check    Fail when that passes the policy's budget
  tg context capabilities        Find stale paths and commands in instruction files
  tg context probe --since 7d    Read the real figures from session logs";

/// Measure what every request pays before work starts
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    verb: Verb,
    /// Report as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    place: Where,
}

/// The options that every verb takes.
#[derive(clap::Args)]
#[command(next_help_heading = "What to look at")]
struct Where {
    /// Only these harnesses [default: each that you or the project use]
    #[arg(long, global = true, value_name = "NAME", value_delimiter = ',')]
    harness: Vec<String>,
    /// The directory that the agent starts in [default: the current one]
    #[arg(long, global = true, value_name = "DIR")]
    workspace: Option<String>,
    /// Only DSH, with this home [default: $DSH_HOME, or ~/.dsh]
    #[arg(long, global = true, value_name = "DIR")]
    dsh_home: Option<String>,
    /// Only the repository's own files, as in CI
    #[arg(long, global = true, conflicts_with = "dsh_home")]
    project_only: bool,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Show what each harness puts into every request: rules, memory, skills and tools
    ///
    /// Session logs and a knowledge base are sized too, but are in no request and so in no total.
    #[command(after_help = "Examples:
  tg context baseline
  tg context baseline --check --project-only
  tg context baseline --dsh-home ~/.dsh --kb ~/kb --cost --out reports")]
    Baseline {
        /// Exit 1 if the policy's `static_context_tokens`, or a layer's limit, is passed
        #[arg(long)]
        check: bool,
        /// A SQLite knowledge base, or a directory with index/kb.sqlite
        #[arg(long, value_name = "PATH")]
        kb: Option<String>,
        /// Add the balance, the day's spending and the smallest turn, where they are recorded
        #[arg(long)]
        cost: bool,
        /// Also write the JSON to this .json file, or to baseline-STAMP.json in this directory
        #[arg(long, value_name = "PATH")]
        out: Option<String>,
    },
    /// Show where each harness's files are, and which cannot be read
    ///
    /// An absent layer is fine. It exits 1 if a file is damaged, or if no harness has a home.
    #[command(after_help = "Examples:
  tg context doctor
  tg context doctor --harness codex --json")]
    Doctor,
    /// Find paths, scripts and make targets that instruction files name but that no longer exist
    ///
    /// It reads inline code and links, runs nothing, and exits 1 if a reference is broken.
    #[command(after_help = "Examples:
  tg context capabilities
  tg context capabilities --doc docs/TOOLS.md --base packages/api --fenced")]
    Capabilities {
        /// A Markdown file to check [default: CAPABILITIES.md and the project's instruction files]
        #[arg(long, value_name = "FILE")]
        doc: Vec<String>,
        /// Where relative paths start [default: the workspace]
        #[arg(long, value_name = "DIR")]
        base: Option<String>,
        /// Check the commands in shell code blocks too
        #[arg(long)]
        fenced: bool,
    },
    /// Shorten the descriptions of skills, which are in every request
    ///
    /// It only shows what it would do, unless given `--apply`.
    #[command(after_help = "Examples:
  tg context skills
  tg context skills --root .claude/skills --max-len 120 --apply")]
    Skills {
        /// A directory of skills [default: those of every harness in use]
        #[arg(long, value_name = "DIR")]
        root: Option<String>,
        /// The most characters to keep [default: the policy's skill_description_chars, 180]
        #[arg(long, value_name = "N")]
        max_len: Option<NonZeroUsize>,
        /// Rewrite the files, after copying each to SKILL.md.bak-STAMP
        #[arg(long)]
        apply: bool,
    },
    /// Find duplicate, stale and untagged memories, and memory files that have grown too big
    #[command(after_help = "Examples:
  tg context memory-audit
  tg context memory-audit --harness claude --out reports")]
    MemoryAudit {
        /// Also write the report into this directory, as Markdown and as JSON
        #[arg(long, value_name = "DIR")]
        out: Option<String>,
    },
    /// Move the least useful entries of overgrown memory stores to an archive
    ///
    /// Used, pinned and normative entries always stay, and nothing is deleted. It only shows what it
    /// would do, unless given `--apply`. Markdown memory records no use, so it is never archived.
    #[command(after_help = "Examples:
  tg context memory-archive
  tg context memory-archive --key my-project --keep 200 --apply")]
    MemoryArchive {
        /// The entries to keep in each store [default: the policy's memory_keep, 280]
        #[arg(long, value_name = "N")]
        keep: Option<usize>,
        /// Only the store KEY.json
        #[arg(long)]
        key: Option<String>,
        /// Also write the plan to memory-archive-STAMP.json in this directory
        #[arg(long, value_name = "DIR")]
        out: Option<String>,
        /// Back up the memory, write the archives and rewrite the stores
        #[arg(long)]
        apply: bool,
    },
    /// Read real token use from session logs, without showing any message
    ///
    /// On a cold start, the first prompt less the user's message is the static context.
    #[command(after_help = "Examples:
  tg context probe --since 7d
  tg context probe --harness codex --out usage.json
  tg context probe session.jsonl.zstd")]
    Probe {
        /// Logs to read [default: those of every harness, for all projects]
        #[arg(value_name = "LOG")]
        logs: Vec<String>,
        /// Only logs written since then: an age such as 24h or 7d, or a date
        #[arg(long, value_name = "WHEN", value_parser = tg_session::log::filter::since)]
        since: Option<Timestamp>,
        /// Also write the JSON to this .json file, or to probe-STAMP.json in this directory
        #[arg(long, value_name = "PATH")]
        out: Option<String>,
    },
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let (scope, json) = (&arguments.place.scope(machine)?, arguments.json);
    match &arguments.verb {
        Verb::Baseline { check, kb, cost, out } => {
            let (knowledge_base, out) = (kb.as_deref(), out.as_deref());
            let options = baseline::Options { check: *check, knowledge_base, cost: *cost, out };
            show(&Baseline::of(scope, &options)?, scope, json)
        }
        Verb::Doctor => show(&Diagnosis::of(scope), scope, json),
        Verb::Capabilities { doc, base, fenced } => {
            let options =
                capabilities::Options { docs: doc, base: base.as_deref(), fenced: *fenced };
            show(&Capabilities::of(scope, &options)?, scope, json)
        }
        Verb::Skills { root, max_len, apply } => {
            let max_len = max_len.map(NonZeroUsize::get);
            show(&Shortening::run(scope, root.as_deref(), max_len, *apply)?, scope, json)
        }
        Verb::MemoryAudit { out } => {
            let mut audits = Audits::of(scope)?;
            if let Some(out) = out {
                audits.save(&memory_audit::markdown(&audits), out, scope)?;
            }
            show(&audits, scope, json)
        }
        Verb::MemoryArchive { keep, key, out, apply } => {
            let (key, out) = (key.as_deref(), out.as_deref());
            show(&Archiving::run(scope, key, *keep, *apply, out)?, scope, json)
        }
        Verb::Probe { logs, since, out } => {
            show(&Probe::of(scope, logs, *since, out.as_deref())?, scope, json)
        }
    }
}

impl Where {
    fn scope(&self, machine: &Machine) -> anyhow::Result<Scope> {
        let (here, mut harnesses) = (here()?, self.harness.clone());
        harnesses.extend(self.dsh_home.as_ref().map(|_| FLAGGED_HARNESS.to_owned()));
        let flagged = self.dsh_home.as_ref().and_then(|home| {
            let layout = Catalogue::load(machine).tables.remove(FLAGGED_HARNESS)?.context?;
            Some((layout.variable?, machine.resolve(&here, home)))
        });
        // The first value of a variable counts, also for those who look for MCP configs.
        let inherited =
            machine.variables().map(|(name, value)| (name.to_owned(), value.to_owned()));
        let machine = Machine::new(flagged.into_iter().chain(inherited));
        let (workspace, project_only) = (self.workspace.clone(), self.project_only);
        install::context::scope(&Selection { harnesses, workspace, project_only }, &here, &machine)
    }
}

fn show(report: &impl Text, scope: &Scope, json: bool) -> anyhow::Result<Exit> {
    if json {
        output::json(report)?;
    } else {
        output::print(report.text(scope));
    }
    Ok(Exit::of(report.is_fine()))
}
