//! A comparison as Markdown. All of a user's text goes in code spans, where nothing is markup,
//! a link or a mention.

use tg_author::diff::Report;
use tg_base::text::printable;

use super::words::{self, Piece};

pub fn page(report: &Report, old: &str, new: &str) -> String {
    let mut lines = vec![format!("## Policy changes from {} to {}", code(old), code(new))];
    lines.extend([String::new(), words::summary(report)]);
    for warning in &report.warnings {
        lines.extend([String::new(), format!("The old policy has a mistake: {}", code(warning))]);
    }
    for (_, title, items) in words::sections(report) {
        lines.extend([String::new(), format!("### {title}"), String::new()]);
        lines.extend(
            items.iter().map(|item| format!("- {}", String::from_iter(item.iter().map(piece)))),
        );
    }
    lines.join("\n") + "\n"
}

fn piece(piece: &Piece) -> String {
    match piece {
        Piece::Prose(text) => text.replace("->", "→").replace("  ", " "),
        Piece::Name(text) | Piece::Value(text) => code(text),
        Piece::Place(text) => format!("({})", code(text)),
    }
}

/// A span on one line, fenced by more backticks than it holds in a row.
fn code(text: &str) -> String {
    let text = printable(text).replace(['\u{2028}', '\u{2029}'], " ");
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or_default();
    let (fence, gap) =
        ("`".repeat(longest + 1), if longest > 0 || text.is_empty() { " " } else { "" });
    format!("{fence}{gap}{text}{gap}{fence}")
}
