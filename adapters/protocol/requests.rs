//! Turns a tool's arguments into what it was asked to do, as a table's row says.

use std::borrow::Cow;

use itertools::Itertools;
use serde_json::Value;
use tg_base::paths;
use tg_base::text::quoted;
use tg_judge::{Range, Request, patch_requests};

use super::field::{Scope, elements};
use super::{json, mcp_names};
use crate::protocol::table::tools::{Agent, Dialect, List, Mcp, Read, Search, Shell, Tool, Write};
use crate::protocol::table::{Field, packed};

const FAMILIES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/families.bin"));

/// What the tool `name` does with the arguments in `scope`.
///
/// Where a field has several spellings, each one that is there counts, since a harmless value
/// under one must not hide the value that the tool will use.
pub fn of_tool(tool: &Tool, name: &str, scope: Scope) -> Vec<Request> {
    items(tool.each.as_ref(), scope).flat_map(|item| of_item(tool, name, item)).collect()
}

/// Each element of the array at `each`, or without one the arguments as they are.
fn items<'a>(each: Option<&Field>, scope: Scope<'a>) -> impl Iterator<Item = Scope<'a>> + use<'a> {
    let all = each.map_or(vec![scope.start], |each| {
        scope.values(each).into_iter().flat_map(elements).collect()
    });
    all.into_iter().map(move |item| scope.at(item))
}

fn of_item(tool: &Tool, name: &str, scope: Scope) -> Vec<Request> {
    let texts = |field: &Option<Field>| field.as_ref().map_or(Vec::new(), |it| scope.texts(it));
    let mut requests = Vec::new();
    requests.extend(tool.shell.iter().flat_map(|row| shell(row, scope)));
    requests.extend(tool.same_as.iter().map(Request::bash));
    requests.extend(tool.read.iter().flat_map(|row| read(row, scope)));
    requests.extend(tool.write.iter().flat_map(|row| write(row, scope)));
    requests.extend(tool.list.iter().flat_map(|row| list(row, scope)));
    requests.extend(tool.search.iter().flat_map(|row| search(row, scope)));
    requests.extend(tool.mcp.iter().flat_map(|row| mcp(row, name, scope)));
    let text = |field| scope.text(field).map(str::to_owned);
    requests.extend(
        tool.web_search.iter().map(|it| Request::WebSearch { query: scope.texts(it).join("\n") }),
    );
    requests.extend(tool.agent.iter().map(|Agent { kind, model, task }| Request::Agent {
        kind: text(kind),
        model: text(model),
        task: scope.texts(task).join("\n"),
    }));
    for text in texts(&tool.patch) {
        requests.extend(patch_requests(text, |path| locate(path, scope)));
    }
    for path in texts(&tool.upload) {
        requests.push(Request::Upload { path: locate(path, scope) });
    }
    for path in texts(&tool.delete) {
        requests.push(Request::Delete { path: locate(path, scope) });
    }
    for url in texts(&tool.fetch).into_iter().flat_map(addresses) {
        requests.push(match url.starts_with("file://") {
            true => Request::Read {
                path: locate(url, scope),
                glob: false,
                range: None,
                can_range: false,
            },
            false => Request::Fetch { url: url.to_owned() },
        });
    }
    requests
}

/// What a tool that no table names does, going by the words of its name and by its arguments.
pub fn of_family(name: &str, scope: Scope) -> Vec<Request> {
    let words = words(name);
    packed::rows::<Tool>(FAMILIES, |word| words.split(' ').any(|it| it == word))
        .filter(|tool| scope.holds(&tool.when))
        .map(|tool| of_tool(&tool, name, scope))
        .find(|requests| !requests.is_empty())
        .unwrap_or_default()
}

/// `readFile`, `Read-File` and `read_file` all as `read file`.
pub fn words(name: &str) -> String {
    let mut words = String::new();
    let mut after_lowercase = false;
    for character in name.chars() {
        if after_lowercase && character.is_ascii_uppercase() {
            words.push(' ');
        }
        after_lowercase = character.is_ascii_lowercase();
        let is_letter = character.is_ascii_alphabetic();
        words.push(if is_letter { character.to_ascii_lowercase() } else { ' ' });
    }
    words
}

/// A path as the harness's own tools take it, which may be a `file:` address or start at `~`.
pub fn locate(path: &str, scope: Scope) -> String {
    let path = match path.strip_prefix("file://") {
        Some(address) => percent_decoded(address.trim_start_matches("localhost")),
        None => path.to_owned(),
    };
    let path = if scope.is_windows { paths::from_windows(&path) } else { paths::portable(&path) };
    match path.as_bytes() {
        [b'~'] | [b'~', b'/', ..] => match scope.machine.home() {
            Some(home) => path.replacen('~', &home, 1),
            None => path,
        },
        _ => path,
    }
}

fn percent_decoded(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let escape = piece.split_at_checked(2);
        let escape = escape.and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest)));
        let (byte, rest) = escape.unwrap_or((b'%', piece));
        bytes.push(byte);
        bytes.extend(rest.as_bytes());
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn located(field: &Field, scope: Scope) -> Vec<String> {
    scope.texts(field).into_iter().map(|path| locate(path, scope)).collect()
}

/// Each place that `field` names, or the working directory alone.
fn places(field: &Field, scope: Scope) -> Vec<Option<String>> {
    let places: Vec<_> = located(field, scope).into_iter().map(Some).collect();
    if places.is_empty() { vec![None] } else { places }
}

fn shell(row: &Shell, scope: Scope) -> Vec<Request> {
    let written = match row.dialect {
        Dialect::Native if scope.is_windows => tg_shell::Dialect::PowerShell,
        Dialect::Native | Dialect::Bash => tg_shell::Dialect::Bash,
        Dialect::PowerShell => tg_shell::Dialect::PowerShell,
        Dialect::Cmd => tg_shell::Dialect::Cmd,
    };
    let request = |value: &Value| {
        let (command, dialect) = match value {
            Value::String(command) => {
                let words = scope.texts(&row.arguments).into_iter().map(argument);
                ([command.into()].into_iter().chain(words).join(" "), written)
            }
            Value::Array(words) => {
                let words: Vec<_> = words.iter().filter_map(Value::as_str).map(quoted).collect();
                (words.join(" "), tg_shell::Dialect::Bash)
            }
            _ => return None,
        };
        let directory = scope.text(&row.directory).map(|path| locate(path, scope));
        Some(Request::Shell { command, dialect, directory })
    };
    scope.values(&row.command).into_iter().filter_map(request).collect()
}

/// `word` as a task runner passes it to a shell: quoted only if it has a space, so `~` and `*` expand.
fn argument(word: &str) -> Cow<'_, str> {
    if word.contains(' ') && !word.starts_with(['"', '\'']) { quoted(word) } else { word.into() }
}

fn read(row: &Read, scope: Scope) -> Vec<Request> {
    let bounds = [&row.first_line, &row.last_line, &row.skip, &row.count, &row.pages];
    let can_range = bounds.iter().any(|field| !field.0.is_empty());
    let before_first = scope.positive(&row.first_line).map(|line| line - 1);
    let skip = before_first.or_else(|| scope.positive(&row.skip)).unwrap_or(0);
    let to_last = scope.positive(&row.last_line).map(|line| line.abs_diff(skip));
    let range = match to_last.or_else(|| scope.positive(&row.count)) {
        _ if row.partly || scope.has(&row.pages) => Some(Range::Other),
        None if skip == 0 => None,
        count => Some(Range::Lines { skip, count }),
    };
    let request = |path: String| {
        let glob = row.globs && path.contains(['*', '?', '[', '{']);
        Request::Read { path, glob, range, can_range }
    };
    located(&row.path, scope).into_iter().map(request).collect()
}

fn write(row: &Write, scope: Scope) -> Vec<Request> {
    let mut requests = Vec::new();
    for edit in items(row.each.as_ref(), scope) {
        // An empty text counts here, since each pairs with the one at its position.
        let [olds, news] = [&row.old, &row.content].map(|field| {
            Vec::from_iter(
                edit.values(field).into_iter().filter_map(Value::as_str).map(str::to_owned),
            )
        });
        let is_paired = !olds.is_empty() && olds.len() == news.len();
        requests.extend(located(&row.path, edit).into_iter().map(|path| {
            if is_paired {
                Request::Edit {
                    path,
                    replacements: olds.iter().cloned().zip(news.clone()).collect(),
                }
            } else {
                let content = edit.texts(&row.content).join("\n");
                Request::Write { path, content, replaces: row.replaces }
            }
        }));
    }
    requests
}

fn list(row: &List, scope: Scope) -> Vec<Request> {
    let glob = scope.text(&row.glob);
    let request = |path| Request::List { path, glob: glob.map(str::to_owned) };
    places(&row.path, scope).into_iter().map(request).collect()
}

fn search(row: &Search, scope: Scope) -> Vec<Request> {
    // An empty pattern is a pattern: it matches every line.
    let patterns = scope.values(&row.pattern);
    let Some(pattern) = patterns.into_iter().find_map(Value::as_str) else { return Vec::new() };
    let request = |path| Request::Search {
        path,
        pattern: pattern.to_owned(),
        filters: scope.texts(&row.filters).into_iter().map(str::to_owned).collect(),
        cap: scope.positive(&row.cap),
        shows_lines: scope.holds(&row.shows_lines),
        includes_ignored: row.includes_ignored.iter().any(|it| scope.holds(it)),
    };
    places(&row.path, scope).into_iter().map(request).collect()
}

fn mcp(row: &Mcp, name: &str, scope: Scope) -> Vec<Request> {
    let arguments = match &row.arguments {
        Some(field) => scope.values(field).first().copied().unwrap_or(&Value::Null),
        None => scope.start,
    };
    let request = |(server, tool)| Request::Mcp {
        server,
        tool,
        arguments: json::unwrapped(arguments).into_owned(),
    };
    mcp_names::readings(row, name, scope).into_iter().map(request).collect()
}

/// `text` if it is one address, else the addresses among its words.
fn addresses(text: &str) -> Vec<&str> {
    if !text.trim().contains(char::is_whitespace) {
        return vec![text.trim()];
    }
    let words = text.split(|it: char| it.is_whitespace() || "<>\"'`()".contains(it));
    let addresses = words.filter(|word| word.contains("://"));
    addresses.map(|word| word.trim_end_matches(['.', ',', ';', '!', '?'])).collect()
}
