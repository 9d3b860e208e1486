//! Scripts that a command starts by name: files, a package's scripts, git aliases and helpers.

use std::rc::Rc;

use tg_base::paths;
use tg_policy::{Language, Obstacle};

use super::git::GIT;
use super::invoke::Progress;
use super::runs::PLACEHOLDER;
use super::step::Step;
use super::tasks::Task;
use super::{Shell, Walker};
use crate::action::Command;
use crate::text::{Text, is_blank_hole};

/// How much is read of a script. The rest of a longer one is mostly a library, or data.
const MAX_SCRIPT_BYTES: u64 = 64 << 10;
/// A shell script that is run is made of commands to its end.
const MAX_SHELL_SCRIPT_BYTES: u64 = tg_shell::MAX_BYTES as u64 - 1;
const MAX_PATCH_BYTES: u64 = 16 << 20;

impl Walker<'_> {
    /// The text that `word` is or names, and the stored file that it was read from.
    pub(super) fn load(
        &self,
        word: &Text,
        step: Step<'_>,
        shell: &Shell,
    ) -> (Text, Option<String>) {
        let text = match step.input {
            Some(input) if step.effect.file && matches!(word.text.as_str(), "-" | "/dev/stdin") => {
                input.clone()
            }
            _ if step.effect.file => self.content_of(&shell.target(&step.command.cwd, &word.text)),
            _ => word.clone(),
        };
        let most = match step.effect.language {
            Some(language) if super::walk::is_shell(language) && !step.effect.same_shell => {
                MAX_SHELL_SCRIPT_BYTES
            }
            Some(_) => MAX_SCRIPT_BYTES,
            None => MAX_PATCH_BYTES,
        };
        let Some(path) = text.file.clone().filter(|_| is_blank_hole(&text.text)) else {
            return (text, None);
        };
        let stored = self.disk.first_lines(&path, most).map(|stored| text.with(stored));
        (stored.unwrap_or_else(Text::unknown), Some(path))
    }

    /// A program that the table lacks and that is named by its path may be a script.
    pub(super) fn run_own_file(
        &mut self,
        command: &Command,
        shell: &Shell,
        input: Option<&Text>,
        progress: &mut Progress,
    ) {
        let Some(word) = command.words.first().filter(|word| word.text.contains(['/', '\\']))
        else {
            return;
        };
        let content = self.content_of(&shell.target(&command.cwd, &word.text));
        if content.downloaded {
            let cause = "it runs a file that it downloads";
            return self.obstacle(shell, &command.source, Obstacle::Download, cause);
        }
        let text = match &content.file {
            Some(path) => self.disk.first_lines(path, crate::disk::SAMPLE_BYTES),
            None => Some(content.text),
        };
        let Some(text) = text.filter(|text| !text.contains('\0') && !is_blank_hole(text)) else {
            return;
        };
        // The table knows interpreters by name, and a file's ending stands in for a missing `#!`.
        let ending = paths::name(&word.text).rsplit_once('.').map_or("", |(_, ending)| ending);
        let by_ending = format!("script:{}", ending.to_lowercase());
        let interpreter =
            text.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or(&by_ending);
        let words = interpreter.split_whitespace().map(Text::new).chain(command.words.clone());
        let mut child = shell.clone();
        child.context_mut().wrappers.extend(command.names.first().cloned());
        let first = self.actions.len();
        progress.printed = Some(self.run_words(words.collect(), &mut child, input));
        let Some(file) = content.file else { return };
        // Starting the interpreter is this same command over again, and no action of its own.
        for inner in self.actions.iter_mut().skip(first).flat_map(|action| &mut action.command) {
            if inner.context.scripts.len() == shell.context.scripts.len() {
                Rc::make_mut(&mut Rc::make_mut(inner).context).scripts.push(file.clone());
            }
        }
    }

    /// Runs a project's task or a git alias, with the operands that follow its name.
    pub(super) fn run_named(&mut self, lookup: &str, step: Step<'_>, shell: &Shell) -> Vec<Text> {
        let tasks = match lookup.split_once('#') {
            Some((GIT, key)) => Vec::from_iter(self.git_alias(key, step, shell)),
            Some((files, keys)) => self.tasks(files, keys, step, shell),
            None => Vec::new(),
        };
        let mut outputs = Vec::new();
        for Task { directory, label, text, arguments } in tasks {
            if !shell.context.scripts.contains(&label) {
                let text = if arguments.len() > 1 { text + " \"$@\"" } else { text };
                let arguments = Some(arguments.into());
                let mut shell = Shell { cwd: directory, arguments, ..shell.clone() };
                let context = shell.context_mut();
                context.language = Language::Bash;
                (context.fails_with_list, context.fails_with_pipe) = (false, false);
                context.scripts.push(label);
                outputs.push(self.run_text(&text, &mut shell, None));
            }
        }
        outputs
    }

    fn git_alias(&mut self, key: &str, step: Step<'_>, shell: &Shell) -> Option<Task> {
        let key = key.replace(PLACEHOLDER, &self.subjects(step, shell).first()?.text);
        let settings = self.git_settings(step.command, shell);
        let alias = settings.get(&key)?;
        Some(Task {
            directory: shell.cwd.clone(),
            label: format!("{}/{GIT}#{key}", shell.cwd),
            text: alias.strip_prefix('!').map_or_else(|| format!("git {alias}"), str::to_owned),
            arguments: step.command.tail(0).to_vec(),
        })
    }

    /// Runs the commands that a program is given as its pager, its editor or the like.
    pub(super) fn delegate(&mut self, step: Step<'_>, shell: &Shell) {
        for word in self.subjects(step, shell) {
            let (mut shell, text) = (self.child(step, shell), word.text.trim_start_matches('!'));
            // A helper that runs the same program would be handed to it again.
            Rc::make_mut(&mut shell.variables)
                .retain(|_, it| it.values.iter().all(|it| it.text != word.text));
            let context = shell.context_mut();
            context.language = Language::Bash;
            context.scripts.push(format!("{}/#helper", step.command.cwd));
            self.run_text(text, &mut shell, Some(&Text::unknown()));
        }
    }

    /// Keeps the scripts that a command stores, in case a later one runs them.
    pub(super) fn define(&mut self, step: Step<'_>, shell: &Shell) {
        let store = match step.effect.lookup.filter(|_| shell.context.remote.is_none()) {
            None => return,
            Some(GIT) => GIT.to_owned(),
            Some(name) => match self.manifest(name, &self.child(step, shell)) {
                Some(manifest) => manifest.path,
                None => paths::join(&step.command.cwd, name),
            },
        };
        let content = step.texts(&step.effect.content).pop();
        for Text { text, .. } in self.subjects(step, shell) {
            let given = content.as_deref().map(|script| (text.as_str(), script));
            if let Some((key, script)) = given.or_else(|| text.split_once('=')) {
                let scripts = self.defined.entry(store.clone()).or_default();
                scripts.insert(key.to_owned(), script.to_owned());
            }
        }
    }

    pub(super) fn definition(&self, store: &str, key: &str) -> Option<&str> {
        self.defined.get(store)?.get(key).map(String::as_str)
    }
}
