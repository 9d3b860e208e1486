//! Telling a new kind of error from one more of a kind, without knowing any format.

use xxhash_rust::xxh3::xxh3_64;

const FILTER_WORDS: usize = 1 << 15;
/// Long lines would otherwise always win.
const MAX_NOVELTY: usize = 8;
/// How much of a line tells its shape.
const SHAPE_BYTES: usize = 256;

/// The same for lines that differ only in their numbers.
pub(crate) fn shape(line: &[u8]) -> u64 {
    let kept = line.iter().take(SHAPE_BYTES).filter(|byte| !byte.is_ascii_digit());
    xxh3_64(&Vec::from_iter(kept.copied()))
}

/// The words that have been seen, as a filter of a fixed size.
#[derive(Default)]
pub(crate) struct Vocabulary(Vec<u64>);

impl Vocabulary {
    /// How much of `line` is new. One more of a kind brings a name or two, a new kind several words.
    pub fn novelty(&mut self, line: &[u8]) -> usize {
        let (mut words, mut new) = (0_u64, 0);
        for word in line.split(|byte| *byte == b' ').filter(|word| !word.is_empty()) {
            words += 1;
            // Paths, numbers, ids and quoted names vary within a kind.
            let letters =
                word.iter().take_while(|byte| byte.is_ascii_alphabetic() || **byte > 0x7F);
            let is_plain = letters.count() >= (word.len() - 1).max(1);
            let is_plain = is_plain && !word.last().is_some_and(u8::is_ascii_digit);
            new += usize::from(is_plain && self.insert(xxh3_64(word)));
        }
        (new + usize::from(self.insert(xxh3_64(&words.to_le_bytes())))).min(MAX_NOVELTY)
    }

    fn insert(&mut self, hash: u64) -> bool {
        if self.0.is_empty() {
            self.0 = vec![0; FILTER_WORDS];
        }
        let bit = 1 << (hash % 64);
        let word = self.0.get_mut((hash / 64) as usize % FILTER_WORDS);
        word.is_some_and(|word| std::mem::replace(word, *word | bit) & bit == 0)
    }
}

/// The most novel of a stream of items, and of equals the earliest, in their order.
#[derive(Default)]
pub(crate) struct MostNovel<T, const CAPACITY: usize> {
    pub items: Vec<(usize, T)>,
}

impl<T, const CAPACITY: usize> MostNovel<T, CAPACITY> {
    /// The first item always stays. Returns whether this one was taken.
    pub fn offer(&mut self, novelty: usize, item: T) -> bool {
        if self.items.len() >= CAPACITY {
            let kept = self.items.iter().map(|(novelty, _)| *novelty).enumerate();
            match kept.rev().min_by_key(|(_, novelty)| *novelty) {
                Some((loser, least)) if least < novelty => self.items.remove(loser),
                _ => return false,
            };
        }
        self.items.push((if self.items.is_empty() { usize::MAX } else { novelty }, item));
        true
    }
}
