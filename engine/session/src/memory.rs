//! What a session was already told, as marker files.
//!
//! Creating a marker is the test for it, so of hooks that run at once only one speaks. Where no
//! marker can be kept, everything is said again.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tg_base::Machine;
use tg_base::file::{self, create_private_folder};

const KEPT: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// Hooks that are started for one call all run within this time.
pub(crate) const SAME_CALL: Duration = Duration::from_secs(10);

/// The markers of one session.
pub struct Memory {
    directory: Option<PathBuf>,
}

impl Memory {
    /// The markers of the session that is called `session`.
    pub fn of(session: &str, machine: &Machine) -> Self {
        let below = |state: String| Path::new(&state).join("said-v1").join(file::name_for(session));
        Self { directory: machine.state_dir().map(below) }
    }

    /// Whether this is the first time in the session that `topic` comes up.
    pub fn is_new(&self, topic: &str) -> bool {
        self.mark(topic, "").is_none()
    }

    /// Keeps `text` under `topic`, in the place of any other.
    pub fn keep(&self, topic: &str, text: &str) {
        if let Some(marker) = self.mark(topic, text) {
            _ = file::replace(marker, text.as_bytes(), file::Access::Private);
        }
    }

    /// The text that is kept under `topic`.
    pub fn kept(&self, topic: &str) -> Option<String> {
        let marker = self.directory.as_ref()?.join(file::name_for(topic));
        fs::read_to_string(marker).ok().filter(|text| !text.is_empty())
    }

    /// Lets `topic` come up as new again.
    pub fn forget(&self, topic: &str) {
        self.directory.iter().for_each(|it| _ = fs::remove_file(it.join(file::name_for(topic))));
    }

    /// Whether a hook other than `route` spoke of `topic` a moment ago.
    pub fn is_echo(&self, topic: &str, route: &str) -> bool {
        let Some(marker) = self.mark(topic, route) else { return false };
        if file::age(&marker).is_some_and(|age| age < SAME_CALL) {
            return fs::read_to_string(&marker).is_ok_and(|first| first != route);
        }
        _ = file::overwrite(&marker, route.as_bytes());
        false
    }

    /// Leaves a marker, or gives the one that is there already.
    fn mark(&self, topic: &str, content: &str) -> Option<PathBuf> {
        let directory = self.directory.as_ref()?;
        if !directory.is_dir() {
            file::remove_old_folders(directory.parent()?, KEPT);
            create_private_folder(directory).ok()?;
        }
        let marker = directory.join(file::name_for(topic));
        let created = file::private_options()
            .write(true)
            .create_new(true)
            .open(&marker)
            .and_then(|mut it| it.write_all(content.as_bytes()));
        created.is_err_and(|error| error.kind() == ErrorKind::AlreadyExists).then_some(marker)
    }
}
