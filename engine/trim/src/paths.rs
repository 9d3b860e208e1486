//! A search or a listing that names each file once, and the folder that all share once.
//!
//! Only the path at the start of a line is touched, so every line can be put together again.

use std::collections::HashSet;

const MAX_PATH_BYTES: usize = 1024;

/// A line that starts with a file's path.
#[derive(Clone, Copy)]
struct Hit<'t> {
    path: &'t str,
    /// What follows the path and its separator.
    rest: &'t str,
}

/// `text` with each file's hits under its path. If the paths are absolute, they start at `root`, or
/// at the folder that they share if that is elsewhere.
pub fn grouped(text: &str, root: &str) -> String {
    let folder = shared_folder(text, root);
    let lines = text.split_inclusive('\n');
    let lines = lines.map(|line| folder.and_then(|it| line.strip_prefix(it)).unwrap_or(line));
    let numbered = lines.clone().filter_map(hit).filter(|hit| has_number(hit.rest, ':'));
    let known: HashSet<_> = numbered.map(|hit| hit.path).collect();
    let mut lines = Vec::from_iter(lines.map(|it| (it, context(it, &known).or_else(|| hit(it)))));
    join_across_dividers(&mut lines);

    let mut out = folder.map(|it| format!("[paths start at {it}]\n")).unwrap_or_default();
    let mut is_open = false;
    for run in lines.chunk_by(|a, b| a.1.zip(b.1).is_some_and(|(a, b)| a.path == b.path)) {
        match run {
            [(_, Some(first)), _, ..] => {
                out.extend([first.path, ":\n"]);
                for Hit { rest, .. } in run.iter().filter_map(|(_, hit)| *hit) {
                    out.extend([if known.contains(first.path) { "" } else { "  " }, rest]);
                }
            }
            // Other text must not pass for one more hit.
            [(line, None)] if is_open && !is_divider(line) => out.extend(["\n", line]),
            _ => out.extend(run.iter().map(|(line, _)| *line)),
        }
        is_open = run.len() > 1;
    }
    out
}

/// `path:text` or `path:12:text`.
fn hit(line: &str) -> Option<Hit<'_>> {
    // A drive's colon is part of the path.
    let (end, _) = line.match_indices(':').find(|(at, _)| *at > 1)?;
    let (path, rest) = (line.get(..end)?, line.get(end + 1..)?);
    (is_path(path) && !rest.starts_with("//")).then_some(Hit { path, rest })
}

/// `path-13-text`, for one of the `known` paths, since a name may have such dashes too. Some tools
/// give the path in full here, and a relative one for the hit.
fn context<'t>(line: &'t str, known: &HashSet<&str>) -> Option<Hit<'t>> {
    let word = line.split(char::is_whitespace).next()?;
    word.get(..word.floor_char_boundary(MAX_PATH_BYTES))?.match_indices('-').find_map(|(end, _)| {
        let (path, rest) = (line.get(..end)?, line.get(end + 1..)?);
        let slashes = path.match_indices('/').filter(|_| path.starts_with('/'));
        let mut forms = [path].into_iter().chain(slashes.filter_map(|(at, _)| path.get(at + 1..)));
        let path = has_number(rest, '-').then(|| forms.find(|form| known.contains(form)))??;
        Some(Hit { path, rest })
    })
}

fn has_number(rest: &str, separator: char) -> bool {
    let after = rest.trim_start_matches(|it: char| it.is_ascii_digit());
    after.len() < rest.len() && after.starts_with(separator)
}

fn is_path(word: &str) -> bool {
    word.contains(['/', '\\', '.'])
        && !word.contains(|it: char| it.is_whitespace() || it.is_control() || it == '"')
        && !word.starts_with(['+', '-'])
}

fn is_divider(line: &str) -> bool {
    line.trim_end() == "--"
}

/// Counts the `--` between two parts of one file among its hits.
fn join_across_dividers<'t>(lines: &mut [(&'t str, Option<Hit<'t>>)]) {
    for at in 0..lines.len() {
        if let Some([(_, Some(before)), (line, hit), (_, Some(after))]) = lines.get_mut(at..at + 3)
            && is_divider(line)
            && before.path == after.path
        {
            *hit = Some(Hit { path: before.path, rest: line });
        }
    }
}

/// The folder, with its last slash, if every path is absolute.
fn shared_folder<'t>(text: &'t str, root: &str) -> Option<&'t str> {
    let words = text.lines().filter_map(|line| line.split([':', ' ', '\t']).next());
    let mut paths = words.filter(|word| word.starts_with('/') || is_path(word));
    let above = |path: &'t str| path.get(..=path.trim_end_matches('/').rfind('/')?);
    let mut folder = above(paths.next()?)?;
    for path in paths {
        while !path.starts_with(folder) || path == folder {
            folder = above(folder)?;
        }
    }
    if folder.strip_prefix(root).is_some_and(|rest| rest.starts_with('/')) {
        folder = folder.get(..=root.len())?;
    }
    (folder.starts_with('/') && folder.len() > 1).then_some(folder)
}
