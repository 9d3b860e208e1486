//! What goes in: something that an agent did or is about to do, and what its harness can do about it.

use jiff::Timestamp;
use tg_judge::{Call, Finding, Request, Verdict};
use tg_policy::{Class, Decision};

use crate::outcome::Fault;

/// One thing that a harness reports.
pub struct Event<'e> {
    /// Its kind, its place, and what the tool was asked to do.
    pub call: Call,
    /// The session that it belongs to.
    pub session: SessionId,
    /// When it happened.
    pub time: Timestamp,
    /// What brought it about.
    pub origin: Origin,
    /// What the harness can do in answer.
    pub can: Capabilities,
    /// Whether a question would be settled without a person, so that a call's running is no yes.
    pub is_unattended: bool,
    /// For a result that comes in several texts, those. Each is masked by itself.
    pub parts: Vec<&'e str>,
    /// What went wrong before it got here.
    pub faults: Vec<Fault>,
    /// The rest of what the harness knows.
    pub host: &'e dyn Host,
}

/// Whose event it is, and which installation of the hook has it.
#[derive(Clone, Debug, Default)]
pub struct SessionId {
    /// Without an id there is no telling one session from the next, so there is no ledger.
    pub id: Option<String>,
    /// The id of the sub-agent that acts.
    pub agent: Option<String>,
    /// Tells this installation from another that gets the same events.
    pub installation: String,
    /// The same, with the harness's name for the event, since it may report one call twice.
    pub route: String,
}

/// What brought an event about, where its kind does not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// Nothing special.
    #[default]
    Usual,
    /// A session's start that goes on with the context that it had.
    Resumed,
    /// A prompt that the harness wrote, and not the user.
    Automatic,
    /// A compaction that may not follow, and that the transcript will show if it does.
    Tentative,
    /// A call of which the harness only wants the verdict. Nothing will run.
    Review,
}

/// What a harness can do in answer to one event. Whether it can replace a result is in
/// [`Call::outcome`], since rules test it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capabilities {
    /// Refuse the call.
    pub deny: bool,
    /// Let the user decide.
    pub ask: bool,
    /// Skip its own prompt.
    pub approve: bool,
    /// Tell the model something.
    pub note: bool,
    /// Make another call in the place of the agent's.
    pub rewrite: bool,
    /// Send this command through `tg run` in that way.
    pub wrap: bool,
    /// How much of this result it shows, if that is only its start.
    pub shown_bytes: Option<usize>,
}

/// The harness's own count of its context.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ContextSize {
    /// The tokens of the latest request and its answer.
    pub tokens: u64,
    /// How many the model's context holds.
    pub window: Option<u64>,
}

/// The latest request to the model, as far as its cache is concerned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LastRequest {
    /// When it was answered.
    pub time: Timestamp,
    /// How long after that its cache is surely gone.
    pub cache_minutes: Option<u64>,
}

/// What only the program around the guard can tell or do. It is asked only when that is needed.
pub trait Host {
    /// Whether a call's directory is its own, and so does not tell the session's project.
    fn moves_directory(&self) -> bool {
        false
    }

    /// How many tokens the model's context holds, if the event says.
    fn window(&self) -> Option<u64> {
        None
    }

    /// The latest count in the harness's transcript.
    fn context_size(&self) -> Option<ContextSize> {
        None
    }

    /// The latest request in that transcript.
    fn last_request(&self) -> Option<LastRequest> {
        None
    }

    /// The longest replacement for a result that the harness passes on whole.
    fn max_replacement_bytes(&self) -> Option<u32> {
        None
    }

    /// Whether the model is shown a slow command's first output before the hook is.
    fn waits_for_exit(&self) -> bool {
        false
    }

    /// Whether this result goes to a script that the model wrote, and not to the model.
    fn feeds_a_script(&self) -> bool {
        false
    }

    /// Whether a harness that numbers this result's lines can be told where to start.
    fn renumbers(&self) -> bool {
        false
    }

    /// Whether the scout sub-agent is installed for `project`.
    fn has_scout(&self, _project: &str) -> bool {
        false
    }

    /// The arguments of an MCP tool that it would put in files.
    fn file_contents(&self, _tool: &str, _arguments: &serde_json::Value) -> Vec<String> {
        Vec::new()
    }

    /// Whether `call` can be rewritten, and that would hide it from none of the harness's own rules.
    fn may_rewrite(&self, _call: &Call) -> bool {
        true
    }

    /// Tells the user of a step that takes a while, as it happens.
    fn progress(&self, _text: &str) {}
}

/// A host with nothing to add.
impl Host for () {}

impl Event<'_> {
    /// `call` at this moment, outside any session, from a harness that can refuse, ask and tell.
    pub fn new(call: Call) -> Self {
        Self {
            call,
            session: SessionId::default(),
            time: Timestamp::now(),
            origin: Origin::Usual,
            can: Capabilities {
                deny: true,
                ask: true,
                approve: true,
                note: true,
                ..Capabilities::default()
            },
            is_unattended: false,
            parts: Vec::new(),
            faults: Vec::new(),
            host: &(),
        }
    }

    /// The same for a tool that is about to carry out `request` in the absolute directory `cwd`.
    pub fn call(cwd: &str, request: Request) -> Self {
        Self::new(Call { cwd: cwd.to_owned(), requests: vec![request], ..Call::default() })
    }

    /// The same event about another call, with no faults.
    pub(crate) fn with_call(&self, call: Call) -> Event<'_> {
        let (session, parts) = (self.session.clone(), self.parts.clone());
        Event { call, session, parts, faults: Vec::new(), ..*self }
    }

    pub(crate) fn sender(&self) -> tg_breaker::Sender<'_> {
        let SessionId { id, agent, installation, .. } = &self.session;
        let session = id.as_deref().map(tg_breaker::SessionKey::named);
        tg_breaker::Sender { session, agent: agent.as_deref(), route: installation }
    }
}

impl Capabilities {
    /// Whether `finding` is a question that the user gets to answer, in the harness or outside it.
    pub(crate) fn puts(self, finding: &Finding) -> bool {
        self.ask && finding.decision == Decision::Ask || self.needs_approval(finding)
    }

    /// Whether the harness will turn the call down without asking anyone.
    pub(crate) fn turns_down(self, verdict: &Verdict) -> bool {
        let finding = verdict.finding.as_ref();
        finding.is_some_and(|it| it.decision == Decision::Deny || self.needs_approval(it))
    }

    /// Whether `finding` is a question that the harness cannot put, and that must still stop the call.
    pub(crate) fn needs_approval(self, finding: &Finding) -> bool {
        (finding.decision, finding.class) == (Decision::Ask, Class::Safety)
            && !self.ask
            && self.deny
    }
}
