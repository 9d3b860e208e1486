//! Finds transcripts, and opens them whether they are compressed or not.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex_automata::meta::Regex;
use ruzstd::decoding::errors::FrameDecoderError;
use ruzstd::decoding::errors::ReadFrameHeaderError::SkipFrame;
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};
use tg_base::paths;

/// The path that stands for standard input.
pub const STDIN: &str = "-";
/// How many folders above a transcript are searched for the file that names its directory.
const MAX_LEVELS: usize = 3;
/// A transcript's first time is within this many bytes.
const START_BYTES: u64 = 8 << 10;

/// The content of the transcript at `path`, decompressed if its first bytes say so.
pub fn open(path: impl AsRef<Path>) -> io::Result<Box<dyn Read>> {
    if path.as_ref() == STDIN {
        return Ok(Box::new(io::stdin().lock()));
    }
    let mut source = BufReader::new(File::open(path)?);
    match source.fill_buf()? {
        [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => {
            Ok(Box::new(Frames { source, decoder: FrameDecoder::new() }))
        }
        _ => Ok(Box::new(source)),
    }
}

/// Gives `visit` the files below `folder` that have one of the `endings`, by name. Links to folders
/// are not followed.
pub fn walk(folder: &Path, endings: &[&str], visit: &mut dyn FnMut(io::Result<PathBuf>)) {
    let entries = std::fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut entries = match entries {
        Ok(entries) => entries,
        Err(error) => {
            return visit(Err(io::Error::other(format!("{}: {error}", folder.display()))));
        }
    };
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        let ending = path.extension().unwrap_or_default();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            walk(&path, endings, visit);
        } else if endings.iter().any(|it| ending.eq_ignore_ascii_case(it)) && path.is_file() {
            visit(Ok(path));
        }
    }
}

/// The directory that a file called `name` holds, in a folder above `transcript`.
pub fn directory_above(transcript: &Path, name: &str) -> Option<String> {
    let path = std::path::absolute(transcript).ok()?;
    let mut files = path.ancestors().skip(1).take(MAX_LEVELS).map(|folder| folder.join(name));
    let content = files.find_map(|file| tg_base::user_file::read(file.to_str()?).ok()?)?;
    Some(paths::portable(content.text.trim())).filter(|it| paths::is_absolute(it))
}

/// The first time that is written in the file at `path`. A session may go on after its fork has
/// ended, so the time of the last change would not put the original first.
pub fn started(path: &Path) -> Option<Vec<u8>> {
    static TIME: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?-u)\d{4}-\d\d-\d\dT[\d:.]+").ok());
    let (mut start, file) = (Vec::new(), path.is_file().then(|| open(path).ok())??);
    file.take(START_BYTES).read_to_end(&mut start).ok()?;
    start.get(TIME.as_ref()?.find(&start)?.range()).map(<[u8]>::to_vec)
}

/// A zstd stream. A log gains a frame with each append, and a plain decoder stops after the first.
struct Frames {
    source: BufReader<File>,
    decoder: FrameDecoder,
}

impl Read for Frames {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let damaged = |cause: FrameDecoderError| {
            io::Error::other(format!("its zstd data is damaged or cut off ({cause})"))
        };
        while self.decoder.can_collect() == 0 {
            let checksum = self.decoder.get_checksum_from_data();
            if !self.decoder.is_finished() {
                let one_block = BlockDecodingStrategy::UptoBlocks(1);
                self.decoder.decode_blocks(&mut self.source, one_block).map_err(damaged)?;
            } else if checksum.is_some() && checksum != self.decoder.get_calculated_checksum() {
                return Err(io::Error::other("its zstd data does not match its checksum"));
            } else if self.source.fill_buf()?.is_empty() {
                return Ok(0);
            } else {
                match self.decoder.reset(&mut self.source) {
                    Err(FrameDecoderError::ReadFrameHeaderError(SkipFrame { length, .. })) => {
                        self.source.seek_relative(length.into())?;
                    }
                    started => started.map_err(damaged)?,
                }
            }
        }
        self.decoder.read(buffer)
    }
}
