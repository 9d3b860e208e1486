//! Sessions that are only imagined or replayed, whose marks go in a temporary folder.

use std::io;

use jiff::Timestamp;
use tempfile::TempDir;
use tg_base::{Machine, paths};
use tg_judge::trace::Stated;
use tg_judge::{Call, Judge};
use tg_policy::EventKind;
use tg_session::recorder::{Recorder, Reporter};

/// The marks of any number of such sessions.
pub(crate) struct Past {
    machine: Machine,
    _folder: TempDir,
}

impl Past {
    pub fn new(machine: &Machine) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("tg-marks-").tempdir()?;
        Ok(Self { machine: machine.rehearsing(&paths::of(folder.path())), _folder: folder })
    }

    /// The marks as `call` finds them.
    pub fn marks<'p>(&'p self, call: &'p Call, session: &'p str, time: Timestamp) -> Recorder<'p> {
        let reporter = Reporter { session: Some(session), ..Reporter::default() };
        Recorder::new(call, reporter, time, &self.machine)
    }

    /// Takes `call` to have been let through, and a result to be the end of its call.
    pub fn add(
        &self,
        judge: &Judge,
        (call, stated): (&Call, &Stated),
        session: &str,
        time: Timestamp,
    ) {
        let marks = self.marks(call, session, time);
        if call.event == EventKind::Result {
            let failed = call.outcome.failed.or((!call.outcome.is_unfinished).then_some(false));
            marks.end(|| failed, || None);
        }
        marks.begin(judge.mark_changes(call, stated), false);
    }
}
