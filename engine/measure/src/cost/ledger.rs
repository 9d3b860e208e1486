//! Books each request: to its causes, and to its project, session, subagent, day and model.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;
use serde::Serialize;
use tg_session::log::filter::Filter;

use super::context::{Cause, Context};
use super::prices::{Amount, Prices};
use super::what_if::{Saved, WhatIf};
use super::words::{Does, Group, Kind, Words};
use super::{Settings, Tools};
use crate::context::Scope;
use crate::context::layout::Layout;
use crate::transcript::{Content, MAX_AGENTS, Owner, Piece, Request, Tokens, Used};

/// What a row is called whose transcripts do not say.
pub const UNKNOWN: &str = "unknown";

/// The requests that have something in common.
#[derive(Clone, Default, Serialize)]
pub struct Row {
    pub name: String,
    /// A session's or a subagent's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// A subagent's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// What kind of subagent it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    pub requests: u64,
    #[serde(flatten)]
    pub tokens: Tokens,
    /// In US dollars, if any of its models has a price.
    pub cost: Option<f64>,
    /// Its five parts.
    pub causes: BTreeMap<Group, Amount>,
}

impl Row {
    pub fn amount(&self) -> Amount {
        Amount { tokens: self.tokens.total() as f64, cost: self.cost.unwrap_or(0.0) }
    }

    fn add(&mut self, other: &Self) {
        self.requests += other.requests;
        self.tokens += other.tokens;
        self.cost = self.cost.into_iter().chain(other.cost).reduce(|sum, more| sum + more);
        other.causes.iter().for_each(|(group, it)| *self.causes.entry(*group).or_default() += *it);
    }
}

pub(super) type Rows = BTreeMap<String, Row>;

/// What one cause came to.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub amount: Amount,
    /// Its tokens in the latest request that had it.
    pub size: f64,
}

/// One harness's part of the bill.
pub(super) struct Account<'a> {
    pub layout: &'a Layout,
    pub all: Row,
    pub projects: Rows,
    pub causes: IndexMap<(Kind, String), Tally>,
    pub saved: Saved,
    /// What the unlisted part of the fixed start cost beyond its advised size.
    pub long_start: Amount,
    pub used: Used,
    does: HashMap<String, Does>,
    /// What each project's files put at the start of a request.
    starts: HashMap<String, Vec<Piece>>,
}

impl<'a> Account<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        let (projects, causes, saved, long_start, used, does, starts) = Default::default();
        let all = Row { name: layout.name.clone(), ..Row::default() };
        Self { layout, all, projects, causes, saved, long_start, used, does, starts }
    }

    /// Whether any session used the skill or the server. `None` for other causes.
    pub fn was_used(&self, kind: Kind, name: &str) -> Option<bool> {
        let shows_use = |(is, used): &(Content, String)| match (kind, is) {
            (Kind::Skill, Content::SkillUse) => used.rsplit(':').next() == name.rsplit(':').next(),
            (Kind::Server, Content::ServerUse) => server_name(used) == server_name(name),
            // A tool's name cannot always be split into its server and the rest.
            (Kind::Server, Content::Call) => {
                !matches!(self.does.get(used), Some(Does::Action(_)))
                    && used.contains(&server_name(name))
            }
            _ => false,
        };
        matches!(kind, Kind::Skill | Kind::Server).then(|| self.used.iter().any(shows_use))
    }

    /// Whether the server `name` was never called, and no transcript shows what it weighs.
    pub fn is_unused_and_unsized(&self, name: &str) -> bool {
        self.was_used(Kind::Server, name) == Some(false)
            && !self.causes.contains_key(&(Kind::Server, server_name(name)))
    }
}

/// A server's name as it stands in the names of its tools.
fn server_name(name: &str) -> String {
    name.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_")
}

fn cause(causes: &mut IndexMap<(Kind, String), Tally>, kind: Kind, name: &str) -> Cause {
    let entry = causes.entry((kind, name.to_owned()));
    let number = entry.index();
    entry.or_default();
    (kind, number)
}

/// What the bill is worked out with.
pub(super) struct Terms<'a> {
    pub scope: &'a Scope,
    pub filter: &'a Filter,
    pub tools: Tools<'a>,
    pub prices: &'a Prices,
    pub words: &'a Words,
    pub settings: &'a Settings,
}

#[derive(Default)]
pub(super) struct Ledger<'a> {
    /// One for each format of transcript.
    pub accounts: Vec<Account<'a>>,
    pub all: Row,
    pub projects: Rows,
    pub sessions: Rows,
    pub subagents: Rows,
    pub days: Rows,
    pub models: Rows,
    /// The requests that had been counted before.
    pub repeats: u64,
    /// The contexts of the transcript that is being read, by agent.
    pub contexts: HashMap<Option<String>, (Context, WhatIf)>,
}

impl Account<'_> {
    fn cause_of(&mut self, piece: &Piece, terms: &Terms) -> Option<Cause> {
        let does = matches!(piece.is, Content::Tool | Content::Result).then(|| {
            let does = self.does.entry(piece.name.clone());
            &*does.or_insert_with(|| (terms.tools)(&self.layout.name, &piece.name))
        });
        let server;
        let (kind, name) = match (piece.is, does) {
            (Content::Result, Some(does)) => {
                terms.words.of_result(&piece.name, does, &piece.command)
            }
            (Content::Tool, Some(Does::Server(server))) => (Kind::Server, server.as_str()),
            (Content::Tool, _) => (Kind::Harness, ""),
            (Content::Server, _) => {
                server = server_name(&piece.name);
                (Kind::Server, server.as_str())
            }
            (Content::Memory, _) => (Kind::Memory, piece.name.as_str()),
            (Content::Skill, _) => (Kind::Skill, piece.name.as_str()),
            (Content::Prompt, _) => (Kind::Prompt, ""),
            (Content::Note, _) => (Kind::Note, ""),
            (Content::Said, _) => (Kind::Said, ""),
            _ => return None,
        };
        Some(cause(&mut self.causes, kind, name))
    }

    /// Adds the project's memory or skills as they are today, where the transcript lists none.
    fn add_unlisted(
        &mut self,
        context: &mut Context,
        request: &Request,
        project: &str,
        terms: &Terms,
    ) {
        let start = self
            .starts
            .remove(project)
            .unwrap_or_else(|| terms.scope.start_in(self.layout, project));
        for piece in start.iter().filter(|it| request.pieces.iter().all(|own| own.is != it.is)) {
            self.cause_of(piece, terms).into_iter().for_each(|it| context.add(it, piece.tokens));
        }
        self.starts.insert(project.to_owned(), start);
    }
}

impl Ledger<'_> {
    /// Books `request`. A copy is booked only for the output that it has `again`, but what it put
    /// into the context is carried on.
    pub fn add(&mut self, format: usize, request: &Request, again: Option<u64>, terms: &Terms) {
        let Some(account) = self.accounts.get_mut(format) else { return };
        let Owner { session, agent, project, .. } = &*request.owner;
        // A subagent may work in another folder than its session.
        let known = self.sessions.get(session).and_then(|row| row.project.as_ref());
        let project = &known.or(project.as_ref()).map_or(UNKNOWN, String::as_str).to_owned();
        let filter = terms.filter;
        let is_wanted = filter.has_session(Some(session))
            && filter.has_directory(project)
            && filter.since.is_none_or(|since| request.time.is_some_and(|time| time >= since));
        let is_billed = is_wanted && again.is_none();
        self.repeats += u64::from(is_wanted && !is_billed);

        if self.contexts.len() > MAX_AGENTS {
            self.contexts.clear();
        }
        let (context, what_if) = self.contexts.entry(agent.clone()).or_default();
        if context.is_new() && agent.is_none() {
            account.add_unlisted(context, request, project, terms);
        }
        for piece in &request.pieces {
            account.cause_of(piece, terms).into_iter().for_each(|it| context.add(it, piece.tokens));
        }
        let was_compacted = request.pieces.iter().any(|piece| piece.is == Content::Compaction);
        let causes = &mut account.causes;
        let turn = context
            .advance(request, was_compacted, terms.settings, &mut |kind| cause(causes, kind, ""));
        let rates = terms.prices.rates(request, terms.words);
        let saved = if is_billed { &mut account.saved } else { &mut Saved::default() };
        what_if.play(&turn, &rates, agent.is_none(), terms.settings, saved);

        let tokens = again.map_or(request.tokens, |output| Tokens { output, ..Tokens::default() });
        let mut charges =
            vec![(cause(causes, Kind::Output, ""), 0.0, rates.output * tokens.output as f64)];
        context.settle(&turn, request.tokens.cache_read as f64, &rates, |cause, size, amount| {
            charges.extend(is_billed.then_some((cause, size, amount)));
        });
        if let Some((missed, kind)) = turn.miss.filter(|_| is_billed) {
            let name = request.miss_reason.as_deref().filter(|_| kind == Kind::StatedMiss);
            charges.push((cause(causes, kind, name.unwrap_or_default()), 0.0, rates.new * missed));
        }
        if !is_wanted || tokens.total() == 0 {
            return;
        }
        let mut one = Row { requests: is_billed.into(), tokens, ..Row::default() };
        for ((kind, number), size, amount) in charges {
            *one.causes.entry(kind.group()).or_default() += amount;
            if kind == Kind::Harness && agent.is_none() {
                // More than the same again may be a past that the transcript does not have.
                let advised = terms.settings.cost_start_tokens;
                account.long_start += amount * ((size - advised).min(advised).max(0.0) / size);
            }
            if let Some((_, tally)) = causes.get_index_mut(number) {
                tally.amount += amount;
                tally.size = size;
            }
        }
        one.cost = rates.is_priced.then(|| one.causes.values().map(|amount| amount.cost).sum());
        account.all.add(&one);
        book(&mut account.projects, project, &one, Row::default);
        self.book(request, project, &one);
    }

    fn book(&mut self, request: &Request, project: &str, one: &Row) {
        let Owner { session, agent, role, .. } = &*request.owner;
        let placed = || Row { project: Some(project.to_owned()), ..Row::default() };
        let day =
            request.time.map(|time| jiff::tz::Offset::UTC.to_datetime(time).date().to_string());
        self.all.add(one);
        book(&mut self.projects, project, one, Row::default);
        book(&mut self.sessions, session, one, placed);
        book(&mut self.days, day.as_deref().unwrap_or(UNKNOWN), one, Row::default);
        book(&mut self.models, request.model.name.as_deref().unwrap_or(UNKNOWN), one, Row::default);
        if let Some(agent) = agent {
            let first = || Row {
                name: agent.clone(),
                session: Some(session.clone()),
                role: role.clone(),
                ..placed()
            };
            self.subagents.entry(format!("{session} {agent}")).or_insert_with(first).add(one);
        }
    }
}

fn book(rows: &mut Rows, name: &str, one: &Row, first: impl Fn() -> Row) {
    rows.entry(name.to_owned())
        .or_insert_with(|| Row { name: name.to_owned(), ..first() })
        .add(one);
}
