//! The limits and lists of the policy that the breaker measures by. Each field is one of that name.
//!
//! They are split by when they are needed, so that a call which records nothing reads few of them.

use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use serde::Deserialize;
use tg_policy::compiled::stars_match;
use tg_policy::{Count, Policy};

/// What the breaker goes by when it reads or changes its state.
#[derive(Deserialize)]
pub struct Settings {
    pub auto_rollback: Count,
    pub breaker_memory_ms: Milliseconds,
    pub compact_every: Count,
    pub cooldown_ms: Milliseconds,
    pub hotspot_rounds: Count,
    pub max_checkpoints: Count,
    pub max_logs: Count,
    pub max_stalled_failures: Count,
    pub memory_token_budget: Count,
    pub min_hypothesis_chars: Count,
    pub oscillation_window: Count,
    pub reciprocity_threshold: f64,
    pub self_check: Vec<String>,
}

/// How the lines of an edit are read.
#[derive(Deserialize)]
pub struct CodeLists {
    pub approaches: Vec<String>,
    pub comment_lines: Globs,
    pub control_words: Vec<String>,
    pub definition_words: Vec<String>,
    pub import_lines: Globs,
    pub print_calls: Globs,
}

/// How a command's output is read.
#[derive(Default, Deserialize)]
pub struct OutputLists {
    pub count_lines: Regexes,
    pub fatal_lines: Regexes,
    pub unsteady_text: Regexes,
    pub waiting_lines: Regexes,
}

/// How long a call that keeps failing is remembered.
#[derive(Deserialize)]
pub struct Cooldown {
    pub cooldown_ms: Milliseconds,
}

/// A limit that is a time. A fraction is rounded down.
#[derive(Clone, Copy, Deserialize)]
#[serde(from = "f64")]
pub struct Milliseconds(pub i64);

impl From<f64> for Milliseconds {
    fn from(limit: f64) -> Self {
        Self(limit as i64)
    }
}

/// A list in whose entries `*` is any text.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Globs(Vec<String>);

impl Globs {
    /// Whether an entry matches `line`, less its indentation.
    pub fn matches(&self, line: &str) -> bool {
        self.0.iter().any(|glob| stars_match(glob, '*', line.trim()))
    }
}

/// A list of regular expressions, over ASCII and by lines.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Regexes(Vec<String>);

impl Regexes {
    /// The sound ones as one.
    pub fn build(&self) -> Option<Regex> {
        let syntax = syntax::Config::new().unicode(false).utf8(false).multi_line(true);
        let sound = self.0.iter().filter(|pattern| syntax::parse_with(pattern, &syntax).is_ok());
        let config = Regex::config().dfa(false).onepass(false);
        Regex::builder().configure(config).syntax(syntax).build_many(&Vec::from_iter(sound)).ok()
    }
}

/// One line of `text`, short and without the secrets that `policy` knows.
pub fn brief(text: &str, characters: usize, policy: &Policy) -> String {
    let masked = policy.mask(text.get(..text.floor_char_boundary(1 << 14)).unwrap_or(text));
    let line = masked.split_whitespace().collect::<Vec<_>>().join(" ");
    tg_base::text::printable(&tg_base::text::clipped(&line, characters))
}
