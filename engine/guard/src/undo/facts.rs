//! The `undo.*` facts.

use tg_base::Machine;
use tg_breaker::brief;
use tg_judge::{FactQuery, FactSource, FactValue, Request};
use tg_policy::Fact;
use tg_snapshot::{SessionKey, Settings, Timeline};

use super::{MAX_LABEL_CHARACTERS, runs_undo, timeline_for};
use crate::event::Event;
use crate::outcome::contained;

/// Tells rules whose work a call would discard or take back.
pub struct UndoFacts<'f> {
    machine: &'f Machine,
    session: Option<SessionKey>,
}

impl<'f> UndoFacts<'f> {
    pub fn of(event: &Event<'_>, machine: &'f Machine) -> Self {
        Self { machine, session: event.sender().session }
    }

    fn timeline(&self, query: &FactQuery<'_>) -> Option<Timeline> {
        let settings = Settings::of(query.policy(), query.policy());
        timeline_for(query.call(), query.project(), settings, self.machine)
    }

    fn is_own_work(&self, query: &FactQuery<'_>) -> Option<bool> {
        let (session, path, how) = (self.session?, query.path()?, query.change()?);
        let timeline = self.timeline(query)?;
        timeline.is_own_work(session, path, how).ok()
    }

    fn undoes_others(&self, query: &FactQuery<'_>) -> Option<bool> {
        let timeline = self.timeline(query)?;
        let session = self.session.unwrap_or_default();
        let numbers = Vec::from_iter(query.arguments().filter_map(|word| word.parse::<u64>().ok()));
        if !numbers.is_empty() {
            let mut steps = numbers.into_iter().filter_map(|number| timeline.step(number));
            return Some(steps.any(|step| step.session != session));
        }
        // With no id it takes this session's last call, if it can tell who has started it.
        let is_known = matches!(query.call().requests.as_slice(), [Request::Shell { command, .. }]
            if runs_undo(&brief(command, MAX_LABEL_CHARACTERS, query.policy())));
        Some(!is_known && timeline.steps().any(|step| step.session != session))
    }
}

impl FactSource for UndoFacts<'_> {
    fn value_of(&self, fact: Fact, query: &FactQuery<'_>) -> Option<FactValue> {
        let value = match fact {
            Fact::UndoOwnWork => contained(|| self.is_own_work(query)).flatten(),
            Fact::UndoOthers => contained(|| self.undoes_others(query)).flatten(),
            _ => return None,
        };
        Some(FactValue::Bool(value == Some(true)))
    }
}

/// What keeping the work of one call has come to.
pub struct Told {
    pub vanished: Vec<String>,
    /// The step in which they did.
    pub number: u64,
    /// Whether they can be typed as they are, from the working directory.
    pub can_name: bool,
    pub unkept: Vec<String>,
}

impl FactSource for Told {
    fn value_of(&self, fact: Fact, _: &FactQuery<'_>) -> Option<FactValue> {
        Some(FactValue::Texts(match fact {
            Fact::UndoVanished => self.vanished.clone(),
            Fact::UndoPaths if self.can_name => self.vanished.clone(),
            Fact::UndoId => return Some(FactValue::Number(self.number)),
            Fact::UndoUnkept => self.unkept.clone(),
            _ => return None,
        }))
    }
}
