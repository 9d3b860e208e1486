//! Edits the hook entries of a harness's JSON settings, and leaves every other byte alone.

use anyhow::{Context, bail, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Map, Value};

use crate::protocol::table::install::Hooks;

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

/// One hook in a settings file: an event's entry, or one of several that an entry groups.
pub struct Handler {
    pub event: String,
    /// Its entry's place in the event's array.
    pub index: usize,
    /// Its string values, among which is its command.
    pub strings: Vec<String>,
    /// Its keys, and those of the entry that groups it.
    pub keys: Map<String, Value>,
    /// The whole entry, if this is the only hook in it.
    node: CstNode,
    is_whole_entry: bool,
}

/// A settings file being edited.
pub struct Settings<'a> {
    root: CstRootNode,
    hooks: &'a Hooks,
}

impl<'a> Settings<'a> {
    pub fn parse(text: &str, hooks: &'a Hooks) -> anyhow::Result<Self> {
        let settings = Self { root: parse(text, &hooks.under)?, hooks };
        if let Some(events) = settings.events() {
            for event in &hooks.events {
                expect(&events, event, "an array", |node| node.as_array().is_some())?;
            }
        }
        Ok(settings)
    }

    fn events(&self) -> Option<CstObject> {
        self.root.object_value()?.object_value(&self.hooks.under)
    }

    /// Every hook in the file.
    pub fn handlers(&self) -> Vec<Handler> {
        let mut found = Vec::new();
        for property in self.events().iter().flat_map(CstObject::properties) {
            let event = property.decoded_name().unwrap_or_default();
            let entries = property.array_value().map(|array| array.elements());
            for (index, entry) in entries.into_iter().flatten().enumerate() {
                let arrays = values(&entry).into_iter().filter_map(|value| value.as_array());
                let mut inner: Vec<_> = arrays.flat_map(|array| array.elements()).collect();
                inner.retain(|node| node.as_object().is_some());
                if inner.is_empty() {
                    inner.push(entry.clone());
                }
                let is_whole_entry = inner.len() == 1;
                for node in inner {
                    let literals = values(&node).into_iter().filter_map(|it| it.as_string_lit());
                    let strings = literals.filter_map(|it| it.decoded_value().ok()).collect();
                    let keys = [&entry, &node].into_iter().filter_map(CstNode::to_serde_value);
                    let keys = keys.filter_map(|it| it.as_object().cloned()).flatten().collect();
                    let node = if is_whole_entry { entry.clone() } else { node };
                    let event = event.clone();
                    found.push(Handler { event, index, strings, keys, node, is_whole_entry });
                }
            }
        }
        found
    }

    /// Adds `entry` to `event`, after the others: a harness may know those by their places.
    pub fn append(&self, event: &str, entry: Value) {
        let top = self.root.object_value_or_set();
        let base = self.hooks.base.as_ref().map(|base| base.fill(&[]));
        for (key, value) in base.iter().filter_map(Value::as_object).flatten() {
            if top.get(key).is_none() {
                top.append(key, input(value.clone()));
            }
        }
        top.object_value_or_set(&self.hooks.under).array_value_or_set(event).append(input(entry));
    }

    /// Puts `entry` in the place of `handler`.
    pub fn replace(&self, handler: Handler, entry: Value) {
        match self.events().and_then(|events| events.array_value(&handler.event)) {
            Some(entries) if handler.is_whole_entry => {
                drop(entries.insert(handler.index, input(entry)))
            }
            _ => self.append(&handler.event, entry),
        }
        handler.node.remove();
    }

    /// Removes the hooks that are `unwanted`, and what that leaves empty, unless `original` has it.
    /// Says whether there were any.
    pub fn remove(&self, unwanted: impl Fn(&Handler) -> bool, original: &Value) -> bool {
        let under = &self.hooks.under;
        let mut any = false;
        // One at a time, since a removal can leave another hook alone in its entry.
        while let Some(handler) = self.handlers().into_iter().find(&unwanted) {
            any = true;
            handler.node.remove();
            let is_empty =
                |array: CstArray| array.elements().is_empty() && !has_comment(array.into());
            let property = self.events().and_then(|events| events.get(&handler.event));
            if original.get(under).and_then(|events| events.get(&handler.event)).is_none()
                && let Some(property) = property.filter(|it| it.array_value().is_some_and(is_empty))
            {
                property.remove();
            }
        }

        if any
            && original.get(under).is_none()
            && self.events().is_some_and(is_empty)
            && let Some(property) = self.root.object_value().and_then(|top| top.get(under))
        {
            property.remove();
        }
        any
    }

    /// Whether the file holds nothing but what installing would put in a new one.
    pub fn is_bare(&self) -> bool {
        let base = self.hooks.base.as_ref().map(|base| base.fill(&[])).unwrap_or_default();
        let top = self.root.to_serde_value().unwrap_or_default();
        let mut entries = top.as_object().into_iter().flatten();
        entries.all(|(key, value)| base.get(key) == Some(value))
            && !has_comment(self.root.clone().into())
    }

    pub fn text(&self) -> String {
        self.root.to_string()
    }
}

/// Fails unless `key` is absent from `object`, or there once and of the right kind.
fn expect(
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

fn values(node: &CstNode) -> Vec<CstNode> {
    node.as_object().iter().flat_map(CstObject::properties).filter_map(|it| it.value()).collect()
}

/// Whether `object` has neither a key nor a comment.
pub fn is_empty(object: CstObject) -> bool {
    object.properties().is_empty() && !has_comment(object.into())
}

fn has_comment(node: CstNode) -> bool {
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
