//! Everything that lint looks for, a file for each kind.
//!
//! The loader and the compiler report what keeps a setting from being in force. The checks here
//! find what is in force and still not what its author meant.

mod duplicates;
mod exceptions;
mod files;
mod locks;
mod never;
mod schema;
mod unused;

use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;
use tg_policy::compile::Names;
use tg_policy::condition as parsed;
use tg_policy::merge::{Entry, Merged, Setting};
use tg_policy::problem::{Code, Mark, Origin, Problem};
use tg_policy::written::{self, Rule};

use crate::examples::{self, ExampleResult, ExampleRunner};
use crate::lint::logic::{self, Condition};
use crate::lint::{Diagnostic, Related, Severity};
use crate::{Setup, Subject};

/// Every problem in the focus of `subjects`, once, in file order.
pub fn check(subjects: &[Subject], setup: Setup<'_>) -> Vec<Diagnostic> {
    let mentioned = unused::mentioned(subjects);
    let mut all = Vec::new();
    for subject in subjects.iter().filter(|subject| !subject.focus.is_empty()) {
        let policy = Layered::new(subject, subject.merged());
        let mut found = Found { subject, diagnostics: &mut all };
        compiled(&mut found);
        schema::check(&mut found);
        files::check(setup, &mut found);
        never::check(&policy, &mut found);
        duplicates::check(&policy, &mut found);
        exceptions::check(&policy, &mut found);
        unused::check(&policy, &mentioned, &mut found);
        locks::check(&policy, &mut found);
        failing_examples(setup, &mut found);
    }
    all.sort();
    all.dedup();
    all
}

/// The diagnostics so far.
struct Found<'f> {
    subject: &'f Subject,
    diagnostics: &'f mut Vec<Diagnostic>,
}

impl Found<'_> {
    fn error(&mut self, problem: Problem) {
        self.add(Severity::Error, problem, None);
    }

    fn warn(&mut self, problem: Problem) {
        self.add(Severity::Warning, problem, None);
    }

    /// Warns of a clash with the setting at `other`, which `label` describes.
    fn warn_of_clash(&mut self, problem: Problem, other: &Origin, label: &'static str) {
        let related = Related { place: self.subject.place(other, &Mark::Key), message: label };
        self.add(Severity::Warning, problem, Some(related));
    }

    fn add(&mut self, severity: Severity, problem: Problem, related: Option<Related>) {
        if self.subject.is_in_focus(&problem.origin) {
            let Problem { code, origin, mark, message, help } = problem;
            let place = self.subject.place(&origin, &mark);
            self.diagnostics.push(Diagnostic { place, code, severity, message, help, related });
        }
    }
}

/// Some of a subject's layers, merged, with their lists and limits worked out.
struct Layered<'s> {
    subject: &'s Subject,
    merged: Merged<'s>,
    names: Names<'s>,
}

/// A `when` and an `unless` in normal form.
#[derive(PartialEq, Eq, Hash)]
struct Guard {
    when: Condition,
    unless: Condition,
}

impl<'s> Layered<'s> {
    fn new(subject: &'s Subject, merged: Merged<'s>) -> Self {
        Self { subject, names: Names::new(&merged, &mut Vec::new()), merged }
    }

    /// What a rule's conditions mean, unless it has a mistake.
    fn rule_guard(&self, rule: &Entry<'s, Rule>) -> Option<Guard> {
        if rule.0.iter().any(|part| self.subject.stack.is_damaged(&part.origin)) {
            return None;
        }
        self.guard(rule.get("when", |rule| &rule.when), rule.get("unless", |rule| &rule.unless))
    }

    fn guard(
        &self,
        when: Option<Setting<&written::Condition>>,
        unless: Option<Setting<&written::Condition>>,
    ) -> Option<Guard> {
        let read = |written: Setting<&written::Condition>| {
            let base = self.subject.layer(&written.origin)?.base.as_deref();
            logic::Reader { names: &self.names, base }
                .condition(&parsed::Condition::parse(&written.value.0, &written.origin))
        };
        Some(Guard {
            when: when.map_or_else(|| Some([logic::Alternative::new()].into()), read)?,
            unless: unless.map_or_else(|| Some(Condition::new()), read)?,
        })
    }
}

fn quoted<T: std::fmt::Display>(words: impl IntoIterator<Item = T>) -> String {
    words.into_iter().map(|word| format!("`{word}`")).join(" or ")
}

/// What the loader and the compiler reported.
fn compiled(found: &mut Found<'_>) {
    let subject = found.subject;
    let unparsed = subject.problems().iter().filter(|problem| problem.code == Code::Syntax);
    let layers: BTreeSet<_> = unparsed.map(|problem| problem.origin.layer).collect();
    let texts = layers.into_iter().filter_map(|layer| Some(&subject.stack.layers.get(layer)?.text));
    let keys: HashSet<_> = texts.flat_map(|text| text.lines()).filter_map(key_of_line).collect();
    for problem in subject.problems().iter().cloned() {
        let name = problem.message.split('`').nth(1).filter(|_| problem.mark == Mark::Value);
        match problem.code {
            // What it refers to is there, in an entry that could not be parsed.
            Code::UnknownRule | Code::UnknownPack | Code::UnknownName
                if name.is_some_and(|name| keys.contains(name)) => {}
            Code::NeverMatches | Code::OlderSetting | Code::Unused => found.warn(problem),
            _ => found.error(problem),
        }
    }
}

/// The last segment of the key or header that starts a line of TOML or YAML.
fn key_of_line(line: &str) -> Option<&str> {
    line.split(['=', ':', ']']).next()?.rsplit('.').next().map(|key| key.trim().trim_matches('"'))
}

fn failing_examples(setup: Setup<'_>, found: &mut Found<'_>) {
    let subject = found.subject;
    let cases = examples::cases(subject, setup, |origin| subject.is_in_focus(origin));
    let runner = ExampleRunner::new(subject, setup.machine);
    for case in &cases {
        let ExampleResult::Failed(problems) = runner.run(case) else { continue };
        for problem in problems {
            match problem.code {
                Code::RefusedAdvice => found.warn(problem),
                _ => found.error(problem),
            }
        }
    }
}
