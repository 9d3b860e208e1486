//! The policy's say over the files that `tg` itself shows part of.
//!
//! No hook stands between an MCP tool or a user's script and the file, so the read is judged here.

use anyhow::bail;
use tg_base::Machine;
use tg_judge::{Call, Judge, Request};
use tg_policy::{Decision, Fact, Output};

/// Who reads, and from where.
pub struct Reader {
    pub judge: Judge,
    call: Call,
}

impl Reader {
    /// `harness` is the value of that fact, and `cwd` is absolute.
    pub fn new(harness: &str, cwd: &str, machine: &Machine) -> Self {
        let call = Call { harness: harness.to_owned(), cwd: cwd.to_owned(), ..Call::default() };
        Self { judge: crate::builtin::judge(machine.clone()), call }
    }

    pub fn cwd(&self) -> &str {
        &self.call.cwd
    }

    /// Fails with the rule's own words if the policy refuses `path`, or would ask: there is nobody to ask.
    pub fn may_read(&self, path: &str) -> anyhow::Result<()> {
        let read =
            Request::Read { path: path.to_owned(), glob: false, range: None, can_range: true };
        let call = Call { requests: vec![read], ..self.call.clone() };
        // Only a part is shown, with its secrets masked, as the program table says of these commands.
        let stated = vec![(Fact::Output, Output::Cut.word().into())];
        match self.judge.explain(&call, &stated).verdict.finding {
            Some(finding) if finding.decision != Decision::Allow => bail!("{}", finding.message()),
            _ => Ok(()),
        }
    }
}
