//! `tg context probe`.

use anyhow::{Context, anyhow};
use jiff::Timestamp;
use serde::Serialize;
use tg_base::text::printable;
use tg_measure::context::layout::Layout;
use tg_measure::context::probe::logs::{self, Log};
use tg_measure::context::probe::{self, Probe, Totals};
use tg_measure::context::{Damaged, FORMAT_VERSION};

use super::save::Saved;
use super::sheet::Sheet;
use super::{Report, Scope};
use crate::render::page::figures::{counted, grouped, size};
use crate::render::style::{DIM, paint};

const EXAMPLES: &str = "\
Examples:
  tg context probe --since 7d
  tg context probe --harness codex --out usage.json
  tg context probe session.jsonl.zstd";

/// Read real token use from session logs, without showing any message
///
/// On a cold start, the first prompt less the user's message is the static context.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Logs to read [default: those of every harness, for all projects]
    #[arg(value_name = "LOG")]
    logs: Vec<String>,
    /// Only logs written since then: an age such as 24h or 7d, or a date
    #[arg(long, value_name = "WHEN", value_parser = tg_session::log::filter::since)]
    since: Option<Timestamp>,
    /// Also write the JSON to this .json file, or to probe-STAMP.json in this directory
    #[arg(long, value_name = "PATH")]
    out: Option<String>,
}

#[derive(Serialize)]
pub struct Probed {
    version: u32,
    #[serde(flatten)]
    probe: Probe,
    #[serde(flatten)]
    saved: Saved,
}

pub fn run(arguments: &Arguments, scope: &Scope) -> anyhow::Result<Probed> {
    let (mut found, mut unreadable) = (Vec::new(), Vec::new());
    for path in &arguments.logs {
        found.push(named(&scope.resolve(path), scope).with_context(|| printable(path))?);
    }
    if arguments.logs.is_empty() {
        for site in scope.sound_sites()? {
            found
                .extend(logs::of(&site, &mut unreadable).into_iter().map(|log| (site.layout, log)));
        }
    }
    found.retain(|(_, log)| arguments.since.is_none_or(|since| log.modified >= since));
    let mut probed = Probed {
        version: FORMAT_VERSION,
        probe: Probe::of(found, unreadable),
        saved: Saved::default(),
    };
    if let Some(out) = &arguments.out {
        probed.saved = Saved::json(&probed, out, "probe", scope)?;
    }
    Ok(probed)
}

fn named<'s>(path: &str, scope: &'s Scope) -> anyhow::Result<(&'s Layout, Log)> {
    let log = Log::at(path).map_err(|Damaged { cause, .. }| anyhow!(cause))?;
    let layout =
        match Vec::from_iter(scope.layouts.iter().filter(|it| it.logs.is_some())).as_slice() {
            [only] => Some(*only),
            several => probe::recognise(several, &log),
        };
    Ok((layout.context("it is no known harness's log: name one with `--harness`")?, log))
}

impl Report for Probed {
    fn is_fine(&self) -> bool {
        self.saved.failed.is_empty()
    }

    fn write(&self, sheet: &mut Sheet<'_>) {
        let probe = &self.probe;
        let skipped = [
            (probe.bad_lines as usize, "bad line"),
            (probe.long_lines as usize, "overlong line"),
            (probe.unreadable.len(), "unreadable log"),
        ];
        let skipped = skipped
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, noun)| format!(", {}", counted(*count, noun)));
        sheet.line(format!(
            "Scanned {}{}.",
            counted(probe.sessions_scanned, "session"),
            String::from_iter(skipped)
        ));
        sheet.rows(
            2,
            probe
                .unreadable
                .iter()
                .map(|it| format!("{}: {}", sheet.path(&it.path), printable(&it.cause)))
                .collect(),
        );
        probe.harnesses.iter().for_each(|totals| write_totals(totals, sheet));
        if let Some(latest) = probe.sessions.last().filter(|_| probe.cold_starts.is_empty()) {
            let reason = latest.reason.unwrap_or_default();
            sheet.heading(
                "Static context",
                format!("unknown, as no session started cold. Of the latest, {reason}."),
            );
            latest.first_prompt_tokens.iter().for_each(|it| {
                sheet.line(format!("  Its first prompt had {} tokens.", grouped(*it)))
            });
        } else if !probe.cold_starts.is_empty() {
            sheet.heading(
                "Cold starts",
                "the static context is the first prompt, less an estimate of the user's message",
            );
            sheet.line(paint(
                DIM,
                format!(
                    "  {:<22}{:<9}{:>13}{:>9}",
                    "last written", "harness", "first prompt", "static"
                ),
            ));
        }
        for session in &probe.cold_starts {
            let [first, fixed] = [session.first_prompt_tokens, session.static_tokens]
                .map(|it| it.map(grouped).unwrap_or_default());
            sheet.line(format!(
                "  {:<22}{:<9}{first:>13}{fixed:>9}",
                session.modified, session.harness
            ));
        }
        sheet.saved(&self.saved);
    }
}

fn write_totals(totals: &Totals, sheet: &mut Sheet<'_>) {
    sheet.heading(&totals.harness, counted(totals.sessions, "session"));
    sheet.line(match totals.usage {
        Some(usage) => format!(
            "  Usage  {}: {} prompt tokens ({} from the cache), {} output",
            counted(usage.requests as usize, "request"),
            grouped(usage.prompt_tokens),
            grouped(usage.cache_read_tokens),
            grouped(usage.output_tokens),
        ),
        None => "  Usage  unknown: the logs record none".to_owned(),
    });
    sheet.line(match totals.tool_surface {
        Some(tools) => format!(
            "  Tools  {} in the latest request: {}, about {} tokens (a lower bound)",
            tools.count,
            size(tools.bytes as u64),
            grouped(tools.tokens),
        ),
        None => "  Tools  unknown: the logs list none".to_owned(),
    });
}
