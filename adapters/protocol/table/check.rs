//! Reads a table, and finds what its types cannot rule out.

use serde::de::DeserializeOwned;

use super::install::Install;
use super::template::placeholders;
use super::{Answer, EventKind, EventRow, Table, VERSION, like};

/// The table in a file's bytes, or every problem with it. `built_in` has the name and the text of each
/// table that it may be `like`.
pub fn read<S, C, T>(bytes: &[u8], built_in: &[(&str, &str)]) -> Result<Table<S, C, T>, Vec<String>>
where
    Table<S, C, T>: DeserializeOwned,
{
    let text = tg_base::text::decode(bytes).map_err(|cause| vec![cause.to_string()])?;
    let mut table: Table<S, C, T> = toml::from_str(&text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = tg_base::text::line_of(text.as_bytes(), offset);
        vec![format!("line {line}: {}", error.message())]
    })?;
    if let Some(name) = &table.like {
        let whole = like::filled_in(&text, name, built_in).map_err(|problem| vec![problem])?;
        table = toml::from_str(&whole).map_err(|error| vec![error.message().to_owned()])?;
    }
    let problems = problems(&table);
    if problems.is_empty() { Ok(table) } else { Err(problems) }
}

fn problems<S, C, T>(table: &Table<S, C, T>) -> Vec<String> {
    let mut found = Vec::new();
    if table.version != VERSION {
        found.push(format!("`version` is {}, and this tg reads {VERSION}", table.version));
    }
    if table.title.is_empty() {
        found.push("`title` is empty".to_owned());
    }
    let is_for_hooks = table.is_hook_target() || !table.tools.is_empty() || table.install.is_some();
    let refuses = |event: &EventRow| event.is == EventKind::Call && event.deny.is_some();
    if is_for_hooks && !table.events.iter().any(refuses) {
        found.push("no event has `is = \"call\"` and a `deny`, so nothing can be refused".into());
    }
    let needs_name = |event: &EventRow| event.is == EventKind::Call && event.tool.is_none();
    if table.fields.tool.0.is_empty() && table.events.iter().any(needs_name) {
        found.push("`fields.tool` is missing, so no tool can be told from another".to_owned());
    }
    for event in &table.events {
        let Some(name) = event.names.first() else {
            found.push("an event has no `names`".to_owned());
            continue;
        };
        if matches!(event.is, EventKind::PreCommit | EventKind::CommitMsg | EventKind::Scan) {
            found.push(format!("event `{name}`: `is` names an event that no harness reports"));
        }
        if !event.shares.is_empty() {
            found.push(format!("event `{name}`: `shares` needs the table to be `like` another"));
        }
        let EventRow { deny, ask, approve, note, warn, replace, .. } = event;
        let answers = [
            ("deny", deny),
            ("ask", ask),
            ("approve", approve),
            ("note", note),
            ("warn", warn),
            ("replace", replace),
        ];
        for (key, answer) in answers {
            let problems = answer.iter().flat_map(|answer| answer_problems(key, answer));
            found.extend(problems.map(|problem| format!("event `{name}`: `{key}` {problem}")));
        }
    }
    for event in table.events.iter().filter(|event| event.shape.0.is_empty()) {
        let template = event.replace.as_ref().and_then(|answer| answer.stdout.as_ref());
        if template.is_some_and(|template| template.text().contains("{shape}")) {
            found.push(format!("event `{}`: `replace` needs `shape`", event.names.join("`, `")));
        }
    }
    for tool in &table.tools {
        let Some(name) = tool.names.first() else {
            found.push("a tool has no `names`".to_owned());
            continue;
        };
        if tool.read.as_ref().is_some_and(|read| read.path.0.is_empty()) {
            found.push(format!("tool `{name}`: `read` has no `path`"));
        }
        if tool.search.as_ref().is_some_and(|search| search.pattern.0.is_empty()) {
            found.push(format!("tool `{name}`: `search` has no `pattern`"));
        }
    }
    found.extend(table.install.iter().flat_map(|install| install_problems(install, &table.events)));
    found
}

fn install_problems(install: &Install, events: &[EventRow]) -> Vec<String> {
    let mut found = Vec::new();
    if let Some(hooks) = &install.hooks {
        let is_judged = |name: &&String| events.iter().any(|row| row.names.contains(name));
        for name in hooks.events.iter().filter(|name| !is_judged(name)) {
            found.push(format!("`install.hooks.events` has `{name}`, which is not in `events`"));
        }
        if hooks.event_key.is_some() != hooks.user.ends_with(".toml") {
            found.push("`install.hooks.event_key` is for a TOML file, which needs it".to_owned());
        }
        if !hooks.entry.text().contains("{command}") {
            found.push("`install.hooks.entry` has no `{command}`".to_owned());
        }
    }
    if install.mcp.as_ref().is_some_and(|mcp| !mcp.entry.text().contains("{program}")) {
        found.push("`install.mcp.entry` has no `{program}`".to_owned());
    }
    let is_marked =
        |text| placeholders(text).any(|name| ["mark", "scout", "skill", "plugin"].contains(&name));
    for file in install.files.iter().filter(|file| !is_marked(&file.text)) {
        found.push(format!("`{}` has no `{{mark}}`, so it could not be uninstalled", file.user));
    }
    found
}

fn answer_problems(key: &str, answer: &Answer) -> Vec<String> {
    let text = answer.stdout.as_ref().map_or("", |template| template.text());
    let has_shape = key == "replace" && text.contains(r#""{shape}""#);
    let mut found: Vec<_> = placeholders(text)
        .filter(|name| !(["message", "event"].contains(name) || has_shape && *name == "shape"))
        .map(|name| format!("has `{{{name}}}`, and only `{{message}}` and `{{event}}` exist"))
        .collect();
    if key != "approve" && !has_shape && !answer.stderr && !text.contains("{message}") {
        found.push("loses the message: put `{message}` in `stdout`, or set `stderr`".to_owned());
    }
    if key == "deny" && answer.stdout.is_none() && answer.exit == 0 {
        found.push("prints nothing and exits 0, which refuses nothing".to_owned());
    }
    found
}
