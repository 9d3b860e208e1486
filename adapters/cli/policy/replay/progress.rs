//! How far a replay has come.

use std::io;
use std::path::PathBuf;

use indicatif::ProgressBar;

use crate::protocol::transcripts;
use crate::render::progress;

pub struct Progress {
    /// Its position is the bytes that have been read.
    line: ProgressBar,
    calls: usize,
}

impl Progress {
    pub fn new(sources: &[PathBuf]) -> Self {
        let mut total = 0;
        let mut add = |file: io::Result<PathBuf>| {
            total += file.and_then(|file| file.metadata()).map_or(0, |metadata| metadata.len());
        };
        for source in sources {
            if source.is_dir() {
                transcripts::walk(source, &mut add)
            } else {
                add(Ok(source.clone()))
            }
        }
        let share = if total > 0 { ", {percent}%" } else { "" };
        let line = progress::line(&format!("Replaying: {{msg}} calls{share}")).with_message("0");
        line.set_length(total);
        Self { line, calls: 0 }
    }

    pub fn advance(&mut self, bytes: usize, calls: usize) {
        if calls > 0 {
            self.calls += calls;
            self.line.set_message(self.calls.to_string());
        }
        self.line.inc(bytes as u64);
    }
}
