//! The files of a replay, read one after another.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use tg_author::replay::Place;
use tg_base::text::printable;
use tg_base::{Machine, paths};
use tg_guard::Event;
use tg_measure::transcript::{self, STDIN};
use tg_session::log::store;

use super::Arguments;
use crate::cli::policy::setup::{setup, short_place};
use crate::protocol::transcripts::{Reader, Skipped};
use crate::render::output::{self, say};
use crate::render::page::figures::counted;
use crate::render::progress;

const MAX_WARNINGS: usize = 10;

/// What became of the input.
#[derive(Default)]
pub struct Input {
    pub files: u64,
    pub skipped: Skipped,
    pub warnings: Vec<String>,
}

impl Input {
    /// Gives `visit` every event in the files that `arguments` name, or else in the machine's own.
    pub fn read(
        arguments: &Arguments,
        mut reader: Reader<'_>,
        (machine, cwd): (&Machine, &str),
        visit: &mut dyn FnMut(Event<'_>, &Place),
    ) -> anyhow::Result<Self> {
        let mut input = Self::default();
        let files = input.find(arguments, &reader, machine)?;
        let size = |path: &Path| path.metadata().map_or(0, |metadata| metadata.len());
        let total: u64 = files.iter().map(|(path, _)| size(path)).sum();
        let share = if total > 0 { ", {percent}%" } else { "" };
        let line = progress::line(&format!("Replaying: {{msg}} calls{share}")).with_message("0");
        line.set_length(total);
        let (mut calls, mut done) = (0_u64, 0);
        for (path, is_named) in &files {
            let file = short_place(&paths::portable(&path.to_string_lossy()), setup(cwd, machine));
            let mut place = Place { file, line: 0 };
            let read = transcript::open(path).and_then(|source| {
                reader.read(path, line.wrap_read(source), &mut |number, event| {
                    if event.call.event.is_call() {
                        calls += 1;
                        line.set_message(calls.to_string());
                    }
                    place.line = number;
                    visit(event, &place);
                })
            });
            // A compressed file gives more bytes than it has.
            done += size(path);
            line.set_position(done);
            match read.with_context(|| format!("{} cannot be read", place.file)) {
                Ok(()) => input.files += 1,
                Err(cause) if *is_named => return Err(cause),
                // One file of a folder that has gone or is locked does not spoil the rest.
                Err(cause) => input.warn(&format!("{cause:#}")),
            }
        }
        let unread = reader.skipped.damaged + reader.skipped.too_long;
        ensure!(
            calls > 0 || unread == 0,
            "no call was found, and {} could not be read; each line must be one JSON object of at most {} MiB",
            counted(unread, "line"),
            tg_base::lines::MAX_LINE_BYTES >> 20
        );
        Ok(Self { skipped: reader.skipped, ..input })
    }

    /// The files, each with whether the user named it.
    fn find(
        &mut self,
        arguments: &Arguments,
        reader: &Reader<'_>,
        machine: &Machine,
    ) -> anyhow::Result<Vec<(PathBuf, bool)>> {
        let mut files = Vec::new();
        for path in &arguments.files {
            let failure = || format!("{} cannot be read", printable(&path.to_string_lossy()));
            if path == STDIN || !path.metadata().with_context(failure)?.is_dir() {
                files.push((path.clone(), true));
                continue;
            }
            transcript::walk(path, &["jsonl", "ndjson"], &mut |found| match found {
                Ok(path) => files.push((path, false)),
                Err(cause) => self.warn(&cause.to_string()),
            });
        }
        if arguments.log {
            let log = store::files(machine);
            ensure!(!log.is_empty(), "the decision log is empty");
            files.extend(log.into_iter().map(|path| (path, true)));
        } else if arguments.files.is_empty() {
            let folders = reader.folders(machine);
            ensure!(
                folders.iter().any(|folder| Path::new(folder).is_dir()),
                "there are no transcripts in {}; name the files to replay",
                folders.join(" or ")
            );
            let (found, unreadable) = reader.files(machine);
            files.extend(found.into_iter().map(|path| (path, false)));
            if unreadable > 0 {
                self.warn(&format!(
                    "{} of transcripts cannot be read",
                    counted(unreadable, "folder")
                ));
            }
        }
        Ok(files)
    }

    fn warn(&mut self, warning: &str) {
        self.warnings.extend((self.warnings.len() < MAX_WARNINGS).then(|| printable(warning)));
    }

    /// Says what was skipped, and gives the warnings.
    pub fn show(&self) {
        let Skipped { damaged, too_long, not_understood } = self.skipped;
        let skipped = [
            (damaged, "damaged line"),
            (too_long, "overlong line"),
            (not_understood, "unknown tool call"),
        ];
        let skipped = skipped.into_iter().filter(|(count, _)| *count > 0);
        let skipped: Vec<_> = skipped.map(|(count, noun)| counted(count, noun)).collect();
        if !skipped.is_empty() {
            say!("Skipped {}.", skipped.join(", "));
        }
        self.warnings.iter().for_each(output::warning);
    }
}
