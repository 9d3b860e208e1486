//! The warning for a file that a team is meant to share, but that git ignores.

use tg_policy::layers::FOLDER;
use tg_policy::text::printable;
use tg_policy::{Machine, paths};
use tg_repo::Repo;

/// What to say if git ignores `path`, unless it is a local file or the user's own.
pub fn warning(path: &str, machine: &Machine) -> Option<String> {
    let home = machine.home();
    let repo =
        Repo::discover(paths::parent(path)?, home.as_deref(), machine.variable("XDG_CONFIG_HOME"))?;
    let relative =
        paths::below(path, repo.root()).filter(|_| Some(repo.root()) != home.as_deref())?;
    let is_shared = relative.contains(FOLDER) && !relative.contains("policy.local.");
    (is_shared && repo.is_ignored(relative, false) && repo.tracks(relative) != Some(true)).then(
        || {
            format!(
                "git ignores {}, so no clone will have it; mend .gitignore",
                printable(relative)
            )
        },
    )
}
