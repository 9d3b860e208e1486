//! A rule's `rewrite`: the edits that it makes to a command or to an MCP call's arguments.

use std::ops::Range;

use regex_automata::meta::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::shapes::{Condition, Many};

/// One change to a command, or to one argument of an MCP call.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Edit {
    /// It is made only where this holds of the call as the agent wrote it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<Condition>,
    /// For an MCP call, the argument that is changed, such as `fields.project.key`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub argument: Option<String>,
    /// Whole words that `to` replaces, such as "npm install". Of several, the first that is there.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub from: Many<String>,
    /// A regular expression, each match of which `to` replaces. `$1` in that is its first group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub regex: Option<String>,
    /// What is put in. Without `from` or `regex`, it replaces the whole command or argument.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<Value>,
    /// What is put before the program, or before the argument's text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prepend: Option<String>,
    /// What is put after the command's last word, or after the argument's text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub append: Option<String>,
}

impl Edit {
    /// The simple command `source` with this edit, or `None` if it has nothing to replace there.
    pub fn command(&self, source: &str) -> Option<String> {
        let mut text = self.replaced(source)?;
        if let Some(before) = &self.prepend {
            let is_assignment = |word: &Range<usize>| {
                let name = text.get(word.clone()).and_then(|word| word.split_once('='));
                name.is_some_and(|(name, _)| {
                    name.chars().all(|it| it.is_alphanumeric() || it == '_')
                })
            };
            let program = words(&text).into_iter().find(|word| !is_assignment(word))?;
            text.insert_str(program.start, &format!("{} ", before.trim()));
        }
        text.extend(self.append.iter().flat_map(|after| [" ", after.trim()]));
        Some(text)
    }

    /// Makes this edit in an MCP call's `arguments`, unless it has nothing to replace there.
    pub fn arguments(&self, arguments: &mut Value) -> Option<()> {
        let mut edited = arguments.clone();
        let value = self.argument.as_ref()?.split('.').try_fold(&mut edited, member)?;
        *value = match &self.to {
            Some(to) if self.from.is_empty() && self.regex.is_none() => to.clone(),
            _ => {
                let old = if value.is_null() { "" } else { value.as_str()? };
                let [before, after] = [&self.prepend, &self.append].map(Option::as_deref);
                [before.unwrap_or(""), &self.replaced(old)?, after.unwrap_or("")].concat().into()
            }
        };
        *arguments = edited;
        Some(())
    }

    fn replaced(&self, text: &str) -> Option<String> {
        let Some(to) = self.to.as_ref().and_then(Value::as_str) else {
            return Some(text.to_owned());
        };
        let places: Vec<(Range<usize>, String)> = match &self.regex {
            Some(regex) => {
                let regex = Regex::new(regex).ok()?;
                let place = |found: regex_automata::util::captures::Captures| {
                    Some((found.get_match()?.range(), found.interpolate_string(text, to)))
                };
                regex.captures_iter(text).filter_map(place).collect()
            }
            None if self.from.is_empty() => return Some(to.to_owned()),
            None => vec![(self.from.iter().find_map(|from| find_words(text, from))?, to.into())],
        };
        places.first()?;
        let mut text = text.to_owned();
        places.into_iter().rev().for_each(|(place, to)| text.replace_range(place, &to));
        Some(text)
    }
}

/// The member `key` of a table, which is added if it is missing, or that item of an array.
fn member<'v>(value: &'v mut Value, key: &str) -> Option<&'v mut Value> {
    if value.is_null() {
        *value = Value::Object(Default::default());
    }
    match value {
        Value::Object(table) => Some(table.entry(key).or_insert(Value::Null)),
        Value::Array(items) => items.get_mut(key.parse::<usize>().ok()?),
        _ => None,
    }
}

/// Where the words of `wanted` first stand in a row in `text`.
fn find_words(text: &str, wanted: &str) -> Option<Range<usize>> {
    let wanted = Vec::from_iter(words(wanted).into_iter().map(|word| wanted.get(word)));
    let is_wanted = |run: &&[Range<usize>]| {
        run.iter().map(|word| text.get(word.clone())).eq(wanted.iter().copied())
    };
    let words = words(text);
    let run = words.windows(wanted.len().max(1)).find(is_wanted)?;
    Some(run.first()?.start..run.last()?.end)
}

/// Where each word of `text` is. A quoted text is part of one word, so no edit reaches into it.
fn words(text: &str) -> Vec<Range<usize>> {
    let (mut words, mut start, mut quote, mut is_escaped) = (Vec::new(), None, None, false);
    for (at, character) in text.char_indices() {
        if character.is_whitespace() && quote.is_none() && !is_escaped {
            words.extend(start.take().map(|start| start..at));
            continue;
        }
        start.get_or_insert(at);
        match character {
            _ if is_escaped => is_escaped = false,
            '\\' if quote != Some('\'') => is_escaped = true,
            _ if quote == Some(character) => quote = None,
            '\'' | '"' if quote.is_none() => quote = Some(character),
            _ => {}
        }
    }
    words.extend(start.map(|start| start..text.len()));
    words
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn edit(written: Value) -> Edit {
        serde_json::from_value(written).unwrap()
    }

    #[test]
    fn a_command_is_edited_by_whole_words_outside_quotes() {
        let force = json!({ "from": ["--force", "-f"], "to": "--force-with-lease" });
        for (written, before, after) in [
            (force.clone(), "git push -f", Some("git push --force-with-lease")),
            (force.clone(), "git push -o 'a -f b' --forced", None),
            (force, r#"x "a \" -f" -f"#, Some(r#"x "a \" -f" --force-with-lease"#)),
            (json!({ "from": "npm i", "to": "pnpm add" }), "npm   i a", Some("pnpm add a")),
            (json!({ "prepend": "uv run" }), "A='b c' pytest", Some("A='b c' uv run pytest")),
            (json!({ "append": "--draft" }), "gh pr create", Some("gh pr create --draft")),
            (json!({ "regex": r"http:(\S)", "to": "https:$1" }), "a http:b", Some("a https:b")),
        ] {
            assert_eq!(edit(written).command(before).as_deref(), after, "{before}");
        }
    }

    #[test]
    fn an_argument_is_set_or_edited_by_its_path() {
        let mut arguments = json!({ "title": "Fix", "labels": ["a"], "n": 1 });
        for written in [
            json!({ "argument": "fields.project.key", "to": "ENG" }),
            json!({ "argument": "title", "prepend": "[bot] " }),
            json!({ "argument": "labels.0", "to": true }),
        ] {
            assert!(edit(written).arguments(&mut arguments).is_some());
        }
        assert!(edit(json!({ "argument": "n.m", "to": 2 })).arguments(&mut arguments).is_none());
        let fields = json!({ "project": { "key": "ENG" } });
        let wanted = json!({ "title": "[bot] Fix", "labels": [true], "n": 1, "fields": fields });
        assert_eq!(arguments, wanted);
    }
}
