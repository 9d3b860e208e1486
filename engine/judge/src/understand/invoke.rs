//! One simple command: looking its program up, and carrying out the effects that it is described with.

use std::rc::Rc;

use tg_policy::compiled::{Condition, Program, ProgramEffect, Selector};
use tg_policy::written::{Form, Verb};
use tg_policy::{Change, Obstacle, On, Output, Policy};

use super::arguments::Description;
use super::step::Step;
use super::walk::is_shell;
use super::{Shell, Walker};
use crate::action::{Command, Detail, Staged};
use crate::disk::Entry;
use crate::evaluate::Polarity;
use crate::facts::{BRANCHES, Subject, TAGS};
use crate::text::{HOLE, Source, Text};
use crate::truth::Truth;

/// A longer working directory counts as unknown, since every later command would pay for it.
const MAX_DIRECTORY_BYTES: usize = 1024;

/// A command whose words have been expanded.
pub struct Invocation<'i> {
    pub words: Vec<Text>,
    pub assigns: Vec<String>,
    pub source: &'i str,
    pub input: Option<&'i Text>,
    /// The first action whose output is piped into it.
    pub upstream: usize,
}

/// What a command's effects have made of its output so far.
#[derive(Default)]
pub struct Progress {
    pub printed: Option<Text>,
    pub downloaded: bool,
    /// Whether a word has turned out to name a stored script, and so names no program.
    pub found_script: bool,
    /// What the files that it prints from hold.
    pub sources: Vec<Source>,
}

impl Walker<'_> {
    /// Gives what the command prints, and the command as it was understood.
    pub(super) fn invoke(
        &mut self,
        invocation: Invocation<'_>,
        shell: &mut Shell,
    ) -> (Text, Option<Rc<Command>>) {
        let Invocation { mut words, assigns, source, input, upstream } = invocation;
        if let Some(program) =
            words.first_mut().filter(|program| program.glob.is_some() && program.text.contains('/'))
        {
            *program = self.matches(program, &shell.cwd, shell, 1).pop().unwrap_or_default();
        }
        if let Some(body) = words.first().and_then(|name| shell.functions.get(&name.text)).cloned()
        {
            self.route(upstream, Output::Captured);
            let outer = shell.arguments.replace(words.into());
            let hidden = shell.hidden.replace(Rc::default());
            let output = self.nested(shell, |walker, shell| {
                walker.command(&body, shell, input, walker.actions.len())
            });
            shell.arguments = outer;
            shell.leave_function(hidden);
            return (output, None);
        }
        let (policy, table) = (self.tables)(&shell.cwd);
        let mut description = Description::new(&policy, table);
        let mut command = Command { words, assigns, ..shell.command(source) };
        description.read(&mut command);
        let mut sources = Text::default();
        command.words.iter().chain(input).for_each(|word| sources.inherit(word));
        if !command.words.iter().all(Text::is_known) {
            sources.variables.extend(shell.context.variables.iter().cloned());
        }
        command.expands.clone_from(&sources.variables);
        command.carries.clone_from(&sources.sources);
        command.environment = shell.environment();
        if !command.words.is_empty() {
            command.variables = shell.kept_variables();
        }
        command.input = input.map(|input| input.text.as_str().into());

        // An inline script makes many calls, and only those that the table knows are of interest.
        if !command.described && !is_shell(shell.context.language) {
            return (Text { downloaded: sources.downloaded, ..Text::unknown() }, None);
        }
        let (output, command) =
            self.carry_out(On::Run, command, &description, shell, input, upstream);
        (Text { downloaded: output.downloaded || sources.downloaded, ..output }, Some(command))
    }

    pub(super) fn carry_out(
        &mut self,
        on: On,
        command: Command,
        description: &Description<'_>,
        shell: &mut Shell,
        input: Option<&Text>,
        upstream: usize,
    ) -> (Text, Rc<Command>) {
        let (policy, levels) = (description.policy, &description.levels);
        let mut command = Rc::new(command);
        // What holds for every program is about options, so a command without any skips it.
        let mut tested = levels.iter().skip(usize::from(command.options.is_empty()));
        let dry_run = tested.any(|level| self.holds(&level.dry_run, &command, policy));
        // Of a program with subcommands, only where it works and what it delegates to hold for all of
        // them. It is told the latter by a variable, or by an option before the subcommand.
        let may_delegate = !command.assigns.is_empty()
            || !command.environment.is_empty()
            || command.args.first().is_some_and(|first| *first > 1);
        let is_inherited = |verb| verb == Verb::WorksIn || may_delegate && verb == Verb::Delegates;
        let mut effects: Vec<(Verb, Box<ProgramEffect<'_>>)> = Vec::new();
        for (level, depth) in levels.iter().zip(1..).filter(|_| !dry_run) {
            let given = level
                .effects
                .iter()
                .filter(|(verb, _)| depth == levels.len() || is_inherited(*verb));
            effects.extend(given.filter_map(|(verb, at)| Some((*verb, policy.get(*at)?))));
        }
        effects.retain(|(_, effect)| {
            self.holds(&effect.guard.when, &command, policy)
                && !self.holds(&effect.guard.unless, &command, policy)
        });

        for (verb, effect) in &effects {
            if *verb == Verb::Traces {
                let is_on = effect.change != Some(Change::Remove);
                match effect.same_shell {
                    true => shell.context_mut().traced = is_on,
                    false => Rc::make_mut(&mut command).starts_trace = is_on,
                }
            } else if matches!(
                verb,
                Verb::WorksIn
                    | Verb::Mounts
                    | Verb::StartsIn
                    | Verb::Assigns
                    | Verb::Unsets
                    | Verb::Switches
                    | Verb::Branches
                    | Verb::Tags
                    | Verb::Stages
                    | Verb::Installs
            ) {
                let words = self.subjects(Step { effect, command: &command, input, policy }, shell);
                self.prepare(*verb, effect, &words, Rc::make_mut(&mut command), shell, input);
            }
        }
        // Not every program that is given `--dry-run` knows it.
        let is_told = |level: &Program<'_>| self.holds(&level.no_other_changes, &command, policy);
        let no_other_changes = command.words.is_empty()
            || command.described && !dry_run && levels.last().is_some_and(is_told);
        let own = Rc::make_mut(&mut command);
        own.no_other_changes = no_other_changes;
        (own.dry_run, own.branch, own.staged) =
            (dry_run, self.branch.clone(), Rc::clone(&self.staged));
        own.earlier = Rc::clone(&self.earlier);
        if !command.switches.is_empty() || !command.makes.is_empty() {
            Rc::make_mut(&mut self.earlier).push(Rc::clone(&command));
        }
        let pipe = levels.iter().rev().find_map(|level| level.pipe);
        let is_summary =
            effects.iter().any(|(_, effect)| self.holds(&effect.summary, &command, policy));
        let sink = if is_summary { Output::Summary } else { pipe.unwrap_or(Output::Captured) };
        self.route(upstream, sink);

        let is_named = command.names.first().is_none_or(|name| !name.contains(HOLE));
        let detail = match command.words.first().filter(|_| !is_named) {
            Some(word) if word.downloaded => {
                Detail::Obstacle(Obstacle::Download, "it runs text from the network".to_owned())
            }
            Some(_) => Detail::Obstacle(
                Obstacle::Program,
                "the program's name is only known when it runs".to_owned(),
            ),
            None => Detail::None,
        };
        self.emit(on, Some(&command), Output::Shown, detail);

        let mut progress = Progress::default();
        for (verb, effect) in &effects {
            let step = Step { effect, command: &command, input, policy };
            match verb {
                Verb::Runs => self.run(step, shell, &mut progress),
                _ => self.take_step(*verb, step, shell, &mut progress),
            }
        }
        if !command.described && !dry_run && on == On::Run {
            let inner = self.actions.len();
            self.run_own_file(&command, shell, input, &mut progress);
            // A script that was read changes only what its own commands do.
            if self.actions.len() > inner
                && let Some(run) =
                    self.actions.get_mut(inner - 1).and_then(|it| it.command.as_mut())
            {
                Rc::make_mut(run).no_other_changes = true;
            }
        }
        let passed = input.filter(|_| !is_summary).and_then(|input| match pipe? {
            Output::Shown => Some(input.clone()),
            Output::Cut => Some(Text { filtered: true, ..input.clone() }),
            _ => None,
        });
        let silent = command.words.is_empty().then(Text::default);
        let mut output = progress.printed.or(passed).or(silent).unwrap_or_else(Text::unknown);
        if !output.is_known() && sink != Output::Summary {
            output.add_sources(command.sources().chain(progress.sources));
            output.add_sources(input.into_iter().flat_map(|input| input.sources.clone()));
        }
        (Text { downloaded: output.downloaded || progress.downloaded, ..output }, command)
    }

    /// Apart from [`Self::carry_out`], so that a wrapped command does not stack up its variables.
    #[inline(never)]
    fn take_step(
        &mut self,
        verb: Verb,
        step: Step<'_>,
        shell: &mut Shell,
        progress: &mut Progress,
    ) {
        match verb {
            Verb::Reads | Verb::Lists | Verb::Searches | Verb::Writes | Verb::Deletes => {
                self.act_on_files(verb, step, shell, progress)
            }
            Verb::Fetches => self.fetch(step, shell, progress),
            Verb::Patches if step.effect.form == Some(Form::Commit) => {
                self.apply_commits(step, shell)
            }
            Verb::Patches => self.patch(step, shell),
            Verb::Pushes => self.push(step, shell),
            Verb::Delegates => self.delegate(step, shell),
            Verb::Defines => self.define(step, shell),
            Verb::Links => self.link(step, shell),
            Verb::Prints => progress.printed = self.print(step, shell).or(progress.printed.take()),
            Verb::Enters => self.enter(step, shell),
            Verb::ChecksOut => self.check_out(step, shell),
            Verb::FailsWith => {
                let is_on = step.effect.change != Some(Change::Remove);
                match step.effect.default {
                    Some("pipe") => shell.context_mut().fails_with_pipe = is_on,
                    _ => shell.context_mut().fails_with_list = is_on,
                }
            }
            Verb::Traces
            | Verb::Runs
            | Verb::WorksIn
            | Verb::Mounts
            | Verb::StartsIn
            | Verb::Assigns
            | Verb::Unsets
            | Verb::Switches
            | Verb::Branches
            | Verb::Tags
            | Verb::Stages
            | Verb::Installs => {}
        }
    }

    pub(super) fn holds(&self, condition: &Condition, command: &Command, policy: &Policy) -> bool {
        let subject = Subject::of_command(Some(command), self.evidence(), policy);
        subject.condition(condition, Polarity::Refusing) == Truth::Yes
    }

    /// The words that an effect acts on.
    pub(super) fn subjects(&self, step: Step<'_>, shell: &Shell) -> Vec<Text> {
        let selected = step.select(&step.effect.from);
        let mut words: Vec<_> = selected.into_iter().filter_map(|word| step.refine(word)).collect();
        if let Some(default) = step.effect.default.filter(|_| words.is_empty()) {
            let cwd = &step.command.cwd;
            words.push(Text::new(match default {
                "{repo}" if cwd.contains(HOLE) => HOLE.to_string(),
                "{repo}" if shell.context.remote.is_some() => cwd.clone(),
                "{repo}" => {
                    let repo = self.disk.repo(&self.disk.resolve(cwd, false));
                    repo.as_ref().map_or(cwd.as_str(), |repo| repo.root()).to_owned()
                }
                _ => default.replace("{}", &HOLE.to_string()),
            }));
        }
        self.in_form(words, step, shell)
    }

    /// The effects that are facts of the command itself.
    fn prepare(
        &mut self,
        verb: Verb,
        effect: &ProgramEffect<'_>,
        words: &[Text],
        command: &mut Command,
        shell: &mut Shell,
        input: Option<&Text>,
    ) {
        if let (Verb::Assigns, Some(change @ (Change::Reset | Change::Move))) =
            (verb, effect.change)
        {
            return self.assign_arguments(change, words, shell);
        }
        for word in words {
            if effect.local {
                shell.make_local(word.text.split('=').next().unwrap_or_default());
            }
            match verb {
                Verb::WorksIn => {
                    command.cwd =
                        shell.target(&command.cwd, &word.text).resolved(self.disk).to_owned()
                }
                Verb::Stages => {
                    let target = self.pathspec(word, &command.cwd, shell);
                    Rc::make_mut(&mut self.staged)
                        .push(Staged { target, tracked_only: effect.change == Some(Change::Edit) });
                }
                Verb::Mounts => command.mounts.0.extend(shell.mount(&command.cwd, &word.text)),
                Verb::StartsIn => command.mounts.1 = Some(word.text.clone()),
                Verb::Unsets => command.unsets.push(word.text.clone()),
                Verb::Switches => {
                    let setting = effect.setting.unwrap_or_default();
                    command.switches.push((setting.to_owned(), word.text.clone()));
                }
                Verb::Branches => command.makes.push(format!("{BRANCHES}{}", word.text)),
                Verb::Tags => command.makes.push(format!("{TAGS}{}", word.text)),
                Verb::Installs => command.installs.0.push(word.text.clone()),
                _ => match (word.text.split_once('='), effect.change) {
                    (Some((name, value)), _) => {
                        command.assigns.push(word.text.clone());
                        shell.set(name, vec![word.with(value)], true);
                    }
                    (_, Some(Change::Remove)) => {
                        shell.set(&word.text, vec![Text::default()], false)
                    }
                    (_, Some(Change::Replace)) => {
                        let listed = input.filter(|input| {
                            let is_plain = input.is_known() && !input.filtered && words.len() == 1;
                            (input.bulk || is_plain) && input.text.lines().count() == 1
                        });
                        let value = listed.map(|listed| listed.with(listed.text.trim_end()));
                        shell.set(&word.text, vec![value.unwrap_or_else(Text::unknown)], false);
                    }
                    _ => {
                        if let Some(variable) = shell.variables.get(&word.text) {
                            shell.set(&word.text, variable.values.to_vec(), true);
                        }
                    }
                },
            }
        }
        command.installs.1.extend(effect.manifests.iter().map(|name| (*name).to_owned()));
    }

    /// Makes `words` the positional parameters, or drops as many of those as the first word says.
    fn assign_arguments(&mut self, change: Change, words: &[Text], shell: &mut Shell) {
        let old = shell.arguments.take();
        let name = old.as_deref().and_then(<[Text]>::first).cloned().unwrap_or_else(Text::unknown);
        let shifted = || {
            let (old, count) = (old.as_deref()?, words.first()?.text.parse::<usize>().ok()?);
            let old = old.get(1..)?;
            // A shift past the end changes nothing.
            Some(old.get(count..).unwrap_or(old))
        };
        let Some(kept) = (if change == Change::Reset { Some(words) } else { shifted() }) else {
            return;
        };
        if self.spend(shell, 0, super::size_of_words(kept)) {
            shell.arguments = Some([name].into_iter().chain(kept.iter().cloned()).collect());
        }
    }

    fn enter(&mut self, step: Step<'_>, shell: &mut Shell) {
        let Some(word) = self.subjects(step, shell).into_iter().next() else { return };
        let directory = match self.matches(&word, &shell.cwd, shell, 1).first() {
            Some(word) if word.text == "-" => {
                shell.cwd = Rc::make_mut(&mut shell.left).pop().unwrap_or_else(|| HOLE.to_string());
                return;
            }
            Some(word) => self.through_links(shell.target(&shell.cwd, &word.text), false),
            None => return,
        };
        // Any earlier command may have made the directory.
        let is_first = self.actions.len() == 1 + shell.left.len();
        let path = directory.resolved(self.disk);
        shell.cd_fails = is_first
            && self.disk.can_see(path)
            && directory.entry(self.disk).is_some_and(|entry| entry != Entry::Directory);
        let entered = if path.len() <= MAX_DIRECTORY_BYTES { path.into() } else { HOLE.into() };
        let left = std::mem::replace(&mut shell.cwd, entered);
        Rc::make_mut(&mut shell.left).push(left);
    }

    fn check_out(&mut self, step: Step<'_>, shell: &Shell) {
        let Some(word) = self.subjects(step, shell).into_iter().next() else { return };
        let is_operand = !matches!(step.effect.from.first(), Some(Selector::Option(_)));
        let target = shell.target(&step.command.cwd, &word.text);
        // `git checkout NAME` takes a file as readily as a branch.
        if !is_operand || target.entry(self.disk).is_none_or(|entry| entry == Entry::Missing) {
            self.branch = Some(if word.text == "-" { HOLE.to_string() } else { word.text });
        }
    }
}
