//! Which commands are runs, what their streak is filed under, and whether they passed.

use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use tg_base::paths;
use tg_judge::ActionSummary;
use tg_policy::compiled::stars_match;
use tg_policy::{On, Output, Policy};
use tg_shell::Dialect;
use tg_shell::ast::{CommandKind, Join, Script};
use tg_trim::RunStatus;

use crate::settings::brief;

const MAX_COMMAND_CHARACTERS: usize = 300;

/// A command line that builds, tests or lints, or any other that may be the agent's test.
#[derive(Clone, Debug)]
pub struct Run {
    /// Each command of it that does, without wrappers, pipes and redirections.
    pub(crate) commands: Vec<String>,
    /// Whether `$run_commands` says that it is one, rather than only whoever reported it.
    pub(crate) is_listed: bool,
    /// Whether it is one only by ending a line that does more than look, as a script does.
    pub(crate) is_guessed: bool,
    /// Whether all of its output is shown.
    pub(crate) is_whole: bool,
    /// Whether the line's exit status is that of its one run.
    is_last: bool,
    /// Whether the line succeeds only if all its commands do.
    is_chain: bool,
}

impl Run {
    /// The run among `summaries`, which are those of `line` in the project that `root` gives.
    pub fn find(
        line: &str,
        dialect: Dialect,
        summaries: &[ActionSummary],
        root: impl Fn() -> Option<String>,
        policy: &Policy,
    ) -> Option<Self> {
        let is_run = matcher(policy);
        let (mut commands, mut typed, mut is_last) = (Vec::new(), None, false);
        let mut is_whole = true;
        for summary in summaries.iter().filter(|summary| summary.on == On::Run) {
            if !summary.is_stored {
                (typed, is_last) = (Some(summary), false);
            }
            // A script that builds or tests is a run under the name that it was started by.
            if let Some(typed) = typed.filter(|_| !is_last && is_run(&summary.words.join(" "))) {
                commands.push(name_of(typed, &root, policy));
                is_whole &= typed.output == Output::Shown;
                is_last = true;
            }
        }
        commands.dedup();
        commands.first()?;
        Some(Self::in_line(commands, is_last, is_whole, line, dialect))
    }

    /// The last command among `summaries` that does more than look, which may be a script as a test.
    pub fn guess(
        line: &str,
        dialect: Dialect,
        summaries: &[ActionSummary],
        root: impl Fn() -> Option<String>,
        policy: &Policy,
    ) -> Option<Self> {
        let inert = policy.list("inert_commands");
        let summary = typed(summaries).rfind(|it| !is_among(&inert, &it.words.join(" ")))?;
        let is_last = typed(summaries).next_back().is_some_and(|last| std::ptr::eq(last, summary));
        let commands = vec![name_of(summary, &root, policy)];
        let run = Self::in_line(commands, is_last, summary.output == Output::Shown, line, dialect);
        Some(Self { is_listed: false, is_guessed: true, ..run })
    }

    fn in_line(
        commands: Vec<String>,
        is_last: bool,
        is_whole: bool,
        line: &str,
        dialect: Dialect,
    ) -> Self {
        let script = tg_shell::parse(line, dialect).script;
        let is_awaited = script.iter().all(|statement| !statement.background);
        let is_last = is_last && is_awaited && commands.len() == 1;
        let is_chain = is_awaited && is_chain(&script);
        Self { commands, is_listed: true, is_guessed: false, is_whole, is_last, is_chain }
    }

    /// `line` as a run, on the word of whoever reports it.
    pub(crate) fn reported(line: &str, policy: &Policy) -> Self {
        let script = tg_shell::parse(line, Dialect::Bash).script;
        let firsts = script.iter().map(|statement| match &statement.pipeline.first()?.kind {
            CommandKind::Simple(simple) => Some(simple.source.as_str()),
            _ => None,
        });
        let sources = firsts.collect::<Option<Vec<_>>>().filter(|it| !it.is_empty());
        let command = sources.map_or_else(|| line.to_owned(), |sources| sources.join("; "));
        let command = brief(&command, MAX_COMMAND_CHARACTERS, policy);
        let command = command.strip_prefix("tg run -- ").unwrap_or(&command).to_owned();
        let is_last = script.last().is_none_or(|statement| statement.pipeline.len() == 1);
        Self {
            commands: vec![command],
            is_listed: false,
            is_guessed: false,
            is_whole: is_last,
            is_last,
            is_chain: false,
        }
    }

    /// What its streak is filed under.
    pub fn name(&self) -> String {
        self.commands.join(" && ")
    }

    /// Whether it is the last command of its line, and the only run.
    pub fn is_last(&self) -> bool {
        self.is_last
    }

    /// Whether the line succeeds only if it does.
    pub fn is_decisive(&self) -> bool {
        self.is_last || self.is_chain
    }

    /// The commands that a pass of it shows to pass.
    pub(crate) fn cured(&self) -> Vec<String> {
        self.commands
            .iter()
            .cloned()
            .chain((self.commands.len() > 1).then(|| self.name()))
            .collect()
    }

    /// Whether a pass of it shows that `command` passes.
    pub(crate) fn cures(&self, command: &str) -> bool {
        self.commands.iter().any(|it| it == command) || self.name() == command
    }

    /// Whether it failed, if that can be told. After `| tail` or `|| true` only the output tells.
    pub fn has_failed(&self, line_failed: Option<bool>, output: RunStatus) -> Option<bool> {
        match (line_failed, output) {
            (Some(failed), _) if self.is_last => Some(failed),
            (Some(false), _) if self.is_chain => Some(false),
            (_, RunStatus::Failed) => Some(true),
            (Some(true), _) if self.commands.len() > 1 && self.is_chain => Some(true),
            (_, RunStatus::Passed) => Some(false),
            (failed, RunStatus::Unknown) => failed.filter(|_| self.is_chain),
        }
    }

    /// Whether a command that ends with `exit_code` counts as a pass or a failure at all.
    pub fn counts(exit_code: i64, policy: &Policy) -> bool {
        let is_it = |entry: &&str| entry.parse() == Ok(exit_code);
        exit_code == 0 || !policy.list("ignored_exit_codes").iter().any(is_it)
    }

    /// Whether `summaries` go through `tg run`, which keeps its own record.
    pub fn is_wrapped(summaries: &[ActionSummary]) -> bool {
        summaries.iter().any(
            |summary| matches!(summary.words.as_slice(), [tg, run, ..] if tg == "tg" && run == "run"),
        )
    }
}

/// The commands that the agent wrote itself.
fn typed(summaries: &[ActionSummary]) -> impl DoubleEndedIterator<Item = &ActionSummary> {
    summaries.iter().filter(|it| it.on == On::Run && !it.is_stored && !it.words.is_empty())
}

/// Whether a file at `path` is, by its name, where a run leaves its output.
pub fn is_run_output(path: &str, policy: &Policy) -> bool {
    policy.list("run_outputs").iter().any(|glob| stars_match(glob, '*', paths::name(path)))
}

/// Whether each command among `summaries` only looks, waits or starts another.
pub fn changes_nothing(summaries: &[ActionSummary], policy: &Policy) -> bool {
    let inert = policy.list("inert_commands");
    typed(summaries).all(|it| is_among(&inert, &it.words.join(" ")))
}

/// Whether the exit code 1 is how the line says that it found nothing, or a difference.
pub fn finds_nothing(summaries: &[ActionSummary], has_error: bool, policy: &Policy) -> bool {
    let searches = policy.list("search_commands");
    let mut latest_first =
        typed(summaries).rev().map(|it| is_among(&searches, &it.words.join(" ")));
    latest_first.next() == Some(true) || !has_error && latest_first.any(|it| it)
}

fn name_of(summary: &ActionSummary, root: impl Fn() -> Option<String>, policy: &Policy) -> String {
    let folder = summary.directory.as_deref().and_then(|it| paths::below(it, &root()?));
    let place = folder.filter(|it| !it.is_empty()).map(|it| format!(" (in {it})"));
    let command = summary.words.join(" ") + &place.unwrap_or_default();
    brief(&command, MAX_COMMAND_CHARACTERS, policy)
}

/// An entry stands for whole words, which any arguments may follow.
fn is_among(globs: &[&str], command: &str) -> bool {
    let spaced = format!("{command} ");
    globs.iter().any(|glob| stars_match(&format!("{glob} *"), '*', &spaced))
}

fn is_chain(script: &Script) -> bool {
    script.iter().all(|statement| statement.pipeline.len() == 1)
        && script.iter().skip(1).all(|statement| statement.join == Join::OnSuccess)
}

/// Whether a command is a run. No regular expression is built unless the user has given one.
fn matcher(policy: &Policy) -> impl Fn(&str) -> bool {
    let (listed, excepted) = (policy.list("run_commands"), policy.list("not_runs"));
    let case_blind = syntax::Config::new().case_insensitive(true);
    let build = |pattern| Regex::builder().syntax(case_blind).build(pattern).ok();
    let patterns: Vec<_> = policy.list("run_patterns").into_iter().filter_map(build).collect();
    move |command| {
        (is_among(&listed, command) || patterns.iter().any(|it| it.is_match(command)))
            && !is_among(&excepted, command)
    }
}
