//! Another result, in the shape that the harness gave the first.

use std::cell::OnceCell;

use serde_json::Value;

use super::field::Scope;
use super::incoming::HarnessEvent;
use super::json::MAX_BYTES;
use crate::protocol::table::tools::Tool;
use crate::protocol::table::{Field, Spill};

/// What the model gets in the place of a result.
pub struct Replacement {
    pub text: String,
    /// The same, in the result's own shape.
    pub shape: Value,
}

impl Replacement {
    /// The same with `lines` added to the number at the JSON pointer `at`.
    pub fn skipping(mut self, lines: u64, at: &str) -> Option<Self> {
        let first = self.shape.pointer_mut(at)?;
        *first = first.as_u64()?.checked_add(lines)?.into();
        Some(self)
    }
}

/// Where a result's text is in its payload.
#[derive(Default)]
pub struct ResultFields<'p> {
    /// The strings that make up the text.
    pub texts: Vec<&'p str>,
    /// The value that holds them, if the harness wants it back.
    pub shape: Option<&'p Value>,
    /// The values which say that the harness has cut the result short, and where the whole is.
    pub spill: Vec<&'p Value>,
    /// How much of the result the harness shows, if that is only its start.
    pub shown_bytes: Option<usize>,
    /// The address of each text and its index, sorted. A listing has thousands.
    places: OnceCell<Vec<(*const u8, usize)>>,
}

impl<'p> ResultFields<'p> {
    /// The texts in the payload, which are at `usual` unless `tool` says otherwise. `is_command` is
    /// whether a shell made the result.
    pub fn find(
        occasion: &HarnessEvent,
        tool: Option<&Tool>,
        usual: &Field,
        is_command: bool,
        scope: Scope<'p>,
    ) -> Self {
        let row = &occasion.row;
        let texts = scope.texts(tool.and_then(|tool| tool.result.as_ref()).unwrap_or(usual));
        // Any other tool could name a file of its own choosing.
        let spilt = row.spill.as_ref().filter(|spill| is_command && scope.has(&spill.file));
        let to_spill = row.spill.as_ref().filter(|spill| {
            let most = tool.and_then(|tool| tool.spills_past_chars).or(spill.past_chars);
            let mut characters = texts.iter().flat_map(|text| text.chars());
            most.is_some_and(|most| characters.nth(most as usize).is_some())
        });
        let preview = |spill: &Spill| {
            let (most, text) = (spill.shown_bytes as usize, texts.first().unwrap_or(&""));
            let line_end = text.get(..text.floor_char_boundary(most)).and_then(|it| it.rfind('\n'));
            line_end.filter(|end| *end > most / 2).unwrap_or(most)
        };
        Self {
            shape: scope.values(&row.shape).first().copied(),
            spill: Vec::from_iter(
                spilt.iter().flat_map(|it| [&it.file, &it.also]).flat_map(|it| scope.values(it)),
            ),
            shown_bytes: spilt.or(to_spill).map(preview),
            texts,
            places: OnceCell::new(),
        }
    }

    /// The whole text, which is in a file if the harness has cut it short.
    pub fn text(&mut self) -> String {
        let whole = || {
            let path = self.spill.first()?.as_str()?;
            std::fs::metadata(path)
                .ok()
                .filter(|it| it.is_file() && it.len() <= MAX_BYTES as u64)?;
            Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned())
        };
        whole().unwrap_or_else(|| {
            // With only a part at hand, the harness's own pointer to the whole must stay.
            self.spill.clear();
            self.texts.join("\n")
        })
    }

    /// `text` in the place of the first text, and the others empty.
    pub fn replaced_by(&self, text: &str) -> Replacement {
        let shape = self.shape.and_then(|shape| self.rebuilt(shape, &[text], &self.spill));
        Replacement { shape: shape.unwrap_or_default(), text: text.to_owned() }
    }

    /// Each of `parts` in the place of its text.
    pub fn with_parts(&self, parts: &[String]) -> Replacement {
        let parts: Vec<_> = parts.iter().map(String::as_str).collect();
        match self.shape.map(|shape| self.rebuilt(shape, &parts, &[])) {
            Some(shape) => Replacement { shape: shape.unwrap_or_default(), text: String::new() },
            None => Replacement { text: parts.join("\n"), shape: Value::Null },
        }
    }

    /// `value` with its texts replaced by `parts`, or emptied if those run out. An array loses the elements whose text is gone, since models
    /// refuse an empty block.
    fn rebuilt(&self, value: &Value, parts: &[&str], dropped: &[&Value]) -> Option<Value> {
        let child = |value: &Value| self.rebuilt(value, parts, dropped);
        Some(match value {
            _ if dropped.iter().any(|it| std::ptr::eq(*it, value)) => return None,
            Value::String(text) => self
                .index_of(text)
                .map_or(text.as_str(), |index| parts.get(index).unwrap_or(&""))
                .into(),
            Value::Object(object) => {
                object.iter().filter_map(|(key, it)| Some((key.clone(), child(it)?))).collect()
            }
            Value::Array(items) => {
                let rebuilt = items.iter().filter_map(|item| Some((item, child(item)?)));
                rebuilt.filter(|(old, new)| !is_emptied(old, new)).map(|(_, new)| new).collect()
            }
            other => other.clone(),
        })
    }

    fn index_of(&self, text: &str) -> Option<usize> {
        let places = self.places.get_or_init(|| {
            let mut places: Vec<_> = self.texts.iter().map(|it| it.as_ptr()).zip(0..).collect();
            places.sort_unstable();
            places
        });
        let at = places.binary_search_by_key(&text.as_ptr(), |(place, _)| *place).ok()?;
        Some(places.get(at)?.1)
    }
}

fn is_emptied(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::String(old), Value::String(new)) => new.is_empty() && !old.is_empty(),
        (Value::Object(old), Value::Object(new)) => {
            old.iter().any(|(key, old)| new.get(key).is_some_and(|new| is_emptied(old, new)))
        }
        _ => false,
    }
}
