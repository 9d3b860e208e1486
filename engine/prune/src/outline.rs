//! A file's definitions, one to a line.

use crate::Source;
use crate::structure::Kind;
use crate::symbol::Symbol;
use crate::view::View;

/// A longer outline first loses its inner levels, and then its end.
const MAX_ENTRIES: usize = 400;
const MAX_DEPTH: usize = 8;

/// Each definition that is not local to a function, and how deep it is.
pub fn entries(source: &Source<'_>) -> Vec<(usize, usize)> {
    let structure = &source.structure;
    let entries = structure.definitions().filter_map(|(index, definition)| {
        let depth = structure.lineage(index).skip(1).take(MAX_DEPTH).count();
        let is_listed = definition.kind != Kind::Field && depth < MAX_DEPTH;
        (is_listed && !structure.is_local(index)).then_some((index, depth))
    });
    entries.collect()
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
    for (index, depth) in &entries {
        let Some(symbol) = Symbol::at(source, *index) else { continue };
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
