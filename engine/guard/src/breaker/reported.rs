//! The edits and runs that an agent reports itself, with paths and logs as it wrote them.

use std::path::Path;

use serde::Serialize;
use tg_base::paths;
use tg_base::text::printable;
use tg_base::user_file::destination;
use tg_breaker::{Breaker, BreakerFacts, Circuit, Edited, Error, Ran, Risk, Written};
use tg_judge::{Call, Finding, Request};
use tg_policy::Decision;
use tg_trim::{Profiles, Query};

/// `file`, which is absolute or starts at the root, as a path from the root with its links followed.
fn inside(breaker: &Breaker<'_>, file: &str) -> Result<String, Error> {
    let real = destination(&Path::new(breaker.root()).join(file)).ok().map(|real| paths::of(&real));
    let relative = real.as_deref().and_then(|real| breaker.relative(real, false));
    match relative {
        Some(relative) if !Path::new(breaker.root()).join(relative).is_dir() => {
            Ok(relative.to_owned())
        }
        Some(_) => Err(Error::Refused(format!("`{}` is a directory", printable(file)))),
        None => Err(Error::Refused(format!(
            "`{}` is not a file of the project {}",
            printable(file),
            breaker.root()
        ))),
    }
}

/// The answer to an edit that the agent asks about.
#[derive(Debug, Serialize)]
pub struct Guarded {
    /// `allow`, `warn` or `block`.
    pub decision: &'static str,
    /// Whether the edit may be made.
    pub allowed: bool,
    /// The breaker's state.
    pub circuit: Circuit,
    /// How near a trip is.
    pub risk: Risk,
    /// What the rules said.
    pub reason: String,
}

/// Judges a write to `file` by the whole policy, as `harness`, and snapshots it if it may go on.
pub fn guard_edit(breaker: &Breaker<'_>, file: &str, harness: &str) -> Result<Guarded, Error> {
    let (file, judge) = (inside(breaker, file)?, breaker.judge());
    let request = Request::Write { path: file.clone(), content: String::new(), replaces: false };
    let (harness, cwd) = (harness.to_owned(), breaker.root().to_owned());
    let call = Call { harness, cwd, requests: vec![request], ..Call::default() };
    let verdict = judge.judge_with(&call, &[&BreakerFacts::new(judge.library().machine())]).verdict;
    let allowed = verdict.finding.as_ref().is_none_or(|finding| finding.decision != Decision::Deny);
    let notes = verdict.effects.iter().filter(|finding| finding.decision == Decision::Note);
    let refusal = verdict.finding.iter().filter(|finding| finding.decision.refuses());
    let mut reasons: Vec<_> = refusal.chain(notes).map(Finding::message).collect();
    if allowed {
        let fault = breaker.announce(&[&file], None, true)?.or(breaker.keep_file(&file).err());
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
) -> Result<Edited, Error> {
    breaker.record_edit(&inside(breaker, file)?, written)
}

/// Records a run that the agent reports. A failure's footer has `more` and then the run's id.
pub fn record_run(
    breaker: &Breaker<'_>,
    command: &str,
    exit_code: i64,
    log: &str,
    more: &str,
) -> Result<Ran, Error> {
    if command.trim().is_empty() {
        return Err(Error::Refused("the command is empty".to_owned()));
    }
    let (run, mut log) =
        (breaker.reported_run(command, breaker.root()), breaker.read_log(log.as_bytes())?);
    let failed =
        run.has_failed(Some(exit_code != 0), log.analysis.outcome).unwrap_or(exit_code != 0);
    breaker.record_run(&run, failed, &mut log, more)
}

/// The part of the log of run `id`, or of the latest, that `query` asks for.
pub fn expand_log(breaker: &Breaker<'_>, id: Option<&str>, query: &Query) -> Result<String, Error> {
    let (id, file) = breaker.log_file(id)?;
    let part = tg_trim::expand(&file, query, &Profiles::of(breaker.policy()));
    Ok(format!("{id}: {}", part.map_err(|cause| Error::Refused(cause.to_string()))?))
}
