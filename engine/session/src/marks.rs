//! Marks: small records that a session or a project keeps, each under a name and a key.
//!
//! A mark is a file of its own that is replaced in one step. So hooks that run at once need no
//! lock and lose nothing, and finding one costs the same however many there are. All agents of a
//! session share its marks, and a compaction leaves them alone.

use std::path::{Path, PathBuf};
use std::{fs, io};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tg_base::{Machine, file};

use crate::journal::KEPT;

const FOLDER: &str = "marks-v1";
const SESSIONS: &str = "sessions";
const PROJECTS: &str = "projects";

/// Whose a mark is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner<'o> {
    /// The session with this id. Its marks go some weeks after the last was left.
    Session(&'o str),
    /// The project with this root.
    Project(&'o str),
}

/// One mark. Readers ignore the keys that they do not know.
#[derive(Serialize, Deserialize)]
pub struct Mark<T> {
    /// When it was left, in milliseconds since 1970.
    pub time: i64,
    /// What it holds.
    pub value: T,
}

/// The marks of one owner.
pub struct Marks {
    folder: PathBuf,
}

impl Marks {
    /// The marks of `owner`, if there is a place to keep them. Nothing is read or created.
    pub fn of(owner: Owner<'_>, machine: &Machine) -> Option<Self> {
        let (kind, name) = match owner {
            Owner::Session(id) => (SESSIONS, id),
            Owner::Project(root) => (PROJECTS, root),
        };
        Some(Self { folder: folder_of(kind, machine)?.join(file::name_for(name)) })
    }

    /// The marks of each owner that has some.
    pub fn of_everyone(machine: &Machine) -> impl Iterator<Item = Self> {
        let kinds = [PROJECTS, SESSIONS].into_iter().filter_map(|kind| folder_of(kind, machine));
        kinds.flat_map(|kind| file::entries(&kind)).map(|folder| Self { folder })
    }

    /// The file to lock, for a step that reads marks and then changes them.
    pub fn lock(machine: &Machine) -> io::Result<fs::File> {
        let path = folder_of("lock", machine).ok_or(io::ErrorKind::NotFound)?;
        file::create_private_folder(path.parent().unwrap_or(&path))?;
        file::private_options().read(true).write(true).open(path)
    }

    /// Leaves a mark, in the place of any with the same `name` and `key`.
    pub fn set<T: Serialize>(
        &self,
        name: &str,
        key: &str,
        value: &T,
        time: Timestamp,
    ) -> io::Result<()> {
        let sessions = self.folder.parent().filter(|kind| kind.ends_with(SESSIONS));
        if let Some(sessions) = sessions.filter(|_| !self.folder.is_dir()) {
            file::remove_old_folders(sessions, KEPT);
        }
        let bytes = serde_json::to_vec(&Mark { time: time.as_millisecond(), value })?;
        file::replace(self.path(name, key), &bytes, file::Access::Private)
    }

    /// The mark with this `name` and `key`. One that cannot be read is not there.
    pub fn get<T: DeserializeOwned>(&self, name: &str, key: &str) -> Option<Mark<T>> {
        read(&self.path(name, key))
    }

    /// Every mark with this `name`.
    pub fn named<T: DeserializeOwned>(&self, name: &str) -> Vec<Mark<T>> {
        let name = file::name_for(name);
        let files = file::entries(&self.folder);
        let files = files.filter(|path| path.file_stem() == Some(name.as_ref()));
        files.filter_map(|path| read(&path)).collect()
    }

    /// Takes a mark away. Of hooks that try at once, one succeeds.
    pub fn clear(&self, name: &str, key: &str) -> io::Result<()> {
        fs::remove_file(self.path(name, key))
    }

    fn path(&self, name: &str, key: &str) -> PathBuf {
        self.folder.join(format!("{}.{}", file::name_for(name), file::name_for(key)))
    }
}

fn folder_of(kind: &str, machine: &Machine) -> Option<PathBuf> {
    Some(Path::new(&machine.state_dir()?).join(FOLDER).join(kind))
}

fn read<T: DeserializeOwned>(path: &Path) -> Option<Mark<T>> {
    // Reading a pipe could hang the call.
    path.is_file().then(|| serde_json::from_slice(&fs::read(path).ok()?).ok())?
}
