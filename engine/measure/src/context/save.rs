//! Writes reports, backups and archives. Nothing that gets a name of ours replaces another file.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;
use tg_base::file;
use tg_base::user_file::{self, Content};

use super::front_matter::Malformed;
use super::{Damaged, Scope};
use crate::Error;

/// Why a user's file was left as it is. Each reads as a clause about it.
#[derive(Debug, thiserror::Error)]
pub enum Unchanged {
    #[error("it is read-only")]
    ReadOnly,
    #[error("it is gone")]
    Gone,
    #[error("it changed meanwhile")]
    ChangedMeanwhile,
    #[error("it cannot be backed up: {0}")]
    NoBackup(io::Error),
    #[error("its archive cannot be written: {0}")]
    NoArchive(io::Error),
    #[error("its entries are not those that were planned for")]
    OtherEntries,
    #[error("its description is not text")]
    DescriptionNotText,
    #[error("the new front matter would not read back")]
    WouldNotReadBack,
    #[error(transparent)]
    FrontMatter(#[from] Malformed),
    #[error(transparent)]
    Json(#[from] jsonc_parser::errors::ParseError),
    #[error(transparent)]
    File(#[from] user_file::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// What `--out` did.
#[derive(Default, Serialize)]
pub struct Saved {
    /// The files that it wrote.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub written: Vec<String>,
    /// Those that it could not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed: Vec<Damaged>,
}

impl Saved {
    /// Writes `report` to `out` if that names a file, or else to `NAME-STAMP.json` in that folder.
    pub(super) fn json(
        report: &impl Serialize,
        out: &str,
        name: &str,
        scope: &Scope,
    ) -> Result<Self, Error> {
        let (text, path) = (pretty(report)?, scope.resolve(out));
        let place = Path::new(&path);
        let is_file = !place.is_dir()
            && !out.ends_with('/')
            && (place.exists() || place.extension().is_some_and(|it| it == "json"));
        let mut saved = Self::default();
        if is_file && place.exists() && !place.is_file() {
            // A pipe or a device, such as `/dev/null`, must not be replaced.
            saved.note(&path, file::overwrite(place, text.as_bytes()).map(|()| path.clone()));
        } else if is_file {
            let written = user_file::write(&path, &Content::default().with(text));
            saved.note(&path, written.map(|()| path.clone()));
        } else {
            saved.add(&stamped(&path, name, Timestamp::now()), ".json", &text);
        }
        Ok(saved)
    }

    /// Writes a new file.
    pub(super) fn add(&mut self, stem: &str, extension: &str, text: &str) {
        let written = first_free(stem, extension, |path| create(path, text.as_bytes(), None));
        self.note(&format!("{stem}{extension}"), written);
    }

    fn note(&mut self, meant: &str, written: Result<String, impl ToString>) {
        match written {
            Ok(path) => self.written.push(path),
            Err(cause) => self.failed.push(Damaged::new(meant, cause)),
        }
    }
}

/// `report` as the text of a JSON file.
pub fn pretty(report: &impl Serialize) -> Result<String, Error> {
    Ok(serde_json::to_string_pretty(report)? + "\n")
}

/// `NAME-STAMP` in `folder`.
pub fn stamped(folder: &str, name: &str, now: Timestamp) -> String {
    format!("{folder}/{name}-{}", stamp(now))
}

pub fn stamp(now: Timestamp) -> String {
    now.strftime("%Y%m%d-%H%M%S").to_string()
}

/// The first of `STEM.EXT`, `STEM-2.EXT` and so on at which `make` finds nothing in its way.
pub fn first_free(
    stem: &str,
    extension: &str,
    make: impl Fn(&Path) -> io::Result<()>,
) -> io::Result<String> {
    let (mut path, mut attempt) = (format!("{stem}{extension}"), 1_u64);
    while let Err(error) = make(Path::new(&path)) {
        if error.kind() != ErrorKind::AlreadyExists || fs::symlink_metadata(&path).is_err() {
            return Err(error);
        }
        attempt += 1;
        path = format!("{stem}-{attempt}{extension}");
    }
    Ok(path)
}

/// Creates `path` in one step, unless it exists. It gets the permissions of the file `like`.
pub fn create(path: &Path, bytes: &[u8], like: Option<&str>) -> io::Result<()> {
    let like = like.map(fs::metadata).transpose()?;
    file::create(path, bytes, like.as_ref().map_or(file::Access::Private, file::Access::Like))
}

/// The content of a file that is about to be replaced.
pub fn current(path: &str) -> Result<Content, Unchanged> {
    if fs::metadata(path)?.permissions().readonly() {
        return Err(Unchanged::ReadOnly);
    }
    user_file::read(path)?.ok_or(Unchanged::Gone)
}

/// Replaces the file at `path` with `text`, saved as `old` is, if that is still its content.
pub fn replace(path: &str, old: &Content, text: String) -> Result<(), Unchanged> {
    if current(path)? != *old {
        return Err(Unchanged::ChangedMeanwhile);
    }
    Ok(user_file::write(path, &old.with(text))?)
}

/// Copies `folder` to a new one named after `stem`, and gives that.
pub fn back_up(folder: &str, stem: &str) -> io::Result<String> {
    Path::new(stem).parent().map_or(Ok(()), file::create_private_folder)?;
    let backup = first_free(stem, "", |path| fs::create_dir(path))?;
    let mut entered = HashSet::from([fs::canonicalize(&backup)?]);
    copy(Path::new(folder), Path::new(&backup), &mut entered)?;
    Ok(backup)
}

/// Links are followed, since a copy of a link would change with its target.
fn copy(from: &Path, to: &Path, entered: &mut HashSet<PathBuf>) -> io::Result<()> {
    if from.is_file() {
        create(to, &fs::read(from)?, from.to_str())?;
    } else if from.is_dir() && entered.insert(from.canonicalize()?) {
        file::create_private_folder(to)?;
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            copy(&from.join(&name), &to.join(&name), entered)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_changed_meanwhile_is_left_alone() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let path = file.path().to_str().unwrap();
        let old = current(path).unwrap();
        tg_base::file::overwrite(path, b"theirs").unwrap();
        assert_eq!(
            replace(path, &old, "ours".into()).unwrap_err().to_string(),
            "it changed meanwhile"
        );
        assert_eq!(fs::read_to_string(path).unwrap(), "theirs");
    }
}
