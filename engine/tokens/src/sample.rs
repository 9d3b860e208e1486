//! Estimates from samples, so that the work does not grow with the text.

use std::fs::File;
use std::io;
use std::ops::Range;

use crate::Counter;

const SAMPLE_BYTES: usize = 512;
/// A text in memory is counted in full up to this many samples' worth.
const TEXT_SAMPLES: u64 = 1024;
/// Each is a system call on the hook's path.
const FILE_SAMPLES: u64 = 24;

pub fn estimate_text(text: &[u8]) -> u64 {
    let mut counter = Counter::default();
    for sample in samples(0..text.len() as u64, TEXT_SAMPLES) {
        counter.add(text.get(sample.start as usize..sample.end as usize).unwrap_or_default());
    }
    scaled(&counter, text.len() as u64)
}

/// An estimate of the tokens in the bytes `part` of `file`, from at most 12 KiB of them.
///
/// `None` if they are not text in UTF-8 or a like encoding, which a NUL byte gives away.
///
/// # Errors
/// If the file cannot be read, or ends before `part` does.
pub fn estimate_file(file: &File, part: Range<u64>) -> io::Result<Option<u64>> {
    let (mut counter, mut buffer) = (Counter::default(), [0; SAMPLE_BYTES]);
    for sample in samples(part.clone(), FILE_SAMPLES) {
        let buffer = buffer.get_mut(..(sample.end - sample.start) as usize).unwrap_or_default();
        read_at(file, buffer, sample.start)?;
        if buffer.contains(&0) {
            return Ok(None);
        }
        counter.add(buffer);
    }
    Ok(Some(scaled(&counter, part.end.saturating_sub(part.start))))
}

/// One sample from each of `most` equal stretches of `part`. They cover a part that is short enough.
fn samples(part: Range<u64>, most: u64) -> impl Iterator<Item = Range<u64>> {
    let length = part.end.saturating_sub(part.start);
    let count = length.div_ceil(SAMPLE_BYTES as u64).min(most);
    let edge =
        move |index: u64| part.start + length / count * index + length % count * index / count;
    (0..count).map(move |index| {
        let (start, end) = (edge(index), edge(index + 1));
        let slack = (end - start).saturating_sub(SAMPLE_BYTES as u64);
        // Steps of the golden ratio keep the samples from falling in step with a text that repeats.
        let fraction = (index + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let offset = ((u128::from(slack) * u128::from(fraction)) >> u64::BITS) as u64;
        start + offset..end - slack + offset
    })
}

fn scaled(sampled: &Counter, bytes: u64) -> u64 {
    (u128::from(sampled.tokens()) * u128::from(bytes) / u128::from(sampled.bytes.max(1))) as u64
}

#[cfg(unix)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(not(unix))]
fn read_at(mut file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
    io::Read::read_exact(&mut file, buffer)
}
