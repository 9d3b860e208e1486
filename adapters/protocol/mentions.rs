//! The files that a prompt attaches. The harness puts them in the context without a tool call.

use std::path::Path;

use itertools::Itertools;
use tg_base::paths;
use tg_judge::{Call, Range, Request};

use super::field::Scope;
use super::requests::locate;
use super::table::EventRow;

/// No system opens a longer path.
const MAX_PATH_BYTES: usize = 4096;

/// A read of each file that the prompt of `call` attaches. A name that is no file attaches nothing.
pub fn reads(call: &Call, row: &EventRow, scope: Scope) -> Vec<Request> {
    let text = call.text.as_deref().unwrap_or_default();
    let mentioned = row.mention.into_iter().flat_map(|sign| names_after(sign, text));
    let listed = scope.texts(&row.attached).into_iter().map(str::to_owned);
    let read = |name: String| {
        let (name, lines) =
            name.split_once("#L").map_or((&*name, None), |(it, at)| (it, lines(at)));
        // The sentence may go on right after the name.
        let spellings =
            [name, name.trim_end_matches(|it: char| !it.is_alphanumeric() && it != '_')];
        let mut files = spellings.into_iter().map(|name| locate(name, scope));
        let path = files.find(|path| Path::new(&paths::join(&call.cwd, path)).is_file())?;
        Some(Request::Read { path, glob: false, range: lines, can_range: false })
    };
    mentioned.chain(listed).unique().filter_map(read).collect()
}

/// What follows each `sign` that starts a word: a quoted name, or one whose spaces are escaped.
fn names_after(sign: char, text: &str) -> impl Iterator<Item = String> {
    text.match_indices(sign).filter_map(move |(at, _)| {
        let (before, rest) = text.split_at_checked(at)?;
        let rest = rest
            .strip_prefix(sign)
            .filter(|_| !before.ends_with(|it: char| it.is_ascii_graphic()))?;
        let rest = rest.get(..rest.floor_char_boundary(MAX_PATH_BYTES))?;
        if let Some(quoted) = rest.strip_prefix('"') {
            return Some(quoted.split_once('"')?.0.to_owned());
        }
        let is_escaped = |at: usize| rest.get(..at).is_some_and(|name| name.ends_with('\\'));
        let mut spaces = rest.match_indices(char::is_whitespace).map(|(at, _)| at);
        let end = spaces.find(|at| !is_escaped(*at)).unwrap_or(rest.len());
        Some(rest.get(..end)?.replace("\\ ", " "))
    })
}

/// The lines in `10-20` or `10`.
fn lines(text: &str) -> Option<Range> {
    let mut numbers = text.split(|it: char| !it.is_ascii_digit()).filter_map(|it| it.parse().ok());
    let first: u64 = numbers.next()?;
    let skip = first.saturating_sub(1);
    Some(Range::Lines { skip, count: Some(numbers.next().unwrap_or(first).abs_diff(skip)) })
}
