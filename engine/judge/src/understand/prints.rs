//! What a program prints, for the pipe or the substitution that takes it.

use base64::Engine;
use tg_base::paths;
use tg_policy::written::Form;

use super::files::found_below;
use super::step::Step;
use super::{Shell, Walker};
use crate::action::Target;
use crate::disk::Entry;
use crate::text::{HOLE, Text};

impl Walker<'_> {
    pub(super) fn print(&mut self, step: Step<'_>, shell: &Shell) -> Option<Text> {
        let words = self.subjects(step, shell);
        let mut printed = match &step.effect.names {
            Some(names) => Text::join(&self.found(&words, &step.texts(names), step, shell), "\n"),
            None if words.is_empty() && step.effect.default.is_none() => return None,
            None => Text::join(&words, " "),
        };
        if !printed.text.is_empty() && step.effect.form != Some(Form::Format) {
            printed.text.push('\n');
        }
        Some(printed)
    }

    /// The paths that a walk of `directories` hands on.
    pub(super) fn found(
        &mut self,
        directories: &[Text],
        names: &[String],
        step: Step<'_>,
        shell: &Shell,
    ) -> Vec<Text> {
        let filtered = self.holds(&step.effect.capped, step.command, step.policy);
        let mut found = Vec::new();
        for word in directories {
            for directory in self.targets(word, &step.command.cwd, shell) {
                // A glob has already chosen the files, and a file has nothing below it.
                let is_file = matches!(directory.entry(self.disk), Some(Entry::File(_)));
                let paths = if is_file || word.glob.is_some() && names.is_empty() {
                    vec![directory]
                } else {
                    found_below(&directory, names)
                };
                let listed =
                    |path: Target| Text { bulk: true, filtered, ..Text::new(path.written) };
                found.extend(paths.into_iter().map(listed));
            }
        }
        found
    }

    pub(super) fn in_form(&self, words: Vec<Text>, step: Step<'_>, shell: &Shell) -> Vec<Text> {
        let Some(form) = step.effect.form.filter(|_| !words.is_empty()) else { return words };
        let whole = Text::join(&words, " ");
        let each = |change: fn(&str) -> &str| {
            words.iter().map(|word| word.with(change(word.text.trim_end_matches('/')))).collect()
        };
        let text = match form {
            Form::Name => {
                return each(|path| paths::name(path.split(['?', '#']).next().unwrap_or(path)));
            }
            Form::Parent => {
                return each(|path| {
                    paths::parent(path).unwrap_or(if path.contains(HOLE) { path } else { "." })
                });
            }
            Form::Arguments => {
                let arguments = words.iter().skip(1).flat_map(arguments_in);
                return words.iter().take(1).cloned().chain(arguments).collect();
            }
            Form::Commit => return words,
            Form::Program if whole.text.contains('/') => return words,
            Form::Program => format!("/{HOLE}/{}", whole.text),
            Form::Text => unescape(&whole.text),
            Form::Format => format(&words),
            Form::Base64 => {
                let encoded: String = whole.text.split_whitespace().collect();
                let decoded = base64::engine::general_purpose::STANDARD.decode(encoded).ok();
                // PowerShell's encoded commands are UTF-16.
                decoded
                    .and_then(|bytes| tg_base::text::decode(&bytes).ok())
                    .unwrap_or_else(|| HOLE.to_string())
            }
            Form::Path => {
                let home = shell.get("HOME", self.disk.machine).map(|home| Text::join(&home, ""));
                let mut path = Text::join(&words, "/").text;
                if path.starts_with('~') {
                    path.replace_range(..1, &home.unwrap_or_else(Text::unknown).text);
                }
                shell.target(&step.command.cwd, &path).written
            }
        };
        vec![whole.with(text)]
    }
}

/// The arguments that a Windows program finds in `line`.
fn arguments_in(line: &Text) -> impl Iterator<Item = Text> {
    let mut is_quoted = false;
    let pieces = line.text.split(move |character: char| {
        is_quoted ^= character == '"';
        character.is_whitespace() && !is_quoted
    });
    pieces.filter(|piece| !piece.is_empty()).map(|piece| line.with(piece.replace('"', "")))
}

fn unescape(text: &str) -> String {
    text.replace("\\n", "\n").replace("\\t", "\t").replace("\\0", "\n")
}

/// `printf`, which repeats its format until the arguments are used up.
fn format(words: &[Text]) -> String {
    let Some((template, arguments)) = words.split_first() else { return String::new() };
    let (template, mut arguments, mut printed) =
        (unescape(&template.text), arguments.iter().peekable(), String::new());
    loop {
        let (mut characters, left) = (template.chars(), arguments.len());
        while let Some(character) = characters.next() {
            match (character == '%')
                .then(|| characters.find(|letter| letter.is_alphabetic() || *letter == '%'))
            {
                None | Some(Some('%')) => printed.push(character),
                Some(_) => printed.extend(arguments.next().map(|argument| argument.text.as_str())),
            }
        }
        if arguments.peek().is_none() || arguments.len() == left {
            return printed;
        }
        if printed.len() > tg_shell::MAX_BYTES {
            return printed + &HOLE.to_string();
        }
    }
}
