//! Blobs by id, from one `git cat-file` and in bounded memory.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

/// The largest file whose text is read.
const MAX_FILE_BYTES: u64 = 64 << 20;
/// The most text that is kept of one commit.
const MAX_KEPT_BYTES: u64 = 1 << 30;
/// As much as git looks at to tell a binary file.
const SAMPLE_BYTES: u64 = 8000;

/// The text of a file's bytes, if they are valid in a known encoding.
pub type Decode = fn(&[u8]) -> Option<String>;

pub struct Blob {
    pub bytes: u64,
    pub is_binary: bool,
    pub text: Option<String>,
}

pub struct Blobs {
    git: Child,
    output: BufReader<ChildStdout>,
    decode: Decode,
    room: u64,
}

impl Blobs {
    pub fn open(decode: Decode) -> Result<Self, String> {
        let mut command = Command::new("git");
        command.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut git = command.spawn().map_err(|error| format!("git cannot be started: {error}"))?;
        let output = BufReader::new(git.stdout.take().ok_or("git has no output")?);
        Ok(Self { git, output, decode, room: MAX_KEPT_BYTES })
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
        let is_binary = content.contains(&0) && !is_wide_text(&content);
        let is_read = !is_binary && bytes <= MAX_FILE_BYTES.min(self.room);
        if is_read {
            rest.read_to_end(&mut content)?;
        }
        io::copy(&mut rest, &mut io::sink())?;
        // The line break after the blob is missing if git stopped halfway.
        self.output.read_exact(&mut [0])?;
        let lossy = || String::from_utf8_lossy(&content).into_owned();
        let text = is_read.then(|| (self.decode)(&content).unwrap_or_else(lossy));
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

/// UTF-16 has zero bytes, but no zero character.
fn is_wide_text(sample: &[u8]) -> bool {
    matches!(sample, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [1..=0x7F, 0, ..] | [0, 1..=0x7F, ..])
        && !sample.as_chunks::<2>().0.contains(&[0, 0])
}
