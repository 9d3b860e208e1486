//! A snapshot of a harness's layers, and the budget that it must stay within.

use std::cmp::Reverse;

use serde::Serialize;

use crate::context::files::Damaged;
use crate::context::ledger::Cost;
use crate::context::memory::{self, Store};
use crate::context::probe::logs;
use crate::context::rules::Rules;
use crate::context::skills::Skills;
use crate::context::tools::{Declared, Tools};
use crate::context::{Site, Tuning};

const LARGEST_SHOWN: usize = 10;

/// What one harness puts into every request, and what it keeps beside that.
#[derive(Debug, Serialize)]
pub struct Snapshot {
    /// The harness's name.
    pub harness: String,
    /// Its name for people.
    pub title: String,
    /// Its home, if that exists.
    pub home: Option<String>,
    /// The estimated tokens of rules, memory and skills. Tool schemas are unknown.
    pub total_tokens: u64,
    /// Instruction files.
    pub rules: Rules,
    /// Memory.
    pub memory: Memory,
    /// Skills.
    pub skills: Skills,
    /// Plugins and MCP servers.
    pub tools: Tools,
    /// Session logs, which are in no request.
    pub sessions: Sessions,
    /// Spending, if it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    /// The files that are left out.
    pub damaged: Vec<Damaged>,
}

/// The memory layer.
#[derive(Debug, Serialize)]
pub struct Memory {
    /// Its files.
    pub files: usize,
    /// Their entries.
    pub entries: usize,
    /// The characters of those.
    pub chars: usize,
    /// The estimated tokens of what is loaded at the start.
    pub tokens: u64,
    /// The estimated tokens of all of it.
    pub stored_tokens: u64,
    /// The largest files.
    pub largest: Vec<memory::Size>,
}

/// The session logs.
#[derive(Debug, Serialize)]
pub struct Sessions {
    /// How many there are.
    pub count: Option<usize>,
    /// Their size on disk.
    pub bytes: Option<u64>,
    /// Why that is unknown.
    pub reason: Option<&'static str>,
}

/// A limit that was passed.
#[derive(Debug, Serialize)]
pub struct Excess {
    /// The harness's name.
    pub harness: String,
    /// The limit's name.
    pub limit: &'static str,
    /// Its value.
    pub allowed: u64,
    /// The estimate that passed it.
    pub tokens: u64,
}

impl Snapshot {
    /// The layers of `site`, whose MCP servers are `declared`.
    pub fn of(site: &Site<'_>, declared: Declared, with_cost: bool) -> Self {
        let mut damaged = site.damaged.clone();
        let rules = Rules::of(site, &mut damaged);
        let memory = Memory::of(&Store::all(site, &mut damaged));
        let skills = Skills::of(site, &mut damaged);
        Self {
            harness: site.layout.name.clone(),
            title: site.layout.title.clone(),
            home: site.home.clone().filter(|_| site.has_home()),
            total_tokens: rules.tokens + memory.tokens + skills.tokens,
            rules,
            memory,
            skills,
            tools: Tools::of(site, declared, &mut damaged),
            sessions: Sessions::of(site, &mut damaged),
            cost: with_cost.then(|| Cost::of(site, &mut damaged)),
            damaged,
        }
    }

    /// The limits of the policy that it passes.
    pub fn excesses(&self, tuning: Tuning<'_>) -> anyhow::Result<Vec<Excess>> {
        let mut passed = Vec::new();
        for (limit, tokens, is_optional) in [
            ("static_context_tokens", self.total_tokens, false),
            ("static_rules_tokens", self.rules.tokens, true),
            ("static_memory_tokens", self.memory.tokens, true),
            ("static_skills_tokens", self.skills.tokens, true),
        ] {
            let allowed = tuning.count(limit)? as u64;
            if tokens > allowed && !(is_optional && allowed == 0) {
                passed.push(Excess { harness: self.harness.clone(), limit, allowed, tokens });
            }
        }
        Ok(passed)
    }
}

impl Memory {
    fn of(stores: &[Store]) -> Self {
        let mut sizes = Vec::from_iter(stores.iter().map(Store::size));
        sizes.sort_by_key(|size| Reverse(size.tokens));
        Self {
            files: sizes.len(),
            entries: sizes.iter().map(|it| it.entries).sum(),
            chars: sizes.iter().map(|it| it.chars).sum(),
            tokens: sizes.iter().map(|it| it.loaded_tokens).sum(),
            stored_tokens: sizes.iter().map(|it| it.tokens).sum(),
            largest: sizes.into_iter().take(LARGEST_SHOWN).collect(),
        }
    }
}

impl Sessions {
    fn of(site: &Site<'_>, damaged: &mut Vec<Damaged>) -> Self {
        if site.layout.logs.is_none() {
            return Self {
                count: None,
                bytes: None,
                reason: Some("it keeps no logs that are known"),
            };
        }
        let logs = logs::of(site, damaged);
        Self {
            count: Some(logs.len()),
            bytes: Some(logs.iter().map(|it| it.bytes).sum()),
            reason: None,
        }
    }
}
