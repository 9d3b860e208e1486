//! Blanks out strings and comments, so that nothing in them is taken for structure.

use std::ops::Range;

use crate::text::Text;

/// A text whose strings are all quotes and whose comments are all spaces. Every byte keeps its place.
pub struct Masked {
    pub code: String,
    lines: Vec<Line>,
}

#[derive(Clone, Copy, Default)]
struct Line {
    starts_in_string: bool,
    is_comment: bool,
}

impl Masked {
    pub fn new(text: &Text<'_>, spans: Vec<(Range<usize>, bool)>) -> Self {
        let mut code = text.whole.as_bytes().to_vec();
        let mut lines = vec![Line::default(); text.line_count()];
        for (bytes, is_comment) in spans.into_iter().filter(|(bytes, _)| !bytes.is_empty()) {
            let (first, last) = (text.line_at(bytes.start), text.line_at(bytes.end - 1));
            for (number, line) in (first..=last).zip(lines.get_mut(first..).unwrap_or_default()) {
                line.is_comment |= is_comment;
                line.starts_in_string |= !is_comment && number > first;
            }
            let inside = code.get_mut(bytes).into_iter().flatten().filter(|byte| **byte != b'\n');
            inside.for_each(|byte| *byte = if is_comment { b' ' } else { b'"' });
        }
        let code = String::from_utf8_lossy(&code).into_owned();
        for (line, content) in lines.iter_mut().zip(code.split('\n')) {
            line.is_comment &= !line.starts_in_string && content.trim().is_empty();
        }
        Self { code, lines }
    }

    /// Whether a string that began above is open at the start of `line`.
    pub fn starts_in_string(&self, line: usize) -> bool {
        self.lines.get(line).is_some_and(|it| it.starts_in_string)
    }

    /// Whether `line` holds a comment and nothing else.
    pub fn is_comment(&self, line: usize) -> bool {
        self.lines.get(line).is_some_and(|it| it.is_comment)
    }

    /// The line on which the strings that `line` leaves open have ended.
    pub fn end_of_strings(&self, line: usize) -> usize {
        line + (line + 1..).take_while(|next| self.starts_in_string(*next)).count()
    }
}
