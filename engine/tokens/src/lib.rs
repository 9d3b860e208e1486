//! Estimates how many tokens a model's tokenizer makes of a text.

/// An estimate of the tokens in `text`, which need not be valid UTF-8.
pub fn estimate(text: impl AsRef<[u8]>) -> u64 {
    (text.as_ref().len() as u64).div_ceil(4)
}
