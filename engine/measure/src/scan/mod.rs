//! A project's hygiene: its parts go to the rules about `scan`, and their findings make a score.

mod parts;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::Serialize;
use tg_base::paths;
use tg_judge::{Check as Rule, Judge};
use tg_policy::{Decision, Fact};
use tg_repo::Repo;

use self::parts::{Part, Project};
use crate::mcp::Configs;

/// Parts are judged this many at a time, so that memory does not grow with the project.
const BATCH: usize = 1000;
/// A rule may be judged in several versions, for locks and trust, and each may find the same.
const MAX_VERSIONS: usize = 16;

/// What a scan found.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    version: u32,
    pub root: String,
    pub files: u64,
    /// The points of the checks that pass.
    pub score: u64,
    /// The points of the checks that apply.
    pub out_of: u64,
    /// Each rule, in the order declared.
    pub checks: Vec<Check>,
    pub warnings: BTreeSet<String>,
}

/// One rule's result.
#[derive(Debug, Serialize)]
pub struct Check {
    /// The rule's id.
    pub rule: String,
    /// Its `with.code`.
    pub code: Option<String>,
    /// Its `with.title`: what holds when it passes.
    pub title: Option<String>,
    /// Its `with.points`, or 1.
    pub points: u64,
    /// How it came out.
    pub status: Status,
    /// Where it does not hold.
    pub findings: Vec<Finding>,
}

/// How a check came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It found nothing.
    Pass,
    /// It found something, and its decision is not `deny`.
    Warn,
    /// It found something.
    Fail,
    /// It has `with.optional`, and its `when` holds of nothing.
    NotApplicable,
}

/// One place where a check does not hold.
#[derive(Debug, Serialize)]
pub struct Finding {
    /// The file, from the project's root. For the project as a whole, the rule's `with.file`.
    pub file: String,
    /// The line, from 1.
    pub line: Option<u64>,
    /// Whether the rule's decision there is `deny`.
    pub is_error: bool,
    /// What is wrong.
    pub reason: String,
    /// What is there, with any secret masked.
    pub evidence: Option<String>,
    /// How to mend it.
    pub fix: Option<String>,
}

/// Scans the project at `root`, or only the file or folder at `only` in it if that is not empty.
pub fn scan(judge: &Judge, root: &str, only: &str, mcp: &Configs) -> Report {
    let machine = judge.library().machine();
    let repo = Repo::discover(root, machine.home().as_deref(), machine.variable("XDG_CONFIG_HOME"));
    let repo = repo.filter(|repo| repo.root() == root);
    let project = Project {
        root,
        policy: &judge.policy_in(root),
        mcp,
        is_in_git: repo.is_some(),
        repo: repo.unwrap_or_else(|| Repo::of_ignore_files(root)),
    };
    let mut tally = Tally::default();
    let mut parts = if only.is_empty() { project.whole() } else { Vec::new() };
    let mut visit = |path: &str| {
        tally.report.files += 1;
        parts.extend(project.file(path));
        if parts.len() >= BATCH {
            tally.judge(judge, root, &std::mem::take(&mut parts));
        }
    };
    let mut unreadable = Vec::new();
    if std::path::Path::new(&paths::join(root, only)).is_dir() {
        unreadable = project.walk(only, &mut visit);
    } else {
        visit(only);
    }
    tally.judge(judge, root, &parts);
    tally.report.warnings.extend(unreadable.iter().map(|it| format!("{it} cannot be read")));
    Report { version: 1, root: root.to_owned(), ..tally.finish(only.is_empty()) }
}

#[derive(Default)]
struct Tally {
    report: Report,
    rules: BTreeMap<String, (Rule, Vec<Finding>)>,
}

impl Tally {
    fn judge(&mut self, judge: &Judge, root: &str, parts: &[Part]) {
        let scanned: Vec<_> = parts.iter().map(|part| part.scanned.clone()).collect();
        let inspection = judge.inspect(root, &scanned);
        self.report.warnings.extend(inspection.warnings);
        for (id, rule) in inspection.checks {
            let has_applied = rule.has_applied;
            self.rules.entry(id).or_insert((rule, Vec::new())).0.has_applied |= has_applied;
        }
        // A rule that matches a whole file matches what is in it too, which is not news.
        let mut whole_files = BTreeSet::new();
        for (position, found) in inspection.findings {
            let (Some(part), Some((_, all))) =
                (parts.get(position), self.rules.get_mut(&found.rule))
            else {
                continue;
            };
            let path = part.scanned.path.as_str();
            let key = (found.rule.clone(), path);
            let here = all.iter().rev().take_while(|earlier| {
                (earlier.file == path || path.is_empty()) && earlier.line == part.line
            });
            let mut said =
                here.take(MAX_VERSIONS).map(|earlier| (&earlier.reason, &earlier.evidence));
            let is_repeat =
                whole_files.contains(&key) || said.contains(&(&found.reason, &part.evidence));
            if part.scanned.facts.contains(&(Fact::ScanPart, "file".into())) {
                whole_files.insert(key);
            }
            let named = found.with.file.as_deref().unwrap_or(".");
            all.extend((!is_repeat).then(|| Finding {
                file: if path.is_empty() { named } else { path }.to_owned(),
                line: part.line,
                is_error: found.decision == Decision::Deny,
                reason: found.reason,
                evidence: part.evidence.clone(),
                fix: found.instead,
            }));
        }
    }

    /// Of a part of a project, no check can pass without having applied.
    fn finish(mut self, is_whole: bool) -> Report {
        let mut rules: Vec<_> = self.rules.into_iter().collect();
        rules.sort_by_key(|(_, (rule, _))| rule.position);
        for (id, (Rule { with, has_applied, .. }, mut findings)) in rules {
            findings.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
            let is_optional = !is_whole || with.optional == Some(true);
            let status = match findings.iter().map(|finding| finding.is_error).max() {
                Some(true) => Status::Fail,
                Some(false) => Status::Warn,
                None if is_optional && !has_applied => Status::NotApplicable,
                None => Status::Pass,
            };
            let points = with.points.unwrap_or(1).min(1000);
            self.report.score += if status == Status::Pass { points } else { 0 };
            self.report.out_of += if status == Status::NotApplicable { 0 } else { points };
            let (code, title) = (with.code, with.title);
            self.report.checks.push(Check { rule: id, code, title, points, status, findings });
        }
        self.report
    }
}
