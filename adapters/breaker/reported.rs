//! The edits and runs that an agent reports itself, with paths and logs as it wrote them.

use std::path::Path;

use anyhow::{bail, ensure};
use serde::Serialize;
use serde_json::{Value, json};
use tg_base::paths;
use tg_base::text::printable;
use tg_base::user_file::destination;
use tg_breaker::{Breaker, BreakerFacts, Circuit, Edited, Ran, Risk, Status, Written};
use tg_judge::{Call, Finding, Request};
use tg_policy::Decision;

/// `file`, which is absolute or starts at the root, as a path from the root with its links followed.
fn inside(breaker: &Breaker<'_>, file: &str) -> anyhow::Result<String> {
    let real = destination(&Path::new(breaker.root()).join(file)).ok().map(|real| paths::of(&real));
    let relative = real.as_deref().and_then(|real| breaker.relative(real, false));
    match relative {
        Some(relative) if !Path::new(breaker.root()).join(relative).is_dir() => {
            Ok(relative.to_owned())
        }
        Some(_) => bail!("`{}` is a directory", printable(file)),
        None => bail!("`{}` is not a file of the project {}", printable(file), breaker.root()),
    }
}

/// The answer to an edit that the agent asks about.
#[derive(Debug, Serialize)]
pub struct Guarded {
    /// `allow`, `warn` or `block`.
    pub decision: &'static str,
    pub allowed: bool,
    pub circuit: Circuit,
    pub risk: Risk,
    pub reason: String,
}

/// Judges a write to `file` by the whole policy, as `harness`, and snapshots it if it may go on.
pub fn guard_edit(breaker: &Breaker<'_>, file: &str, harness: &str) -> anyhow::Result<Guarded> {
    let (file, judge) = (inside(breaker, file)?, breaker.judge());
    let request = Request::Write { path: file.clone(), content: String::new(), replaces: false };
    let (harness, cwd) = (harness.to_owned(), breaker.root().to_owned());
    let call = Call { harness, cwd, requests: vec![request], ..Call::default() };
    let verdict = judge.judge_with(&call, &[&BreakerFacts::new(judge.library().machine())]).verdict;
    let allowed = verdict.finding.as_ref().is_none_or(|it| it.decision != Decision::Deny);
    let notes = verdict.effects.iter().filter(|it| it.decision == Decision::Note);
    let refusal = verdict.finding.iter().filter(|it| it.decision.refuses());
    let mut reasons: Vec<_> = refusal.chain(notes).map(Finding::message).collect();
    if allowed {
        let fault = breaker.announce(&[&file], None, true)?;
        reasons.extend(fault.map(|cause| format!("No checkpoint was taken: {cause}.")));
    }
    let (decision, reason) = match reasons.join("\n") {
        reason if !allowed => ("block", reason),
        reason if !reason.is_empty() => ("warn", reason),
        _ => ("allow", "No rule objects.".to_owned()),
    };
    let status = breaker.status()?;
    Ok(Guarded { decision, allowed, circuit: status.status, risk: status.assessment.level, reason })
}

/// Records a write to `file` that the agent reports.
pub fn record_edit(
    breaker: &Breaker<'_>,
    file: &str,
    written: Written<'_>,
) -> anyhow::Result<Edited> {
    Ok(breaker.record_edit(&inside(breaker, file)?, written)?)
}

/// Records a run that the agent reports. A failure's footer has `more` and then the run's id.
pub fn record_run(
    breaker: &Breaker<'_>,
    command: &str,
    exit_code: i64,
    log: &str,
    more: &str,
) -> anyhow::Result<Ran> {
    ensure!(!command.trim().is_empty(), "the command is empty");
    let (run, mut log) =
        (breaker.reported_run(command, breaker.root()), breaker.read_log(log.as_bytes())?);
    let failed =
        run.has_failed(Some(exit_code != 0), log.analysis.outcome).unwrap_or(exit_code != 0);
    Ok(breaker.record_run(&run, failed, &mut log, more)?)
}

/// `status` in the flat shape of `sentinel_check_circuit`.
pub fn check(status: &Status) -> Value {
    let assessment = &status.assessment;
    let signals = [status.reasons.as_slice(), &assessment.reasons].concat();
    json!({
        "status": status.status, "risk": assessment.level, "signals": signals,
        "oscillation": assessment.oscillation, "fingerprintPattern": assessment.fingerprint_pattern,
        "hotspot": assessment.hotspot, "touchedFiles": status.touched_files,
        "lastCheckpoint": status.last_checkpoint, "latestDeadEnd": status.latest_dead_end,
        "gitAvailable": status.git_available, "tripCount": status.trip_count,
        "configWarnings": status.config_warnings,
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tg_base::Machine;

    use super::*;

    /// Runs `test` on the breaker of an empty repository.
    fn in_project(test: impl FnOnce(&Breaker<'_>, &Path)) {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().join("app");
        let mut git = std::process::Command::new("git");
        assert!(
            git.args(["init", "--quiet", "--template="]).arg(&root).status().unwrap().success()
        );
        let machine = Machine::new([("HOME".to_owned(), paths::of(home.path()))]);
        test(&crate::breaker::open(&crate::builtin::judge(machine), Some(&root)).unwrap(), &root);
    }

    #[test]
    fn reported_edits_and_runs_trip_the_breaker_and_are_rolled_back() {
        in_project(|breaker, root| {
            fs::write(root.join("a.js"), "start\n").unwrap();
            for round in 1..=3 {
                assert!(guard_edit(breaker, "a.js", "mcp").unwrap().allowed);
                fs::write(root.join("a.js"), format!("try{round}\nmore{round}\n")).unwrap();
                let edits = record_edit(breaker, "./a.js", Written::Disk).unwrap().edits;
                assert_eq!(edits.first().map(|it| it.added), Some(2));
                let ran = record_run(breaker, "npm test", 1, "TypeError: no price", "").unwrap();
                assert_eq!((ran.streak, ran.dead_end.is_some()), (round, round == 3));
            }
            assert_eq!(guard_edit(breaker, "b.js", "mcp").unwrap().decision, "block");
            assert_eq!(
                check(&breaker.status().unwrap()).get("fingerprintPattern"),
                Some(&json!("repeat"))
            );
            assert!(guard_edit(breaker, "../b.js", "mcp").is_err());
            assert_eq!(breaker.rollback(None).unwrap().restored, ["a.js"]);
            assert_eq!(fs::read_to_string(root.join("a.js")).unwrap(), "start\n");
        });
    }

    #[test]
    fn diffs_and_texts_show_a_flip_flop_without_the_disk() {
        in_project(|breaker, _| {
            record_run(breaker, "npm test", 1, "TypeError: no price", "").unwrap();
            let record = |written| record_edit(breaker, "a.js", written).unwrap().circuit;
            assert_eq!(record(Written::Diff("@@ -1 +1,2 @@\n f()\n+check()")), Circuit::Closed);
            assert_eq!(record(Written::Diff("-check()")), Circuit::Closed);
            assert_eq!(record(Written::Texts("f()\n", Some("f()\ncheck()\n"))), Circuit::Open);
        });
    }
}
