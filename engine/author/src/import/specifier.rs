//! What stands between the brackets of a permission, as a rule's tests.
//!
//! An approval covers at most what it did in the harness, and a refusal at least that.

use itertools::Itertools;
use serde_json::{Map, Value, json};
use tg_policy::layers::older::literal_glob;
use tg_policy::written::older::{PermissionTool, Specifier};

/// Some tables of tests, of which one must hold, or why there can be none.
pub type Tests = Result<Vec<Map<String, Value>>, &'static str>;

/// The variables that may be set in front of a command.
const ASSIGNMENTS: &str = r#"(\w+\+?=([^\s"']|"[^"]*"|'[^']*')*\s+)*"#;

pub fn test(fact: &str, test: impl Into<Value>) -> Map<String, Value> {
    Map::from_iter([(fact.to_owned(), test.into())])
}

/// A glob in which only `*` is special.
pub fn stars(text: &str) -> String {
    text.split('*').map(literal_glob).join("*").replace('$', "$$")
}

/// A regular expression for `text`, with `star` in the place of each `*`.
fn regex(text: &str, star: &str) -> String {
    let escaped = |it: char| r"\.+?()|[]{}^$".contains(it).then_some('\\').into_iter().chain([it]);
    text.split('*').map(|piece| String::from_iter(piece.chars().flat_map(escaped))).join(star)
}

/// Whether `specifier` is `name:value` for one of the tool's arguments.
pub fn tests_an_argument(specifier: &str, tool: &PermissionTool) -> bool {
    specifier.split_once(':').is_some_and(|(name, value)| {
        let name = name.trim();
        let is_word = name.len() > 1 && name.chars().all(|it| it.is_alphanumeric() || it == '_');
        match tool.specifier {
            Specifier::Command if value == "*" => tool.arguments.iter().any(|it| it == name),
            Specifier::Command | Specifier::Path => is_word,
            _ => false,
        }
    })
}

pub fn command(specifier: &str, tool: &PermissionTool, approves: bool) -> Tests {
    let is_compound = specifier.contains(['|', ';', '\n']) || specifier.contains("&&");
    if is_compound && approves {
        return Err("tg approves single commands, and this may be several");
    }
    let pattern = specifier.strip_suffix(":*").map_or(specifier.to_owned(), |it| format!("{it} *"));
    let prefix = pattern.strip_suffix(" *").filter(|it| !it.contains('*'));
    let globs = match prefix.map(stars) {
        Some(prefix) => json!([prefix, format!("{prefix} *")]),
        None => stars(&pattern).into(),
    };
    let mut all = vec![test(if is_compound { "command_line" } else { "command" }, globs)];
    if !approves && !is_compound {
        let body = prefix.map_or(regex(&pattern, ".*"), |it| format!(r"{}(\s.*)?", regex(it, "")));
        let flags = if tool.loose_names { "is" } else { "s" };
        all.push(test("command", json!({ "regex": format!("(?{flags})^{ASSIGNMENTS}{body}$") })));
        let program = prefix.filter(|it| tool.loose_names && !it.contains(' '));
        all.extend(program.map(|program| test("program", stars(program))));
    }
    Ok(all)
}

/// `anchor` is what a single leading slash stands for.
pub fn path(specifier: &str, anchor: &str, approves: bool) -> Tests {
    let is_windows = specifier.get(1..3) == Some(r":\");
    let path = if is_windows { specifier.replace('\\', "/") } else { specifier.to_owned() };
    // Braces are plain text in a gitignore pattern.
    let mut path =
        path.replace(r"\{", "{").replace(r"\}", "}").replace('{', r"\{").replace('}', r"\}");
    let plain = path.replace(r"\\", "").replace(r"\[", "");
    if plain.ends_with('\\') || plain.rsplit_once('[').is_some_and(|(_, rest)| !rest.contains(']'))
    {
        if approves {
            return Err("it is not a valid pattern, so the harness itself ignores it");
        }
        path = literal_glob(&specifier.replace('\\', r"\\"));
    }
    let mut segments = path.split('/').skip_while(|it| !approves && *it == "..");
    if segments.any(|segment| segment == "..") {
        return Err("it has `..`, so the harness itself never matches it");
    }
    let is_folder = path.len() > 1 && path.ends_with('/');
    let path = if is_folder { path.trim_end_matches('/') } else { &path };
    let relative = path.strip_prefix("./").unwrap_or(path);
    let name = if approves { path } else { relative.strip_suffix("/**").unwrap_or(relative) };
    let pattern = match path.as_bytes() {
        [b'!', ..] => return Err("it undoes another entry; write it as an exception"),
        [b'/', b'/', drive, b'/', ..] if cfg!(windows) => {
            format!("{}:{}", char::from(*drive), path.get(3..).unwrap_or_default())
        }
        [b'~'] | [b'~' | b'/', b'/', ..] | [_, b':', b'/', ..] | [b'.', b'.', b'/', ..] => {
            path.to_owned()
        }
        [b'/', ..] => format!("{anchor}{path}"),
        [b'.'] => "./**".to_owned(),
        // One name holds at any depth, but never outside the project.
        _ if !name.contains('/') && name != "**" => format!("./**/{relative}"),
        _ => format!("./{relative}"),
    };
    let pattern = pattern.replace('$', "$$");
    let below = format!("{pattern}/**");
    Ok(vec![match () {
        () if pattern.ends_with("/**") => test("path", pattern),
        () if is_folder => test("path", below),
        () if approves => test("path", pattern),
        () => test("path", json!([pattern, below])),
    }])
}

pub fn domain(specifier: &str, approves: bool) -> Tests {
    let host = specifier.strip_prefix("domain:").ok_or("it does not start with `domain:`")?.trim();
    let host = host.trim_end_matches('.');
    if host.is_empty() || !host.chars().all(|it| it.is_alphanumeric() || ".-_*".contains(it)) {
        return Err("it does not name a host");
    }
    // A plain test of `host` would also cover every host below. Only a first `*` crosses a dot.
    let is_any_depth = host.starts_with("*.");
    let host = match host.strip_prefix("*.") {
        Some(rest) => format!(r"[\w.-]+\.{}", regex(rest, r"[\w-]*")),
        None if host == "*" => return Ok(vec![test("host", "*")]),
        None => regex(host, r"[\w-]*"),
    };
    Ok(vec![if approves {
        test("url", json!({ "regex": format!(r"(?i)^https?://{host}\.?(:[0-9]+)?([/?#]|$)") }))
    } else if is_any_depth {
        test("host", json!({ "regex": format!(r"(?i)^{host}\.?$") }))
    } else {
        let [same, below] = ["^", r"\."].map(|start| format!(r"(?i){start}{host}\.?$"));
        test("host", json!({ "regex": same, "not": { "regex": below } }))
    }])
}

pub fn mcp(name: &str, tool: &PermissionTool, approves: bool) -> Tests {
    let [prefix, separator] = tool.names.as_slice() else {
        return Err("tg does not judge this tool");
    };
    let rest = name.strip_prefix(prefix.as_str()).unwrap_or(name);
    let (server, tool) = rest.split_once(separator.as_str()).unwrap_or((rest, "*"));
    if server.is_empty() || approves && server.contains('*') {
        return Err("it names no one server, so the harness itself ignores it");
    }
    // A server's own name may hold the separator, and the rest of it is then read as the tool's.
    let tools = match (stars(tool), approves) {
        (all, true) if all == "*" => Some(json!({ "not": format!("*{separator}*") })),
        (all, false) if all == "*" => None,
        (tool, true) => Some(tool.into()),
        (tool, false) => Some(json!([tool, format!("{tool}{separator}*")])),
    };
    let mut when = test("mcp.server", stars(server));
    when.extend(tools.map(|tools| ("mcp.tool".to_owned(), tools)));
    Ok(vec![when])
}
