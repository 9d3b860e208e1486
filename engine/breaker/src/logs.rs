//! The output of runs, kept on disk with its secrets masked.

use std::collections::VecDeque;
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tg_base::file::Draft;
use tg_base::file::{self, entries};
use tg_policy::Policy;
use tg_trim::{Analysis, Profiles};

/// Of a longer log, the start and the end are kept. All of it is analysed.
const HEAD_BYTES: usize = 24 << 20;
const TAIL_BYTES: usize = 8 << 20;
const MAX_BYTES_OF_ALL: u64 = 256 << 20;
/// A draft that has not grown for this long was left by a kill.
const DRAFT_KEPT: Duration = Duration::from_secs(24 * 60 * 60);

/// A command's output, read to its end.
pub struct Log {
    /// What it says.
    pub analysis: Analysis,
    draft: Option<Draft>,
}

impl Log {
    /// Analyses `output` while it streams to a draft in `folder`. A full disk loses only the draft.
    pub(crate) fn read(
        output: impl Read,
        folder: &Path,
        root: &Path,
        policy: &Policy,
    ) -> io::Result<Self> {
        let draft = Draft::new(folder, file::Access::Private);
        let mut copy = Copy { draft: draft.ok(), bytes: 0, tail: VecDeque::new() };
        let analysis =
            tg_trim::analyse_and_copy(output, &Profiles::of(policy), root, |it| copy.add(it))?;
        Ok(Self { analysis, draft: copy.finish() })
    }

    /// Keeps it as the log of run `number`, and only the newest `count` logs. Says whether it is kept.
    pub(crate) fn keep(&mut self, number: u64, folder: &Path, count: usize) -> bool {
        let is_kept = self.draft.take().is_some_and(|it| it.replace(&path(folder, number)).is_ok());
        let mut bytes = 0;
        for (position, number) in numbers(folder).into_iter().rev().enumerate() {
            bytes += fs::metadata(path(folder, number)).map_or(0, |it| it.len());
            if position >= count.max(1) || bytes > MAX_BYTES_OF_ALL {
                _ = fs::remove_file(path(folder, number));
            }
        }
        let drafts = entries(folder).filter(|it| it.extension().is_none());
        for draft in drafts.filter(|it| file::age(it) > Some(DRAFT_KEPT)) {
            _ = fs::remove_file(draft);
        }
        is_kept
    }
}

pub fn path(folder: &Path, number: u64) -> PathBuf {
    folder.join(format!("run-{number}.log"))
}

/// The runs whose logs are kept, oldest first.
pub fn numbers(folder: &Path) -> Vec<u64> {
    let number = |path: PathBuf| path.file_stem()?.to_str()?.strip_prefix("run-")?.parse().ok();
    let mut numbers: Vec<_> = entries(folder).filter_map(number).collect();
    numbers.sort_unstable();
    numbers
}

/// Writes the start of a log to the draft as it comes, and holds its end until that is known.
struct Copy {
    draft: Option<Draft>,
    bytes: usize,
    tail: VecDeque<u8>,
}

impl Copy {
    fn write(&mut self, bytes: &[u8]) {
        self.draft.take_if(|draft| draft.write_all(bytes).is_err());
    }

    fn add(&mut self, lines: &[u8]) {
        if self.bytes < HEAD_BYTES {
            self.bytes += lines.len();
            return self.write(lines);
        }
        self.tail.extend(lines);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES + 1));
    }

    fn finish(mut self) -> Option<Draft> {
        let mut tail = Vec::from(std::mem::take(&mut self.tail));
        if tail.len() > TAIL_BYTES {
            let first_line = tail.iter().position(|byte| *byte == b'\n').unwrap_or(0);
            tail.splice(..first_line, *b"[The middle of this log was not kept.]");
        }
        self.write(&tail);
        self.draft
    }
}
