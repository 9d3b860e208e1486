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
        json!({ "id": code, "shortDescription": { "text": description.unwrap_or(&json!(code)) } })
    });
    log(rules.collect(), diagnostics.iter().map(result).collect())
}

/// One run's log of `results`, which cite `rules`.
pub fn log(rules: Vec<Value>, results: Vec<Value>) -> Value {
    let driver = json!({
        "name": "token-guard",
        "semanticVersion": env!("CARGO_PKG_VERSION"),
        "rules": rules,
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{ "tool": { "driver": driver }, "columnKind": "unicodeCodePoints", "results": results }],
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
    if let Some(related) = related {
        let mut location = location(&related.place);
        set(&mut location, "message", json!({ "text": related.message }));
        set(&mut result, "relatedLocations", vec![location].into());
    }
    result
}

fn location(Place { file, line, column, end_column, .. }: &Place) -> Value {
    if !super::is_file(file) {
        return json!({ "logicalLocations": [{ "name": file }] });
    }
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
