//! A rule's `rewrite`, checked against the rule.

use regex_automata::meta::Regex;
use serde_json::Value;

use super::Compiler;
use super::condition::Scope;
use crate::compiled::{Condition, Edit};
use crate::merge::{Entry, Setting};
use crate::problem::{Code, Mark, Origin};
use crate::vocabulary::{Decision, On};
use crate::written::{self, Rule};

impl<'s> Compiler<'s> {
    pub(super) fn edits(&mut self, rule: &Entry<'s, Rule>, scope: Scope<'_>) -> Vec<Edit> {
        let rewrites = |decision| decision == Some(Decision::Rewrite);
        let edits = rule.get("rewrite", |rule| &rule.rewrite).filter(|it| !it.value.is_empty());
        let (at, message, help) = match edits {
            None if !rewrites(rule.decision()) => return Vec::new(),
            None => (
                rule.origin(),
                "the rule does not say how to rewrite",
                "add `rewrite = { from = \"npm ci\", to = \"pnpm install\" }`",
            ),
            // A layer may turn another's rewrite into a refusal, and leave its edits behind.
            Some(edits) if !rule.0.iter().any(|part| rewrites(part.value.decision)) => (
                edits.origin,
                "`rewrite` means nothing to this rule",
                "it is for a rule with `decision = \"rewrite\"`",
            ),
            Some(edits) if scope.on.iter().any(|on| !matches!(on, On::Run | On::Mcp)) => (
                edits.origin,
                "only a command or an MCP call can be rewritten",
                "use `on = \"run\"` or `on = \"mcp\"`",
            ),
            Some(Setting { value: edits, origin }) => {
                let edits = edits.iter().enumerate();
                return edits.map(|(at, edit)| self.edit(edit, &origin.child(at), scope)).collect();
            }
        };
        self.problems.push(at.problem(Code::BadValue, message, help).at(Mark::Key));
        Vec::new()
    }

    fn edit(&mut self, edit: &written::Edit, at: &Origin, scope: Scope<'_>) -> Edit {
        if let Some((message, help)) = mistake(edit, scope.on) {
            self.report(at, Code::BadValue, message.to_owned(), help);
        }
        if let Some(Err(cause)) = edit.regex.as_deref().map(Regex::new) {
            let cause = cause.syntax_error().map_or(cause.to_string(), ToString::to_string);
            let message = "the regular expression is not valid".to_owned();
            self.report(&at.child("regex"), Code::BadRegex, message, cause);
        }
        let when = edit.when.as_ref().map(|when| self.condition(&when.0, &at.child("when"), scope));
        Edit {
            when: when.unwrap_or_else(|| Condition::constant(true)),
            written: serde_json::to_string(edit).unwrap_or_default(),
        }
    }
}

fn mistake(edit: &written::Edit, on: &[On]) -> Option<(&'static str, &'static str)> {
    let written::Edit { argument, from, regex, to, prepend, append, .. } = edit;
    let finds = !from.is_empty() || regex.is_some();
    Some(match to {
        _ if argument.is_some() && !on.contains(&On::Mcp) => {
            ("only an MCP call has an `argument`", "use `on = \"mcp\"`, or take it out")
        }
        _ if argument.is_none() && !on.contains(&On::Run) => {
            ("the edit does not say which argument it changes", "add `argument = \"fields.title\"`")
        }
        _ if !from.is_empty() && regex.is_some() => {
            ("an edit cannot have both `from` and `regex`", "make two edits")
        }
        None if finds => ("the edit does not say what to put in", "add `to`, which may be empty"),
        None if prepend.is_none() && append.is_none() => {
            ("the edit changes nothing", "add `to`, `prepend` or `append`")
        }
        Some(to) if !matches!(to, Value::String(_)) && (finds || argument.is_none()) => {
            ("`to` must be text here", "put it in quotes")
        }
        _ => return None,
    })
}
