//! The tests that tell one action of one call from every other.

use std::path::Path;

use tg_base::paths;
use tg_base::text::printable;
use tg_judge::trace::ActionTrace;
use tg_judge::{Call, Request};
use tg_policy::facts::Type;
use tg_policy::{Fact, Via};

use super::text::Test;

/// What an action acts on. The same command line may act on something else tomorrow.
const SUBJECTS: [Fact; 8] = [
    Fact::Command,
    Fact::Cwd,
    Fact::Path,
    Fact::Url,
    Fact::SqlKind,
    Fact::SqlTarget,
    Fact::PushBranch,
    Fact::Pattern,
];
/// What a trace has in place of a secret, and of text that is cut or not known.
pub const GAPS: [&str; 2] = ["[REDACTED:", "…"];

/// How much of an action is pinned down.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    /// As little as will do: as far as a yes reaches, or the command with any message.
    Wide,
    /// The call, and what the action acts on.
    Action,
    /// Only the command line, for an action whose subject cannot be told before it runs.
    Call,
}

/// Facts, each with what it must be. Paths are absolute.
pub struct Tests(pub Vec<(Fact, Test)>);

impl Tests {
    pub fn of(action: &ActionTrace, call: &Call, precision: Precision) -> Self {
        // The whole line, since what a command does depends on its pipes, wrappers and variables.
        let line = command_line(action, call).filter(|_| action.via == Via::Shell);
        let mut tests = vec![(Fact::Action, action.on.to_string())];
        tests.extend(match line {
            Some(line) => Some((Fact::CommandLine, line.to_owned())),
            None => (action.via != Via::Mcp).then(|| (Fact::Via, action.via.to_string())),
        });
        let subjects = SUBJECTS.into_iter().filter(|fact| match fact {
            Fact::Cwd => line.is_some() && precision != Precision::Call,
            _ => line.is_none() || precision != Precision::Call,
        });
        for fact in [Fact::McpServer, Fact::McpTool].into_iter().chain(subjects) {
            let Some(value) = value(action, fact, call) else { continue };
            // An escape in a part of the line cannot be told from the character that it stands for.
            let is_implied =
                fact == Fact::Command && (Some(&*value) == line || value.contains('\\'));
            tests.extend((!is_implied).then_some((fact, value)));
        }
        if tests.len() <= 2 && line.is_none() && !call.tool.is_empty() {
            tests.push((Fact::Tool, call.tool.clone()));
        }
        Self(tests.into_iter().map(|(fact, text)| (fact, Test::Is(text))).collect())
    }

    /// The tests as they are written in a file whose paths start at `base`. With none they are
    /// spelt in full, so that they hold in this project alone.
    pub fn written(
        self,
        base: Option<&str>,
        project: &str,
        home: Option<&str>,
    ) -> Vec<(Fact, Test)> {
        let spell = |path: &str, base| spelt(&resolved(path), base, &resolved(project), home);
        let written =
            self.0.into_iter().map(|(fact, test)| match (fact.declaration().kind, test) {
                (Type::Path, Test::Is(path)) => (fact, Test::Is(spell(&path, base))),
                (_, Test::Below(path)) => (fact, Test::Below(spell(&path, None))),
                (_, test) => (fact, test),
            });
        written.collect()
    }
}

fn command_line<'c>(action: &ActionTrace, call: &'c Call) -> Option<&'c str> {
    let lines: Vec<_> = (call.requests.iter())
        .filter_map(|request| match request {
            Request::Shell { command, .. } => Some(command.as_str()),
            _ => None,
        })
        .collect();
    let shown = shown(action, Fact::CommandLine);
    let own = lines.iter().find(|line| shown == Some(&printable(line)) || shown == Some(line));
    own.or(lines.first()).copied()
}

fn shown(action: &ActionTrace, fact: Fact) -> Option<&str> {
    let (_, value) = action.facts.iter().find(|(known, _)| *known == fact)?;
    value.as_str().or_else(|| value.get(0)?.as_str())
}

/// The value of `fact`, with the control characters that the trace has escaped put back.
pub fn value(action: &ActionTrace, fact: Fact, call: &Call) -> Option<String> {
    let shown = shown(action, fact)?;
    let texts = call.requests.iter().filter_map(|request| match request {
        Request::Read { path, .. }
        | Request::Write { path, .. }
        | Request::Edit { path, .. }
        | Request::Upload { path }
        | Request::Delete { path } => Some(path),
        Request::Shell { command: text, .. }
        | Request::Fetch { url: text }
        | Request::WebSearch { query: text }
        | Request::Search { pattern: text, .. } => Some(text),
        Request::List { .. } | Request::Agent { .. } | Request::Mcp { .. } => None,
    });
    if let Some(start) = GAPS.iter().filter_map(|gap| Some(shown.split_once(gap)?.0)).min() {
        if action.via == Via::Shell {
            return None;
        }
        // Left as it is, it fails the trial, which is safer than an exception without it.
        let whole = texts.clone().find(|text| printable(text).starts_with(start));
        return Some(whole.map_or(shown, String::as_str).to_owned());
    }
    let characters = texts.chain([&call.cwd]).flat_map(|text| text.chars()).map(String::from);
    let escapes = characters.map(|it| (printable(&it), it)).filter(|(escape, it)| escape != it);
    let escapes: std::collections::BTreeSet<_> = escapes.collect();
    let text = escapes.iter().fold(shown.to_owned(), |text, (escape, it)| text.replace(escape, it));
    Some(if fact.declaration().kind == Type::Path { paths::join(&call.cwd, &text) } else { text })
}

/// An exception is tested against a path with its links followed, as far as it exists.
pub fn resolved(path: &str) -> String {
    let real = paths::ancestors(path).find_map(|above| {
        let real = paths::portable(Path::new(above).canonicalize().ok()?.to_str()?);
        Some(paths::join(&real, &format!("./{}", paths::below(path, above)?)))
    });
    real.unwrap_or_else(|| path.to_owned())
}

fn spelt(path: &str, base: Option<&str>, project: &str, home: Option<&str>) -> String {
    let relative = base.and_then(|base| {
        let mut starts = paths::ancestors(base).enumerate();
        let (up, start, rest) =
            starts.find_map(|(up, it)| Some((up, it, paths::below(path, it)?)))?;
        (up == 0 || paths::below(start, project).is_some()).then(|| "../".repeat(up) + rest)
    });
    match (relative, home.map(resolved).and_then(|home| paths::below(path, &home))) {
        (Some(relative), _) if relative.is_empty() => ".".to_owned(),
        (Some(relative), _) if relative.starts_with('~') || paths::is_absolute(&relative) => {
            format!("./{relative}")
        }
        (Some(relative), _) => relative,
        (None, Some(rest)) => format!("~/{rest}"),
        // With one slash it would also match below the project's root.
        (None, None) if path.starts_with('/') => format!("/{path}"),
        (None, None) => path.to_owned(),
    }
}
