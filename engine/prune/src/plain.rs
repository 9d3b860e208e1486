//! Reads a file's structure from its braces and indentation, where there is no grammar.

use std::collections::{BTreeMap, BTreeSet};

use crate::language::Words;
use crate::structure::{Definition, Found, Kind, Reference};
use crate::text::{Text, words};

/// The most lines that a list of parameters is followed over.
const MAX_HEADER_LINES: usize = 24;

pub fn read<'s>(text: &Text<'s>, vocabulary: &Words, comment: &str) -> Found<'s> {
    let layout = Layout::new(text, vocabulary, comment);
    let mut found = Found::default();
    for line in 0..text.line_count() {
        let (bytes, content) = (text.bytes_of(line), text.line(line).trim());
        let starts = |marks: &[String]| marks.iter().any(|mark| content.starts_with(mark));
        let is_comment = content.starts_with(comment) || layout.commented.contains(&line);
        if !is_comment && starts(&vocabulary.imports) && !content.ends_with('{') {
            found.imports.push(bytes);
            continue;
        }
        if is_comment || starts(&vocabulary.attached) {
            found.attached.push(bytes);
            continue;
        }
        let names = words(text.line(line));
        found.references.extend(names.map(|(offset, name)| Reference {
            at: bytes.start + offset,
            name,
            is_member: false,
        }));
        found.definitions.extend(layout.definition(line));
    }
    found
}

struct Layout<'t, 's> {
    text: &'t Text<'s>,
    vocabulary: &'t Words,
    /// For a line that leaves a brace open: where that is, and the line that closes it.
    braces: BTreeMap<usize, (usize, usize)>,
    /// The lines that start inside a block comment.
    commented: BTreeSet<usize>,
    /// For a line that deeper ones follow, the last of them.
    indented: BTreeMap<usize, usize>,
}

/// What a line starts.
struct Block {
    body: usize,
    last_line: usize,
    has_closer: bool,
}

impl<'t, 's> Layout<'t, 's> {
    fn new(text: &'t Text<'s>, vocabulary: &'t Words, comment: &str) -> Self {
        let mut commented = BTreeSet::new();
        let braces = braces(text, comment, &mut commented);
        Self { text, vocabulary, braces, commented, indented: indented(text) }
    }

    fn definition(&self, line: usize) -> Option<Definition<'s>> {
        let (text, vocabulary) = (self.text, self.vocabulary);
        let content = text.line(line);
        let is = |list: &[String], word: &str| list.iter().any(|it| it == word);
        let head_end = content.find(['(', '{', '=', ';', ',']).unwrap_or(content.len());
        let (head, rest) = content.split_at(head_end);
        let names: Vec<_> = words(head).collect();
        let (_, first) = *names.first()?;
        if is(&vocabulary.statements, first) || is(&vocabulary.statements, head.trim()) {
            return None;
        }

        let block = self.block(line);
        let last_line = block.as_ref().map_or(line, |block| block.last_line);
        let is_call = rest.starts_with('(');
        let has_closer = block.as_ref().is_some_and(|block| block.has_closer);
        let is_prototype =
            indent(content) == 0 && names.len() > 1 && rest.trim_end().ends_with(");");
        let by_keyword =
            names.iter().zip(names.iter().skip(1)).find_map(|((at, keyword), next)| {
                let kinds = [
                    (&vocabulary.functions, Kind::Function),
                    (&vocabulary.types, Kind::Type),
                    (&vocabulary.scopes, Kind::Scope),
                ];
                let (_, kind) = kinds.into_iter().find(|(list, _)| is(list, keyword))?;
                let is_next = head.get(at + keyword.len()..next.0)?.trim().is_empty();
                // In C, `struct point *origin(void)` defines a function, and `struct point p;` nothing.
                let is_use = kind != Kind::Function
                    && (is_call || block.is_none())
                    && names.last() != Some(next);
                let is_keyword = is(&vocabulary.types, next.1);
                (is_next && !is_use && !is_keyword).then_some((kind, *next))
            });
        let (kind, (offset, name), name_line) = match by_keyword {
            _ if is(&vocabulary.aliases, first) => {
                // `typedef void (*handler)(int);`
                let pointer = content.find("(*").filter(|_| block.is_none());
                match pointer.and_then(|pointer| words(content).find(|(at, _)| *at > pointer)) {
                    Some(name) => (Kind::Type, name, line),
                    None => (Kind::Type, words(text.line(last_line)).last()?, last_line),
                }
            }
            // `def self.parse` and `function M.parse`
            Some((Kind::Function, (at, word))) if head.get(at + word.len()..)?.starts_with('.') => {
                (Kind::Function, *names.iter().find(|(later, _)| *later > at)?, line)
            }
            Some((kind, name)) => (kind, name, line),
            None if is_call && (has_closer || is_prototype) && !head.contains('.') => {
                (Kind::Function, *names.last()?, line)
            }
            None if !is_call
                && last_line > line
                && (rest.starts_with(['=', '{']) || head.trim_end().ends_with(':')) =>
            {
                (Kind::Value, key(head)?, line)
            }
            None => return None,
        };
        let before = text.line(name_line).get(..offset)?;
        let owner = before.strip_suffix("::").or_else(|| before.strip_suffix('.'));
        let start = text.bytes_of(line).end - content.trim_start().len();
        Some(Definition {
            kind,
            name,
            name_at: text.bytes_of(name_line).start + offset,
            owner: owner.and_then(|it| words(it).last()).map(|it| it.1).filter(|it| *it != "self"),
            bytes: start..text.bytes_of(last_line).end,
            body: block.as_ref().map(|block| block.body),
            has_closer,
        })
    }

    /// The brace of a header that goes on after its parameters, or has it on a line of its own.
    fn brace_below(&self, line: usize, header: usize) -> Option<&(usize, usize)> {
        let (text, depth) = (self.text, indent(self.text.line(line)));
        let is_continued = |next: &usize| {
            let content = text.line(*next);
            indent(content) > depth && !content.ends_with(';') || content.trim() == "{"
        };
        let mut rest = (header + 1..line + MAX_HEADER_LINES).take_while(is_continued);
        let brace = rest.find_map(|next| self.braces.get(&next));
        brace.filter(|(_, closer)| indent(text.line(*closer)) == depth)
    }

    fn block(&self, line: usize) -> Option<Block> {
        let text = self.text;
        let mut depth = 0;
        let header = (line..line + MAX_HEADER_LINES).find(|line| {
            depth += text.line(*line).matches('(').count().cast_signed();
            depth -= text.line(*line).matches(')').count().cast_signed();
            depth <= 0 || self.braces.contains_key(line)
        });
        let header = header.filter(|header| *header < text.line_count()).unwrap_or(line);
        let content = text.line(header).trim_end();
        let is_whole = content.ends_with([';', '}', '[', ':']);
        let braces = self
            .braces
            .get(&header)
            .or_else(|| self.brace_below(line, header).filter(|_| !is_whole));
        if let Some((body, last_line)) = braces.copied() {
            return Some(Block { body, last_line, has_closer: true });
        }
        if let Some(brace) =
            content.find('{').filter(|_| content.trim_end_matches(';').ends_with('}'))
        {
            let body = text.bytes_of(header).start + brace;
            return Some(Block { body, last_line: header, has_closer: true });
        }
        let last = *self
            .indented
            .get(&header)
            .max(self.indented.get(&line))
            .filter(|_| !content.ends_with([';', '\\']))?;
        let next = (last + 1..text.line_count()).find(|next| !text.line(*next).trim().is_empty());
        let closer = next.filter(|next| {
            let content = text.line(*next);
            let closes = content.trim().starts_with([']', '}'])
                || self.vocabulary.closers.iter().any(|closer| closer == content.trim());
            closes && indent(content) == indent(text.line(line))
        });
        let body = text.bytes_of(header).end;
        Some(Block { body, last_line: closer.unwrap_or(last), has_closer: closer.is_some() })
    }
}

/// The last word of `head` with its hyphens and dots, as in `"build-docs":`, and its offset.
fn key(head: &str) -> Option<(usize, &str)> {
    let is_in_key = |letter: char| letter.is_alphanumeric() || "_-./@$".contains(letter);
    let head = head.split(": ").next()?.trim_end_matches(|letter| !is_in_key(letter));
    let key = head.rsplit(|letter| !is_in_key(letter)).next().filter(|key| !key.is_empty())?;
    Some((head.len() - key.len(), key))
}

fn braces(
    text: &Text<'_>,
    comment: &str,
    commented: &mut BTreeSet<usize>,
) -> BTreeMap<usize, (usize, usize)> {
    let (mut pairs, mut open, mut in_comment) = (BTreeMap::new(), Vec::new(), false);
    for line in 0..text.line_count() {
        let (content, start) = (text.line(line), text.bytes_of(line).start);
        commented.extend(in_comment.then_some(line));
        // A quote ends with its line, so that a stray apostrophe spoils no more than that.
        let (mut quote, mut previous) = (None, ' ');
        for (offset, letter) in content.char_indices() {
            match letter {
                _ if in_comment => in_comment = (previous, letter) != ('*', '/'),
                _ if previous == '\\' => {
                    previous = ' ';
                    continue;
                }
                _ if quote.is_some() => quote = quote.filter(|quote| *quote != letter),
                '"' => quote = Some(letter),
                '\'' if content.get(offset + 1..).is_some_and(|it| it.contains('\'')) => {
                    quote = Some(letter)
                }
                '*' if previous == '/' && comment.starts_with('/') => in_comment = true,
                '{' => open.push((line, start + offset)),
                '}' => pairs.extend(
                    open.pop().filter(|it| it.0 != line).map(|(first, at)| (first, (at, line))),
                ),
                _ if previous.is_whitespace()
                    && content.get(offset..).is_some_and(|it| it.starts_with(comment)) =>
                {
                    break;
                }
                _ => {}
            }
            previous = letter;
        }
    }
    pairs
}

fn indented(text: &Text<'_>) -> BTreeMap<usize, usize> {
    let (mut blocks, mut open, mut previous) = (BTreeMap::new(), Vec::<(usize, usize)>::new(), 0);
    let filled = (0..text.line_count()).filter(|line| !text.line(*line).trim().is_empty());
    // The line past the end has no indent, and so closes all.
    for line in filled.chain([text.line_count()]) {
        let depth = indent(text.line(line));
        while let Some((first, _)) = open.pop_if(|(_, outer)| *outer >= depth) {
            blocks.extend((previous > first).then_some((first, previous)));
        }
        open.push((line, depth));
        previous = line;
    }
    blocks
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}
