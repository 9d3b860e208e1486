//! What is asked of the user's `git`. All paths are absolute.

use tg_base::paths;
use tg_repo::Git;

use super::Error;

fn files(directory: &str, arguments: &[&str]) -> Option<Vec<String>> {
    let names = Git::inherited(directory).run(arguments).ok()?;
    let names = String::from_utf8_lossy(&names);
    Some(names.split_terminator('\0').map(|name| paths::join(directory, name)).collect())
}

/// The top of the working tree that holds `directory`.
pub fn top(directory: &str) -> Option<String> {
    Some(tg_repo::Repo::discover(directory, None, None)?.root().to_owned())
}

/// The id of the tree that `revision` names.
pub fn tree(top: &str, revision: &str) -> Option<String> {
    let wanted = format!("{revision}^{{tree}}");
    Git::inherited(top)
        .line(&["rev-parse", "--verify", "--quiet", "--end-of-options", &wanted])
        .ok()
}

/// The files of `tree`, at the places where they would be checked out.
pub fn tree_files(top: &str, tree: &str) -> Option<Vec<String>> {
    files(top, &["ls-tree", "-r", "-z", "--name-only", tree])
}

/// The files below `directory` that git tracks or does not ignore.
pub fn working_files(directory: &str) -> Option<Vec<String>> {
    files(directory, &["ls-files", "-z", "--cached", "--others", "--exclude-standard"])
}

/// The content of a file of `tree`, following links that stay inside it.
pub fn content(top: &str, tree: &str, relative: &str) -> Result<Option<Vec<u8>>, Error> {
    let git = Git::inherited(top).input(format!("{tree}:{relative}\n"));
    let output = git.run(&["cat-file", "--batch=%(objecttype)", "--follow-symlinks"]);
    let output = output.unwrap_or_default();
    if let Some(blob) = output.strip_prefix(b"blob\n").and_then(|it| it.strip_suffix(b"\n")) {
        return Ok(Some(blob.to_vec()));
    }
    // A partial clone lists files that it does not have.
    let entry = Git::inherited(top).line(&["--literal-pathspecs", "ls-tree", tree, "--", relative]);
    if entry.is_ok_and(|entry| !entry.starts_with("100")) {
        return Ok(None);
    }
    Err(Error::NotFetched(relative.to_owned()))
}
