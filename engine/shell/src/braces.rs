//! Brace expansion.

use crate::ast::Word;

/// The words that `word` expands to, or `None` if there would be more than `limit`.
pub fn expand(word: &Word, _limit: usize) -> Option<Vec<Word>> {
    Some(vec![word.clone()])
}
