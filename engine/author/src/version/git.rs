//! What is asked of the user's `git`. All paths are absolute.

use tg_base::paths;
use tg_repo::Git;

/// The top of the working tree that holds `directory`.
pub fn top(directory: &str) -> Option<String> {
    Some(tg_repo::Repo::discover(directory, None, None)?.root().to_owned())
}

/// The files below `directory` that git tracks or does not ignore.
pub fn working_files(directory: &str) -> Option<Vec<String>> {
    let arguments = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
    let names = Git::inherited(directory).run(&arguments).ok()?;
    let names = String::from_utf8_lossy(&names);
    Some(names.split_terminator('\0').map(|name| paths::join(directory, name)).collect())
}
