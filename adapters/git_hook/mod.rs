//! `tg hook git`: git's `pre-commit` and `commit-msg` hooks. Exit 1 rejects the commit.

mod check;
mod message;
mod report;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use tg_base::text::printable;
use tg_base::{Machine, paths};
use tg_breaker::BreakerFacts;
use tg_judge::{Call, Finding, Judge, Review, Verdict};
use tg_policy::{Class, Decision, EventKind, Mode};
use tg_repo::staged;

use crate::log::{self, Judged};

/// What stands in a harness's place in `tg hook HARNESS`.
pub const NAME: &str = "git";
/// The hooks, by git's names for them.
pub const EVENTS: [(&str, EventKind); 2] =
    [("pre-commit", EventKind::PreCommit), ("commit-msg", EventKind::CommitMsg)];

const USAGE: &str =
    "the usage is `tg hook git --event pre-commit` or `tg hook git --event commit-msg FILE`";

/// Judges the commit that git is making, and exits.
pub fn run(arguments: impl Iterator<Item = OsString>) -> ! {
    let code = match parse(arguments) {
        Ok((event, file)) => i32::from(!accepts(event, file, &Machine::from_process())),
        Err(cause) => {
            tell(&format!("{}; {USAGE}", printable(&cause)));
            2
        }
    };
    std::process::exit(code)
}

fn parse(
    mut arguments: impl Iterator<Item = OsString>,
) -> Result<(EventKind, Option<PathBuf>), String> {
    let (mut name, mut file) = (None, None);
    while let Some(argument) = arguments.next() {
        match argument.to_string_lossy().as_ref() {
            "--event" => name = arguments.next().map(|it| it.to_string_lossy().into_owned()),
            word if let Some(value) = word.strip_prefix("--event=") => name = Some(value.into()),
            word if word.starts_with('-') || file.is_some() => {
                return Err(format!("`{word}` is not expected"));
            }
            _ => file = Some(PathBuf::from(&argument)),
        }
    }
    let name = name.ok_or("no event is named")?;
    let event = EVENTS.iter().find(|(known, _)| *known == name);
    Ok((event.ok_or_else(|| format!("`{name}` is not one of the git hooks"))?.1, file))
}

fn accepts(event: EventKind, file: Option<PathBuf>, machine: &Machine) -> bool {
    let judge = Judge::for_commits(crate::builtin::BUILTIN, machine.clone());
    let root = staged::ask(&["rev-parse", "--show-toplevel"]).map(|root| paths::portable(&root));
    let cwd = root
        .as_ref()
        .ok()
        .cloned()
        .or_else(|| crate::hook::current_directory().ok())
        .unwrap_or_default();
    let mut call = Call { event, harness: NAME.to_owned(), cwd, ..Call::default() };
    if event == EventKind::CommitMsg {
        match message::read(file.as_deref(), machine) {
            Ok(text) => call.text = Some(text.into()),
            Err(cause) => {
                tell(&format!("warning: the message is not checked: {}", printable(&cause)));
                return true;
            }
        }
    } else {
        match root.map_err(Into::into).and_then(|_| staged::staged_files()) {
            Ok(files) => call.staged = files,
            Err(cause) => {
                tell(&format!(
                    "the staged files cannot be read: {}",
                    printable(&cause.to_string())
                ));
                let is_rejected = could_reject(&judge, &call.cwd, event);
                if is_rejected {
                    tell(report::REJECTED);
                }
                return !is_rejected;
            }
        }
    }

    let watch = BreakerFacts::of_caller(crate::breaker::COMMIT, machine);
    let Review { findings, observed, warnings } = judge.review_with(&call, &[&watch]);
    warnings.iter().for_each(|warning| tell(&format!("warning: {warning}")));
    let findings = check::settle(findings, &call.cwd);
    let refusal = findings.iter().find(|finding| rejects(finding)).cloned();
    _ = std::io::stderr().write_all(report::findings(&findings).as_bytes());
    if refusal.is_some() {
        tell(report::REJECTED);
    }
    // Watching a rule starts no command, so nothing is known of its check.
    let observed = observed.into_iter().filter(|it| !check::is_check(it)).collect();
    let verdict = Verdict { finding: refusal, observed, ..Verdict::default() };
    log::record(
        &Judged { call: &call, session: None, verdict: &verdict, policy: None, approved: None },
        &judge,
    );
    verdict.finding.is_none()
}

/// Git cannot ask, so a safety rule's question rejects, and any other is a warning.
fn rejects(finding: &Finding) -> bool {
    finding.decision == Decision::Deny
        || (finding.decision, finding.class) == (Decision::Ask, Class::Safety)
}

/// Whether any rule is in force that could refuse `event`. With none, the hook is switched off.
fn could_reject(judge: &Judge, directory: &str, event: EventKind) -> bool {
    let rules = judge.policy_in(directory).overview().rules;
    // The circuit breaker's rule is about the commit as such, whatever is staged.
    let mut rules = rules.iter().filter(|it| it.class != Class::Economy);
    rules.any(|it| {
        event.on().is_some_and(|on| it.judges(on)) && it.mode <= Mode::Warn && it.decision.refuses()
    })
}

fn tell(text: &str) {
    _ = writeln!(std::io::stderr(), "token-guard: {text}");
}
