//! The warning for a shared file that git ignores, or a personal one that it does not.

use tg_base::text::printable;
use tg_base::{Machine, paths};
use tg_policy::layers::FOLDER;
use tg_repo::Repo;

/// What to say if git would treat a project's policy file otherwise than its name means.
pub fn warning(path: &str, machine: &Machine) -> Option<String> {
    let home = machine.home();
    let repo =
        Repo::discover(paths::parent(path)?, home.as_deref(), machine.variable("XDG_CONFIG_HOME"))?;
    let relative =
        paths::below(path, repo.root()).filter(|_| Some(repo.root()) != home.as_deref())?;
    let relative =
        Some(relative).filter(|it| it.contains(FOLDER) && repo.tracks(it) != Some(true))?;
    let is_personal = ["policy.local.", "imported.local."].iter().any(|it| relative.contains(it));
    let shown = printable(relative);
    match (is_personal, repo.is_ignored(relative, false)) {
        (false, true) => {
            Some(format!("git ignores {shown}, so no clone will have it; mend .gitignore"))
        }
        (true, false) => {
            Some(format!("{shown} is personal, but git does not ignore it; add it to .gitignore"))
        }
        _ => None,
    }
}
