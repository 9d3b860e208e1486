//! Reading the log as it grows.
//!
//! A file is known by its identity, not its name, and both files are watched: a hook that opened
//! the current one just before it was rotated still appends to it afterwards.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use same_file::Handle;
use tg_base::Machine;
use tg_base::lines::MAX_LINE_BYTES;

use super::store::{self, Logged};

/// Gives each line of one kind once.
#[derive(Default)]
pub struct Follower {
    /// Oldest first.
    tails: Vec<Tail>,
}

struct Tail {
    /// Its name when it was opened.
    path: std::path::PathBuf,
    file: Handle,
    /// Where the first line starts that has not been given.
    offset: u64,
}

impl Follower {
    /// Gives `visit` the entries that are new since the last time, and counts the damaged lines.
    pub fn poll<T: Logged>(
        &mut self,
        machine: &Machine,
        mut visit: impl FnMut(T),
    ) -> Result<u64, store::Error> {
        let mut present = Vec::new();
        for (path, file) in store::open::<T>(machine)? {
            let known = self.tails.extract_if(.., |tail| tail.file == file).next();
            present.push(known.unwrap_or(Tail { path, file, offset: 0 }));
        }
        let mut dropped = std::mem::replace(&mut self.tails, present);
        let drain = |tail: &mut Tail| {
            tail.drain(&mut visit)
                .map_err(|cause| store::Error::Unreadable(tail.path.clone(), cause))
        };
        dropped.iter_mut().chain(&mut self.tails).map(drain).sum()
    }
}

impl Tail {
    fn drain<T: Logged>(&mut self, visit: &mut impl FnMut(T)) -> io::Result<u64> {
        let mut file = self.file.as_file();
        // Someone has emptied it.
        if file.metadata()?.len() < self.offset {
            self.offset = 0;
        }
        file.seek(SeekFrom::Start(self.offset))?;
        let (mut reader, mut line, mut damaged) = (BufReader::new(file), Vec::new(), 0);
        loop {
            line.clear();
            let length =
                reader.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line)?;
            // The rest of this line may be on its way.
            if !line.ends_with(b"\n") && length < MAX_LINE_BYTES {
                return Ok(damaged);
            }
            self.offset += length as u64;
            if !line.trim_ascii().is_empty() {
                T::from_line(&line).map_or_else(|| damaged += 1, &mut *visit);
            }
        }
    }
}
