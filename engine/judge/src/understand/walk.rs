//! Following a syntax tree: lists, pipelines, branches and loops.
//!
//! Every step gives back what it would print, as far as that is known.

use std::rc::Rc;

use tg_policy::compiled::stars_match;
use tg_policy::{Language, Obstacle, Output};
use tg_shell::Dialect;
use tg_shell::ast::{self, Branch, CommandKind, Join, Script, Simple, Statement, Word};

use super::invoke::Invocation;
use super::{Shell, Walker};
use crate::action::Command;
use crate::text::{HOLE, Text};

/// A loop over more items than this is followed once, with an unknown item.
const MAX_UNROLLED: usize = 32;

const DIALECTS: [(Language, Dialect); 8] = [
    (Language::Bash, Dialect::Bash),
    (Language::PowerShell, Dialect::PowerShell),
    (Language::Cmd, Dialect::Cmd),
    (Language::Python, Dialect::Python),
    (Language::JavaScript, Dialect::JavaScript),
    (Language::Perl, Dialect::Perl),
    (Language::Ruby, Dialect::Ruby),
    (Language::Php, Dialect::Php),
];

/// The parser for commands in `language`, if a tool can be given that language.
pub fn dialect_of(language: Language) -> Option<Dialect> {
    DIALECTS.iter().find(|(known, _)| *known == language).map(|(_, dialect)| *dialect)
}

pub fn language_of(dialect: Dialect) -> Language {
    DIALECTS
        .iter()
        .find(|(_, known)| *known == dialect)
        .map_or(Language::Bash, |(language, _)| *language)
}

pub fn is_shell(language: Language) -> bool {
    matches!(language, Language::Bash | Language::PowerShell | Language::Cmd)
}

impl Walker<'_> {
    /// Parses `text` in the shell's language, and follows it.
    pub(super) fn run_text(&mut self, text: &str, shell: &mut Shell, input: Option<&Text>) -> Text {
        let dialect = dialect_of(shell.context.language);
        let Some(dialect) =
            dialect.filter(|_| self.spend(shell, 0, text.len().min(tg_shell::MAX_BYTES)))
        else {
            return Text::unknown();
        };
        // A Windows shell joins the lines around a backslash and CRLF, and any other does not.
        if dialect == Dialect::Bash && text.len() < tg_shell::MAX_BYTES && text.contains("\\\r\n") {
            let unjoined = tg_shell::parse(&text.replace("\\\r\n", "\n"), dialect);
            self.script(&unjoined.script, &mut shell.clone(), input);
        }
        let parsed = tg_shell::parse(text, dialect);
        if let Some(fault) = parsed.fault {
            let obstacle =
                if text.len() < tg_shell::MAX_BYTES { Obstacle::Syntax } else { Obstacle::Limit };
            self.obstacle(shell, text, obstacle, fault.cause);
        }
        let outer = self.at_exit.len();
        let output = self.script(&parsed.script, shell, input);
        for text in self.at_exit.split_off(outer) {
            self.nested(shell, |walker, shell| walker.run_text(&text, shell, None));
        }
        output
    }

    pub(super) fn script(
        &mut self,
        script: &Script,
        shell: &mut Shell,
        input: Option<&Text>,
    ) -> Text {
        self.nested(shell, |walker, shell| {
            let mut printed: Vec<Text> = Vec::new();
            // The state before the part of an `&&` or `||` chain that may be skipped.
            let mut skipped: Option<Shell> = None;
            for statement in script {
                let cd_failed = std::mem::take(&mut shell.cd_fails);
                if statement.join != Join::Always {
                    skipped.get_or_insert_with(|| shell.clone());
                } else if cd_failed && let Some(stayed) = Rc::make_mut(&mut shell.left).pop() {
                    shell.cwd = stayed;
                }
                if let Some(skipped) = skipped.take_if(|_| statement.join == Join::Always) {
                    shell.rejoin(skipped);
                }
                let output = walker.statement(statement, shell, input);
                printed.extend(Some(output).filter(|output| !output.text.is_empty()));
                if !walker.spend(shell, 0, printed.last().map_or(0, |output| output.text.len())) {
                    break;
                }
            }
            Text::join(&printed, "")
        })
    }

    fn statement(
        &mut self,
        statement: &Statement,
        shell: &mut Shell,
        input: Option<&Text>,
    ) -> Text {
        let first = self.actions.len();
        if let ([only], false) = (statement.pipeline.as_slice(), statement.background) {
            return self.command(only, shell, input, first);
        }
        let mut piped = input.cloned();
        for command in &statement.pipeline {
            if !self.spend(shell, 0, 0) {
                break;
            }
            piped = Some(self.command(command, &mut shell.clone(), piped.as_ref(), first));
        }
        piped.unwrap_or_default()
    }

    /// `upstream` is the first action whose output is piped into this command.
    pub(super) fn command(
        &mut self,
        command: &ast::Command,
        shell: &mut Shell,
        input: Option<&Text>,
        upstream: usize,
    ) -> Text {
        if !self.spend(shell, 1, 0) {
            return Text::unknown();
        }
        let source = if let CommandKind::Simple(simple) = &command.kind {
            simple.source.as_str()
        } else {
            ""
        };
        let redirects: Vec<_> = command
            .redirects
            .iter()
            .map(|redirect| (redirect, self.redirect_word(redirect, shell)))
            .collect();
        let reads = self.actions.len();
        let redirected = self.redirect_input(&redirects, shell, source);
        let (input, own) = (redirected.as_ref().or(input), self.actions.len());
        let (output, ran) = match &command.kind {
            CommandKind::Simple(simple)
                if simple.words.is_empty() && simple.assignments.is_empty() =>
            {
                (input.cloned().unwrap_or_default(), None)
            }
            CommandKind::Simple(simple) => self.simple(simple, shell, input, upstream),
            compound => {
                self.route(upstream, Output::Captured);
                (self.compound(compound, shell, input), None)
            }
        };
        let ran = ran.or_else(|| {
            (!redirects.is_empty())
                .then(|| Rc::new(Command::new(&shell.context, &shell.cwd, source, Vec::new())))
        });
        for read in self.actions.get_mut(reads..own).unwrap_or_default() {
            read.command.clone_from(&ran);
        }
        let Some(ran) = ran else { return output };
        self.redirect_output(&redirects, output, &ran, shell, upstream)
    }

    fn simple(
        &mut self,
        simple: &Simple,
        shell: &mut Shell,
        input: Option<&Text>,
        upstream: usize,
    ) -> (Text, Option<Rc<Command>>) {
        // A script block among a cmdlet's arguments sees what is piped in as `$_`.
        if let Some(input) = input.filter(|_| shell.context.language == Language::PowerShell) {
            shell.set(
                "_",
                input
                    .text
                    .split_whitespace()
                    .take(MAX_UNROLLED)
                    .map(|item| input.with(item))
                    .collect(),
                false,
            );
        }
        let words = self.words(&simple.words, shell);
        // Before a program, an assignment holds for that program alone.
        let outer = (!words.is_empty() && !simple.assignments.is_empty())
            .then(|| Rc::clone(&shell.variables));
        let mut assigns = Vec::new();
        for assignment in &simple.assignments {
            let values = self.assigned_values(assignment, shell);
            assigns.push(format!("{}={}", assignment.name, Text::join(&values, " ").text));
            shell.set(&assignment.name, values, outer.is_some());
        }
        let result = self
            .invoke(Invocation { words, assigns, source: &simple.source, input, upstream }, shell);
        for (outer, name) in outer
            .iter()
            .flat_map(|outer| simple.assignments.iter().map(move |it| (outer, &it.name)))
        {
            let variables = Rc::make_mut(&mut shell.variables);
            match outer.get(name) {
                Some(variable) => variables.insert(name.clone(), variable.clone()),
                None => variables.remove(name),
            };
        }
        result
    }

    fn compound(&mut self, kind: &CommandKind, shell: &mut Shell, input: Option<&Text>) -> Text {
        match kind {
            CommandKind::Group(script) => self.script(script, shell, input),
            CommandKind::Subshell(script) => self.script(script, &mut shell.clone(), input),
            CommandKind::Choice(branches) => self.choice(branches, shell, input),
            CommandKind::Loop(Branch { condition, body }) => {
                self.script(condition, shell, input);
                let before = shell.clone();
                let output = self.script(body, shell, None);
                shell.rejoin(before);
                output
            }
            CommandKind::For { variable, items, body } => {
                let outputs: Vec<_> = self
                    .items(items, shell)
                    .into_iter()
                    .map(|item| {
                        shell.set(variable, vec![item], false);
                        self.script(body, shell, input)
                    })
                    .collect();
                Text::join(&outputs, "")
            }
            CommandKind::Function { name, body } => {
                Rc::make_mut(&mut shell.functions)
                    .insert(name.clone(), Rc::new(ast::Command::clone(body)));
                Text::default()
            }
            CommandKind::Value(words) => {
                // A bare expression prints its value, so it is judged as the command that does.
                let words = [Text::new("value:print")]
                    .into_iter()
                    .chain(self.words(words, shell))
                    .collect();
                let source = Rc::clone(&shell.context.line);
                let invocation = Invocation {
                    words,
                    assigns: Vec::new(),
                    source: &source,
                    input,
                    upstream: self.actions.len(),
                };
                self.invoke(invocation, shell).0
            }
            CommandKind::Test(words) => {
                self.words(words, shell);
                Text::default()
            }
            CommandKind::Simple(_) => Text::default(),
        }
    }

    fn items(&mut self, items: &[Word], shell: &mut Shell) -> Vec<Text> {
        let words = self.words(items, shell);
        let items: Vec<_> = words
            .iter()
            .take(MAX_UNROLLED + 1)
            .flat_map(|word| self.matches(word, &shell.cwd, shell, MAX_UNROLLED))
            .collect();
        if items.len() > MAX_UNROLLED { vec![Text::join(&words, " ").with(HOLE)] } else { items }
    }

    fn choice(&mut self, branches: &[Branch], shell: &mut Shell, input: Option<&Text>) -> Text {
        let (mut outcomes, mut printed, mut is_certain) = (Vec::new(), Vec::new(), false);
        let subject = self.case_subject(branches, shell);
        for (index, branch) in branches.iter().enumerate() {
            self.script(&branch.condition, shell, input);
            let patterns =
                test_words(branch).and_then(|words| words.get(usize::from(index == 0)..));
            let taken = subject
                .as_ref()
                .zip(patterns)
                .and_then(|(subject, patterns)| case_matches(subject, patterns));
            if taken != Some(false) {
                let mut inside = shell.clone();
                printed.push(self.script(&branch.body, &mut inside, input));
                outcomes.push(inside);
            }
            is_certain = taken == Some(true) || branch.condition.is_empty();
            if is_certain {
                break;
            }
        }
        if let Some(taken) = outcomes.pop_if(|_| is_certain) {
            *shell = taken;
        }
        for outcome in &outcomes {
            shell.forget_differences(outcome);
            Rc::make_mut(&mut shell.functions).extend(
                outcome.functions.iter().map(|(name, body)| (name.clone(), Rc::clone(body))),
            );
            if outcome.cwd != shell.cwd {
                shell.cwd = HOLE.to_string();
            }
        }
        Text::join(&printed, "")
    }

    /// The known value of `case "$1"` in a stored script, whose other branches then do not count.
    fn case_subject(&self, branches: &[Branch], shell: &Shell) -> Option<String> {
        let is_case =
            branches.len() > 1 && branches.iter().all(|branch| test_words(branch).is_some());
        let word = test_words(branches.first()?)?
            .first()
            .filter(|_| is_case && !shell.context.scripts.is_empty())?;
        let name = word.iter().find_map(|part| {
            if let ast::Part::Variable { name, .. } = part { Some(name) } else { None }
        })?;
        let value = Text::join(&shell.get(name, self.disk.machine)?, " ");
        (word.len() == 1 && value.is_known() && !value.text.is_empty()).then_some(value.text)
    }
}

fn test_words(branch: &Branch) -> Option<&[Word]> {
    match branch.condition.as_slice() {
        [Statement { pipeline, .. }] => match pipeline.as_slice() {
            [ast::Command { kind: CommandKind::Test(words), .. }] => Some(words),
            _ => None,
        },
        _ => None,
    }
}

/// Whether one of a `case` branch's patterns matches, if they are all plain enough to tell.
fn case_matches(subject: &str, patterns: &[Word]) -> Option<bool> {
    let plain = |word: &Word| match word.as_slice() {
        [ast::Part::Bare(text) | ast::Part::Quoted(text)] if !text.contains(['?', '[', '(']) => {
            Some(stars_match(text, '*', subject))
        }
        _ => None,
    };
    Some(patterns.iter().map(plain).collect::<Option<Vec<_>>>()?.contains(&true))
}
