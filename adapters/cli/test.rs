//! `tg test`.

use serde_json::json;
use tg_base::Machine;
use tg_base::text::printable;

use super::{Exit, doctor};
use crate::install::health::{self, Severity};
use crate::install::{Setup, in_force, probe};
use crate::render::output::{self, say, short_path};
use crate::render::style::{BAD, DIM, GOOD, LITERAL, paint};

/// Run each installed hook as its harness would, and check the answers
///
/// Each hook gets an ordinary call and one that a test rule refuses. Neither call is carried out.
/// It also fails if a harness would skip its hook, or if the policy is broken or not enforced.
/// To run a policy's examples, use `tg policy test`.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tg test\n  tg test --json")]
pub struct Arguments {
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let setup = Setup::new(machine)?;
    let policy = in_force::read(&setup);
    let checks = probe::run(&setup, policy.stops_everything.as_deref())?;
    let failed = checks.iter().filter(|check| check.failure.is_some()).count();
    let passed = checks.len() - failed;
    // A hook that answers well is no use if the harness never runs it, or the policy is off.
    let ailments = health::of_harnesses(&setup).into_iter().flat_map(|it| it.ailments);
    let ailments = ailments.chain(policy.ailments).chain(health::of_machine(&setup));
    let remaining: Vec<_> = ailments.filter(|it| it.severity == Severity::Problem).collect();
    let is_guarded = remaining.iter().all(|it| health::awaits_first_use(&setup, it));
    let ok = failed == 0 && passed > 0 && is_guarded;
    if arguments.json {
        output::json(&json!({
            "ok": ok, "passed": passed, "failed": failed, "checks": checks, "remaining": remaining,
        }))?;
    } else if checks.is_empty() {
        say!("No hook is installed. Run `{}`.", paint(LITERAL, "tg init"));
        doctor::show(&remaining, machine);
    } else {
        let width = checks.iter().map(|check| check.harness.len()).max().unwrap_or_default();
        for check in &checks {
            let result =
                if check.failure.is_some() { paint(BAD, "FAIL") } else { paint(GOOD, "ok") };
            let file = paint(DIM, short_path(&check.file, machine));
            say!("{result:4}  {:width$}  {:29}  {file}", check.harness, check.expectation);
            if let Some(failure) = &check.failure {
                say!("      {}", printable(failure));
            }
        }
        doctor::show(&remaining, machine);
        say!("\n{passed} passed, {failed} failed");
        if failed == 0 && !remaining.is_empty() {
            say!("The hooks answer well, but do not guard everything until the above is done.");
        }
    }
    Ok(Exit::of(ok))
}
