//! The bill in harnesses' transcripts: how much it was, why, and what would have lowered it.
//!
//! Totals are the provider's own counts. Every billed token falls to exactly one cause.

mod advice;
mod context;
mod ledger;
mod prices;
mod sources;
mod what_if;
mod words;

use std::collections::BTreeMap;
use std::path::PathBuf;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tg_session::log::filter::Filter;

pub use self::advice::Advice;
use self::ledger::{Account, Ledger, Rows, Terms};
pub use self::ledger::{Row, UNKNOWN};
pub use self::prices::{Amount, Prices};
pub use self::sources::Skipped;
use self::sources::Sources;
use self::words::Words;
pub use self::words::{Does, Group, Kind};
use crate::context::Scope;
use crate::transcript::{self, Step, Tokens};
use crate::{Error, mcp};

const VERSION: u32 = 1;
/// The configs of this many of each harness's largest projects are searched for MCP servers.
const PROJECTS_SEARCHED: usize = 10;

/// Says what a harness's tool does, given the names of both.
pub type Tools<'t> = &'t dyn Fn(&str, &str) -> Does;

/// What to bill, and what the caller knows of harnesses.
pub struct Options<'o> {
    /// Files and folders. With none, this machine's transcripts.
    pub paths: &'o [PathBuf],
    pub filter: &'o Filter,
    /// A file of prices.
    pub prices: Option<&'o str>,
    pub tools: Tools<'o>,
    /// Says where a project's MCP servers may be declared.
    pub configs: &'o dyn Fn(&str) -> Option<mcp::Configs>,
    /// Is told how many more bytes have been read, and how many there are.
    pub progress: &'o (dyn Fn(u64, u64) + Sync),
}

/// The limits that policies/measure.toml explains.
#[derive(Deserialize)]
struct Settings {
    cost_pause_seconds: f64,
    cost_miss_tokens: f64,
    cost_compact_tokens: f64,
    cost_pause_context_tokens: f64,
    cost_tokens_after_compacting: f64,
    cost_summary_tokens: f64,
    cost_memory_file_tokens: f64,
    cost_start_tokens: f64,
    cost_advice_percent: f64,
    cost_advice_count: f64,
}

/// A bill. It serialises as `--json` prints it. Lists have their largest first, and days their earliest.
#[derive(Serialize)]
pub struct Bill {
    version: u32,
    pub totals: Tokens,
    /// In US dollars, if any model has a price.
    pub cost: Option<f64>,
    pub requests: u64,
    pub transcripts: u64,
    pub prices: Prices,
    pub causes: Vec<Cause>,
    /// The MCP servers that are declared and were never called, but whose size no transcript shows.
    pub unused_servers: Vec<String>,
    pub advice: Vec<Advice>,
    pub harnesses: Vec<Row>,
    pub projects: Vec<Row>,
    pub sessions: Vec<Row>,
    pub subagents: Vec<Row>,
    pub days: Vec<Row>,
    pub models: Vec<Row>,
    pub skipped: Skipped,
}

/// One part of a bill.
#[derive(Serialize)]
pub struct Cause {
    pub group: Group,
    pub kind: Kind,
    /// What people call it.
    pub name: String,
    /// The tokens that were billed for it, in all the requests that carried it.
    pub tokens: u64,
    pub cost: Option<f64>,
    /// Of the whole bill.
    pub share: f64,
    /// For a skill or an MCP server, whether any session used it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used: Option<bool>,
}

impl Bill {
    /// Reads the transcripts of the harnesses in `scope`.
    pub fn of(scope: &Scope, options: &Options) -> Result<Self, Error> {
        let (prices, words) = (Prices::load(&scope.machine, options.prices)?, &Words::load()?);
        let (filter, tools, settings) = (options.filter, options.tools, &scope.policy.settings()?);
        let terms = Terms { scope, filter, tools, prices: &prices, words, settings };
        let (accounts, formats): (_, Vec<_>) =
            scope.formats().map(|(it, logs)| (Account::new(it), logs)).unzip();
        let mut ledger = Ledger { accounts, ..Ledger::default() };
        let Sources { files, bytes, mut skipped } = Sources::find(scope, options.paths)?;
        let (progress, mut transcripts) = (options.progress, 0);
        transcript::read(&files, &formats, &|read| progress(read, bytes), &mut |step| match step {
            Step::Request { format, request, again } => ledger.add(format, &request, again, &terms),
            Step::End(source, mut summary) => {
                ledger.contexts.clear();
                transcripts += u64::from(skipped.add(source, &summary, options.paths));
                if let Some(account) = summary.format.and_then(|it| ledger.accounts.get_mut(it)) {
                    account.used.append(&mut summary.used);
                }
            }
        });
        skipped.repeated_requests = ledger.repeats;
        if transcripts == 0 && !options.paths.is_empty() && !skipped.unreadable.is_empty() {
            let first = skipped.unreadable.swap_remove(0);
            return Err(Error::Damaged(first.path, first.cause));
        }
        let (whole, mut accounts) = (ledger.all.amount(), ledger.accounts);
        accounts.retain(|account| account.all.requests > 0);
        let ranked = |rows: Rows| ranked(rows.into_values());
        Ok(Self {
            version: VERSION,
            totals: ledger.all.tokens,
            cost: ledger.all.cost,
            requests: ledger.all.requests,
            transcripts,
            causes: causes(&accounts, &ledger.all, words),
            unused_servers: unused_servers(&accounts, options),
            advice: advice::of(&accounts, whole, &terms),
            harnesses: self::ranked(accounts.into_iter().map(|account| account.all)),
            projects: ranked(ledger.projects),
            sessions: ranked(ledger.sessions),
            subagents: ranked(ledger.subagents),
            days: ledger.days.into_values().collect(),
            models: ranked(ledger.models),
            prices,
            skipped,
        })
    }

    pub fn amount(&self) -> Amount {
        Amount { tokens: self.totals.total() as f64, cost: self.cost.unwrap_or(0.0) }
    }
}

fn larger_first(left: Amount, right: Amount) -> std::cmp::Ordering {
    right.cost.total_cmp(&left.cost).then(right.tokens.total_cmp(&left.tokens))
}

fn ranked(rows: impl Iterator<Item = Row>) -> Vec<Row> {
    rows.sorted_by(|left, right| larger_first(left.amount(), right.amount())).collect()
}

fn causes(accounts: &[Account], all: &Row, words: &Words) -> Vec<Cause> {
    let mut merged = BTreeMap::<_, (Amount, Option<bool>)>::new();
    for account in accounts {
        for ((kind, name), tally) in account.causes.iter().filter(|it| it.1.amount.tokens > 1e-3) {
            let (amount, used) = merged.entry((*kind, name)).or_default();
            *amount += tally.amount;
            *used = account.was_used(*kind, name).max(*used);
        }
    }
    // Rounding the running sum keeps the whole exact.
    let mut sum = 0.0_f64;
    let cause = |((kind, name), (amount, used)): ((Kind, &String), (Amount, _))| {
        let before = sum.round();
        sum += amount.tokens;
        Cause {
            group: kind.group(),
            kind,
            name: words.title(kind, name),
            tokens: (sum.round() - before) as u64,
            cost: all.cost.map(|_| amount.cost),
            share: amount.share_of(all.amount()),
            used,
        }
    };
    merged
        .into_iter()
        .sorted_by(|left, right| larger_first(left.1.0, right.1.0))
        .map(cause)
        .collect()
}

fn unused_servers(accounts: &[Account], options: &Options) -> Vec<String> {
    let mut unused = Vec::new();
    for account in accounts {
        let projects = ranked(account.projects.values().cloned()).into_iter().map(|row| row.name);
        let here = projects
            .filter(|it| tg_base::paths::is_absolute(it) && std::path::Path::new(it).is_dir());
        for mut configs in
            here.take(PROJECTS_SEARCHED).filter_map(|project| (options.configs)(&project))
        {
            configs.sources.retain(|source| source.harness == account.layout.name);
            let servers = mcp::declared(&configs.sources, &configs.keys, &configs.project).servers;
            let names =
                servers.into_iter().filter(|server| server.enabled).map(|server| server.name);
            unused.extend(names.filter(|name| account.is_unused_and_unsized(name)));
        }
    }
    unused.into_iter().sorted().dedup().collect()
}
