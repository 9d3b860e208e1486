//! Keeping work before a call, and noticing afterwards what has vanished.
//!
//! Nothing here refuses anything. What goes wrong is told to the user, and the call goes on.

mod facts;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::Instant;

use tg_base::Machine;
use tg_breaker::{Breaker, brief, root_of};
use tg_judge::{Call, Evaluation, Judge, Reach, Request, Verdict};
use tg_policy::{Change, Decision, EventKind, Policy};
use tg_snapshot::{Intent, Named, News, SessionKey, Settings, Timeline};
use xxhash_rust::xxh3::xxh3_64;

use self::facts::Told;
pub(crate) use self::facts::UndoFacts;
use crate::event::Event;
use crate::outcome::contained;

const MAX_LABEL_CHARACTERS: usize = 200;
/// A message names no more files than this in a command.
const MAX_PATHS: usize = 3;

/// Whether the call with this label seems to run `tg undo`, which then acts for its session.
pub fn runs_undo(label: &str) -> bool {
    tg_breaker::starts_tg(label) && label.contains(" undo")
}

fn settings(judge: &Judge, policy: &Policy) -> Settings {
    Settings::of(policy, &judge.library().builtin().policy())
}

/// The timeline of the project that `call` acts in, within a hook's time, unless keeping is off.
fn timeline_for(
    call: &Call,
    project: &str,
    settings: Settings,
    machine: &Machine,
) -> Option<Timeline> {
    if settings.max_bytes == 0 || machine.is_rehearsal() {
        return None;
    }
    let (root, deadline) =
        (root_of(call, project, None, machine)?, Instant::now() + settings.patience);
    Some(Timeline::new(&root, settings, machine)?.until(deadline))
}

/// The timeline of `breaker`'s project, as a person in `directory` means it.
pub(crate) fn open(
    breaker: &Breaker<'_>,
    directory: &Path,
) -> Result<Option<Timeline>, tg_breaker::Error> {
    breaker.migrate()?;
    let (judge, machine) = (breaker.judge(), breaker.judge().library().machine());
    let at = |root: &str| Timeline::new(root, settings(judge, breaker.policy()), machine);
    // Without git, only the hook knows where the session began.
    let is_repository = Path::new(breaker.root()).join(".git").exists();
    let here = tg_base::paths::of(&directory.canonicalize()?);
    let mut above = tg_base::paths::ancestors(&here).filter(|_| !is_repository).filter_map(at);
    Ok(above.find(Timeline::exists).or_else(|| at(breaker.root())))
}

/// Keeps the work that one judged event puts at risk.
pub(crate) struct Keeper<'k> {
    pub judge: &'k Judge,
    pub event: &'k Event<'k>,
    pub evaluation: &'k Evaluation,
}

impl Keeper<'_> {
    /// Begins a call, unless it is refused. `rewritten` is the command line that will run instead.
    pub fn begin(&self, verdict: &mut Verdict, rewritten: Option<&str>) {
        let is_refused = self.event.can.turns_down(verdict);
        if self.event.call.event.is_call() && self.evaluation.reach != Reach::Nothing && !is_refused
        {
            let is_asked = verdict.finding.as_ref().is_some_and(|it| it.decision == Decision::Ask);
            self.keep(verdict, |timeline| {
                if !timeline.exists() {
                    // Older checkpoints come before this call. `tg breaker` reports a failure.
                    let breaker =
                        Breaker::new(self.judge, self.evaluation.policy.clone(), timeline.root());
                    _ = breaker
                        .and_then(|it| it.within(timeline.settings().patience / 2).migrate());
                }
                timeline.begin(Intent { is_asked, ..self.intent(rewritten) })
            });
        }
    }

    /// Ends the call that a result is of, or all of a session's calls at a prompt.
    pub fn end(&self, verdict: &mut Verdict) {
        match self.event.call.event {
            EventKind::Result if self.evaluation.reach != Reach::Nothing => {
                let has_failed = self.event.call.outcome.failed == Some(true);
                let end = |it: &Timeline| it.end(self.session(), self.key(None), has_failed);
                self.keep(verdict, |timeline| Ok(end(timeline)?.unwrap_or_default()));
            }
            EventKind::Prompt if self.event.session.agent.is_none() => {
                self.keep(verdict, |timeline| timeline.settle(self.session()));
            }
            _ => {}
        }
    }

    /// Takes `step`, and adds to `verdict` what the rules say of its news.
    fn keep(
        &self,
        verdict: &mut Verdict,
        step: impl FnOnce(&Timeline) -> tg_snapshot::Result<News>,
    ) {
        let (call, Evaluation { policy, project, .. }) = (&self.event.call, self.evaluation);
        let notes = contained(|| {
            let (settings, machine) =
                (settings(self.judge, policy), self.judge.library().machine());
            let timeline =
                timeline_for(call, project.as_ref()?, settings, machine)?.at(self.event.time);
            let news = step(&timeline).unwrap_or_else(|cause| News {
                unkept: vec![format!("the project's uncommitted work ({cause})")],
                ..News::default()
            });
            let (number, vanished) = news.vanished.unwrap_or_default();
            let is_plain =
                |file: &String| file.len() < 100 && file.bytes().all(|it| it.is_ascii_graphic());
            let can_name = call.cwd == timeline.root()
                && vanished.len() <= MAX_PATHS
                && vanished.iter().all(is_plain);
            let told = Told { number, can_name, vanished, unkept: news.unkept };
            let is_news = !(told.vanished.is_empty() && told.unkept.is_empty());
            is_news.then(|| tg_breaker::hear(self.judge, &call.cwd, None, &told, &[]))
        });
        let notes = notes.flatten().into_iter().flatten();
        verdict.effects.extend(notes.filter(|it| it.decision == Decision::Note));
    }

    fn session(&self) -> SessionKey {
        self.event.sender().session.unwrap_or_default()
    }

    /// What a call and its result have in common, in every harness.
    fn key(&self, rewritten: Option<&str>) -> u64 {
        let mut hasher = DefaultHasher::new();
        for request in &self.event.call.requests {
            match request {
                Request::Shell { command, .. } => rewritten.unwrap_or(command).hash(&mut hasher),
                Request::Write { path, .. } | Request::Edit { path, .. } => path.hash(&mut hasher),
                other => other.hash(&mut hasher),
            }
        }
        hasher.finish()
    }

    fn intent(&self, rewritten: Option<&str>) -> Intent {
        let (call, evaluation) = (&self.event.call, self.evaluation);
        let named = evaluation.changes.iter().flat_map(|action| {
            let how = action.change.unwrap_or(Change::Replace);
            action
                .path
                .iter()
                .chain(&action.link)
                .map(move |path| Named { path: path.clone(), how })
        });
        let label = match call.requests.as_slice() {
            [Request::Shell { command, .. }] => command,
            _ => &call.tool,
        };
        let is_command = |it: &Request| matches!(it, Request::Shell { .. } | Request::Mcp { .. });
        Intent {
            session: self.session(),
            agent: self.event.session.agent.as_ref().map_or(0, |it| xxh3_64(it.as_bytes())),
            key: self.key(rewritten),
            label: brief(label, MAX_LABEL_CHARACTERS, &evaluation.policy),
            named: named.collect(),
            is_open_ended: evaluation.reach == Reach::Unknown,
            is_tool: !call.requests.iter().any(is_command),
            is_asked: false,
            text: match call.requests.as_slice() {
                [Request::Write { content, replaces: true, .. }] => {
                    Some(xxh3_64(content.as_bytes()))
                }
                _ => None,
            },
        }
    }
}
