//! The facts of one part of a project that is scanned.

use tg_base::paths;
use tg_policy::{Fact, On};

use super::{Subject, Value};

impl<'s> Subject<'s> {
    /// `None` for a fact that the part has as any file does.
    pub(super) fn scan_fact(&self, fact: Fact) -> Option<Value<'s>> {
        if self.on != On::Scan {
            return None;
        }
        if fact == Fact::FileBeside {
            let above = paths::ancestors(paths::parent(&self.file()?.target.written)?);
            let inside = above.take_while(|it| paths::below(it, self.disk.project()).is_some());
            let names: Option<Vec<_>> = inside.map(|directory| self.files_in(directory)).collect();
            return Some(names.map_or(Value::Unknown, |it| Value::many(it.into_iter().flatten())));
        }
        self.scanned(fact).map(|value| Value::stated(fact, value))
    }

    /// The value of `fact` that the part came with.
    pub(super) fn scanned(&self, fact: Fact) -> Option<&'s serde_json::Value> {
        let part = self.call.scanned.get(self.file()?.staged?)?;
        part.facts.iter().find(|(known, _)| *known == fact).map(|(_, value)| value)
    }
}
