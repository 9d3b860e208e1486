//! Finds a file's strings and comments without a grammar.
//!
//! What they look like is data, in `languages/literals.toml`.

use std::collections::BTreeMap;
use std::ops::Range;

use regex_automata::util::syntax;
use regex_automata::{Input, meta::Regex};
use serde::Deserialize;

use crate::Error;

/// How deep strings may lie in the code of other strings.
const MAX_DEPTH: usize = 16;
/// How many bytes may be searched in vain for the ends of literals, besides the text's own length.
const PATIENCE: usize = 8 << 20;
const BRACKETS: [(&str, &str); 4] = [("(", ")"), ("[", "]"), ("{", "}"), ("<", ">")];

/// One kind of string or comment. The table explains the keys.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Literal {
    open: String,
    close: Option<String>,
    escape: String,
    skip: Vec<String>,
    code: Vec<String>,
    nests: String,
    suffix: String,
    heredoc: Option<String>,
    is_comment: bool,
    is_one_line: bool,
    is_indented: bool,
    has_two_parts: bool,
    shares_end: bool,
}

/// Each literal of `text` that is of one of the named kinds, and whether it is a comment.
pub fn find(text: &str, names: &[String]) -> Result<Vec<(Range<usize>, bool)>, Error> {
    let table: BTreeMap<String, Literal> =
        toml::from_str(include_str!("../languages/literals.toml"))?;
    let kinds =
        names.iter().map(|name| table.get(name).ok_or_else(|| Error::UnknownLiteral(name.clone())));
    let kinds = kinds.collect::<Result<Vec<_>, _>>()?;
    // A word boundary that knows Unicode would keep the quick engines from running.
    let ascii = |kind: &&Literal| kind.open.replace(r"\b", r"(?-u:\b)").replace(r"\B", r"(?-u:\B)");
    let openings = Regex::builder()
        .syntax(syntax::Config::new().multi_line(true))
        .build_many(&kinds.iter().map(ascii).collect::<Vec<_>>())
        .map_err(Box::new)?;
    let (spans, patience) = (Vec::new(), PATIENCE + text.len());
    let mut lexer = Lexer { text, kinds, openings, searched: None, spans, below: None, patience };
    lexer.code(0, None, 0);
    Ok(lexer.spans)
}

/// Where a literal opens, and what its pattern captured.
#[derive(Clone)]
struct Opening<'a> {
    kind: &'a Literal,
    /// Where the match starts, which may be in the code before the literal.
    matched: usize,
    bytes: Range<usize>,
    tag: String,
    bracket: &'a str,
}

impl Opening<'_> {
    fn filled(&self, template: &str) -> String {
        let partner =
            BRACKETS.iter().find(|it| it.0 == self.bracket).map_or(self.bracket, |it| it.1);
        template
            .replace("{open}", self.bracket)
            .replace("{close}", partner)
            .replace("{tag}", &self.tag)
    }
}

struct Lexer<'a> {
    text: &'a str,
    kinds: Vec<&'a Literal>,
    openings: Regex,
    /// The last search: where it began, and what it found.
    searched: Option<(usize, Option<Opening<'a>>)>,
    /// Each literal, and whether it is a comment.
    spans: Vec<(Range<usize>, bool)>,
    /// The bodies of the heredocs that were opened on this line.
    below: Option<Range<usize>>,
    patience: usize,
}

impl<'a> Lexer<'a> {
    fn rest(&self, from: usize) -> &'a [u8] {
        self.text.as_bytes().get(from..).unwrap_or_default()
    }

    fn next_opening(&mut self, from: usize) -> Option<Opening<'a>> {
        if let Some((start, found)) = &self.searched
            && *start <= from
            && found.as_ref().is_none_or(|it| from <= it.matched)
        {
            return found.clone();
        }
        let (text, mut groups) = (self.text, self.openings.create_captures());
        self.openings.search_captures(&Input::new(text).range(from.min(text.len())..), &mut groups);
        let group = |name| groups.get_group_by_name(name);
        let captured =
            |name| group(name).and_then(|span| text.get(span.range())).unwrap_or_default();
        let found = groups.get_match().and_then(|found| {
            Some(Opening {
                kind: self.kinds.get(found.pattern().as_usize())?,
                matched: found.start(),
                bytes: group("start").map_or(found.start(), |it| it.start)..found.end(),
                tag: captured("word").replace(['"', '\'', '`', '\\'], "") + captured("tag"),
                bracket: captured("open"),
            })
        });
        self.searched = Some((from, found.clone()));
        found
    }

    /// Reads code, to the end of the text or to just after the bracket that closes it.
    fn code(
        &mut self,
        mut at: usize,
        brackets: Option<(&str, &str)>,
        depth: usize,
    ) -> Option<usize> {
        let mut open = 1_usize;
        loop {
            let opening = self.next_opening(at);
            let next = opening.as_ref().map_or(self.text.len(), |it| it.bytes.start);
            let below = self.below.clone().filter(|below| below.start < next);
            if let Some((opener, closer)) = brackets {
                for here in at..below.as_ref().map_or(next, |below| below.start) {
                    open += usize::from(self.rest(here).starts_with(opener.as_bytes()));
                    open -= usize::from(self.rest(here).starts_with(closer.as_bytes()));
                    if open == 0 {
                        return Some(here + 1);
                    }
                }
            }
            at = match below {
                Some(below) => {
                    self.below = None;
                    at.max(below.end)
                }
                None => self.literal(&opening?, depth).max(at + 1),
            };
        }
    }

    /// Notes the literal at `opening`, and returns where code goes on.
    fn literal(&mut self, opening: &Opening<'a>, depth: usize) -> usize {
        let Opening { kind, bytes, .. } = opening;
        if kind.heredoc.is_some() || kind.is_indented {
            let line_end =
                || bytes.end + self.rest(bytes.end).iter().take_while(|it| **it != b'\n').count();
            let Range { start, end: after } =
                self.below.clone().unwrap_or_else(|| line_end()..line_end());
            let end = match &kind.heredoc {
                Some(indent) => self
                    .heredoc(opening, indent, after)
                    .or_else(|| self.give_up(after..self.text.len())),
                None => self.indented(bytes.start, after),
            };
            if let Some(end) = end {
                self.spans.extend([(bytes.clone(), false), (after..end, false)]);
                self.below = Some(start..end);
            }
            return bytes.end;
        }
        let end = match kind.close {
            None => Some(bytes.end),
            Some(_) => self.delimited(opening, depth),
        };
        self.spans.extend(end.map(|end| (bytes.start..end, kind.is_comment)));
        end.unwrap_or(bytes.end)
    }

    /// Nothing closed a literal within `searched`, so it is none. Once too much has been searched in
    /// vain it ends there instead, so that no text takes quadratic time.
    fn give_up(&mut self, searched: Range<usize>) -> Option<usize> {
        self.patience = self.patience.saturating_sub(searched.len());
        (self.patience == 0).then_some(searched.end)
    }

    /// The lines after the one that ends at `line_end`, each with its start.
    fn lines_after(&self, line_end: usize) -> impl Iterator<Item = (usize, &'a str)> + use<'a> {
        let text = self.text;
        let lines = text.get(line_end..).unwrap_or_default().split('\n').skip(1);
        lines.map(move |line| (line.as_ptr().addr() - text.as_ptr().addr(), line))
    }

    fn heredoc(&self, opening: &Opening<'_>, indent: &str, line_end: usize) -> Option<usize> {
        let close = opening.filled(opening.kind.close.as_deref()?);
        self.lines_after(line_end).find_map(|(start, line)| {
            let rest = line.trim_start_matches(|it| indent.contains(it)).strip_prefix(&close)?;
            let ends_word = !rest.starts_with(|it: char| it.is_alphanumeric() || it == '_');
            (rest.is_empty() || opening.kind.shares_end && ends_word)
                .then(|| start + line.len() - rest.len())
        })
    }

    fn indented(&self, opened: usize, line_end: usize) -> Option<usize> {
        let indent = |line: &str| line.len() - line.trim_start().len();
        let header = indent(self.text.get(..opened)?.rsplit('\n').next()?);
        let mut lines =
            self.lines_after(line_end).filter(|(_, line)| !line.trim().is_empty()).peekable();
        let depth = indent(lines.peek()?.1).max(header + 1);
        let (start, last) = lines.take_while(|(_, line)| indent(line) >= depth).last()?;
        Some(start + last.len())
    }

    fn delimited(&mut self, opening: &Opening<'a>, depth: usize) -> Option<usize> {
        let mut end = self.part(opening, depth)?;
        if opening.kind.has_two_parts {
            end = self.second_part(opening, end, depth)?;
        }
        let suffix = opening.kind.suffix.as_bytes();
        Some(end + self.rest(end).iter().take_while(|it| suffix.contains(it)).count())
    }

    /// After brackets, the second part has delimiters of its own.
    fn second_part(&mut self, opening: &Opening<'a>, first: usize, depth: usize) -> Option<usize> {
        let mut second = Opening { bytes: first..first, ..opening.clone() };
        if BRACKETS.iter().any(|it| it.0 == opening.bracket) {
            let start = self.text.len() - self.rest(first).trim_ascii_start().len();
            second.bytes = start..start + 1;
            second.bracket = self.text.get(start..start + 1)?;
        }
        self.part(&second, depth)
    }

    /// Where the text after `opening` is closed.
    fn part(&mut self, opening: &Opening<'a>, depth: usize) -> Option<usize> {
        let (kind, from) = (opening.kind, opening.bytes.end);
        let (count, below) = (self.spans.len(), self.below.clone());
        let close = opening.filled(kind.close.as_deref()?);
        let [escape, nests] = [&kind.escape, &kind.nests].map(|it| opening.filled(it));
        let code: Vec<_> = kind.code.iter().map(|it| opening.filled(it)).collect();
        let (mut at, mut open) = (from, 1_usize);
        while let Some(byte) = self.rest(at).first().filter(|it| !kind.is_one_line || **it != b'\n')
        {
            let rest = self.rest(at);
            let is_here = |mark: &&String| {
                mark.as_bytes().first() == Some(byte) && rest.starts_with(mark.as_bytes())
            };
            at = if let Some(skipped) = kind.skip.iter().find(is_here) {
                at + skipped.len()
            } else if let Some(mark) = code.iter().find(is_here).filter(|_| depth < MAX_DEPTH) {
                let (start, brackets) =
                    (at + mark.len(), BRACKETS.into_iter().find(|it| mark.contains(it.0)));
                let end = self.code(start, brackets, depth + 1);
                end.or_else(|| self.give_up(start..self.text.len())).unwrap_or(start)
            } else if is_here(&&escape) {
                at + escape.len() + 1
            } else if is_here(&&close) {
                open -= 1;
                at + close.len()
            } else if is_here(&&nests) {
                open += 1;
                at + nests.len()
            } else {
                at + 1
            };
            if open == 0 {
                // What lies in its code is part of it.
                self.spans.truncate(count);
                return Some(at);
            }
        }
        self.spans.truncate(count);
        self.below = below;
        self.give_up(from..at.min(self.text.len()))
    }
}
