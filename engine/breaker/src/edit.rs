//! One change to one file: the lines that came and went, where, and what kind of fix it looks like.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use tg_policy::Policy;
use tg_policy::compiled::stars_match;
use xxhash_rust::xxh3::xxh3_64;

use crate::printing::without_printing;
use crate::settings::{CodeLists, brief};

/// A larger file's lines are not compared.
const MAX_TEXT_BYTES: usize = 1 << 20;
/// The most lines of one edit that are remembered or classified.
const MAX_LINES: usize = 200;
const MAX_EXCERPT_LINES: usize = 6;
const MAX_LINE_CHARACTERS: usize = 120;

/// A completed write.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Edit {
    /// Its path from the project's root.
    pub file: String,
    /// The function or class that the first change is in.
    pub symbol: Option<String>,
    /// How many lines came.
    pub added: usize,
    /// How many went.
    pub removed: usize,
    /// The names, from `$approaches`, of what the new lines do.
    pub approaches: Vec<String>,
    /// The first new lines, with secrets masked.
    pub excerpt: Vec<String>,
}

/// The hashes of the lines that an edit moved, for telling when they move back.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Churn {
    pub file: String,
    pub added: Vec<u32>,
    pub removed: Vec<u32>,
    /// The line above the first change.
    pub anchor: Option<u32>,
    /// Whether it was made while a run failed.
    pub is_attempt: bool,
    /// Whether anything has been run since.
    pub was_run: bool,
    /// If it only adds printing or takes that out again, what to remember of its lines.
    #[serde(skip)]
    pub prints: Option<Vec<u32>>,
}

impl Churn {
    /// Whether it and `earlier` add the same lines, for the most part of the smaller one.
    pub fn adds_again(&self, earlier: &Self) -> bool {
        self.added.iter().filter(|line| earlier.added.contains(line)).count() * 2
            > self.added.len().min(earlier.added.len())
    }

    /// The share of the lines that `earlier` added which this one removes.
    pub fn share_dropped_of(&self, earlier: &Self) -> f64 {
        let dropped = earlier.added.iter().filter(|line| self.removed.contains(line)).count();
        dropped as f64 / earlier.added.len().max(1) as f64
    }
}

impl Edit {
    /// `file#symbol`, or the file alone.
    pub fn place(&self) -> String {
        let file = tg_base::text::printable(&self.file);
        self.symbol.as_ref().map_or_else(|| file.clone(), |symbol| format!("{file}#{symbol}"))
    }

    /// The edit that made `after` of a text whose lines had the hashes `before`. `prints` are the
    /// lines that earlier edits added only to print.
    pub(crate) fn between(
        file: &str,
        before: &[u32],
        after: &[u8],
        prints: &[u32],
        lists: &CodeLists,
        policy: &Policy,
    ) -> (Self, Churn) {
        let text = text(after);
        let lines: Vec<_> = text.lines().collect();
        let hashes: Vec<_> = lines.iter().map(|line| hash(line)).collect();
        let same = before.iter().zip(&hashes).take_while(|(old, new)| old == new).count();
        let (old, new) =
            (before.get(same..).unwrap_or_default(), hashes.get(same..).unwrap_or_default());
        let ends =
            old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
        let (old, new) = (old.split_at(old.len() - ends).0, new.split_at(new.len() - ends).0);

        let came: Vec<_> =
            surplus(new, old).filter_map(|(at, _)| lines.get(same + at).copied()).collect();
        let went: Vec<_> = surplus(old, new).map(|(_, hash)| hash).collect();
        let at =
            surplus(new, old).find(|(_, hash)| is_telling(*hash)).map_or(same, |(at, _)| same + at);
        let masked = |line: &&str| brief(line, MAX_LINE_CHARACTERS, policy);
        // A key's body is recognised only together with its first line.
        let has_secret = !policy
            .all_secrets(came.split_at(came.len().min(MAX_LINES)).0.join("\n").as_bytes())
            .is_empty();
        let excerpt = came.iter().filter(|line| is_telling(hash(line))).take(MAX_EXCERPT_LINES);
        let edit = Self {
            file: file.to_owned(),
            symbol: crate::symbol::around(&lines, at, lists).map(|name| masked(&name)),
            added: came.len(),
            removed: went.len(),
            approaches: approaches(&came, &lists.approaches),
            excerpt: excerpt.filter(|_| !has_secret).map(masked).collect(),
        };
        // Imports come and go with the code that needs them.
        let code = came.iter().filter(|line| !lists.import_lines.matches(line));
        let churn = Churn {
            file: file.to_owned(),
            prints: before.first().and_then(|_| printing(&came, &went, prints, lists)),
            added: telling(code.map(|line| hash(line))),
            removed: telling(went.into_iter()),
            anchor: hashes.iter().take(same).copied().rfind(|hash| is_telling(*hash)),
            ..Churn::default()
        };
        (edit, churn)
    }
}

/// If the lines that `came` are those that `went` but for printing, and its comments and imports,
/// gives what to add to `prints`: their hashes, and the inverse of each that they stand in for.
fn printing(came: &[&str], went: &[u32], prints: &[u32], lists: &CodeLists) -> Option<Vec<u32>> {
    if came.len() > MAX_LINES {
        return None;
    }
    let is_aside =
        |line: &str| lists.import_lines.matches(line) || lists.comment_lines.matches(line);
    let mut code = went.to_vec();
    code.retain(|line| *line != hash("") && !prints.contains(line));
    let is_as_before = |left: &String| {
        let lines = left.lines().filter(|line| !line.trim().is_empty());
        let lines = lines.filter(|line| code.contains(&hash(line)) || !is_aside(line));
        let left: Vec<_> = lines.map(hash).collect();
        surplus(&code, &left).next().is_none()
            && surplus(&left, &code).all(|(_, line)| prints.contains(&!line))
    };
    let text = came.join("\n");
    let takes_prints_out = went.iter().any(|it| prints.contains(it));
    let readings = [false, true]
        .into_iter()
        .filter_map(|keeps_arguments| without_printing(&text, keeps_arguments, lists));
    readings.chain(takes_prints_out.then(|| text.clone())).find(is_as_before)?;
    let new = came.iter().map(|line| hash(line)).filter(|line| !prints.contains(&!line));
    Some(new.chain(code.iter().map(|line| !line)).collect())
}

fn text(bytes: &[u8]) -> String {
    let is_small = bytes.len() <= MAX_TEXT_BYTES;
    let decoded = is_small.then(|| tg_base::text::decode_lossy(bytes));
    decoded.filter(|text| !text.contains('\0')).unwrap_or_default()
}

/// The hash of each line. A binary or huge file has none.
pub fn line_hashes(bytes: &[u8]) -> Vec<u32> {
    text(bytes).lines().map(hash).collect()
}

/// Whitespace does not count. The lowest bit says whether the line holds more than punctuation.
fn hash(line: &str) -> u32 {
    let mut bytes = line.as_bytes().to_vec();
    bytes.retain(|byte| !byte.is_ascii_whitespace());
    let has_words = bytes.iter().any(|byte| !byte.is_ascii_punctuation());
    (xxh3_64(&bytes) as u32) & !1 | u32::from(has_words)
}

fn is_telling(hash: u32) -> bool {
    hash & 1 == 1
}

fn telling(hashes: impl Iterator<Item = u32>) -> Vec<u32> {
    hashes.filter(|hash| is_telling(*hash)).take(MAX_LINES).collect()
}

/// The lines of `these`, with their positions, that `others` does not have as often.
fn surplus(these: &[u32], others: &[u32]) -> impl Iterator<Item = (usize, u32)> {
    let mut left: HashMap<u32, usize> = HashMap::new();
    others.iter().for_each(|hash| *left.entry(*hash).or_default() += 1);
    these.iter().copied().enumerate().filter(move |(_, hash)| {
        let count = left.get_mut(hash).filter(|count| **count > 0);
        count.map(|count| *count -= 1).is_none()
    })
}

/// Each of `patterns` is `name: glob`.
fn approaches(lines: &[&str], patterns: &[String]) -> Vec<String> {
    let mut names = Vec::new();
    for (name, glob) in patterns.iter().filter_map(|pattern| pattern.split_once(": ")) {
        let mut lines = lines.iter().take(MAX_LINES);
        if !names.iter().any(|it| it == name)
            && lines.any(|line| stars_match(glob, '*', line.trim()))
        {
            names.push(name.to_owned());
        }
    }
    names
}

/// The texts that a unified diff shows before and after, or `None` if it changes no line.
pub fn sides_of_diff(diff: &str) -> Option<(String, String)> {
    let (mut before, mut after) = (String::new(), String::new());
    let has_hunks = diff.lines().any(|line| line.starts_with("@@"));
    let is_header = |line: &&str| match has_hunks {
        true => !line.starts_with("@@"),
        false => line.starts_with("--- ") || line.starts_with("+++ "),
    };
    for line in diff.lines().skip_while(is_header) {
        let (sides, rest): (&mut [&mut String], _) = match line.split_at_checked(1) {
            Some(("-", rest)) => (&mut [&mut before], rest),
            Some(("+", rest)) => (&mut [&mut after], rest),
            Some((" ", rest)) => (&mut [&mut before, &mut after], rest),
            // A hunk's header ends with the definition that it is in.
            Some(("@", _)) => (
                &mut [&mut before, &mut after],
                line.splitn(3, "@@").nth(2).unwrap_or_default().trim(),
            ),
            _ => continue,
        };
        sides.iter_mut().for_each(|side| side.extend([rest, "\n"]));
    }
    (before != after).then_some((before, after))
}

/// The share of the lines that one of `edits` removed which the next two brought back, at its
/// highest. With `latest_only`, the last edit must have brought some back.
pub fn reciprocity(edits: &[&Churn], latest_only: bool) -> f64 {
    const WITHIN: usize = 2;
    let mut highest: f64 = 0.0;
    for (at, first) in edits.iter().enumerate().filter(|(_, it)| !it.removed.is_empty()) {
        // Cutting lines and pasting them elsewhere is a move.
        let is_move = |it: &Churn| {
            it.share_dropped_of(first) == 0.0
                && it.anchor.zip(first.anchor).is_some_and(|(to, from)| to != from)
        };
        let later: Vec<_> =
            edits.iter().skip(at + 1).take(WITHIN).filter(|it| !is_move(it)).collect();
        let returns = |edit: &Churn| edit.added.iter().any(|line| first.removed.contains(line));
        if latest_only
            && !(at + WITHIN + 1 >= edits.len() && edits.last().is_some_and(|it| returns(it)))
        {
            continue;
        }
        let added: Vec<_> = later.iter().flat_map(|it| it.added.iter().copied()).collect();
        let lost = surplus(&first.removed, &added).count();
        highest = highest.max(1.0 - lost as f64 / first.removed.len() as f64);
    }
    highest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn churn(removed: &str, added: &str, anchor: &str) -> Churn {
        let hashes = |text: &str| telling(line_hashes(text.as_bytes()).into_iter());
        Churn {
            added: hashes(added),
            removed: hashes(removed),
            anchor: Some(hash(anchor)),
            ..Churn::default()
        }
    }

    fn rate(edits: &[Churn]) -> f64 {
        reciprocity(&edits.iter().collect::<Vec<_>>(), false)
    }

    #[test]
    fn lines_that_return_are_a_flip_flop_whatever_their_spacing() {
        assert_eq!(
            rate(&[churn("", "a = 1", "f"), churn("a = 1", "", "f"), churn("", "  a=1", "f")]),
            1.0
        );
        assert_eq!(rate(&[churn("a\nb", "c", "f"), churn("c", "a", "f")]), 0.5);
    }

    #[test]
    fn gradual_edits_moves_braces_and_late_returns_are_not() {
        assert_eq!(rate(&[churn("a", "b", "f"), churn("b", "c", "f"), churn("c", "d", "f")]), 0.0);
        assert_eq!(rate(&[churn("a\nb", "", "f"), churn("", "a\nb", "g")]), 0.0);
        assert_eq!(rate(&[churn("a\nb", "h()", "f"), churn("c", "h\na\nb", "g")]), 0.0);
        assert_eq!(rate(&[churn("}\n});", "a", "f"), churn("", "}\n});", "f")]), 0.0);
        let late = [
            churn("a", "b", "f"),
            churn("b", "c", "f"),
            churn("c", "d", "f"),
            churn("d", "a", "f"),
        ];
        assert_eq!(rate(&late), 0.0);
    }

    #[test]
    fn a_diff_gives_both_sides() {
        let diff =
            "--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@ fn f() {\n same\n--- comment\n+new\n\\ No newline";
        let sides = ("fn f() {\nsame\n-- comment\n".to_owned(), "fn f() {\nsame\nnew\n".to_owned());
        assert_eq!(sides_of_diff(diff), Some(sides));
        assert_eq!(sides_of_diff("just words"), None);
    }
}
