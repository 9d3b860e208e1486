//! What is shown of a file: kept lines, with a comment for each gap.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::Serialize;

use crate::symbol::Symbol;
use crate::{Source, lookup, select};

/// A longer line is generated code, of which only this much is shown.
const MAX_LINE_BYTES: usize = 2000;

/// Part of a file, or its outline.
#[derive(Debug, Serialize)]
pub struct View {
    /// The language that it was read as, or `plain` if it was read by braces and indentation.
    pub language: String,
    /// Whether the grammar met code that it could not read.
    pub syntax_errors: bool,
    /// How many lines the file has.
    pub lines: usize,
    /// How many of them are shown, or `None` for an outline.
    pub kept_lines: Option<usize>,
    /// The definitions that were asked for, or those of the outline.
    pub symbols: Vec<Symbol>,
    /// The symbols that the file does not define.
    pub not_found: Vec<Missing>,
    /// What to read.
    pub text: String,
}

/// A symbol that a file does not define.
#[derive(Debug, Serialize)]
pub struct Missing {
    /// As it was asked for.
    pub symbol: String,
    /// The nearest that it does define, best first.
    pub near: Vec<String>,
}

impl View {
    pub(crate) fn new(source: &Source<'_>, symbols: Vec<Symbol>, text: String) -> Self {
        Self {
            language: source.language.clone(),
            syntax_errors: source.structure.found.has_errors,
            lines: source.text.line_count(),
            kept_lines: None,
            symbols,
            not_found: Vec::new(),
            text,
        }
    }
}

pub fn pruned(source: &Source<'_>, symbols: &[String], line_numbers: bool) -> View {
    let (mut targets, mut not_found) = (BTreeSet::new(), Vec::new());
    for symbol in symbols {
        let found = lookup::definitions(source, symbol);
        if found.is_empty() {
            not_found.push(Missing { symbol: symbol.clone(), near: lookup::near(source, symbol) });
        }
        targets.extend(found);
    }
    let targets: Vec<_> = targets.into_iter().collect();
    let mut page = Page { source, targets: &targets, line_numbers, text: String::new(), kept: 0 };
    if !targets.is_empty() {
        page.write(select::lines(source, &targets));
    }
    let symbols = targets.iter().filter_map(|index| Symbol::at(source, *index)).collect();
    View { kept_lines: Some(page.kept), not_found, ..View::new(source, symbols, page.text) }
}

struct Page<'a, 's> {
    source: &'a Source<'s>,
    targets: &'a [usize],
    line_numbers: bool,
    text: String,
    kept: usize,
}

impl Page<'_, '_> {
    fn write(&mut self, mut lines: BTreeSet<usize>) {
        let text = &self.source.text;
        let is_blank = |line: &usize| text.line(*line).trim().is_empty();
        // A blank line is worth showing only between two that are shown, which the gaps see to.
        lines.retain(|line| !is_blank(line) && *line < text.line_count());
        let mut next = 0;
        for line in lines.into_iter().chain([text.line_count()]) {
            match (next..line).find(|line| !is_blank(line)) {
                Some(first) => self.gap(next..line, text.line(first)),
                None => (next..line).for_each(|blank| self.line(blank)),
            }
            if line < text.line_count() {
                self.line(line);
            }
            next = line + 1;
        }
    }

    fn gap(&mut self, lines: Range<usize>, first: &str) {
        let indent: String = first.chars().take_while(|it| " \t".contains(*it)).take(40).collect();
        let (count, comment) = (lines.len(), &self.source.comment);
        let noun = if count == 1 { "line" } else { "lines" };
        let note = format!("{indent}{comment} ... [omitted {count} {noun} of unrelated logic]");
        self.push("", &note);
    }

    fn line(&mut self, line: usize) {
        let Source { text, structure, .. } = self.source;
        let whole = text.bytes_of(line);
        let mut part = whole.clone();
        if whole.len() > MAX_LINE_BYTES {
            let targets = self.targets.iter().filter_map(|index| structure.lineage(*index).next());
            let target = targets.map(|(_, it)| &it.bytes).find(|it| whole.contains(&it.start));
            let Range { start, end } = target.unwrap_or(&whole).clone();
            part = start
                ..text.whole.floor_char_boundary(end.min(whole.end).min(start + MAX_LINE_BYTES));
        }
        let cut =
            |bytes: usize| if bytes == 0 { String::new() } else { format!("[... {bytes} bytes]") };
        let (before, after) = (cut(part.start - whole.start), cut(whole.end - part.end));
        self.push(&(line + 1).to_string(), &format!("{before}{}{after}", text.shown(part)));
        self.kept += 1;
    }

    fn push(&mut self, number: &str, content: &str) {
        if self.line_numbers {
            let width = self.source.text.line_count().max(1).ilog10() as usize + 1;
            self.text +=
                &format!("{number:>width$} |{}", if content.is_empty() { "" } else { " " });
        }
        self.text.extend([content, "\n"]);
    }
}
