//! The part of a file that a program such as `head`, `tail` or `sed -n` selects.

use super::step::Step;
use crate::call::Range;

/// `None` is the whole file.
pub fn of(step: Step<'_>) -> Option<Range> {
    let effect = step.effect;
    if !effect.addresses.is_empty() {
        return Some(addressed(&step.texts(&effect.addresses).join(";")).unwrap_or(Range::Other));
    }
    if let Some(bytes) = step.texts(&effect.bytes).pop() {
        // `tail -c +5` and `head -c -5` leave out five bytes and print the rest.
        let is_open = bytes.starts_with(if effect.from_end { '+' } else { '-' });
        return (!is_open).then(|| count(&bytes).map_or(Range::Other, Range::Bytes));
    }
    let lines =
        step.texts(&effect.lines).pop().or(effect.default_lines.map(|lines| lines.to_string()))?;
    Some(match (count(&lines), effect.from_end) {
        (None, _) => Range::Other,
        (Some(first), true) if lines.starts_with('+') => {
            Range::Lines { skip: first.saturating_sub(1), count: None }
        }
        (Some(count), true) => Range::LastLines(count),
        (Some(_), false) if lines.starts_with('-') => return None,
        (Some(count), false) => Range::Lines { skip: 0, count: Some(count) },
    })
}

fn count(text: &str) -> Option<u64> {
    let text = text.trim_start_matches(['+', '-']);
    let digits = text.trim_end_matches(char::is_alphabetic);
    let power = match text.get(digits.len()..)?.chars().next() {
        None => 0,
        Some('k' | 'K') => 10,
        Some('m' | 'M') => 20,
        Some(_) => 30,
    };
    Some(digits.parse::<u64>().ok()?.saturating_mul(1 << power))
}

/// The lines that a script of `p` commands on line numbers prints. Several ranges count as one of
/// the same length.
fn addressed(script: &str) -> Option<Range> {
    let (mut skip, mut total) = (u64::MAX, Some(0_u64));
    let commands = script.split([';', '\n']).map(str::trim);
    for command in commands.filter(|command| !command.is_empty() && !command.ends_with('q')) {
        let address = command.strip_suffix('p')?.trim();
        let alone = (address, if address.is_empty() { "$" } else { address });
        let (first, last) = address.split_once(',').unwrap_or(alone);
        let first: u64 = if first.is_empty() { 1 } else { first.trim().parse().ok()? };
        let lines = match last.trim() {
            "$" => None,
            more if more.starts_with('+') => Some(count(more)?.saturating_add(1)),
            last => Some(count(last)?.saturating_sub(first).saturating_add(1)),
        };
        skip = skip.min(first.saturating_sub(1));
        total = total.zip(lines).map(|(total, lines)| total.saturating_add(lines));
    }
    Some(Range::Lines { skip, count: total })
}
