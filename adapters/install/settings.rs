//! Reads a harness's JSON or TOML settings, and has what their editors share.

use anyhow::{Context, bail, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;
use tg_base::user_file;

/// JSON with comments and trailing commas, which harnesses take, and nothing looser.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// The value in `text`, which may have comments.
pub fn value(text: &str) -> Option<Value> {
    CstRootNode::parse(text, &JSONC).ok()?.to_serde_value()
}

/// The value in `text`, which is that of the file at `path`.
pub fn value_of(path: &str, text: &str) -> Option<Value> {
    if path.ends_with(".toml") { toml::from_str(text).ok() } else { value(text) }
}

/// The value in the file at `path`.
pub fn document(path: &str) -> Option<Value> {
    value_of(path, &user_file::read(path).ok()??.text)
}

/// The comments in `text`.
pub fn comments(text: &str) -> Vec<String> {
    CstRootNode::parse(text, &JSONC).map(|root| comments_in(root.into())).unwrap_or_default()
}

/// `text` for editing, if it is empty or an object whose key `under` is absent or an object too.
pub fn parse(text: &str, under: &str) -> anyhow::Result<CstRootNode> {
    let root = CstRootNode::parse(text, &JSONC).context("it is not valid JSON")?;
    match root.object_value() {
        Some(top) => expect(&top, under, "an object", |node| node.as_object().is_some())?,
        None => ensure!(root.value().is_none(), "it is not a JSON object"),
    }
    Ok(root)
}

/// Fails unless `key` is absent from `object`, or there once and of the right kind.
pub fn expect(
    object: &CstObject,
    key: &str,
    kind: &str,
    fits: fn(&CstNode) -> bool,
) -> anyhow::Result<()> {
    let mut properties = object.properties();
    properties.retain(|property| property.decoded_name().as_deref() == Some(key));
    match properties.as_slice() {
        [] => Ok(()),
        [only] if only.value().as_ref().is_some_and(fits) => Ok(()),
        [_] => bail!("its `{key}` is not {kind}"),
        _ => bail!("it has `{key}` twice"),
    }
}

/// Whether `object` has neither a key nor a comment.
pub fn is_empty(object: CstObject) -> bool {
    object.properties().is_empty() && !has_comment(object.into())
}

pub fn has_comment(node: CstNode) -> bool {
    !comments_in(node).is_empty()
}

fn comments_in(node: CstNode) -> Vec<String> {
    if node.is_comment() {
        return vec![node.to_string()];
    }
    node.children().into_iter().flat_map(comments_in).collect()
}

pub fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input).collect()),
        Value::Object(object) => {
            CstInputValue::Object(object.into_iter().map(|(key, it)| (key, input(it))).collect())
        }
    }
}

/// `value`, to be written in a TOML file.
pub fn toml_value(value: &Value) -> anyhow::Result<toml_edit::Value> {
    Ok(toml::Value::try_from(value)?.to_string().parse()?)
}
