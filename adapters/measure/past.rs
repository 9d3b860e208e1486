//! The calls in this machine's most recent transcripts.

use std::cmp::Reverse;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Serialize;
use tg_base::Machine;
use tg_judge::Call;
use tg_policy::Policy;

use crate::protocol::transcripts::{self, Reader};

/// How much was read.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Coverage {
    pub transcripts: u64,
    /// Older ones, past the limit `transcript_bytes`.
    pub left_out: u64,
    pub unreadable: u64,
}

/// Gives `visit` each call, after the number of its transcript.
pub fn calls(
    machine: &Machine,
    policy: &Policy,
    mut visit: impl FnMut(u64, Call),
) -> anyhow::Result<Coverage> {
    let mut reader = Reader::new(machine, "/");
    let (mut files, mut coverage) = (Vec::new(), Coverage::default());
    for folder in reader.folders(machine).iter().map(Path::new).filter(|it| it.is_dir()) {
        transcripts::walk(
            folder,
            &mut |found| match found.and_then(|it| Ok((it.metadata()?, it))) {
                Ok((metadata, path)) => {
                    files.push((metadata.modified().ok(), metadata.len(), path))
                }
                Err(_) => coverage.unreadable += 1,
            },
        );
    }
    files.sort_by_key(|(modified, ..)| Reverse(*modified));
    let mut room = policy.limit("transcript_bytes").unwrap_or_default() as u64;
    for (number, (_, bytes, path)) in (0..).zip(files) {
        if room == 0 {
            coverage.left_out += 1;
            continue;
        }
        let each = |_, _, calls: Vec<Call>| calls.into_iter().for_each(|call| visit(number, call));
        match File::open(path).and_then(|file| reader.read(file.take(room), each)) {
            Ok(()) => coverage.transcripts += 1,
            Err(_) => coverage.unreadable += 1,
        }
        room = room.saturating_sub(bytes);
    }
    Ok(coverage)
}

impl Coverage {
    /// A sentence about what was not read, after a space, or nothing.
    pub fn gaps(&self) -> String {
        let gaps = [
            (self.left_out, "Older transcripts left out by `transcript_bytes`"),
            (self.unreadable, "Transcripts that cannot be read"),
        ];
        gaps.iter()
            .filter(|it| it.0 > 0)
            .map(|(count, what)| format!(" {what}: {count}."))
            .collect()
    }
}
