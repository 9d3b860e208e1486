//! Parses only the wanted fields of a log's record.
//!
//! Nearly all of a log is tool output and prose. Passing over it still checks its syntax, but keeps
//! nothing of it in memory, and forgives half a character in it.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::context::layout::{self, Condition};

/// A tree of keys. All that is below a leaf is wanted.
#[derive(Debug, Default)]
pub struct Wanted {
    is_whole: bool,
    fields: BTreeMap<String, Self>,
}

impl Wanted {
    pub fn new<'p>(pointers: impl IntoIterator<Item = &'p String>) -> Self {
        let mut root = Self::default();
        for pointer in pointers {
            let keys = pointer.split('/').skip(1).map(str::to_owned);
            keys.fold(&mut root, |above, key| above.fields.entry(key).or_default()).is_whole = true;
        }
        root
    }

    /// The wanted part of `line`, if that is one JSON object.
    pub fn parse(&self, line: &[u8]) -> Option<Value> {
        let mut deserializer = serde_json::Deserializer::from_slice(line);
        let record = self.deserialize(&mut deserializer).ok().filter(Value::is_object)?;
        deserializer.end().ok().map(|()| record)
    }
}

/// The field of `record` at `pointer`, unless it is null. No key of a table needs escaping.
pub fn field<'r>(record: &'r Value, pointer: &str) -> Option<&'r Value> {
    let mut keys = pointer.split('/').skip(1);
    keys.try_fold(record, |value, key| value.get(key)).filter(|value| !value.is_null())
}

pub fn holds(condition: &Condition, record: &Value) -> bool {
    layout::holds(condition, |pointer| {
        field(record, pointer).map(|value| match value {
            Value::String(text) => text.as_str(),
            Value::Bool(true) => "true",
            Value::Bool(false) => "false",
            _ => "*",
        })
    })
}

impl<'de> DeserializeSeed<'de> for &Wanted {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        if self.is_whole {
            Value::deserialize(deserializer)
        } else {
            deserializer.deserialize_any(self)
        }
    }
}

/// Where a table is expected, any other value has none of its fields.
macro_rules! has_no_fields {
    ($($method:ident($($value:ty)?))*) => {
        $(fn $method<E>(self $(, _: $value)?) -> Result<Value, E> {
            Ok(Value::Null)
        })*
    };
}

impl<'de> Visitor<'de> for &Wanted {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut kept = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            match self.fields.get(&key) {
                Some(wanted) => _ = kept.insert(key, entries.next_value_seed(wanted)?),
                None => _ = entries.next_value::<IgnoredAny>()?,
            }
        }
        Ok(kept.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Value, A::Error> {
        IgnoredAny.visit_seq(items).map(|_| Value::Null)
    }

    has_no_fields!(visit_unit() visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str));
}
