//! Values as they would be written on one line of a policy.

use serde_json::Value;

/// `value` in TOML's inline form, with nested facts as dotted keys.
pub fn toml(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(toml).collect::<Vec<_>>().join(", "))
        }
        Value::Object(table) if table.is_empty() => "{}".to_owned(),
        Value::Object(table) => {
            let given = table.iter().filter(|(_, value)| !value.is_null());
            let entries: Vec<_> = given.map(|(name, value)| entry(&key(name), value)).collect();
            format!("{{ {} }}", entries.join(", "))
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
        Value::Object(group) if !group.is_empty() && group.keys().all(is_fact) => {
            let members =
                group.iter().map(|(member, it)| format!("{name}.{member} = {}", toml(it)));
            members.collect::<Vec<_>>().join(", ")
        }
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
