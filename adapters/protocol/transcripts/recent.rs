//! The calls in this machine's most recent transcripts.

use std::io::Read;

use tg_base::Machine;
use tg_judge::Call;
use tg_measure::past::Coverage;
use tg_measure::transcript::open;

use super::{Detail, Reader};

/// Gives `visit` each call in the latest `room` bytes, after the number of its transcript.
pub fn recent_calls(
    machine: &Machine,
    mut room: u64,
    visit: &mut dyn FnMut(u64, Call),
) -> Coverage {
    let (mut reader, mut coverage) =
        (Reader::new(machine, "/", Detail::Calls), Coverage::default());
    let (files, unreadable) = reader.files(machine);
    coverage.unreadable += unreadable as u64;
    for (number, path) in (0..).zip(files.iter().rev()) {
        if room == 0 {
            coverage.left_out += 1;
            continue;
        }
        let read = open(path).and_then(|file| {
            let mut file = file.take(room);
            let read = reader.read(path, &mut file, &mut |_, event| visit(number, event.call));
            room = file.limit();
            read
        });
        match read {
            Ok(()) => coverage.transcripts += 1,
            Err(_) => coverage.unreadable += 1,
        }
    }
    coverage
}
