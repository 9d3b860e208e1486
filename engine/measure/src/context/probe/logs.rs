//! Finds a harness's session logs, and opens them whether they are compressed or not.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use itertools::Itertools;
use jiff::Timestamp;
use ruzstd::decoding::errors::FrameDecoderError;
use ruzstd::decoding::errors::ReadFrameHeaderError::SkipFrame;
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};
use tg_base::paths;

use crate::context::Site;
use crate::context::files::{self, Damaged, noting};

/// One log file.
#[derive(Debug)]
pub struct Log {
    pub path: String,
    /// Its size on disk.
    pub bytes: u64,
    pub modified: Timestamp,
}

impl Log {
    pub fn at(path: &str) -> Result<Self, Damaged> {
        let metadata = files::regular(path)?;
        let modified = metadata.modified().ok().and_then(|time| time.try_into().ok());
        let modified = modified.unwrap_or_default();
        Ok(Self { path: path.to_owned(), bytes: metadata.len(), modified })
    }
}

/// The content of the log at `path`, decompressed if its first bytes say so.
pub fn open(path: impl AsRef<std::path::Path>) -> io::Result<Box<dyn Read>> {
    let mut source = BufReader::new(File::open(path)?);
    match source.fill_buf()? {
        [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => {
            Ok(Box::new(Frames { source, decoder: FrameDecoder::new() }))
        }
        _ => Ok(Box::new(source)),
    }
}

/// The logs of `site`, by name.
pub fn of(site: &Site<'_>, damaged: &mut Vec<Damaged>) -> Vec<Log> {
    let Some((format, home)) = site.layout.logs.as_ref().zip(site.home.as_ref()) else {
        return Vec::new();
    };
    let mut found =
        Vec::from_iter(format.files.iter().flat_map(|it| files::glob(home, it, damaged)));
    if format.generations {
        let newest = found.iter().map(|path| generation(path)).into_grouping_map().max();
        found.retain(|path| {
            let (session, number) = generation(path);
            newest.get(&session) == Some(&number)
        });
    }
    found.iter().filter_map(|path| noting(Log::at(path), damaged)).collect()
}

/// The session that `NAME.vN.*` belongs to, and its N.
fn generation(path: &str) -> (String, u32) {
    let mut parts = paths::name(path).split('.');
    let session =
        paths::join(paths::parent(path).unwrap_or(path), parts.next().unwrap_or_default());
    (session, parts.next().and_then(|it| it.strip_prefix('v')?.parse().ok()).unwrap_or(0))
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
