//! Switching off the filters that a repository's own config defines.
//!
//! Git runs a file's filter to compare or store it, and a config can name any command for that.

use std::time::{Duration, Instant};

use crate::Repo;
use crate::file::{self, Links};

const WAIT: Duration = Duration::from_secs(3);
const OFF: [&str; 4] = ["clean=", "smudge=", "process=", "required=false"];

impl Repo {
    /// Settings that switch off every such filter, or `None` if they cannot all be named.
    ///
    /// Git lists them itself, so that no difference between its parser and ours can hide one.
    pub(crate) fn filter_overrides(&self) -> Option<Vec<String>> {
        if !self.own_config_files().iter().any(|path| may_define_filter(path)) {
            return Some(Vec::new());
        }
        let git = self.sealed_git().until(Instant::now() + WAIT).at_most(crate::MAX_ANSWER_BYTES);
        let listing = git.run(&["config", "--list", "--show-scope", "--name-only", "-z"]).ok()?;
        let mut fields = listing.split(|byte| *byte == 0);
        let mut overrides = Vec::new();
        while let (Some(scope), Some(key)) = (fields.next(), fields.next()) {
            if !matches!(scope, b"system" | b"global") && key.starts_with(b"filter.") {
                // `-c` cannot spell a name that holds `=`.
                let key = str::from_utf8(key).ok().filter(|key| !key.contains('='))?;
                let (filter, _) = key.rsplit_once('.')?;
                overrides.extend(OFF.map(|setting| format!("{filter}.{setting}")));
            }
        }
        Some(overrides)
    }
}

fn may_define_filter(config_path: &str) -> bool {
    let Some(bytes) = file::read(config_path, Links::Follow) else {
        return file::exists(config_path);
    };
    let text = String::from_utf8_lossy(&bytes).to_ascii_lowercase();
    text.contains("[filter") || text.contains("[include")
}
