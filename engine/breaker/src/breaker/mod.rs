//! One project's breaker: every way to read or change its state.

pub mod edits;
pub mod runs;

mod checkpoints;
mod migration;
mod rollback;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use tg_judge::{Finding, Judge};
use tg_policy::{Decision, Policy, SettingsError};
use tg_repo::Repo;
use tg_snapshot::{SessionKey, Timeline};

use crate::dead_end::DeadEnd;
use crate::error::{Error, Result};
use crate::facts::{self, Measures};
use crate::gauge::{Circuit, Trip};
use crate::history::named;
use crate::recent::{keep_last, now};
use crate::settings::{Settings, brief};
use crate::state::State;
use crate::status::{Compaction, Reset, Status};
use crate::store::Store;
use crate::track::Track;
use crate::{caller, expiry, retries};

const MAX_HYPOTHESES: usize = 20;
const MAX_HYPOTHESIS_CHARACTERS: usize = 1000;
const DAY_MS: i64 = 24 * 60 * 60 * 1000;
/// How long one operation may wait for git and for other processes, unless told otherwise.
const PATIENCE: Duration = Duration::from_secs(120);

/// The breaker of one working tree.
pub struct Breaker<'j> {
    judge: &'j Judge,
    policy: Rc<Policy>,
    /// Read when the state is first needed, which most calls never get to.
    settings: OnceCell<Settings>,
    root: String,
    repo: Option<Repo>,
    store: Store,
    timeline: OnceCell<Option<Timeline>>,
    deadline: Option<Instant>,
    /// Whom it acts for. With none, it reports on the gravest session and resets them all.
    session: Option<SessionKey>,
}

impl<'j> Breaker<'j> {
    /// The breaker of the project whose resolved root is `root`.
    pub fn new(judge: &'j Judge, policy: Rc<Policy>, root: &str) -> Result<Self> {
        let machine = judge.library().machine();
        let store = Store::of(root, machine)?;
        let repo = expiry::repository_at(root, machine);
        Ok(Self {
            judge,
            policy,
            settings: OnceCell::new(),
            root: root.to_owned(),
            repo,
            store,
            timeline: OnceCell::new(),
            deadline: None,
            session: None,
        })
    }

    /// The same, giving up on git and on locks once `time` has passed.
    #[must_use]
    pub fn within(self, time: Duration) -> Self {
        Self { deadline: Some(Instant::now() + time), ..self }
    }

    /// The same, acting for `session`.
    #[must_use]
    pub fn of(self, session: Option<SessionKey>) -> Self {
        Self { session, ..self }
    }

    /// The same, acting for the session that is running a line with the words of `command`, if one is.
    #[must_use]
    pub fn of_caller(self, command: &str) -> Self {
        Self { session: caller::find(&self.store, command), ..self }
    }

    /// Lets the processes of `line`, which its session is about to run, find that session.
    pub fn start_line(&self, line: &str) -> Result<()> {
        self.session.map_or(Ok(()), |session| caller::enter(&self.store, session, line))
    }

    /// Ends that.
    pub fn end_line(&self) {
        self.session.into_iter().for_each(|session| caller::leave(&self.store, session));
    }

    /// The project's root.
    pub fn root(&self) -> &str {
        &self.root
    }

    /// The judge that it asks.
    pub fn judge(&self) -> &'j Judge {
        self.judge
    }

    /// The policy that it goes by.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Whether anything has been recorded for this project.
    pub fn has_state(&self) -> bool {
        self.store.folder.is_dir()
    }

    fn settings(&self) -> Result<&Settings> {
        if let Some(settings) = self.settings.get() {
            return Ok(settings);
        }
        // A limit with a mistake has no value. Its built-in one stands in, so the breaker goes on.
        let settings = self.policy.settings().or_else(|_| {
            let built_in = self.judge.library().builtin().policy().provide::<Settings>();
            built_in.merge(self.policy.provide::<Settings>()).extract().map_err(SettingsError::from)
        })?;
        Ok(self.settings.get_or_init(|| settings))
    }

    fn brief(&self, text: &str, characters: usize) -> String {
        brief(text, characters, &self.policy)
    }

    fn is_rehearsal(&self) -> bool {
        self.judge.library().machine().is_rehearsal()
    }

    fn deadline(&self) -> Instant {
        self.deadline.unwrap_or_else(|| Instant::now() + PATIENCE)
    }

    fn path(&self, file: &str) -> PathBuf {
        Path::new(&self.root).join(file)
    }

    /// The state, less a problem that nobody has worked on for long. A damaged one starts afresh.
    fn load(&self) -> Result<State> {
        let (mut state, settings) = (self.store.load()?.unwrap_or_default(), self.settings()?);
        for track in &mut state.tracks {
            let idle = now().saturating_sub(track.gauge.active.min(state.head.active));
            if idle > settings.breaker_memory_ms.0 && track.gauge.circuit() != Circuit::Open {
                track.close();
                track.assess(settings);
            }
        }
        state.enter_gravest(self.session);
        Ok(state)
    }

    /// Turns to the track of its session, or else of `likely`, to record something in it.
    fn record_in(&self, state: &mut State, likely: SessionKey) {
        state.enter(self.session.unwrap_or(likely));
        state.track.gauge.active = now();
    }

    /// Lets `change` work on the state while no other process can.
    fn update<T>(&self, change: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        let lock = self.store.lock(self.deadline())?;
        let mut state = self.load()?;
        let is_first_today = state.head.active / DAY_MS != now() / DAY_MS;
        state.root.clone_from(&self.root);
        let outcome = change(&mut state)?;
        state.head.active = now();
        state.settle(self.settings()?);
        self.store.save(&mut state)?;
        drop(lock);
        if is_first_today {
            expiry::forget_idle_projects(self.judge.library().machine());
        }
        Ok(outcome)
    }

    /// What the `trip` and `note` rules say of `measures`.
    fn hear(&self, measures: &Measures<'_>) -> Vec<Finding> {
        if measures.gauge.circuit() == Circuit::Open {
            return Vec::new();
        }
        facts::hear(self.judge, &self.root, None, measures, &[&measures.gauge])
    }

    /// Opens the breaker if any of `effects` says so. Otherwise gives their notes.
    fn heed(
        &self,
        state: &mut State,
        mut effects: Vec<Finding>,
    ) -> Result<(Option<DeadEnd>, Vec<Finding>)> {
        let dead_end = self.open(state, &effects)?;
        effects.retain(|it| match it.decision {
            Decision::Trip => self.is_rehearsal(),
            decision => decision == Decision::Note && dead_end.is_none(),
        });
        Ok((dead_end, effects))
    }

    /// Opens the breaker if any of `effects` says so.
    fn open(&self, state: &mut State, effects: &[Finding]) -> Result<Option<DeadEnd>> {
        let trips = effects.iter().filter(|effect| effect.decision == Decision::Trip);
        let reasons: Vec<_> = trips.map(|it| format!("{} [{}]", it.reason, it.rule)).collect();
        if reasons.is_empty() || state.track.gauge.circuit() == Circuit::Open {
            return Ok(None);
        }
        // The recorded agent never saw the breaker, so it could not reset it. The trip is only told.
        if self.is_rehearsal() {
            state.track.close();
            return Ok(None);
        }
        let until = now().saturating_add(self.settings()?.cooldown_ms.0);
        let command = state.track.streaks.last().map(|streak| streak.command.clone());
        state.trips += 1;
        state.track.gauge.trip = Some(Trip { until, command, reasons, number: Some(state.trips) });
        state.track.gauge.warned = false;
        let retreat = self.retreat(state)?;
        let dead_end = DeadEnd::of(state, retreat, self.settings()?);
        dead_end.save(state.trips, &self.store)?;
        Ok(Some(dead_end))
    }

    /// Opens the breaker for the `trip` rules among `effects`, which matched a call or an event.
    pub fn trip(&self, effects: &[Finding]) -> Result<Option<DeadEnd>> {
        self.update(|state| {
            self.record_in(state, SessionKey::UNKNOWN);
            self.open(state, effects)
        })
    }

    /// The user has made a new request, so the session's edits pass and count afresh.
    pub fn prompt(&self) -> Result<()> {
        let mut gauges = self.store.head().gauges.into_iter().filter(|it| it.binds(self.session));
        if !gauges.any(|it| it.trip.is_some() || it.flip_flop.is_some() || !it.awaited.is_empty()) {
            return Ok(());
        }
        self.update(|state| {
            state.all().filter(|it| it.gauge.binds(self.session)).for_each(Track::restart);
            Ok(())
        })
    }

    /// Closes the breaker and starts counting afresh.
    ///
    /// # Errors
    /// The hypothesis is too short or was given before, or the state cannot be kept.
    pub fn reset(&self, hypothesis: Option<&str>) -> Result<Reset> {
        let hypothesis = hypothesis.map(|text| self.brief(text, MAX_HYPOTHESIS_CHARACTERS));
        let least = self.settings()?.min_hypothesis_chars.0;
        if hypothesis.as_ref().is_some_and(|it| it.chars().count() < least) {
            let reason = format!(
                "a hypothesis needs {least} characters or more: say what causes the failure"
            );
            return Err(Error::Refused(reason));
        }
        self.update(|state| {
            let from = state.track.gauge.circuit();
            if let Some(hypothesis) = &hypothesis {
                if from != Circuit::Closed && state.hypotheses.iter().any(|it| it.eq_ignore_ascii_case(hypothesis)) {
                    let reason = "that hypothesis was tried before, and the breaker opened again: give a new one";
                    return Err(Error::Refused(reason.to_owned()));
                }
                state.hypotheses.push(hypothesis.clone());
                keep_last(&mut state.hypotheses, MAX_HYPOTHESES);
            }
            let latest = state.trips;
            for track in state.all().filter(|it| it.gauge.binds(self.session)) {
                if let Some(number) = track.gauge.trip.as_ref().map(|it| it.number.unwrap_or(latest))
                    && let Some(dead_end) = DeadEnd::load(number, &self.store)
                {
                    DeadEnd { hypothesis: hypothesis.clone(), ..dead_end }.save(number, &self.store)?;
                }
                track.close();
            }
            retries::forget(&self.root, self.session, self.judge.library().machine());
            Ok(Reset { from, to: Circuit::Closed, hypothesis })
        })
    }

    /// The breaker as it is now.
    pub fn status(&self) -> Result<Status> {
        let mut warnings = self.policy.root().warnings.clone();
        warnings
            .extend(self.awaits_trust()?.map(|why| format!("automatic rollback is off: {why}")));
        if self.store.load()?.is_none() {
            warnings.push("the breaker's state was damaged, so it starts afresh".to_owned());
        }
        let unmoved = self.migrate().err();
        warnings.extend(unmoved.map(|cause| format!("older checkpoints cannot be moved: {cause}")));
        let state = self.load()?;
        let (touched, checkpoint) =
            (self.touched(&state), self.way_back(&state).map(|it| it.checkpoint));
        Ok(Status::of(&state, touched, checkpoint, self.repo.is_some(), warnings, self.settings()?))
    }

    /// The newest `count` dead ends, newest first.
    pub fn dead_ends(&self, count: usize) -> Result<Vec<DeadEnd>> {
        let trips = (1..=self.load()?.trips).rev().take(count);
        Ok(trips.filter_map(|trip| DeadEnd::load(trip, &self.store)).collect())
    }

    /// The folded rounds, and the others whole. Empty before the first run.
    pub fn history(&self) -> Result<String> {
        Ok(self.load()?.history.text())
    }

    /// Folds every round but the newest.
    pub fn compact(&self) -> Result<Compaction> {
        self.update(|state| {
            state.history.compact();
            let text = self.summary(state)?;
            let (tokens_before, tokens_after) =
                (state.history.whole_tokens(), tg_tokens::estimate(&text));
            Ok(Compaction { text, tokens_before, tokens_after })
        })
    }

    /// For a new context: what was tried, the open problem and the last dead end.
    pub fn reminder(&self) -> Result<Option<String>> {
        let mut state = self.load()?;
        if state.track.gauge.failing.is_none() {
            state.enter_gravest(None);
        }
        let (gauge, mut text) = (&state.track.gauge, self.summary(&state)?);
        if gauge.trip.is_some() && !gauge.binds(self.session) {
            text += "\nThat was another session. This one's edits pass.";
        }
        if let Some(dead_end) = DeadEnd::load(state.trips, &self.store) {
            let tried = dead_end
                .rejected_approaches
                .iter()
                .map(|it| format!("{} at {}", it.approach, it.location));
            let tried = Some(named(&tried.collect::<Vec<_>>())).filter(|it| !it.is_empty());
            text += &format!(
                "\nLast dead end: {}",
                dead_end.reasons.first().map_or("", String::as_str)
            );
            text.extend(tried.map(|it| format!(" Rejected: {it}.")));
            text.extend(dead_end.hypothesis.map(|it| format!(" Hypothesis since: {it}")));
        }
        Ok((gauge.failing.is_some() || gauge.trip.is_some()).then_some(text))
    }

    fn summary(&self, state: &State) -> Result<String> {
        let mut text = state.history.summary(self.settings()?.memory_token_budget.0 as u64);
        text += &format!("Status: {}.", state.track.gauge.circuit().name());
        if let Some(streak) = state.track.streaks.last() {
            text += &format!(" Error: {}", streak.last.error);
            if !streak.last.tests.is_empty() {
                text += &format!("\nFailing: {}", named(&streak.last.tests));
            }
        }
        Ok(text)
    }
}
