//! Following `extends` into a git repository: its verified copy, or for `update` the repository.
//!
//! The lock lists a copy's files, so no folder of a copy is ever listed, a file that is dropped
//! into one is never read, and a later call checks only the files that are in force.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::rc::Rc;

use tg_base::{Machine, paths, text};

use super::lock::{self, Lock, LockError, Pin, Source};
use super::{FOLDER, Owner, POLICY_FILES, Stack};
use crate::problem::{Code, Origin, Problem};
use crate::written::GitSource;

/// Gives the content of git sources in place of their copies. The engine never uses the network.
pub trait Fetch {
    /// What `source` stands for in the lock at `lock`. `url` has its credentials, and is absolute
    /// if it is a path. `None` asks for the pinned copy.
    ///
    /// An error holds no credentials.
    fn fetch(&self, source: &Source, url: &str, lock: &str) -> io::Result<Option<FetchedCommit>>;
}

/// Reads one file of a [`FetchedCommit`], or says why it cannot.
type ReadFile = Box<dyn Fn(&str) -> io::Result<Vec<u8>>>;

/// The files of one commit.
pub struct FetchedCommit {
    /// The commit's full id.
    pub commit: String,
    /// The folder that holds its copy, or will.
    pub folder: String,
    /// The paths of its files, sorted.
    pub names: Vec<String>,
    /// Reads one of them.
    pub read: ReadFile,
}

/// A git source that was loaded.
#[derive(Clone, Debug)]
pub struct Loaded {
    /// The lock that it belongs in.
    pub lock: String,
    /// Its commit and the files that were used.
    pub pin: Pin,
    /// The text of each of those files.
    pub texts: BTreeMap<String, String>,
}

/// The repository that a file is being read from.
pub(super) struct Inside {
    pub source: Source,
    pub snapshot: FetchedCommit,
}

impl Inside {
    /// The bytes of the layer `name`, which lies in the copy.
    pub fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        (self.snapshot.read)(paths::below(name, &self.snapshot.folder).unwrap_or(name))
    }

    /// The names of the layers that `path` stands for, seen from the copy's `directory`.
    pub fn files(&self, directory: &str, path: &str, at: &Origin) -> Result<Vec<String>, Problem> {
        let FetchedCommit { folder, names, .. } = &self.snapshot;
        let joined = paths::join(directory, path);
        let is_relative = !paths::is_absolute(path) && !path.starts_with('~');
        let Some(relative) = paths::below(&joined, folder).filter(|_| is_relative) else {
            let message = format!("`{path}` leaves the repository {}", self.source);
            return Err(at.problem(Code::BadExtends, message, "name a file of the repository"));
        };
        if names.iter().any(|name| name == relative) {
            return Ok(vec![joined]);
        }
        let entries = |folder: &str| -> Vec<String> {
            let below =
                |name| if folder.is_empty() { Some(name) } else { paths::below(name, folder) };
            let below = names.iter().filter_map(|name| below(name.as_str()));
            below.filter(|name| !name.contains('/')).map(str::to_owned).collect()
        };
        let [main, _] = POLICY_FILES;
        let has_main = |folder| entries(folder).iter().any(|name| main.contains(&name.as_str()));
        // A repository may keep the policy that it shares where it keeps its own.
        let relative = if relative.is_empty() && !has_main("") && has_main(FOLDER) {
            FOLDER
        } else {
            relative
        };
        let files = super::extends::policy_files(&paths::join(folder, relative), entries(relative));
        if files.is_empty() {
            let place =
                if relative.is_empty() { "the top".to_owned() } else { format!("`{relative}`") };
            let message = format!("there is no policy at {place} of {}", self.source);
            let help =
                "name a policy file or a folder of them; links and submodules are not followed";
            return Err(at.problem(Code::BadExtends, message, help));
        }
        Ok(files)
    }
}

/// Why a source cannot be loaded, and how to mend that.
type Failure = (String, String);

impl Stack {
    /// A mistake may have cost a top-level file its `extends`, and with that its organisation's locks.
    pub(super) fn check_pins_are_used(&mut self, top: usize) {
        let own = self.expand([top]);
        let is_lost = |problem: &Problem| {
            own.contains(&problem.origin.layer)
                && (problem.origin.key.is_empty() || problem.origin.key.starts_with("extends"))
                || problem.origin.layer == top && problem.code == Code::UnknownKey
        };
        let Some(layer) = self.layers.get(top) else { return };
        if !self.unavailable.is_empty() || !self.problems.iter().any(is_lost) {
            return;
        }
        let (name, path) = (layer.name.clone(), layer.lock.clone());
        let lock = self.consult_file(&path).ok().and_then(|bytes| Lock::parse(&bytes).ok());
        for pin in lock.into_iter().flat_map(|lock| lock.pins) {
            if !self.sources.iter().any(|loaded| loaded.pin.source == pin.source) {
                let cause =
                    format!("{} has a mistake that hides {}", paths::name(&name), pin.source);
                self.unavailable.push(unavailable("run `tg policy lint`", &cause));
            }
        }
    }

    pub(super) fn extend_git(
        &mut self,
        written: &GitSource,
        at: &Origin,
        owner: &Owner,
        machine: &Machine,
    ) -> Result<Vec<usize>, Problem> {
        let refuse = |(message, help): Failure| at.problem(Code::BadExtends, message, help);
        let source =
            Source::new(written).map_err(|(message, help)| refuse((message, help.into())))?;
        let url = url_of(written, &source, owner, machine).map_err(refuse)?;
        let fetched =
            owner.fetcher.as_ref().map(|fetcher| fetcher.fetch(&source, &url, &owner.lock));
        let fetched = fetched.transpose().map_err(|cause| {
            let help = "check the address, and that git can reach it";
            refuse((format!("{source} cannot be fetched: {cause}"), help.to_owned()))
        })?;
        let snapshot = match fetched.flatten() {
            Some(snapshot) => snapshot,
            None => self.verified_copy(&source, owner, machine).map_err(refuse)?,
        };
        let (folder, commit) = (snapshot.folder.clone(), snapshot.commit.clone());
        let inside = Inside { source: source.clone(), snapshot };
        let files = inside.files(&folder, source.path.as_deref().unwrap_or_default(), at)?;
        let fetched = Owner { base: None, inside: Some(Rc::new(inside)), ..owner.clone() };
        let layers = self.add_extended(&files, at, &fetched, machine)?;

        let used = self.expand(layers.clone()).into_iter().filter_map(|index| {
            let layer = self.layers.get(index)?;
            Some((paths::below(&layer.name, &folder)?.to_owned(), layer.text.clone()))
        });
        let texts: BTreeMap<_, _> = used.collect();
        let files = texts.iter().map(|(name, text)| (name.clone(), lock::content_hash(text)));
        let pin = Pin { source, commit, files: files.collect() };
        self.sources.push(Loaded { lock: owner.lock.clone(), pin, texts });
        Ok(layers)
    }

    fn verified_copy(
        &mut self,
        source: &Source,
        owner: &Owner,
        machine: &Machine,
    ) -> Result<FetchedCommit, Failure> {
        let lock_path = owner.lock.as_str();
        let beside = paths::parent(lock_path).filter(|folder| paths::name(folder) == FOLDER);
        let directory = beside.and_then(paths::parent).map(paths::name);
        let place = directory.map(|name| format!(" in {name}/")).unwrap_or_default();
        let run = |flags: &str| format!("run `tg policy update{flags}`{place}");
        let lock = match self.consult_own_file(lock_path, owner.tier) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Lock::new(Vec::new())),
            Err(error) => Err(LockError::Damaged(error.to_string())),
            Ok(bytes) => Lock::parse(&bytes),
        };
        let lock = lock.map_err(|error| {
            let help = if error == LockError::Newer { "upgrade tg".to_owned() } else { run("") };
            (format!("{} {error}", paths::name(lock_path)), help)
        })?;
        let pin = lock
            .pin(source)
            .ok_or_else(|| (format!("a source is not pinned: {source}"), run("")))?;

        // A vendored copy that is there is the one that people review, so nothing stands in for it.
        let name = lock::copy_name(source, &pin.commit);
        let vendored = paths::join(&lock::vendor_folder(lock_path), &name);
        let private = lock::state_folder(machine).map(|folder| paths::join(&folder, &name));
        let folder = private.filter(|_| !Path::new(&vendored).is_dir()).unwrap_or(vendored.clone());
        let mut texts = BTreeMap::new();
        for (name, hash) in &pin.files {
            let state = match self.consult_file(&paths::join(&folder, name)) {
                Ok(bytes) => match text::decode(&bytes) {
                    Ok(text) if lock::content_hash(&text) == *hash => {
                        texts.insert(name.clone(), text);
                        continue;
                    }
                    _ => "has been altered".to_owned(),
                },
                Err(error) if error.kind() == ErrorKind::NotFound => "is missing".to_owned(),
                Err(error) => format!("cannot be read ({error})"),
            };
            // The cache must notice when a vendored copy appears or goes.
            let _ = self.consult_folder(&vendored);
            return Err((format!("a copy {state}: {name} of {source}"), run(" --locked")));
        }
        Ok(FetchedCommit {
            commit: pin.commit.clone(),
            folder,
            names: texts.keys().cloned().collect(),
            read: Box::new(move |name| {
                Ok(texts.get(name).cloned().unwrap_or_default().into_bytes())
            }),
        })
    }
}

/// One value of `policy.unavailable`. The remedy comes first, since a refusal cuts long values short.
pub(crate) fn unavailable(remedy: &str, cause: &str) -> String {
    text::printable(&format!("{remedy}, because {cause}"))
}

/// What git is to be given. A path starts from the file that names it.
fn url_of(
    written: &GitSource,
    source: &Source,
    owner: &Owner,
    machine: &Machine,
) -> Result<String, Failure> {
    let url = &written.git;
    if !lock::is_local(url) {
        return Ok(url.clone());
    }
    let is_absolute = url.starts_with("file://") || paths::is_absolute(&paths::portable(url));
    if owner.inside.as_ref().is_some_and(|from| !is_absolute || !lock::is_local(&from.source.git)) {
        let message = format!("a fetched policy cannot extend {source}, a path on this machine");
        return Err((message, "name the repository by its URL".to_owned()));
    }
    let from = owner.chain.last().filter(|_| !is_absolute);
    Ok(from.map_or_else(|| url.clone(), |file| super::extends::locate(url, file, machine)))
}
