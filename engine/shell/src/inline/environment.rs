//! The environment as a whole: its names, its values, and loops over them.

use super::Reader;
use super::value::{Value, WHOLE};
use crate::Dialect::Perl;
use crate::scan::{is_name, variable};

/// The variable that stands for the values which a loop picks out of it by a condition.
const CHOSEN: &str = "ENVIRON_CHOSEN";
/// Holds one of those two during a loop. No script can spell this name.
const VISITED: &str = "-visited";

/// What a call gives if it only lists the environment's names or values.
pub(super) fn listing(
    receiver: Option<&Value>,
    name: &str,
    first: Option<&Value>,
) -> Option<Value> {
    let subject = receiver.filter(|owner| !matches!(owner, Value::Name(_))).or(first)?;
    match (subject, name) {
        (Value::Environment, "keys" | "sorted" | "list") => Some(Value::EnvironmentNames),
        (Value::Environment, "items" | "entries" | "values") => Some(Value::EnvironmentValues),
        (Value::EnvironmentNames | Value::EnvironmentValues, "sort" | "sorted" | "list") => {
            Some(subject.clone())
        }
        _ => None,
    }
}

impl Reader<'_> {
    /// If a loop is over the environment, notes that, and returns what its last variable holds.
    pub(super) fn enter_walk(&mut self, items: &Value) -> Option<Value> {
        let has_values = match items {
            Value::EnvironmentNames => false,
            Value::EnvironmentValues => true,
            Value::Environment => self.language == Perl,
            _ => return None,
        };
        self.walks += 1;
        Some(if has_values { self.unnamed_variable() } else { Value::unknown([]) })
    }

    /// Says what the loop that began at `start` visits, which only its whole body can tell.
    pub(super) fn leave_walk(&mut self, start: usize) {
        self.walks -= 1;
        let source = self.scan.since(start);
        let mut words = source.split(|c| !is_name(c) && c != '&');
        let chooses = words.any(|word| ["if", "unless", "and", "&&"].contains(&word));
        let visited = variable(if chooses { CHOSEN } else { WHOLE });
        self.assign(start, VISITED, Value::Word(vec![visited]), false);
    }

    /// One variable of unknown name is not the whole environment, unless a loop visits each.
    pub(super) fn unnamed_variable(&self) -> Value {
        if self.walks == 0 { Value::unknown([]) } else { Value::local(VISITED) }
    }
}
