//! Whether a statement touches only some rows.

use super::tokens::{HOLE, Kind, Token};

/// How far into a condition's parentheses a tautology is looked for.
const MAX_LEVELS: usize = 16;

pub(super) fn is_bounded(tokens: &[Token]) -> bool {
    let depth = tokens.first().map_or(0, |first| first.depth);
    let own = |words: &'static [&str]| move |token: &Token| token.depth == depth && token.is(words);
    let limited = tokens.windows(2).any(|pair| {
        matches!(pair, [word, count] if own(&["limit", "top"])(word)
            && (count.is(&["("]) || number(count).is_some() || count.text.contains(HOLE)))
    });
    let condition = tokens
        .split(own(&["where"]))
        .nth(1)
        .and_then(|rest| rest.split(own(&["returning", "order", "group", "limit"])).next());
    limited || condition.is_some_and(|condition| !always_true(condition, depth, MAX_LEVELS))
}

fn always_true(condition: &[Token], depth: u32, levels: usize) -> bool {
    let at = |word: &'static str| move |token: &Token| token.depth == depth && token.is(&[word]);
    condition.split(at("or")).any(|alternative| {
        alternative.split(at("and")).all(|term| match term {
            [open, inner @ .., _] if open.is(&["("]) && inner.iter().all(|t| t.depth > depth) => {
                levels > 0 && always_true(inner, depth + 1, levels - 1)
            }
            [value] => value.is(&["true"]) || number(value).is_some_and(|number| number != 0),
            [not, value] => not.is(&["not"]) && value.is(&["false", "0"]),
            [left, operator, right] => holds(left, operator, right),
            _ => false,
        })
    })
}

fn number(token: &Token) -> Option<u64> {
    token.text.parse().ok().filter(|_| token.kind == Kind::Word)
}

fn holds(left: &Token, operator: &Token, right: &Token) -> bool {
    if operator.is(&["like", "ilike"]) {
        return right.text == "%";
    }
    let known = !left.text.contains(HOLE) && !right.text.contains(HOLE) && left.kind == right.kind;
    let order = match (number(left), number(right)) {
        (Some(left), Some(right)) => left.cmp(&right),
        _ if known && (left.kind == Kind::Text || left.text == right.text) => {
            left.text.cmp(right.text)
        }
        _ => return false,
    };
    operator.is(match order {
        std::cmp::Ordering::Less => &["<", "<=", "<>", "!="],
        std::cmp::Ordering::Equal => &["=", "==", "<=", ">=", "is"],
        std::cmp::Ordering::Greater => &[">", ">=", "<>", "!="],
    })
}
