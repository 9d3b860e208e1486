//! Working out the call that a `rewrite` rule puts in the place of the agent's.

use std::ops::Range;

use tg_policy::compiled::{Candidate, Rule};
use tg_policy::written::Edit;
use tg_policy::{Decision, On};

use crate::action::Action;
use crate::call::{Call, Request};
use crate::evaluate::Polarity;
use crate::facts::{Evidence, Subject};
use crate::resolver::Case;
use crate::truth::Truth;
use crate::understand::{self, Tables};
use crate::verdict::Rewriting;

/// Put after a text that may be a command, with a number, to see whether it is one.
const PROBE: &str = " tg-probe-";
/// Each different command takes one more reading of the call.
const MAX_COMMANDS: usize = 32;

/// What the first of the rules in `matches` that changes anything wants. Each comes with the index of
/// a case, and the matches of one rule are together.
pub fn first(
    matches: &[(Candidate, usize)],
    cases: &[Case<'_>],
    tables: Tables<'_>,
) -> Option<Rewriting> {
    matches.chunk_by(|(one, _), (other, _)| one == other).find_map(|matches| {
        let subjects = matches.iter().filter_map(|(_, index)| Some(&cases.get(*index)?.subject));
        // A stored script is the project's own, and no text of the call stands for its commands.
        let is_own = |it: &&Subject<'_>| it.command.is_some_and(|it| it.context.scripts.is_empty());
        let subjects = Vec::from_iter(subjects.filter(is_own));
        let (subject, (candidate, _)) = (subjects.first()?, matches.first()?);
        let finding = subject.finding(candidate, Decision::Rewrite)?;
        let rule: Rule = subject.policy.get(candidate.rule)?;
        if subject.call.rewritten_by.contains(&finding.rule) {
            return None;
        }
        let request = match subject.call.requests.as_slice() {
            [old @ Request::Shell { .. }] => shell(old, &rule, &subjects, tables),
            [Request::Mcp { server, tool, arguments }] if subject.on == On::Mcp => {
                let (server, tool, mut arguments) =
                    (server.clone(), tool.clone(), arguments.clone());
                let made = edits(&rule, subject).filter_map(|edit| edit.arguments(&mut arguments));
                (made.count() > 0).then_some(Request::Mcp { server, tool, arguments })
            }
            _ => None,
        };
        let is_same = request.as_ref() == subject.call.requests.first();
        (!is_same).then_some(Rewriting { finding, request, only_suggests: rule.only_suggests })
    })
}

fn edits<'r>(rule: &'r Rule, subject: &'r Subject<'_>) -> impl Iterator<Item = Edit> + 'r {
    let holds = |when| subject.condition(when, Polarity::Refusing) == Truth::Yes;
    let edits = rule.edits.iter().filter(move |edit| holds(&edit.when));
    edits.filter_map(|edit| serde_json::from_str(&edit.written).ok())
}

/// `old` with the command of each of `subjects` edited where it stands.
fn shell(
    old: &Request,
    rule: &Rule,
    subjects: &[&Subject<'_>],
    tables: Tables<'_>,
) -> Option<Request> {
    let (Request::Shell { command: line, .. }, Subject { call, disk, sources, .. }) =
        (old, *subjects.first().filter(|_| subjects.len() <= MAX_COMMANDS)?)
    else {
        return None;
    };
    let with_line = |line: String| {
        let mut request = old.clone();
        if let Request::Shell { command, .. } = &mut request {
            *command = line;
        }
        request
    };
    let read = |line: String| {
        let call = Call { requests: vec![with_line(line)], ..Call::clone(call) };
        understand::actions(Evidence { call: &call, disk, sources, stated: &[] }, tables)
    };
    let (before, mut places) = (read(line.clone()), Vec::<(Range<usize>, String)>::new());
    for subject in subjects {
        let (source, position) = (&subject.command?.source, subject.action?.order.position);
        let edits = edits(rule, subject).filter(|edit| edit.argument.is_none());
        let edited = edits.fold(None, |text: Option<String>, edit| {
            edit.command(text.as_ref().unwrap_or(source)).or(text)
        });
        let nth = commands(before.get(..position)?).filter(|other| other == source).count();
        let place = locate(line, source, nth, &read)?;
        // A loop gives one text several actions, and so does a wrapper with what it starts.
        if places.iter().all(|(other, _)| other.end <= place.start || place.end <= other.start) {
            places.push((place, edited?));
        }
    }
    places.sort_by_key(|(place, _)| std::cmp::Reverse(place.start));
    let mut line = line.clone();
    places.into_iter().for_each(|(place, text)| line.replace_range(place, &text));
    Some(with_line(line))
}

/// Where in `line` the `nth` command stands that is written `source`. The same text may also stand in
/// a message or in a longer command, so each place gets a probe, and the line is `read` again.
fn locate(
    line: &str,
    source: &str,
    nth: usize,
    read: &dyn Fn(String) -> Vec<Action>,
) -> Option<Range<usize>> {
    let places = line.match_indices(source).map(|(start, _)| start..start + source.len());
    let places = Vec::from_iter(places.take(MAX_COMMANDS * MAX_COMMANDS));
    let mut probed = line.to_owned();
    for (number, place) in places.iter().enumerate().rev() {
        probed.insert_str(place.end, &format!("{PROBE}{number}"));
    }
    let number = |text: &str| text.strip_prefix(source)?.strip_prefix(PROBE)?.parse::<usize>().ok();
    places.get(commands(&read(probed)).filter_map(number).nth(nth)?).cloned()
}

/// The text of each command that the agent wrote.
fn commands(actions: &[Action]) -> impl Iterator<Item = &str> {
    let runs = actions.iter().filter(|action| action.on == On::Run);
    let own =
        runs.filter_map(|run| run.command.as_deref().filter(|it| it.context.scripts.is_empty()));
    own.map(|command| command.source.as_str())
}
