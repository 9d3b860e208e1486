//! What each file was before `tg init` changed it, so that `tg uninstall` can give it back.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use tg_base::text::digest;
use tg_base::user_file::Content;
use tg_base::{Machine, file};

/// The record of one file. It is private to the user, since settings may hold keys.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Receipt {
    /// The file without anything of ours, or `None` if we created it.
    pub original: Option<Content>,
    /// The digest of the text that we wrote.
    pub written: String,
    /// The directories that were created for it, deepest first.
    pub directories: Vec<PathBuf>,
}

fn place(path: &str, machine: &Machine) -> Option<String> {
    Some(format!("{}/installed-v1/{}.json", machine.state_dir()?, file::name_for(path)))
}

impl Receipt {
    pub fn of(path: &str, machine: &Machine) -> Option<Self> {
        serde_json::from_slice(&fs::read(place(path, machine)?).ok()?).ok()
    }

    /// Whether `content` is still what we wrote.
    pub fn matches(&self, content: &Content) -> bool {
        self.written == digest(&content.text)
    }

    pub fn save(&self, path: &str, machine: &Machine) -> anyhow::Result<()> {
        let place = place(path, machine).context("HOME is not set")?;
        file::replace(&place, &serde_json::to_vec(self)?, file::Access::Private)
            .with_context(|| format!("its backup cannot be written to {place}"))
    }

    pub fn discard(path: &str, machine: &Machine) {
        let Some(place) = place(path, machine) else { return };
        _ = fs::remove_file(&place);
        for directory in Path::new(&place).ancestors().skip(1).take(2) {
            _ = fs::remove_dir(directory);
        }
    }
}
