//! One older setting's value to a piece of policy.

use itertools::Itertools;
use serde_json::{Map, Value, json};

use crate::written::older::OlderKey;

const PLACEHOLDER: &str = "{value}";

/// What a value should have been, in words.
type Expected = String;

/// The policy that `value` means, or else what the value should have been.
pub(super) fn policy_for(key: &OlderKey, value: &Value) -> Result<Map<String, Value>, Expected> {
    let word = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let word = if key.exact { word } else { word.trim().to_lowercase() };
    if let Some(words) = &key.words {
        let expected = || format!("one of `{}`", words.keys().join("`, `"));
        words.get(&word).or(words.get("*")).cloned().ok_or_else(expected)
    } else if let Some(sides) = &key.switch {
        Ok(sides.get(if is_on(&word)? { "on" } else { "off" }).cloned().unwrap_or_default())
    } else if let Some(name) = &key.flag {
        Ok(limit(name, u8::from(is_on(&word)?).into()))
    } else if let Some(name) = &key.number {
        Ok(limit(name, number(key, &word)?))
    } else if let Some(policy) = &key.names {
        let names = texts(value)?.into_iter().map(|name| literal_glob(name).replace('$', "$$"));
        Ok(filled(policy, &names.collect()))
    } else if let Some(policy) = &key.substrings {
        let regex =
            |piece: &str| format!("(?i){}", regex_syntax::escape(&piece.replace('\\', "/")));
        let pieces: Vec<_> = texts(value)?.into_iter().map(regex).collect();
        Ok(if pieces.is_empty() { Map::new() } else { filled(policy, &pieces.into()) })
    } else if let Some(policy) = &key.regex {
        let is_sound = |regex: &&str| !regex.is_empty() && regex_syntax::parse(regex).is_ok();
        let regex =
            value.as_str().filter(is_sound).ok_or("a regular expression without look-around")?;
        Ok(filled(policy, &regex.into()))
    } else {
        Ok(Map::new())
    }
}

/// A glob that matches only `text`.
pub fn literal_glob(text: &str) -> String {
    let escape = |character| "*?[]{}".contains(character).then_some('\\');
    text.chars().flat_map(|character| escape(character).into_iter().chain([character])).collect()
}

/// Adds `from` to `into`. Arrays are joined, and so are a list and what is added to it.
pub(super) fn merge(into: &mut Map<String, Value>, from: Map<String, Value>) {
    for (key, value) in from {
        match (into.get_mut(&key), value) {
            (Some(Value::Object(into)), Value::Object(from)) => merge(into, from),
            (Some(Value::Array(into)), Value::Array(from)) => into.extend(from),
            (Some(Value::Array(into)), Value::Object(edit)) => {
                into.extend(
                    edit.get("add").and_then(Value::as_array).into_iter().flatten().cloned(),
                );
            }
            (_, value) => drop(into.insert(key, value)),
        }
    }
}

fn limit(name: &str, value: Value) -> Map<String, Value> {
    let limits = Map::from_iter([(name.trim_start_matches('$').to_owned(), value)]);
    Map::from_iter([("limits".to_owned(), limits.into())])
}

fn is_on(word: &str) -> Result<bool, Expected> {
    match word {
        "true" | "on" | "1" => Ok(true),
        "false" | "off" | "0" => Ok(false),
        _ => Err("true or false".to_owned()),
    }
}

fn number(key: &OlderKey, word: &str) -> Result<Value, Expected> {
    /// Past this a float no longer holds every whole number.
    const LARGEST: f64 = 9e15;
    let fits = |number: &f64| {
        (0.0..=key.at_most.unwrap_or(LARGEST)).contains(number)
            && key.over.is_none_or(|floor| *number > floor)
    };
    let number = word.parse().ok().filter(fits).ok_or(match (key.over, key.at_most) {
        (_, Some(most)) => format!("a number from 0 to {most}"),
        (Some(floor), None) => format!("a number over {floor}"),
        (None, None) => "a number of 0 or more".to_owned(),
    })?;
    Ok(if number.fract() == 0.0 { json!(number as u64) } else { json!(number) })
}

/// An empty text would match every path, so it is left out.
fn texts(value: &Value) -> Result<Vec<&str>, Expected> {
    let texts = value.as_array().and_then(|items| items.iter().map(Value::as_str).collect());
    let texts: Vec<&str> = texts.ok_or("an array of text")?;
    Ok(texts.into_iter().filter(|text| !text.trim().is_empty()).collect())
}

fn filled(policy: &Map<String, Value>, value: &Value) -> Map<String, Value> {
    fn fill(written: &Value, value: &Value) -> Value {
        match written {
            Value::Object(table) => filled(table, value).into(),
            Value::Array(items) => items.iter().map(|item| fill(item, value)).collect(),
            _ if written == PLACEHOLDER => value.clone(),
            _ => written.clone(),
        }
    }
    policy.iter().map(|(key, written)| (key.clone(), fill(written, value))).collect()
}
