//! Takes entries out of a store's text, so that its other entries and its comments stay as written.

use std::ops::Range;

use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, Scanner, ScannerOptions, ast, common::Ranged};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::ITEMS;
use crate::context::save::Unchanged;

/// A store's new text, and the entries that left it, each as plain JSON.
pub struct Spliced {
    pub text: String,
    pub removed: Vec<String>,
}

/// `text` with only the entries for which `kept` is true, and with `added` after them.
pub fn splice(text: &str, kept: &[bool], added: &[Value]) -> Result<Spliced, Unchanged> {
    let parsed =
        jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &ParseOptions::default())?;
    let store = parsed.value.as_ref().and_then(ast::Value::as_object);
    let items =
        store.and_then(|store| store.properties.iter().rfind(|it| it.name.as_str() == ITEMS));
    let items =
        items.and_then(|it| it.value.as_array()).filter(|it| it.elements.len() == kept.len());
    let items = items.ok_or(Unchanged::OtherEntries)?;
    let slice = |range: Range<usize>| text.get(range).unwrap_or_default();

    let mut from = items.range.start + 1;
    let mut new = Spliced { text: slice(0..from).to_owned(), removed: Vec::new() };
    // Each comma goes right after the last entry that was written, ahead of any comment.
    let (mut last_end, mut indent) = (None, "");
    let mut push = |text: &mut String, gap: &str, entry: &str| {
        last_end.into_iter().for_each(|end| text.insert(end, ','));
        text.extend([gap, entry]);
        last_end = Some(text.len());
    };
    for (element, is_kept) in items.elements.iter().zip(kept) {
        let (gap, entry) = (slice(from..element.start()), slice(element.start()..element.end()));
        indent = gap.get(gap.trim_end().len()..).unwrap_or_default();
        let gap = without_comma(gap);
        from = element.end();
        if *is_kept {
            push(&mut new.text, &gap, entry);
            continue;
        }
        if !gap.trim().is_empty() {
            new.text.push_str(&gap);
        }
        let is_plain = serde_json::from_str::<IgnoredAny>(entry).is_ok();
        new.removed.push(if is_plain {
            entry.to_owned()
        } else {
            Value::from(element.clone()).to_string()
        });
    }
    added.iter().for_each(|entry| push(&mut new.text, indent, &entry.to_string()));
    let end = items.range.end - 1;
    new.text.extend([&without_comma(slice(from..end)), slice(end..text.len())]);
    Ok(new)
}

/// The space and comments between two entries.
fn without_comma(gap: &str) -> String {
    let mut scanner = Scanner::new(gap, &ScannerOptions::default());
    let mut rest = gap.to_owned();
    while let Ok(Some(token)) = scanner.scan() {
        if token == Token::Comma {
            rest.remove(scanner.token_start());
            break;
        }
    }
    rest
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn comments_and_spelling_stay() {
        let text = "{\"v\": 1.0, \"items\": [\r\n {\"a\": 1}, // one, two\r\n {\"b\": 1e3},\r\n {\"c\": 3,},\r\n]}";
        let spliced = splice(text, &[false, true, false], &[json!({"d": 4})]).unwrap();
        assert_eq!(
            spliced.text,
            "{\"v\": 1.0, \"items\": [ // one, two\r\n {\"b\": 1e3},\r\n {\"d\":4}\r\n]}"
        );
        assert_eq!(spliced.removed, ["{\"a\": 1}", "{\"c\":3}"]);
    }

    #[test]
    fn every_choice_of_entries_gives_sound_json() {
        let text = "{\"items\": [/* a */ 0 /* , */, // b\n 1\n , 2, // c\n 3, ]}";
        for choice in 0..16 {
            let kept = [0, 1, 2, 3].map(|bit| choice >> bit & 1 == 1);
            let spliced = splice(text, &kept, &[json!(4)]).unwrap();
            let file = tg_policy::layers::older::JsonFile::parse(Ok(spliced.text.into_bytes()));
            let expected = Vec::from_iter((0..5).filter(|bit| (choice | 16) >> bit & 1 == 1));
            assert_eq!(file.value, json!({ "items": expected }));
        }
    }
}
