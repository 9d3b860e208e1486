//! A comparison as Markdown. All of a user's text goes in code spans, where nothing is markup,
//! a link or a mention.

use tg_author::diff::Report;
use tg_base::text::printable;

use super::words::{self, Piece};

pub fn page(report: &Report, old: &str, new: &str) -> String {
    let title = format!("## Policy changes from {} to {}", code(old), code(new));
    let mut blocks = vec![title, words::summary(report)];
    for warning in &report.warnings {
        blocks.push(format!("The old policy has a mistake: {}", code(warning)));
    }
    for (_, title, items) in words::sections(report) {
        let items =
            items.iter().map(|item| format!("\n- {}", String::from_iter(item.iter().map(piece))));
        blocks.push(format!("### {title}\n{}", String::from_iter(items)));
    }
    blocks.join("\n\n") + "\n"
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
