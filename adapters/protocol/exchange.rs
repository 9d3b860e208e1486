//! One payload's round trip: the guard's event, what the harness knows besides, and the answer.

use std::path::Path;

use serde_json::Value;
use tg_base::Machine;
use tg_guard::{
    Call, Capabilities, ContextSize, Event, EventKind, Fault, Host, LastRequest, Origin, Outcome,
    Request, SessionId,
};

use super::envelope::Envelope;
use super::field::Scope;
use super::incoming::{HarnessEvent, Incoming};
use super::replace::ResultFields;
use super::{requests, tables, usage};

/// A payload, and the row of its sender's table.
pub struct Exchange<'p> {
    pub on: HarnessEvent,
    pub(super) scope: Scope<'p>,
    pub(super) result: ResultFields<'p>,
}

impl<'p> Exchange<'p> {
    /// An exchange whose payload has not been read.
    pub fn new(on: HarnessEvent, scope: Scope<'p>) -> Self {
        Self { on, scope, result: ResultFields::default() }
    }

    /// The same for `payload` as `tg hook HARNESS` takes it. With no `harness` the sender is detected.
    pub fn of(
        payload: &'p Value,
        harness: Option<&str>,
        machine: &'p Machine,
    ) -> anyhow::Result<Self> {
        let scope = Scope::new(payload, machine);
        let addressed = harness.map(|name| tables::named(name, machine)).transpose()?;
        Ok(Self::new(HarnessEvent::of(scope, addressed, None)?, scope))
    }

    /// What the payload says. `here` gives the directory to use if it names none.
    pub fn read(&mut self, here: impl FnOnce() -> std::io::Result<String>) -> Incoming {
        let incoming;
        (incoming, self.result) = Incoming::with_result(&self.on, self.scope, here);
        incoming
    }

    /// `incoming` as the guard takes it.
    pub fn event(&self, incoming: Incoming) -> Event<'_> {
        let (row, Incoming { call, session, agent, fault }) = (&self.on.row, incoming);
        let rewrite = row.rewrite.as_ref().filter(|rewrite| self.scope.holds(&rewrite.when));
        Event {
            session: SessionId { id: session, agent, ..SessionId::default() },
            origin: self.origin(),
            can: Capabilities {
                deny: row.deny.is_some(),
                ask: row.ask.is_some(),
                approve: row.approve.is_some(),
                note: row.note.is_some(),
                rewrite: rewrite.is_some(),
                wrap: rewrite.iter().flat_map(|it| &it.wraps).any(|it| self.scope.holds(it)),
                shown_bytes: self.result.shown_bytes,
            },
            is_unattended: row.unattended.iter().any(|condition| self.scope.holds(condition)),
            parts: self.result.texts.clone(),
            faults: Vec::from_iter(fault.map(Fault::Input)),
            host: self,
            ..Event::new(call)
        }
    }

    /// `outcome` in the harness's own words.
    pub fn answer(&self, outcome: &Outcome) -> Envelope {
        Envelope::new(self, outcome)
    }

    fn origin(&self) -> Origin {
        let row = &self.on.row;
        let holds =
            |condition: &Option<_>| condition.iter().any(|condition| self.scope.holds(condition));
        let has_transcript = || {
            let path = self.on.harness.usage().and_then(|usage| self.scope.text(&usage.transcript));
            path.is_some_and(|path| Path::new(path).is_file())
        };
        if holds(&row.resumes) {
            Origin::Resumed
        } else if holds(&row.automatic) {
            Origin::Automatic
        } else if holds(&row.review) {
            Origin::Review
        } else if row.tentative && has_transcript() {
            Origin::Tentative
        } else {
            Origin::Usual
        }
    }
}

impl Host for Exchange<'_> {
    fn moves_directory(&self) -> bool {
        self.on.harness.fields().cwd_moves
    }

    fn waits_for_exit(&self) -> bool {
        HarnessEvent::usual(self.on.harness, EventKind::Result)
            .is_some_and(|it| it.row.waits_for_exit)
    }

    fn window(&self) -> Option<u64> {
        self.scope.positive(&self.on.harness.fields().window)
    }

    fn context_size(&self) -> Option<ContextSize> {
        usage::latest(self.on.harness, self.scope)
            .map(|(tokens, window)| ContextSize { tokens, window })
    }

    fn last_request(&self) -> Option<LastRequest> {
        usage::last_request(self.on.harness, self.scope)
    }

    fn max_replacement_bytes(&self) -> Option<u32> {
        match self.on.row.is {
            EventKind::Result => self.on.row.replace.as_ref()?.max_bytes,
            _ => HarnessEvent::usual(self.on.harness, EventKind::Result)?.row.replace?.max_bytes,
        }
    }

    fn may_rewrite(&self, call: &Call) -> bool {
        self.can_rewrite(call)
    }

    fn feeds_a_script(&self) -> bool {
        self.on.row.feeds_a_script.iter().any(|condition| self.scope.holds(condition))
    }

    fn renumbers(&self) -> bool {
        let first = self.result.shape.zip(self.on.row.first_line.as_ref());
        first.and_then(|(shape, at)| shape.pointer(at)).is_some_and(Value::is_u64)
    }

    fn has_scout(&self, project: &str) -> bool {
        let place = |path| self.scope.place(path, Some(project));
        self.on.harness.scouts().filter_map(place).any(|path| Path::new(&path).is_file())
    }

    fn file_contents(&self, tool: &str, arguments: &Value) -> Vec<String> {
        let requests = requests::of_family(tool, Scope::new(arguments, self.scope.machine));
        let content = |request| match request {
            Request::Write { content, .. } => vec![content],
            Request::Edit { replacements, .. } => {
                replacements.into_iter().flat_map(<[String; 2]>::from).collect()
            }
            _ => Vec::new(),
        };
        requests.into_iter().flat_map(content).collect()
    }
}
