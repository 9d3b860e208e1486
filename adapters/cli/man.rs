//! `tg man`.

use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use tg_base::text::printable;

use super::Exit;
use crate::render::output::{self, say};

const EXAMPLES: &str = "\
Examples:
  tg man --dir ~/.local/share/man/man1    Install every page, for `man tg`
  tg man policy lint | man -l -           Read one";

/// Print a manual page, or write them all
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The command whose page to print [default: tg itself]
    command: Vec<String>,
    /// Write a page for every command into this directory
    #[arg(long, value_name = "DIR", conflicts_with = "command")]
    dir: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    let mut root = super::command().disable_help_subcommand(true);
    root.build();
    if let Some(directory) = &arguments.dir {
        let shown = printable(&directory.to_string_lossy());
        let count =
            write_all(&root, directory).with_context(|| format!("cannot write to {shown}"))?;
        say!("Wrote {count} pages to {shown}.");
        return Ok(Exit::Done);
    }
    let command = arguments.command.iter().try_fold(&root, |parent, name| {
        let above = parent.get_bin_name().unwrap_or("tg");
        let missing = || format!("`{above}` has no command `{}`", printable(name));
        parent.find_subcommand(name).with_context(missing)
    })?;
    output::print(page(command)?.1);
    Ok(Exit::Done)
}

/// Writes the pages of `command` and of those below it, and counts them.
fn write_all(command: &Command, directory: &Path) -> anyhow::Result<usize> {
    let (name, text) = page(command)?;
    tg_base::file::replace(directory.join(name), text.as_bytes(), tg_base::file::Access::Usual)?;
    let mut below = command.get_subcommands().filter(|it| !it.is_hide_set());
    below.try_fold(1, |count, it| Ok(count + write_all(it, directory)?))
}

/// A page's file name and its text.
fn page(command: &Command) -> anyhow::Result<(String, String)> {
    // The generator would fill the examples' lines into one paragraph.
    let man = Man::new(command.clone().after_help(None::<&str>))
        .source(concat!("token-guard ", env!("CARGO_PKG_VERSION")));
    let mut text = Vec::new();
    man.render(&mut text)?;
    if let Some(help) = command.get_after_help().map(ToString::to_string) {
        let mut examples = Roff::new();
        examples.control("SH", ["EXAMPLES"]).control("nf", []);
        for line in help.lines().filter(|line| !matches!(*line, "Examples:" | "Example:")) {
            examples.text([roman(line.strip_prefix("  ").unwrap_or(line))]);
        }
        examples.control("fi", []).to_writer(&mut text)?;
    }
    Ok((man.get_filename(), String::from_utf8(text)?))
}
