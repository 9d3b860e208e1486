//! Checks an edit to a YAML policy. No parser keeps its comments, so it is edited as lines.

use serde_json::Value;
use serde_yaml::Mapping;

/// Whether `after` says what `before` does, but for the top-level `key`, which is `value`.
pub fn only_sets(before: &str, after: &str, key: &str, value: Value) -> bool {
    let read = |text| serde_yaml::from_str::<Option<Mapping>>(text).map(Option::unwrap_or_default);
    let (Ok(mut wanted), Ok(value)) = (read(before), serde_yaml::to_value(value)) else {
        return false;
    };
    wanted.insert(key.into(), value);
    read(after).is_ok_and(|found| found == wanted)
}
