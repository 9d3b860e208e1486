//! An entry of a harness's permission lists, such as `Bash(npm test:*)`, to a rule.

use itertools::Itertools;
use serde_json::{Map, Value, json};
use tg_policy::written::older::{PermissionTool, Specifier};
use tg_policy::{Decision, On};

use super::specifier::{self, stars, test};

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
        let specifier = specifier.trim().replace(r"\(", "(").replace(r"\)", ")");
        let is_named = |tool: &&PermissionTool| match (tool.specifier, tool.names.first()) {
            (Specifier::Mcp, Some(prefix)) => name.starts_with(prefix),
            _ => tool.names.iter().any(|known| known == name),
        };
        let mut rule = match self.tools.iter().find(is_named) {
            Some(tool) => self.logic(name, &specifier, tool)?,
            None if !name.contains('*') => return Err("tg does not judge this tool"),
            None if self.decision == Decision::Allow || !specifier.is_empty() => {
                return Err("it names no one tool");
            }
            None => {
                let on = self.tools.iter().flat_map(|tool| &tool.refuses).unique().collect_vec();
                logic(&on, vec![test("tool", stars(name))])
            }
        };
        let listed = entry.replace('{', "{{").replace('}', "}}");
        let (verb, instead) = match self.decision {
            Decision::Allow => ("allow", None),
            Decision::Ask => ("ask about", Some("Go on only if the user agrees.")),
            _ => ("deny", Some("Do without it, or ask the user to do it.")),
        };
        rule.extend(test("decision", self.decision.word()));
        rule.extend(test("reason", format!("The permissions {verb} `{listed}`.")));
        rule.extend(instead.into_iter().flat_map(|instead| test("instead", instead)));
        Ok((self.id(entry), rule.into()))
    }

    /// The `on`, `when` and `unless` of an entry for `tool`.
    fn logic(
        &self,
        name: &str,
        text: &str,
        tool: &PermissionTool,
    ) -> Result<Map<String, Value>, &'static str> {
        let (approves, is_whole) = (self.decision == Decision::Allow, matches!(text, "" | "*"));
        let mut when = match tool.specifier {
            Specifier::Mcp if !text.is_empty() => return Err("an MCP tool takes no specifier"),
            Specifier::Mcp => specifier::mcp(name, tool, approves)?,
            // Such a name stands for one tool, and not for all that do the same.
            _ if is_whole && tool.ignores_specifier => vec![test("tool", name)],
            _ if is_whole => vec![tool.route.clone()],
            _ if approves && tool.ignores_specifier => return Err("the harness itself ignores it"),
            _ if !approves && specifier::tests_an_argument(text, tool) => {
                return Err("it tests one of the tool's arguments, which a rule cannot");
            }
            Specifier::Command => specifier::command(text, tool, approves)?,
            Specifier::Path => specifier::path(text, self.anchor, approves)?,
            Specifier::Domain => specifier::domain(text, approves)?,
        };
        // An approval must cover no more than it did. A refusal is meant for every route.
        if approves {
            when.iter_mut().for_each(|tests| tests.extend(tool.route.clone()));
            let mut rule = logic(&tool.approves.iter().collect_vec(), when);
            rule.extend(tool.still_prompts.iter().flat_map(|it| test("unless", it.clone())));
            return Ok(rule);
        }
        let more = tool.denies.iter().filter(|_| self.decision == Decision::Deny && !is_whole);
        Ok(logic(&tool.refuses.iter().chain(more).collect_vec(), when))
    }

    fn id(&self, entry: &str) -> String {
        let words = entry.split(|character: char| !character.is_ascii_alphanumeric());
        let words = [self.harness, self.decision.word()].into_iter().chain(words);
        let id = words.filter(|word| !word.is_empty()).join("-").to_lowercase();
        id.chars().take(LONGEST_ID).collect::<String>().trim_end_matches('-').to_owned()
    }
}

fn logic(on: &[&On], when: Vec<Map<String, Value>>) -> Map<String, Value> {
    let when = if let [only] = when.as_slice() { json!(only) } else { json!(when) };
    test("on", json!(on)).into_iter().chain(test("when", when)).collect()
}
