//! Shorter descriptions for skills, written so that every other byte stays.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tg_policy::Count;

use super::{DESCRIPTION, Skill, tokens};
use crate::context::files::{self, Damaged, noting};
use crate::context::front_matter::{FrontMatter, yaml_value};
use crate::context::layout::Source;
use crate::context::save::Unchanged;
use crate::context::wording::{collapsed, joins};

const CJK_SENTENCE_ENDS: [char; 4] = ['。', '；', '！', '？'];
const DANGLING: &str = " ,;:-–—/&([{，、；：（";
/// Their full stop ends no sentence.
const ABBREVIATIONS: [&str; 4] = ["e.g.", "i.e.", "vs.", "cf."];

/// How long a description may be, in characters.
#[derive(Clone, Copy, Deserialize)]
pub(super) struct Length {
    /// The most.
    #[serde(rename = "skill_description_chars")]
    most: Count,
    /// The least that is worth cutting to, for the sake of a whole sentence.
    #[serde(rename = "skill_description_min_chars")]
    least: Count,
}

/// What shortening would do.
#[derive(Debug, Default, Serialize)]
pub struct Plan {
    pub max_len: usize,
    pub skills: usize,
    /// The estimated tokens of their names and descriptions.
    pub tokens_before: u64,
    /// The same once shortened.
    pub tokens_after: u64,
    pub changes: Vec<Change>,
    /// The files that have no description.
    pub skipped: Vec<String>,
    /// The files that cannot be read.
    pub damaged: Vec<Damaged>,
}

/// One description.
#[derive(Debug, Serialize)]
pub struct Change {
    pub name: String,
    pub path: String,
    pub old: String,
    pub new: String,
    /// The copy of the old file, once the new one is written.
    pub backup: Option<String>,
}

impl Plan {
    /// The plan for the skill files `paths`. One that has several paths counts once.
    pub(super) fn new(paths: Vec<String>, length: Length, damaged: Vec<Damaged>) -> Self {
        let mut plan = Self { max_len: length.most.0, damaged, ..Self::default() };
        for path in paths.into_iter().unique_by(|path| files::real(path)) {
            let skill =
                files::may_quote(&path).and_then(|()| Skill::read(path, &Source::default()));
            let Some(skill) = noting(skill, &mut plan.damaged) else {
                continue;
            };
            let Skill { name, path, description, tokens: before, .. } = skill;
            plan.skills += 1;
            plan.tokens_before += before;
            let Some(old) = description else {
                plan.tokens_after += before;
                plan.skipped.push(path);
                continue;
            };
            let new = Some(shorter(&old, length))
                .filter(|new| old.chars().count() > length.most.0 && !new.is_empty());
            plan.tokens_after += new.as_ref().map_or(before, |new| tokens(&name, new));
            plan.changes.extend(new.map(|new| Change { name, path, old, new, backup: None }));
        }
        plan
    }
}

impl Change {
    /// `text`, the file with its own line ends, with the new description.
    pub(super) fn applied_to(&self, text: &str) -> Result<String, Unchanged> {
        let before = FrontMatter::parse(text)?;
        let is_as_planned = before.text(DESCRIPTION).as_ref() == Some(&self.old);
        let entry = before.entry(DESCRIPTION).filter(|_| is_as_planned);
        let entry = entry.ok_or(Unchanged::ChangedMeanwhile)?;
        if !entry.value.is_string() {
            return Err(Unchanged::DescriptionNotText);
        }
        let written = text.get(entry.span.clone()).unwrap_or_default();
        let comments = [comment_before(written), comments_after(written, &entry.value)].concat();
        let (mut new, scalar) = (text.to_owned(), scalar(&self.new, written));
        new.replace_range(entry.span.clone(), &format!(" {scalar}{comments}"));

        let after = FrontMatter::parse(&new)?;
        let others = |header: &FrontMatter| {
            let others = header.entries.iter().filter(|it| it.key != DESCRIPTION);
            Vec::from_iter(others.map(|it| (it.key.clone(), it.value.clone())))
        };
        let is_sound = after.text(DESCRIPTION).as_ref() == Some(&self.new)
            && others(&after) == others(&before);
        if is_sound { Ok(new) } else { Err(Unchanged::WouldNotReadBack) }
    }
}

/// `text` as a YAML scalar, in the style of the one `written` where that can hold it.
fn scalar(text: &str, written: &str) -> String {
    let candidate = match written.trim_start().chars().next() {
        Some('"') => None,
        Some('\'') => Some(format!("'{}'", text.replace('\'', "''"))),
        _ => Some(text.to_owned()),
    };
    let sound = candidate.filter(|scalar| yaml_value(scalar).is_some_and(|value| value == text));
    sound.unwrap_or_else(|| Value::from(text).to_string())
}

/// Where a comment could start in `written`, counting the space before it.
fn comment_starts(written: &str) -> impl Iterator<Item = usize> {
    let before = written.match_indices('#').filter_map(|(at, _)| written.get(..at));
    before.filter(|it| it.ends_with(char::is_whitespace)).map(|it| it.trim_end().len())
}

/// The comment on the key's line, where the text starts below that.
fn comment_before(written: &str) -> &str {
    let line = written.split_once(['\n', '\r']).map_or("", |(line, _)| line);
    let is_header = |text: &str| text.chars().all(|it| " |>+-123456789".contains(it));
    let split = comment_starts(line).next().and_then(|start| line.split_at_checked(start));
    split.filter(|(bare, _)| is_header(bare)).map_or("", |(_, comment)| comment)
}

/// The comments that end `written`: all that can be left out without changing its `value`.
fn comments_after<'w>(written: &'w str, value: &Value) -> &'w str {
    let starts = Vec::from_iter(comment_starts(written));
    let first = starts.partition_point(|start| {
        let bare = written.get(..*start).unwrap_or_default();
        yaml_value(bare).as_ref() != Some(value)
    });
    starts.get(first).and_then(|start| written.get(*start..)).unwrap_or_default()
}

/// `description` cut at the last sentence end that fits, or else between words.
fn shorter(description: &str, length: Length) -> String {
    let text = collapsed(description);
    let Some((limit, _)) = text.char_indices().nth(length.most.0) else { return text };
    let cuts = || {
        let offsets = text.char_indices().map(|(at, _)| at).take_while(|at| *at <= limit);
        offsets.filter_map(|at| text.split_at_checked(at))
    };
    let sentence =
        cuts().skip(length.least.0 + 1).filter(|(kept, rest)| ends_sentence(kept, rest)).last();
    let words = || cuts().skip(1).filter(|(kept, rest)| !splits_word(kept, rest)).last();
    let kept = sentence.or_else(words).or_else(|| cuts().last()).map_or("", |(kept, _)| kept);
    kept.trim_end_matches(|it| DANGLING.contains(it)).to_owned()
}

fn ends_sentence(kept: &str, rest: &str) -> bool {
    let is_abbreviated = ABBREVIATIONS.iter().any(|it| kept.ends_with(it));
    kept.ends_with(CJK_SENTENCE_ENDS)
        || kept.ends_with(['.', ';', '!', '?']) && rest.starts_with(' ') && !is_abbreviated
}

/// `don't`, `read-only` and `Node.js` are one word each.
fn splits_word(kept: &str, rest: &str) -> bool {
    const INSIDE: [char; 5] = ['\'', '’', '-', '_', '.'];
    joins(kept.trim_end_matches(INSIDE), rest.trim_start_matches(INSIDE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_fall_at_the_last_sentence_end_or_between_words() {
        for (text, kept) in [
            ("One is here. Two is here. Three runs on and on", "One is here. Two is here."),
            ("Hi. Then words, more words, unbreakable", "Hi. Then words, more words"),
            ("Reads files; writes, e.g. to a read-only disk", "Reads files"),
            ("Words go on and on to read-only disks", "Words go on and on to"),
            (&"读取文件并且总结。".repeat(4), &"读取文件并且总结。".repeat(3)),
            (&"x".repeat(40), &"x".repeat(30)),
        ] {
            assert_eq!(shorter(text, Length { most: Count(30), least: Count(5) }), kept);
        }
    }

    #[test]
    fn only_the_description_is_rewritten() {
        for (written, new, rewritten) in [
            ("old text  # why", "new", "new  # why"),
            ("old text # a\r\n  # b\r\n  # c", "new", "new # a\r\n  # b\r\n  # c"),
            (">- # why\r\n  old\r\n  text", "new", "new # why"),
            ("'old text'", "it's", "'it''s'"),
            ("\"old text\" # a # b", "say \"hi\"", "\"say \\\"hi\\\"\" # a # b"),
            (">-\r\n  old\r\n  text", "use: #1", "\"use: #1\""),
            ("old\r\n  text", "true", "\"true\""),
        ] {
            let file = |value| {
                format!(
                    "---\r\ndescription: {value}\r\n\r\n# note\r\nname: x\r\n---\r\ndescription: body"
                )
            };
            let (name, path) = Default::default();
            let change =
                Change { name, path, old: "old text".into(), new: new.into(), backup: None };
            assert_eq!(change.applied_to(&file(written)).unwrap(), file(rewritten));
        }
    }
}
