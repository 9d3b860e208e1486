//! Blobs by id, from one `git cat-file` and in bounded memory.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout};

use tg_base::text;

use crate::{Git, GitError};

/// The largest file whose text is read.
const MAX_FILE_BYTES: u64 = 64 << 20;
/// The most text that is kept of one commit.
const MAX_KEPT_BYTES: u64 = 1 << 30;
/// As much as git looks at to tell a binary file.
const SAMPLE_BYTES: u64 = 8000;

pub struct Blob {
    pub bytes: u64,
    pub is_binary: bool,
    pub text: Option<String>,
}

pub struct Blobs {
    git: Child,
    output: BufReader<ChildStdout>,
    room: u64,
}

impl Blobs {
    pub fn open() -> Result<Self, GitError> {
        let mut git = Git::inherited(".").start(&["cat-file", "--batch"])?;
        let output = git.stdout.take().ok_or(io::Error::from(io::ErrorKind::BrokenPipe))?;
        Ok(Self { git, output: BufReader::new(output), room: MAX_KEPT_BYTES })
    }

    /// Counts `text` against what one commit may keep.
    pub fn keep(&mut self, text: &str) {
        self.room = self.room.saturating_sub(text.len() as u64);
    }

    pub fn read(&mut self, id: &str) -> io::Result<Blob> {
        let input = self.git.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        let bytes = header.trim_end().split_once(" blob ").and_then(|(_, size)| size.parse().ok());
        let bytes: u64 = bytes.ok_or_else(|| io::Error::other(format!("git has no blob {id}")))?;

        let (mut rest, mut content) = (self.output.by_ref().take(bytes), Vec::new());
        rest.by_ref().take(SAMPLE_BYTES).read_to_end(&mut content)?;
        let is_binary = text::is_binary(&content);
        let is_read = !is_binary && bytes <= MAX_FILE_BYTES.min(self.room);
        if is_read {
            rest.read_to_end(&mut content)?;
        }
        io::copy(&mut rest, &mut io::sink())?;
        // The line break after the blob is missing if git stopped halfway.
        self.output.read_exact(&mut [0])?;
        let text = is_read.then(|| text::decode_lossy(&content));
        Ok(Blob { bytes, is_binary, text })
    }
}

impl Drop for Blobs {
    fn drop(&mut self) {
        // Either fails only if git has ended already.
        _ = self.git.kill();
        _ = self.git.wait();
    }
}
