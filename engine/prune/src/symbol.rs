//! A definition as it is reported: its name, its lines and its signature.

use serde::Serialize;

use crate::Source;
use crate::structure::{Definition, Kind};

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
