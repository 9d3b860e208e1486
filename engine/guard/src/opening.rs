//! What is done once for a session: the record that it was guarded, and the checks of its policy.
//!
//! It is done again when the policy changes under the session, as it does on a switch of branch.

use tg_base::paths;
use tg_judge::Identity;
use tg_policy::Policy;
use tg_session::Memory;
use tg_session::log::{Attribution, Opening, store};

use crate::event::Event;
use crate::guard::Guard;
use crate::outcome::contained;
use crate::shed::ShedLocks;

impl Guard {
    /// Records the session if `event` is its first under `policy`, and gives what the user must be told.
    pub(crate) fn open_session(&self, event: &Event<'_>, policy: &Policy) -> Vec<String> {
        contained(|| self.is_opening(event, policy).then(|| self.record_opening(event, policy)))
            .flatten()
            .unwrap_or_default()
    }

    fn is_opening(&self, event: &Event<'_>, policy: &Policy) -> bool {
        // Without an id, a day's work in one directory stands for a session.
        let day = || format!("{} {}", event.call.cwd, event.time.strftime("%F"));
        let session = event.session.id.clone().unwrap_or_else(day);
        let topic = format!("opened {}", policy.root().provenance.version);
        !self.machine().is_rehearsal()
            && self.machine().state_dir().is_some()
            && Memory::of(&session, self.machine()).is_new(&topic)
    }

    fn record_opening(&self, event: &Event<'_>, policy: &Policy) -> Vec<String> {
        let call = &event.call;
        // A session that has left its project is still under that project's policy.
        let left = call.project.as_ref().filter(|start| paths::below(&call.cwd, start).is_none());
        let (builtin, directory) = (self.judge.library().builtin(), left.unwrap_or(&call.cwd));
        let shed = ShedLocks::find(policy, directory, builtin, self.machine());
        let by =
            Attribution::new(Identity::of(call, self.machine()), &policy.root().provenance, policy);
        let mut opening = Opening::new(call, event.session.id.as_deref(), event.time, by, policy);
        opening.shed_locks.extend(shed.iter().flat_map(|shed| shed.locks.clone()));
        _ = store::append(&opening, self.machine());
        let stale = opening.stale.iter().map(|stale| format!("The policy is stale: {stale}."));
        stale.chain(shed.map(|shed| format!("{shed} {}", shed.cure()))).collect()
    }
}
