//! Past calls through two policies, counting where they disagree.
//!
//! The caller's thread reads, and the others judge. The queue between them and the samples are
//! bounded, so memory does not grow with the input.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread;

use jiff::Timestamp;
use serde::Serialize;
use tg_base::Machine;
use tg_base::text::clipped;
use tg_guard::{Event, Guard, Origin};
use tg_judge::{Call, Finding, Verdict};
use tg_policy::compiled::Key;
use tg_policy::{Builtin, Decision, On, Policy};

use crate::past::Past;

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
    /// It rewrites what the old policy did not, or in another way.
    Rewritten,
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
type Job = (u64, Call, Place, Occasion);
/// The session of a call, and its time.
type Occasion = (String, Timestamp);

/// Takes the calls to be judged.
pub struct Feed {
    sender: SyncSender<Job>,
    calls: u64,
}

impl Feed {
    /// Adds an event that was read at `place`.
    pub fn push(&mut self, event: Event<'_>, place: Place) {
        if event.call.event.is_call() || event.origin == Origin::Usual {
            let occasion = (event.session.id.unwrap_or_default(), event.time);
            // Sending fails only if every judge has panicked, which joining them reports.
            _ = self.sender.send((self.calls, event.call, place, occasion));
            self.calls += 1;
        }
    }
}

impl Replay<'_> {
    /// Whether a policy has marks, and so needs every event, in order.
    pub fn needs_sessions(&self) -> bool {
        let has_marks =
            |image: &[u8]| Policy::new(image.to_vec()).locate(Key::Triggers { only_live: true });
        [self.old, self.new].into_iter().any(|image| has_marks(image).is_some())
    }

    /// Judges every call that `read` feeds in.
    pub fn run<E: From<std::io::Error>>(
        &self,
        read: impl FnOnce(&mut Feed) -> Result<(), E>,
    ) -> Result<Tally, E> {
        let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let pasts = self.needs_sessions().then(|| [(); 2].map(|()| Past::new(self.machine)));
        let pasts = &pasts.into_iter().flatten().collect::<Result<Vec<_>, _>>()?;
        let threads = if pasts.is_empty() { threads } else { 1 };
        let (sender, receiver) = mpsc::sync_channel(2 * threads);
        let receiver = Arc::new(Mutex::new(receiver));
        let tally = Mutex::new(Tally::default());
        thread::scope(|scope| {
            let tally = &tally;
            let start = |receiver: Arc<_>| {
                let builder = thread::Builder::new().stack_size(tg_judge::STACK_BYTES);
                builder.spawn_scoped(scope, move || self.judge_all(&receiver, pasts, tally))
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

    fn judge_all(&self, receiver: &Mutex<Receiver<Job>>, pasts: &[Past], tally: &Mutex<Tally>) {
        let [old, new] = [self.old, self.new].map(|image| {
            Guard::with_policy(self.builtin, self.machine.clone(), Policy::new(image.to_vec()))
        });
        for (position, call, place, occasion) in
            std::iter::from_fn(|| receiver.lock().ok()?.recv().ok())
        {
            let after = judge(&new, pasts.get(1), &call, &occasion);
            let is_quiet = after.finding.is_none() && after.observed.is_empty();
            let found = if is_quiet && self.only_tightens && pasts.is_empty() {
                Vec::new()
            } else {
                differences(&judge(&old, pasts.first(), &call, &occasion), &after)
            };
            if !call.event.is_call() && !pasts.is_empty() {
                continue;
            }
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

/// The verdict on a call. Whatever that is, the call was made, and so leaves its marks in `past`.
fn judge(guard: &Guard, past: Option<&Past>, call: &Call, (session, time): &Occasion) -> Verdict {
    let Some(past) = past else { return guard.verdict(call) };
    let marks = past.marks(call, session, *time);
    let verdict = call.event.is_call().then(|| guard.judge().judge_with(call, &[&marks]).verdict);
    past.add(guard.judge(), (call, &Vec::new()), session, *time);
    verdict.unwrap_or_default()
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
    let [was, is] = [before, after].map(|it| it.rewrite.as_ref().map(|it| &it.request));
    let rewriting =
        after.rewrite.as_ref().filter(|_| was != is && decision(new) != Some(Decision::Deny));
    all.extend(rewriting.map(|it| entry(Shift::Rewritten, &it.finding, Some(Decision::Rewrite))));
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
