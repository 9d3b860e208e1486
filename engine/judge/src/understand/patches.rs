//! The changes that a patch would make: a unified diff, or a `*** Begin Patch` text.

use super::step::Step;
use super::{Shell, Walker, tools};
use crate::action::Target;
use crate::call::Request;
use crate::disk::Entry;

/// What a unified diff names in the place of a file that is created or deleted.
const NO_FILE: &str = "/dev/null";

/// One request for each file that `patch` changes. `locate` is given each path as it is written.
pub fn patch_requests(patch: &str, locate: impl Fn(&str) -> String) -> Vec<Request> {
    requests_in(patch, None, locate)
}

/// The same, with the first `strip` folders taken off each path of a unified diff.
fn requests_in(patch: &str, strip: Option<usize>, locate: impl Fn(&str) -> String) -> Vec<Request> {
    let file_in = |rest| file_in(rest, strip);
    let create =
        |path| Request::Write { path: locate(path), content: String::new(), replaces: true };
    let edit = |path| Request::Edit { path: locate(path), replacements: Vec::new() };
    let delete = |path| Request::Delete { path: locate(path) };
    let is_unified = !patch.lines().any(|line| header(line).is_some());
    let (mut requests, mut lines) = (Vec::new(), patch.lines().peekable());
    let (mut in_update, mut in_change) = (false, false);
    // Git names a file that is renamed, empty or binary only in its own header.
    let mut announced = None;
    while let Some(line) = lines.next() {
        if let Some(both) = line.strip_prefix("diff --git ").filter(|_| is_unified) {
            let new = both.rfind(" b/").or_else(|| both.rfind(" \"b/")).or_else(|| both.rfind(' '));
            let (old, new) = both.split_at(new.unwrap_or_default());
            let (old, new) = (file_in(old), file_in(new));
            let is_copy = lines.clone().take(4).any(|line| line.starts_with("copy from "));
            requests.extend((old != new && !is_copy).then(|| edit(old)));
            let is_gone = lines.peek().is_some_and(|next| next.starts_with("deleted file"));
            announced = Some(requests.len());
            requests.push(if is_gone { delete(new) } else { edit(new) });
            continue;
        }
        if let Some(old) = line.strip_prefix("--- ").filter(|_| is_unified)
            && let Some(new) = lines.next_if(|next| next.starts_with("+++ "))
        {
            requests.truncate(announced.take().unwrap_or(requests.len()));
            requests.push(match (file_in(old), file_in(new.trim_start_matches("+++ "))) {
                (NO_FILE, new) => create(new),
                (old, NO_FILE) => delete(old),
                (_, new) => edit(new),
            });
            in_change = false;
            continue;
        }
        // Headers may be indented, except inside an update, where that marks a line of context.
        if let Some((verb, path)) = header(line).filter(|_| !(in_update && line.starts_with(' '))) {
            requests.push(match verb {
                "Update File" => edit(path),
                "Delete File" => delete(path),
                _ => create(path),
            });
            (in_update, in_change) = (matches!(verb, "Update File" | "Move to"), false);
            continue;
        }
        let changed = line.split_at_checked(1).filter(|(sign, _)| matches!(*sign, "+" | "-"));
        match (changed, requests.last_mut()) {
            (Some(("+", added)), Some(Request::Write { content, .. })) => {
                content.extend([added, "\n"])
            }
            (Some((sign, text)), Some(Request::Edit { replacements, .. })) => {
                replacements.extend((!in_change).then(Default::default));
                if let Some((old, new)) = replacements.last_mut() {
                    (if sign == "+" { new } else { old }).extend([text, "\n"]);
                }
            }
            _ => {}
        }
        in_change = changed.is_some();
    }
    requests
}

/// The verb and the path of a line such as `*** Add File: a.txt`.
fn header(line: &str) -> Option<(&str, &str)> {
    let (verb, path) = line.trim().strip_prefix("*** ")?.split_once(':')?;
    matches!(verb, "Add File" | "Update File" | "Delete File" | "Move to")
        .then(|| (verb, path.trim()))
}

/// The path after `--- ` or `+++ `, without a time, quotes, or the folder that git puts before it.
fn file_in(rest: &str, strip: Option<usize>) -> &str {
    let path = rest.split('\t').next().unwrap_or(rest).trim().trim_matches('"');
    match strip.filter(|_| path != NO_FILE) {
        Some(strip) => path.splitn(strip.saturating_add(1), '/').last().unwrap_or(path),
        None => path.strip_prefix("a/").or_else(|| path.strip_prefix("b/")).unwrap_or(path),
    }
}

/// The change that takes `request` back.
fn reversed(request: Request) -> Request {
    match request {
        Request::Write { path, .. } => Request::Delete { path },
        Request::Delete { path } => Request::Edit { path, replacements: Vec::new() },
        Request::Edit { path, replacements } => {
            let replacements = replacements.into_iter().map(|(old, new)| (new, old)).collect();
            Request::Edit { path, replacements }
        }
        other => other,
    }
}

impl Walker<'_> {
    pub(super) fn patch(&mut self, step: Step<'_>, shell: &Shell) {
        let (command, named) = (step.command, step.texts(&step.effect.sources).pop());
        let strip = step.texts(&step.effect.strip).pop().and_then(|count| count.parse().ok());
        let prefix = step.texts(&step.effect.prefix).pop().map(|it| it + "/").unwrap_or_default();
        let is_reversed = self.holds(&step.effect.reverse, command, step.policy);
        for word in self.subjects(step, shell) {
            let (patch, _) = self.load(&word, step, shell);
            let locate = |path: &str| named.clone().unwrap_or_else(|| format!("{prefix}{path}"));
            let mut requests = requests_in(&patch.text, strip, locate);
            // A file that the command names is changed, whatever the patch turns out to be.
            if let Some(path) = named.clone().filter(|_| requests.is_empty()) {
                requests.push(Request::Edit { path, replacements: Vec::new() });
            }
            let is_from_git = named.is_none() && patch.text.contains("diff --git ");
            for request in requests {
                let request = if is_reversed { reversed(request) } else { request };
                let target = |path: &str| self.patched(path, is_from_git, &command.cwd, shell);
                let Some((on, output, file)) = tools::change(&request, target) else { continue };
                if !self.spend_on(command, shell, 0) {
                    return;
                }
                self.emit_file(on, Some(command), output, file);
            }
        }
    }

    /// Git's own diffs name files from the top of the repository.
    fn patched(&self, path: &str, is_from_git: bool, cwd: &str, shell: &Shell) -> Target {
        let here = self.through_links(shell.target(cwd, path), false);
        let is_astray = is_from_git && here.entry(self.disk) == Some(Entry::Missing);
        let repo = is_astray.then(|| self.disk.repo(cwd)).flatten();
        let from_top = repo.map(|repo| shell.target(repo.root(), path)).filter(|target| {
            target.entry(self.disk) != Some(Entry::Missing)
                || tg_base::paths::below(&target.written, cwd).is_some()
        });
        from_top.unwrap_or(here)
    }
}
