//! Shared policy files that git ignores, and personal ones that it does not.

use tg_base::paths;
use tg_base::text::printable;
use tg_policy::layers::FOLDER;

use crate::Setup;

/// Whether git ignores the file at `path` and does not track it all the same.
pub fn git_ignores(path: &str, setup: Setup<'_>) -> bool {
    paths::parent(path).and_then(|folder| setup.repository(folder)).is_some_and(|repository| {
        paths::below(path, repository.root()).is_some_and(|relative| {
            repository.is_ignored(relative, false) && repository.tracks(relative) != Some(true)
        })
    })
}

/// What to say if git would treat a project's policy file otherwise than its name means.
pub fn warning(path: &str, setup: Setup<'_>) -> Option<String> {
    let home = setup.machine.home();
    let repo = setup.repository(paths::parent(path)?)?;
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
