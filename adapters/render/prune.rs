//! A pruned file in words, as `tg prune` and the MCP server both give it.

use tg_base::text::printable;
use tg_guard::Pruned;

/// What was kept and omitted, in a line, and a line for each symbol that was not found.
pub fn summary(pruned: &Pruned) -> String {
    let Pruned { file, view, file_tokens, tokens } = pruned;
    let (lines, count) = (view.lines, view.symbols.len());
    let shown = match view.kept_lines {
        Some(kept) => format!("kept {kept} of {lines} lines, omitted {}", lines - kept),
        None if count == 1 => format!("1 definition in {lines} lines"),
        None => format!("{count} definitions in {lines} lines"),
    };
    let mut summary =
        format!("{}: {shown} (about {tokens} of {file_tokens} tokens)", printable(file));
    if view.syntax_errors {
        summary += "; some of it did not parse";
    }
    for missing in &view.not_found {
        let advice = match missing.near.as_slice() {
            [] => "Name no symbol for an outline.".to_owned(),
            near => format!("Did you mean {}?", near.join(", ")),
        };
        summary += "\n";
        summary += &printable(&format!("NOT FOUND: {}. {advice}", missing.symbol));
    }
    summary
}

/// The lines, with nothing in them that could steer a terminal.
pub fn text(pruned: &Pruned) -> String {
    let line = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t") + "\n";
    pruned.view.text.lines().map(line).collect()
}
