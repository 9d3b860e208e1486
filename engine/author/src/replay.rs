//! Past calls through two policies, counting where they disagree.
//!
//! The caller's thread reads, and the others judge. The queue between them and the samples are
//! bounded, so memory does not grow with the input.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread;

use serde::Serialize;
use tg_base::Machine;
use tg_base::text::clipped;
use tg_guard::Guard;
use tg_judge::{Call, Finding, Verdict};
use tg_policy::{Builtin, Decision, On, Policy};

const MAX_THREADS: usize = 8;
const MAX_SAMPLE_CHARS: usize = 200;

/// The two policies, and how they are compared.
pub struct Replay<'r> {
    /// The built-in packs.
    pub builtin: Builtin,
    /// The machine whose files the facts are taken from.
    pub machine: &'r Machine,
    /// The image of the policy that is compared against.
    pub old: &'r [u8],
    /// The candidate's image.
    pub new: &'r [u8],
    /// Whether the candidate is known to refuse all that the old policy does. A call that it
    /// passes is then judged only once.
    pub only_tightens: bool,
    /// How many samples are kept for each rule.
    pub samples: usize,
}

/// How the candidate's answer differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Shift {
    /// It refuses what passed, or denies what was asked about.
    Refused,
    /// A rule in `observe` mode would do so.
    Observed,
    /// It passes what was refused, or asks about what was denied.
    LetThrough,
    /// It skips the harness's prompt where the old policy did not.
    Approved,
}

/// One rule's change of answer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Difference {
    /// Its kind.
    pub shift: Shift,
    /// The rule that answers now, or for a call that is let through, the one that did.
    pub rule: String,
    /// The old decision, or `None` for no objection.
    pub old: Option<Decision>,
    /// The candidate's decision.
    pub new: Option<Decision>,
}

/// One call that a difference was seen on.
#[derive(Clone, Debug, Serialize)]
pub struct Sample {
    /// The kind of action.
    pub action: On,
    /// What it acts on, with its secrets masked.
    pub subject: String,
    /// Where the call was read.
    #[serde(flatten)]
    pub place: Place,
    #[serde(skip)]
    position: u64,
}

/// A line of a file.
#[derive(Clone, Debug, Serialize)]
pub struct Place {
    /// The file's name.
    pub file: String,
    /// The line, from 1.
    pub line: u64,
}

/// The calls that one difference was seen on.
#[derive(Debug, Default, Serialize)]
pub struct Seen {
    /// How many there were.
    pub calls: u64,
    /// The earliest of them that differ from each other.
    pub samples: Vec<Sample>,
}

/// What a replay found.
#[derive(Debug, Default)]
pub struct Tally {
    /// The calls that were judged.
    pub calls: u64,
    /// Those with no difference.
    pub unchanged: u64,
    /// Each difference.
    pub differences: BTreeMap<Difference, Seen>,
}

/// A call, its position among all of them, and where it was read.
type Job = (u64, Call, Place);

/// Takes the calls to be judged.
pub struct Feed {
    sender: SyncSender<Job>,
    calls: u64,
}

impl Feed {
    /// Adds a call that was read at `place`.
    pub fn push(&mut self, call: Call, place: Place) {
        // Sending fails only if every judge has panicked, which joining them reports.
        _ = self.sender.send((self.calls, call, place));
        self.calls += 1;
    }
}

impl Replay<'_> {
    /// Judges every call that `read` feeds in.
    pub fn run<E: From<std::io::Error>>(
        &self,
        read: impl FnOnce(&mut Feed) -> Result<(), E>,
    ) -> Result<Tally, E> {
        let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let (sender, receiver) = mpsc::sync_channel(2 * threads);
        let receiver = Arc::new(Mutex::new(receiver));
        let tally = Mutex::new(Tally::default());
        thread::scope(|scope| {
            let tally = &tally;
            let start = |receiver: Arc<_>| {
                let builder = thread::Builder::new().stack_size(tg_judge::STACK_BYTES);
                builder.spawn_scoped(scope, move || self.judge_all(&receiver, tally))
            };
            let judges: Result<Vec<_>, _> =
                vec![receiver; threads].into_iter().map(start).collect();
            let judges = judges?;
            read(&mut Feed { sender, calls: 0 })?;
            for judge in judges {
                judge.join().map_err(|_| std::io::Error::other("tg failed inside"))?;
            }
            Ok::<_, E>(())
        })?;
        Ok(tally.into_inner().unwrap_or_default())
    }

    fn judge_all(&self, receiver: &Mutex<Receiver<Job>>, tally: &Mutex<Tally>) {
        let [old, new] = [self.old, self.new].map(|image| {
            Guard::with_policy(self.builtin, self.machine.clone(), Policy::new(image.to_vec()))
        });
        for (position, call, place) in std::iter::from_fn(|| receiver.lock().ok()?.recv().ok()) {
            let after = new.verdict(&call);
            let is_quiet = after.finding.is_none() && after.observed.is_empty();
            let found = if is_quiet && self.only_tightens {
                Vec::new()
            } else {
                differences(&old.verdict(&call), &after)
            };
            let shown =
                |subject: &str| clipped(&new.policy_in(&call.cwd).mask(subject), MAX_SAMPLE_CHARS);
            let found = Vec::from_iter(
                found.into_iter().map(|(it, on, subject)| (it, on, shown(&subject))),
            );
            let Ok(mut tally) = tally.lock() else { return };
            tally.calls += 1;
            tally.unchanged += u64::from(found.is_empty());
            for (difference, action, subject) in found {
                let sample = Sample { action, subject, place: place.clone(), position };
                tally.differences.entry(difference).or_default().add(sample, self.samples);
            }
        }
    }
}

fn differences(before: &Verdict, after: &Verdict) -> Vec<(Difference, On, String)> {
    let (old, new) = (before.finding.as_ref(), after.finding.as_ref());
    let decision = |finding: Option<&Finding>| finding.map(|it| it.decision);
    // `allow` sorts after the refusals, so it can stand for no objection.
    let strictness = |finding| decision(finding).unwrap_or(Decision::Allow);
    let entry = |shift, about: &Finding, new| {
        let difference = Difference { shift, rule: about.rule.clone(), old: decision(old), new };
        (difference, about.action, about.subject.clone())
    };
    let enforced = match (old, new) {
        (_, Some(about)) if strictness(new) < strictness(old) => Some((Shift::Refused, about)),
        (Some(about), _) if strictness(new) > strictness(old) => Some((Shift::LetThrough, about)),
        (None, Some(about)) => Some((Shift::Approved, about)),
        _ => None,
    };
    let mut all = Vec::from_iter(enforced.map(|(shift, about)| entry(shift, about, decision(new))));
    for about in after.observed.iter().filter(|about| about.decision < strictness(new)) {
        let (mut difference, action, subject) = entry(Shift::Observed, about, Some(about.decision));
        difference.old = decision(new);
        if all.iter().all(|(known, ..)| *known != difference) {
            all.push((difference, action, subject));
        }
    }
    all
}

impl Seen {
    /// Keeps the earliest samples, so that the report does not depend on which thread saw what.
    fn add(&mut self, sample: Sample, limit: usize) {
        self.calls += 1;
        match self.samples.iter_mut().find(|kept| kept.subject == sample.subject) {
            Some(kept) if sample.position < kept.position => *kept = sample,
            Some(_) => {}
            None => self.samples.push(sample),
        }
        self.samples.sort_by_key(|sample| sample.position);
        self.samples.truncate(limit);
    }
}
