//! A report's words and tables, written once and shown in a terminal, as Markdown or on a page.
//!
//! The texts of a [`Section`] are made printable and escaped here, so their author need not.

use std::fmt::{Display, Write};

use maud::{Markup, html};
use tg_base::text::printable;
use tg_base::{Machine, paths};

use crate::render::output::short_path;
use crate::render::page::figures::grouped;
use crate::render::page::{Tone, parts};
use crate::render::style::{DIM, GOOD, HEADING, LITERAL, WARN, paint};

const BAR_WIDTH: u64 = 24;
const LINE_WIDTH: usize = 100;
const MAX_NAME_WIDTH: usize = 56;
/// The most rows of a list that are shown. JSON has them all.
const ROWS_SHOWN: usize = 10;

#[derive(Default)]
pub struct Section {
    pub title: String,
    pub blocks: Vec<Block>,
}

pub enum Block {
    /// Prose, in which backticks mark code.
    Text(String),
    /// A name, and prose about it.
    Item(String, String),
    /// Lines to copy.
    Code(String),
    /// The first column holds names, and the others figures.
    Table(Vec<&'static str>, Vec<Row>),
}

pub struct Row {
    pub cells: Vec<String>,
    /// Amounts laid end to end. The table's longest bar fills the width.
    pub bar: Vec<(Tone, u64)>,
}

impl Row {
    /// What a name starts with if its row is a part of the one above.
    pub const INDENT: &str = "  ";

    pub fn new(cells: impl IntoIterator<Item = String>) -> Self {
        Self { cells: cells.into_iter().map(|cell| printable(&cell)).collect(), bar: Vec::new() }
    }

    pub fn with_bar(self, bar: impl Into<Vec<(Tone, u64)>>) -> Self {
        Self { bar: bar.into(), ..self }
    }
}

impl Section {
    pub fn new(title: &str, blocks: impl IntoIterator<Item = Block>) -> Self {
        let has_content =
            |block: &Block| !matches!(block, Block::Table(_, rows) if rows.is_empty());
        Self { title: title.to_owned(), blocks: blocks.into_iter().filter(has_content).collect() }
    }

    pub fn html(&self) -> Markup {
        let prose = |text: &str| {
            html! {
                @for (index, piece) in text.split('`').enumerate() {
                    @if index % 2 == 1 { (parts::code(piece)) } @else { (printable(piece)) }
                }
            }
        };
        let body = html! {
            @for block in &self.blocks {
                @match block {
                    Block::Text(text) => p { (prose(text)) }
                    Block::Item(name, text) => p { b { (parts::code(name)) } ": " (prose(text)) }
                    Block::Code(code) => (parts::block(code)),
                    Block::Table(head, rows) => (html_table(head, rows)),
                }
            }
        };
        html! { @if !self.blocks.is_empty() { (parts::section(&self.title, "", body)) } }
    }
}

fn longest_bar(rows: &[Row]) -> u64 {
    let length = |row: &Row| row.bar.iter().fold(0, |sum: u64, part| sum.saturating_add(part.1));
    rows.iter().map(length).max().unwrap_or(0)
}

fn html_table(head: &[&str], rows: &[Row]) -> Markup {
    let full = longest_bar(rows);
    html! {
        table {
            thead { tr {
                @for (index, name) in head.iter().enumerate() { th.number[index > 0] { (name) } }
                @if full > 0 { th {} }
            } }
            @for row in rows { tr {
                @for (index, cell) in row.cells.iter().enumerate() {
                    td.number[index > 0].part[cell.starts_with(Row::INDENT)] { (cell) }
                }
                @if full > 0 { td.wide { (parts::bar(&row.bar, full)) } }
            } }
        }
    }
}

/// A report for a terminal, with colours that `anstream` can take out.
#[derive(Default)]
pub struct Sheet {
    text: String,
    machine: Machine,
    /// The folder from which paths are shown.
    project: Option<String>,
}

impl Sheet {
    /// A sheet about `folder`, which is a project unless it is the root or the user's home.
    pub fn about(folder: &str, machine: &Machine) -> Self {
        let is_project = folder != "/" && machine.home().is_none_or(|home| home != folder);
        let project = is_project.then(|| folder.to_owned());
        Self { text: String::new(), machine: machine.clone(), project }
    }

    /// `path` from the project or from the user's home, whichever is nearer.
    pub fn path(&self, path: &str) -> String {
        let inside = self.project.as_ref().and_then(|project| paths::below(path, project));
        let inside = inside.filter(|rest| !rest.is_empty());
        inside.map_or_else(|| short_path(path, &self.machine), printable)
    }

    pub fn line(&mut self, line: impl Display) {
        _ = writeln!(self.text, "{line}");
    }

    /// Starts a paragraph with `title`, and `rest` after it.
    pub fn heading(&mut self, title: &str, rest: impl Display) {
        self.line(format!("\n{}: {rest}", paint(HEADING, title)));
    }

    /// The first of `rows`, and how many are left out.
    pub fn rows(&mut self, indent: usize, rows: Vec<String>) {
        rows.iter().take(ROWS_SHOWN).for_each(|row| self.line(format!("{:indent$}{row}", "")));
        if let more @ 1.. = rows.len().saturating_sub(ROWS_SHOWN) {
            let more = format!("and {} more", grouped(more as u64));
            self.line(format!("{:indent$}{}", "", paint(DIM, more)));
        }
    }

    /// Adds those of `sections` that have anything in them.
    pub fn with(mut self, sections: &[Section]) -> Self {
        for section in sections.iter().filter(|section| !section.blocks.is_empty()) {
            self.line(format!("\n{}", paint(HEADING, printable(&section.title))));
            section.blocks.iter().for_each(|block| self.block(block));
        }
        self
    }

    fn block(&mut self, block: &Block) {
        match block {
            Block::Text(text) => self.line(format!("  {}", wrapped(text, 2, 2))),
            Block::Item(name, text) => {
                let name = printable(name);
                let text = wrapped(text, name.chars().count() + 4, 4);
                self.line(format!("  {}: {text}", paint(LITERAL, name)));
            }
            Block::Code(code) => {
                code.lines()
                    .for_each(|line| self.line(format!("    {}", paint(LITERAL, printable(line)))));
            }
            Block::Table(head, rows) => text_table(head, rows, &mut self.text),
        }
    }

    /// The text, with no blank line before or after it.
    pub fn finish(self) -> String {
        self.text.trim_matches('\n').lines().map(|line| format!("{line}\n")).collect()
    }
}

/// `text` from column `start`, with later lines indented. Code is not broken.
fn wrapped(text: &str, start: usize, indent: usize) -> String {
    let (mut out, mut column, mut is_code) = (String::new(), start, false);
    let text = printable(text);
    let words = text.split(|character| {
        is_code ^= character == '`';
        character == ' ' && !is_code
    });
    for word in words {
        let width = word.chars().count();
        if !out.is_empty() && column + 1 + width > LINE_WIDTH {
            _ = write!(out, "\n{:indent$}", "");
            column = indent;
        } else if !out.is_empty() {
            out.push(' ');
            column += 1;
        }
        out += word;
        column += width;
    }
    out
}

fn text_table(head: &[&str], rows: &[Row], out: &mut String) {
    let width = |(column, name): (usize, &&str)| {
        let cells = rows.iter().filter_map(|row| row.cells.get(column));
        cells.map(|cell| cell.chars().count()).fold(name.len(), usize::max).min(MAX_NAME_WIDTH)
    };
    let widths: Vec<_> = head.iter().enumerate().map(width).collect();
    let line = |cells: &mut dyn Iterator<Item = &str>| -> String {
        let padded = cells.zip(&widths).enumerate().map(|(column, (cell, width))| {
            match cell.chars().count().checked_sub(*width) {
                Some(excess @ 1..) => {
                    let name = cell.trim_start();
                    let indent = cell.strip_suffix(name).unwrap_or_default();
                    format!("  {indent}…{}", String::from_iter(name.chars().skip(excess + 1)))
                }
                _ if column == 0 => format!("  {cell:<width$}"),
                _ => format!("  {cell:>width$}"),
            }
        });
        padded.collect()
    };
    _ = writeln!(out, "{}", paint(DIM, line(&mut head.iter().copied())));
    let full = longest_bar(rows).max(1) as f64;
    for row in rows {
        let mut text = line(&mut row.cells.iter().map(String::as_str)) + "  ";
        let (mut sum, mut drawn) = (0.0, 0);
        for (tone, amount) in &row.bar {
            sum += *amount as f64;
            let end = (sum / full * BAR_WIDTH as f64).round() as usize;
            // The shades tell the kinds apart where there is no colour.
            let (style, shade) = match tone {
                Tone::Warn => (WARN, "░"),
                Tone::Muted => (DIM, "▒"),
                _ => (GOOD, "█"),
            };
            if end > drawn {
                _ = write!(text, "{}", paint(style, shade.repeat(end - drawn)));
            }
            drawn = end;
        }
        _ = writeln!(out, "{}", text.trim_end());
    }
}

pub fn markdown(sections: &[Section]) -> String {
    let mut out = String::new();
    let filled = sections.iter().filter(|section| !section.blocks.is_empty());
    for (index, section) in filled.enumerate() {
        _ = writeln!(out, "{} {}\n", if index == 0 { "#" } else { "##" }, escaped(&section.title));
        for block in &section.blocks {
            _ = match block {
                Block::Text(text) => writeln!(out, "{}\n", markdown_prose(text)),
                Block::Item(name, text) => {
                    writeln!(out, "- **{}**: {}\n", escaped(name), markdown_prose(text))
                }
                Block::Code(code) => {
                    let lines = code.lines().map(|line| format!("    {}\n", printable(line)));
                    writeln!(out, "{}", lines.collect::<String>())
                }
                Block::Table(head, rows) => {
                    _ = writeln!(out, "| {} |", head.join(" | "));
                    _ = writeln!(out, "|---|{}", "--:|".repeat(head.len().saturating_sub(1)));
                    for row in rows {
                        let cells: Vec<_> = row.cells.iter().map(|cell| escaped(cell)).collect();
                        _ = writeln!(out, "| {} |", cells.join(" | "));
                    }
                    writeln!(out)
                }
            };
        }
    }
    out.trim_end().to_owned() + "\n"
}

fn markdown_prose(text: &str) -> String {
    let piece = |(index, piece): (usize, &str)| match index % 2 {
        1 if !piece.is_empty() => format!("`{}`", printable(piece)),
        _ => escaped(piece),
    };
    text.split('`').enumerate().map(piece).collect()
}

/// `text`, which Markdown then shows as it is.
pub fn escaped(text: &str) -> String {
    let escape = |character| "\\`*_[]<>|&~$#".contains(character).then_some('\\');
    printable(text).chars().flat_map(|letter| escape(letter).into_iter().chain([letter])).collect()
}
