//! One harness on one machine, in one project.

use std::collections::{BTreeMap, HashSet};
use std::fs;

use serde_json::Value;
use tg_base::{Machine, paths};
use tg_repo::Repo;

use crate::context::files::{self, Damaged, noting};
use crate::context::layout::{Layout, Place, ProjectId, Source};

/// Where an agent would start.
#[derive(Debug)]
pub struct Workspace {
    /// The directory.
    pub directory: String,
    /// The top of its repository, or the directory itself outside one.
    pub root: String,
    /// The user's home directory.
    pub user: Option<String>,
    /// Whether to leave out all that a clone of the repository would lack.
    pub is_alone: bool,
    /// The root of the main working tree, whose memory the others share.
    main_root: String,
    pub(super) machine: Machine,
}

impl Workspace {
    /// The workspace at the absolute path `directory`.
    pub fn new(directory: &str, machine: &Machine) -> Self {
        let directory = files::real(directory);
        let repo = Repo::discover(&directory, None, None);
        let root = repo.as_ref().map_or(directory.as_str(), Repo::root).to_owned();
        let linked = repo.as_ref().and_then(|it| it.git_dir().split_once("/.git/worktrees/"));
        let main_root = linked.map_or_else(|| root.clone(), |(main, _)| files::real(main));
        let (user, machine) = (machine.home(), machine.clone());
        Self { directory, root, user, is_alone: false, main_root, machine }
    }

    /// Each folder from the root down.
    fn project(&self) -> Vec<String> {
        let mut folders = self.above();
        folders.retain(|folder| paths::below(folder, &self.root).is_some());
        folders
    }

    fn above(&self) -> Vec<String> {
        let mut folders = Vec::from_iter(paths::ancestors(&self.directory).map(str::to_owned));
        folders.reverse();
        folders
    }

    /// `path` as it is written in a file in `folder`.
    pub fn resolve(&self, folder: &str, path: &str) -> String {
        self.machine.resolve(folder, path)
    }
}

impl Layout {
    /// The home that its variable names, if that is set. A relative one starts at `directory`.
    pub fn moved_home(&self, machine: &Machine, directory: &str) -> Option<String> {
        let folder = machine.resolve(directory, machine.variable(self.variable.as_ref()?)?);
        Some(if self.variable_is_parent { paths::join(&folder, &self.home) } else { folder })
    }

    fn home_on(&self, machine: &Machine, directory: &str) -> Option<String> {
        let usual = || Some(paths::join(&machine.home()?, &self.home));
        self.moved_home(machine, directory).or_else(usual)
    }

    /// Its logs, of every project.
    pub fn log_files(
        &self,
        machine: &Machine,
        directory: &str,
        damaged: &mut Vec<Damaged>,
    ) -> Vec<String> {
        let Some(home) = self.home_on(machine, directory) else { return Vec::new() };
        let globs = self.logs.iter().flat_map(|logs| &logs.files);
        globs.flat_map(|glob| files::glob(&home, glob, damaged)).collect()
    }

    /// The folders that its logs would be in.
    pub fn log_folders(&self, machine: &Machine, directory: &str) -> Vec<String> {
        let home = self.home_on(machine, directory);
        let globs = self.logs.iter().flat_map(|logs| &logs.files);
        let mut folders = Vec::from_iter(
            globs.filter_map(|glob| Some(paths::join(home.as_ref()?, glob.split('/').next()?))),
        );
        folders.dedup();
        folders
    }
}

/// A harness's files, as they apply to a workspace.
pub struct Site<'a> {
    pub layout: &'a Layout,
    pub workspace: &'a Workspace,
    /// Its home, which may not exist.
    pub home: Option<String>,
    /// Whether the user said where that is.
    pub is_moved: bool,
    /// Its settings files that could not be read.
    pub damaged: Vec<Damaged>,
    settings: Vec<Value>,
    project_id: Option<String>,
}

impl<'a> Site<'a> {
    /// The harness with its home at `moved`, or else in the usual place.
    pub fn new(layout: &'a Layout, workspace: &'a Workspace, moved: Option<String>) -> Self {
        let is_moved = moved.is_some();
        let home = moved.or_else(|| Some(paths::join(workspace.user.as_ref()?, &layout.home)));
        let home = home.filter(|_| !workspace.is_alone);
        let (damaged, settings, project_id) = Default::default();
        let mut site = Self { layout, workspace, home, is_moved, damaged, settings, project_id };
        let mut damaged = Vec::new();
        for (path, _) in site.find(&layout.settings, &mut damaged) {
            site.settings
                .extend(noting(files::read_config(&path), &mut damaged).map(|file| file.value));
        }
        site.project_id = site.project_id(&mut damaged);
        Self { damaged, ..site }
    }

    pub fn has_home(&self) -> bool {
        self.home.as_deref().is_some_and(files::is_folder)
    }

    /// Whether the user or the project uses this harness.
    pub fn is_used(&self) -> bool {
        let is_marked = |folder: &String| {
            self.layout.marks.iter().any(|mark| files::exists(&paths::join(folder, mark)))
        };
        self.has_home() || self.is_moved || self.workspace.project().iter().any(is_marked)
    }

    pub fn in_home(&self, path: &str) -> Option<String> {
        self.home.as_ref().map(|home| paths::join(home, path))
    }

    pub(crate) fn setting(&self, pointer: Option<&str>) -> Option<&Value> {
        self.settings.iter().rev().find_map(|settings| settings.pointer(pointer?))
    }

    /// Each plugin that the settings name, and whether it is on.
    pub(crate) fn plugins(&self) -> BTreeMap<&str, bool> {
        let switches = self.layout.plugins.iter().flat_map(|plugins| {
            self.settings.iter().filter_map(|it| it.pointer(&plugins.switches)?.as_object())
        });
        switches.flatten().map(|(name, on)| (name.as_str(), on != false)).collect()
    }

    /// The files of `sources` in order, each with the first source that has it.
    pub(crate) fn find(
        &self,
        sources: &'a [Source],
        damaged: &mut Vec<Damaged>,
    ) -> Vec<(String, &'a Source)> {
        let (mut found, mut seen, mut last_was_empty) = (Vec::new(), HashSet::new(), true);
        for source in sources {
            let before = found.len();
            if !source.fallback || last_was_empty {
                let new = self.files_of(source, damaged).into_iter();
                let new = new.filter(|path| seen.insert(files::real(path)));
                found.extend(new.map(|path| (path, source)));
            }
            last_was_empty = found.len() == before;
        }
        found
    }

    /// Where the first of `sources` that is the user's or the project's would be.
    pub(crate) fn expected(&self, sources: &[Source]) -> Option<String> {
        sources.iter().find_map(|source| {
            let place = source.places.iter().find(|it| **it != Place::Machine)?;
            Some(paths::join(self.folders(*place).last()?, self.patterns(source).first()?))
        })
    }

    fn files_of(&self, source: &Source, damaged: &mut Vec<Damaged>) -> Vec<String> {
        let (patterns, mut all) = (self.patterns(source), Vec::new());
        for folder in source.places.iter().flat_map(|place| self.folders(*place)) {
            let found = patterns.iter().flat_map(|pattern| files::glob(&folder, pattern, damaged));
            let mut found = found.filter(|path| !files::is_folder(path));
            if source.first {
                let is_blank =
                    |path: &str| files::read(path).is_ok_and(|text| text.trim().is_empty());
                all.extend(found.find(|path| !is_blank(path)));
            } else {
                all.extend(found);
            }
        }
        all
    }

    fn patterns(&self, source: &Source) -> Vec<String> {
        let more = match self.setting(source.more_files_setting.as_deref()) {
            Some(Value::Array(names)) => names.iter().filter_map(Value::as_str).collect(),
            other => Vec::from_iter(other.and_then(Value::as_str)),
        };
        let filled = |pattern: &str| match &self.project_id {
            Some(id) => Some(pattern.replace("{project}", id)),
            None => (!pattern.contains("{project}")).then(|| pattern.to_owned()),
        };
        source.files.iter().map(String::as_str).chain(more).filter_map(filled).collect()
    }

    fn folders(&self, place: Place) -> Vec<String> {
        let workspace = self.workspace;
        match place {
            Place::Machine | Place::User if workspace.is_alone => Vec::new(),
            Place::Machine => vec!["/".to_owned()],
            Place::User => Vec::from_iter(workspace.user.clone()),
            Place::Home => Vec::from_iter(self.home.clone()),
            Place::Plugins => {
                let enabled = self.plugins().into_iter().filter(|(_, on)| *on);
                enabled.filter_map(|(plugin, _)| self.plugin_folder(plugin)).collect()
            }
            Place::Above if !workspace.is_alone => workspace.above(),
            Place::Above | Place::Project => workspace.project(),
            Place::Root => vec![workspace.root.clone()],
            Place::Workspace => vec![workspace.directory.clone()],
        }
    }

    /// The version that was installed last.
    fn plugin_folder(&self, plugin: &str) -> Option<String> {
        let (name, market) = plugin.rsplit_once('@')?;
        let folder = &self.layout.plugins.as_ref()?.folder;
        let pattern = folder.replace("{name}", name).replace("{market}", market);
        let versions = files::glob(self.home.as_ref()?, &pattern, &mut Vec::new());
        versions.into_iter().max_by_key(|path| fs::metadata(path).and_then(|it| it.modified()).ok())
    }

    fn project_id(&self, damaged: &mut Vec<Damaged>) -> Option<String> {
        match self.layout.project_id.as_ref()? {
            ProjectId::DashedPath => {
                Some(self.workspace.main_root.replace(|it: char| !it.is_ascii_alphanumeric(), "-"))
            }
            ProjectId::Listed { file, at } => {
                let path = self.in_home(file).filter(|path| files::exists(path))?;
                let table = noting(files::read_config(&path), damaged)?.value;
                Some(table.pointer(at)?.get(&self.workspace.directory)?.as_str()?.to_owned())
            }
        }
    }
}
