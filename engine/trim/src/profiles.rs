//! The policy's `[logs]` tables, opened as far as a log needs them.

use std::cell::OnceCell;

use regex_automata::nfa::thompson::backtrack::BoundedBacktracker;
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input, nfa::thompson};
use tg_policy::Policy;
use tg_policy::compiled::{LogFormat, LogPatterns, Role, Secret};

use crate::literals::Literals;

/// Enough for the longest line that is read and a few thousand states. It is taken as needed.
const BACKTRACK_BYTES: usize = 16 << 20;

/// How a policy reads logs. Opening it costs nothing until a log is read.
pub struct Profiles<'p> {
    policy: &'p Policy,
    all: OnceCell<Vec<Profile<'p>>>,
}

impl<'p> Profiles<'p> {
    /// The profiles of `policy`.
    pub fn of(policy: &'p Policy) -> Self {
        Self { policy, all: OnceCell::new() }
    }

    fn all(&self) -> &[Profile<'p>] {
        let policy = self.policy;
        let open = |format| Profile { policy, format, patterns: Default::default() };
        self.all.get_or_init(|| policy.log_formats().into_iter().map(open).collect())
    }

    /// `text` without secrets. A key may span lines, and every line keeps its number.
    pub(crate) fn mask_lines(&self, text: &[u8]) -> Vec<u8> {
        let (mut masked, mut kept) = (Vec::with_capacity(text.len()), 0);
        for Secret { kind, bytes } in self.policy.all_secrets(text) {
            if let Some(before) = text.get(kept..bytes.start) {
                masked.extend([before, b"[REDACTED:", kind.as_bytes(), b"]"].concat());
            }
            let hidden = text.get(kept.max(bytes.start)..bytes.end).unwrap_or_default();
            masked.extend(hidden.iter().filter(|byte| **byte == b'\n'));
            kept = kept.max(bytes.end);
        }
        masked.extend(text.get(kept..).unwrap_or_default());
        masked
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.mask_lines(text.as_bytes())).into_owned()
    }
}

/// One tool's table.
pub(crate) struct Profile<'p> {
    policy: &'p Policy,
    pub format: LogFormat<'p>,
    patterns: [OnceCell<Option<Patterns<'p>>>; Role::COUNT],
}

impl<'p> Profile<'p> {
    pub fn patterns(&self, role: Role) -> Option<&Patterns<'p>> {
        let open = || {
            let matcher = self.policy.log_patterns(&self.format, role)?;
            Some(Patterns { matcher, extractor: OnceCell::new() })
        };
        self.patterns.get(role as usize)?.get_or_init(open).as_ref()
    }

    /// Its patterns for `role`, if one of them matches `line`.
    pub fn matching(&self, role: Role, line: &[u8]) -> Option<&Patterns<'p>> {
        self.patterns(role).filter(|patterns| patterns.matcher.is_match(line))
    }
}

/// The patterns of one key.
pub(crate) struct Patterns<'p> {
    pub matcher: LogPatterns<'p>,
    extractor: OnceCell<Option<BoundedBacktracker>>,
}

/// What a pattern captured, trimmed. What it did not capture is empty.
#[derive(Clone, Copy, Default)]
pub(crate) struct Captured<'l> {
    pub test: &'l [u8],
    pub name: &'l [u8],
    pub message: &'l [u8],
    pub expected: &'l [u8],
    pub received: &'l [u8],
    pub file: &'l [u8],
    pub line: &'l [u8],
    pub function: &'l [u8],
    pub source: &'l [u8],
    pub root: &'l [u8],
    pub count: &'l [u8],
}

impl Patterns<'_> {
    /// The captures of the first pattern that matches `line`.
    pub fn capture<'l>(&self, line: &'l [u8]) -> Captured<'l> {
        let Some(regex) = self.extractor.get_or_init(|| self.compile()) else {
            return Captured::default();
        };
        let (input, mut groups) =
            (Input::new(line).anchored(Anchored::Yes), regex.create_captures());
        let searched = regex.try_search(&mut regex.create_cache(), &input, &mut groups);
        let group = |name| {
            let span = groups.get_group_by_name(name).filter(|_| searched.is_ok());
            span.and_then(|span| line.get(span.range())).unwrap_or_default().trim_ascii()
        };
        Captured {
            test: group("test"),
            name: group("name"),
            message: group("message"),
            expected: group("expected"),
            received: group("received"),
            file: group("file"),
            line: group("line"),
            function: group("function"),
            source: group("source"),
            root: group("root"),
            count: group("count"),
        }
    }

    /// Of the engines that capture, the backtracker is by far the quickest to build.
    fn compile(&self) -> Option<BoundedBacktracker> {
        let sources = self.matcher.sources();
        sources.iter().find(|source| source.contains("?<") || source.contains("?P<"))?;
        BoundedBacktracker::builder()
            .configure(BoundedBacktracker::config().visited_capacity(BACKTRACK_BYTES))
            .syntax(syntax::Config::new().utf8(false))
            .thompson(thompson::Config::new().utf8(false))
            .build_many(&sources)
            .ok()
    }
}

/// A profile and its patterns for one role.
pub(crate) type Found<'a, 'p> = (&'a Profile<'p>, &'a Patterns<'p>);

/// The profiles that one log has called for so far.
#[derive(Default)]
pub(crate) struct InUse<'a, 'p> {
    all: &'a [Profile<'p>],
    waiting: Vec<&'a Profile<'p>>,
    markers: Option<Literals>,
    by_role: [Vec<Found<'a, 'p>>; Role::COUNT],
    pub error_words: Option<Literals>,
    pub source_dirs: Vec<&'p str>,
}

impl<'a, 'p> InUse<'a, 'p> {
    pub fn new(profiles: &'a Profiles<'p>) -> Self {
        let all = profiles.all();
        let waiting = all.iter().filter(|profile| profile.format.markers.is_some()).collect();
        let mut in_use = Self { all, waiting, ..Self::default() };
        in_use.arrange();
        in_use
    }

    /// Takes up the profiles whose markers `chunk` holds.
    pub fn notice(&mut self, chunk: &[u8]) {
        let (mut from, waited) = (0, self.waiting.len());
        while let Some(at) = self.markers.as_ref().and_then(|markers| markers.find(chunk, from)) {
            let is_here = |marker: &&str| {
                let start = at.checked_sub(marker.len() - unindented(marker).len());
                start
                    .and_then(|it| chunk.get(it..))
                    .is_some_and(|it| it.starts_with(marker.as_bytes()))
            };
            let before = self.waiting.len();
            self.waiting.retain(|profile| !profile.format.markers.iter().flatten().any(is_here));
            if self.waiting.len() < before {
                self.look_for_waiting();
            }
            from = at + 1;
        }
        if self.waiting.len() < waited {
            self.arrange();
        }
    }

    fn look_for_waiting(&mut self) {
        let markers =
            self.waiting.iter().flat_map(|profile| profile.format.markers.iter().flatten());
        self.markers = Literals::new(&markers.map(|it| unindented(it)).collect::<Vec<_>>());
    }

    /// Profiles that were called for come before those that are always used.
    fn arrange(&mut self) {
        let waits =
            |profile: &Profile<'p>| self.waiting.iter().any(|it| std::ptr::eq(*it, profile));
        let mut used: Vec<_> = self.all.iter().filter(|profile| !waits(profile)).collect();
        used.sort_by_key(|profile| profile.format.markers.is_none());
        for (role, found) in Role::ALL.into_iter().zip(&mut self.by_role) {
            *found = used.iter().filter_map(|it| Some((*it, it.patterns(role)?))).collect();
        }
        let words: Vec<_> = used.iter().flat_map(|it| &it.format.error_words).copied().collect();
        self.error_words = Literals::new(&words);
        self.source_dirs = used.iter().flat_map(|it| &it.format.source_dirs).copied().collect();
        self.look_for_waiting();
    }

    fn having(&self, role: Role) -> impl Iterator<Item = Found<'a, 'p>> {
        self.by_role.get(role as usize).into_iter().flatten().copied()
    }

    /// The first profile in use to which `text` is a `role`.
    pub fn find(&self, role: Role, text: &[u8]) -> Option<Found<'a, 'p>> {
        self.having(role).find(|(_, patterns)| patterns.matcher.is_match(text))
    }

    /// The same, among the profiles that are used on every log.
    pub fn find_general(&self, role: Role, text: &[u8]) -> Option<&'a Patterns<'p>> {
        let general = self.having(role).filter(|(profile, _)| profile.format.markers.is_none());
        general.map(|(_, patterns)| patterns).find(|patterns| patterns.matcher.is_match(text))
    }

    /// `text`, split after the `role` that it starts with.
    pub fn split<'t>(&self, role: Role, text: &'t [u8]) -> Option<(&'t [u8], &'t [u8])> {
        let length = self.having(role).find_map(|(_, patterns)| patterns.matcher.prefix(text))?;
        text.split_at_checked(length).filter(|_| length > 0)
    }

    /// How many characters of `line` it takes to show that it is an error line, or 0.
    pub fn focus(&self, line: &str) -> usize {
        let words = self.split(Role::Error, line.as_bytes());
        words.map_or(0, |(words, _)| String::from_utf8_lossy(words).chars().count())
    }

    /// `line` without what a CI system or a task runner put before it.
    pub fn bare<'l>(&self, line: &'l [u8]) -> &'l [u8] {
        self.split(Role::Prefix, line).map_or(line, |(_, rest)| rest)
    }
}

/// The part of `marker` to search for. A search goes by the first four bytes, and logs are full of spaces.
fn unindented(marker: &str) -> &str {
    let indent = marker.len() - marker.trim_start_matches(' ').len();
    marker.get(indent.min(marker.len().saturating_sub(4))..).unwrap_or(marker)
}
