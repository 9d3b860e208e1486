//! Rules that can never match. Such a rule is an error, and one dead alternative is a warning.

use std::collections::HashMap;

use tg_policy::compiled::stars_match;
use tg_policy::problem::{Code, Mark, Origin, Problem, suggest};
use tg_policy::written::{Condition, Rule, Verb};
use tg_policy::{Fact, On};

use super::{Found, Guard, Layered, quoted};
use crate::lint::Severity;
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
        let why = |it| {
            let undescribed = || programs.why_dead(it, on).or_else(|| unknown_team(it, policy));
            why_dead(it, on).or_else(undescribed)
        };
        let dead = Vec::from_iter(when.iter().filter_map(why));
        let at = |key, field: fn(&Rule) -> &Option<Condition>| {
            rule.get(key, field).map(|setting| setting.origin)
        };
        let at_when = at("when", |rule| &rule.when);
        let is_whole = on.is_empty() || dead.len() == when.len() || logic::implies(&when, &unless);
        if !dead.is_empty() && at_when.iter().any(|at| found.has_compiled(at, is_whole)) {
            continue;
        }
        let (origin, cause, help) = match dead.first() {
            _ if on.is_empty() => {
                (Some(rule.origin().child("on")), "`on` is empty", "name an action, such as `run`")
            }
            Some((fact, cause, help)) => {
                let origin =
                    at_when.map(|at| if when.len() == 1 { at.child(fact.name()) } else { at });
                (origin, cause.as_str(), help.as_str())
            }
            None if when.is_empty() => (at_when, "`when` is empty", "add a table of facts"),
            None if is_whole => {
                let help = "narrow `unless`, or switch the rule off with `mode = \"off\"`";
                (at("unless", |rule| &rule.unless), "`unless` holds whenever `when` does", help)
            }
            None => continue,
        };
        let part = if is_whole { "" } else { "one alternative of " };
        let message = format!("{part}`{id}` can never match: {cause}");
        let origin = origin.unwrap_or_else(|| rule.origin());
        let problem = origin.problem(Code::NeverMatches, message, help).at(Mark::Key);
        if is_whole { found.error(problem) } else { found.warn(problem) }
    }
}

impl Found<'_> {
    /// Whether the compiler has named a test in the condition `at` that never holds. If the rule
    /// `is_dead`, its warnings become errors.
    fn has_compiled(&mut self, at: &Origin, is_dead: bool) -> bool {
        let (subject, inside) = (self.subject, format!("{}.", at.key));
        let own = subject.problems().iter().filter(|Problem { code, origin, .. }| {
            *code == Code::NeverMatches
                && origin.layer == at.layer
                && origin.key.starts_with(&inside)
        });
        let places =
            Vec::from_iter(own.map(|problem| subject.place(&problem.origin, &problem.mark)));
        for diagnostic in self.diagnostics.iter_mut().filter(|_| is_dead) {
            if diagnostic.code == Code::NeverMatches && places.contains(&diagnostic.place) {
                diagnostic.severity = Severity::Error;
            }
        }
        !places.is_empty()
    }
}

/// The fact that keeps an alternative from holding, the cause, and the fix.
type Cause = (Fact, String, String);

/// Why an alternative never holds of the actions `on`, if that can be told from it alone.
pub(super) fn why_dead(alternative: &Alternative, on: &[On]) -> Option<Cause> {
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
    lacking(alternative, on).or_else(|| misshapen(alternative))
}

/// A fact that none of the actions has which have the alternative's other facts.
fn lacking(alternative: &Alternative, on: &[On]) -> Option<Cause> {
    let actions = literals(alternative, Fact::Action);
    let mut left = on.to_vec();
    left.retain(|on| actions.as_ref().is_none_or(|words| words.contains(&on.word())));
    left.first()?;
    for &(fact, _) in alternative {
        if !left.iter().any(|on| has(*on, fact)) {
            let others = if left == on { "" } else { ", and the other tests hold only for that" };
            let cause = format!("{} has no `{}`{others}", quoted(&left), fact.name());
            let owners = On::ALL.iter().filter(|on| has(**on, fact));
            return Some((fact, cause, format!("it is a fact of {}", quoted(owners))));
        }
        left.retain(|on| has(*on, fact));
    }
    None
}

fn has(on: On, fact: Fact) -> bool {
    use Fact::{Args, Command, CommandLine, Language, Operands, Program, StartedAs, Subcommand};
    let is_of_command =
        matches!(fact, Program | Subcommand | Command | CommandLine | StartedAs | Language);
    let is_of_arguments = matches!(fact, Args | Operands | Fact::Flags | Fact::Options);
    match on {
        On::Mcp if is_of_command => false,
        On::WebSearch | On::Agent if is_of_command || is_of_arguments => false,
        _ => fact.declaration().on.contains(&on),
    }
}

/// A test that names only texts of a shape that its fact never has.
fn misshapen(alternative: &Alternative) -> Option<Cause> {
    let shapes: [(Fact, &[char], &str, &str); 4] = [
        (
            Fact::Program,
            &[' ', '/'],
            "a space or a slash",
            "test the words after it with `subcommand`, and its directory with `started_as`",
        ),
        (Fact::Flags, &[' ', '='], "a value", "test that with `option.NAME`"),
        (Fact::Host, &['/'], "a slash", "write the name alone, or test `url`"),
        (Fact::FileName, &['/'], "a slash", "test `path`"),
    ];
    let shaped = shapes.into_iter().find_map(|(fact, characters, what, help)| {
        let is_dead = literals(alternative, fact)?.iter().all(|text| text.contains(characters));
        is_dead.then(|| (fact, format!("`{}` never holds {what}", fact.name()), help.to_owned()))
    });
    let climbs = || {
        let (fact, _) = alternative.iter().find(|(_, test)| test.only_climbs())?;
        Some((
            *fact,
            "`..` counts only at the start".into(),
            "write the path that it leads to".into(),
        ))
    };
    shaped.or_else(climbs)
}

fn unknown_team(alternative: &Alternative, policy: &Layered<'_>) -> Option<Cause> {
    let (named, known) = (literals(alternative, Fact::UserTeams)?, policy.merged.teams.keys());
    if known.clone().any(|team| named.contains(&team.to_lowercase().as_str())) {
        return None;
    }
    let help = suggest(named.first()?, known.copied(), "list its members under `teams`");
    Some((Fact::UserTeams, format!("there is no team {}", quoted(named)), help))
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

    fn why_dead(&self, alternative: &Alternative, on: &[On]) -> Option<Cause> {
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
