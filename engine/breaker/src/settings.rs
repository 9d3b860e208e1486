//! The limits and lists of the policy that the breaker measures by.

use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use tg_policy::Policy;
use tg_policy::compiled::stars_match;

/// A policy, read as the breaker's settings.
#[derive(Clone, Copy)]
pub struct Settings<'p>(pub &'p Policy);

impl Settings<'_> {
    pub fn number(self, name: &str) -> f64 {
        self.0.limit(name).unwrap_or_default()
    }

    pub fn count(self, name: &str) -> usize {
        self.number(name) as usize
    }

    pub fn milliseconds(self, name: &str) -> i64 {
        self.number(name) as i64
    }

    /// Whether a glob of the list `name` matches `line`, less its indentation.
    pub fn lists(self, name: &str) -> impl Fn(&str) -> bool {
        let globs = self.0.list(name);
        move |line| globs.iter().any(|glob| stars_match(glob, '*', line.trim()))
    }

    /// The regular expressions of the list `name` as one, over ASCII and by lines.
    pub fn patterns(self, name: &str) -> Option<Regex> {
        let syntax = syntax::Config::new().unicode(false).utf8(false).multi_line(true);
        let mut patterns = self.0.list(name);
        patterns.retain(|it| syntax::parse_with(it, &syntax).is_ok());
        let config = Regex::config().dfa(false).onepass(false);
        Regex::builder().configure(config).syntax(syntax).build_many(&patterns).ok()
    }

    /// One line of `text`, short and without secrets.
    pub fn brief(self, text: &str, characters: usize) -> String {
        let masked = self.0.mask(text.get(..text.floor_char_boundary(1 << 14)).unwrap_or(text));
        let line = masked.split_whitespace().collect::<Vec<_>>().join(" ");
        tg_base::text::printable(&tg_base::text::clipped(&line, characters))
    }
}
