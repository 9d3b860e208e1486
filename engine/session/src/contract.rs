//! The output contract: style rules for what the agent writes.
//!
//! A built-in section is a `note` rule whose `with.section` lists the headings that it answers to.
//! A project's `contract.md` replaces the text of those, and the rule whose section is `*` carries
//! the sections that the file adds.

use std::io;
use std::path::Path;

use tg_base::{file, links, paths, text};
use tg_judge::Finding;
use tg_policy::compiled::{About, Piece, stars_match};
use tg_policy::{Mode, Policy};

const NAME: &str = "contract.md";
const MAX_BYTES: u64 = 64 << 10;
const ADDED: &str = "*";
/// The list of the sections that are left out.
const SKIPPED: &str = "contract_skip";
/// The list of the words that start the heading of a section with a trigger.
const TRIGGER_WORDS: &str = "contract_trigger_words";

/// One section.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    /// The rule that injects it.
    pub rule: String,
    /// Its heading.
    pub heading: String,
    /// What is injected. A section with no rules in it has none.
    pub text: String,
    /// Whether the text comes from the project's file.
    pub is_own: bool,
    /// For an added section, what follows the trigger word: globs for the files that bring it in.
    pub trigger: Option<String>,
}

/// The contract in force in one directory.
#[derive(Clone, Debug, Default)]
pub struct Contract {
    /// The project's file.
    pub file: Option<String>,
    /// Why a file that was found, or a section of it, is not used.
    pub problem: Option<String>,
    /// The sections that are switched on.
    pub sections: Vec<Section>,
}

impl Contract {
    /// The sections of `policy`, with those of the nearest `contract.md` at or above `directory`.
    pub fn load(policy: &Policy, directory: &str) -> Self {
        let names = Names(policy.list(TRIGGER_WORDS));
        let rules = rules(policy);
        let is_known = |heading: &str| rules.iter().any(|rule| names.has(&rule.headings, heading));
        let mut contract = Self::default();
        let own = contract.find(directory, |it| is_known(it) || names.trigger(it).is_some());
        let skipped: Vec<_> = policy.list(SKIPPED).into_iter().map(str::to_owned).collect();
        for Rule { id, headings, text, .. } in rules.iter().filter(|rule| rule.is_on) {
            let section = |heading: &str, text: &str, is_own| Section {
                rule: id.clone(),
                heading: heading.to_owned(),
                text: text.to_owned(),
                is_own,
                trigger: None,
            };
            if headings == &[ADDED] {
                let added = own.iter().filter(|(it, _)| !is_known(it) && !names.has(&skipped, it));
                contract.sections.extend(added.map(|(heading, text)| Section {
                    trigger: names.trigger(heading).map(str::to_owned),
                    ..section(heading, text, true)
                }));
            } else if !headings.iter().any(|heading| names.has(&skipped, heading)) {
                let replacement = own.iter().rfind(|(heading, _)| names.has(headings, heading));
                let built_in = || section(headings.first().map_or("", |it| it), text, false);
                let replaced = replacement.map(|(heading, text)| section(heading, text, true));
                contract.sections.push(replaced.unwrap_or_else(built_in));
            }
        }
        contract.sections.retain(|section| !section.text.is_empty());
        contract
    }

    /// Other projects have a `contract.md` about something else. Outside the policy's folder, a
    /// file counts only if it has a heading that `is_ours`.
    fn find(&mut self, directory: &str, is_ours: impl Fn(&str) -> bool) -> Vec<(String, String)> {
        let folder = format!("{}/{NAME}", tg_policy::layers::FOLDER);
        for directory in paths::ancestors(directory) {
            for (name, is_meant) in [(folder.as_str(), true), (NAME, false)] {
                let path = paths::join(directory, name);
                match read(&path, directory).map(|text| text.map(|text| parse(&text))) {
                    Some(Ok(mut own)) if is_meant || own.iter().any(|it| is_ours(&it.heading)) => {
                        // Only an empty section asks for the built-in one to go.
                        let prose = own.extract_if(.., |it| it.has_prose && it.items.is_empty());
                        let lost = Vec::from_iter(prose.filter(|it| is_ours(&it.heading)));
                        if let Some(Written { heading, .. }) = lost.first() {
                            self.problem.get_or_insert(text::printable(&format!(
                                "{path}: the section `{heading}` has text but no list items, so it \
                                 is not used. Start each statement with `- `."
                            )));
                        }
                        self.file = Some(path);
                        return own.into_iter().map(|it| (it.heading, it.items)).collect();
                    }
                    Some(Err(cause)) => {
                        self.problem.get_or_insert(format!("{path} is not used: {cause}"));
                    }
                    _ => {}
                }
            }
        }
        Vec::new()
    }

    /// What `finding`, the match of a section's rule, injects given the files that were `touched`.
    pub fn expand(&self, finding: &Finding, touched: &[String]) -> Vec<Finding> {
        let is_due = |section: &&Section| {
            let globs = section.trigger.iter().flat_map(|it| it.split([',', ' ']));
            let mut globs = globs.filter(|glob| !glob.is_empty()).map(|glob| format!("*/{glob}"));
            section.trigger.is_none()
                || globs.any(|glob| touched.iter().any(|path| stars_match(&glob, '*', path)))
        };
        let sections = self.sections.iter().filter(|it| it.rule == finding.rule).filter(is_due);
        let inject = |section: &Section| {
            let mut finding = finding.clone();
            if section.is_own {
                (finding.reason, finding.instead) = (section.text.clone(), None);
            }
            finding.with.section = Some(tg_policy::written::Many(vec![section.heading.clone()]));
            finding
        };
        sections.map(inject).collect()
    }
}

struct Rule {
    id: String,
    headings: Vec<String>,
    text: String,
    is_on: bool,
}

fn rules(policy: &Policy) -> Vec<Rule> {
    let notes = policy.overview().rules.into_iter();
    let notes = notes.filter(|candidate| candidate.decision == tg_policy::Decision::Note);
    let rule = |candidate: tg_policy::compiled::Candidate| {
        let about: About = policy.get(candidate.about)?;
        let headings = about.parameters().section.filter(|_| about.held.is_none())?.0;
        let text = about.reason.last()?.pieces.iter().filter_map(|piece| match piece {
            Piece::Text(text) => Some(text.as_str()),
            _ => None,
        });
        Some(Rule {
            headings,
            text: text.collect(),
            is_on: candidate.mode <= Mode::Warn,
            id: about.id,
        })
    };
    notes.filter_map(rule).collect()
}

/// Compares headings, whatever their case and trigger word.
struct Names<'p>(Vec<&'p str>);

impl Names<'_> {
    fn trigger<'h>(&self, heading: &'h str) -> Option<&'h str> {
        let (word, rest) = heading.split_once(':')?;
        self.0.iter().any(|it| it.eq_ignore_ascii_case(word.trim())).then(|| rest.trim())
    }

    fn has(&self, headings: &[String], heading: &str) -> bool {
        let plain = |heading| self.trigger(heading).unwrap_or(heading).to_lowercase();
        headings.iter().any(|other| plain(other) == plain(heading))
    }
}

fn read(path: &str, directory: &str) -> Option<io::Result<String>> {
    let bytes = || links::check_from(path, directory).and_then(|()| file::read(path, MAX_BYTES));
    Path::new(path).is_file().then(|| Ok(text::decode_lossy(&bytes()?)))
}

/// A section of the project's file.
#[derive(Default)]
struct Written {
    heading: String,
    /// Its list items, on a line each.
    items: String,
    has_prose: bool,
}

/// The text of the list item that `line` starts, with a bullet or a number.
fn list_item(line: &str) -> Option<&str> {
    let (marker, text) = line.split_once(char::is_whitespace)?;
    let is_number = |digits: &str| digits.parse::<u32>().is_ok();
    let is_marker = matches!(marker, "-" | "*" | "+" | "•")
        || marker.strip_suffix(['.', ')']).is_some_and(is_number);
    is_marker.then_some(text)
}

/// The section under each `##` heading.
fn parse(markdown: &str) -> Vec<Written> {
    let mut sections: Vec<Written> = Vec::new();
    let (mut is_in_item, mut follows_gap, mut closer) = (false, false, None);
    for line in markdown.lines() {
        let bare = line.trim();
        let opened = [("```", "```"), ("~~~", "~~~"), ("<!--", "-->")]
            .into_iter()
            .find_map(|(open, close)| Some((bare.strip_prefix(open)?, close)));
        if let Some((rest, close)) = closer.map(|close| (bare, close)).or(opened) {
            closer = (!rest.contains(close)).then_some(close);
        } else if let Some(("##", heading)) = bare.split_once(char::is_whitespace) {
            let heading = heading.trim_end_matches(['#', ' ']).trim().to_owned();
            sections.push(Written { heading, ..Written::default() });
            is_in_item = false;
        } else if let Some(section) = sections.last_mut() {
            let item = list_item(bare);
            // An item goes on in an indented line, or in one that follows it at once.
            let goes_on =
                line.starts_with(char::is_whitespace) || !follows_gap && !bare.starts_with('#');
            follows_gap = bare.is_empty();
            if follows_gap {
                continue;
            }
            is_in_item = item.is_some() || is_in_item && goes_on;
            section.has_prose |= !is_in_item;
            if is_in_item {
                let words =
                    text::printable(&item.unwrap_or(bare).trim().replace(char::is_whitespace, " "));
                section.items.extend([if item.is_some() { "\n- " } else { " " }, &words]);
            }
        }
    }
    sections
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_list_items_of_sections_are_rules() {
        let markdown = "# Title\n- no\n## One ##\nProse.\n- a\n  b\n\n* c\n<!--\n- no\n-->\n\
                        ```\n## no\n```\n## Two\n";
        let expected = [("One", "\n- a b\n- c"), ("Two", "")];
        let sections = Vec::from_iter(parse(markdown).into_iter().map(|it| (it.heading, it.items)));
        assert_eq!(sections, expected.map(|(it, text)| (it.to_owned(), text.to_owned())));
    }
}
