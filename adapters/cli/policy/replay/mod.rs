//! `tg policy replay`.

mod progress;
mod report;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use tg_author::diff;
use tg_author::replay::{Feed, Place, Replay};
use tg_author::version::{self, Version};
use tg_base::text::printable;
use tg_base::{Machine, paths};
use tg_session::log::store;

use self::progress::Progress;
use super::setup::{setup, short_place};
use crate::builtin::BUILTIN;
use crate::cli::{Exit, here};
use crate::protocol::transcripts::{self, Reader};
use crate::render::page::figures::counted;

const EXAMPLES: &str = "\
Examples:
  tg policy replay --policy .token-guard --against HEAD
  tg policy replay --policy candidate.toml ~/.claude/projects payloads.jsonl
  tg policy replay --policy . --against origin/main --log";

/// Run past calls through a policy, and show what it would newly refuse or let through
///
/// Calls are only judged, never run, against the files as they are today. Both policies stand on
/// this machine's managed and user layers, and are taken as trusted.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// JSON Lines files, folders of them, or `-`: transcripts, decision logs or hook payloads
    /// [default: this machine's Claude Code and Codex transcripts]
    files: Vec<PathBuf>,
    /// The candidate: a file, a folder or a git revision
    #[arg(long, value_name = "CANDIDATE")]
    policy: String,
    /// The policy to compare it with [default: the project's, in this directory]
    #[arg(long, value_name = "OLD")]
    against: Option<String>,
    /// Read this machine's decision log, in place of its transcripts
    #[arg(long)]
    log: bool,
    /// How many calls to show for each rule
    #[arg(long, value_name = "COUNT", default_value_t = 3, value_parser = clap::value_parser!(u8).range(..=100))]
    samples: u8,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

/// What became of the input.
#[derive(Default)]
struct Input {
    files: u64,
    warnings: Vec<String>,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let cwd = here()?;
    let new = Version::named(&arguments.policy, &cwd)?;
    let old = match &arguments.against {
        Some(name) => Version::named(name, &cwd)?,
        None => Version::working_tree(&cwd),
    };
    let [before, after] = version::in_force(&old, &new, setup(&cwd, machine))?;
    let changes =
        diff::changes((&before.subject.stack, &old.top), (&after.subject.stack, &new.top));
    let untuned = version::untuned(machine);
    let policies = (before.subject.policy(), after.subject.policy());
    let replay = Replay {
        builtin: BUILTIN,
        machine: &untuned,
        old: policies.0.image(),
        new: policies.1.image(),
        only_tightens: before.errors.is_empty() && diff::only_tighten(&changes),
        samples: arguments.samples.into(),
    };
    let mut reader = Reader::new(&untuned, &cwd);
    let sources = sources(arguments, &reader, machine)?;
    let mut input = Input { files: 0, warnings: before.errors.clone() };
    let name =
        |path: &Path| short_place(&paths::portable(&path.to_string_lossy()), setup(&cwd, machine));
    let tally = replay.run(|feed| input.read_all(&sources, &name, &mut reader, feed))?;
    let skipped = &reader.skipped;
    ensure!(
        tally.calls > 0 || skipped.damaged + skipped.too_long == 0,
        "no call was found, and {} could not be read; each line must be one JSON object of at most {} MiB",
        counted(skipped.damaged + skipped.too_long, "line"),
        tg_base::lines::MAX_LINE_BYTES >> 20
    );
    if changes.is_empty() {
        input
            .warnings
            .push("the two policies are the same; name the old one with --against".to_owned());
    }
    let report =
        report::Report { old: &old.name, new: &new.name, tally: &tally, input: &input, skipped };
    if arguments.json {
        report.json()?
    } else {
        report.text()
    }
    Ok(Exit::Done)
}

fn sources(
    arguments: &Arguments,
    reader: &Reader<'_>,
    machine: &Machine,
) -> anyhow::Result<Vec<PathBuf>> {
    let mut sources = arguments.files.clone();
    for path in sources.iter().filter(|path| *path != Path::new("-")) {
        path.metadata()
            .with_context(|| format!("{} cannot be read", printable(&path.to_string_lossy())))?;
    }
    if arguments.log {
        let log = store::files(machine);
        ensure!(!log.is_empty(), "the decision log is empty");
        sources.extend(log);
    }
    if sources.is_empty() {
        let folders = reader.folders(machine);
        sources.extend(folders.iter().map(PathBuf::from).filter(|folder| folder.is_dir()));
        ensure!(
            !sources.is_empty(),
            "there are no transcripts in {}; name the files to replay",
            folders.join(" or ")
        );
    }
    Ok(sources)
}

impl Input {
    fn read_all(
        &mut self,
        sources: &[PathBuf],
        name: &dyn Fn(&Path) -> String,
        reader: &mut Reader<'_>,
        feed: &mut Feed,
    ) -> anyhow::Result<()> {
        const MAX_WARNINGS: usize = 10;
        let mut progress = Progress::new(sources);
        let mut read = |path: &Path| -> anyhow::Result<()> {
            let file = name(path);
            let source: io::Result<Box<dyn Read>> = match path.to_str() {
                Some("-") => Ok(Box::new(io::stdin().lock())),
                _ => File::open(path).map(|opened| Box::new(opened) as _),
            };
            let visit = |line, bytes, calls: Vec<_>| {
                progress.advance(bytes, calls.len());
                for call in calls {
                    feed.push(call, Place { file: file.clone(), line });
                }
            };
            source
                .and_then(|it| reader.read(it, visit))
                .with_context(|| format!("{file} cannot be read"))?;
            self.files += 1;
            Ok(())
        };
        for source in sources {
            if !source.is_dir() {
                read(source)?;
                continue;
            }
            // One file of a folder that has gone or is locked does not spoil the rest.
            transcripts::walk(source, &mut |found| {
                let failure = found.map_err(anyhow::Error::from).and_then(|path| read(&path)).err();
                let failure = failure.filter(|_| self.warnings.len() < MAX_WARNINGS);
                self.warnings.extend(failure.map(|cause| printable(&format!("{cause:#}"))));
            });
        }
        Ok(())
    }
}
