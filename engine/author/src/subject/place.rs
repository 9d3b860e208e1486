//! Places in a policy's text, found in time that does not grow with the file.

use std::ops::Range;

use serde::Serialize;
use tg_policy::layers::Layer;

/// How much of a long line is shown on each side of a place.
const CONTEXT_BYTES: usize = 120;
/// Every this many bytes, the characters so far are noted, so that a long line is not recounted.
const STRIDE: usize = 256;

/// A stretch of one line of a layer. Lines and columns count from 1, in characters.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Place {
    /// The file's path, `builtin:NAME` or `$VARIABLE`.
    pub file: String,
    /// The line.
    pub line: usize,
    /// The first column.
    pub column: usize,
    /// The column after the last.
    pub end_column: usize,
    /// The line's text, or the part of it around the place.
    #[serde(skip)]
    pub(crate) excerpt: String,
    /// The place's first byte in the excerpt, and its length.
    #[serde(skip)]
    pub(crate) marked: (usize, usize),
}

impl std::fmt::Display for Place {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)
    }
}

/// An index of one layer's text.
pub(crate) struct Lines {
    starts: Vec<usize>,
    characters: Vec<usize>,
}

impl Lines {
    pub fn new(text: &str) -> Self {
        let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        let totals = text.as_bytes().chunks(STRIDE).scan(0, |total, chunk| {
            *total += count_characters(chunk);
            Some(*total)
        });
        Self {
            starts: [0].into_iter().chain(breaks).collect(),
            characters: [0].into_iter().chain(totals).collect(),
        }
    }

    /// The place of `bytes`, cut off at the end of its first line.
    pub fn place(&self, layer: &Layer, bytes: Range<usize>) -> Place {
        let text = layer.text.as_str();
        let start = text.floor_char_boundary(bytes.start.min(text.trim_end().len()));
        let line = self.starts.partition_point(|at| *at <= start);
        let line_start = self.starts.get(line - 1).copied().unwrap_or(0);
        let line_end = self.starts.get(line).map_or(text.len(), |next| next - 1);
        let end = text.ceil_char_boundary(bytes.end.min(line_end).max(start));
        let from = text.ceil_char_boundary(start.saturating_sub(CONTEXT_BYTES).max(line_start));
        let to = text.floor_char_boundary((start + 2 * CONTEXT_BYTES).min(line_end));
        let column = |at| 1 + self.before(text, at) - self.before(text, line_start);
        let shown = |range| text.get(range).map(visible).unwrap_or_default();
        let (lead, marked) = (shown(from..start), shown(start..end.min(to)));
        // A mark of no width is not drawn, and one at the end of a line needs something to be under.
        let marked = if marked.is_empty() && start == line_end && start > from {
            " ".to_owned()
        } else {
            marked
        };
        Place {
            file: layer.name.clone(),
            line,
            column: column(start),
            end_column: column(end),
            marked: (lead.len(), marked.len()),
            excerpt: lead + &marked + &shown(end.min(to)..to),
        }
    }

    fn before(&self, text: &str, at: usize) -> usize {
        let rest = text.as_bytes().get(at - at % STRIDE..at).unwrap_or_default();
        self.characters.get(at / STRIDE).copied().unwrap_or(0) + count_characters(rest)
    }
}

fn count_characters(bytes: &[u8]) -> usize {
    bytes.iter().filter(|byte| !(0x80..0xC0).contains(*byte)).count()
}

fn visible(text: &str) -> String {
    tg_base::text::printable(&text.replace('\t', " "))
}
