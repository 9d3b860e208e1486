//! A JSON file with an array of hooks for each event.

use jsonc_parser::cst::{CstArray, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::{Handler, HookList};
use crate::install::settings::{self, expect, has_comment, input, is_empty};
use crate::protocol::table::install::Hooks;

pub struct ByEvent<'a> {
    root: CstRootNode,
    /// The key that the events are under. With none, they are at the top.
    under: Option<&'a str>,
    hooks: &'a Hooks,
}

/// Where a hook is written.
struct Place {
    /// The whole entry, if this is the only hook in it.
    node: CstNode,
    is_whole_entry: bool,
}

impl<'a> ByEvent<'a> {
    pub fn parse(text: &str, under: &'a str, hooks: &'a Hooks) -> anyhow::Result<Self> {
        let root = settings::parse(text, under)?;
        let list = Self { root, under: Some(under).filter(|it| !it.is_empty()), hooks };
        if let Some(events) = list.events() {
            for event in &hooks.events {
                expect(&events, event, "an array", |node| node.as_array().is_some())?;
            }
        }
        Ok(list)
    }

    fn events(&self) -> Option<CstObject> {
        let top = self.root.object_value()?;
        self.under.map_or(Some(top.clone()), |under| top.object_value(under))
    }

    fn placed(&self) -> Vec<(Handler, Place)> {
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
                    let (event, position) = (event.clone(), found.len());
                    let handler = Handler { event, index, strings, keys, position };
                    found.push((handler, Place { node, is_whole_entry }));
                }
            }
        }
        found
    }

    fn place_of(&self, handler: &Handler) -> Option<Place> {
        self.placed().into_iter().nth(handler.position).map(|(_, place)| place)
    }
}

impl HookList for ByEvent<'_> {
    fn handlers(&self) -> Vec<Handler> {
        self.placed().into_iter().map(|(handler, _)| handler).collect()
    }

    fn append(&mut self, event: &str, entry: Value) {
        let top = self.root.object_value_or_set();
        let base = self.hooks.base.as_ref().map(|base| base.fill(&[]));
        for (key, value) in base.iter().filter_map(Value::as_object).flatten() {
            if top.get(key).is_none() {
                top.append(key, input(value.clone()));
            }
        }
        let events = self.under.map_or(top.clone(), |under| top.object_value_or_set(under));
        events.array_value_or_set(event).append(input(entry));
    }

    fn replace(&mut self, handler: &Handler, entry: Value) {
        let Some(place) = self.place_of(handler) else { return };
        match self.events().and_then(|events| events.array_value(&handler.event)) {
            Some(entries) if place.is_whole_entry => {
                drop(entries.insert(handler.index, input(entry)))
            }
            _ => self.append(&handler.event, entry),
        }
        place.node.remove();
    }

    fn remove(&mut self, handler: &Handler, original: &Value) {
        let Some(place) = self.place_of(handler) else { return };
        place.node.remove();
        let had_events = self.under.map_or(Some(original), |under| original.get(under));
        let is_unused = |array: CstArray| array.elements().is_empty() && !has_comment(array.into());
        let property = self.events().and_then(|events| events.get(&handler.event));
        if had_events.and_then(|events| events.get(&handler.event)).is_none()
            && let Some(property) = property.filter(|it| it.array_value().is_some_and(is_unused))
        {
            property.remove();
        }
        if had_events.is_none()
            && self.events().is_some_and(is_empty)
            && let Some(property) = self.root.object_value().and_then(|top| top.get(self.under?))
        {
            property.remove();
        }
    }

    fn is_bare(&self) -> bool {
        let base = self.hooks.base.as_ref().map(|base| base.fill(&[])).unwrap_or_default();
        let top = self.root.to_serde_value().unwrap_or_default();
        let mut entries = top.as_object().into_iter().flatten();
        entries.all(|(key, value)| base.get(key) == Some(value))
            && !has_comment(self.root.clone().into())
    }

    fn text(&self) -> String {
        self.root.to_string()
    }
}

fn values(node: &CstNode) -> Vec<CstNode> {
    node.as_object().iter().flat_map(CstObject::properties).filter_map(|it| it.value()).collect()
}
