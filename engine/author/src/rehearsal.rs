//! Past sessions through the whole guard, counting how often each rule would have spoken.
//!
//! All that the guard remembers goes in a temporary folder. A question is taken as answered with yes
//! if the call's result follows, as it is in a live session.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;

use serde::Serialize;
use tempfile::TempDir;
use tg_base::text::clipped;
use tg_base::{Machine, paths};
use tg_guard::{Call, Effect, Event, Fault, Finding, Guard, Outcome, Request};
use tg_policy::{Builtin, Class, Decision, On};

use crate::replay::Place;

const MAX_SAMPLE_CHARS: usize = 200;
const MAX_WARNINGS: usize = 10;

/// Plays events in the order in which they happened.
pub struct Rehearsal {
    builtin: Builtin,
    guard: Guard,
    samples: usize,
    /// The number of each session that has made a call.
    sessions: HashMap<String, usize>,
    /// What has been counted so far.
    pub tally: Tally,
    _scratch: TempDir,
}

/// What a rehearsal found.
#[derive(Default)]
pub struct Tally {
    /// The tool calls that were played.
    pub calls: u64,
    /// The sessions that made them.
    pub sessions: usize,
    /// How often a call or a prompt would have been refused or asked about.
    pub stops: u64,
    /// What each rule would have said.
    pub rules: BTreeMap<Voice, Heard>,
    /// What was wrong with a policy, or went wrong in the guard.
    pub warnings: BTreeSet<String>,
}

/// One rule, and what it does.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Voice {
    /// Its id.
    pub rule: String,
    /// Its decision, as the harness would have delivered it.
    pub decision: Decision,
    /// Whether it is only in `observe` mode.
    pub observed: bool,
}

/// How often a rule would have spoken.
#[derive(Default)]
pub struct Heard {
    /// The number of times.
    pub count: u64,
    /// The numbers of the sessions in which it would.
    pub sessions: BTreeSet<usize>,
    /// The earliest occasions that differ from each other.
    pub samples: Vec<Sample>,
}

/// One occasion.
#[derive(Serialize)]
pub struct Sample {
    /// The command, path or address, with its secrets masked.
    pub subject: String,
    /// Where it was read.
    #[serde(flatten)]
    pub place: Place,
}

impl Rehearsal {
    /// A rehearsal by the policies of `machine`, which keeps `samples` occasions for each rule.
    pub fn new(builtin: Builtin, machine: &Machine, samples: usize) -> io::Result<Self> {
        let scratch = tempfile::Builder::new().prefix("tg-replay-").tempdir()?;
        let guard = Guard::new(builtin, machine.rehearsing(&paths::of(scratch.path())));
        let (sessions, tally) = (HashMap::new(), Tally::default());
        Ok(Self { builtin, guard, samples, sessions, tally, _scratch: scratch })
    }

    /// The machine that it guards, whose state is thrown away.
    pub fn machine(&self) -> &Machine {
        self.guard.machine()
    }

    /// Handles `event`, which was read at `place`.
    pub fn play(&mut self, mut event: Event<'_>, place: &Place) {
        let is_call = event.call.event.is_call();
        let id = event.session.id.as_deref().unwrap_or_default();
        if is_call && !self.sessions.contains_key(id) {
            self.sessions.insert(id.to_owned(), self.tally.sessions);
            self.tally.sessions += 1;
            // A guard keeps every policy that it has opened.
            self.guard = Guard::new(self.builtin, self.guard.machine().clone());
        }
        // What comes before a session's first call belongs to the next number.
        let session = self.sessions.get(id).copied().unwrap_or(self.tally.sessions);
        self.tally.calls += u64::from(is_call);
        let (can, cwd, gist) = (event.can, event.call.cwd.clone(), gist(&event.call));
        let is_shell = matches!(event.call.requests.first(), Some(Request::Shell { .. }));
        // Nobody is here to run `tg approve`, so the result stands for that answer too.
        event.can.ask |= is_call && can.deny;
        let Outcome { verdict, effects, faults, .. } = self.guard.handle(event);

        let is_replaced = effects.iter().any(|it| {
            matches!(
                it,
                Effect::ReplaceResult(_) | Effect::ReplaceLines(..) | Effect::ReplaceParts(_)
            )
        });
        let delivered = |finding: &Finding| match finding.decision {
            Decision::Ask if !(can.ask || can.deny && finding.class == Class::Safety) => {
                Some(Decision::Note)
            }
            Decision::Deny if !can.deny => Some(Decision::Note),
            Decision::Mask | Decision::Trim if !is_replaced => None,
            decision => Some(decision),
        };
        let spoken = verdict.finding.iter().chain(&verdict.effects);
        let spoken = spoken.filter_map(|finding| Some((finding, delivered(finding)?, false)));
        let observed = verdict.observed.iter().map(|finding| (finding, finding.decision, true));
        let mut counted = BTreeSet::new();
        for (finding, decision, observed) in spoken.chain(observed) {
            let voice = Voice { rule: finding.rule.clone(), decision, observed };
            if !counted.insert(voice.clone()) {
                continue;
            }
            self.tally.stops += u64::from(decision.refuses() && !observed);
            let heard = self.tally.rules.entry(voice).or_default();
            heard.count += 1;
            heard.sessions.insert(session);
            // A path such as `.` says little without its command.
            let is_telling = is_call && (finding.action == On::Run || !is_shell);
            let subject =
                if is_telling && !finding.subject.is_empty() { &finding.subject } else { &gist };
            if heard.samples.len() < self.samples && !subject.is_empty() {
                let subject = clipped(&self.guard.policy_in(&cwd).mask(subject), MAX_SAMPLE_CHARS);
                if heard.samples.iter().all(|kept| kept.subject != subject) {
                    heard.samples.push(Sample { subject, place: place.clone() });
                }
            }
        }
        let fault = (!faults.is_empty()).then(|| Fault::brief(&faults));
        let room = MAX_WARNINGS.saturating_sub(self.tally.warnings.len());
        self.tally.warnings.extend(verdict.warnings.into_iter().chain(fault).take(room));
    }
}

/// What the tool was asked to do, for a rule that speaks of its result.
fn gist(call: &Call) -> String {
    match call.requests.first() {
        Some(Request::Shell { command, .. }) => command.clone(),
        Some(
            Request::Read { path, .. } | Request::Write { path, .. } | Request::Edit { path, .. },
        ) => {
            format!("{} {path}", call.tool)
        }
        _ => call.tool.clone(),
    }
}
