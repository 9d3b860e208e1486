//! `tg mcp-cost`'s report: each server once, what it weighs, and which of its tools are ever called.

mod shown;
mod words;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::ensure;
use serde::Serialize;
use tg_base::Machine;
use tg_base::text::printable;
use tg_judge::Request;
use tg_measure::mcp::{
    self, Configs, Damaged, Declared, Launch, Scales, Scope, Server, Unweighed, Weight,
};
use tg_policy::Policy;

use super::past::{self, Coverage};

/// Before a name, it chooses the repository's server over the user's own of that name.
const OF_REPO: &str = "repo:";

#[derive(Serialize)]
pub struct Report {
    version: u32,
    project: String,
    pub servers: Vec<Entry>,
    /// The tools and the tokens of the measured servers, or null if there are none.
    tools: Option<u64>,
    tokens: Option<u64>,
    harnesses: Vec<Harness>,
    pub damaged: Vec<Damaged>,
    /// The transcripts that calls were counted in.
    usage: Option<Coverage>,
    limits: Limits,
}

#[derive(Clone, Copy, Serialize)]
struct Limits {
    context_window: u64,
    server_tokens: u64,
    tool_tokens: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It may be started, and has not been.
    Listed,
    Measured,
    Failed,
    Disabled,
    NeedsConsent,
}

/// One server, however many configs declare it.
#[derive(Serialize)]
pub struct Entry {
    pub name: String,
    pub status: Status,
    transport: &'static str,
    /// Its command or its origin, without secrets.
    pub target: String,
    /// The names of the variables or headers that it is given.
    given: Vec<String>,
    declared: Vec<Declaration>,
    /// Why its cost is unknown.
    cause: Option<String>,
    tokens: Option<u64>,
    instruction_tokens: Option<u64>,
    tools: Option<Vec<Tool>>,
    hidden_tools: Option<u64>,
    warnings: Vec<String>,
    #[serde(skip)]
    server: Server,
}

#[derive(Serialize)]
struct Declaration {
    harness: String,
    name: String,
    file: String,
    scope: Scope,
    enabled: bool,
}

#[derive(Serialize)]
struct Tool {
    #[serde(flatten)]
    weight: mcp::Tool,
    /// Null unless a harness that loads it has transcripts.
    calls: Option<u64>,
}

/// What the measured servers add to one harness's requests.
#[derive(Serialize)]
struct Harness {
    name: String,
    tokens: u64,
    unknown_servers: u64,
    defers_tools: bool,
}

impl Report {
    /// The `declared` servers, or those that are `named`. Nothing is started.
    pub fn plan(
        Declared { mut servers, damaged }: Declared,
        named: &[String],
        project: &str,
        policy: &Policy,
    ) -> anyhow::Result<Self> {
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
        let limit = |name| policy.limit(name).unwrap_or_default() as u64;
        let limits = Limits {
            context_window: limit("context_window").max(1),
            server_tokens: limit("mcp_server_tokens"),
            tool_tokens: limit("mcp_tool_tokens"),
        };
        Ok(Self {
            version: 1,
            project: project.to_owned(),
            servers: entries,
            tools: None,
            tokens: None,
            harnesses: Vec::new(),
            damaged,
            usage: None,
            limits,
        })
    }

    /// Starts or contacts each server that is only listed so far.
    pub fn measure(&mut self, scales: &Scales<'_>, configs: &Configs, policy: &Policy) {
        let is_due = |entry: &Entry| entry.status == Status::Listed;
        let due: Vec<_> =
            self.servers.iter().filter(|it| is_due(it)).map(|it| &it.server).collect();
        let weights = scales.weigh_all(&due);
        for (entry, weight) in self.servers.iter_mut().filter(|it| is_due(it)).zip(weights) {
            entry.record(weight, policy);
        }
        self.servers.sort_by_key(|entry| std::cmp::Reverse(entry.tokens));
        let measured = || self.servers.iter().filter_map(|it| it.tools.as_ref().zip(it.tokens));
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
    pub fn count_calls(&mut self, machine: &Machine, policy: &Policy) -> anyhow::Result<()> {
        if self.tools.is_none() {
            return Ok(());
        }
        let (mut recorded, mut calls) = (BTreeSet::new(), BTreeMap::<_, u64>::new());
        let coverage = past::calls(machine, policy, |_, call| {
            for request in &call.requests {
                if let Request::Mcp { server, tool, .. } = request {
                    *calls.entry(call_name(server, tool)).or_default() += 1;
                }
            }
            recorded.insert(call.harness);
        })?;
        for entry in &mut self.servers {
            let is_recorded = entry.harnesses().iter().any(|it| recorded.contains(*it));
            for tool in entry.tools.iter_mut().flatten().filter(|_| is_recorded) {
                let names = entry.declared.iter().map(|it| call_name(&it.name, &tool.weight.name));
                let names: BTreeSet<_> = names.collect();
                tool.calls = Some(names.iter().filter_map(|name| calls.get(name)).sum());
            }
        }
        self.usage = Some(coverage).filter(|_| !recorded.is_empty());
        Ok(())
    }
}

/// Harnesses replace the characters that a model's tool names cannot hold.
fn call_name(server: &str, tool: &str) -> String {
    format!("{server}__{tool}").to_lowercase().replace(|it: char| !it.is_alphanumeric(), "_")
}

/// Naming a server is consent to start it. A name that the user's own configs have too is not, or a
/// repository could get its server started by calling it `github`.
fn chosen(entries: Vec<Entry>, named: &[String]) -> anyhow::Result<Vec<Entry>> {
    let own = entries.iter().flat_map(|it| &it.declared).filter(|it| it.scope == Scope::User);
    let own: BTreeSet<_> = own.map(|it| it.name.clone()).collect();
    let is_called = |entry: &Entry, name: &str| {
        entry.declared.iter().any(|it| match name.strip_prefix(OF_REPO) {
            Some(rest) if it.scope == Scope::Repo => it.name == rest,
            _ => {
                it.name == name && (entry.server.source.scope == Scope::User || !own.contains(name))
            }
        })
    };
    for name in named {
        let known: BTreeSet<_> = entries.iter().map(|entry| entry.name.as_str()).collect();
        let known = Some(Vec::from_iter(known).join(", ")).filter(|all| !all.is_empty());
        ensure!(
            entries.iter().any(|entry| is_called(entry, name)),
            "no MCP server is called `{}`; {}",
            printable(name),
            known.map_or("none is declared".to_owned(), |it| format!(
                "there are {}",
                printable(&it)
            ))
        );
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
    fn harnesses(&self) -> BTreeSet<&str> {
        self.declared.iter().filter(|it| it.enabled).map(|it| it.harness.as_str()).collect()
    }

    fn record(&mut self, weight: Result<Weight, Unweighed>, policy: &Policy) {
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
            Err(cause) => {
                (self.cause, self.status) = (Some(mask(&cause.to_string())), Status::Failed)
            }
        }
    }
}
