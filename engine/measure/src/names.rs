//! A policy's list of folder names, matched as a rule would match it.

use globset::{GlobBuilder, GlobSet};
use tg_base::paths;
use tg_policy::Policy;

/// The patterns of one list.
pub struct Names(GlobSet);

impl Names {
    /// The list `name` of `policy`. An entry that is no valid glob is lint's to report.
    pub fn of(policy: &Policy, name: &str) -> Self {
        let globs = policy.list(name).into_iter().filter_map(|pattern| {
            let mut glob = GlobBuilder::new(pattern);
            glob.backslash_escape(true).case_insensitive(paths::IGNORES_CASE).build().ok()
        });
        Self(GlobSet::new(globs).unwrap_or_default())
    }

    /// Whether the last segment of `path` is one of them.
    pub fn has_name_of(&self, path: &str) -> bool {
        self.0.is_match(paths::name(path))
    }
}
