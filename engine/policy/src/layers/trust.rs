//! The user's record of which project policies may loosen safety rules.
//!
//! Trust is given to content: the file and all that it extends. Any edit takes it away.

use std::collections::BTreeMap;
use std::io;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tg_base::{Machine, file, paths};

use super::{Stack, Tier};

const VERSION: u32 = 1;

/// The trusted files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Records {
    version: u32,
    /// Each file's [`Stack::digest`] when it was trusted, by path.
    pub files: BTreeMap<String, String>,
}

impl Default for Records {
    fn default() -> Self {
        Self { version: VERSION, files: BTreeMap::new() }
    }
}

impl Records {
    /// Where the records are kept.
    pub fn path(machine: &Machine) -> Option<String> {
        Some(paths::join(&machine.lasting_state_dir()?, "trust.json"))
    }

    /// Reads the records. No file is no records.
    pub fn read(path: &str) -> io::Result<Self> {
        match std::fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            bytes => Self::parse(&bytes?),
        }
    }

    /// Applies `change` to the records at `path`. Runs at the same time take turns, so that none
    /// writes the file without another's record.
    pub fn update<T>(path: &str, change: impl FnOnce(&mut Self) -> T) -> io::Result<T> {
        file::create_private_folder(paths::parent(path).unwrap_or(path).as_ref())?;
        let turn = file::private_options().write(true).open(format!("{path}.lock"))?;
        // Some network disks have no locks.
        _ = turn.lock();
        let mut records = Self::read(path)?;
        let outcome = change(&mut records);
        let text = serde_json::to_string_pretty(&records)? + "\n";
        file::replace(path, text.as_bytes(), file::Access::Private).map(|()| outcome)
    }

    fn parse(bytes: &[u8]) -> io::Result<Self> {
        let records: Self = serde_json::from_slice(bytes)?;
        if records.version == VERSION {
            Ok(records)
        } else {
            Err(io::Error::other("a newer tg wrote it"))
        }
    }
}

impl Stack {
    /// The SHA-256 of a layer's text and that of all it extends.
    pub fn digest(&self, layer: usize) -> String {
        let mut hasher = Sha256::new();
        for layer in self.expand([layer]).into_iter().filter_map(|index| self.layers.get(index)) {
            hasher.update((layer.text.len() as u64).to_le_bytes());
            hasher.update(&layer.text);
        }
        tg_base::text::hex(&hasher.finalize())
    }

    pub(super) fn apply_trust(&mut self, machine: &Machine) {
        let has_project = self.layers.iter().any(|layer| layer.tier == Tier::Project);
        let Some(path) = Records::path(machine).filter(|_| has_project) else { return };
        // Records that cannot be read trust nothing, which is the safe side.
        let records =
            self.consult_file(&path).and_then(|bytes| Records::parse(&bytes)).unwrap_or_default();
        for top in self.tops.clone() {
            let recorded = self.layers.get(top).and_then(|layer| records.files.get(&layer.name));
            if recorded.is_some_and(|recorded| *recorded == self.digest(top))
                && let Some(layer) = self.layers.get_mut(top)
            {
                layer.trusted = true;
            }
        }
    }
}
