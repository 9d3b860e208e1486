//! Values as they would be written on one line of a policy.

use itertools::Itertools;
use serde_json::Value;

/// `value` in TOML's inline form, with nested facts as dotted keys.
pub fn toml(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(toml).join(", ")),
        Value::Object(table) if table.is_empty() => "{}".to_owned(),
        Value::Object(table) => {
            let given = table.iter().filter(|(_, value)| !value.is_null());
            format!("{{ {} }}", given.map(|(name, value)| entry(&key(name), value)).join(", "))
        }
        Value::String(text)
            if text.contains('\\') && !text.contains(|it: char| it == '\'' || it.is_control()) =>
        {
            format!("'{text}'")
        }
        other => other.to_string(),
    }
}

fn entry(name: &str, value: &Value) -> String {
    let is_fact = |member: &String| is_fact(&format!("{name}.{member}"));
    match value {
        Value::Object(group) if !group.is_empty() && group.keys().all(is_fact) => group
            .iter()
            .map(|(member, test)| format!("{name}.{member} = {}", toml(test)))
            .join(", "),
        _ => format!("{name} = {}", toml(value)),
    }
}

/// `name` as a key, quoted if need be.
pub fn key(name: &str) -> String {
    if is_bare(name) || is_fact(name) { name.to_owned() } else { Value::from(name).to_string() }
}

fn is_bare(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it))
}

/// Whether it is a fact's name that needs no quotes. A fact's key may be any text.
fn is_fact(name: &str) -> bool {
    name.split('.').all(is_bare) && tg_policy::Fact::from_name(name).is_some()
}
