//! A text with some runs of its lines left out.

use std::ops::Range;

/// A gap that holds less than this saves too little to be worth a mark.
const MIN_BYTES: usize = 120;

/// The lines of a text, and which of them are left out.
pub struct Gaps<'t> {
    lines: Vec<&'t str>,
    gaps: Vec<Range<usize>>,
}

impl<'t> Gaps<'t> {
    /// `text` less the lines in `gaps`, which are in order and do not overlap.
    pub fn new(text: &'t str, gaps: impl IntoIterator<Item = Range<usize>>) -> Self {
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let bytes = |gap: &Range<usize>| -> usize {
            lines.get(gap.clone()).into_iter().flatten().map(|line| line.len()).sum()
        };
        let gaps = gaps.into_iter().filter(|gap| bytes(gap) >= MIN_BYTES).collect();
        Self { lines, gaps }
    }

    /// The lines that are left out, counted from 0.
    pub fn ranges(&self) -> &[Range<usize>] {
        &self.gaps
    }

    /// The lines that stay, with a line that marks each gap.
    pub fn render(&self) -> String {
        let (mut text, mut next) = (String::new(), 0);
        for gap in &self.gaps {
            text.extend(self.lines.get(next..gap.start).into_iter().flatten().copied());
            text.push_str(&match gap.len() {
                1 => "[… 1 line omitted …]\n".to_owned(),
                count => format!("[… {count} lines omitted …]\n"),
            });
            next = gap.end;
        }
        text.extend(self.lines.iter().skip(next).copied());
        text
    }
}
