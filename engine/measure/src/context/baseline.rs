//! Each harness's layers, and the budget that they must stay within.

use std::cmp::Reverse;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tg_policy::Count;

use crate::context::files::Damaged;
use crate::context::knowledge::KnowledgeBase;
use crate::context::ledger::Cost;
use crate::context::logs;
use crate::context::memory::{self, Store};
use crate::context::rules::Rules;
use crate::context::skills::Skills;
use crate::context::tools::Tools;
use crate::context::{FORMAT_VERSION, Report, Saved, Scope, Site};
use crate::{Error, Weights};

const LARGEST_SHOWN: usize = 10;

/// What a baseline adds to the layers.
#[derive(Default)]
pub struct Options<'o> {
    /// Whether to hold them against the policy's budget.
    pub check: bool,
    /// A knowledge base to size.
    pub knowledge_base: Option<&'o str>,
    /// Whether to read what has been spent.
    pub cost: bool,
    /// A file or a folder to write the JSON to.
    pub out: Option<&'o str>,
}

/// The limit of a single layer is off at 0.
#[derive(Deserialize)]
struct Budget {
    static_context_tokens: Count,
    static_rules_tokens: Count,
    static_memory_tokens: Count,
    static_skills_tokens: Count,
}

/// What every request starts with.
#[derive(Serialize)]
pub struct Baseline {
    version: u32,
    taken_at: String,
    workspace: String,
    /// Every count of tokens is an estimate.
    estimated: bool,
    /// Each harness in the scope.
    pub harnesses: Vec<Layers>,
    /// The knowledge base, if one was named.
    pub knowledge_base: Option<KnowledgeBase>,
    /// How they stand against the budget, if that was asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    /// Where this was written.
    #[serde(flatten)]
    pub saved: Saved,
}

/// The layers against the budget.
#[derive(Serialize)]
pub struct Check {
    /// Whether they are within it.
    pub ok: bool,
    /// The limit on their total.
    pub static_context_tokens: usize,
    /// The limits that are passed.
    pub exceeded: Vec<Excess>,
}

/// What one harness puts into every request, and what it keeps beside that.
#[derive(Debug, Serialize)]
pub struct Layers {
    pub harness: String,
    /// Its name for people.
    pub title: String,
    /// Its home, if that exists.
    pub home: Option<String>,
    /// The estimated tokens of rules, memory and skills. Tool schemas are unknown.
    pub total_tokens: u64,
    /// What those cost over a usual session, in input tokens that are not cached.
    pub at_cache_prices: u64,
    pub rules: Rules,
    pub memory: Memory,
    pub skills: Skills,
    pub tools: Tools,
    /// Session logs, which are in no request.
    pub sessions: Sessions,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    /// The files that are left out.
    pub damaged: Vec<Damaged>,
}

/// The memory layer.
#[derive(Debug, Serialize)]
pub struct Memory {
    pub files: usize,
    pub entries: usize,
    pub chars: usize,
    /// The estimated tokens of what is loaded at the start.
    pub tokens: u64,
    /// The estimated tokens of all of it.
    pub stored_tokens: u64,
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
    pub harness: String,
    pub limit: &'static str,
    pub allowed: u64,
    pub tokens: u64,
}

impl Baseline {
    /// The baseline of `scope`.
    pub fn of(scope: &Scope, options: &Options<'_>) -> Result<Self, Error> {
        let sites = scope.sound_sites()?;
        let layers = |site| Layers::of(site, scope, options.cost);
        let harnesses = Vec::from_iter(sites.iter().map(layers));
        let counted = scope.policy.list("knowledge_base_tables");
        let size = |path| KnowledgeBase::at(&scope.resolve(path), &counted);
        let mut baseline = Self {
            version: FORMAT_VERSION,
            taken_at: format!("{:.0}", Timestamp::now()),
            workspace: scope.workspace.directory.clone(),
            estimated: true,
            check: options.check.then(|| Check::of(&harnesses, scope)).transpose()?,
            harnesses,
            knowledge_base: options.knowledge_base.map(size),
            saved: Saved::default(),
        };
        if let Some(out) = options.out {
            baseline.saved = Saved::json(&baseline, out, "baseline", scope)?;
        }
        Ok(baseline)
    }
}

impl Report for Baseline {
    fn is_fine(&self) -> bool {
        self.saved.failed.is_empty() && self.check.as_ref().is_none_or(|check| check.ok)
    }
}

impl Check {
    fn of(harnesses: &[Layers], scope: &Scope) -> Result<Self, Error> {
        // The budget may be what was lost of a broken file.
        if let Some(layer) = scope.policy.overview().layers.into_iter().find(|layer| layer.broken) {
            return Err(Error::BrokenBudget(layer.name));
        }
        let budget: Budget = scope.policy.settings()?;
        let exceeded = Vec::from_iter(harnesses.iter().flat_map(|layers| layers.excesses(&budget)));
        let Count(static_context_tokens) = budget.static_context_tokens;
        Ok(Self { ok: exceeded.is_empty(), static_context_tokens, exceeded })
    }
}

impl Layers {
    fn of(site: &Site<'_>, scope: &Scope, with_cost: bool) -> Self {
        let mut damaged = site.damaged.clone();
        let rules = Rules::of(site, &mut damaged);
        let memory = Memory::of(&Store::all(site, &mut damaged));
        let skills = Skills::of(site, &mut damaged);
        let total_tokens = rules.tokens + memory.tokens + skills.tokens;
        Self {
            harness: site.layout.name.clone(),
            title: site.layout.title.clone(),
            home: site.home.clone().filter(|_| site.has_home()),
            total_tokens,
            at_cache_prices: Weights::of(&scope.policy).carried(total_tokens as f64).round() as u64,
            rules,
            memory,
            skills,
            tools: Tools::of(site, scope, &mut damaged),
            sessions: Sessions::of(site, &mut damaged),
            cost: with_cost.then(|| Cost::of(site, &mut damaged)),
            damaged,
        }
    }

    /// The limits of the policy that it passes.
    fn excesses(&self, budget: &Budget) -> Vec<Excess> {
        let mut passed = Vec::new();
        for (limit, Count(allowed), tokens, is_optional) in [
            ("static_context_tokens", budget.static_context_tokens, self.total_tokens, false),
            ("static_rules_tokens", budget.static_rules_tokens, self.rules.tokens, true),
            ("static_memory_tokens", budget.static_memory_tokens, self.memory.tokens, true),
            ("static_skills_tokens", budget.static_skills_tokens, self.skills.tokens, true),
        ] {
            let allowed = allowed as u64;
            if tokens > allowed && !(is_optional && allowed == 0) {
                passed.push(Excess { harness: self.harness.clone(), limit, allowed, tokens });
            }
        }
        passed
    }
}

impl Memory {
    fn of(stores: &[Store]) -> Self {
        let mut sizes = Vec::from_iter(stores.iter().map(Store::size));
        sizes.sort_by_key(|size| Reverse(size.tokens));
        Self {
            files: sizes.len(),
            entries: sizes.iter().map(|size| size.entries).sum(),
            chars: sizes.iter().map(|size| size.chars).sum(),
            tokens: sizes.iter().map(|size| size.loaded_tokens).sum(),
            stored_tokens: sizes.iter().map(|size| size.tokens).sum(),
            largest: sizes.into_iter().take(LARGEST_SHOWN).collect(),
        }
    }
}

impl Sessions {
    fn of(site: &Site<'_>, damaged: &mut Vec<Damaged>) -> Self {
        let logs = site.layout.logs.as_ref().map(|_| logs::of(site, damaged));
        Self {
            count: logs.as_ref().map(Vec::len),
            bytes: logs.as_ref().map(|logs| logs.iter().map(|log| log.bytes).sum()),
            reason: logs.is_none().then_some("it keeps no logs that are known"),
        }
    }
}
