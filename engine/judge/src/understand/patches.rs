//! The changes that a patch would make: a unified diff, or a `*** Begin Patch` text.

use super::invoke::Step;
use super::{Shell, Walker, tools};
use crate::call::Request;

/// What a unified diff names in the place of a file that is created or deleted.
const NO_FILE: &str = "/dev/null";

/// One request for each file that `patch` changes. `locate` is given each path as it is written.
pub fn patch_requests(patch: &str, locate: impl Fn(&str) -> String) -> Vec<Request> {
    let create =
        |path| Request::Write { path: locate(path), content: String::new(), replaces: true };
    let edit = |path| Request::Edit { path: locate(path), replacements: Vec::new() };
    let delete = |path| Request::Delete { path: locate(path) };
    let is_unified = !patch.lines().any(|line| header(line).is_some());
    let (mut requests, mut lines) = (Vec::new(), patch.lines().peekable());
    let (mut in_update, mut in_change) = (false, false);
    while let Some(line) = lines.next() {
        if let Some(old) = line.strip_prefix("--- ").filter(|_| is_unified)
            && let Some(new) = lines.next_if(|next| next.starts_with("+++ "))
        {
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
fn file_in(rest: &str) -> &str {
    let path = rest.split('\t').next().unwrap_or(rest).trim().trim_matches('"');
    path.strip_prefix("a/").or_else(|| path.strip_prefix("b/")).unwrap_or(path)
}

impl Walker<'_> {
    pub(super) fn patch(&mut self, step: Step<'_>, shell: &Shell) {
        let (command, named) = (step.command, step.texts(&step.effect.sources).pop());
        for word in self.subjects(step, shell) {
            let (patch, _) = self.load(&word, step, shell);
            let locate = |path: &str| named.as_deref().unwrap_or(path).to_owned();
            for request in patch_requests(&patch.text, locate) {
                let target = |path: &str| shell.target(&command.cwd, path);
                let Some((on, output, file)) = tools::change(&request, target) else { continue };
                if !self.spend_on(command, shell, 0) {
                    return;
                }
                self.emit_file(on, Some(command), output, file);
            }
        }
    }
}
