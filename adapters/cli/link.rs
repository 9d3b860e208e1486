//! `tg link`.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, bail};
use serde::Serialize;
use tg_base::text::printable;
use tg_base::{Machine, paths};

use super::Exit;
use crate::install::command::{NAME, is_same_program, on_path, this_program};
use crate::install::copy::KeptCopy;
use crate::render::output::{self, say, short_path};
use crate::render::style::{BAD, DIM, GOOD, WARN, paint};

const EXAMPLES: &str = "\
Examples:
  tg link                             Make all three, beside tg
  tg link sentinel --dir ~/.local/bin
  tg link --remove";

/// Make tg take the commands of token-guard, sentinel and ctxbudget, through links
///
/// Scripts, hooks and instructions that name an older tool then run tg. Another program's file is
/// never replaced.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The links [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Where to put them [default: the directory of tg]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Take them away
    #[arg(long)]
    remove: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Link {
    path: String,
    /// `linked`, `removed`, `unchanged` or `failed`.
    effect: &'static str,
    failure: Option<String>,
    /// Why the name alone will not start this link.
    warning: Option<String>,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let known: Vec<_> = crate::cli::older::tools().into_keys().collect();
    let names = if arguments.names.is_empty() { &known } else { &arguments.names };
    if let Some(unknown) = names.iter().find(|name| !known.contains(name)) {
        bail!("there is no link `{}`; choose from {}", printable(unknown), known.join(", "));
    }
    let copy = KeptCopy::needed(machine).map(|copy| copy.path).filter(|it| Path::new(it).exists());
    let program = PathBuf::from(copy.map_or_else(|| this_program(machine), Ok)?);
    let typed = on_path(NAME, machine).filter(|it| is_same_program(it, &program));
    let beside = typed.as_ref().unwrap_or(&program).parent();
    let directory = arguments.dir.as_deref().or(beside).context("tg has no directory")?;
    let directory = std::path::absolute(directory)?;
    let links = names.iter().map(|name| {
        let path = directory.join(format!("{name}{EXE_SUFFIX}"));
        let done = if arguments.remove { remove(&path, &program) } else { make(&path, &program) };
        let is_made = !arguments.remove && done.is_ok();
        Link {
            path: portable(&path),
            effect: done.as_ref().map_or("failed", |effect| effect),
            failure: done.err().map(|cause| cause.to_string()),
            warning: is_made.then(|| out_of_reach(name, &program, machine)).flatten(),
        }
    });
    let links: Vec<_> = links.collect();
    if arguments.json {
        output::json(&serde_json::json!({ "links": links }))?;
    } else {
        links.iter().for_each(|link| show(link, machine));
    }
    Ok(Exit::of(links.iter().all(|link| link.failure.is_none())))
}

fn make(path: &Path, program: &Path) -> io::Result<&'static str> {
    if is_same_program(path, program) {
        return Ok("unchanged");
    }
    if path.symlink_metadata().is_ok() {
        return Err(io::Error::other("another file has that name; uninstall it, or use `--dir`"));
    }
    tg_base::links::check(path)?;
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    #[cfg(unix)]
    std::os::unix::fs::symlink(program, path)?;
    // Symbolic links take a privilege there.
    #[cfg(windows)]
    std::os::windows::fs::symlink_file(program, path).or_else(|_| fs::hard_link(program, path))?;
    Ok("linked")
}

fn remove(path: &Path, program: &Path) -> io::Result<&'static str> {
    // The program itself may have been installed under this name, with `tg` a link to it.
    let is_program = !path.is_symlink() && path.canonicalize().ok() == program.canonicalize().ok();
    if is_program || !is_same_program(path, program) {
        return Ok("unchanged");
    }
    fs::remove_file(path).map(|()| "removed")
}

fn out_of_reach(name: &str, program: &Path, machine: &Machine) -> Option<String> {
    match on_path(name, machine) {
        Some(first) if is_same_program(&first, program) => None,
        Some(other) => Some(format!("PATH finds {}", short_path(&portable(&other), machine))),
        None => Some("its directory is not on PATH".to_owned()),
    }
}

fn portable(path: &Path) -> String {
    paths::portable(&path.to_string_lossy())
}

fn show(Link { path, effect, failure, warning }: &Link, machine: &Machine) {
    let style = match *effect {
        "failed" => BAD,
        "unchanged" => DIM,
        _ => GOOD,
    };
    let remark = failure.as_ref().or(warning.as_ref()).map(|it| format!("  {}", paint(WARN, it)));
    say!("{:9}  {}{}", paint(style, effect), short_path(path, machine), remark.unwrap_or_default());
}
