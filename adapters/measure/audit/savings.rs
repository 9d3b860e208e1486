//! What the economy rules would save here: on the user's own past calls, or on simulated ones.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tg_base::paths;
use tg_judge::{Call, Finding, Judge, Range, Request};
use tg_measure::audit::Survey;
use tg_measure::audit::savings::{Kind, Model, Outcome};
use tg_policy::{Class, On, Policy};
use tg_shell::Dialect;

use super::Rates;
use crate::measure::past::{self, Coverage};

/// How many refusals are kept for the user to review.
const MAX_SAMPLES: usize = 40;
/// Agents repeat themselves, so this many verdicts are remembered.
const REMEMBERED: usize = 4096;
const MAX_SIMULATED: u64 = 5000;

#[derive(Serialize)]
#[serde(tag = "method", rename_all = "lowercase")]
pub enum Savings {
    Replay(Replay),
    Simulation(Simulation),
}

#[derive(Default, Serialize)]
pub struct Replay {
    pub coverage: Coverage,
    pub sessions: u64,
    pub calls: u64,
    pub rules: BTreeMap<String, Refused>,
    pub net_tokens: i64,
    pub samples: BTreeSet<Sample>,
}

#[derive(Default, Serialize)]
pub struct Refused {
    pub calls: u64,
    /// Those whose cost is unknown, and which count as saving nothing.
    pub unvalued: u64,
    pub avoided_tokens: u64,
    pub refusal_tokens: u64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Sample {
    pub rule: String,
    pub action: On,
    pub subject: String,
}

#[derive(Serialize)]
pub struct Simulation {
    pub assumptions: Model,
    pub result_cap_tokens: u64,
    pub profiles: Vec<Profile>,
}

#[derive(Serialize)]
pub struct Profile {
    #[serde(flatten)]
    pub outcome: Outcome,
    pub if_wrong: Vec<IfWrong>,
    /// The share of wrong refusals at which nothing is saved.
    pub break_even: Option<f64>,
}

#[derive(Serialize)]
pub struct IfWrong {
    pub share: f64,
    pub net: f64,
}

/// The audited tree, and who judges calls in it.
pub struct Subject<'s> {
    pub root: &'s str,
    pub survey: &'s Survey,
    pub(super) rates: Rates,
    pub judge: &'s Judge,
}

pub fn read(path: &str, lines: Option<u64>) -> Request {
    let range = lines.map(|count| Range::Lines { skip: 0, count: Some(count) });
    Request::Read { path: path.to_owned(), glob: false, range, can_range: true }
}

fn limit(policy: &Policy, name: &str) -> u64 {
    policy.limit(name).unwrap_or_default() as u64
}

impl Subject<'_> {
    pub fn estimate(&self, simulates: bool) -> anyhow::Result<Savings> {
        let policy = self.judge.policy_in(self.root);
        let replay = (!simulates).then(|| self.replay(&policy)).transpose()?;
        Ok(match replay.filter(|replay| replay.calls > 0) {
            Some(replay) => Savings::Replay(replay),
            None => Savings::Simulation(self.simulate(&policy)),
        })
    }

    /// The economy rule that refuses `request` in the tree, if one does.
    pub fn refusal(&self, request: Request) -> Option<Finding> {
        self.refusal_of(&Call { cwd: self.root.into(), requests: vec![request], ..Call::default() })
    }

    /// A rule in `observe` mode counts, since the question is what it would save.
    fn refusal_of(&self, call: &Call) -> Option<Finding> {
        let verdict = self.judge.judge(call);
        let mut findings = verdict.finding.into_iter().chain(verdict.observed);
        findings.find(|it| it.class == Class::Economy && it.decision.refuses())
    }

    fn replay(&self, policy: &Policy) -> anyhow::Result<Replay> {
        let (mut replay, mut last) = (Replay::default(), None);
        let mut remembered = BTreeMap::new();
        let coverage = past::calls(self.judge.library().machine(), policy, |session, call| {
            if paths::below(&call.cwd, self.root).is_none() {
                return;
            }
            replay.calls += 1;
            replay.sessions += u64::from(last.replace(session) != Some(session));
            if remembered.len() >= REMEMBERED {
                remembered.clear();
            }
            let key = xxhash_rust::xxh3::xxh3_128(format!("{call:?}").as_bytes());
            let found = remembered.entry(key).or_insert_with(|| {
                self.refusal_of(&call).map(|it| (self.avoided(&it, &call, policy), it))
            });
            let Some((avoided, finding)) = found else { return };
            let text = tg_tokens::estimate(finding.message());
            let refused = replay.rules.entry(finding.rule.clone()).or_default();
            refused.calls += 1;
            refused.unvalued += u64::from(avoided.is_none());
            refused.avoided_tokens += avoided.unwrap_or(0);
            refused.refusal_tokens += text;
            replay.net_tokens += avoided.unwrap_or(0).cast_signed() - text.cast_signed();
            if replay.samples.len() < MAX_SAMPLES {
                let Finding { rule, action, subject, .. } = finding.clone();
                replay.samples.insert(Sample { rule, action, subject });
            }
        })?;
        Ok(Replay { coverage, ..replay })
    }

    /// What a refused call would cost today beyond its bounded form. What a search would have
    /// matched is not known.
    fn avoided(&self, finding: &Finding, call: &Call, policy: &Policy) -> Option<u64> {
        let path = self.judge.library().machine().resolve(&call.cwd, &finding.subject);
        let (whole, bounded) = match finding.action {
            On::Read => {
                let file = std::fs::metadata(path).ok().filter(std::fs::Metadata::is_file)?;
                (self.rates.tokens(file.len()), self.lines(policy, "read"))
            }
            On::List => {
                let folder = self.survey.folders.get(paths::below(&path, self.root)?)?;
                (self.survey.listing_tokens(folder.listing_bytes), self.lines(policy, "list"))
            }
            _ => return None,
        };
        Some(whole.min(limit(policy, "result_cap_tokens")).saturating_sub(bounded))
    }

    /// The tokens of a bounded call of this kind. The lines of a listing are this tree's paths.
    fn lines(&self, policy: &Policy, kind: &str) -> u64 {
        let (lines, total) = (limit(policy, &format!("bounded_{kind}_lines")), self.survey.total());
        if matches!(kind, "read" | "search") {
            return self.rates.tokens(lines.saturating_mul(limit(policy, "typical_line_chars")));
        }
        self.survey
            .listing_tokens(lines.saturating_mul(total.listing_bytes) / total.all.files.max(1))
    }

    fn simulate(&self, policy: &Policy) -> Simulation {
        let (survey, total) = (self.survey, self.survey.total());
        let shell = |command: &str| Request::Shell {
            command: command.to_owned(),
            dialect: Dialect::Bash,
            directory: None,
        };
        let list = |glob: &str| Request::List { path: None, glob: Some(glob.to_owned()) };
        let search = |shows_lines| Request::Search {
            path: None,
            pattern: "import".to_owned(),
            filters: Vec::new(),
            cap: None,
            shows_lines,
        };
        let large_bytes = limit(policy, "read_bytes_without_range");
        let heaviest = survey.heaviest.iter().chain(&survey.heaviest_noise);
        let large = heaviest.into_iter().find(|file| file.bytes > large_bytes);
        let ordinary = survey.ordinary.first().map(|file| read(&file.path, None));
        let listing = survey.listing_tokens(total.listing_bytes);
        // One line of each source file matches.
        let matches = total.source.files.saturating_mul(limit(policy, "typical_line_chars"));
        let whole_file = large.map_or(0, |file| self.rates.tokens(file.bytes));
        let calls = [
            ("read", whole_file, large.map(|file| read(&file.path, None)), ordinary),
            ("search", self.rates.tokens(matches), Some(search(true)), Some(search(false))),
            ("list", listing, Some(list("**/*")), Some(list("**/*Service*"))),
            ("shell", listing, Some(shell("find . -type f")), Some(shell("git status --short"))),
        ];
        let cap = limit(policy, "result_cap_tokens");
        let share = |name: String| policy.limit(&name).unwrap_or_default() / 100.0;
        let refusal =
            |request: Option<_>| Some(tg_tokens::estimate(self.refusal(request?)?.message()));
        let kinds = calls.map(|(name, tokens, expensive, ordinary)| Kind {
            name,
            share: share(format!("simulated_{name}_percent")),
            expensive_share: share(format!("simulated_{name}_expensive_percent")),
            expensive_tokens: tokens.min(cap),
            cheap_tokens: self.lines(policy, name).min(tokens),
            refusal_tokens: refusal(expensive),
            ordinary_refusal_tokens: refusal(ordinary),
        });
        let model = Model {
            seed: limit(policy, "simulated_seed"),
            sessions: limit(policy, "simulated_sessions").min(MAX_SIMULATED),
            calls: limit(policy, "simulated_calls").min(MAX_SIMULATED),
            kinds: kinds.into(),
        };
        let shares = |name| {
            let percents = policy.list(name).into_iter().filter_map(|it| it.parse::<f64>().ok());
            percents.map(|percent| percent / 100.0)
        };
        let profiles = shares("simulated_repeat_percents").map(|rate| {
            let outcome = model.simulate(rate);
            let if_wrong = |share| IfWrong { share, net: outcome.net_if_wrong(share).round() };
            let if_wrong = shares("simulated_wrong_percents").map(if_wrong).collect();
            Profile { outcome, if_wrong, break_even: outcome.break_even() }
        });
        Simulation { profiles: profiles.collect(), result_cap_tokens: cap, assumptions: model }
    }
}
