//! `tg test`.

use serde_json::json;
use tg_base::Machine;
use tg_base::text::printable;

use super::{Exit, doctor};
use crate::install::health::{self, Severity};
use crate::install::{Setup, probe};
use crate::render::output::{self, say, short_path};
use crate::render::style::{BAD, DIM, GOOD, LITERAL, paint};

/// Run each installed hook as its harness would, and check the answers
///
/// Each hook gets an ordinary call and one that a test rule refuses. Neither call is carried out.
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
    let checks = probe::run(&setup)?;
    let failed = checks.iter().filter(|check| check.failure.is_some()).count();
    let passed = checks.len() - failed;
    // A hook that answers well is no use if the harness never runs it.
    let ailments = health::of_harnesses(&setup).into_iter().flat_map(|it| it.ailments);
    let remaining: Vec<_> = ailments.filter(|it| it.severity == Severity::Problem).collect();
    if arguments.json {
        output::json(
            &json!({ "passed": passed, "failed": failed, "checks": checks, "remaining": remaining }),
        )?;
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
    Ok(Exit::of(failed == 0 && passed > 0))
}
