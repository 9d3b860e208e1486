//! An entry of a harness's permission lists, such as `Bash(npm test:*)`, to a rule.

use itertools::Itertools;
use serde_json::{Map, Value, json};
use tg_policy::Decision;
use tg_policy::layers::older::literal_glob;
use tg_policy::written::older::{PermissionTool, Specifier};

const LONGEST_ID: usize = 60;

/// Where the entries are from.
#[derive(Clone, Copy)]
pub struct Listing<'l> {
    pub harness: &'l str,
    pub tools: &'l [PermissionTool],
    pub decision: Decision,
    /// What a path's single leading slash stands for, such as `.`.
    pub anchor: &'l str,
}

impl Listing<'_> {
    /// The rule's id and table, or why there can be none.
    pub fn rule(&self, entry: &str) -> Result<(String, Value), &'static str> {
        let entry = entry.trim();
        let (name, specifier) = match entry.split_once('(') {
            Some((name, rest)) => {
                (name, rest.strip_suffix(')').ok_or("its bracket is not closed")?)
            }
            None => (entry, ""),
        };
        let is_named = |tool: &&PermissionTool| match (tool.specifier, tool.names.first()) {
            (Specifier::Mcp, Some(prefix)) => name.starts_with(prefix),
            _ => tool.names.iter().any(|known| known == name),
        };
        let tool = self.tools.iter().find(is_named).ok_or("tg does not judge this tool")?;
        let approves = self.decision == Decision::Allow;
        let specifier = specifier.trim().replace(r"\(", "(").replace(r"\)", ")");
        let mut when = match tool.specifier {
            Specifier::Mcp if !specifier.is_empty() => {
                return Err("an MCP tool takes no specifier");
            }
            Specifier::Mcp => mcp(name, tool, approves)?,
            _ if matches!(specifier.as_str(), "" | "*") => tool.route.clone(),
            _ if approves && tool.ignores_specifier => return Err("the harness itself ignores it"),
            Specifier::Command => command(&specifier, approves)?,
            Specifier::Path => self.path(&specifier)?,
            Specifier::Domain => domain(&specifier, approves)?,
        };
        // An approval must cover no more than it did. A refusal is meant for every route.
        when.extend(tool.route.clone().into_iter().filter(|_| approves));
        let on = if approves { &tool.approves } else { &tool.refuses };
        let listed = entry.replace('{', "{{").replace('}', "}}");
        let (verb, instead) = match self.decision {
            Decision::Allow => ("allow", None),
            Decision::Ask => ("ask about", Some("Go on only if the user agrees.")),
            _ => ("deny", Some("Do without it, or ask the user to do it.")),
        };
        let reason = format!("The permissions {verb} `{listed}`.");
        let mut rule =
            json!({ "on": on, "when": when, "decision": self.decision, "reason": reason });
        if let Some((table, instead)) = rule.as_object_mut().zip(instead) {
            table.insert("instead".to_owned(), instead.into());
        }
        Ok((self.id(entry), rule))
    }

    fn id(&self, entry: &str) -> String {
        let words = entry.split(|character: char| !character.is_ascii_alphanumeric());
        let words = [self.harness, self.decision.word()].into_iter().chain(words);
        let id = words.filter(|word| !word.is_empty()).join("-").to_lowercase();
        id.chars().take(LONGEST_ID).collect::<String>().trim_end_matches('-').to_owned()
    }

    fn path(&self, specifier: &str) -> Result<Map<String, Value>, &'static str> {
        let is_windows = specifier.get(1..3) == Some(r":\");
        let path = if is_windows { specifier.replace('\\', "/") } else { specifier.to_owned() };
        let path = match path.as_bytes() {
            [b'!', ..] => return Err("it undoes another entry; write it as an exception"),
            [b'/', b'/', ..] => path,
            [b'/', ..] => format!("{}{path}", self.anchor),
            _ => path,
        };
        Ok(test("path", path.replace('$', "$$")))
    }
}

fn test(fact: &str, test: impl Into<Value>) -> Map<String, Value> {
    Map::from_iter([(fact.to_owned(), test.into())])
}

/// A glob in which only `*` is special.
fn stars(text: &str) -> String {
    text.split('*').map(literal_glob).join("*").replace('$', "$$")
}

fn command(specifier: &str, approves: bool) -> Result<Map<String, Value>, &'static str> {
    let is_compound = specifier.contains(['|', ';']) || specifier.contains("&&");
    if is_compound && approves {
        return Err("tg approves single commands, and this may be several");
    }
    let prefix = specifier
        .strip_suffix(":*")
        .or_else(|| specifier.strip_suffix(" *").filter(|it| !it.contains('*')));
    let globs = match prefix.map(stars) {
        Some(prefix) => json!([prefix, format!("{prefix} *")]),
        None => stars(specifier).into(),
    };
    Ok(test(if is_compound { "command_line" } else { "command" }, globs))
}

fn domain(specifier: &str, approves: bool) -> Result<Map<String, Value>, &'static str> {
    let host = specifier.strip_prefix("domain:").ok_or("it does not start with `domain:`")?.trim();
    if host.is_empty() || !host.chars().all(|it| it.is_alphanumeric() || ".-_*".contains(it)) {
        return Err("it does not name a host");
    }
    if !approves {
        return Ok(test("host", host));
    }
    // The fact `host` would also approve every host below this one.
    let host = host.replace('.', r"\.").replace('*', "[a-z0-9._-]*");
    Ok(test("url", json!({ "regex": format!("(?i)^https?://{host}(:[0-9]+)?([/?#]|$)") })))
}

fn mcp(
    name: &str,
    tool: &PermissionTool,
    approves: bool,
) -> Result<Map<String, Value>, &'static str> {
    let [prefix, separator] = tool.names.as_slice() else {
        return Err("tg does not judge this tool");
    };
    let rest = name.strip_prefix(prefix.as_str()).unwrap_or(name);
    let (server, tool) = rest.split_once(separator.as_str()).unwrap_or((rest, "*"));
    if server.is_empty() || approves && server.contains('*') {
        return Err("it names no one server, so the harness itself ignores it");
    }
    let mut when = test("mcp.server", stars(server));
    when.extend((tool != "*").then(|| ("mcp.tool".to_owned(), stars(tool).into())));
    Ok(when)
}
