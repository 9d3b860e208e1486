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

/// A loop is followed for this many items, and for more while half of the call's limits is left.
const MAX_UNROLLED: usize = 32;
/// A glob in a loop that matches more than this stands for unknown files in its directory.
const MAX_LOOP_MATCHES: usize = 256;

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
    let found = DIALECTS.iter().find(|(_, known)| *known == dialect);
    found.map_or(Language::Bash, |(language, _)| *language)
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
            // The first action of that chain, and whether its failure ends the shell.
            let (mut chain, mut ends_shell) = (walker.actions.len(), false);
            for statement in script {
                let first = walker.actions.len();
                match statement.join {
                    Join::Always if ends_shell => chain = first,
                    Join::Always | Join::OnFailure => {
                        walker.doubt(std::mem::replace(&mut chain, first))
                    }
                    Join::OnSuccess => {}
                }
                ends_shell = statement.join == Join::Always && shell.context.fails_with_list;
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
                let Statement { join, negated, background, .. } = *statement;
                if join == Join::OnFailure
                    || negated
                    || background
                    || !is_shell(shell.context.language)
                {
                    walker.doubt(first);
                }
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
            if !shell.context.fails_with_pipe {
                self.doubt(first);
            }
            let mut own = shell.clone();
            if statement.background && shell.in_loop {
                own.context_mut().spawned_by_loop = true;
            }
            piped = Some(self.command(command, &mut own, piped.as_ref(), first));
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
        let source = match &command.kind {
            CommandKind::Simple(simple) => simple.source.as_str(),
            _ => "",
        };
        let expanded = |redirect| (redirect, self.redirect_word(redirect, shell));
        let redirects: Vec<_> = command.redirects.iter().map(expanded).collect();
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
                let output = self.compound(compound, shell, input);
                if !matches!(compound, CommandKind::Group(_) | CommandKind::Subshell(_)) {
                    self.doubt(own);
                }
                (output, None)
            }
        };
        let ran = ran.or_else(|| (!redirects.is_empty()).then(|| Rc::new(shell.command(source))));
        for read in self.actions.get_mut(reads..own).unwrap_or_default() {
            read.command.clone_from(&ran);
        }
        let output = match ran {
            Some(ran) => self.redirect_output(&redirects, output, &ran, shell, upstream),
            None => output,
        };
        self.end_command(reads);
        output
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
            shell.set("_", input.fields(MAX_UNROLLED), false);
        }
        let first = self.actions.len();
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
        // A substitution that fails does not stop its command.
        self.doubt(first);
        let result = self
            .invoke(Invocation { words, assigns, source: &simple.source, input, upstream }, shell);
        let Some(outer) = outer else { return result };
        for ast::Assignment { name, .. } in &simple.assignments {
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
                let first = self.actions.len();
                self.script(condition, shell, input);
                self.doubt(first);
                let before = shell.clone();
                let output = self.loop_body(body, shell, None);
                shell.rejoin(before);
                output
            }
            CommandKind::For { variable, items, body } => {
                let mut outputs = Vec::new();
                for (index, item) in self.items(items, shell).into_iter().enumerate() {
                    let is_last = index >= MAX_UNROLLED && self.has_spent_half();
                    shell.set(variable, vec![if is_last { item.with(HOLE) } else { item }], false);
                    outputs.push(self.loop_body(body, shell, input));
                    if is_last {
                        break;
                    }
                }
                Text::join(&outputs, "")
            }
            CommandKind::Function { name, body } => {
                Rc::make_mut(&mut shell.functions)
                    .insert(name.clone(), Rc::new(ast::Command::clone(body)));
                Text::default()
            }
            CommandKind::Value(words) => {
                // A bare expression prints its value, so it is judged as the command that does.
                let words = [vec![Text::new("value:print")], self.words(words, shell)].concat();
                let (source, upstream) = (&*Rc::clone(&shell.context.line), self.actions.len());
                self.invoke(
                    Invocation { words, assigns: Vec::new(), source, input, upstream },
                    shell,
                )
                .0
            }
            CommandKind::Test(words) => {
                self.words(words, shell);
                Text::default()
            }
            CommandKind::Simple(_) => Text::default(),
        }
    }

    fn loop_body(&mut self, body: &Script, shell: &mut Shell, input: Option<&Text>) -> Text {
        let outer = std::mem::replace(&mut shell.in_loop, true);
        let output = self.script(body, shell, input);
        shell.in_loop = outer;
        output
    }

    fn items(&mut self, items: &[Word], shell: &mut Shell) -> Vec<Text> {
        let words = self.words(items, shell);
        // A long range of numbers is everyday, and hides nothing.
        if words.len() > MAX_UNROLLED && words.iter().all(|word| word.text.parse::<i64>().is_ok()) {
            return vec![Text::unknown()];
        }
        let words = words.iter().take(super::MAX_COMMANDS);
        words.flat_map(|word| self.matches(word, &shell.cwd, shell, MAX_LOOP_MATCHES)).collect()
    }

    fn has_spent_half(&self) -> bool {
        self.actions.len() > super::MAX_ACTIONS / 2
            || self.spent.iter().any(|spent| {
                spent.commands > super::MAX_COMMANDS / 2
                    || spent.bytes > super::MAX_EXPANDED_BYTES / 2
            })
    }

    fn choice(&mut self, branches: &[Branch], shell: &mut Shell, input: Option<&Text>) -> Text {
        let (mut outcomes, mut printed, mut is_certain) = (Vec::new(), Vec::new(), false);
        let subject = self.case_subject(branches, shell);
        for (index, branch) in branches.iter().enumerate() {
            let first = self.actions.len();
            self.script(&branch.condition, shell, input);
            let patterns =
                test_words(branch).and_then(|words| words.get(usize::from(index == 0)..));
            let case = subject.as_ref().zip(patterns);
            let taken = case.and_then(|(subject, patterns)| case_matches(subject, patterns));
            if taken != Some(false) {
                let mut inside = shell.clone();
                printed.push(self.script(&branch.body, &mut inside, input));
                outcomes.push(inside);
            }
            self.doubt(first);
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
            Rc::make_mut(&mut shell.functions).extend(outcome.functions.as_ref().clone());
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
        let word = test_words(branches.first()?)?.first()?;
        let [ast::Part::Variable { name, .. }] = word.as_slice() else { return None };
        let value = Text::join(&shell.get(name, self.disk.machine)?, " ");
        let is_stored = !shell.context.scripts.is_empty();
        (is_case && is_stored && value.is_known() && !value.text.is_empty()).then_some(value.text)
    }
}

fn test_words(branch: &Branch) -> Option<&[Word]> {
    let [Statement { pipeline, .. }] = branch.condition.as_slice() else { return None };
    match pipeline.as_slice() {
        [ast::Command { kind: CommandKind::Test(words), .. }] => Some(words),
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
