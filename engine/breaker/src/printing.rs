//! Telling an edit that only adds printing from one that changes what the code does.

use crate::settings::CodeLists;

/// What is left of `text` without its calls of `$print_calls`, or `None` if it has none. With
/// `keeps_arguments`, a call gives way to what it prints, as if it had been put around that.
pub fn without_printing(text: &str, keeps_arguments: bool, lists: &CodeLists) -> Option<String> {
    let (mut rest, mut left, mut is_found) = (text, String::new(), false);
    while let Some(first) = rest.chars().next() {
        let length = rest.find(|it| !is_in_name(it)).unwrap_or(rest.len());
        let (name, after) = rest.split_at(length.max(first.len_utf8()));
        let is_print = length > 0 && lists.print_calls.matches(name);
        let starts_line = || left.rsplit('\n').next().is_some_and(|it| it.trim().is_empty());
        let call = is_print.then(|| match after.trim_start_matches(' ').strip_prefix('(') {
            Some(inside) => in_parentheses(inside),
            None => starts_line().then(|| to_end_of_statement(after))?,
        });
        is_found |= matches!(call, Some(Some(_)));
        rest = match call.flatten() {
            Some((arguments, after)) if keeps_arguments => {
                left.push_str(arguments.trim_start_matches('&'));
                after
            }
            Some((_, after)) => after.strip_prefix(';').unwrap_or(after),
            None => {
                left.push_str(name);
                after
            }
        };
    }
    is_found.then_some(left)
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || "_.:!$".contains(character)
}

/// The characters of `text` that are outside its strings, with their positions.
fn unquoted(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut quote, mut is_escaped) = (None, false);
    text.char_indices().filter(move |(_, character)| {
        let was_outside = quote.is_none();
        match (quote, *character) {
            _ if std::mem::take(&mut is_escaped) => return false,
            (_, '\\') => is_escaped = true,
            (None, '"' | '\'' | '`') => quote = Some(*character),
            (Some(open), close) if open == close => quote = None,
            _ => {}
        }
        was_outside
    })
}

/// What comes before the parenthesis that closes an open one, and what comes after it.
fn in_parentheses(text: &str) -> Option<(&str, &str)> {
    let mut depth = 1;
    let (end, _) = unquoted(text).find(|(_, character)| {
        depth += i32::from(*character == '(') - i32::from(*character == ')');
        depth == 0
    })?;
    Some((text.get(..end)?, text.get(end + 1..)?))
}

/// The same for a statement such as `puts x`. An assignment, or output that goes to a file or a
/// pipe, is none.
fn to_end_of_statement(text: &str) -> Option<(&str, &str)> {
    let end = unquoted(text).find(|(_, it)| matches!(it, '\n' | ';'));
    let (arguments, after) = text.split_at(end.map_or(text.len(), |(at, _)| at));
    let bare: String = unquoted(arguments).map(|(_, it)| it).collect();
    let is_sent = bare.contains(" | ") || bare.contains(" >") && !bare.contains(">&2");
    let is_assigned = bare.split_whitespace().next().is_some_and(|it| it.ends_with('='));
    (arguments.starts_with(' ') && !is_sent && !is_assigned).then_some((arguments, after))
}
