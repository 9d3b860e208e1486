//! The last audit of each tree, kept so that the next can say what changed.

use std::collections::BTreeMap;
use std::io;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tg_base::{Machine, file};
use xxhash_rust::xxh3::xxh3_64;

use super::{Amount, Folder, Survey};

const VERSION: u32 = 1;

/// What is kept of an audit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    version: u32,
    /// When it ran, in seconds since 1970.
    pub time: u64,
    pub total: Folder,
    /// The directories at its top.
    pub folders: BTreeMap<String, Amount>,
}

impl Run {
    /// The record of `survey`, made now.
    pub fn of(survey: &Survey) -> Self {
        let folders = survey.children("").map(|(path, folder)| (path.to_owned(), folder.all));
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        Self { version: VERSION, time, total: survey.total(), folders: folders.collect() }
    }

    /// The last run on `root`. A record that is damaged, or of another version, is as good as none.
    pub fn load(machine: &Machine, root: &str) -> Option<Self> {
        let run: Self = serde_json::from_slice(&std::fs::read(place(machine, root)?).ok()?).ok()?;
        (run.version == VERSION).then_some(run)
    }

    /// Makes this the last run on `root`.
    pub fn save(&self, machine: &Machine, root: &str) -> io::Result<()> {
        let path = place(machine, root).ok_or_else(|| io::Error::other("HOME is not set"))?;
        file::replace(&path, &serde_json::to_vec(self)?, file::Access::Private)
    }
}

fn place(machine: &Machine, root: &str) -> Option<String> {
    Some(format!("{}/audits/{:016x}.json", machine.cache_dir()?, xxh3_64(root.as_bytes())))
}
