//! Paths and commands that an instruction file names, and that no longer exist.
//!
//! Prose is full of things that only look like paths. So a reference is broken only when it is
//! missing and nothing explains that; when something might, it is unchecked. Nothing is executed.

pub mod capabilities;

mod markdown;
mod paths;
mod tasks;
mod tree;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use tg_shell::Dialect;
use tg_shell::ast::{CommandKind, Part, Word};

use self::markdown::{Kind, Mention};
use self::paths::Paths;
use self::tasks::Tasks;
use crate::context::files::{self, Damaged};
use crate::context::wording::Wording;

const SPAN_CHARS: std::ops::RangeInclusive<usize> = 2..=160;

/// The lists that policies/context.toml explains.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    reference_generated_dirs: Vec<String>,
    reference_interpreters: Vec<String>,
    reference_wrappers: Vec<String>,
    reference_non_file_roots: Vec<String>,
    reference_source_dirs: Vec<String>,
    reference_example_wording: Wording,
    reference_placeholders: Wording,
    reference_non_file_wording: Wording,
    reference_remote_wording: Wording,
}

/// How a reference stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// What it names exists.
    Ok,
    /// It does not, but it may not be meant to.
    Unchecked,
    /// It does not.
    Broken,
}

/// One reference.
#[derive(Debug, Serialize)]
pub struct Reference {
    pub doc: String,
    pub line: usize,
    pub text: String,
    #[serde(flatten)]
    pub finding: Finding,
}

/// What looking for something showed.
#[derive(Debug, Serialize)]
pub struct Finding {
    /// How it stands.
    pub status: Status,
    /// Where it is, or was looked for.
    pub resolved: String,
    /// Why it is broken or unchecked.
    pub reason: Option<String>,
}

impl Finding {
    fn ok(resolved: String) -> Self {
        Self { status: Status::Ok, resolved, reason: None }
    }

    fn unchecked(resolved: String, reason: impl Into<String>) -> Self {
        Self { status: Status::Unchecked, resolved, reason: Some(reason.into()) }
    }

    fn broken(resolved: String, reason: impl Into<String>) -> Self {
        Self { status: Status::Broken, resolved, reason: Some(reason.into()) }
    }
}

/// Checks files against one directory.
struct Checker<'c> {
    paths: Paths<'c>,
    tasks: Tasks<'c>,
    settings: &'c Settings,
}

impl Checker<'_> {
    /// The distinct references in `doc`. With `fenced`, commands in shell blocks count too.
    fn check(&self, doc: &str, fenced: bool) -> Result<Vec<Reference>, Damaged> {
        files::may_quote(doc)?;
        let text = files::read_prose(doc)?;
        let folder = tg_base::paths::parent(doc).unwrap_or(doc);
        let (mut references, mut settled, mut unchecked) =
            (Vec::new(), HashSet::new(), HashSet::new());
        for mention in markdown::mentions(&text) {
            let is_wanted = SPAN_CHARS.contains(&mention.text.chars().count())
                && (fenced || mention.kind != Kind::Fenced);
            if !is_wanted || settled.contains(&mention.text) {
                continue;
            }
            let Some(mut finding) = self.find(&mention, folder) else { continue };
            if finding.status == Status::Broken
                && mention.kind == Kind::Span
                && self.settings.reference_example_wording.is_in(&mention.sentence)
            {
                let reason = "its sentence does not say that it exists";
                finding = Finding::unchecked(finding.resolved, reason);
            }
            // Another sentence may yet say that it exists.
            let seen =
                if finding.status == Status::Unchecked { &mut unchecked } else { &mut settled };
            if seen.insert(mention.text.clone()) {
                let Mention { line, text, .. } = mention;
                references.push(Reference { doc: doc.to_owned(), line, text, finding });
            }
        }
        references
            .retain(|it| it.finding.status != Status::Unchecked || !settled.contains(&it.text));
        Ok(references)
    }

    fn find(&self, mention: &Mention, folder: &str) -> Option<Finding> {
        let Mention { text, sentence, headings, kind, .. } = mention;
        if *kind == Kind::Link {
            return self.paths.link(text, folder);
        }
        let text = text.trim().trim_start_matches("$ ");
        if let Some(whole) = self.paths.existing(text).filter(|_| text.contains('/')) {
            return Some(whole);
        }
        let first = text.split_whitespace().next()?.trim_matches(['"', '\'']);
        let as_path = self.paths.check(first, folder, &format!("{headings} {sentence}"));
        let as_path = as_path.or_else(|| self.on_path(first));
        let findings = commands(text).into_iter().filter_map(|words| self.command(&words, folder));
        findings.chain(as_path).max_by_key(|finding| finding.status as u8)
    }

    fn command(&self, words: &[String], folder: &str) -> Option<Finding> {
        let mut words = Vec::from_iter(words.iter().map(String::as_str));
        let wrappers = self.settings.reference_wrappers.iter();
        let wrappers = wrappers.map(|wrapper| Vec::from_iter(wrapper.split(' ')));
        while let Some(wrapper) = wrappers.clone().find(|wrapper| words.starts_with(wrapper)) {
            words.drain(..wrapper.len());
        }
        let script = match words.as_slice() {
            [program, ..] if program.starts_with("./") => Some(program),
            [program, script, ..]
                if self.settings.reference_interpreters.iter().any(|it| it == program) =>
            {
                Some(script).filter(|it| paths::has_extension(it))
            }
            _ => None,
        };
        match script {
            Some(script) => self.paths.script(script, folder),
            None => self.tasks.check(&words, &self.paths.tree),
        }
    }

    fn on_path(&self, word: &str) -> Option<Finding> {
        let word = word.trim_end_matches(paths::PUNCTUATION);
        let path = self.paths.base.machine.variable("PATH").filter(|_| !word.contains(['/', '\\']));
        let folders = std::env::split_paths(path?);
        let names = [word.to_owned(), format!("{word}{}", std::env::consts::EXE_SUFFIX)];
        let mut candidates = folders.flat_map(|folder| names.clone().map(|name| folder.join(name)));
        candidates.find(|path| path.is_file()).map(|path| Finding::ok(path.display().to_string()))
    }
}

/// The words of each simple command in `text`, as far as they are literal.
fn commands(text: &str) -> Vec<Vec<String>> {
    // A `<placeholder>` would be read as a redirection, and the word before it as whole.
    let text = match text.split_once('<') {
        Some((before, _)) => before.trim_end_matches(|it: char| !it.is_whitespace()),
        None => text,
    };
    let literal = |word: &Word| {
        let parts = word.iter().map(|part| match part {
            Part::Bare(text) | Part::Quoted(text) => Some(text.as_str()),
            _ => None,
        });
        parts.collect::<Option<String>>()
    };
    let statements = tg_shell::parse(text, Dialect::Bash).script.into_iter();
    let commands = statements.flat_map(|it| it.pipeline).filter_map(|command| match command.kind {
        CommandKind::Simple(simple) => Some(simple.words.iter().map_while(literal).collect()),
        _ => None,
    });
    commands.collect()
}
