//! Turns an older tool's command line into `tg`'s, by that tool's rows.

use std::ffi::OsString;

use super::table::{Row, Tool};

/// The `directory` of a row whose first operand is one.
const OPERAND: &str = "operand";

/// What to do for an older tool's command line.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Translation {
    /// `tg`'s arguments.
    pub words: Vec<OsString>,
    /// Whether the verb works in a directory that `tg`'s command cannot be told of.
    pub takes_directory: bool,
    /// That directory, if it was named.
    pub directory: Option<OsString>,
    /// What was dropped, and why.
    pub notes: Vec<String>,
}

/// Why a command line has no translation.
#[derive(Debug, PartialEq, Eq)]
pub enum Untranslated {
    /// It has no verb, or asks for the list of them.
    Help,
    /// It is wrong, or asks for what `tg` leaves out.
    Usage(String),
}

pub fn translate(tool: &Tool, line: &[OsString]) -> Result<Translation, Untranslated> {
    let (leading, rest) = line.split_at(options_before_verb(tool, line));
    let Some(first) = rest.first() else {
        let asks_version = leading.iter().any(|it| it == "--version" || it == "-V" || it == "-v");
        let version = Translation { words: vec!["--version".into()], ..Translation::default() };
        return if asks_version { Ok(version) } else { Err(Untranslated::Help) };
    };
    let has = |flag: &String| line.iter().take_while(|it| *it != "--").any(|it| it == &**flag);
    for row in tool.verbs.iter().filter(|row| row.when.as_ref().is_none_or(has)) {
        let found = row.runs.iter().find_map(|(verb, runs)| Some((runs, after(verb, rest)?)));
        if let Some((runs, rest)) = found {
            return rewrite(row, runs, &[leading, rest].concat());
        }
    }
    match first.to_string_lossy().as_ref() {
        "help" if rest.len() == 1 || !tool.passes_other_verbs => Err(Untranslated::Help),
        verb if let Some(why) = tool.left_out.get(verb) => {
            Err(Untranslated::Usage(format!("`{verb}` is left out: {why}")))
        }
        _ if tool.passes_other_verbs => {
            Ok(Translation { words: line.to_vec(), ..Translation::default() })
        }
        verb => Err(Untranslated::Usage(unknown(tool, verb))),
    }
}

/// How many words come before the verb.
fn options_before_verb(tool: &Tool, line: &[OsString]) -> usize {
    let mut count = 0;
    while let Some(word) = line.get(count).filter(|it| it.as_encoded_bytes().starts_with(b"-")) {
        count += 1 + usize::from(tool.options.iter().any(|option| word == &**option));
    }
    count.min(line.len())
}

/// The words that follow `verb`, if `words` start with it.
fn after<'w>(verb: &str, words: &'w [OsString]) -> Option<&'w [OsString]> {
    verb.split(' ').try_fold(words, |words, part| {
        words.split_first().filter(|(first, _)| *first == part).map(|(_, rest)| rest)
    })
}

fn unknown(tool: &Tool, first: &str) -> String {
    let verbs = || tool.verbs.iter().flat_map(|row| row.runs.keys());
    let seconds: Vec<_> =
        verbs().filter_map(|verb| verb.strip_prefix(first)?.strip_prefix(' ')).collect();
    if seconds.is_empty() {
        format!("`{first}` is not a command of {}; `help` lists them", tool.title)
    } else {
        format!("`{first}` needs one of: {}", seconds.join(", "))
    }
}

fn rewrite(row: &Row, runs: &str, given: &[OsString]) -> Result<Translation, Untranslated> {
    let directory = row.directory.as_deref();
    let mut made = Translation { takes_directory: directory.is_some(), ..Translation::default() };
    let mut words: Vec<OsString> = Vec::new();
    let mut given = given.iter();
    let mut ended = false;
    while let Some(word) = given.next() {
        let text = word.to_str().unwrap_or_default();
        let (name, attached) = text.split_once('=').map_or((text, None), |(a, b)| (a, Some(b)));
        let is_option = !ended && text.starts_with('-');
        ended |= text == "--";
        if !is_option && directory == Some(OPERAND) && made.directory.is_none() {
            made.directory = Some(word.clone());
        } else if let Some(replacement) = row.flags.get(text).filter(|_| is_option) {
            words.extend(Some(replacement.into()).filter(|_| !replacement.is_empty()));
        } else if is_option && (directory == Some(name) || row.options.iter().any(|it| it == name))
        {
            let value = attached.map(OsString::from).or_else(|| given.next().cloned());
            let value =
                value.ok_or_else(|| Untranslated::Usage(format!("`{name}` needs a value")))?;
            if directory == Some(name) {
                made.directory = Some(value);
            } else if !made.ignores(row, name) {
                words.extend([name.into(), respelled(row, name, value)]);
            }
        } else if !(is_option && made.ignores(row, text)) {
            words.push(word.clone());
        }
    }
    let is_given = |option: &str| {
        let mut names = words.iter().filter_map(|word| word.to_str()?.split('=').next());
        names.any(|name| name == option)
    };
    let defaults = row.defaults.iter().filter(|it| !it.split('=').take(1).any(is_given));
    let defaults: Vec<_> = defaults.map(OsString::from).collect();
    let (options, operands) = words.split_at(words.iter().take_while(|it| *it != "--").count());
    made.words = runs.split(' ').map(OsString::from).collect();
    made.words.extend([options, &defaults, operands].concat());
    Ok(made)
}

impl Translation {
    /// Whether `row` drops `option`, which is then noted.
    fn ignores(&mut self, row: &Row, option: &str) -> bool {
        let note = row.ignored.get(option).map(|why| format!("`{option}` has no effect: {why}"));
        note.map(|note| self.notes.push(note)).is_some()
    }
}

/// `value`, a list with commas, as `tg` spells its items.
fn respelled(row: &Row, option: &str, value: OsString) -> OsString {
    let Some((spellings, text)) = row.values.get(option).zip(value.to_str()) else { return value };
    let items = text.split(',').map(|item| spellings.get(item).map_or(item, String::as_str));
    items.collect::<Vec<_>>().join(",").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translated(line: &str) -> String {
        let mut words = line.split(' ');
        let tool = crate::cli::older::tools().remove(words.next().unwrap()).unwrap();
        match translate(&tool, &words.map(OsString::from).collect::<Vec<_>>()) {
            Ok(Translation { words, directory, .. }) => {
                let place = directory.map(|it| format!(" in {}", it.display())).unwrap_or_default();
                format!("{}{place}", words.join(" ".as_ref()).display())
            }
            Err(Untranslated::Help) => "HELP".to_owned(),
            Err(Untranslated::Usage(cause)) => cause,
        }
    }

    #[test]
    fn each_line_has_its_meaning() {
        for (old, new) in [
            ("token-guard install --target claude ../a --force", "init --target claude in ../a"),
            ("token-guard init --target=repo,mcp", "init --target repo:copilot,mcp"),
            ("token-guard init --mode", "`--mode` needs a value"),
            ("token-guard status --json -- -odd", "status --json -- in -odd"),
            ("token-guard selftest", "test"),
            ("token-guard audit src --top 3", "audit src --top 3"),
            ("token-guard help policy", "help policy"),
            ("token-guard -v", "--version"),
            ("token-guard", "HELP"),
            ("sentinel --root /a status --json", "breaker status --root /a --json"),
            ("sentinel run --raw -- make --root /a --purge", "run --raw -- make --root /a --purge"),
            ("sentinel prune a.ts f --root=/a", "prune a.ts f in /a"),
            ("sentinel hook git-pre-commit", "hook git --event pre-commit"),
            ("sentinel hook cursor --event x", "hook cursor --event x --scope=sentinel"),
            ("sentinel install --git --claude", "init --target=git --target=repo:claude"),
            ("sentinel install --command --git --cursor", "init --target=repo:cursor"),
            ("sentinel uninstall --global", "uninstall --target=claude,cursor,windsurf"),
            (
                "sentinel approve 1",
                "`approve` is not a command of agent-token-sentinel; `help` lists them",
            ),
            ("sentinel --root", "HELP"),
            (
                "ctxbudget --dsh-home h memory audit",
                "context memory-audit --dsh-home h --harness=dsh",
            ),
            ("ctxbudget skills --harness codex", "context skills --harness codex"),
            ("ctxbudget memory", "`memory` needs one of: archive, audit"),
        ] {
            assert_eq!(translated(old), new, "{old}");
        }
    }
}
