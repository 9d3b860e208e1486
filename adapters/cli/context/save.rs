//! Writes reports, backups and archives. Nothing that gets a name of ours replaces another file.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::Context;
use jiff::Timestamp;
use serde::Serialize;
use tg_base::file;
use tg_base::user_file::{self, Content};
use tg_measure::context::Damaged;

use super::Scope;

/// What `--out` did.
#[derive(Default, Serialize)]
pub struct Saved {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub written: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed: Vec<Damaged>,
}

impl Saved {
    /// Writes `report` to `out` if that names a file, or else to `NAME-STAMP.json` in that folder.
    pub fn json(
        report: &impl Serialize,
        out: &str,
        name: &str,
        scope: &Scope,
    ) -> anyhow::Result<Self> {
        let (text, path) = (serde_json::to_string_pretty(report)? + "\n", scope.resolve(out));
        let place = Path::new(&path);
        let is_file = !place.is_dir()
            && !out.ends_with('/')
            && (place.exists() || place.extension().is_some_and(|it| it == "json"));
        let mut saved = Self::default();
        if is_file && place.exists() && !place.is_file() {
            // A pipe or a device, such as `/dev/null`, must not be replaced.
            saved.note(
                &path,
                file::overwrite(place, text.as_bytes()).map(|()| path.clone()).map_err(Into::into),
            );
        } else if is_file {
            saved.note(
                &path,
                user_file::write(&path, &Content::default().with(text))
                    .map(|()| path.clone())
                    .map_err(Into::into),
            );
        } else {
            saved.add(&format!("{path}/{name}-{}", stamp(Timestamp::now())), ".json", &text);
        }
        Ok(saved)
    }

    /// Writes a new file.
    pub fn add(&mut self, stem: &str, extension: &str, text: &str) {
        let written = first_free(stem, extension, |path| create(path, text.as_bytes(), None));
        self.note(&format!("{stem}{extension}"), written.map_err(Into::into));
    }

    fn note(&mut self, meant: &str, written: anyhow::Result<String>) {
        match written {
            Ok(path) => self.written.push(path),
            Err(cause) => self.failed.push(Damaged::new(meant, format!("{cause:#}"))),
        }
    }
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
    let mut attempt = 1_u64;
    loop {
        let path = if attempt == 1 {
            format!("{stem}{extension}")
        } else {
            format!("{stem}-{attempt}{extension}")
        };
        match make(Path::new(&path)) {
            Err(error)
                if error.kind() == ErrorKind::AlreadyExists
                    && fs::symlink_metadata(&path).is_ok() =>
            {
                attempt += 1
            }
            other => return other.map(|()| path),
        }
    }
}

/// Creates `path` in one step, unless it exists. It gets the permissions of the file `like`.
pub fn create(path: &Path, bytes: &[u8], like: Option<&str>) -> io::Result<()> {
    let like = like.map(fs::metadata).transpose()?;
    file::create(path, bytes, like.as_ref().map_or(file::Access::Private, file::Access::Like))
}

/// The content of a file that is about to be replaced.
pub fn current(path: &str) -> anyhow::Result<Content> {
    anyhow::ensure!(!fs::metadata(path)?.permissions().readonly(), "it is read-only");
    user_file::read(path)?.context("it is gone")
}

/// Replaces the file at `path` with `text`, saved as `old` is, if that is still its content.
pub fn replace(path: &str, old: &Content, text: String) -> anyhow::Result<()> {
    anyhow::ensure!(current(path)? == *old, "it changed meanwhile");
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
        fs::write(path, "theirs").unwrap();
        assert_eq!(
            replace(path, &old, "ours".into()).unwrap_err().to_string(),
            "it changed meanwhile"
        );
        assert_eq!(fs::read_to_string(path).unwrap(), "theirs");
    }
}
