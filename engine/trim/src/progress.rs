//! The lines of a log that only say that a test passed or a step was taken.

use tg_policy::compiled::Role;

use crate::input::without_escapes;
use crate::profiles::InUse;
use crate::{Gaps, Profiles};

/// `log` without its runs of `progress` lines. The last line of each run stays, since it may be the
/// heading of what follows, or the step that never ended.
pub fn without_progress<'t>(log: &'t str, profiles: &Profiles<'_>) -> Gaps<'t> {
    let mut in_use = InUse::new(profiles);
    in_use.notice(log.as_bytes());
    let is_progress = |line: &str| {
        let line = without_escapes(line.trim_end().as_bytes());
        in_use.find(Role::Progress, in_use.bare(&line)).is_some()
    };
    let kinds: Vec<_> = log.split_inclusive('\n').map(is_progress).collect();
    let mut end = 0;
    let gaps = kinds.chunk_by(|a, b| a == b).filter_map(|run| {
        end += run.len();
        run.contains(&true).then(|| end - run.len()..end - 1)
    });
    Gaps::new(log, gaps)
}
