//! Sets or removes one key of a policy file, and leaves every other byte as it is.
//!
//! No parser keeps all of a file's layout. So the few places where the key could go are tried in
//! turn, and the first text that reads back as intended is taken.

use itertools::Itertools;
use serde_json::{Map, Value, json};
use tg_policy::document::{Document, Format};
use tg_policy::problem::Mark;

use crate::inline;

/// Whether `after` says what `before` does, but for the key at `keys`, which is `value` or gone.
pub fn only_sets(
    before: &str,
    after: &str,
    format: Format,
    keys: &[&str],
    value: Option<&Value>,
) -> bool {
    let mut problems = Vec::new();
    let [mut wanted, mut found] =
        [before, after].map(|text| Document::parse(text, format, 0, &mut problems).table);
    let had = [take(&mut wanted, keys), take(&mut found, keys)];
    problems.is_empty() && matches!(&had, [_, now] if now.as_ref() == value) && found == wanted
}

/// Takes the value at `keys` out of `table`, with the tables that this leaves empty.
fn take(table: &mut Map<String, Value>, keys: &[&str]) -> Option<Value> {
    let (first, rest) = keys.split_first()?;
    if rest.is_empty() {
        return table.shift_remove(*first);
    }
    let inner = table.get_mut(*first)?;
    let taken = inner.as_object_mut().and_then(|inner| take(inner, rest));
    if inner.is_null() || inner.as_object().is_some_and(Map::is_empty) {
        table.shift_remove(*first);
    }
    taken
}

/// `text` with `word` at `keys`, or `None` if its layout has no safe place for that.
pub fn set(text: &str, format: Format, keys: &[&str], word: &str) -> Option<String> {
    let (file, value) = (File::new(text, format), json!(word));
    let depth = (0..=keys.len()).rfind(|depth| file.get(keys, *depth).is_some()).unwrap_or(0);
    let (found, missing) = keys.split_at(depth);
    let place = file.span(found, &Mark::Value);
    let mut changes = Vec::new();
    if missing.is_empty() {
        changes.push((place, value.to_string()));
    } else if depth > 0 && text.get(place.start..)?.starts_with('{') {
        let (inside, entry) = (place.start + 1, file.entry(missing, &value, None));
        changes.extend([" ", ","].map(|end| (inside..inside, format!(" {entry}{end}"))));
    } else {
        let lines = file.new_lines(keys, depth, &value).into_iter();
        changes.extend(lines.map(|(at, lines)| {
            let is_open = text.get(..at).is_some_and(|it| !it.is_empty() && !it.ends_with('\n'));
            (at..at, format!("{}{lines}\n", if is_open { "\n" } else { "" }))
        }));
    }
    file.first_sound(changes, keys, Some(&value))
}

/// `text` without the key at `keys`, if that has a line to itself. Tables that held only it go too.
pub fn remove(text: &str, format: Format, keys: &[&str]) -> Option<String> {
    let file = File::new(text, format);
    file.get(keys, keys.len())?;
    let end = file.line_end(file.span(keys, &Mark::Key).start);
    let changes = (1..=keys.len()).filter_map(|depth| {
        let start = file.line_start(file.span(keys.get(..depth)?, &Mark::Key).start);
        // A comment is the user's, and stays.
        text.get(start..end).filter(|lines| !lines.contains('#'))?;
        let above = text.get(..start)?;
        let gap = ["\n\r\n", "\n\n"].iter().find(|gap| above.ends_with(**gap));
        let is_last = text.get(end..)?.lines().next().is_none_or(str::is_empty);
        Some((start - gap.filter(|_| is_last).map_or(0, |gap| gap.len() - 1)..end, String::new()))
    });
    file.first_sound(changes, keys, None)
}

type Span = std::ops::Range<usize>;

struct File<'t> {
    text: &'t str,
    format: Format,
    document: Document,
}

impl<'t> File<'t> {
    fn new(text: &'t str, format: Format) -> Self {
        Self { text, format, document: Document::parse(text, format, 0, &mut Vec::new()) }
    }

    /// The value at the first `depth` of `keys`.
    fn get(&self, keys: &[&str], depth: usize) -> Option<&Value> {
        let (first, rest) = keys.get(..depth)?.split_first()?;
        rest.iter().try_fold(self.document.table.get(*first)?, |table, key| table.get(key))
    }

    fn span(&self, keys: &[&str], mark: &Mark) -> Span {
        self.document.spans.find(&keys.join("."), mark)
    }

    fn line_start(&self, at: usize) -> usize {
        self.text.get(..at).and_then(|head| head.rfind('\n')).map_or(0, |end| end + 1)
    }

    fn line_end(&self, at: usize) -> usize {
        let end = self.text.get(at..).and_then(|tail| tail.find('\n'));
        end.map_or(self.text.len(), |end| at + end + 1)
    }

    /// `keys` with `value`. YAML is a block if there is an `indent`, and else on one line.
    fn entry(&self, keys: &[&str], value: &Value, indent: Option<usize>) -> String {
        let Some((first, rest)) = keys.split_first() else { return value.to_string() };
        let key = inline::key(first);
        match (self.format, indent) {
            (Format::Toml, _) => format!("{} = {value}", dotted(keys)),
            (_, None) if rest.is_empty() => format!("{key}: {value}"),
            (_, None) => format!("{key}: {{ {} }}", self.entry(rest, value, None)),
            (_, Some(indent)) if rest.is_empty() => format!("{:indent$}{key}: {value}", ""),
            (_, Some(indent)) => {
                format!("{:indent$}{key}:\n{}", "", self.entry(rest, value, Some(indent + 2)))
            }
        }
    }

    /// Where whole lines could go, and those lines, given that the first `depth` of `keys` exist.
    fn new_lines(&self, keys: &[&str], depth: usize, value: &Value) -> Vec<(usize, String)> {
        let (found, missing) = keys.split_at(depth);
        let (key, end) = (self.span(found, &Mark::Key).start, self.text.len());
        let table = self.get(keys, depth).and_then(Value::as_object);
        let table = table.or((depth == 0).then_some(&self.document.table));
        let sibling = table.and_then(|table| table.keys().next());
        let sibling = sibling.map(|name| self.span(&[found, &[name]].concat(), &Mark::Key).start);
        let column = |at: usize| at - self.line_start(at);
        if self.format == Format::Yaml {
            let indent = sibling.map_or(if depth == 0 { 0 } else { column(key) + 2 }, column);
            let places = [(depth == 0).then_some(end), Some(self.line_end(key))];
            let places = places.into_iter().chain([sibling.map(|at| self.line_start(at))]);
            return places
                .flatten()
                .map(|at| (at, self.entry(missing, value, Some(indent))))
                .collect();
        }
        let (tables, last) = keys.split_at(keys.len().saturating_sub(1));
        let section = format!("\n[{}]\n{}", dotted(tables), self.entry(last, value, None));
        let dotted = (0..=depth).rev().filter_map(|skipped| {
            Some((self.line_end(key), self.entry(keys.get(skipped..)?, value, None)))
        });
        let mut all = Vec::from_iter(dotted);
        all.insert(if missing.len() > 1 { 0 } else { all.len() }, (end, section));
        all
    }

    fn first_sound(
        &self,
        changes: impl IntoIterator<Item = (Span, String)>,
        keys: &[&str],
        value: Option<&Value>,
    ) -> Option<String> {
        let newline = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let mut edited = changes.into_iter().filter_map(|(place, new)| {
            let (head, tail) = (self.text.get(..place.start)?, self.text.get(place.end..)?);
            Some([head, &new.replace('\n', newline), tail].concat())
        });
        edited.find(|edited| only_sets(self.text, edited, self.format, keys, value))
    }
}

fn dotted(keys: &[&str]) -> String {
    keys.iter().map(|key| inline::key(key)).join(".")
}

#[cfg(test)]
mod tests {
    use super::*;
    use Format::{Toml, Yaml};

    const KEYS: [&str; 3] = ["rules", "a", "mode"];

    #[test]
    fn a_key_that_is_set_and_removed_leaves_the_file_as_it_was() {
        for (format, text) in [
            (Toml, "# Ours.\r\nversion = 1\r\n"),
            (Toml, "[rules.b]\nmode = 'warn'\n"),
            (Toml, "[rules.a] # why\ndecision = 'ask'\n\n[limits]\n"),
            (Toml, "rules.a.decision = 'ask'\n"),
            (Toml, "[rules]\na.decision = 'ask'\n"),
            (Yaml, ""),
            (Yaml, "---\n# Ours.\nversion: 1\n"),
            (Yaml, "rules:\r\n    b:\r\n        mode: warn # why\r\nmode: warn\r\n"),
            (Yaml, "rules:\n  a: # why\n     reason: |\n       Text.\n"),
        ] {
            let edited = set(text, format, &KEYS, "off").expect(text);
            assert_eq!(remove(&edited, format, &KEYS).as_deref(), Some(text), "{edited}");
        }
    }

    #[test]
    fn a_value_and_a_table_on_one_line_are_edited_in_place() {
        for (format, text, expected) in [
            (Toml, "[rules.a]\nmode  =  'warn' # why", "[rules.a]\nmode  =  \"off\" # why"),
            (Toml, "rules = { b = {} }", "rules = { a.mode = \"off\", b = {} }"),
            (Toml, "[rules.a]", "[rules.a]\nmode = \"off\"\n"),
            (Yaml, "rules: {}", "rules: { a: { mode: \"off\" } }"),
            (Yaml, "rules:\n  a: { mode: 'warn' }", "rules:\n  a: { mode: \"off\" }"),
            (Yaml, "rules:\nmode: warn\n", "rules:\n  a:\n    mode: \"off\"\nmode: warn\n"),
        ] {
            assert_eq!(set(text, format, &KEYS, "off").as_deref(), Some(expected));
        }
        assert_eq!(set("[rules", Toml, &KEYS, "off"), None);
        assert_eq!(remove("[rules.a]\nmode = 'off' # why\n", Toml, &KEYS), None);
    }
}
