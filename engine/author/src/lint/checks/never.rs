//! Rules that can never match.

use std::collections::HashMap;

use tg_policy::compiled::stars_match;
use tg_policy::problem::{Code, Mark};
use tg_policy::written::{Condition, Rule, Verb};
use tg_policy::{Fact, On};

use super::{Found, Guard, Layered, quoted};
use crate::lint::logic::{self, Alternative};
use crate::subject::references;

pub(super) fn check(policy: &Layered<'_>, found: &mut Found<'_>) {
    let programs = Programs::new(policy);
    for (id, rule) in &policy.merged.rules {
        if !rule.0.iter().any(|part| policy.subject.is_in_focus(&part.origin)) {
            continue;
        }
        let Some(Guard { when, unless }) = policy.rule_guard(rule) else { continue };
        // To empty an inherited rule's list is a way of tuning it.
        let names = references::of_rule(rule, &policy.merged);
        let last = rule.0.last().map(|part| part.origin.clone()).unwrap_or_default();
        if references::settings(&names, &policy.merged).any(|it| policy.subject.is_later(it, &last))
        {
            continue;
        }
        let on = rule.on();
        let dead =
            when.iter().find_map(|it| why_dead(it, on).or_else(|| programs.why_dead(it, on)));
        let at = |key, field: fn(&Rule) -> &Option<Condition>| {
            rule.get(key, field).map(|setting| setting.origin)
        };
        let at_when = at("when", |rule| &rule.when);
        let (origin, cause, help) = match &dead {
            _ if on.is_empty() => {
                (Some(rule.origin().child("on")), "`on` is empty", "name an action, such as `run`")
            }
            Some((fact, cause, help)) => {
                let origin =
                    at_when.map(|at| if when.len() == 1 { at.child(fact.name()) } else { at });
                (origin, cause.as_str(), help.as_str())
            }
            None if when.is_empty() => (at_when, "`when` is empty", "add a table of facts"),
            None if logic::implies(&when, &unless) => {
                let help = "narrow `unless`, or switch the rule off with `mode = \"off\"`";
                (at("unless", |rule| &rule.unless), "`unless` holds whenever `when` does", help)
            }
            None => continue,
        };
        let is_whole = when.len() <= 1 || logic::implies(&when, &unless);
        let part = if is_whole { "" } else { "one alternative of " };
        let message = format!("{part}`{id}` can never match: {cause}");
        let origin = origin.unwrap_or_else(|| rule.origin());
        found.warn(origin.problem(Code::NeverMatches, message, help).at(Mark::Key));
    }
}

/// The fact that keeps an alternative from holding of the actions `on`, the cause, and the fix.
pub(super) fn why_dead(alternative: &Alternative, on: &[On]) -> Option<(Fact, String, String)> {
    if let Some((fact, what)) = logic::impossibility(alternative) {
        let help = "change the test, or the lists and limits that it uses".to_owned();
        return Some((fact, format!("the test of `{}` {what}", fact.name()), help));
    }
    if let Some(actions) = literals(alternative, Fact::Action)
        && !on.iter().any(|on| actions.contains(&on.word()))
        && actions.iter().all(|action| On::from_word(action).is_some())
    {
        let cause = format!("`action` is only ever {} here", quoted(on));
        return Some((Fact::Action, cause, format!("add {} to `on`", quoted(actions))));
    }
    let programs = literals(alternative, Fact::Program)?;
    programs.iter().all(|name| name.contains([' ', '/'])).then(|| {
        let help = "test the words after it with `subcommand`, and its directory with `started_as`";
        (Fact::Program, "`program` never holds a space or a slash".to_owned(), help.to_owned())
    })
}

fn literals(alternative: &Alternative, fact: Fact) -> Option<Vec<&str>> {
    alternative.iter().find(|(it, _)| *it == fact)?.1.literals()
}

/// What each described program, or any of its subcommands, can do.
struct Programs {
    verbs: HashMap<String, Vec<Verb>>,
    /// The names that take any ending.
    globs: Vec<String>,
}

impl Programs {
    fn new(policy: &Layered<'_>) -> Self {
        let mut verbs: HashMap<&str, Vec<Verb>> = HashMap::new();
        for (name, program) in &policy.merged.programs {
            let effects = program.0.iter().flat_map(|part| part.value.effects());
            let given = effects.filter(|(.., it)| it.is_some()).map(|(verb, ..)| verb);
            verbs.entry(name.split(' ').next().unwrap_or(name)).or_default().extend(given);
        }
        let (mut all, mut globs) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for (name, program) in policy.merged.programs.iter().filter(|(it, _)| !it.contains(' ')) {
            let others = program.0.iter().flat_map(|part| [&part.value.aliases, &part.value.also]);
            for other in others.flatten().flat_map(|it| it.iter()).chain([name]) {
                // These describe MCP tools, and the scripts that any program may turn out to be.
                if other.starts_with("mcp:") || other == "*" {
                    continue;
                }
                let other = other.rsplit(':').next().unwrap_or(other).to_lowercase();
                globs.extend(other.contains('*').then(|| other.clone()));
                all.entry(other)
                    .or_default()
                    .extend(verbs.get(name.as_str()).into_iter().flatten());
            }
        }
        Self { verbs: all, globs }
    }

    fn why_dead(&self, alternative: &Alternative, on: &[On]) -> Option<(Fact, String, String)> {
        let programs = literals(alternative, Fact::Program)?;
        if programs.iter().any(|program| on.iter().any(|on| self.may_yield(program, *on))) {
            return None;
        }
        let cause = format!("no description of {} yields {}", quoted(&programs), quoted(on));
        let help = "use `on = \"run\"`, or say what it does under `programs`".to_owned();
        Some((Fact::Program, cause, help))
    }

    fn may_yield(&self, program: &str, on: On) -> bool {
        let verb = match on {
            On::Delete => Verb::Deletes,
            On::List => Verb::Lists,
            On::Search => Verb::Searches,
            On::Fetch => Verb::Fetches,
            On::Push => Verb::Pushes,
            On::Sql => Verb::Runs,
            // A redirection reads and writes for any program, and the compiler checks events.
            _ => return true,
        };
        let can = |verbs: &Vec<Verb>| verbs.contains(&verb) || verbs.contains(&Verb::Runs);
        let globs =
            self.globs.iter().map(String::as_str).filter(|it| stars_match(it, '*', program));
        globs.chain([program]).any(|name| self.verbs.get(name).is_some_and(can))
    }
}
