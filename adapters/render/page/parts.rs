//! What pages are made of. The stylesheet also dresses a plain `table` (with `.number` on cells of
//! figures and `.wide` on a cell that holds a bar), `pre`, `details`, `.dim` and `.columns`.

use maud::{Markup, html};
use tg_base::text::printable;

use super::Tone;

/// A card with a heading, and under that a sentence unless `lead` is empty.
pub fn section(title: &str, lead: &str, body: Markup) -> Markup {
    html! {
        section {
            h2 { (printable(title)) }
            @if !lead.is_empty() { p.dim { (printable(lead)) } }
            (body)
        }
    }
}

/// A headline figure.
pub struct Tile<'t> {
    pub label: &'t str,
    pub value: String,
    pub detail: String,
    pub tone: Tone,
}

pub fn tiles(tiles: &[Tile<'_>]) -> Markup {
    html! {
        dl.tiles {
            @for tile in tiles {
                div {
                    dt { (printable(tile.label)) }
                    dd.value.(tile.tone) { (printable(&tile.value)) }
                    dd.dim { (printable(&tile.detail)) }
                }
            }
        }
    }
}

/// A command, a path or an id, with its control and direction characters made visible.
pub fn code(text: &str) -> Markup {
    html! { code { (printable(text)) } }
}

/// Lines to copy.
pub fn block(text: &str) -> Markup {
    html! { pre { @for line in text.lines() { (printable(line)) "\n" } } }
}

/// Amounts laid end to end, where `full` would fill the width. Put the figures beside it.
pub fn bar(amounts: &[(Tone, u64)], full: u64) -> Markup {
    let share = |amount: u64| 100.0 * amount as f64 / full.max(1) as f64;
    let shown = amounts.iter().filter(|(_, amount)| *amount > 0);
    let placed = shown.scan(0.0, |end, (tone, amount)| {
        // The smallest amount is still seen.
        let (start, width) = (*end, share(*amount).max(0.4));
        *end += width;
        Some((tone, start, width))
    });
    html! {
        svg.bar aria-hidden="true" {
            @for (tone, start, width) in placed {
                rect class=(tone) x=(format!("{start:.2}%")) width=(format!("{width:.2}%"))
                    height="100%" {}
            }
        }
    }
}

/// What each colour of a chart stands for.
pub fn legend(entries: &[(Tone, &str)]) -> Markup {
    html! {
        ul.legend { @for (tone, name) in entries { li { i class=(tone) {} (printable(name)) } } }
    }
}
