//! What the economy rules would save here: on the user's own past calls, or on simulated ones.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tg_base::paths;
use tg_judge::{Call, Finding, Judge, Range, Request};
use tg_policy::{Class, Count, On};

use super::cost::Rates;
use super::settings::Settings;
use super::simulation::{Kind, Model, SessionTokens};
use super::tally::{File, Survey};
use crate::Weights;
use crate::past::{Coverage, ReadCalls};

/// How many refusals are kept for the user to review.
const MAX_SAMPLES: usize = 40;
const MAX_SIMULATED: u64 = 5000;

/// What the economy rules would save.
#[derive(Serialize)]
#[serde(tag = "method", rename_all = "lowercase")]
pub enum Savings {
    /// On the user's own past calls.
    Replay(Replay),
    /// On calls that are made up.
    Simulation(Simulation),
}

/// Past calls in the audited folder, judged by the policy of today.
#[derive(Default, Serialize)]
pub struct Replay {
    pub coverage: Coverage,
    pub sessions: u64,
    pub calls: u64,
    /// What each rule would refuse.
    pub rules: BTreeMap<String, Refused>,
    /// What was avoided, less the refusals and the requests that they cause, at cache prices.
    pub net_tokens: i64,
    /// Some refusals, for the user to review.
    pub samples: BTreeSet<Sample>,
}

/// What one rule would refuse.
#[derive(Default, Serialize)]
pub struct Refused {
    /// The calls.
    pub calls: u64,
    /// Those whose cost is unknown, and which count as saving nothing.
    pub unvalued: u64,
    /// What the others cost beyond their bounded forms.
    pub avoided_tokens: u64,
    /// What the text of the refusals costs.
    pub refusal_tokens: u64,
}

/// One refusal.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Sample {
    pub rule: String,
    pub action: On,
    pub subject: String,
}

/// Sessions that are made up from the sizes in the tree.
#[derive(Serialize)]
pub struct Simulation {
    /// What they are like.
    pub assumptions: Model,
    /// The most that a harness shows of one result.
    pub result_cap_tokens: u64,
    /// One for each kind of agent.
    pub profiles: Vec<Profile>,
}

/// An agent that repeats its mistakes at some rate.
#[derive(Serialize)]
pub struct Profile {
    /// Its average session.
    #[serde(flatten)]
    pub session: SessionTokens,
    /// What is left if some refusals are wrong.
    pub if_wrong: Vec<IfWrong>,
    /// The share of wrong refusals at which nothing is saved.
    pub break_even: Option<f64>,
}

/// The saving if some refusals are wrong.
#[derive(Serialize)]
pub struct IfWrong {
    /// Their share, from 0 to 1.
    pub share: f64,
    /// The tokens that are still saved.
    pub net: f64,
}

/// The audited tree, and who judges calls in it.
pub(super) struct Subject<'s> {
    pub root: &'s str,
    pub survey: &'s Survey,
    pub rates: Rates,
    pub settings: &'s Settings,
    pub weights: Weights,
    pub judge: &'s Judge,
}

pub(super) fn read(path: &str, lines: Option<u64>) -> Request {
    let range = lines.map(|count| Range::Lines { skip: 0, count: Some(count) });
    Request::Read { path: path.to_owned(), glob: false, range, can_range: true }
}

impl Subject<'_> {
    pub fn estimate(&self, past: Option<ReadCalls>) -> Savings {
        match past.map(|past| self.replay(past)).filter(|replay| replay.calls > 0) {
            Some(replay) => Savings::Replay(replay),
            None => Savings::Simulation(self.simulate()),
        }
    }

    /// The economy rule that refuses `request` in the tree, if one does.
    pub fn refusal(&self, request: Request) -> Option<Finding> {
        self.refusal_of(&Call { cwd: self.root.into(), requests: vec![request], ..Call::default() })
    }

    /// A rule in `observe` mode counts, since the question is what it would save.
    fn refusal_of(&self, call: &Call) -> Option<Finding> {
        let verdict = self.judge.judge(call);
        let mut findings = verdict.finding.into_iter().chain(verdict.observed);
        findings.find(|found| found.class == Class::Economy && found.decision.refuses())
    }

    fn replay(&self, past: ReadCalls) -> Replay {
        let (mut replay, mut last) = (Replay::default(), None);

        let room = self.settings.transcript_bytes.0 as u64;
        let coverage = past(self.judge.library().machine(), room, &mut |session, call| {
            if paths::below(&call.cwd, self.root).is_none() {
                return;
            }
            replay.calls += 1;
            replay.sessions += u64::from(last.replace(session) != Some(session));
            let Some(finding) = self.refusal_of(&call) else { return };
            let avoided = self.avoided(&finding, &call);
            let text = tg_tokens::estimate(finding.message());
            let refused = replay.rules.entry(finding.rule.clone()).or_default();
            refused.calls += 1;
            refused.unvalued += u64::from(avoided.is_none());
            refused.avoided_tokens += avoided.unwrap_or(0);
            refused.refusal_tokens += text;
            let net = self.weights.carried(avoided.unwrap_or(0) as f64)
                - self.weights.refusal(text as f64);
            replay.net_tokens = replay.net_tokens.saturating_add(net.round() as i64);
            if replay.samples.len() < MAX_SAMPLES {
                let Finding { rule, action, subject, .. } = finding;
                replay.samples.insert(Sample { rule, action, subject });
            }
        });
        Replay { coverage, ..replay }
    }

    /// What a refused call would cost today beyond its bounded form. What a search would have
    /// matched is not known.
    fn avoided(&self, finding: &Finding, call: &Call) -> Option<u64> {
        let path = self.judge.library().machine().resolve(&call.cwd, &finding.subject);
        let (whole, bounded) = match finding.action {
            On::Read => {
                let file = std::fs::metadata(path).ok().filter(std::fs::Metadata::is_file)?;
                (self.rates.tokens(file.len()), self.text_lines(self.settings.bounded_read_lines))
            }
            On::List => {
                let folder = self.survey.folders.get(paths::below(&path, self.root)?)?;
                let whole = self.survey.listing_tokens(folder.listing_bytes);
                (whole, self.listed_paths(self.settings.bounded_list_lines))
            }
            _ => return None,
        };
        Some(whole.min(self.settings.result_cap_tokens.0 as u64).saturating_sub(bounded))
    }

    /// The tokens in so many lines of text.
    fn text_lines(&self, Count(lines): Count) -> u64 {
        self.rates.tokens(lines.saturating_mul(self.settings.typical_line_chars.0) as u64)
    }

    /// The tokens in so many of this tree's paths.
    fn listed_paths(&self, Count(lines): Count) -> u64 {
        let total = self.survey.total();
        let bytes = total.listing_bytes.saturating_mul(lines as u64) / total.all.files.max(1);
        self.survey.listing_tokens(bytes)
    }

    fn simulate(&self) -> Simulation {
        let (survey, settings, total) = (self.survey, self.settings, self.survey.total());
        let list = |glob: &str| Request::List { path: None, glob: Some(glob.to_owned()) };
        let search = |shows_lines| Request::Search {
            path: None,
            pattern: "import".to_owned(),
            filters: Vec::new(),
            cap: None,
            shows_lines,
            includes_ignored: false,
        };
        let large_bytes = settings.read_bytes_without_range.0 as u64;
        let mut heaviest = survey.heaviest.iter().chain(&survey.heaviest_noise);
        let large = heaviest.find(|file| file.as_text > large_bytes);
        let listing = survey.listing_tokens(total.listing_bytes);
        // One line of each source file matches.
        let matches = self.text_lines(Count(total.source.files as usize));
        let whole_file = large.map_or(0, |file| self.rates.tokens(file.bytes));
        let cap = settings.result_cap_tokens.0 as u64;
        let refusal = |request| Some(tg_tokens::estimate(self.refusal(request)?.message()));
        let read_refusal = |file: &File| refusal(read(&file.path, None));
        let kinds = vec![
            Kind {
                name: "read",
                share: settings.simulated_read_percent / 100.0,
                expensive_share: settings.simulated_read_expensive_percent / 100.0,
                expensive_tokens: whole_file.min(cap),
                cheap_tokens: self.text_lines(settings.bounded_read_lines).min(whole_file),
                refusal_tokens: large.and_then(read_refusal),
                ordinary_refusal_tokens: survey.ordinary.first().and_then(read_refusal),
            },
            Kind {
                name: "search",
                share: settings.simulated_search_percent / 100.0,
                expensive_share: settings.simulated_search_expensive_percent / 100.0,
                expensive_tokens: matches.min(cap),
                cheap_tokens: self.text_lines(settings.bounded_search_lines).min(matches),
                refusal_tokens: refusal(search(true)),
                ordinary_refusal_tokens: refusal(search(false)),
            },
            Kind {
                name: "list",
                share: settings.simulated_list_percent / 100.0,
                expensive_share: settings.simulated_list_expensive_percent / 100.0,
                expensive_tokens: listing.min(cap),
                cheap_tokens: self.listed_paths(settings.bounded_list_lines).min(listing),
                refusal_tokens: refusal(list("**/*")),
                ordinary_refusal_tokens: refusal(list("**/*Service*")),
            },
            Kind {
                name: "shell",
                share: settings.simulated_shell_percent / 100.0,
                expensive_share: settings.simulated_shell_expensive_percent / 100.0,
                expensive_tokens: listing.min(cap),
                cheap_tokens: self.listed_paths(settings.bounded_shell_lines).min(listing),
                refusal_tokens: refusal(Request::bash("find . -type f")),
                ordinary_refusal_tokens: refusal(Request::bash("git status --short")),
            },
        ];
        let model = Model {
            seed: settings.simulated_seed.0 as u64,
            sessions: (settings.simulated_sessions.0 as u64).min(MAX_SIMULATED),
            calls: (settings.simulated_calls.0 as u64).min(MAX_SIMULATED),
            kinds,
            weights: self.weights,
        };
        let profiles = shares(&settings.simulated_repeat_percents).map(|rate| {
            let session = model.simulate(rate);
            let if_wrong = |share| IfWrong { share, net: session.net_if_wrong(share).round() };
            let if_wrong = shares(&settings.simulated_wrong_percents).map(if_wrong).collect();
            Profile { session, if_wrong, break_even: session.break_even() }
        });
        Simulation { profiles: profiles.collect(), result_cap_tokens: cap, assumptions: model }
    }
}

fn shares(percents: &[String]) -> impl Iterator<Item = f64> {
    percents.iter().filter_map(|percent| Some(percent.parse::<f64>().ok()? / 100.0))
}
