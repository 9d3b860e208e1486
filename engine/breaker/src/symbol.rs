//! The definition that a line is in, told by indentation. A parser would cost the hook too much.

use crate::settings::CodeLists;

/// The name of the nearest definition that holds line `at`, or that the line starts.
pub fn around<'l>(lines: &[&'l str], at: usize, lists: &CodeLists) -> Option<&'l str> {
    let mut depth = usize::MAX;
    for line in lines.iter().take(at + 1).rev() {
        let code = line.trim_start();
        let indent = line.len() - code.len();
        // The `) {` that ends a long signature stands as deep as its first line.
        if indent >= depth || !code.starts_with(is_in_name) {
            continue;
        }
        depth = indent;
        if let Some(name) = defined(code.trim_end(), &lists.definition_words, &lists.control_words)
        {
            return Some(name);
        }
    }
    None
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

fn words(code: &str) -> impl DoubleEndedIterator<Item = &str> {
    code.split(|it| !is_in_name(it)).filter(|word| !word.is_empty())
}

fn defined<'l>(code: &'l str, defining: &[String], control: &[String]) -> Option<&'l str> {
    let is_among = |list: &[String], word: &str| list.iter().any(|entry| entry == word);
    if is_among(control, words(code).next()?) {
        return None;
    }
    // What stands before the parameters, less a `pub(crate)` or a receiver.
    let head = code.split(['{', '=', '"', '\'', '.']).next()?;
    let outside = head.split('(').enumerate().filter_map(|(at, part)| match at {
        0 => Some(part),
        _ => Some(part.split_once(')')?.1),
    });
    let mut named = outside.flat_map(words).skip_while(|word| !is_among(defining, word));
    if let Some(name) = named.nth(1) {
        return Some(name);
    }
    let (before, after) =
        code.split_once('=').filter(|(before, _)| !before.contains('(')).unwrap_or(("", code));
    if !before.is_empty() {
        let is_function =
            after.contains("=>") || words(after).take(2).any(|word| is_among(defining, word));
        let is_callback = after.split('(').next().is_some_and(|callee| callee.contains('.'));
        return words(before.split(':').next()?)
            .next_back()
            .filter(|_| is_function && !is_callback);
    }
    let (name, _) = head.split_once('(').filter(|_| code.ends_with('{') && !code.contains("=>"))?;
    words(
        name.split('<')
            .next_back()
            .filter(|it| it.contains(' '))
            .unwrap_or(name.split('<').next()?),
    )
    .next_back()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn definitions_are_told_from_statements() {
        let list = |words: &'static str| words.split(' ').map(String::from).collect::<Vec<_>>();
        let (defining, control) = (list("fn def func function class"), list("if for return"));
        for (code, name) in [
            ("pub(crate) fn total<T>(items: &[T]) -> u32 {", Some("total")),
            ("async def total(self):", Some("total")),
            ("func (c *Cart) Total(n int) int {", Some("Total")),
            ("export default function total(items) {", Some("total")),
            ("export const total = async (items) => {", Some("total")),
            ("public List<Item> total(int n) {", Some("total")),
            ("total(items: Item[]): number {", Some("total")),
            ("if (items.length) {", None),
            ("items.forEach((item) => {", None),
            ("const sum = items.map((it) => it.price);", None),
            ("total(items);", None),
        ] {
            assert_eq!(defined(code, &defining, &control), name, "{code}");
        }
    }
}
