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
    let is_fact =
        |member: &String| tg_policy::Fact::from_name(&format!("{name}.{member}")).is_some();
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
    let is_bare = name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
    if is_bare && !name.is_empty() || tg_policy::Fact::from_name(name).is_some() {
        name.to_owned()
    } else {
        Value::from(name).to_string()
    }
}
