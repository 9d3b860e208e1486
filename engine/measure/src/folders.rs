//! Folders that a policy names, and folders that a user names.

use tg_policy::{Fact, Policy};

/// Whether the last segment of a path is in the policy's list of folders `list`.
pub fn is_folder_in(policy: &Policy, list: &str) -> impl Fn(&str) -> bool + Sync + use<> {
    let names = policy.list_matcher(list, Fact::FileFolders);
    move |path| names.matches(tg_base::paths::name(path))
}
