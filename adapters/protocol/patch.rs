//! The files that a `*** Begin Patch` text would change.

use tg_judge::Request;

/// One request for each file that `patch` names, with the lines that it adds there.
pub fn requests(patch: &str, locate: impl Fn(&str) -> String) -> Vec<Request> {
    let write = |path, replaces| Request::Write { path, content: String::new(), replaces };
    let mut requests = Vec::new();
    let mut in_update = false;
    for line in patch.lines() {
        // Headers may be indented, except inside an update, where that marks a line of context.
        let header =
            line.trim().strip_prefix("*** ").filter(|_| !(in_update && line.starts_with(' ')));
        if let Some((verb, path)) = header.and_then(|header| header.split_once(':')) {
            let path = locate(path.trim());
            requests.push(match verb {
                "Add File" | "Move to" => write(path, true),
                "Update File" => write(path, false),
                "Delete File" => Request::Delete { path },
                _ => continue,
            });
            in_update = matches!(verb, "Update File" | "Move to");
        } else if let Some(added) = line.strip_prefix('+')
            && let Some(Request::Write { content, .. }) = requests.last_mut()
        {
            content.extend([added, "\n"]);
        }
    }
    requests
}
