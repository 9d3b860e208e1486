//! Decides, for each git source that loading meets, what is fetched.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use tg_base::{paths, text};
use tg_policy::layers::lock::{self, Lock, LockError, Source};
use tg_policy::layers::{Fetch, FetchedCommit, Loaded};

use super::git::{Commit, FetchError, Wanted};
use super::store::Readers;

/// One lock file that is in force, or would be.
pub struct Target {
    pub path: String,
    /// What it holds now. No file is a lock without pins.
    pub old: Result<Lock, LockError>,
    /// Whether its pins stay as they are.
    pub is_frozen: bool,
    /// The folder that its copies go into, and who may read them.
    pub copies: (String, Readers),
}

type Fetched = BTreeMap<(String, Wanted), Result<Rc<Commit>, FetchError>>;

pub struct Fetcher {
    pub targets: Vec<Target>,
    /// The sources whose copies are sound already.
    sound: Vec<Loaded>,
    fetched: RefCell<Fetched>,
}

impl Fetcher {
    pub fn new(targets: Vec<Target>, sound: Vec<Loaded>) -> Self {
        Self { targets, sound, fetched: RefCell::default() }
    }

    /// Fetches once, so that both arms of a diamond get the same commit.
    fn commit(&self, url: &str, wanted: Wanted) -> Result<Rc<Commit>, FetchError> {
        let mut fetched = self.fetched.borrow_mut();
        let entry = fetched.entry((url.to_owned(), wanted));
        entry.or_insert_with_key(|(url, wanted)| Commit::fetch(url, wanted).map(Rc::new)).clone()
    }
}

impl Fetch for Fetcher {
    fn fetch(
        &self,
        source: &Source,
        url: &str,
        lock: &str,
    ) -> std::io::Result<Option<FetchedCommit>> {
        let Some(target) = self.targets.iter().find(|target| target.path == lock) else {
            return Ok(None);
        };
        let is_sound = self.sound.iter().any(|it| it.lock == lock && it.pin.source == *source);
        let pin = target.old.as_ref().ok().and_then(|old| old.pin(source));
        let (commit, names) = match pin {
            _ if !target.is_frozen => {
                let commit = self.commit(url, Wanted::of(source))?;
                (Rc::clone(&commit), commit.names())
            }
            Some(pin) if !is_sound => {
                let commit = self.commit(url, Wanted::Commit(pin.commit.clone()))?;
                for (name, hash) in &pin.files {
                    let text = commit.read(name).ok().and_then(|bytes| text::decode(&bytes).ok());
                    if text.is_none_or(|text| lock::content_hash(&text) != *hash) {
                        return Err(FetchError::Altered(name.clone()).into());
                    }
                }
                (commit, pin.files.keys().cloned().collect())
            }
            _ => return Ok(None),
        };
        Ok(Some(FetchedCommit {
            folder: paths::join(&target.copies.0, &lock::copy_name(source, &commit.id)),
            commit: commit.id.clone(),
            names,
            read: Box::new(move |name| Ok(commit.read(name)?)),
        }))
    }
}
