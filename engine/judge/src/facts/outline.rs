//! The facts that help an agent to read a large file in parts.

use tg_base::{paths, text};
use tg_policy::Fact;
use tg_prune::{Source, Symbol};

use super::{Subject, Value};

/// Parsing a larger file would keep the agent waiting.
const MAX_BYTES: u64 = 2 << 20;

impl<'s> Subject<'s> {
    pub(super) fn outline_fact(&self, fact: Fact, path: &str, bytes: u64) -> Option<Value<'s>> {
        let whole = self.disk.head(path, MAX_BYTES).filter(|_| bytes <= MAX_BYTES)?;
        let text = Some(text::decode_lossy(&whole)).filter(|text| !text.contains('\0'))?;
        if fact == Fact::FileLines {
            return Some(Value::Number(text.lines().count() as u64));
        }
        let symbols = Source::new(paths::name(path), &text).ok()?.symbols();
        let most = self.policy.limit("outline_entries").filter(|most| *most >= 1.0)? as usize;
        // The longest of each run of definitions stands for the run, so that no part is left out.
        let runs = symbols.chunks(symbols.len().div_ceil(most).max(1));
        let chosen = runs.filter_map(|run| run.iter().rev().max_by_key(|it| it.end_line - it.line));
        let entries: Vec<_> = chosen
            .map(|Symbol { line, end_line, name, .. }| format!("{line}-{end_line} {name}"))
            .collect();
        (!entries.is_empty()).then(|| Value::one(entries.join("\n")))
    }
}
