//! Reads a file's definitions and imports from its layout and its words, where there is no grammar.

use std::ops::Range;

use crate::Error;
use crate::language::Words;
use crate::layout::Layout;
use crate::literals;
use crate::masked::Masked;
use crate::structure::{Definition, Found, Kind, Reference};
use crate::text::{Text, words};

pub fn read<'s>(text: &Text<'s>, vocabulary: &Words, kinds: &[String]) -> Result<Found<'s>, Error> {
    let masked = Masked::new(text, literals::find(text.whole, kinds)?);
    let layout = Layout::new(text, &masked, vocabulary);
    let mut found = Found::default();
    for line in 0..text.line_count() {
        let (bytes, content) = (text.bytes_of(line), layout.code.line(line).trim());
        let is_text = masked.starts_in_string(line);
        let starts =
            |marks: &[String]| !is_text && marks.iter().any(|mark| content.starts_with(mark));
        if starts(&vocabulary.imports) && !content.ends_with('{') {
            found.imports.push(bytes);
            continue;
        }
        if masked.is_comment(line) || starts(&vocabulary.attached) {
            found.attached.push(bytes.start..text.bytes_of(masked.end_of_strings(line)).end);
            continue;
        }
        let names = words(text.line(line)).map(|(offset, name)| (bytes.start + offset, name));
        found.references.extend(names.map(|(at, name)| Reference { at, name, is_member: false }));
        if !is_text {
            found.definitions.extend(definition(text, &layout, line));
        }
    }
    Ok(found)
}

fn definition<'s>(text: &Text<'s>, layout: &Layout<'_>, line: usize) -> Option<Definition<'s>> {
    let (code, vocabulary) = (&layout.code, layout.vocabulary);
    let content = code.line(line).trim_end();
    let is = |list: &[String], word: &str| list.iter().any(|it| it == word);
    let head_end = content.find(['(', '{', '=', ';', ',']).unwrap_or(content.len());
    let (head, rest) = content.split_at(head_end);
    let names: Vec<_> = words(head).collect();
    // A key may be a string.
    let written = text.line(line).get(..head.trim_end().len())?;
    let (_, first) = names.first().copied().or_else(|| words(written).next())?;
    if is(&vocabulary.statements, first) || is(&vocabulary.statements, head.trim()) {
        return None;
    }

    let block = layout.block(line);
    let last_line = block.as_ref().map_or(line, |block| block.last_line);
    let is_call = rest.starts_with('(');
    let has_closer = block.as_ref().is_some_and(|block| block.has_closer);
    let is_prototype = !content.starts_with([' ', '\t']) && names.len() > 1 && rest.ends_with(");");
    let by_keyword = names.iter().zip(names.iter().skip(1)).find_map(|((at, keyword), next)| {
        let kinds = [
            (&vocabulary.functions, Kind::Function),
            (&vocabulary.types, Kind::Type),
            (&vocabulary.scopes, Kind::Scope),
        ];
        let (_, kind) = kinds.into_iter().find(|(list, _)| is(list, keyword))?;
        let is_next = head.get(at + keyword.len()..next.0)?.trim().is_empty();
        // In C, `struct point *origin(void)` defines a function, and `struct point p;` nothing.
        let is_use =
            kind != Kind::Function && (is_call || block.is_none()) && names.last() != Some(next);
        let is_keyword = kind != Kind::Function && is(&vocabulary.types, next.1);
        (is_next && !is_use && !is_keyword).then_some((kind, *next))
    });
    let (kind, (offset, name), name_line) = match by_keyword {
        _ if is(&vocabulary.aliases, first) => {
            // `typedef void (*handler)(int);`
            let pointer = content.find("(*").filter(|_| block.is_none());
            match pointer.and_then(|pointer| words(content).find(|(at, _)| *at > pointer)) {
                Some(name) => (Kind::Type, name, line),
                None => (Kind::Type, words(code.line(last_line)).last()?, last_line),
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
            (Kind::Value, key(written)?, line)
        }
        None => return None,
    };
    let bytes = hyphenated(code.line(name_line), offset..offset + name.len());
    let (offset, name) = (bytes.start, text.line(name_line).get(bytes)?);
    let before = text.line(name_line).get(..offset)?;
    let owner = before.strip_suffix("::").or_else(|| before.strip_suffix('.'));
    let start = text.bytes_of(line).end - text.line(line).trim_start().len();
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

/// The word at `bytes` with those that hyphens join to it, as in `Get-Usage`.
fn hyphenated(line: &str, bytes: Range<usize>) -> Range<usize> {
    let is_in_name = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '-');
    let (before, after) =
        (line.get(..bytes.start).unwrap_or(""), line.get(bytes.end..).unwrap_or(""));
    let start = before.trim_end_matches(is_in_name).len();
    let signs =
        line.get(start..bytes.start).unwrap_or("").bytes().take_while(|it| *it == b'-').count();
    start + signs..line.len() - after.trim_start_matches(is_in_name).len()
}

/// The last word of `head` with its hyphens and dots, as in `"build-docs":`, and its offset.
fn key(head: &str) -> Option<(usize, &str)> {
    let is_in_key = |letter: char| letter.is_alphanumeric() || "_-./@$".contains(letter);
    let head = head.split(": ").next()?.trim_end_matches(|letter| !is_in_key(letter));
    let key = head.rsplit(|letter| !is_in_key(letter)).next().filter(|key| !key.is_empty())?;
    Some((head.len() - key.len(), key))
}
