//! The policy's say over the files that `tg` itself shows part of.
//!
//! No hook stands between an MCP tool or a user's script and the file, so the read is judged here.

use std::path::Path;

use tg_base::paths;
use tg_judge::trace::Stated;
use tg_judge::{Call, Range, Request};
use tg_policy::{Class, Decision, Fact, Output};

use crate::guard::Guard;

/// The policy refuses a read, or would ask: there is nobody to ask. It holds the rule's own words.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refused(String);

/// Who reads, and from where.
#[derive(Clone, Copy)]
pub struct Reader<'r> {
    /// The guard whose policy counts.
    pub guard: &'r Guard,
    /// The value of the fact `harness`.
    pub harness: &'r str,
    /// The absolute working directory.
    pub cwd: &'r str,
}

impl Reader<'_> {
    fn read(&self, path: String, range: Option<Range>) -> Call {
        let requests = vec![Request::Read { path, glob: false, range, can_range: true }];
        Call {
            harness: self.harness.to_owned(),
            cwd: self.cwd.to_owned(),
            requests,
            ..Call::default()
        }
    }

    /// Whether a view of `path` may be shown.
    pub fn may_read(&self, path: &str) -> Result<(), Refused> {
        // Only a part is shown, with its secrets masked, as the program table says of these commands.
        let stated = vec![(Fact::Output, Output::Cut.word().into())];
        match self.guard.judge.explain(&self.read(path.to_owned(), None), &stated).verdict.finding {
            Some(finding) if finding.decision != Decision::Allow => Err(Refused(finding.message())),
            _ => Ok(()),
        }
    }

    /// Whether the policy, economy aside, lets an agent read a few lines of `file`.
    pub fn may_quote(&self, file: &Path) -> bool {
        self.may_quote_as(file, &Vec::new())
    }

    /// The same for a kept copy of `file`, which need not be there any more.
    pub fn may_quote_copy(&self, file: &Path) -> bool {
        let stated = vec![(Fact::FileExists, true.into()), (Fact::FileIsDirectory, false.into())];
        self.may_quote_as(file, &stated)
    }

    fn may_quote_as(&self, file: &Path, stated: &Stated) -> bool {
        let range = Some(Range::Lines { skip: 0, count: Some(1) });
        let call = self.read(paths::portable(&file.to_string_lossy()), range);
        let finding = self.guard.judge.explain(&call, stated).verdict.finding;
        finding.is_none_or(|finding| {
            finding.decision == Decision::Allow || finding.class == Class::Economy
        })
    }
}
