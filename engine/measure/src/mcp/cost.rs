//! Each server once, what it weighs, and which of its tools are ever called.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tg_base::Machine;
use tg_judge::Request;
use tg_policy::{Count, Policy};

use super::declared::{Configs, Damaged, Declared, Launch, Scope, Server};
use super::shown;
use super::weigh::{self, Scales, Weight};
use crate::past::{Coverage, ReadCalls};
use crate::{Error, settings};

/// Before a name, it chooses the repository's server over the user's own of that name.
pub const OF_REPO: &str = "repo:";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    context_window: Count,
    mcp_server_tokens: Count,
    mcp_tool_tokens: Count,
    mcp_timeout_ms: Count,
    transcript_bytes: Count,
}

/// What the servers of a project cost. It serialises as `--json` prints it.
#[derive(Serialize)]
pub struct Report {
    version: u32,
    /// The project's root.
    pub project: String,
    /// Each server, the heaviest first once they are measured.
    pub servers: Vec<Entry>,
    /// The tools of the measured servers, or null if there are none.
    pub tools: Option<u64>,
    /// Their tokens.
    pub tokens: Option<u64>,
    /// The same for each harness.
    pub harnesses: Vec<Harness>,
    /// The configs and entries that were skipped.
    pub damaged: Vec<Damaged>,
    /// The transcripts that calls were counted in.
    pub usage: Option<Coverage>,
    /// What the figures are held against.
    pub limits: Limits,
    #[serde(skip)]
    settings: Settings,
}

/// Limits of the policy, in tokens.
#[derive(Clone, Copy, Serialize)]
pub struct Limits {
    /// A window.
    pub context_window: u64,
    /// What makes a server heavy.
    pub server_tokens: u64,
    /// What makes a tool heavy.
    pub tool_tokens: u64,
}

/// How far a server has come.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It may be started, and has not been.
    Listed,
    /// It has listed its tools.
    Measured,
    /// It did not.
    Failed,
    /// No harness loads it.
    Disabled,
    /// It is the repository's, and was not named.
    NeedsConsent,
}

/// One server, however many configs declare it.
#[derive(Serialize)]
pub struct Entry {
    /// Its name in the config that it is started from.
    pub name: String,
    /// How far it has come.
    pub status: Status,
    transport: &'static str,
    /// Its command or its origin, without secrets.
    pub target: String,
    /// The names of the variables or headers that it is given.
    pub given: Vec<String>,
    /// Each config that has it.
    pub declared: Vec<Declaration>,
    /// Why its cost is unknown.
    pub cause: Option<String>,
    /// The tokens of its tools.
    pub tokens: Option<u64>,
    instruction_tokens: Option<u64>,
    /// Those that the model is shown.
    pub tools: Option<Vec<Tool>>,
    hidden_tools: Option<u64>,
    /// What it does wrong, each as a clause.
    pub warnings: Vec<String>,
    #[serde(skip)]
    server: Server,
}

/// One config's entry for a server.
#[derive(Serialize)]
pub struct Declaration {
    harness: String,
    pub name: String,
    pub file: String,
    pub scope: Scope,
    enabled: bool,
}

/// One tool, and its use.
#[derive(Serialize)]
pub struct Tool {
    /// What it weighs.
    #[serde(flatten)]
    pub weight: weigh::Tool,
    /// Null unless a harness that loads it has transcripts.
    pub calls: Option<u64>,
}

/// What the measured servers add to one harness's requests.
#[derive(Serialize)]
pub struct Harness {
    /// The harness's name.
    pub name: String,
    /// The tokens of their tools.
    pub tokens: u64,
    unknown_servers: u64,
    /// Whether it may keep a schema from the model until its tool is needed.
    pub defers_tools: bool,
}

impl Report {
    /// The servers that `configs` declare, or those that are `named`. Nothing is started.
    /// `timeout_ms` takes the place of the policy's.
    pub fn plan(
        configs: &Configs,
        named: &[String],
        timeout_ms: Option<u32>,
        policy: &Policy,
    ) -> Result<Self, Error> {
        let Declared { mut servers, damaged } = configs.declared();
        // The declaration that is started is the user's own, if they have one.
        servers.sort_by_key(|server| (!server.enabled, server.source.scope));
        let mut entries: Vec<Entry> = Vec::new();
        for server in servers {
            let declaration = Declaration::of(&server);
            match entries.iter_mut().find(|entry| entry.server.is_same(&server)) {
                Some(entry) => entry.declared.push(declaration),
                None => entries.push(Entry::new(server, declaration, policy)),
            }
        }
        if !named.is_empty() {
            entries = chosen(entries, named)?;
        }
        let settings: Settings = settings::with_flag(policy, "mcp_timeout_ms", timeout_ms)?;
        let limits = Limits {
            context_window: settings.context_window.0.max(1) as u64,
            server_tokens: settings.mcp_server_tokens.0 as u64,
            tool_tokens: settings.mcp_tool_tokens.0 as u64,
        };
        Ok(Self {
            version: 1,
            project: configs.project.clone(),
            servers: entries,
            tools: None,
            tokens: None,
            harnesses: Vec::new(),
            damaged,
            usage: None,
            limits,
            settings,
        })
    }

    /// Starts or contacts each server that is only listed so far, until `interrupted` is set.
    pub fn measure(
        &mut self,
        configs: &Configs,
        policy: &Policy,
        machine: &Machine,
        interrupted: &AtomicBool,
    ) {
        let timeout =
            Duration::from_millis(self.settings.mcp_timeout_ms.0.min(u32::MAX as usize) as u64);
        let scales = Scales { machine, project: &configs.project, timeout, interrupted };
        let mut due = Vec::from_iter(self.servers.iter_mut());
        due.retain(|entry| entry.status == Status::Listed);
        let weights = scales.weigh_all(&Vec::from_iter(due.iter().map(|entry| &entry.server)));
        for (entry, weight) in due.into_iter().zip(weights) {
            entry.record(weight, policy);
        }
        self.servers.sort_by_key(|entry| std::cmp::Reverse(entry.tokens));
        let measured =
            || self.servers.iter().filter_map(|entry| entry.tools.as_ref().zip(entry.tokens));
        self.tools = measured().map(|(tools, _)| tools.len() as u64).reduce(|a, b| a + b);
        self.tokens = measured().map(|(_, tokens)| tokens).reduce(|a, b| a + b);

        let mut sums: BTreeMap<&str, (u64, u64)> = BTreeMap::new();
        for entry in &self.servers {
            for harness in entry.harnesses() {
                let (tokens, unknown) = sums.entry(harness).or_default();
                *tokens += entry.tokens.unwrap_or(0);
                *unknown += u64::from(entry.tokens.is_none());
            }
        }
        let harness = |(name, (tokens, unknown_servers)): (&str, _)| Harness {
            name: name.to_owned(),
            tokens,
            unknown_servers,
            defers_tools: configs.deferring.iter().any(|harness| harness == name),
        };
        self.harnesses = sums.into_iter().filter(|(_, sum)| sum.0 > 0).map(harness).collect();
    }

    /// Counts each measured tool's calls in this machine's transcripts.
    pub fn count_calls(&mut self, machine: &Machine, past: ReadCalls) {
        if self.tools.is_none() {
            return;
        }
        let (mut recorded, mut calls) = (BTreeSet::new(), BTreeMap::<_, u64>::new());
        let coverage = past(machine, self.settings.transcript_bytes.0 as u64, &mut |_, call| {
            for request in &call.requests {
                if let Request::Mcp { server, tool, .. } = request {
                    *calls.entry(call_name(server, tool)).or_default() += 1;
                }
            }
            recorded.insert(call.harness);
        });
        for entry in &mut self.servers {
            let is_recorded = entry.harnesses().iter().any(|name| recorded.contains(*name));
            for tool in entry.tools.iter_mut().flatten().filter(|_| is_recorded) {
                let names =
                    entry.declared.iter().map(|place| call_name(&place.name, &tool.weight.name));
                let names: BTreeSet<_> = names.collect();
                tool.calls = Some(names.iter().filter_map(|name| calls.get(name)).sum());
            }
        }
        self.usage = Some(coverage).filter(|_| !recorded.is_empty());
    }
}

/// Harnesses replace the characters that a model's tool names cannot hold.
fn call_name(server: &str, tool: &str) -> String {
    format!("{server}__{tool}")
        .to_lowercase()
        .replace(|letter: char| !letter.is_alphanumeric(), "_")
}

/// Naming a server is consent to start it. A name that the user's own configs have too is not, or a
/// repository could get its server started by calling it `github`.
fn chosen(entries: Vec<Entry>, named: &[String]) -> Result<Vec<Entry>, Error> {
    let own =
        entries.iter().flat_map(|entry| &entry.declared).filter(|place| place.scope == Scope::User);
    let own: BTreeSet<_> = own.map(|place| place.name.clone()).collect();
    let is_called = |entry: &Entry, name: &str| {
        entry.declared.iter().any(|place| match name.strip_prefix(OF_REPO) {
            Some(rest) if place.scope == Scope::Repo => place.name == rest,
            _ => {
                place.name == name
                    && (entry.server.source.scope == Scope::User || !own.contains(name))
            }
        })
    };
    if let Some(name) =
        named.iter().find(|name| !entries.iter().any(|entry| is_called(entry, name)))
    {
        let known = entries.into_iter().map(|entry| entry.name).sorted().dedup().collect_vec();
        return Err(if known.is_empty() {
            Error::NoServers(name.clone())
        } else {
            Error::UnknownServer(name.clone(), known)
        });
    }
    let kept = entries.into_iter().filter(|entry| named.iter().any(|name| is_called(entry, name)));
    let consented = kept.map(|entry| match entry.status {
        Status::NeedsConsent => Entry { status: Status::Listed, ..entry },
        _ => entry,
    });
    Ok(consented.collect())
}

impl Declaration {
    fn of(Server { name, source, enabled, .. }: &Server) -> Self {
        let (harness, file) = (source.harness.clone(), source.path.clone());
        Self { harness, name: name.clone(), file, scope: source.scope, enabled: *enabled }
    }
}

impl Entry {
    fn new(server: Server, declaration: Declaration, policy: &Policy) -> Self {
        let status = match server.source.scope {
            _ if !server.enabled => Status::Disabled,
            Scope::Repo => Status::NeedsConsent,
            Scope::User => Status::Listed,
        };
        let (transport, target, given) = match &server.launch {
            Launch::Stdio { words, environment, .. } => {
                ("stdio", shown::command(words, policy), environment.keys().cloned().collect())
            }
            Launch::Http { url, headers, header_variables, .. } => {
                let names = headers.keys().chain(header_variables.keys());
                ("http", shown::origin(url), names.cloned().collect())
            }
        };
        Self {
            name: server.name.clone(),
            status,
            transport,
            target,
            given,
            declared: vec![declaration],
            cause: None,
            tokens: None,
            instruction_tokens: None,
            tools: None,
            hidden_tools: None,
            warnings: Vec::new(),
            server,
        }
    }

    /// The harnesses that load it.
    pub fn harnesses(&self) -> BTreeSet<&str> {
        let places = self.declared.iter().filter(|place| place.enabled);
        places.map(|place| place.harness.as_str()).collect()
    }

    fn record(&mut self, weight: Result<Weight, String>, policy: &Policy) {
        let mask = |text: &String| shown::said(text, &self.server.launch, policy);
        match weight {
            Ok(Weight { tools, hidden_tools, instruction_tokens, warnings }) => {
                self.warnings = warnings.iter().map(mask).collect();
                self.status = Status::Measured;
                self.tokens = Some(tools.iter().map(|tool| tool.tokens).sum());
                self.tools =
                    Some(tools.into_iter().map(|weight| Tool { weight, calls: None }).collect());
                (self.hidden_tools, self.instruction_tokens) =
                    (Some(hidden_tools), Some(instruction_tokens));
            }
            Err(cause) => (self.cause, self.status) = (Some(mask(&cause)), Status::Failed),
        }
    }
}
