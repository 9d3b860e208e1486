//! A text by lines, which are counted from 0, and with parts that are never shown.

use std::ops::Range;

pub struct Text<'s> {
    pub whole: &'s str,
    starts: Vec<usize>,
    /// In order, and apart.
    hidden: Vec<(Range<usize>, String)>,
}

impl<'s> Text<'s> {
    pub fn new(whole: &'s str) -> Self {
        let starts = [0].into_iter().chain(whole.match_indices('\n').map(|(end, _)| end + 1));
        let starts = starts.filter(|start| *start < whole.len()).collect();
        Self { whole, starts, hidden: Vec::new() }
    }

    pub fn line_count(&self) -> usize {
        self.starts.len()
    }

    pub fn line_at(&self, byte: usize) -> usize {
        self.starts.partition_point(|start| *start <= byte).saturating_sub(1)
    }

    /// The lines that `bytes` touch.
    pub fn lines_of(&self, bytes: &Range<usize>) -> Range<usize> {
        let last = bytes.start + self.get(bytes.clone()).trim_end().len().saturating_sub(1);
        self.line_at(bytes.start)..self.line_at(last) + 1
    }

    /// Where `line` is, without its line end.
    pub fn bytes_of(&self, line: usize) -> Range<usize> {
        let start = |line| self.starts.get(line).copied().unwrap_or(self.whole.len());
        start(line)
            ..start(line) + self.get(start(line)..start(line + 1)).trim_end_matches('\n').len()
    }

    pub fn line(&self, line: usize) -> &'s str {
        self.get(self.bytes_of(line))
    }

    pub fn get(&self, bytes: Range<usize>) -> &'s str {
        self.whole.get(bytes).unwrap_or_default()
    }

    pub fn hide(&mut self, bytes: Range<usize>, label: String) {
        let end = self.whole.ceil_char_boundary(bytes.end);
        match self.hidden.last_mut() {
            Some((last, _)) if bytes.start < last.end => last.end = last.end.max(end),
            _ => self.hidden.push((self.whole.floor_char_boundary(bytes.start)..end, label)),
        }
    }

    /// The text at `bytes`, with a label for each hidden part that it touches.
    pub fn shown(&self, bytes: Range<usize>) -> String {
        let (mut shown, mut from) = (String::new(), bytes.start);
        let first = self.hidden.partition_point(|(part, _)| part.end <= bytes.start);
        let parts = self.hidden.iter().skip(first).take_while(|(part, _)| part.start < bytes.end);
        for (part, label) in parts {
            shown.extend([self.get(from..part.start), label]);
            from = part.end;
        }
        shown + self.get(from..bytes.end)
    }
}

/// The identifiers in `text`, each with its offset.
pub fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split(|letter: char| !letter.is_alphanumeric() && !matches!(letter, '_' | '$' | '#'))
        .filter(|word| !word.is_empty())
        .map(|word| (word.as_ptr().addr() - text.as_ptr().addr(), word))
}
