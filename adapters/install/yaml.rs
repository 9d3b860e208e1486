//! Checks an edit to a YAML policy. No parser keeps its comments, so it is edited as lines.

use serde_json::Value;
use tg_policy::document::{Document, Format};

/// Whether `after` says what `before` does, but for the top-level `key`, which is `value`.
pub fn only_sets(before: &str, after: &str, key: &str, value: Value) -> bool {
    let mut problems = Vec::new();
    let [mut wanted, found] =
        [before, after].map(|text| Document::parse(text, Format::Yaml, 0, &mut problems).table);
    wanted.insert(key.to_owned(), value);
    problems.is_empty() && found == wanted
}
