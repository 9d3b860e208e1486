//! Past calls through two policies, counting where they disagree.
//!
//! The caller's thread reads, and the others judge. Batches, samples and remembered verdicts are
//! all bounded, so memory does not grow with the input.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread;

use serde::Serialize;
use tg_base::Machine;
use tg_guard::Guard;
use tg_judge::{Call, Finding, Verdict};
use tg_policy::{Builtin, Decision, On, Policy};
use xxhash_rust::xxh3::xxh3_128;

const MAX_THREADS: usize = 8;
const BATCH_CALLS: usize = 256;
const BATCH_BYTES: usize = 1 << 20;
/// Agents repeat themselves, so each thread remembers this many verdicts.
const REMEMBERED: usize = 4096;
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
    /// What it acts on.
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

type Batch = Vec<(u64, Call, Place)>;
type Differences = Vec<(Difference, On, String)>;

/// Takes the calls to be judged.
pub struct Feed {
    sender: SyncSender<Batch>,
    batch: Batch,
    bytes: usize,
    calls: u64,
}

impl Feed {
    /// Adds a call that was read from about `bytes` of text.
    pub fn push(&mut self, call: Call, place: Place, bytes: usize) {
        self.batch.push((self.calls, call, place));
        (self.calls, self.bytes) = (self.calls + 1, self.bytes + bytes);
        if self.batch.len() >= BATCH_CALLS || self.bytes >= BATCH_BYTES {
            self.flush();
        }
    }

    fn flush(&mut self) {
        self.bytes = 0;
        // Sending fails only if every judge has panicked, which joining them reports.
        _ = self.sender.send(std::mem::take(&mut self.batch));
    }
}

impl Replay<'_> {
    /// Judges every call that `read` feeds in.
    ///
    /// # Errors
    /// Those of `read`.
    pub fn run<E: From<std::io::Error>>(
        &self,
        read: impl FnOnce(&mut Feed) -> Result<(), E>,
    ) -> Result<Tally, E> {
        let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let (sender, receiver) = mpsc::sync_channel(threads);
        let receiver = Arc::new(Mutex::new(receiver));
        thread::scope(|scope| {
            let start = |receiver: Arc<_>| {
                let builder = thread::Builder::new().stack_size(tg_judge::STACK_BYTES);
                builder.spawn_scoped(scope, move || self.judge_all(&receiver))
            };
            let mut feed = Feed { sender, batch: Vec::new(), bytes: 0, calls: 0 };
            let judges: Result<Vec<_>, _> =
                vec![receiver; threads].into_iter().map(start).collect();
            let judges = judges?;
            read(&mut feed)?;
            feed.flush();
            drop(feed);
            let mut total = Tally::default();
            for judge in judges {
                let tally = judge.join().map_err(|_| std::io::Error::other("tg failed inside"))?;
                total.absorb(tally, self.samples);
            }
            Ok(total)
        })
    }

    fn judge_all(&self, receiver: &Mutex<Receiver<Batch>>) -> Tally {
        let [old, new] = [self.old, self.new].map(|image| {
            Guard::with_policy(self.builtin, self.machine.clone(), Policy::new(image.to_vec()))
        });
        let (mut tally, mut text) = (Tally::default(), String::new());
        let mut remembered: HashMap<u128, Differences> = HashMap::new();
        let batches = std::iter::from_fn(|| receiver.lock().ok()?.recv().ok());
        for (position, call, place) in batches.flatten() {
            tally.calls += 1;
            if remembered.len() >= REMEMBERED {
                remembered.clear();
            }
            text.clear();
            _ = write!(text, "{call:?}");
            let found = remembered.entry(xxh3_128(text.as_bytes())).or_insert_with(|| {
                let after = new.verdict(&call);
                let is_quiet = after.finding.is_none() && after.observed.is_empty();
                if is_quiet && self.only_tightens {
                    Vec::new()
                } else {
                    differences(&old.verdict(&call), &after)
                }
            });
            tally.unchanged += u64::from(found.is_empty());
            for (difference, action, subject) in found.iter().cloned() {
                let seen = tally.differences.entry(difference).or_default();
                seen.calls += 1;
                seen.keep(
                    [Sample { action, subject, place: place.clone(), position }],
                    self.samples,
                );
            }
        }
        tally
    }
}

fn differences(before: &Verdict, after: &Verdict) -> Differences {
    let (old, new) = (before.finding.as_ref(), after.finding.as_ref());
    let decision = |finding: Option<&Finding>| finding.map(|it| it.decision);
    // `allow` sorts after the refusals, so it can stand for no objection.
    let strictness = |finding| decision(finding).unwrap_or(Decision::Allow);
    let entry = |shift, about: &Finding, new| {
        let difference = Difference { shift, rule: about.rule.clone(), old: decision(old), new };
        (difference, about.action, tg_base::text::clipped(&about.subject, MAX_SAMPLE_CHARS))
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

impl Tally {
    fn absorb(&mut self, other: Self, samples: usize) {
        self.calls += other.calls;
        self.unchanged += other.unchanged;
        for (difference, seen) in other.differences {
            let all = self.differences.entry(difference).or_default();
            all.calls += seen.calls;
            all.keep(seen.samples, samples);
        }
    }
}

impl Seen {
    /// Keeps the earliest samples, so that the report does not depend on which thread saw what.
    fn keep(&mut self, more: impl IntoIterator<Item = Sample>, limit: usize) {
        for sample in more {
            match self.samples.iter_mut().find(|kept| kept.subject == sample.subject) {
                Some(kept) if sample.position < kept.position => *kept = sample,
                Some(_) => {}
                None => self.samples.push(sample),
            }
        }
        self.samples.sort_by_key(|sample| sample.position);
        self.samples.truncate(limit);
    }
}
