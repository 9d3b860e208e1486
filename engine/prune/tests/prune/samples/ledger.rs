use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::Path;

type Result<T> = std::result::Result<T, String>;

#[derive(Clone)]
struct Entry(i64);

/// Entries by account.
pub struct Ledger<K> {
    entries: BTreeMap<K, Entry>,
}

impl<K> Ledger<K> {
    pub fn open(path: &Path) -> Result<Self> {
        Err(path.display().to_string())
    }
}

impl<K> Display for Ledger<K> {
    /// Shows how many there are.
    #[inline]
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.entries.len())
    }
}

mod tests {
    use super::*;

    fn helper() {}
}
