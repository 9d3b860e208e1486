//! `tg audit`.

use std::path::PathBuf;

use tg_base::Machine;
use tg_base::text::printable;
use tg_measure::audit::{Options, Report};

use super::Exit;
use crate::protocol::transcripts::recent_calls;
use crate::render::page::{Page, STDOUT};
use crate::render::{audit, output, progress};

const EXAMPLES: &str = "\
Examples:
  tg audit                      What this folder costs an agent
  tg audit --html audit.html    The same as a page, with a treemap
  tg audit ~/work/app --md --top 5";

/// Show what a repository costs an agent, and what the policy would save
///
/// It reads only names and sizes, follows no link, and writes nothing in the repository.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The folder
    #[arg(default_value = ".")]
    path: PathBuf,
    /// How many of the heaviest folders, files and extensions to list
    #[arg(long, value_name = "COUNT", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..=1000))]
    top: u16,
    /// Neither compare with the last run nor remember this one
    #[arg(long)]
    no_cache: bool,
    /// Simulate the savings even if there are transcripts to replay
    #[arg(long)]
    simulate: bool,
    /// Report as Markdown
    #[arg(long, group = "format")]
    md: bool,
    /// Report as JSON
    #[arg(long, group = "format")]
    json: bool,
    /// Write one self-contained page with a treemap, to FILE or else to stdout
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = STDOUT)]
    html: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let Arguments { path, top, no_cache, simulate, md, json, html } = arguments;
    // In `tg audit --html app`, a folder can only be what is to be audited.
    let (path, html) = match html.as_deref() {
        Some(folder) if folder.is_dir() && path.as_os_str() == "." => {
            (folder, Some(STDOUT.as_ref()))
        }
        html => (path.as_path(), html),
    };
    let is_page_printed = Page::takes_stdout(html, *md || *json)?;
    let past = (!simulate).then_some(recent_calls as _);
    let options = Options { top: (*top).into(), uses_cache: !no_cache, past };
    let guard = crate::builtin::guard(machine.clone());
    let progress = progress::line("Auditing: {human_pos} files");
    let report = Report::of(path, &options, guard.judge(), &move || progress.inc(1))?;
    html.map(|file| audit::page(&report).write(file)).transpose()?;
    match html {
        _ if is_page_printed => {}
        _ if *json => output::json(&report)?,
        _ if *md => output::print(audit::markdown(&report)),
        Some(file) => output::say!("Wrote {}.", printable(&file.to_string_lossy())),
        None => output::print(audit::text(&report)),
    }
    Ok(Exit::Done)
}
