//! The `breaker.*` facts.

use std::cell::{Cell, RefCell};

use tg_judge::{Call, Question, Testimony, Witness};
use tg_policy::{Fact, Machine, paths};
use tg_repo::Repo;

use crate::state::Head;
use crate::store::Store;
use crate::streak::Streak;

/// Tells rules about the breaker of the project that a call acts in. It reads one line of one
/// file, and only when a rule needs it.
pub struct Watch<'m> {
    machine: &'m Machine,
    known: RefCell<Option<(String, Head)>>,
    was_asked: Cell<bool>,
}

impl<'m> Watch<'m> {
    /// A watch on this machine's breakers.
    pub fn new(machine: &'m Machine) -> Self {
        Self { machine, known: RefCell::default(), was_asked: Cell::new(false) }
    }

    /// Whether any rule has asked. If none has, the call is nothing to the breaker, or it is off.
    pub fn was_asked(&self) -> bool {
        self.was_asked.get()
    }
}

impl Witness for Watch<'_> {
    fn testify(&self, fact: Fact, question: &Question<'_>) -> Option<Testimony> {
        fact.name().strip_prefix("breaker.")?;
        self.was_asked.set(true);
        // Without a state to show them, these are only ever measured.
        let is_kept = !matches!(
            fact,
            Fact::BreakerAfter
                | Fact::BreakerStuck
                | Fact::BreakerStreak
                | Fact::BreakerRepeats
                | Fact::BreakerStalled
                | Fact::BreakerPattern
        );
        let root = is_kept.then(|| {
            root_of(question.call(), question.project(), question.path(), self.machine)
        })??;
        let mut known = self.known.borrow_mut();
        if known.as_ref().is_none_or(|(known, _)| *known != root) {
            let head = Store::of(&root, self.machine).ok()?.head();
            *known = Some((root, head));
        }
        of_head(fact, &known.as_ref()?.1)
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

fn text(text: &str) -> Testimony {
    Testimony::Texts(vec![text.to_owned()])
}

fn of_head(fact: Fact, head: &Head) -> Option<Testimony> {
    Some(match fact {
        Fact::BreakerState => text(head.circuit().word()),
        Fact::BreakerRisk => text(head.risk().word()),
        Fact::BreakerCause => text(head.trip.as_ref()?.reasons.first()?),
        Fact::BreakerCommand => text(head.failing.as_ref()?),
        Fact::BreakerWarned => Testimony::Bool(head.warned),
        Fact::BreakerFlipFlop => text(head.flip_flop.as_ref()?),
        Fact::BreakerHotspot => text(head.hotspot.as_ref()?),
        _ => return None,
    })
}

/// The facts just after an edit or a failing run has been recorded.
pub(crate) struct Measures<'m> {
    pub head: Head,
    /// The streak that a run has added to, or `None` after an edit.
    pub streak: Option<&'m Streak>,
    pub is_stuck: bool,
}

impl Witness for Measures<'_> {
    fn testify(&self, fact: Fact, _: &Question<'_>) -> Option<Testimony> {
        Some(match fact {
            Fact::BreakerAfter => text(if self.streak.is_some() { "run" } else { "edit" }),
            Fact::BreakerStuck => Testimony::Bool(self.is_stuck),
            Fact::BreakerStreak => Testimony::Number(self.streak?.length),
            Fact::BreakerRepeats => Testimony::Number(self.streak?.repeats),
            Fact::BreakerStalled => Testimony::Number(self.streak?.stalled),
            Fact::BreakerPattern => text(self.streak?.pattern().word()),
            _ => return of_head(fact, &self.head),
        })
    }
}
