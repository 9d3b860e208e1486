//! `tg context doctor`.

use serde::Serialize;
use tg_measure::context::FORMAT_VERSION;
use tg_measure::context::doctor::{self, Check, Status};
use tg_measure::context::layout::Layout;

use super::sheet::Sheet;
use super::{Report, Scope};
use crate::render::style::{BAD, DIM, GOOD, WARN, paint};

/// Show where each harness's files are, and which cannot be read
///
/// An absent layer is fine. It exits 1 if a file is damaged, or if no harness has a home.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tg context doctor\n  tg context doctor --harness codex --json"
)]
pub struct Arguments {}

#[derive(Serialize)]
pub struct Diagnosis {
    version: u32,
    ok: bool,
    harnesses: Vec<Harness>,
    /// The decoder is built in.
    zstd: Status,
    /// How to set each home that is missing.
    advice: Vec<String>,
}

#[derive(Serialize)]
struct Harness {
    harness: String,
    title: String,
    checks: Vec<Check>,
}

pub fn report(scope: &Scope) -> anyhow::Result<Diagnosis> {
    let sites = scope.sites();
    let mut harnesses = Vec::new();
    for site in &sites {
        let Layout { name, title, .. } = site.layout;
        let checks = doctor::checks(site, scope.declared(site)?);
        harnesses.push(Harness { harness: name.clone(), title: title.clone(), checks });
    }
    let has_none = !scope.workspace.is_alone && !sites.iter().any(|site| site.has_home());
    let missing = scope
        .all_sites()
        .filter(|site| site.home.is_some() && !site.has_home() && (has_none || site.is_moved));
    let advice = Vec::from_iter(missing.map(|site| {
        let Layout { title, home, variable, .. } = site.layout;
        match variable {
            Some(variable) => format!("{title} is looked for in ${variable}, or else in ~/{home}."),
            None => format!("{title} is looked for in ~/{home}."),
        }
    }));
    let is_sound =
        harnesses.iter().flat_map(|it| &it.checks).all(|check| check.status != Status::Warn);
    Ok(Diagnosis {
        version: FORMAT_VERSION,
        ok: is_sound && !has_none,
        harnesses,
        zstd: Status::Ok,
        advice,
    })
}

impl Report for Diagnosis {
    fn is_fine(&self) -> bool {
        self.ok
    }

    fn write(&self, sheet: &mut Sheet<'_>) {
        for Harness { harness, title, checks } in &self.harnesses {
            sheet.heading(title, paint(DIM, format!("--harness {harness}")));
            for Check { name, status, paths, damaged } in checks {
                let label = match status {
                    Status::Ok => paint(GOOD, "ok"),
                    Status::Absent => paint(DIM, "absent"),
                    Status::Warn => paint(WARN, "warn"),
                };
                let first = paths.first().map(|path| sheet.path(path)).unwrap_or_default();
                let more = if paths.len() > 1 {
                    format!(" and {} more", paths.len() - 1)
                } else {
                    String::new()
                };
                sheet.line(format!("  {label:<8}{name:<10}{first}{more}").trim_end());
                sheet.damaged(damaged);
            }
        }
        sheet.heading("zstd", format!("{}, built in", paint(GOOD, "ok")));
        if !self.advice.is_empty() {
            sheet.line(format!(
                "\n{} Set its variable, or give `--dsh-home DIR`.",
                paint(BAD, "A home is missing.")
            ));
            sheet.rows(2, self.advice.clone());
        }
    }
}
