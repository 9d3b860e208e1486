//! Keeping the user's trust across an edit that they asked for.

use std::io;

use tg_policy::layers::trust::Records;
use tg_policy::layers::{Home, Tier};
use tg_policy::{Library, Stack};

/// The files that were trusted before some files were edited, and that those are a part of.
pub struct Trusted(Vec<String>);

impl Trusted {
    /// What editing `files` would take the trust from.
    pub fn before(files: &[&str], library: &Library) -> Self {
        let records = Records::path(library.machine()).and_then(|path| Records::read(&path).ok());
        let recorded: Vec<_> = records.into_iter().flat_map(|it| it.files.into_keys()).collect();
        let stack = load(&recorded, library);
        let affected = stack.tops.iter().filter_map(|top| {
            let layer =
                stack.layers.get(*top).filter(|it| it.trusted && it.tier == Tier::Project)?;
            let mut parts = stack.expand([*top]).into_iter().filter_map(|it| stack.layers.get(it));
            parts.any(|part| files.contains(&part.name.as_str())).then(|| layer.name.clone())
        });
        Self(affected.collect())
    }

    /// Trusts them as they are now.
    pub fn renew(&self, library: &Library) -> io::Result<()> {
        let Some(path) = Records::path(library.machine()).filter(|_| !self.0.is_empty()) else {
            return Ok(());
        };
        let stack = load(&self.0, library);
        Records::update(&path, |records| {
            for top in &stack.tops {
                if let Some(layer) = stack.layers.get(*top).filter(|it| self.0.contains(&it.name)) {
                    records.files.insert(layer.name.clone(), stack.digest(*top));
                }
            }
        })
    }
}

fn load(files: &[String], library: &Library) -> Stack {
    let homes: Vec<_> = files.iter().map(|file| Home::file(Tier::Project, file.clone())).collect();
    Stack::load(library.builtin().files, library.machine(), &homes)
}
