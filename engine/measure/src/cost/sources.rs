//! The files that a bill is read from, and what was passed over in them.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Serialize;

use crate::Error;
use crate::context::{Damaged, Scope};
use crate::transcript::{self, STDIN, Source, Summary};

/// The files in a folder that may be transcripts.
const ENDINGS: [&str; 5] = ["jsonl", "ndjson", "json", "zst", "zstd"];

pub(super) struct Sources {
    /// The earliest first, so that a request is booked to the session that made it.
    pub files: Vec<Source>,
    pub bytes: u64,
    pub skipped: Skipped,
}

/// What is not in a bill.
#[derive(Default, Serialize)]
pub struct Skipped {
    /// Lines that are not JSON.
    pub damaged_lines: u64,
    /// Lines past the limit on length.
    pub long_lines: u64,
    /// Copies of requests that were counted once.
    pub repeated_requests: u64,
    /// Files that could not be read to their end, or are no transcripts.
    pub unreadable: Vec<Damaged>,
}

impl Sources {
    /// The files at or below `paths`, or with none the transcripts of `scope`.
    pub fn find(scope: &Scope, paths: &[PathBuf]) -> Result<Self, Error> {
        let (mut files, mut skipped) = (Vec::new(), Skipped::default());
        if paths.is_empty() {
            let logs = scope.logs(&mut skipped.unreadable)?.into_iter();
            files.extend(logs.map(|(format, log)| Source { path: log.path.into(), format }));
        }
        for path in paths {
            let name = path.to_string_lossy();
            let unreadable = |cause| Error::Unreadable(name.to_string(), cause);
            if path == STDIN || !path.metadata().map_err(unreadable)?.is_dir() {
                files.push(Source { path: path.clone(), format: None });
                continue;
            }
            transcript::walk(path, &ENDINGS, &mut |found| match found {
                Ok(path) => files.push(Source { path, format: None }),
                Err(cause) => skipped.unreadable.push(Damaged::new(&name, cause)),
            });
        }
        let real =
            |source: &Source| source.path.canonicalize().unwrap_or_else(|_| source.path.clone());
        let mut files = Vec::from_iter(files.into_iter().unique_by(real));
        let changed = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
        files.sort_by_cached_key(|it| {
            (transcript::started(&it.path), changed(&it.path), it.path.clone())
        });
        let bytes = files.iter().filter_map(|it| Some(it.path.metadata().ok()?.len())).sum();
        Ok(Self { files, bytes, skipped })
    }
}

impl Skipped {
    /// Adds what was passed over in one file, and says whether it is a transcript.
    pub(super) fn add(&mut self, source: &Source, summary: &Summary, named: &[PathBuf]) -> bool {
        let is_known = summary.format.is_some();
        // Harnesses keep other JSON beside their transcripts.
        let is_named = named.contains(&source.path);
        if !is_known && !is_named && source.path.extension().is_some_and(|it| it == "json") {
            return false;
        }
        self.damaged_lines += summary.bad_lines;
        self.long_lines += summary.long_lines;
        let foreign = (is_named && !is_known && summary.has_records)
            .then(|| "it is no known harness's transcript".into());
        let damage = summary.damage().or(foreign);
        self.unreadable
            .extend(damage.map(|cause| Damaged::new(&source.path.to_string_lossy(), cause)));
        is_known && summary.has_records
    }
}
