//! What each event adds to the ledger.

use tg_judge::{ActionSummary, Call, Evaluation, Finding, Verdict};
use tg_policy::{Audience, Class, Decision, EventKind, On, Once, Via};
use tg_session::{Delivery, Happening, State, saved};

use super::facts::{is_edit, is_look};
use super::results::Delivered;
use super::{Session, quietly};
use crate::event::{ContextSize, Origin};

/// A smaller read is counted when its result comes, which spares most calls a write.
const MIN_EXPECTED_TOKENS: u64 = 2000;
/// The transcript is read again for a result once this much has been estimated since its last count.
const MAX_UNMEASURED_TOKENS: u64 = 5000;
/// And after this many results, however small.
const MEASURE_EVERY: u64 = 16;
const MAX_BYTES_PER_TOKEN: u64 = 10;
const MAX_FILES: usize = 8;
const MAX_TEXT_BYTES: usize = 512;
/// The limits on what a harness would have shown of a refused read.
const MOST_SHOWN_BY_TOOL: &str = "tool_result_cap_tokens";
const MOST_SHOWN_BY_SHELL: &str = "shell_result_cap_tokens";

/// A call, and all that came of it.
pub struct Answered<'a> {
    pub evaluation: &'a Evaluation,
    pub verdict: &'a Verdict,
    pub delivered: Delivered,
    /// The id of its entry in the decision log.
    pub id: Option<String>,
    /// Whether the user had let it through with `tg approve`.
    pub is_approved: bool,
}

impl Session<'_> {
    /// Records a start or a compaction. It comes before judging, so that rules see the new context.
    pub fn begin(&self) {
        let what = match (self.call.event, self.event.origin) {
            (EventKind::SessionStart, Origin::Resumed) => Happening::Resumed,
            (EventKind::SessionStart, _) => Happening::Started,
            (EventKind::Compact, origin) if origin != Origin::Tentative => Happening::Compacted,
            _ => return,
        };
        quietly(|| self.append(None, vec![what]));
    }

    /// Records the rest.
    pub fn record(&self, answered: Answered<'_>) {
        let Answered { evaluation, verdict, .. } = answered;
        let is_quiet = verdict.finding.is_none() && verdict.effects.is_empty();
        let follow_edits = || self.follow_edits(&evaluation.summaries);
        quietly(|| evaluation.summaries.iter().any(is_edit).then(follow_edits)?);
        if self.event.session.id.is_some()
            && !(is_quiet && self.call.event.is_call() && evaluation.summaries.is_empty())
        {
            quietly(|| self.append(evaluation.project.as_deref(), self.happenings(answered)));
        }
    }

    fn happenings(&self, answered: Answered<'_>) -> Vec<Happening> {
        let Answered { evaluation, verdict, delivered, id, is_approved } = answered;
        let can = self.event.can;
        let mut all = Vec::new();
        let refusal = verdict.finding.as_ref().filter(|finding| finding.decision.refuses());
        let stops = |finding: &&Finding| match finding.decision {
            Decision::Ask if finding.class != Class::Safety => can.ask,
            _ => can.deny,
        };
        if is_approved || self.call.event == EventKind::Result && has_run(self.call) {
            let consent = self.with_state(|state| state.consent(self.call_hash(), !is_approved));
            all.extend(consent.flatten().filter(|_| is_approved || self.take_answers().is_some()));
        }
        let expected: u64 = self.expected.borrow().iter().map(|(_, tokens)| tokens).sum();
        match (self.call.event, refusal.filter(stops)) {
            (_, Some(refusal)) => all.push(self.refused(refusal, evaluation, id)),
            (EventKind::Call, None) if expected >= MIN_EXPECTED_TOKENS => {
                all.extend(self.measurement());
                all.push(Happening::Expected { tokens: expected });
            }
            (EventKind::Prompt, None) => {
                all.extend(self.measurement());
                let tokens = tg_tokens::estimate(self.call.text.as_deref().unwrap_or_default());
                all.push(Happening::Prompt { tokens });
            }
            (EventKind::Result, None) => {
                let is_due = |state: &State| {
                    state.estimated >= MAX_UNMEASURED_TOKENS
                        || state.calls.is_multiple_of(MEASURE_EVERY)
                        // What was seen counts only while the context is known to hold it.
                        || delivered.sight.is_some()
                        || state.has_sights && state.is_prompted
                };
                all.extend(
                    self.with_state(is_due).filter(|it| *it).and_then(|_| self.measurement()),
                );
                all.push(Happening::Result(self.delivery(&evaluation.summaries, delivered)));
            }
            _ => {}
        }
        let notes = verdict.effects.iter().filter(|finding| finding.decision == Decision::Note);
        let notes = notes.chain(refusal.filter(|finding| !stops(finding)));
        all.extend(notes.filter(|note| can.note && note.with.to != Some(Audience::User)).map(
            |note| Happening::Note {
                rule: note.rule.clone(),
                tokens: tg_tokens::estimate(note.message()),
            },
        ));
        let mut findings = verdict.finding.iter().chain(&verdict.effects);
        all.extend(
            findings
                .any(|finding| finding.once == Some(Once::Crossing))
                .then_some(Happening::Crossed),
        );
        all
    }

    fn measurement(&self) -> Option<Happening> {
        let ContextSize { tokens, window } = self.measured()?;
        let is_new = self.with_state(|state| state.measured != Some(tokens))?;
        is_new
            .then_some(Happening::Measured { tokens, window: self.event.host.window().or(window) })
    }

    fn refused(&self, finding: &Finding, evaluation: &Evaluation, id: Option<String>) -> Happening {
        let reads: Vec<_> = shown_reads(&evaluation.summaries).take(MAX_FILES).collect();
        let is_waste = finding.class == Class::Economy && finding.action == On::Read;
        let avoided = is_waste.then(|| {
            let is_shell = reads.iter().any(|(summary, _)| summary.via == Via::Shell);
            let most = evaluation.policy.limit(if is_shell {
                MOST_SHOWN_BY_SHELL
            } else {
                MOST_SHOWN_BY_TOOL
            });
            let sizes = reads.iter().map(|(summary, path)| {
                let file = std::fs::metadata(path)
                    .ok()
                    .filter(|metadata| metadata.is_file() && summary.range.is_none())?;
                // A file that is surely past the cap need not be sampled.
                let least = file.len() / MAX_BYTES_PER_TOKEN;
                if least as f64 >= most? {
                    return Some(least);
                }
                tg_tokens::estimate_file(&std::fs::File::open(path).ok()?, 0..file.len()).ok()?
            });
            Some(sizes.flatten().reduce(u64::saturating_add)?.min(most? as u64))
        });
        let asked = finding.decision == Decision::Ask && self.event.can.ask;
        Happening::Refused {
            rule: finding.rule.clone(),
            decision: finding.decision,
            id,
            asked,
            tokens: if asked { 0 } else { tg_tokens::estimate(finding.message()) },
            avoided: avoided.flatten(),
            files: reads.iter().filter(|_| is_waste).map(|(_, path)| State::hash(path)).collect(),
        }
    }

    fn delivery(&self, summaries: &[ActionSummary], delivered: Delivered) -> Delivery {
        let Delivered { tokens, trimmed, masked, sight, is_insisted_on } = delivered;
        let is_back = |state: &State| {
            let mut looked_at = summaries
                .iter()
                .filter(|action| is_look(action))
                .filter_map(|action| action.path.as_ref());
            looked_at.any(|path| saved::holds(path) || state.has_withheld(path)) || is_insisted_on
        };
        let read = shown_reads(summaries).map(|(_, path)| (path, false));
        let edits = summaries.iter().filter(|action| is_edit(action));
        let changed = edits.filter_map(|action| Some((action.path.as_deref()?, true)));
        let touched = read.chain(changed).filter(|it| has_run(self.call) && !saved::holds(it.0));
        let touched = Vec::from_iter(touched.map(|(path, changed)| (path.to_owned(), changed)));
        let first = |changed: bool| {
            let short = touched.iter().filter(|it| it.1 == changed && it.0.len() <= MAX_TEXT_BYTES);
            short.take(MAX_FILES).map(|(path, _)| path.clone()).collect()
        };
        let (read, changed) = (first(false), first(true));
        _ = self.ledger().map(|ledger| ledger.borrow().touch(touched));
        Delivery {
            tool: brief(&self.call.tool),
            read_back: self.with_state(is_back) == Some(true),
            looked: summaries.iter().any(is_look),
            read,
            changed,
            tokens,
            trimmed,
            masked,
            sight,
        }
    }

    fn append(&self, project: Option<&str>, all: Vec<Happening>) -> Option<()> {
        all.first()?;
        let record = |what| self.record_of(what);
        let opened = || {
            record(Happening::Opened {
                session: brief(self.event.session.id.as_deref().unwrap_or_default()),
                agent: self.event.session.agent.as_deref().map(brief),
                harness: self.call.harness.clone(),
                project: brief(project.or(self.call.project.as_deref()).unwrap_or(&self.call.cwd)),
            })
        };
        self.ledger()?.borrow_mut().append(all.into_iter().map(record).collect(), opened).ok()
    }
}

/// A failure with no exit code may be the user's no, which some harnesses report as one.
fn has_run(call: &Call) -> bool {
    call.outcome.failed != Some(true) || call.outcome.exit_code.is_some()
}

fn shown_reads(summaries: &[ActionSummary]) -> impl Iterator<Item = (&ActionSummary, &str)> {
    let reads = summaries.iter().filter(|summary| summary.on == On::Read && summary.is_shown());
    reads.filter_map(|summary| Some((summary, summary.path.as_deref()?)))
}

fn brief(text: &str) -> String {
    text.get(..text.floor_char_boundary(MAX_TEXT_BYTES)).unwrap_or(text).to_owned()
}
