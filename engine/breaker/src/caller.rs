//! Which session has started this process.
//!
//! `tg run`, `tg breaker reset` and git's hooks get no session id. So the hook leaves the hashes of
//! the command line's words before it runs, and the process looks for its own words among them.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use tg_base::file::{self, entries};
use tg_base::paths;
use tg_snapshot::SessionKey;
use xxhash_rust::xxh3::xxh3_64;

use crate::error::Result;
use crate::store::{Store, put};

const MAX_WORDS: usize = 1000;
/// A line that was left longer ago never ran.
const KEPT: Duration = Duration::from_secs(10 * 60);

fn split(line: &str) -> impl Iterator<Item = &str> {
    line.split(|it: char| it.is_whitespace() || "'\"\\;()".contains(it)).filter(|it| !it.is_empty())
}

/// The words of `line`, less its quoting, its `2>&1` and any `tg run … --` around a command.
pub fn words(line: &str) -> Vec<&str> {
    let mut words: Vec<_> = split(line).filter(|it| *it != "2>&1").collect();
    let wrapper = words.windows(2).position(|it| matches!(it, [tg, "run"] if is_own(tg)));
    if let Some(start) = wrapper {
        let length = words.iter().skip(start).position(|it| *it == "--").map_or(2, |at| at + 1);
        words.drain(start..start + length);
    }
    words
}

fn is_own(word: &str) -> bool {
    paths::name(word).trim_end_matches(".exe") == "tg"
}

/// Whether `line` seems to start `tg`.
pub fn starts_tg(line: &str) -> bool {
    line.contains("tg") && split(line).any(is_own)
}

fn hashes(line: &str) -> impl Iterator<Item = u64> {
    split(line).take(MAX_WORDS).map(|word| xxh3_64(word.as_bytes()))
}

fn folder(store: &Store) -> PathBuf {
    store.folder.join("callers")
}

/// Says that `session` is about to run `line`.
pub fn enter(store: &Store, session: SessionKey, line: &str) -> Result<()> {
    let record = (session, hashes(line).collect::<Vec<_>>());
    put(&folder(store).join(session.file_name()), &serde_json::to_vec(&record)?)
}

/// Says that its line has ended.
pub fn leave(store: &Store, session: SessionKey) {
    _ = fs::remove_file(folder(store).join(session.file_name()));
}

/// The latest session whose running line has all the words of `command`.
pub fn find(store: &Store, command: &str) -> Option<SessionKey> {
    let running = entries(&folder(store)).filter_map(|file| {
        let age = file::age(&file).unwrap_or_default();
        if age > KEPT {
            _ = fs::remove_file(&file);
        }
        let (session, words): (SessionKey, Vec<u64>) =
            serde_json::from_slice(&fs::read(file).ok()?).ok()?;
        hashes(command).all(|word| words.contains(&word)).then_some((age, session))
    });
    running.min_by_key(|(age, _)| *age).map(|(_, session)| session)
}
