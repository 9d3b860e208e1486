//! One project's kept work: where it is, and the steps that it holds.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tg_base::{Machine, paths};
use tg_repo::Repo;

use crate::error::Result;
use crate::settings::Settings;
use crate::step::Step;
use crate::store::{STEPS, Store};
use crate::version::{Version, bytes_of, folders_above, path_from, text_of};

/// How long one operation may take, unless told otherwise.
const PATIENCE: Duration = Duration::from_secs(600);
/// How far back a hook looks for what a session has written.
const RECENT_STEPS: usize = 500;

/// The kept work of one working tree.
pub struct Timeline {
    pub(crate) root: String,
    pub(crate) repo: Option<Repo>,
    pub(crate) store: Store,
    pub(crate) settings: Settings,
    pub(crate) machine: Machine,
    pub(crate) deadline: Instant,
    /// In milliseconds since 1970.
    pub(crate) now: i64,
}

impl Timeline {
    /// That of the project whose resolved root is `root`, unless there is no state directory.
    pub fn new(root: &str, settings: Settings, machine: &Machine) -> Option<Self> {
        let (home, config) = (machine.home(), machine.variable("XDG_CONFIG_HOME"));
        let repo = Repo::discover(root, home.as_deref(), config);
        Some(Self {
            root: root.to_owned(),
            repo: repo.filter(|repo| repo.root() == root && Some(root) != home.as_deref()),
            store: Store::of(root, machine)?,
            settings,
            machine: machine.clone(),
            deadline: Instant::now() + PATIENCE,
            now: jiff::Timestamp::now().as_millisecond(),
        })
    }

    /// The same, keeping no more once `deadline` has passed.
    #[must_use]
    pub fn until(self, deadline: Instant) -> Self {
        Self { deadline, ..self }
    }

    /// The same, for an event that happened at `time`.
    #[must_use]
    pub fn at(self, time: jiff::Timestamp) -> Self {
        Self { now: time.as_millisecond(), ..self }
    }

    /// The project's root.
    pub fn root(&self) -> &str {
        &self.root
    }

    /// What it goes by.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Whether anything has been kept for this project.
    pub fn exists(&self) -> bool {
        self.store.exists()
    }

    /// The place of a path that a step names.
    pub fn path(&self, path: &str) -> PathBuf {
        Path::new(&self.root).join(path_from(&bytes_of(path)))
    }

    /// The absolute `path` as steps name it.
    pub fn name_of(&self, path: &str) -> String {
        text_of(paths::below(path, &self.root).unwrap_or(path).as_bytes())
    }

    /// Whether git ignores the file that steps name `path`.
    pub fn is_ignored(&self, path: &str) -> bool {
        !paths::is_absolute(path) && self.repo.as_ref().is_some_and(|it| it.is_ignored(path, false))
    }

    /// Whether `path` is among the system's temporary files, and not in the project or the home.
    pub(crate) fn is_scratch(&self, path: &str) -> bool {
        let is_in = |folder: &str| paths::below(path, folder).is_some();
        let temporary = std::env::temp_dir().canonicalize().map(|it| paths::of(&it));
        temporary.is_ok_and(|it| is_in(&it)) && !self.machine.home().is_some_and(|it| is_in(&it))
    }

    /// Whether a folder on the way to `path` is a link, which may lead anywhere.
    pub(crate) fn is_behind_link(&self, path: &str) -> bool {
        folders_above(path).any(|folder| self.path(folder).is_symlink())
    }

    /// The bytes of a file or a link, which are none for anything else.
    pub fn content(&self, version: &Version) -> std::io::Result<Vec<u8>> {
        version.blob().map_or(Ok(Vec::new()), |blob| self.store.get(blob))
    }

    /// The step with this number.
    pub fn step(&self, number: u64) -> Option<Step> {
        self.store.read(format!("{STEPS}/{number}.json"))
    }

    /// Every step, newest first.
    pub fn steps(&self) -> impl Iterator<Item = Step> {
        self.store.numbered(STEPS).into_iter().rev().filter_map(|(_, file)| self.store.read(file))
    }

    pub(crate) fn recent_steps(&self) -> impl Iterator<Item = Step> {
        self.steps().take(RECENT_STEPS)
    }

    pub(crate) fn save(&self, step: &Step) -> Result<()> {
        self.store.count(self.store.write(format!("{STEPS}/{}.json", step.number), step)?);
        Ok(())
    }
}
