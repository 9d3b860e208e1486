//! Where a block ends, going by the braces and the indentation of code alone.

use std::collections::BTreeMap;

use crate::language::Words;
use crate::masked::Masked;
use crate::text::Text;

/// The most lines of code that a list of parameters is followed over.
const MAX_HEADER_LINES: usize = 24;

pub struct Layout<'t> {
    /// The text without its strings and comments.
    pub code: Text<'t>,
    pub vocabulary: &'t Words,
    masked: &'t Masked,
    /// Each line's indentation, doubled so that a clause can lie between two levels.
    depths: Vec<usize>,
    /// For a line that leaves a brace open: where that is, and the line that closes it.
    braces: BTreeMap<usize, (usize, usize)>,
    /// For a line that deeper ones follow, the last of them.
    indented: BTreeMap<usize, usize>,
}

/// What a line starts.
pub struct Block {
    pub body: usize,
    pub last_line: usize,
    pub has_closer: bool,
}

impl<'t> Layout<'t> {
    pub fn new(text: &Text<'_>, masked: &'t Masked, vocabulary: &'t Words) -> Self {
        let code = Text::new(&masked.code);
        let depth = |line| {
            if masked.starts_in_string(line) {
                return usize::MAX;
            }
            let (written, content) = (text.line(line), code.line(line).trim());
            let is_it = |clause: &String| {
                content == clause || clause.ends_with(' ') && content.starts_with(clause)
            };
            2 * (written.len() - written.trim_start().len())
                + usize::from(vocabulary.clauses.iter().any(is_it))
        };
        let depths = (0..text.line_count()).map(depth).collect();
        let braces = braces(&code);
        let mut layout =
            Self { code, vocabulary, masked, depths, braces, indented: BTreeMap::new() };
        layout.indented = layout.indented_blocks();
        layout
    }

    /// The line past the end has no depth.
    fn depth(&self, line: usize) -> usize {
        self.depths.get(line).copied().unwrap_or(0)
    }

    /// The lines from `first` on that hold code.
    fn filled(&self, first: usize) -> impl Iterator<Item = usize> {
        let is_filled = |line: &usize| !self.code.line(*line).trim().is_empty();
        (first..self.code.line_count()).filter(is_filled)
    }

    fn indented_blocks(&self) -> BTreeMap<usize, usize> {
        let (mut blocks, mut open, mut previous) = (BTreeMap::new(), Vec::<usize>::new(), 0);
        for line in self.filled(0).chain([self.code.line_count()]) {
            while let Some(first) = open.pop_if(|outer| self.depth(*outer) >= self.depth(line)) {
                blocks.extend((previous > first).then_some((first, previous)));
            }
            open.push(line);
            previous = line;
        }
        blocks
    }

    /// The lines from `first` on that a header may reach. Those of a string do not count.
    fn within_reach(&self, first: usize) -> impl Iterator<Item = usize> {
        let is_code =
            |line: &usize| !self.code.line(*line).bytes().all(|it| matches!(it, b'"' | b' '));
        (first..self.code.line_count()).filter(is_code).take(MAX_HEADER_LINES)
    }

    /// The brace of a header that goes on after its parameters, or has it on a line of its own.
    fn brace_below(&self, line: usize, header: usize) -> Option<&(usize, usize)> {
        let depth = self.depth(line);
        let is_continued = |next: &usize| {
            let content = self.code.line(*next).trim();
            self.depth(*next) > depth && !content.ends_with(';') || content == "{"
        };
        let mut rest = self.within_reach(header + 1).take_while(is_continued);
        let brace = rest.find_map(|next| self.braces.get(&next));
        brace.filter(|(_, closer)| {
            self.depth(*closer) == depth || self.masked.starts_in_string(*closer)
        })
    }

    /// The block that starts on `line`, with the rest of any string that its last line opens.
    pub fn block(&self, line: usize) -> Option<Block> {
        let header = self.header(line);
        let body = self.code.bytes_of(header).end;
        let mut block = match (self.braced(line, header), self.by_indent(line, header)) {
            // In `def run options = {}`, the braces are not the body.
            (Some(braced), Some(indented)) if braced.last_line == header && indented.has_closer => {
                Some(indented)
            }
            (braced, indented) => braced.or(indented),
        };
        let last_line = self.masked.end_of_strings(block.as_ref().map_or(line, |it| it.last_line));
        if last_line > line {
            block.get_or_insert(Block { body, last_line, has_closer: false }).last_line = last_line;
        }
        block
    }

    /// The line on which the parentheses that `line` opens are closed.
    fn header(&self, line: usize) -> usize {
        let mut depth = 0;
        let header = self.within_reach(line).find(|line| {
            depth += self.code.line(*line).matches('(').count().cast_signed();
            depth -= self.code.line(*line).matches(')').count().cast_signed();
            depth <= 0 || self.braces.contains_key(line)
        });
        header.unwrap_or(line)
    }

    fn braced(&self, line: usize, header: usize) -> Option<Block> {
        let content = self.code.line(header).trim_end();
        let is_whole = content.ends_with([';', '}', '[', ':']);
        let below = || (!is_whole).then(|| self.brace_below(line, header)).flatten();
        if let Some((body, last_line)) = self.braces.get(&header).or_else(below).copied() {
            return Some(Block { body, last_line, has_closer: true });
        }
        let brace = content.find('{').filter(|_| content.trim_end_matches(';').ends_with('}'))?;
        let body = self.code.bytes_of(header).start + brace;
        Some(Block { body, last_line: header, has_closer: true })
    }

    fn by_indent(&self, line: usize, header: usize) -> Option<Block> {
        if self.code.line(header).trim_end().ends_with([';', '\\']) {
            return None;
        }
        let deeper = self.indented.get(&header).max(self.indented.get(&line)).copied();
        let last = deeper.unwrap_or(header).max(header);
        let closer = self.filled(last + 1).next().filter(|next| {
            let content = self.code.line(*next).trim();
            let closes = deeper.is_some() && content.starts_with([']', '}'])
                || self.vocabulary.closers.iter().any(|closer| closer == content);
            closes && self.depth(*next) == self.depth(line)
        });
        let is_its_comment =
            |next: &usize| self.masked.is_comment(*next) && self.depth(*next) > self.depth(line);
        let last_line = closer
            .or_else(|| deeper.map(|_| last + (last + 1..).take_while(is_its_comment).count()))?;
        let body = self.code.bytes_of(header).end;
        Some(Block { body, last_line, has_closer: closer.is_some() })
    }
}

fn braces(code: &Text<'_>) -> BTreeMap<usize, (usize, usize)> {
    let (mut pairs, mut open) = (BTreeMap::new(), Vec::new());
    for (at, brace) in code.whole.match_indices(['{', '}']) {
        let line = code.line_at(at);
        if brace == "{" {
            open.push((line, at));
        } else if let Some((first, body)) = open.pop().filter(|(first, _)| *first != line) {
            pairs.insert(first, (body, line));
        }
    }
    pairs
}
