//! One line of progress on a terminal, wiped at the end.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::protocol::transcripts;

const INTERVAL: Duration = Duration::from_millis(200);

pub struct Progress {
    /// When it was last drawn, or `None` if nobody is watching.
    drawn: Option<Instant>,
    width: usize,
    total_bytes: u64,
    bytes: u64,
    calls: usize,
}

impl Progress {
    pub fn new(sources: &[PathBuf]) -> Self {
        let drawn = io::stderr().is_terminal().then(Instant::now);
        let mut total_bytes = 0;
        let mut add = |file: io::Result<PathBuf>| {
            total_bytes += file.and_then(|file| file.metadata()).map_or(0, |it| it.len());
        };
        for source in sources.iter().filter(|_| drawn.is_some()) {
            if source.is_dir() {
                transcripts::walk(source, &mut add)
            } else {
                add(Ok(source.clone()))
            }
        }
        Self { drawn, width: 0, total_bytes, bytes: 0, calls: 0 }
    }

    pub fn advance(&mut self, bytes: usize, calls: usize) {
        (self.bytes, self.calls) = (self.bytes + bytes as u64, self.calls + calls);
        if self.drawn.is_some_and(|drawn| drawn.elapsed() >= INTERVAL) {
            let share = (100 * self.bytes).checked_div(self.total_bytes);
            let share = share.map(|share| format!(", {}%", share.min(100))).unwrap_or_default();
            let line = format!("Replaying: {} calls{share}", self.calls);
            _ = write!(io::stderr(), "\r{line}");
            (self.drawn, self.width) = (Some(Instant::now()), line.len());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.width > 0 {
            _ = write!(io::stderr(), "\r{}\r", " ".repeat(self.width));
        }
    }
}
