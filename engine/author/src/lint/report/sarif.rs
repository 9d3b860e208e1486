//! Diagnostics as SARIF 2.1.0, which code scanning services read.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tg_base::paths;
use tg_policy::problem::Code;

use crate::lint::Diagnostic;
use crate::subject::Place;

/// One run's log of `diagnostics`, whose files are named from the repository's root.
pub fn sarif(diagnostics: &[Diagnostic]) -> Value {
    let codes: BTreeSet<_> = diagnostics.iter().map(|diagnostic| diagnostic.code).collect();
    let documented = schemars::schema_for!(Code);
    let rules = codes.iter().map(|code| {
        let description = documented.pointer(&format!("/oneOf/{}/description", *code as usize));
        let id = json!(code);
        let [id, text] =
            [&id, description.unwrap_or(&id)].map(|it| it.as_str().unwrap_or_default());
        rule(id, text, "Each result says how to mend it. `tg policy lint` shows it in its line.")
    });
    let (results, others): (Vec<_>, Vec<_>) =
        diagnostics.iter().partition(|diagnostic| super::is_file(&diagnostic.place.file));
    let results = results.into_iter().map(result).collect();
    log(rules.collect(), results, others.into_iter().map(notification).collect())
}

/// A rule's entry, with all the texts that GitHub requires.
pub fn rule(id: &str, description: &str, help: &str) -> Value {
    let [description, help] = [description, help].map(|text| json!({ "text": escape(text) }));
    json!({ "id": id, "shortDescription": description, "fullDescription": description, "help": help })
}

/// One run's log of `results`, which cite `rules`. GitHub refuses a result that has no file, so
/// what is in none goes in `notifications`.
pub fn log(rules: Vec<Value>, results: Vec<Value>, notifications: Vec<Value>) -> Value {
    let driver = json!({
        "name": "token-guard",
        "semanticVersion": env!("CARGO_PKG_VERSION"),
        "rules": rules,
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": driver },
            "invocations": [{ "executionSuccessful": true, "toolConfigurationNotifications": notifications }],
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    })
}

/// Indexing to assign would panic on anything but an object.
fn set(object: &mut Value, key: &str, value: Value) {
    object.as_object_mut().map(|object| object.insert(key.to_owned(), value));
}

fn result(Diagnostic { place, code, severity, message, help, related }: &Diagnostic) -> Value {
    let mut result = json!({
        "ruleId": code,
        "level": severity,
        "message": { "text": escape(&format!("{message}\nhelp: {help}")) },
        "locations": [location(place)],
    });
    if let Some(related) = related.as_ref().filter(|it| super::is_file(&it.place.file)) {
        let mut location = location(&related.place);
        set(&mut location, "message", json!({ "text": escape(related.message) }));
        set(&mut result, "relatedLocations", vec![location].into());
    }
    result
}

fn notification(Diagnostic { place, code, severity, message, help, .. }: &Diagnostic) -> Value {
    json!({
        "associatedRule": { "id": code },
        "level": severity,
        "message": { "text": escape(&format!("{}: {message}\nhelp: {help}", place.file)) },
    })
}

fn location(Place { file, line, column, end_column, .. }: &Place) -> Value {
    json!({
        "physicalLocation": {
            "artifactLocation": { "uri": uri(file) },
            "region": { "startLine": line, "startColumn": column, "endColumn": end_column },
        },
    })
}

/// In SARIF's plain text, braces are placeholders and square brackets are links.
pub fn escape(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}").replace("](", "\\](")
}

/// `path` as a reference to a file.
pub fn uri(path: &str) -> String {
    let is_absolute = paths::is_absolute(path);
    let encoded = path.trim_start_matches('/').bytes().map(|byte| match byte {
        b':' if is_absolute => ":".to_owned(),
        _ if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    });
    [if is_absolute { "file:///" } else { "" }.to_owned()].into_iter().chain(encoded).collect()
}
