//! The runs of a text's lines that earlier texts have too. Only hashes of the lines are compared.

use std::collections::HashMap;
use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

/// Fewer lines in a row are alike by chance, and too few to be found again by a reader.
const MIN_RUN: usize = 10;

/// A hash of each line of `text`.
pub fn line_hashes(text: &str) -> Vec<u32> {
    text.split_terminator('\n').map(hash).collect()
}

/// The same without the lines' numbers, if most have one as `cat -n` writes it.
pub fn unnumbered_hashes(text: &str) -> Option<Vec<u32>> {
    let lines = text.split_terminator('\n');
    let is_numbered = lines.clone().filter_map(after_number).count() * 2 > lines.clone().count();
    is_numbered.then(|| lines.map(|line| hash(after_number(line).unwrap_or(line))).collect())
}

fn after_number(line: &str) -> Option<&str> {
    let (number, rest) = line.split_once('\t')?;
    number.trim_start().parse::<u32>().is_ok().then_some(rest)
}

fn hash(line: &str) -> u32 {
    xxh3_64(line.as_bytes()) as u32
}

/// The runs of `lines` that one of the `earlier` texts has in the same order.
///
/// Two runs that meet stay two: where they meet, something was taken out or moved.
pub fn repeated_runs(lines: &[u32], earlier: &[&[u32]]) -> Vec<Range<usize>> {
    let width = lines.len().clamp(1, MIN_RUN);
    // For each text, what follows the first place at which each `width` lines start.
    let starts = Vec::from_iter(earlier.iter().map(|text| {
        let windows = text.windows(width).enumerate().rev();
        let rests = windows.filter_map(|(at, window)| Some((window, text.get(at..)?)));
        rests.collect::<HashMap<_, _>>()
    }));
    let (mut runs, mut at) = (Vec::new(), 0);
    while let Some(window) = lines.get(at..at + width) {
        let rest = lines.get(at..).unwrap_or_default();
        let alike = |other: &&[u32]| rest.iter().zip(*other).take_while(|(a, b)| a == b).count();
        let longest = starts.iter().filter_map(|it| it.get(window)).map(alike).max();
        runs.extend(longest.map(|length| at..at + length));
        at += longest.unwrap_or(1);
    }
    runs
}
