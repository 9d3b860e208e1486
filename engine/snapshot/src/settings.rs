//! What is kept, and within which bounds. A repository's untrusted files have no say in it.

use std::time::Duration;

use tg_policy::Policy;
use tg_policy::compiled::stars_match;

/// The limits and lists of the policy whose names start with `undo_`.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The size of one project's store. With 0, nothing is kept.
    pub max_bytes: u64,
    /// How many days a step is kept.
    pub days: u64,
    /// How long a hook may take to look at the project.
    pub patience: Duration,
    pub(crate) max_file_bytes: u64,
    pub(crate) max_ignored_bytes: u64,
    pub(crate) max_named_files: usize,
    pub(crate) max_ignored_files: usize,
    pub(crate) max_call_ms: i64,
    pub(crate) skipped: Names,
    pub(crate) skipped_if_ignored: Names,
    pub(crate) not_work: Names,
}

impl Settings {
    /// Those of `policy`. A limit with a mistake has no value, and that of `built_in` stands in.
    pub fn of(policy: &Policy, built_in: &Policy) -> Self {
        let limit = |name: &str| {
            policy.trusted_limit(name).or_else(|| built_in.limit(name)).unwrap_or(0.0) as u64
        };
        let names =
            |name: &str| Names(policy.trusted_list(name).into_iter().map(str::to_owned).collect());
        Self {
            max_bytes: limit("undo_max_bytes"),
            days: limit("undo_days"),
            patience: Duration::from_millis(limit("undo_wait_ms").min(u32::MAX.into())),
            max_file_bytes: limit("undo_max_file_bytes"),
            max_ignored_bytes: limit("undo_max_ignored_bytes"),
            max_named_files: limit("undo_max_named_files") as usize,
            max_ignored_files: limit("undo_max_ignored_files") as usize,
            max_call_ms: limit("undo_max_call_ms").min(u32::MAX.into()) as i64,
            skipped: names("undo_skipped"),
            skipped_if_ignored: names("undo_skipped_if_ignored"),
            not_work: names("undo_not_work"),
        }
    }
}

/// Names of files and folders, in which `*` is any text.
#[derive(Clone, Debug)]
pub struct Names(Vec<String>);

impl Names {
    /// Whether the last segment of `path` is one.
    pub fn has_name_of(&self, path: &str) -> bool {
        let name = tg_base::paths::name(path);
        self.0.iter().any(|it| it == name || it.contains('*') && stars_match(it, '*', name))
    }

    /// Whether any segment of `path` is one.
    pub fn has_part_of(&self, path: &str) -> bool {
        path.split('/').any(|name| self.has_name_of(name))
    }
}
