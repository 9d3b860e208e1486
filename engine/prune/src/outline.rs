//! A file's definitions, one to a line.

use serde::Serialize;

use crate::Source;
use crate::structure::{Definition, Kind};
use crate::view::View;

/// A longer outline first loses its inner levels, and then its end.
const MAX_ENTRIES: usize = 400;
const MAX_DEPTH: usize = 8;
const MAX_SIGNATURE_CHARACTERS: usize = 140;

/// A definition, and where it is.
#[derive(Debug, Serialize)]
pub struct Symbol {
    /// Its name after those of its owners, as in `Cart.total`.
    pub name: String,
    /// What it is.
    pub kind: Kind,
    /// Its first line, from 1, counting its comments and decorators.
    pub line: usize,
    /// Its last line.
    pub end_line: usize,
    /// Its header, on one line.
    pub signature: String,
}

impl Symbol {
    pub(crate) fn at(source: &Source<'_>, index: usize) -> Option<Self> {
        let (_, definition) = source.structure.lineage(index).next()?;
        let lines = source.structure.lines(definition, &source.text);
        Some(Self {
            name: source.full_name(index),
            kind: definition.kind,
            line: lines.start + 1,
            end_line: lines.end,
            signature: signature(source, definition),
        })
    }
}

/// Each definition that is not local to a function, and how deep it is.
pub fn entries(source: &Source<'_>) -> Vec<(usize, usize)> {
    let structure = &source.structure;
    structure
        .definitions()
        .map(|(index, it)| {
            (index, it.kind, structure.lineage(index).skip(1).take(MAX_DEPTH).count())
        })
        .filter(|(index, kind, depth)| {
            *kind != Kind::Field && *depth < MAX_DEPTH && !structure.is_local(*index)
        })
        .map(|(index, _, depth)| (index, depth))
        .collect()
}

pub fn view(source: &Source<'_>) -> View {
    let mut entries = entries(source);
    let all = entries.len();
    // The members of a file's one huge class say more than the class alone.
    for level in (1..MAX_DEPTH).rev() {
        let outer = entries.iter().filter(|(_, depth)| *depth < level).count();
        if entries.len() > MAX_ENTRIES && outer >= MAX_ENTRIES / 20 {
            entries.retain(|(_, depth)| *depth < level);
        }
    }
    entries.truncate(MAX_ENTRIES);

    let width = 2 * source.text.line_count().to_string().len() + 1;
    let (mut symbols, mut text) = (Vec::new(), String::new());
    for (symbol, depth) in
        entries.iter().filter_map(|(index, depth)| Some((Symbol::at(source, *index)?, depth)))
    {
        let Symbol { line, end_line, signature, .. } = &symbol;
        let place = if line == end_line { line.to_string() } else { format!("{line}-{end_line}") };
        text += &format!("{place:>width$} | {}{signature}\n", "  ".repeat(*depth));
        symbols.push(symbol);
    }
    if all > symbols.len() {
        let (comment, more) = (&source.comment, all - symbols.len());
        text += &format!("{:width$} | {comment} ... [omitted {more} more definitions]\n", "");
    }
    View::new(source, symbols, text)
}

fn signature(source: &Source<'_>, definition: &Definition<'_>) -> String {
    let Source { text, structure, .. } = source;
    let mut lines = text.lines_of(&definition.bytes);
    let first = lines.find(|line| !structure.is_attached(*line));
    let first = text.bytes_of(first.unwrap_or_else(|| text.line_at(definition.name_at)));
    // What stands before it on its line belongs to it if that is only words, such as `export const`.
    let before = text.get(first.start..definition.bytes.start);
    let is_modifiers =
        before.chars().all(|letter| letter.is_alphabetic() || letter.is_whitespace());
    let start = if is_modifiers { first.start } else { definition.bytes.start };
    let end = definition.body.unwrap_or(first.end).min(definition.bytes.end).max(start);
    let end = text.whole.floor_char_boundary(end.min(start + 8 * MAX_SIGNATURE_CHARACTERS));

    let mut header = text.shown(start..end).split_whitespace().collect::<Vec<_>>().join(" ");
    if definition.name_at > end {
        header = format!("{header} ... {}", definition.name);
    }
    let header = header.replace("( ", "(").replace(", )", ")").replace(" )", ")");
    let header = header.trim_end_matches([' ', '{', '[', ';', '=', ':']);
    match header.char_indices().nth(MAX_SIGNATURE_CHARACTERS) {
        Some((cut, _)) => format!("{}...", header.split_at(cut).0),
        None => header.to_owned(),
    }
}
