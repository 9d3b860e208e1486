//! Commands inside commands: wrappers and interpreters.

use std::rc::Rc;

use tg_policy::compiled::{Selector, stars_match};
use tg_policy::{Language, Obstacle};

use super::expand::is_assignment;
use super::invoke::{Invocation, Progress};
use super::step::Step;
use super::walk::is_shell;
use super::{Shell, Walker, size_of_words};
use crate::action::Variable;
use crate::host::host_of;
use crate::text::{HOLE, Text, is_blank_hole};

/// The items after this many stand for one unknown item.
const MAX_ITEMS: usize = 256;
pub const PLACEHOLDER: &str = "{}";

impl Walker<'_> {
    pub(super) fn run(&mut self, step: Step<'_>, shell: &mut Shell, progress: &mut Progress) {
        let Step { effect, command, .. } = step;
        if progress.found_script {
            return;
        }
        if effect.language == Some(Language::Sql) {
            for word in self.subjects(step, shell) {
                let (text, script) = self.load(&word, step, shell);
                let mut command = Rc::clone(command);
                Rc::make_mut(&mut Rc::make_mut(&mut command).context).scripts.extend(script);
                self.sql(&text.text, Step { command: &command, ..step }, shell);
            }
            return;
        }
        if effect.at_exit {
            let scripts = self.subjects(step, shell);
            return self.at_exit.extend(scripts.into_iter().map(|script| script.text));
        }
        let outputs = if effect.same_shell {
            let context = Rc::clone(&shell.context);
            shell.context_mut().wrappers.extend(command.names.first().cloned());
            let arguments = shell.arguments.clone();
            let outputs = self.run_in(step, shell);
            shell.context = context;
            // A sourced file's arguments last only while it runs.
            if effect.file {
                shell.arguments = arguments;
            }
            outputs
        } else {
            self.run_in(step, &mut self.child(step, shell))
        };
        if !outputs.is_empty() {
            progress.found_script = effect.lookup.is_some();
            progress.printed = Some(Text::join(&outputs, ""));
        }
    }

    /// The shell of a program that the command starts, which sees only what was exported.
    pub(super) fn child(&self, step: Step<'_>, shell: &Shell) -> Shell {
        let cwd = step.command.cwd.clone();
        let mut child = Shell { cwd, left: Rc::default(), arguments: None, ..shell.clone() };
        let unsets = &step.command.unsets;
        let is_passed_on = |name: &str, variable: &Variable| {
            (variable.exported || self.disk.inherited(name).is_some())
                && !unsets.iter().any(|unset| stars_match(unset, '*', name))
        };
        if !child.variables.iter().all(|(name, variable)| is_passed_on(name, variable)) {
            Rc::make_mut(&mut child.variables).retain(|name, it| is_passed_on(name, it));
        }
        child.context_mut().withheld.extend(unsets.iter().cloned());
        // `command ls` inside a function called `ls` means the program.
        if step.effect.language.is_none() {
            child.functions = Rc::default();
        }
        if step.effect.remote {
            let host = step.texts(&step.effect.host).first().map(|host| host_of(host));
            // A container on a server is still on that server.
            child.go_remote(host.or_else(|| shell.context.remote.clone()).unwrap_or_default());
            child.share(&step.command.mounts);
        }
        let context = child.context_mut();
        context.traced = step.command.starts_trace;
        (context.fails_with_list, context.fails_with_pipe) = (false, false);
        child.context_mut().wrappers.extend(step.command.names.first().cloned());
        child
    }

    fn run_in(&mut self, step: Step<'_>, shell: &mut Shell) -> Vec<Text> {
        let Step { effect, command, input, .. } = step;
        if let Some(lookup) = effect.lookup {
            return self.run_named(lookup, step, shell);
        }
        let reads_input = effect.placeholder.is_some() || effect.from.contains(&Selector::Input);
        let input = input.filter(|_| !reads_input);
        let mut outputs = Vec::new();
        for words in self.inner_commands(step, shell) {
            for words in self.fill_placeholders(words, step, shell) {
                outputs.push(match effect.language {
                    None => self.run_words(words, shell, input),
                    Some(language) => {
                        if let [Selector::Nth(index)] = effect.from.as_slice() {
                            let first = usize::from(*index) + usize::from(!effect.file);
                            shell.arguments = Some(command.tail(first).into());
                        }
                        self.run_script(&Text::join(&words, " "), language, step, shell, input)
                    }
                });
            }
        }
        outputs
    }

    /// The words of each command that the effect runs.
    fn inner_commands(&self, step: Step<'_>, shell: &Shell) -> Vec<Vec<Text>> {
        let commands = match step.effect.from.as_slice() {
            [Selector::Operands(skip, 0)] => vec![step.command.tail((*skip).into()).to_vec()],
            [Selector::Option(name), ..]
                if step.command.options_named(name).any(|flag| flag.is_command) =>
            {
                step.command.options_named(name).map(|flag| flag.values.clone()).collect()
            }
            _ if step.effect.language.is_none() => vec![self.subjects(step, shell)],
            _ => self.subjects(step, shell).into_iter().map(|word| vec![word]).collect(),
        };
        commands.into_iter().filter(|words| !words.is_empty()).collect()
    }

    /// The commands that `words` become once the items that are fed to them are put in.
    fn fill_placeholders(
        &mut self,
        words: Vec<Text>,
        step: Step<'_>,
        shell: &Shell,
    ) -> Vec<Vec<Text>> {
        let Some(option) = &step.effect.placeholder else { return vec![words] };
        let placeholder = step.texts(option).pop().filter(|text| !text.is_empty());
        let placeholder = placeholder.unwrap_or_else(|| PLACEHOLDER.to_owned());
        let takes_lines = self.holds(&step.effect.whole_lines, step.command, step.policy);
        let mut items = match (&step.effect.names, step.input) {
            (Some(names), _) => {
                let sources = step.select(&step.effect.sources).into_iter();
                let mut directories: Vec<_> =
                    sources.filter_map(|word| step.refine(word)).collect();
                directories.extend(directories.is_empty().then(|| Text::new(".")));
                self.found(&directories, &step.texts(names), step, shell)
            }
            (None, Some(input)) if input.bulk || takes_lines => {
                input.text.lines().take(MAX_ITEMS + 1).map(|line| input.with(line)).collect()
            }
            (None, Some(input)) => input.fields(MAX_ITEMS + 1),
            (None, None) => vec![Text::unknown()],
        };
        let has_placeholder = words.iter().any(|word| word.text.contains(&placeholder));
        if items.len() > MAX_ITEMS || items.is_empty() && has_placeholder {
            items.truncate(MAX_ITEMS);
            items.push(Text::unknown());
        }
        items.iter_mut().for_each(|item| item.bulk = true);
        if !has_placeholder {
            let each = step.texts(&step.effect.lines).pop().and_then(|count| count.parse().ok());
            let Some(each) = each.filter(|each| (1..items.len()).contains(each)) else {
                return vec![[words, items].concat()];
            };
            let size = size_of_words(&words);
            let batches = items.chunks(each).take_while(|_| self.spend(shell, 1, size));
            return batches.map(|batch| [&words, batch].concat()).collect();
        }
        let (size, mut filled) = (size_of_words(&words), Vec::new());
        for item in items {
            let bytes = size.saturating_mul(1 + item.text.len() / placeholder.len()) / 16;
            if !self.spend(shell, 1, bytes) {
                break;
            }
            let fill = |word: &Text| match word.text.contains(&placeholder) {
                true => item.with(word.text.replace(&placeholder, &item.text)),
                false => word.clone(),
            };
            filled.push(words.iter().map(fill).collect());
        }
        filled
    }

    pub(super) fn run_words(
        &mut self,
        mut words: Vec<Text>,
        shell: &mut Shell,
        input: Option<&Text>,
    ) -> Text {
        let source = source_of(&words);
        let assigned = words.iter().take_while(|word| is_assignment(&word.text)).count();
        let assigns: Vec<_> = words.drain(..assigned).map(|word| word.text).collect();
        for (name, value) in assigns.iter().filter_map(|assigned| assigned.split_once('=')) {
            shell.set(name, vec![Text::new(value)], true);
        }
        // What a script starts is a program, whatever the script is written in.
        if !is_shell(shell.context.language) {
            shell.context_mut().language = Language::Bash;
        }
        self.spend(shell, 1, size_of_words(&words));
        self.nested(shell, |walker, shell| {
            let upstream = walker.actions.len();
            walker.invoke(Invocation { words, assigns, source: &source, input, upstream }, shell).0
        })
    }

    fn run_script(
        &mut self,
        word: &Text,
        language: Language,
        step: Step<'_>,
        shell: &mut Shell,
        input: Option<&Text>,
    ) -> Text {
        let (text, script) = self.load(word, step, shell);
        let is_piped = step.effect.from.contains(&Selector::Input) && script.is_none();
        let source = &step.command.source;
        if text.downloaded {
            self.obstacle(shell, source, Obstacle::Download, "it runs text from the network");
        } else if is_piped && (text.filtered || is_blank_hole(&text.text)) {
            self.obstacle(shell, source, Obstacle::Pipe, "its script is another program's output");
        } else if is_blank_hole(&text.text) {
            self.obstacle(shell, source, Obstacle::Script, "its script is only known when it runs");
        }
        if is_blank_hole(&text.text)
            || script.as_ref().is_some_and(|script| shell.context.scripts.contains(script))
        {
            return Text::unknown();
        }
        let context = Rc::clone(&shell.context);
        let inner = shell.context_mut();
        inner.language = language;
        inner.inline = (!is_shell(language)).then(|| text.text.as_str().into());
        inner.scripts.extend(script);
        inner.variables.extend(text.variables);
        let output = self.run_text(&text.text, shell, input);
        shell.context = context;
        // An interpreter prints what its script says, and not the value of every call.
        if is_shell(language) { output } else { output.with(HOLE) }
    }
}

/// The words as a command line.
fn source_of(words: &[Text]) -> String {
    let short = words.iter().take_while(|word| word.text.len() < tg_shell::ast::Simple::MAX_SOURCE);
    let written = short.take(MAX_ITEMS).map(|word| match word.glob {
        Some(_) => word.text.clone(),
        None => crate::message::quoted(&word.text),
    });
    written.collect::<Vec<_>>().join(" ")
}
