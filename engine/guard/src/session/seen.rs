//! Finds the lines of a result that the agent has already, and remembers those that it gets.
//!
//! Lines are left out only if the agent can have no doubt which they are. For a file, that is while
//! nothing but the agent's own edits has changed it. For a command, it is the run just before.

use std::ops::Range;

use tg_base::paths;
use tg_judge::{ActionSummary, Request};
use tg_policy::{On, Output, Policy, Via};
use tg_session::State;
use tg_session::seen::{MAX_LINES, Seen, Sights, View};
use tg_trim::{line_hashes, repeated_runs, unnumbered_hashes};

use super::Session;
use super::facts::is_edit;

/// The limits on how far back in the context lines may be, where the harness counts it and where not.
const WITHIN: &str = "repeat_within_tokens";
const WITHIN_UNCOUNTED: &str = "repeat_within_uncounted_tokens";

/// A result, compared with what came before it.
pub(super) struct Comparison {
    /// What is still in the context, by the key of each file or of the command.
    earlier: Vec<(String, Seen)>,
    span: Option<Range<u64>>,
    pub(super) lines: Vec<u32>,
    runs: Vec<Range<usize>>,
}

impl Comparison {
    /// The runs of lines that may be left out.
    pub(super) fn runs(&self) -> &[Range<usize>] {
        if self.is_owed() { &[] } else { &self.runs }
    }

    /// Whether one of them is the whole result.
    pub(super) fn is_whole(&self) -> bool {
        self.runs().first() == Some(&(0..self.lines.len()))
    }

    /// Whether the agent has come back for lines that it has.
    pub(super) fn insists(&self) -> bool {
        self.is_owed() && !self.runs.is_empty()
    }

    fn is_owed(&self) -> bool {
        self.earlier.iter().any(|(_, seen)| seen.owes_whole)
    }
}

impl Session<'_> {
    /// The result beside what was shown of the files that it reads.
    pub(super) fn beside_reads(
        &self,
        summaries: &[ActionSummary],
        policy: &Policy,
    ) -> Option<&Comparison> {
        let compare = || {
            let reads =
                Vec::from_iter(summaries.iter().filter(|it| it.on == On::Read && it.is_shown()));
            let mut files: Vec<_> =
                reads.iter().map(|it| it.path.clone()).collect::<Option<_>>()?;
            files.sort();
            files.dedup();
            let span = if let [read] = reads[..] { span(read) } else { None };
            let stamped = files.into_iter().map(|path| (stamp(&path), path));
            self.compare(stamped.collect(), span, policy)
        };
        self.beside_reads.get_or_init(compare).as_ref()
    }

    /// That comparison, if a rule has asked for it.
    pub(super) fn compared_reads(&self) -> Option<&Comparison> {
        self.beside_reads.get()?.as_ref()
    }

    /// The result beside that of the command's last run.
    pub(super) fn beside_last_run(&self, policy: &Policy) -> Option<&Comparison> {
        let compare = || self.compare(vec![(0, self.run_key())], None, policy);
        self.beside_last_run.get_or_init(compare).as_ref()
    }

    fn compare(
        &self,
        places: Vec<(u32, String)>,
        span: Option<Range<u64>>,
        policy: &Policy,
    ) -> Option<Comparison> {
        let text = self.call.text.as_deref().filter(|_| !places.is_empty() && !self.is_echo())?;
        let lines = Some(line_hashes(text)).filter(|it| it.len() <= MAX_LINES)?;
        let (sights, state) = (self.sights()?, self.counted_state()?);
        let within = policy.limit(if state.measured.is_some() { WITHIN } else { WITHIN_UNCOUNTED });
        let within = within.map_or(u64::MAX, |tokens| tokens as u64);
        let earlier = Vec::from_iter(places.into_iter().map(|(stamp, key)| {
            let mut seen = sights.get(&key).filter(|seen| seen.stamp == stamp).unwrap_or_default();
            seen.views.retain(|view| state.holds(view.at, within));
            (key, Seen { stamp, ..seen })
        }));
        // Another part of the file, or a file that is new to the agent, may only look the same.
        let overlaps = |view: &&View| {
            let spans = view.span.as_ref().zip(span.as_ref());
            spans.is_none_or(|(a, b)| a.start < b.end && b.start < a.end)
        };
        let are_known = earlier.iter().all(|(_, seen)| !seen.views.is_empty());
        let views = earlier.iter().filter(|_| are_known).flat_map(|(_, seen)| &seen.views);
        let texts = Vec::from_iter(views.filter(overlaps).map(|view| view.lines.as_slice()));
        Some(Comparison { runs: repeated_runs(&lines, &texts), earlier, span, lines })
    }

    /// Remembers a result that rules have compared, less the lines in `gaps`. With no `gaps` the agent
    /// was shown something else. Says whether anything is remembered.
    pub(super) fn remember(&self, gaps: Option<&[Range<usize>]>, tokens: u64) -> Option<()> {
        let sights = self.sights()?;
        let at = || Some(self.counted_state()?.position(tokens));
        let run = self.beside_last_run.get().and_then(Option::as_ref);
        let run = run.filter(|_| gaps.is_some_and(<[_]>::is_empty));
        if let Some(run) = run {
            let views = vec![View { at: at()?, span: None, lines: run.lines.clone() }];
            sights.set(&self.run_key(), &Seen { views, ..Seen::default() }, self.event.time);
        } else if self.with_state(|state| state.has_sights)? && !self.is_echo() {
            sights.forget(&self.run_key());
        }
        let Some((reads, gaps)) = self.compared_reads().zip(gaps) else { return run.map(drop) };
        let (at, text) = (at()?, self.call.text.as_deref()?);
        // Who asks for the numbers needs them, so a numbered listing stands for a plain one only.
        let forms = [reads.lines.clone()].into_iter().chain(unnumbered_hashes(text));
        let views = Vec::from_iter(forms.map(|mut lines| {
            for gap in gaps {
                lines.get_mut(gap.clone()).unwrap_or_default().fill(0);
            }
            View { at, span: reads.span.clone(), lines }
        }));
        for (key, seen) in &reads.earlier {
            let mut seen = Seen { owes_whole: !gaps.is_empty(), ..seen.clone() };
            let shown = views.iter().filter(|view| view.lines.iter().any(|line| *line != 0));
            shown.for_each(|view| seen.add(view.clone()));
            sights.set(key, &seen, self.event.time);
        }
        Some(())
    }

    /// Keeps what was seen of a file across an edit that a tool makes, since the agent knows what
    /// that does. An edit that changes nothing has failed, and the agent then needs a fresh look.
    pub(super) fn follow_edits(&self, summaries: &[ActionSummary]) -> Option<()> {
        let edits = summaries.iter().filter(|it| is_edit(it) && it.via != Via::Shell);
        for path in edits.filter_map(|edit| edit.path.as_deref()) {
            let (sights, now) = (self.sights()?, stamp(path));
            let mut seen = sights.get(path).unwrap_or_default();
            seen.owes_whole = seen.stamp == now;
            if self.call.event.is_call() {
                seen.views.retain(|_| seen.stamp == now);
            } else if let Some(written) = self.written(path) {
                seen.views = vec![written];
            }
            seen.views.iter_mut().for_each(|view| view.span = None);
            sights.set(path, &Seen { stamp: now, ..seen }, self.event.time);
        }
        Some(())
    }

    /// The whole text that the call gave the file at `path`, once some rule has use for it.
    fn written(&self, path: &str) -> Option<View> {
        let text = self.call.requests.iter().find_map(|request| match request {
            Request::Write { path: named, content, replaces: true } => {
                (paths::join(&self.call.cwd, named) == path).then_some(content)
            }
            _ => None,
        })?;
        let lines = Some(line_hashes(text)).filter(|it| it.len() <= MAX_LINES)?;
        let at = self.counted_state().filter(|state| state.has_sights)?.position(0);
        (self.call.outcome.failed != Some(true)).then_some(View { at, span: None, lines })
    }

    /// The state with the harness's latest count, which may show that the context has lost something.
    fn counted_state(&self) -> Option<State> {
        let mut state = self.with_state(State::clone)?;
        self.measured().inspect(|size| state.measure(size.tokens, None));
        Some(state)
    }

    /// None where a script gets the results, since the model may never see them.
    fn sights(&self) -> Option<Sights> {
        let session = &self.event.session;
        let id = session.id.as_deref().filter(|_| !self.event.host.feeds_a_script())?;
        Sights::of(id, session.agent.as_deref(), self.machine)
    }

    fn run_key(&self) -> String {
        format!("{:08x} in {}", self.call_hash(), self.call.cwd)
    }
}

fn stamp(path: &str) -> u32 {
    State::hash(std::fs::metadata(path).ok().map(|it| (it.len(), it.modified().ok())))
}

/// The lines of the file that `read` shows, if the call tells.
fn span(read: &ActionSummary) -> Option<Range<u64>> {
    match read.range {
        Some(tg_judge::Range::Lines { skip, count }) => {
            Some(skip..count.map_or(u64::MAX, |count| skip.saturating_add(count)))
        }
        None if read.output == Output::Shown => Some(0..u64::MAX),
        _ => None,
    }
}
