//! Exceptions as text, added to a file without touching a byte that is already there.

use std::fmt::Write;

use itertools::Itertools;
use serde_json::{Map, Value, json};
use tg_base::text::{line_of, printable};
use tg_policy::Fact;
use tg_policy::compile::{day_of, today};
use tg_policy::document::{Document, Format};
use tg_policy::facts::Type;
use tg_policy::problem::Mark;

const KEY: &str = "exceptions";

/// Why nothing can be added to a file's text.
#[derive(Debug, thiserror::Error)]
pub enum TextError {
    #[error("line {0}: {1}")]
    Syntax(usize, String),
    #[error("nothing can be added safely to its layout; add this by hand:\n{0}")]
    Layout(String),
}

/// What the values of one fact must be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    /// This text.
    Is(String),
    /// This number, or true or false.
    Plain(Value),
    /// This directory, or a path in it.
    Below(String),
    /// All of these texts, and no other.
    Exactly(Vec<String>),
    /// The same, besides what these globs match.
    Besides(Vec<String>, Vec<String>),
}

impl Test {
    /// The texts that come from the call.
    pub fn texts(&self) -> &[String] {
        match self {
            Self::Is(text) | Self::Below(text) => std::slice::from_ref(text),
            Self::Exactly(texts) | Self::Besides(texts, _) => texts,
            Self::Plain(_) => &[],
        }
    }

    fn to_value(&self, fact: Fact) -> Value {
        let literal = |text: &String| json!({ "is": text.replace('$', "$$") });
        let set = |texts: &[String], globs: &[String]| {
            let all = Vec::from_iter(texts.iter().map(literal));
            let only = Vec::from_iter(all.iter().cloned().chain(globs.iter().map(|it| json!(it))));
            match (all.is_empty(), only.is_empty()) {
                (_, true) => json!({ "not": "*" }),
                (true, _) => json!({ "only": only }),
                _ => json!({ "all": all, "only": only }),
            }
        };
        match self {
            Self::Is(text) if matches!(fact.declaration().kind, Type::Word(_)) => json!(text),
            Self::Is(text) => literal(text),
            Self::Plain(value) => value.clone(),
            Self::Below(path) => {
                let escape = |it| ["\\".repeat("*?[]{}\\".contains(it).into()), String::from(it)];
                json!(String::from_iter(path.chars().flat_map(escape)).replace('$', "$$") + "/**")
            }
            Self::Exactly(texts) => set(texts, &[]),
            Self::Besides(texts, globs) => set(texts, globs),
        }
    }
}

/// An exception in which all that comes from the call is literal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exception {
    pub(super) rules: Vec<String>,
    pub(super) when: Vec<(Fact, Test)>,
    pub(super) reason: String,
    pub(super) expires: Option<String>,
}

impl Exception {
    /// What it says, as a parser gives it, with each fact under its dotted name.
    pub fn to_value(&self) -> Value {
        let when = self.when.iter().map(|(fact, it)| (fact.name().to_owned(), it.to_value(*fact)));
        let rule = if let [only] = self.rules.as_slice() { json!(only) } else { json!(self.rules) };
        let mut table = Map::new();
        table.insert("rule".to_owned(), rule);
        table.insert("when".to_owned(), when.collect());
        table.insert("reason".to_owned(), json!(self.reason));
        table.extend(self.expires.iter().map(|day| ("expires".to_owned(), json!(day))));
        table.into()
    }

    /// Whether `written` lifts the same for the same action, and has not expired.
    fn is_like(&self, written: &Value, format: Format) -> bool {
        let own = parse(&rendered(std::slice::from_ref(self), format), format).ok();
        let own = own.as_ref().and_then(|own| own.table.get(KEY)?.get(0));
        let last_day = written.get("expires").and_then(Value::as_str).and_then(day_of);
        last_day.is_none_or(|day| day >= today())
            && own.is_some_and(|own| {
                ["rule", "when", "unless"].iter().all(|it| own.get(it) == written.get(it))
            })
    }

    /// As a TOML table, with a line for each test.
    fn toml(&self) -> String {
        let mut text = format!("[[{KEY}]]\n");
        for (key, value) in self.to_value().as_object().into_iter().flatten() {
            match value {
                Value::Object(tests) => tests.iter().for_each(|(fact, test)| {
                    _ = writeln!(text, "{key}.{}", entry(fact, test, Format::Toml));
                }),
                _ => _ = writeln!(text, "{}", entry(key, value, Format::Toml)),
            }
        }
        text
    }

    /// As an item of a YAML list, with no indentation.
    fn yaml(&self) -> String {
        // The library writes line breaks and invisible characters as they are. In quotes they
        // cannot run into the user's next lines, or hide from a reviewer.
        let texts = self
            .when
            .iter()
            .flat_map(|(_, test)| test.texts())
            .chain(&self.rules)
            .chain([&self.reason]);
        let is_plain = !texts.flat_map(|text| text.chars()).any(needs_escape);
        let value = self.to_value();
        let block = serde_yaml::to_string(&[&value]).ok().filter(|_| is_plain);
        block.unwrap_or_else(|| format!("- {}\n", inline(&value, Format::Yaml)))
    }
}

/// Whether `character` could end a line, or would not be seen.
fn needs_escape(character: char) -> bool {
    let plain = character.to_string();
    printable(&plain) != plain
        || matches!(character, '\u{2028}' | '\u{2029}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}')
}

/// `text` in the double quotes of TOML and YAML, with nothing in it that could end a line.
pub(super) fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\n' => quoted += "\\n",
            _ if needs_escape(character) => _ = write!(quoted, "\\u{:04X}", u32::from(character)),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

fn entry(key: &str, value: &Value, format: Format) -> String {
    let value = match value {
        Value::String(day) if key == "expires" => day.clone(),
        _ => inline(value, format),
    };
    format!("{key}{} {value}", if format == Format::Toml { " =" } else { ":" })
}

fn inline(value: &Value, format: Format) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(|item| inline(item, format)).join(", "))
        }
        Value::Object(table) => {
            format!(
                "{{ {} }}",
                table.iter().map(|(key, value)| entry(key, value, format)).join(", ")
            )
        }
        other => quoted(other.as_str().unwrap_or_default()),
    }
}

/// `exceptions` as a file of their own.
pub fn rendered(exceptions: &[Exception], format: Format) -> String {
    match format {
        Format::Toml => exceptions.iter().map(Exception::toml).join("\n"),
        Format::Yaml => format!("{KEY}:\n{}", items(exceptions, "  ")),
    }
}

fn items(exceptions: &[Exception], indent: &str) -> String {
    let items: String = exceptions.iter().map(Exception::yaml).collect();
    items.lines().map(|line| format!("{indent}{line}\n")).collect()
}

fn parse(text: &str, format: Format) -> Result<Document, TextError> {
    let mut problems = Vec::new();
    let document = Document::parse(text, format, 0, &mut problems);
    match problems.first() {
        Some(problem) => {
            let start = document.spans.find("", &problem.mark).start;
            Err(TextError::Syntax(line_of(text.as_bytes(), start), problem.message.clone()))
        }
        None => Ok(document),
    }
}

/// `text` with those of `exceptions` that it lacks, and which those are.
pub fn added_to(
    text: &str,
    format: Format,
    exceptions: &[Exception],
) -> Result<(String, Vec<Exception>), TextError> {
    let newline =
        ["\r\n", "\n", "\r"].into_iter().min_by_key(|it| text.find(it).unwrap_or(usize::MAX));
    let newline = newline.filter(|it| text.contains(it)).unwrap_or("\n");
    let plain =
        |text: &str| if newline == "\r" { text.replace('\r', "\n") } else { text.to_owned() };
    let mut before = parse(&plain(text), format)?;
    let had = before.table.shift_remove(KEY);
    let written = had.as_ref().and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    let is_new = |new: &&Exception| !written.iter().any(|it| new.is_like(it, format));
    let missing: Vec<_> = exceptions.iter().filter(is_new).cloned().collect();
    if missing.is_empty() {
        return Ok((text.to_owned(), missing));
    }
    let (at, addition) = addition(&plain(text), format, &before, had.as_ref(), &missing);
    let (head, tail) = text.split_at_checked(at).unwrap_or((text, ""));
    let edited = [head, &addition.replace('\n', newline), tail].concat();

    let mut after = parse(&plain(&edited), format).unwrap_or_default().table;
    let all = after.shift_remove(KEY).unwrap_or_default();
    let added = all.as_array().and_then(|all| all.strip_prefix(written)).unwrap_or_default();
    let is_faithful = after == before.table
        && added.len() == missing.len()
        && missing.iter().zip(added).all(|(wanted, added)| wanted.is_like(added, format));
    if !is_faithful {
        return Err(TextError::Layout(rendered(&missing, format)));
    }
    Ok((edited, missing))
}

/// Where to insert what, in the style that the file already has.
fn addition(
    text: &str,
    format: Format,
    document: &Document,
    had: Option<&Value>,
    exceptions: &[Exception],
) -> (usize, String) {
    let (key, value) =
        (document.spans.find(KEY, &Mark::Key), document.spans.find(KEY, &Mark::Value));
    let from_value = text.get(value.start..).unwrap_or_default();
    let count = had.and_then(Value::as_array).map(Vec::len);
    if let Some(count) =
        count.filter(|_| from_value.starts_with('[') && !from_value.starts_with("[["))
    {
        let items = Vec::from_iter(exceptions.iter().map(|it| inline(&it.to_value(), format)));
        let Some(last) = count.checked_sub(1) else { return (value.start + 1, items.join(", ")) };
        let last = document.spans.find(&format!("{KEY}.{last}"), &Mark::Value);
        let indent = indent_before(text, last.start);
        let gap = indent.map_or(" ".to_owned(), |indent| format!("\n{indent}"));
        return (last.end, items.iter().map(|item| format!(",{gap}{item}")).collect());
    }
    let (at, lines) = match (format, had) {
        (Format::Yaml, Some(_)) => {
            let (at, indent) = end_of_block(text, key.start);
            (at, items(exceptions, &indent))
        }
        _ if text.trim().is_empty() => (text.len(), rendered(exceptions, format)),
        _ => (text.len(), format!("\n{}", rendered(exceptions, format))),
    };
    let is_open = text.get(..at).is_some_and(|head| !head.is_empty() && !head.ends_with('\n'));
    (at, if is_open { format!("\n{lines}") } else { lines })
}

/// The indentation of what starts at `offset`, if it is first on its line.
fn indent_before(text: &str, offset: usize) -> Option<&str> {
    text.get(..offset)?.rsplit('\n').next().filter(|indent| indent.trim().is_empty())
}

/// The end of the YAML list under the key at `key`, and the indentation of its dashes.
fn end_of_block(text: &str, key: usize) -> (usize, String) {
    let own = indent_before(text, key).unwrap_or_default().len();
    let mut lines = text.get(key..).unwrap_or_default().split_inclusive('\n');
    let mut offset = key + lines.next().unwrap_or_default().len();
    let (mut end, mut dashes) = (offset, None);
    for line in lines {
        offset += line.len();
        let content = line.trim_start_matches(' ');
        let indent = line.len() - content.len();
        let is_comment = content.starts_with('#') && dashes.is_none_or(|dashes| indent <= dashes);
        if content.trim().is_empty() || is_comment {
            continue;
        }
        if indent <= own && (!content.starts_with('-') || content.starts_with("---")) {
            break;
        }
        (end, dashes) = (offset, dashes.or(Some(indent)));
    }
    (end, " ".repeat(dashes.unwrap_or(own + 2)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exception(line: &str) -> [Exception; 1] {
        let when = [(Fact::CommandLine, line), (Fact::SqlKind, "drop")];
        let when = when.map(|(fact, text)| (fact, Test::Is(text.to_owned()))).to_vec();
        let expires = Some("2999-01-01".to_owned());
        [Exception { rules: vec!["r".to_owned()], when, reason: "Why.".to_owned(), expires }]
    }

    #[test]
    fn every_layout_keeps_its_bytes_and_gains_one_exception() {
        use Format::{Toml, Yaml};
        for (format, text) in [
            (Toml, ""),
            (Toml, "# only a comment"),
            (Toml, "[[exceptions]]\r\nrule = 'a'\r\n\r\n[limits]\r\nx = 1"),
            (Toml, "exceptions = [] # none\n[limits]\n"),
            (Toml, "exceptions = [\n  { rule = 'a' }, # why\n]\n"),
            (Toml, "mode = 'warn'\rroot = true\r"),
            (Yaml, ""),
            (Yaml, "mode: warn"),
            (Yaml, "exceptions:\nmode: warn\n"),
            (Yaml, "exceptions: []\n"),
            (Yaml, "exceptions: [{rule: é}] # one\n"),
            (Yaml, "exceptions:\r\n- rule: a\r\n\r\n# Modes\r\nmode: warn\r\n"),
            (
                Yaml,
                "---\nexceptions:\n    - rule: a\n      reason: |\n        # text\nmode: warn\n",
            ),
        ] {
            let (edited, added) = added_to(text, format, &exception("x")).expect(text);
            assert_eq!(added.len(), 1, "{text}");
            let same = text.bytes().zip(edited.bytes()).take_while(|(a, b)| a == b).count();
            assert!(edited.as_bytes().ends_with(&text.as_bytes()[same..]), "{edited}");
            assert!(!text.contains("\r\n") || !edited.replace("\r\n", "").contains('\n'));
            assert_eq!(added_to(&edited, format, &exception("x")).unwrap().0, edited);
        }
    }

    #[test]
    fn any_text_reads_back_as_it_was() {
        let mut random = fastrand::Rng::with_seed(4);
        let pieces = [
            "\"", "'", "\\", "\n", "\r", "\0", "\x7f", "\u{85}", "\u{2028}", "#", ": ", "$", "é",
            "]", " ", "-", "1", "true", "~", "*", "|",
        ];
        for format in [Format::Toml, Format::Yaml].repeat(500) {
            let line: String =
                (0..random.usize(1..=8)).map(|_| random.choice(pieces).unwrap()).collect();
            let table = parse(&rendered(&exception(&line), format), format).unwrap().table;
            assert_eq!(table[KEY][0]["when"]["command_line"]["is"], line.replace('$', "$$"));
        }
    }

    #[test]
    fn a_layout_that_cannot_take_one_is_refused() {
        let error = added_to("{mode: warn}\n", Format::Yaml, &exception("x")).unwrap_err();
        assert!(error.to_string().contains("add this by hand"), "{error}");
    }
}
