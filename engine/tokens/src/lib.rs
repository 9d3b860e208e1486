//! Estimates how many tokens a model's tokenizer makes of a text.
//!
//! It runs on the hook's path, so it has no vocabulary to load and allocates nothing: each byte
//! has a fractional cost, read from 12 KiB of tables that were fitted to `o200k_base`.

mod sample;
mod weights;

use std::io;

pub use self::sample::estimate_file;
use self::weights::{Context, UNIT};

/// The usual rate, for when only a size is known.
pub const BYTES_PER_TOKEN: f64 = 4.0;
/// No token is longer.
const MAX_TOKEN_BYTES: u64 = 128;

/// An estimate of the tokens in `text`, which need not be valid UTF-8. Over 512 KiB, it is sampled.
pub fn estimate(text: impl AsRef<[u8]>) -> u64 {
    sample::estimate_text(text.as_ref())
}

/// An estimate from a size alone, at the given rate or else the usual one.
pub fn estimate_size(bytes: u64, bytes_per_token: Option<f64>) -> u64 {
    let rate = bytes_per_token.filter(|rate| *rate > 0.0).unwrap_or(BYTES_PER_TOKEN);
    (bytes as f64 / rate).round() as u64
}

/// Estimates a text that arrives in pieces. Where they are cut makes no difference.
#[derive(Clone, Debug, Default)]
pub struct Counter {
    context: Context,
    cost: i64,
    bytes: u64,
}

impl Counter {
    /// Takes in the next piece, all of it.
    pub fn add(&mut self, piece: impl AsRef<[u8]>) {
        let piece = piece.as_ref();
        self.cost += self.context.cost(piece);
        self.bytes += piece.len() as u64;
    }

    /// The estimate for all pieces so far.
    pub fn tokens(&self) -> u64 {
        let tokens = u64::try_from((self.cost + UNIT / 2) / UNIT).unwrap_or(0);
        tokens.clamp(self.bytes.div_ceil(MAX_TOKEN_BYTES), self.bytes)
    }
}

impl io::Write for Counter {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        self.add(piece);
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
