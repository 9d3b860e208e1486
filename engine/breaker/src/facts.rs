//! The `breaker.*` facts.

use std::cell::{Cell, OnceCell, RefCell};

use tg_base::{Machine, paths};
use tg_judge::{Call, FactQuery, FactSource, FactValue, Finding, Judge, Request};
use tg_policy::{Decision, EventKind, Fact};
use tg_repo::Repo;
use xxhash_rust::xxh3::xxh3_64;

use crate::caller;
use crate::gauge::Gauge;
use crate::retries::{Retries, Sender};
use crate::run::Run;
use crate::store::Store;
use crate::streak::Streak;

/// Tells rules about the breaker of the project that a call acts in. It reads one line of one
/// file, and only when a rule needs it.
pub struct BreakerFacts<'m> {
    machine: &'m Machine,
    sender: Sender<'m>,
    /// The words by which the session that started this process is found.
    command: Option<&'m str>,
    known: RefCell<Option<(String, Gauge)>>,
    failures: OnceCell<u64>,
    was_asked: Cell<bool>,
    is_open_elsewhere: Cell<bool>,
}

impl<'m> BreakerFacts<'m> {
    /// A watch on this machine's breakers, which is bound by the trip of any session.
    pub fn new(machine: &'m Machine) -> Self {
        Self::of(Sender::default(), machine)
    }

    /// A watch for the calls of `sender`.
    pub fn of(sender: Sender<'m>, machine: &'m Machine) -> Self {
        Self {
            machine,
            sender,
            command: None,
            known: RefCell::default(),
            failures: OnceCell::new(),
            was_asked: Cell::new(false),
            is_open_elsewhere: Cell::new(false),
        }
    }

    /// A watch for the session that is running a line with the words of `command`, if one is.
    pub fn of_caller(command: &'m str, machine: &'m Machine) -> Self {
        Self { command: Some(command), ..Self::new(machine) }
    }

    /// Whether any rule has asked. If none has, the call is nothing to the breaker, or it is off.
    pub fn was_asked(&self) -> bool {
        self.was_asked.get()
    }

    /// Whether a rule has asked for the state while another session's breaker is open.
    pub fn is_open_elsewhere(&self) -> bool {
        self.is_open_elsewhere.get()
    }

    /// Whether a pass of `run` in the project at `root` would change anything.
    pub fn awaits(&self, run: &Run, root: &str) -> bool {
        let gauges = Store::of(root, self.machine).map(|it| it.head().gauges).unwrap_or_default();
        gauges.iter().any(|it| it.awaited.contains(&xxh3_64(run.name().as_bytes())))
    }

    fn gauge_fact(&self, fact: Fact, query: &FactQuery<'_>) -> Option<FactValue> {
        let root = root_of(query.call(), query.project(), query.path(), self.machine)?;
        let mut known = self.known.borrow_mut();
        if known.as_ref().is_none_or(|(known, _)| *known != root) {
            let store = Store::of(&root, self.machine).ok()?;
            let session = self.sender.session.or_else(|| caller::find(&store, self.command?));
            let head = store.head();
            let mut others = head.gauges.iter().filter(|it| !it.binds(session));
            self.is_open_elsewhere.set(others.any(|it| it.trip.is_some()));
            let own = head.gauge(session);
            // A new context may be taking up the problem of an earlier session.
            let is_start =
                matches!(query.call().event, EventKind::SessionStart | EventKind::Compact);
            let failing =
                own.failing.clone().or_else(|| is_start.then(|| head.gauge(None).failing)?);
            *known = Some((root, Gauge { failing, ..own }));
        }
        of_gauge(fact, &known.as_ref()?.1)
    }
}

impl FactSource for BreakerFacts<'_> {
    fn value_of(&self, fact: Fact, query: &FactQuery<'_>) -> Option<FactValue> {
        fact.name().strip_prefix("breaker.")?;
        self.was_asked.set(true);
        match fact {
            Fact::BreakerFailures if query.call().event.is_call() => {
                let retries = || Retries::of(query.call(), self.sender, self.machine);
                let count = || retries().map_or(0, |it| it.failures(query.policy()));
                Some(FactValue::Number(*self.failures.get_or_init(count)))
            }
            Fact::BreakerState
            | Fact::BreakerRisk
            | Fact::BreakerCause
            | Fact::BreakerCommand
            | Fact::BreakerWarned
            | Fact::BreakerFlipFlop
            | Fact::BreakerHotspot => self.gauge_fact(fact, query),
            // The others are only ever measured.
            _ => None,
        }
    }
}

/// The root of the working tree whose breaker governs `path`, or `call` if there is no path: the
/// one that the agent is in, else the session's `project`. A path outside both has none.
pub fn root_of(
    call: &Call,
    project: &str,
    path: Option<&str>,
    machine: &Machine,
) -> Option<String> {
    let nearest = || {
        let cwd = std::fs::canonicalize(&call.cwd).ok()?;
        let repo = Repo::discover(&paths::portable(cwd.to_str()?), None, None)?;
        let is_project = repo.root() != "/" && Some(repo.root()) != machine.home().as_deref();
        is_project.then(|| repo.root().to_owned())
    };
    let nearest = (call.cwd != project).then(nearest).flatten();
    let mut roots = nearest.into_iter().chain([project.to_owned()]);
    roots.find(|root| path.is_none_or(|path| paths::below(path, root).is_some()))
}

fn text(text: &str) -> FactValue {
    FactValue::Texts(vec![text.to_owned()])
}

fn of_gauge(fact: Fact, gauge: &Gauge) -> Option<FactValue> {
    Some(match fact {
        Fact::BreakerState => text(gauge.circuit().word()),
        Fact::BreakerRisk => text(gauge.risk().word()),
        Fact::BreakerCause => text(gauge.trip.as_ref()?.reasons.first()?),
        Fact::BreakerCommand => text(gauge.failing.as_ref()?),
        Fact::BreakerWarned => FactValue::Bool(gauge.warned),
        Fact::BreakerFlipFlop => text(gauge.flip_flop.as_ref()?),
        Fact::BreakerHotspot => text(gauge.hotspot.as_ref()?),
        _ => return None,
    })
}

impl FactSource for Gauge {
    fn value_of(&self, fact: Fact, _: &FactQuery<'_>) -> Option<FactValue> {
        of_gauge(fact, self)
    }
}

/// What an edit or a run shows of a loop to come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sign {
    Repeat,
    Rework,
    Stall,
}

/// The facts just after an edit or a failing run has been recorded.
pub(crate) struct Measures<'m> {
    pub gauge: Gauge,
    /// The streak that a run has added to, or `None` after an edit.
    pub streak: Option<&'m Streak>,
    pub is_stuck: bool,
    pub sign: Option<Sign>,
    /// How many signs there were before.
    pub signs: u64,
    /// The failures alike with no edit between, unless a hook counts them.
    pub failures: Option<u64>,
}

impl FactSource for Measures<'_> {
    fn value_of(&self, fact: Fact, _: &FactQuery<'_>) -> Option<FactValue> {
        Some(match fact {
            Fact::BreakerAfter => text(if self.streak.is_some() { "run" } else { "edit" }),
            Fact::BreakerStuck => FactValue::Bool(self.is_stuck),
            Fact::BreakerStreak => FactValue::Number(self.streak?.length),
            Fact::BreakerRepeats => FactValue::Number(self.streak?.repeats),
            Fact::BreakerStalled => FactValue::Number(self.streak?.stalled()),
            Fact::BreakerPattern => text(self.streak?.pattern().word()),
            Fact::BreakerSign => text(match self.sign? {
                Sign::Repeat => "repeat",
                Sign::Rework => "rework",
                Sign::Stall => "stall",
            }),
            Fact::BreakerFailures => FactValue::Number(self.failures?),
            Fact::BreakerSigns => FactValue::Number(self.signs),
            _ => return of_gauge(fact, &self.gauge),
        })
    }
}

/// One number, and whether a rule wanted it.
struct Count(Fact, u64, Cell<bool>);

impl FactSource for Count {
    fn value_of(&self, fact: Fact, _: &FactQuery<'_>) -> Option<FactValue> {
        self.2.set(self.2.get() || fact == self.0);
        (fact == self.0).then_some(FactValue::Number(self.1))
    }
}

/// The notes on a command that has now failed alike `count` times, in `directory`. `None` if no
/// rule goes by that.
pub fn notes_on_failures(judge: &Judge, directory: &str, count: u64) -> Option<Vec<Finding>> {
    notes_on(judge, directory, &Count(Fact::BreakerFailures, count, Cell::new(false)))
}

/// The same for a call that has been refused `count` times.
pub fn notes_on_refusals(judge: &Judge, directory: &str, count: u64) -> Option<Vec<Finding>> {
    notes_on(judge, directory, &Count(Fact::BreakerRefusals, count, Cell::new(false)))
}

fn notes_on(judge: &Judge, directory: &str, count: &Count) -> Option<Vec<Finding>> {
    let mut effects = hear(judge, directory, None, count, &[]);
    effects.retain(|it| it.decision == Decision::Note);
    count.2.get().then_some(effects)
}

/// What the rules say of `measured`, as a result in `directory` or else as a write of `file`. A
/// note that `known` is enough for belongs to the real call, and is left out.
pub fn hear(
    judge: &Judge,
    directory: &str,
    file: Option<&str>,
    measured: &dyn FactSource,
    known: &[&dyn FactSource],
) -> Vec<Finding> {
    let write = |path: &str| Request::Write {
        path: path.to_owned(),
        content: String::new(),
        replaces: false,
    };
    let (event, requests) = (
        if file.is_some() { EventKind::Call } else { EventKind::Result },
        Vec::from_iter(file.map(write)),
    );
    let call = Call { event, requests, cwd: directory.to_owned(), ..Call::default() };
    let mut effects = judge.judge_with(&call, &[measured]).verdict.effects;
    if effects.iter().any(|it| it.decision == Decision::Note) {
        let anyway = judge.judge_with(&call, known).verdict.effects;
        effects.retain(|it| {
            it.decision != Decision::Note || anyway.iter().all(|other| other.rule != it.rule)
        });
    }
    effects
}
