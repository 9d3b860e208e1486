//! A list's globs, for the mechanisms and commands that match them outside a rule.

use regex_automata::meta::Regex;

use super::{Policy, syntax};
use crate::facts::Fact;

/// The globs of one list, ready to match.
pub struct ListMatcher {
    globs: Option<Regex>,
    ignores_case: bool,
}

impl Policy {
    /// Matches text as a rule does that tests `fact` with the list `name`. An entry that is no valid
    /// glob is lint's to report.
    pub fn list_matcher(&self, name: &str, fact: Fact) -> ListMatcher {
        let ignores_case = fact.ignores_case();
        let globs = self.list(name).into_iter().filter_map(|glob| {
            if ignores_case { glob_regex(&glob.to_lowercase()) } else { glob_regex(glob) }.ok()
        });
        let globs = Regex::builder().syntax(syntax()).build_many(&Vec::from_iter(globs)).ok();
        ListMatcher { globs, ignores_case }
    }
}

impl ListMatcher {
    /// Whether `text` matches one of the globs.
    pub fn matches(&self, text: &str) -> bool {
        let folded = self.ignores_case.then(|| text.to_lowercase());
        self.globs.as_ref().is_some_and(|globs| globs.is_match(folded.as_deref().unwrap_or(text)))
    }
}

/// The regular expression over bytes that `glob` means.
pub(crate) fn glob_regex(glob: &str) -> Result<String, globset::Error> {
    let text = for_globset(glob);
    let glob =
        globset::GlobBuilder::new(&text).backslash_escape(true).empty_alternates(true).build()?;
    Ok(by_characters(glob.regex()))
}

/// globset's `regex`, in which `?` takes a whole character rather than one byte.
fn by_characters(regex: &str) -> String {
    let (mut whole, mut rest) = ("(?s)".to_owned(), regex.chars().peekable());
    while let Some(character) = rest.next() {
        match character {
            '\\' => whole.extend([character].into_iter().chain(rest.next())),
            '.' if rest.peek() != Some(&'*') => whole.push_str(r"[^\x80-\xBF][\x80-\xBF]*"),
            _ => whole.push(character),
        }
    }
    whole
}

pub(crate) fn is_special(character: char) -> bool {
    "*?[]{}".contains(character)
}

/// Commands are full of backslashes, so one escapes only a character that needs it. `{}` offers no
/// choice, and stands for itself as it does in a shell.
fn for_globset(text: &str) -> String {
    let (mut glob, mut in_class) = (String::new(), false);
    let mut rest = text.chars().peekable();
    while let Some(character) = rest.next() {
        if character == '\\' {
            glob.extend(['\\', rest.next_if(|next| is_special(*next)).unwrap_or('\\')]);
        } else if character == '{' && !in_class && rest.next_if_eq(&'}').is_some() {
            glob.push_str(r"\{\}");
        } else {
            in_class = character == '[' || in_class && character != ']';
            glob.push(character);
        }
    }
    glob
}

#[cfg(test)]
mod tests {
    #[test]
    fn empty_braces_and_idle_backslashes_stand_for_themselves() {
        assert_eq!(super::for_globset(r"* {} \; \* {a,} [{}]"), r"* \{\} \\; \* {a,} [{}]");
    }
}
