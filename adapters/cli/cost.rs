//! `tg cost`.

use std::path::PathBuf;

use tg_base::Machine;
use tg_base::text::printable;
use tg_measure::context::{Scope, Selection};
use tg_measure::cost::{Bill, Options};

use super::report::Which;
use super::{Exit, here};
use crate::install::servers;
use crate::protocol::catalogue::Catalogue;
use crate::protocol::transcripts;
use crate::render::cost::{self, Table, View};
use crate::render::page::Page;
use crate::render::{output, progress};

const EXAMPLES: &str = "\
Examples:
  tg cost                        Every session on this machine
  tg cost --here --since 7d      This project, in the last week
  tg cost --by session,day       The largest sessions, and each day
  tg cost --html cost.html       One page with charts
  tg cost old/ run.jsonl --json  These transcripts";

/// Show what your agents' sessions were billed, why, and what would lower it
///
/// It reads the transcripts that harnesses keep. It needs no hook and no network, and changes nothing.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Transcripts, folders of them, or `-` for stdin [default: those of every harness]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    which: Which,
    /// Only these harnesses
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    harness: Vec<String>,
    /// The tables to print [default: a few rows of each]
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    by: Vec<Table>,
    /// How many rows of each table to show [default: 5, or 20 with --by and on a page]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..))]
    top: Option<u16>,
    /// A TOML file of prices, which override the built-in ones
    #[arg(long, value_name = "FILE")]
    prices: Option<String>,
    /// Write one self-contained page with charts, or with `-` print it
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let Arguments { paths, which, harness, by, top, prices, html, json } = arguments;
    let is_page_printed = Page::takes_stdout(html.as_deref(), *json)?;
    let selection = Selection { harnesses: harness.clone(), ..Selection::default() };
    let (layouts, guard) =
        (Catalogue::load(machine).into_layouts(), crate::builtin::guard(machine.clone()));
    let scope = Scope::new(&selection, layouts, &here()?, guard.judge())?;
    let line = progress::line("Reading transcripts: {bytes} of {total_bytes}");
    let options = Options {
        paths,
        filter: &which.filter(machine)?,
        prices: prices.as_deref(),
        tools: &|harness, tool| transcripts::does(harness, tool, machine),
        configs: &|project| servers::configs(machine, project, &[]).ok(),
        progress: &|read, all| {
            // A compressed file gives more bytes than it has.
            line.set_length(all.max(line.position() + read));
            line.inc(read);
        },
    };
    let bill = Bill::of(&scope, &options)?;
    line.finish_and_clear();
    let view = View { bill: &bill, tables: by, top: top.map(usize::from), machine };
    if let Some(file) = html {
        cost::page::of(&view, &view.scope()).write(file)?;
    }
    match html {
        _ if is_page_printed => {}
        _ if *json => output::json(&bill)?,
        Some(file) => output::say!("Wrote {}.", printable(&file.to_string_lossy())),
        None => output::print(cost::text(&view)),
    }
    Ok(Exit::Done)
}
