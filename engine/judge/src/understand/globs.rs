//! Words to the paths that they name, with globs expanded against the disk.

use gix_glob::wildmatch::Mode;
use tg_base::paths;
use tg_policy::Language;

use super::{Shell, Walker};
use crate::action::Target;
use crate::disk::Entry;
use crate::text::{HOLE, Text};

/// A glob that matches more than this stands for unknown files in its directory.
const MAX_MATCHES: usize = 1000;
const MAX_NAMES: usize = 20_000;

impl Walker<'_> {
    pub(super) fn targets(&mut self, word: &Text, cwd: &str, shell: &Shell) -> Vec<Target> {
        let matches = self.matches(word, cwd, shell, MAX_MATCHES).into_iter();
        matches.map(|word| Target { bulk: word.bulk, ..shell.target(cwd, &word.text) }).collect()
    }

    /// The words that `word` expands to. As in the shell, a glob that matches nothing stays.
    pub(super) fn matches(
        &mut self,
        word: &Text,
        cwd: &str,
        shell: &Shell,
        most: usize,
    ) -> Vec<Text> {
        let Some(glob) = &word.glob else { return vec![word.clone()] };
        let is_bash = shell.context.language == Language::Bash;
        let glob = if is_bash { glob.clone() } else { glob.replace('\\', "/") };
        let is_local =
            shell.context.remote.is_none() && !shell.target(cwd, &glob).written.contains(HOLE);
        let found = is_local.then(|| self.list(&glob, cwd, shell, most)).flatten();
        let bulk = |text| Text { bulk: true, ..word.with(text) };
        match found {
            Some(found) if found.is_empty() => vec![Text { glob: None, ..word.clone() }],
            Some(found) => found.into_iter().map(bulk).collect(),
            None if word.text.starts_with('*') => vec![bulk(format!("./{}", open(&word.text)))],
            None => vec![bulk(open(&word.text))],
        }
    }

    fn list(&mut self, glob: &str, cwd: &str, shell: &Shell, most: usize) -> Option<Vec<String>> {
        let mode = if paths::IGNORES_CASE { Mode::IGNORE_CASE } else { Mode::empty() };
        let (mut found, mut is_past_wildcard) = (vec![String::new()], false);
        for piece in glob.split_inclusive('/') {
            let (segment, slash) =
                piece.strip_suffix('/').map_or((piece, ""), |segment| (segment, "/"));
            if segment == "**" {
                return None;
            }
            // An extended pattern such as `!(keep)` may match any name.
            let segment =
                if segment.ends_with(')') && !segment.contains("[(]") { "*" } else { segment };
            let mut next = Vec::new();
            for prefix in &found {
                let directory = || self.disk.resolve(&shell.target(cwd, prefix).written, false);
                if !segment.contains(['*', '?', '[']) {
                    let path = || paths::join(&directory(), segment);
                    if !is_past_wildcard || self.disk.entry(&path()) != Entry::Missing {
                        next.push(format!("{prefix}{piece}"));
                    }
                    continue;
                }
                is_past_wildcard = true;
                let names = self.disk.names(&directory(), MAX_NAMES)?;
                if !self.spend(shell, 0, (names.len() + 1) * super::BYTES_OF_A_WORD) {
                    return None;
                }
                let visible =
                    names.iter().filter(|name| !name.starts_with('.') || segment.starts_with('.'));
                let matching = visible
                    .filter(|name| gix_glob::wildmatch(segment.into(), name.as_str().into(), mode));
                next.extend(matching.map(|name| format!("{prefix}{name}{slash}")));
                if next.len() > most {
                    return None;
                }
            }
            found = next;
        }
        Some(found)
    }
}

/// A glob as a path with holes for its wildcards.
pub fn open(glob: &str) -> String {
    let mut path =
        hollow(glob, '[', ']').replace(['*', '?'], &HOLE.to_string()).chars().collect::<Vec<_>>();
    path.dedup_by(|one, other| *one == HOLE && *other == HOLE);
    path.into_iter().collect()
}

/// `text` with a hole for everything from its first `open` to its last `close`.
pub fn hollow(text: &str, open: char, close: char) -> String {
    let around =
        text.split_once(open).and_then(|(before, rest)| Some((before, rest.rsplit_once(close)?.1)));
    around.map_or_else(|| text.to_owned(), |(before, after)| format!("{before}{HOLE}{after}"))
}
