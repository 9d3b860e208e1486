//! Here-documents.
//!
//! A body comes after the line that asks for it, when its command is already in the tree. So the
//! tree first gets a placeholder, a text redirection with an empty target and an index for its
//! descriptor, and one walk at the end puts the bodies in.

use super::Parser;
use super::word::{Context, literal, push_text};
use crate::ast::{
    Branch, Command, CommandKind, Modifier, Part, Redirect, RedirectKind, Script, Word,
};

#[derive(Default)]
pub(super) struct Heredoc {
    descriptor: u32,
    delimiter: String,
    expands: bool,
    strips_tabs: bool,
    body: Word,
}

impl Parser<'_> {
    /// Reads the delimiter and returns the placeholder.
    pub(super) fn heredoc(&mut self, descriptor: u32, strips_tabs: bool) -> Redirect {
        const QUOTES: [char; 3] = ['\'', '"', '\\'];
        let start = self.position;
        let word = self.word();
        let written = self.since(start).replace("\\\n", "");
        let delimiter = literal(&word).unwrap_or_else(|| written.replace(QUOTES, ""));
        let expands = !written.contains(QUOTES);
        let index = self.heredocs.len();
        self.heredocs.push(Heredoc { descriptor, delimiter, expands, strips_tabs, body: vec![] });
        self.pending.push(index);
        let descriptor = u32::try_from(index).unwrap_or(u32::MAX);
        Redirect { descriptor, kind: RedirectKind::Text, target: Word::new() }
    }

    /// Reads the bodies that start here, just after a newline.
    pub(super) fn read_heredocs(&mut self) {
        for index in std::mem::take(&mut self.pending) {
            let Some(mut heredoc) = self.heredocs.get_mut(index).map(std::mem::take) else {
                continue;
            };
            let start = self.position;
            let text = self.heredoc_text(&heredoc);
            // A document within this one would go over the same lines again.
            let expands = heredoc.expands && (!text.contains("<<") || self.may_reread(text.len()));
            heredoc.body =
                if expands { self.document(&text, start) } else { vec![Part::Quoted(text)] };
            if let Some(slot) = self.heredocs.get_mut(index) {
                *slot = heredoc;
            }
        }
    }

    /// Reads `text`, found at `offset`, with only `$`, backticks and backslashes live.
    pub(super) fn document(&mut self, text: &str, offset: usize) -> Word {
        self.derived(text, offset, |parser| {
            let mut word = Word::new();
            parser.extend_word(&mut word, Context::Document);
            parser.fill_word(&mut word);
            word
        })
    }

    /// Takes lines up to the delimiter or, as bash allows, the end of the text.
    fn heredoc_text(&mut self, heredoc: &Heredoc) -> String {
        let mut text = String::new();
        while !self.rest().is_empty() {
            while heredoc.strips_tabs && self.rest().starts_with('\t') {
                self.position += 1;
            }
            let (start, kept) = (self.position, text.len());
            self.append_line(&mut text, heredoc.expands);
            let after = text.get(kept..).and_then(|line| line.strip_prefix(&heredoc.delimiter));
            match after {
                Some("") => {}
                // Bash lets `EOF)` end both the document and the substitution around it.
                Some(after) if self.in_substitution && after.contains(')') => {
                    self.position = start;
                    self.eat(&heredoc.delimiter);
                }
                _ => {
                    text.push('\n');
                    continue;
                }
            }
            text.truncate(kept);
            break;
        }
        text
    }

    fn append_line(&mut self, text: &mut String, joins_lines: bool) {
        loop {
            let rest = self.rest();
            let line = rest.split_once('\n').map_or(rest, |(line, _)| line);
            self.position += rest.len().min(line.len() + 1);
            text.push_str(line);
            let backslashes = line.bytes().rev().take_while(|&byte| byte == b'\\').count();
            if !joins_lines || backslashes % 2 == 0 {
                return;
            }
            text.pop();
        }
    }

    /// Replaces the placeholders in `script`.
    pub(super) fn fill_script(&mut self, script: &mut Script) {
        let commands = script.iter_mut().flat_map(|statement| &mut statement.pipeline);
        commands.for_each(|command| self.fill_command(command));
    }

    fn fill_command(&mut self, command: &mut Command) {
        match &mut command.kind {
            CommandKind::Simple(simple) => {
                simple.assignments.iter_mut().for_each(|each| self.fill_words(&mut each.values));
                self.fill_words(&mut simple.words);
            }
            CommandKind::Group(script) | CommandKind::Subshell(script) => self.fill_script(script),
            CommandKind::Choice(branches) => {
                branches.iter_mut().for_each(|branch| self.fill_branch(branch));
            }
            CommandKind::Loop(branch) => self.fill_branch(branch),
            CommandKind::For { items, body, .. } => {
                self.fill_words(items);
                self.fill_script(body);
            }
            CommandKind::Function { body, .. } => self.fill_command(body),
            CommandKind::Test(words) | CommandKind::Value(words) => self.fill_words(words),
        }
        command.redirects.iter_mut().for_each(|redirect| self.fill_redirect(redirect));
    }

    fn fill_redirect(&mut self, redirect: &mut Redirect) {
        if redirect.kind != RedirectKind::Text || !redirect.target.is_empty() {
            return self.fill_word(&mut redirect.target);
        }
        if let Some(heredoc) = self.heredocs.get_mut(redirect.descriptor as usize) {
            redirect.descriptor = heredoc.descriptor;
            redirect.target = std::mem::take(&mut heredoc.body);
        }
        if redirect.target.is_empty() {
            push_text(&mut redirect.target, "", true);
        }
    }

    fn fill_branch(&mut self, branch: &mut Branch) {
        self.fill_script(&mut branch.condition);
        self.fill_script(&mut branch.body);
    }

    fn fill_words(&mut self, words: &mut [Word]) {
        words.iter_mut().for_each(|word| self.fill_word(word));
    }

    fn fill_word(&mut self, word: &mut Word) {
        use Modifier::{Alternative, Default, Derived};
        for part in word {
            match part {
                Part::Substitution { script, .. }
                | Part::OutputFile(script)
                | Part::InputFile(script) => self.fill_script(script),
                Part::Variable {
                    modifier: Default(word) | Alternative(word) | Derived(word),
                    ..
                }
                | Part::Opaque(word) => self.fill_word(word),
                Part::Bare(_) | Part::Quoted(_) | Part::Variable { .. } => {}
            }
        }
    }
}
