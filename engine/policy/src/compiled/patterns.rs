//! Matching text and paths against a set of patterns, each by the cheapest means that fits it.

use std::borrow::Cow;
use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use tg_base::{Machine, paths};

use super::automaton::Matcher;
use super::{Policy, Ref};

/// It is compiled from strings and read as bytes, which are stored alike and need no check.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct PatternSet<S> {
    /// Literal texts, sorted, each followed by a NUL, so that a long list is searched unparsed.
    pub literals: S,
    pub globs: Vec<Glob<S>>,
    /// As in gitignore, the last one that matches decides.
    pub paths: Vec<PathPattern<S>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Glob<S> {
    Literal(S),
    /// Text in which only `*` is special.
    Stars(S),
    Regex(Ref),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PathPattern<S> {
    pub anchor: Anchor,
    /// The directory that it starts from or the variable that holds that, or `None` for the project's root.
    pub base: Option<S>,
    /// `None` is `**`.
    pub segments: Vec<Option<Glob<S>>>,
    pub negated: bool,
    /// Whether what lies below a match does not match.
    pub exact: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Anchor {
    /// Any depth below the base, or anywhere in a path outside it.
    Floating,
    /// This many directories above the base.
    Base(u8),
    Home,
    /// The directory in the environment variable that the base names.
    Variable,
    Absolute,
}

/// The directories that path patterns may start from.
#[derive(Clone, Copy, Debug)]
pub struct Roots<'r> {
    /// The project's root.
    pub project: &'r str,
    /// The user's home directory.
    pub home: Option<&'r str>,
    /// The environment, whose variables may hold others.
    pub machine: &'r Machine,
}

impl PathPattern<&[u8]> {
    fn base<'b>(&'b self, roots: Roots<'b>) -> &'b str {
        self.base.and_then(|base| str::from_utf8(base).ok()).unwrap_or(roots.project)
    }

    /// The directory that its first segment lies in, unless that may be any or there is none.
    fn start<'b>(&'b self, roots: Roots<'b>) -> Option<Cow<'b, str>> {
        Some(match self.anchor {
            Anchor::Floating => return None,
            Anchor::Base(up) => paths::ancestors(self.base(roots)).nth(up.into())?.into(),
            Anchor::Home => roots.home?.into(),
            Anchor::Variable => {
                let value = roots.machine.variable(self.base(roots))?;
                roots.machine.resolve(roots.project, value).into()
            }
            Anchor::Absolute => "/".into(),
        })
    }
}

/// A set of patterns, ready to match.
pub struct Patterns<'p> {
    policy: &'p Policy,
    set: PatternSet<&'p [u8]>,
}

impl Policy {
    /// The patterns at `at`.
    pub fn patterns(&self, at: Ref) -> Patterns<'_> {
        Patterns { policy: self, set: self.get(at).unwrap_or_default() }
    }
}

impl Patterns<'_> {
    /// Whether `text` matches one of them.
    pub fn match_text(&self, text: &str) -> bool {
        contains(self.set.literals, text.as_bytes())
            || self.set.globs.iter().any(|glob| self.match_glob(glob, text))
    }

    /// Whether the absolute `path` matches. A regular expression sees it whole, and also from the
    /// project's root.
    pub fn match_path(&self, path: &str, roots: Roots<'_>) -> bool {
        let in_project = paths::below(path, roots.project);
        let mut patterns = self.set.paths.iter();
        let last = patterns.rfind(|pattern| self.match_pattern(pattern, path, in_project, roots));
        match last {
            Some(pattern) => !pattern.negated,
            None => [path].into_iter().chain(in_project).any(|text| self.match_text(text)),
        }
    }

    /// The paths at or below `folder` that every match inside it lies at or below.
    pub fn starts_below(&self, folder: &str, roots: Roots<'_>) -> Vec<String> {
        let start = |pattern: &PathPattern<&[u8]>| {
            if pattern.anchor == Anchor::Floating {
                return Some(folder.to_owned());
            }
            let names = pattern.segments.iter().map_while(|segment| match segment {
                Some(Glob::Literal(name)) => str::from_utf8(name).ok(),
                _ => None,
            });
            let fixed = paths::join(&pattern.start(roots)?, &Vec::from_iter(names).join("/"));
            match paths::below(&fixed, folder) {
                Some(_) => Some(fixed),
                None => paths::below(folder, &fixed).map(|_| folder.to_owned()),
            }
        };
        let anywhere = (!self.set.globs.is_empty()).then(|| folder.to_owned());
        self.set.paths.iter().filter(|it| !it.negated).filter_map(start).chain(anywhere).collect()
    }

    /// Whether they all look only at the end of a path, wherever it starts.
    pub fn are_floating(&self) -> bool {
        self.set.globs.is_empty()
            && self.set.paths.iter().all(|pattern| pattern.anchor == Anchor::Floating)
    }

    fn match_pattern(
        &self,
        pattern: &PathPattern<&[u8]>,
        path: &str,
        in_project: Option<&str>,
        roots: Roots<'_>,
    ) -> bool {
        let rest = match pattern.anchor {
            Anchor::Floating if pattern.base.is_none() => in_project.or(Some(path)),
            Anchor::Base(0) if pattern.base.is_none() => in_project,
            Anchor::Floating => paths::below(path, pattern.base(roots)).or(Some(path)),
            Anchor::Absolute => Some(path),
            Anchor::Home if !cfg!(windows) && paths::drive(path).is_some() => in_profile(path),
            _ => pattern.start(roots).and_then(|start| paths::below(path, &start)),
        };
        // Where the system itself ignores case, patterns and paths are in lower case already.
        let folds = !paths::IGNORES_CASE && paths::ignores_case(path);
        rest.is_some_and(|rest| self.match_segments(pattern, rest.trim_start_matches('/'), folds))
    }

    /// On a mismatch, only the latest `**` needs to take one more segment.
    fn match_segments(&self, pattern: &PathPattern<&[u8]>, mut path: &str, folds: bool) -> bool {
        let fits = |glob: &Glob<&[u8]>, name: &str| {
            self.match_glob(glob, name) || folds && self.match_folded(glob, name)
        };
        let mut segments = pattern.segments.as_slice();
        let mut retry = (pattern.anchor == Anchor::Floating).then_some((segments, path));
        loop {
            let (name, after) = first_segment(path);
            match segments {
                [] if path.is_empty() || !pattern.exact => return true,
                [None, rest @ ..] => (segments, retry) = (rest, Some((rest, path))),
                [Some(glob), rest @ ..] if !path.is_empty() && fits(glob, name) => {
                    (segments, path) = (rest, after);
                }
                _ => match retry {
                    Some((rest, from)) if !from.is_empty() => {
                        (segments, path) = (rest, first_segment(from).1);
                        retry = Some((segments, path));
                    }
                    _ => return false,
                },
            }
        }
    }

    /// A compiled expression cannot be folded, so it is tried on the name in lower case.
    fn match_folded(&self, glob: &Glob<&[u8]>, name: &str) -> bool {
        let name = name.to_lowercase();
        match glob {
            Glob::Literal(text) => text.eq_ignore_ascii_case(name.as_bytes()),
            Glob::Stars(text) => self.match_glob(&Glob::Stars(&text.to_ascii_lowercase()), &name),
            Glob::Regex(_) => self.match_glob(glob, &name),
        }
    }

    fn match_glob(&self, glob: &Glob<&[u8]>, text: &str) -> bool {
        match glob {
            Glob::Literal(literal) => *literal == text.as_bytes(),
            Glob::Stars(pattern) => {
                str::from_utf8(pattern).is_ok_and(|pattern| stars_match(pattern, '*', text))
            }
            Glob::Regex(at) => {
                let matcher = self.policy.get(*at).and_then(Matcher::start);
                matcher.is_some_and(|matcher| matcher.is_match(text.as_bytes()))
            }
        }
    }
}

/// The part of a `path` on a drive that is below a user's profile, as in `C:/Users/NAME`.
fn in_profile(path: &str) -> Option<&str> {
    let users = format!("{}/Users", paths::drive(path)?);
    paths::below(path, &users).filter(|it| !it.is_empty()).map(|it| first_segment(it).1)
}

/// The first segment of a relative path, and what follows its slash.
fn first_segment(path: &str) -> (&str, &str) {
    path.split_once('/').unwrap_or((path, ""))
}

/// Whether `text` is `pattern` with any text in place of each `star`.
pub fn stars_match(pattern: &str, star: char, text: &str) -> bool {
    let mut pieces = pattern.split([star]);
    let Some(rest) = pieces.next().and_then(|first| text.strip_prefix(first)) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    let middle = rest.strip_suffix(last);
    middle
        .and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some()
}

fn contains(mut sorted: &[u8], text: &[u8]) -> bool {
    let is_end = |byte: &u8| *byte == 0;
    while let Some(front) = sorted.get(..sorted.len() / 2).filter(|_| !sorted.is_empty()) {
        let (before, rest) =
            sorted.split_at(front.iter().rposition(is_end).map_or(0, |end| end + 1));
        let mut parts = rest.splitn(2, is_end);
        sorted = match text.cmp(parts.next().unwrap_or_default()) {
            Ordering::Equal => return true,
            Ordering::Less => before,
            Ordering::Greater => parts.next().unwrap_or_default(),
        };
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sorted_list_holds_exactly_its_entries() {
        let list = b"\0a\0ab\0b\0long entry\0z\0";
        for entry in ["", "a", "ab", "b", "long entry", "z"] {
            assert!(contains(list, entry.as_bytes()), "{entry}");
        }
        for other in ["aa", "c", "long", "zz"] {
            assert!(!contains(list, other.as_bytes()), "{other}");
        }
        assert!(!contains(b"", b""));
    }

    #[test]
    fn pieces_between_stars_do_not_overlap() {
        assert!(stars_match("a*b*c", '*', "a/b/c"));
        assert!(stars_match("*", '*', ""));
        assert!(!stars_match("ab*bc", '*', "abc"));
        assert!(!stars_match("a", '*', "ab"));
    }
}
