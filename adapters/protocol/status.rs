//! How a call ended. Most harnesses give an exit code only as words in the result.

use tg_judge::{Call, ToolStatus};

use super::field::Scope;
use crate::protocol::table::EventRow;

/// How far from the end of a result its exit code is looked for.
const END_BYTES: usize = 160;

pub fn read(row: &EventRow, call: &Call, is_command: bool, scope: Scope) -> ToolStatus {
    let (ending, text) = (&row.outcome, call.text.as_deref().unwrap_or_default());
    let as_field = || scope.values(&ending.code).first()?.as_i64()?.try_into().ok();
    let at_start = || leading_number(text.strip_prefix(ending.code_at_start.as_ref()?)?);
    let at_end = || {
        let end = text.get(text.ceil_char_boundary(text.len().saturating_sub(END_BYTES))..)?;
        leading_number(end.rsplit_once(ending.code_at_end.as_ref()?)?.1)
    };
    let exit_code = is_command.then(|| as_field().or_else(at_start).or_else(at_end)).flatten();
    ToolStatus {
        failed: exit_code.map(|code| code != 0).or(ending.failed),
        exit_code,
        is_unfinished: ending.unfinished,
        // Where the answer is the result's own shape, none can be made of a payload that lacks it.
        is_replaceable: row.replace.is_some()
            && (row.shape.0.is_empty() || !scope.values(&row.shape).is_empty()),
    }
}

fn leading_number(text: &str) -> Option<i32> {
    text.trim_start().split(|it: char| !it.is_ascii_digit() && it != '-').next()?.parse().ok()
}
