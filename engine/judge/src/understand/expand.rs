//! Words to the arguments that a program would get: braces, `~`, variables, substitutions and splitting.

use tg_policy::{Language, Obstacle, Output};
use tg_shell::ast::{Assignment, Modifier, Part, Script, Word};

use super::{BYTES_OF_A_WORD, Shell, Walker, size_of_words};
use crate::text::{HOLE, Text};

const MAX_BRACE_WORDS: usize = 1024;
const WILDCARDS: [char; 4] = ['*', '?', '[', '('];

/// The arguments that one word is becoming.
#[derive(Default)]
struct Fields {
    done: Vec<Text>,
    current: Option<Text>,
    /// The current field as a glob, with what was quoted escaped.
    glob: String,
    has_wildcard: bool,
}

impl Fields {
    fn push(&mut self, text: &str, source: Option<&Text>, quoted: bool) {
        let current = self.current.get_or_insert_default();
        if let Some(source) = source {
            current.inherit(source);
            current.file = source.file.clone().filter(|_| current.text.is_empty());
        }
        current.text.push_str(text);
        self.has_wildcard |= !quoted && text.contains(WILDCARDS);
        for character in text.chars() {
            if quoted && WILDCARDS.contains(&character) {
                self.glob.extend(['[', character, ']']);
            } else {
                self.glob.push(character);
            }
        }
    }

    /// Adds the values of an expansion. Unquoted, they are split at white space.
    fn push_values(&mut self, values: &[Text], quoted: bool) {
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                self.end();
            }
            if quoted {
                self.push(&value.text, Some(value), value.glob.is_none());
                continue;
            }
            for (index, piece) in value.text.split([' ', '\t', '\n']).enumerate() {
                if index > 0 {
                    self.end();
                }
                if !piece.is_empty() {
                    self.push(piece, Some(value), false);
                }
            }
        }
    }

    fn end(&mut self) {
        let glob = std::mem::take(&mut self.glob);
        let glob = std::mem::take(&mut self.has_wildcard).then_some(glob);
        self.done.extend(self.current.take().map(|text| Text { glob, ..text }));
    }
}

impl Walker<'_> {
    pub(super) fn words(&mut self, words: &[Word], shell: &mut Shell) -> Vec<Text> {
        let mut fields = Fields::default();
        for word in words {
            let has_braces =
                word.iter().any(|part| matches!(part, Part::Bare(text) if text.contains('{')));
            let expanded = has_braces.then(|| self.braces(word, shell));
            // `export X=$Y` does not split its value.
            let is_assignment =
                matches!(word.first(), Some(Part::Bare(text)) if is_assignment(text));
            for word in expanded.as_deref().unwrap_or(std::slice::from_ref(word)) {
                let before = fields.done.len();
                self.expand(word, shell, is_assignment, &mut fields);
                fields.end();
                if !self.spend(shell, 0, (fields.done.len() - before) * BYTES_OF_A_WORD) {
                    return fields.done;
                }
            }
        }
        fields.done
    }

    /// The word as one text, unsplit.
    pub(super) fn joined(&mut self, word: &Word, shell: &mut Shell) -> Text {
        let mut fields = Fields::default();
        self.expand(word, shell, true, &mut fields);
        fields.end();
        Text { glob: None, ..Text::join(&fields.done, " ") }
    }

    pub(super) fn assigned_values(
        &mut self,
        assignment: &Assignment,
        shell: &mut Shell,
    ) -> Vec<Text> {
        let keeps_items = assignment.array || shell.context.language != Language::Bash;
        let values = if keeps_items {
            self.words(&assignment.values, shell)
        } else {
            assignment.values.iter().map(|word| self.joined(word, shell)).collect()
        };
        if !assignment.append {
            return values;
        }
        let old = shell.get(&assignment.name, self.disk.machine);
        let mut all = old.unwrap_or_else(|| vec![Text::unknown(); usize::from(!assignment.array)]);
        all.extend(values);
        if !self.spend(shell, 0, size_of_words(&all)) {
            return vec![Text::unknown()];
        }
        if assignment.array { all } else { vec![Text::join(&all, "")] }
    }

    fn braces(&mut self, word: &Word, shell: &Shell) -> Vec<Word> {
        tg_shell::braces::expand(word, MAX_BRACE_WORDS).unwrap_or_else(|| {
            // A long range of numbers is everyday, and hides nothing.
            let is_range =
                word.iter().all(|part| !matches!(part, Part::Bare(text) if text.contains(',')));
            if !is_range {
                let cause = format!("its braces give more than {MAX_BRACE_WORDS} words");
                self.obstacle(shell, &shell.context.line, Obstacle::Limit, cause);
            }
            let hollow = |part: &Part| match part {
                Part::Bare(text) => Part::Bare(super::globs::hollow(text, '{', '}')),
                other => other.clone(),
            };
            vec![word.iter().map(hollow).collect()]
        })
    }

    fn expand(&mut self, word: &Word, shell: &mut Shell, unsplit: bool, fields: &mut Fields) {
        for (index, part) in word.iter().enumerate() {
            let (values, quoted) = match part {
                Part::Bare(text) => {
                    let rest = if index == 0 { self.tilde(text, shell, fields) } else { text };
                    fields.push(rest, None, false);
                    continue;
                }
                Part::Quoted(text) => {
                    fields.push(text, None, true);
                    continue;
                }
                Part::Variable { name, modifier, quoted } => {
                    (self.variable(name, modifier, shell), *quoted)
                }
                Part::Substitution { script, quoted } => {
                    let mut output = self.captured(script, shell);
                    output.text.truncate(output.text.trim_end_matches('\n').len());
                    (vec![output], *quoted)
                }
                Part::OutputFile(script) => {
                    let output = self.captured(script, shell);
                    let path = format!("/dev/fd/{}", 63 + self.written.len());
                    self.written.insert(path.clone(), output);
                    (vec![Text::new(path)], true)
                }
                Part::InputFile(script) => {
                    self.script(script, &mut shell.clone(), Some(&Text::unknown()));
                    (vec![Text::new("/dev/fd/62")], true)
                }
                // An expression such as `!!process.env.KEY` says something of a value without being it.
                Part::Opaque(word) => {
                    let value = self.inner(word, shell).with(HOLE);
                    (vec![Text { variables: Vec::new(), ..value }], true)
                }
            };
            let size = values.iter().map(|Text { text, .. }| {
                let splits = if quoted { 0 } else { text.matches([' ', '\n']).count() };
                text.len() + splits * BYTES_OF_A_WORD
            });
            let values =
                if self.spend(shell, 0, size.sum()) { values } else { vec![Text::unknown()] };
            fields.push_values(&values, quoted || unsplit);
        }
    }

    fn inner(&mut self, word: &Word, shell: &mut Shell) -> Text {
        self.nested(shell, |walker, shell| walker.joined(word, shell))
    }

    fn captured(&mut self, script: &Script, shell: &Shell) -> Text {
        let first = self.actions.len();
        let output = self.script(script, &mut shell.clone(), None);
        self.route(first, Output::Captured);
        output
    }

    fn variable(&mut self, name: &str, modifier: &Modifier, shell: &mut Shell) -> Vec<Text> {
        let known = shell.get(name, self.disk.machine);
        let unknown = || Text { variables: vec![name.to_owned()], ..Text::unknown() };
        match modifier {
            Modifier::None => known.unwrap_or_else(|| vec![unknown()]),
            Modifier::Indirect(modifier) => match known.as_deref() {
                Some([target]) if target.is_known() => self.variable(&target.text, modifier, shell),
                // It may name any variable.
                _ => self.variable(tg_shell::WHOLE_ENVIRONMENT, modifier, shell),
            },
            Modifier::Length => vec![Text::unknown()],
            Modifier::Alternative(word) => vec![self.inner(word, shell)],
            Modifier::Default(word) => {
                let mut default = self.inner(word, shell);
                let is_set = self.disk.machine.variable(name).is_some();
                match known.filter(|values| values.iter().any(|value| !value.text.is_empty())) {
                    Some(values) => values,
                    None if is_set || default.text.is_empty() => vec![unknown()],
                    // It is not set for the hook, so the default is the likely value; it may still be set for the agent.
                    None => {
                        default.inherit(&unknown());
                        vec![default]
                    }
                }
            }
            Modifier::Derived(word) => {
                self.inner(word, shell);
                let value = known.map_or_else(unknown, |values| Text::join(&values, " "));
                if let [Part::Bare(operation)] = word.as_slice()
                    && value.is_known()
                    && value.glob.is_none()
                    && let Some(rest) = trimmed(&value.text, operation)
                {
                    return vec![value.with(rest)];
                }
                // A file's `.FullName` or `${f%.tmp}` most likely stays among the files that were listed.
                vec![match value.text.rsplit_once('/').filter(|_| value.bulk) {
                    Some((directory, _)) => value.with(format!("{directory}/{HOLE}")),
                    None => value.with(HOLE),
                }]
            }
        }
    }

    /// Pushes the expansion of a `~` that starts `text` or its assigned value, and gives the rest.
    fn tilde<'t>(&self, text: &'t str, shell: &Shell, fields: &mut Fields) -> &'t str {
        let start =
            if is_assignment(text) { text.find('=').map_or(0, |equals| equals + 1) } else { 0 };
        let (name, value) = text.split_at(start);
        let Some(after) = value.strip_prefix('~') else { return text };
        let (user, rest) = after.split_at(after.find(['/', '\\']).unwrap_or(after.len()));
        let variable =
            |name| shell.get(name, self.disk.machine).map(|values| Text::join(&values, " ").text);
        let directory = match user {
            "" => variable("HOME"),
            "+" => variable("PWD"),
            "-" => variable("OLDPWD"),
            user => variable("HOME").map(|home| tg_base::paths::join(&home, &format!("../{user}"))),
        };
        fields.push(name, None, true);
        fields.push(&directory.unwrap_or_else(|| HOLE.to_string()), None, true);
        rest
    }
}

/// What `${value%pattern}`, or the same with `%%`, `#` or `##`, leaves of `value`.
fn trimmed<'v>(value: &'v str, operation: &str) -> Option<&'v str> {
    const MAX_BYTES: usize = 512;
    let sign = operation.chars().next().filter(|sign| matches!(sign, '%' | '#'))?;
    let once = operation.strip_prefix(sign)?;
    let (pattern, is_longest) = once.strip_prefix(sign).map_or((once, false), |it| (it, true));
    if value.len() > MAX_BYTES || pattern.contains(['?', '[', '(']) {
        return None;
    }
    let splits = (0..=value.len()).filter_map(|at| value.split_at_checked(at));
    let rests = splits.filter_map(|(front, back)| {
        let (cut, rest) = if sign == '#' { (front, back) } else { (back, front) };
        tg_policy::compiled::stars_match(pattern, '*', cut).then_some(rest)
    });
    let rest =
        if is_longest { rests.min_by_key(|it| it.len()) } else { rests.max_by_key(|it| it.len()) };
    Some(rest.unwrap_or(value))
}

pub fn is_assignment(word: &str) -> bool {
    let name = word.split_once('=').map_or("", |(name, _)| name);
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
