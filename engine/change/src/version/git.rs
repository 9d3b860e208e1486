//! What is asked of the user's `git`. All paths are absolute.

use std::io::Write;
use std::process::{Command, Stdio};

use tg_policy::paths;

fn git(directory: &str, arguments: &[&str], input: &str) -> Option<Vec<u8>> {
    let mut command = Command::new("git");
    command.args(["-c", "core.fsmonitor=false"]).args(arguments).current_dir(directory);
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = piped.spawn().ok()?;
    _ = child.stdin.take()?.write_all(input.as_bytes());
    let output = child.wait_with_output().ok()?;
    output.status.success().then_some(output.stdout)
}

fn files(directory: &str, arguments: &[&str]) -> Option<Vec<String>> {
    let names = git(directory, arguments, "")?;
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
    let id = git(top, &["rev-parse", "--verify", "--quiet", "--end-of-options", &wanted], "")?;
    Some(String::from_utf8(id).ok()?.trim().to_owned())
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
pub fn content(top: &str, tree: &str, relative: &str) -> Option<Vec<u8>> {
    let wanted = format!("{tree}:{relative}\n");
    let output = git(top, &["cat-file", "--batch=%(objecttype)", "--follow-symlinks"], &wanted)?;
    Some(output.strip_prefix(b"blob\n")?.strip_suffix(b"\n")?.to_vec())
}
