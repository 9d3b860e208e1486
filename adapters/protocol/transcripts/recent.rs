//! The calls in this machine's most recent transcripts.

use std::cmp::Reverse;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use tg_base::Machine;
use tg_judge::Call;
use tg_measure::past::Coverage;

use super::{Reader, walk};

/// Gives `visit` each call in the latest `room` bytes, after the number of its transcript.
pub fn recent_calls(
    machine: &Machine,
    mut room: u64,
    visit: &mut dyn FnMut(u64, Call),
) -> Coverage {
    let mut reader = Reader::new(machine, "/");
    let (mut files, mut coverage) = (Vec::new(), Coverage::default());
    for folder in reader.folders(machine).iter().map(Path::new).filter(|path| path.is_dir()) {
        walk(folder, &mut |found| match found.and_then(|path| Ok((path.metadata()?, path))) {
            Ok((metadata, path)) => files.push((metadata.modified().ok(), metadata.len(), path)),
            Err(_) => coverage.unreadable += 1,
        });
    }
    files.sort_by_key(|(modified, ..)| Reverse(*modified));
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
    coverage
}
