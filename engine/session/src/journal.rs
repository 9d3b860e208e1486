//! Where journals are kept, and reading them for a report.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tg_base::file;
use xxhash_rust::xxh3::xxh3_64;

use crate::{Record, State};

/// How long a journal outlives its last record.
pub const KEPT: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const PRUNE_EVERY: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_LINE_BYTES: u64 = 1 << 20;

fn folder(state_dir: &str) -> PathBuf {
    Path::new(state_dir).join("sessions")
}

/// Names are hashes, so no id can lead out of the folder.
pub(crate) fn path(state_dir: &str, session: &str, agent: Option<&str>) -> PathBuf {
    let agent = agent.map(|id| format!("-{:016x}", xxh3_64(id.as_bytes()))).unwrap_or_default();
    folder(state_dir).join(format!("{:016x}{agent}.jsonl", xxh3_64(session.as_bytes())))
}

/// Every journal, one for each agent of each session, in the order of their names.
pub fn files(state_dir: &str) -> Vec<PathBuf> {
    let all = tg_base::file::entries(folder(state_dir).as_ref());
    let is_journal = |path: &PathBuf| path.extension() == Some("jsonl".as_ref()) && path.is_file();
    let mut files: Vec<_> = all.filter(is_journal).collect();
    files.sort();
    files
}

/// Gives `visit` each record that counts, with the state after it, and counts the damaged lines.
pub fn read(path: &Path, mut visit: impl FnMut(&Record, &State)) -> io::Result<u64> {
    let (mut reader, mut line) = (BufReader::new(File::open(path)?), Vec::new());
    let (mut state, mut damaged) = (State::default(), 0);
    while (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
        match Record::parse(&line) {
            Some(record) if state.add(&record) => visit(&record, &state),
            None if !line.trim_ascii().is_empty() => damaged += 1,
            _ => {}
        }
        line.clear();
    }
    Ok(damaged)
}

/// Removes what has not changed for [`KEPT`], at most once a day.
pub(crate) fn prune_now_and_then(folder: &Path) {
    let stamp = folder.join("pruned");
    if file::age(&stamp).is_some_and(|age| age < PRUNE_EVERY) {
        return;
    }
    _ = fs::remove_file(&stamp);
    _ = tg_base::file::private_options().write(true).create_new(true).open(&stamp);
    for path in tg_base::file::entries(folder) {
        if file::age(&path).is_some_and(|age| age > KEPT) {
            _ = fs::remove_file(path);
        }
    }
}
