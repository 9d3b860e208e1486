//! The tasks that a project defines: package scripts, recipes, and the packages of a workspace.

use serde_json::Value;
use tg_base::paths;
use tg_policy::compiled::{Selector, stars_match};
use tg_policy::document::{Document, Format};
use tg_policy::layers::older::JsonFile;
use tg_shell::recipes;

use super::runs::PLACEHOLDER;
use super::step::Step;
use super::{Shell, Walker};
use crate::disk::MAX_MANIFEST_BYTES;
use crate::text::{HOLE, Text};

/// A glob that matches more packages than this is not followed.
const MAX_PACKAGES: usize = 256;
const MAX_PACKAGE_GLOBS: usize = 64;
/// The files that list a workspace's packages, each with the places of that list.
const WORKSPACES: [(&str, &[&str]); 2] = [
    ("pnpm-workspace.yaml", &["/packages"]),
    ("package.json", &["/workspaces/packages", "/workspaces"]),
];

/// A script that a command starts by name.
pub struct Task {
    pub directory: String,
    /// The file and the key that hold it.
    pub label: String,
    pub text: String,
    /// Its name and what follows that, if the script is given those.
    pub arguments: Vec<Text>,
}

/// A file that defines tasks.
pub struct Manifest {
    pub directory: String,
    pub path: String,
    text: String,
}

impl Manifest {
    fn value(&self) -> Value {
        if self.path.contains(".json") {
            // Some runners take comments and trailing commas.
            let lenient = |_| JsonFile::parse(Ok(self.text.clone().into_bytes())).value;
            return serde_json::from_str(&self.text).unwrap_or_else(lenient);
        }
        Document::parse(&self.text, Format::of(&self.path), 0, &mut Vec::new()).table.into()
    }

    fn recipe(&self, name: &str, settings: &[&str]) -> Option<String> {
        let is_just = paths::name(&self.path).to_lowercase().contains("just");
        let format = if is_just { recipes::Format::Just } else { recipes::Format::Make };
        recipes::script(&self.text, format, name, settings, HOLE)
    }
}

impl Walker<'_> {
    /// The scripts that the command names, under `keys` in the nearest of `files`.
    pub(super) fn tasks(
        &mut self,
        files: &str,
        keys: &str,
        step: Step<'_>,
        shell: &Shell,
    ) -> Vec<Task> {
        let manifests = match &step.effect.names {
            Some(names) => self.packages(files, &step.texts(names), shell),
            None => Vec::from_iter(self.manifest(files, shell)),
        };
        let following = match step.effect.from.as_slice() {
            [] => Some(0),
            [Selector::Nth(index)] => Some(usize::from(*index) + 1),
            _ => None,
        };
        let operands = || step.command.operands();
        let settings: Vec<_> = operands().map(|word| word.text.as_str()).collect();
        let (names, mut tasks) = (self.subjects(step, shell), Vec::new());
        for manifest in manifests {
            let value = (keys != PLACEHOLDER).then(|| manifest.value());
            for (name, key) in names.iter().flat_map(|it| keys.split(',').map(move |key| (it, key)))
            {
                // A file of recipes is read again for each name.
                if !self.spend(shell, 0, if value.is_none() { manifest.text.len() } else { 0 }) {
                    return tasks;
                }
                let filled = key.replace(PLACEHOLDER, &name.text);
                let stored = || match &value {
                    None => manifest.recipe(&name.text, &settings),
                    Some(value) => script(key.split('.').try_fold(value, |table, part| {
                        table.get(part.replace(PLACEHOLDER, &name.text))
                    })?),
                };
                let defined = self.definition(&manifest.path, &filled).map(str::to_owned);
                let Some(text) = defined.or_else(stored) else { continue };
                // `pre{}` and `post{}` are given no arguments.
                let skip = following.filter(|_| key.split('.').any(|part| part == PLACEHOLDER));
                let given = skip.into_iter().flat_map(|skip| operands().skip(skip));
                tasks.push(Task {
                    directory: manifest.directory.clone(),
                    label: format!("{}#{filled}", manifest.path),
                    text,
                    arguments: [name].into_iter().chain(given).cloned().collect(),
                });
            }
        }
        tasks
    }

    /// The nearest file with one of these names, which have commas between them.
    pub(super) fn manifest(&self, names: &str, shell: &Shell) -> Option<Manifest> {
        let mut directories =
            paths::ancestors(&shell.cwd).filter(|_| shell.context.remote.is_none());
        directories.find_map(|directory| self.manifest_in(directory, names))
    }

    fn manifest_in(&self, directory: &str, names: &str) -> Option<Manifest> {
        names.split(',').find_map(|name| {
            let path = paths::join(directory, name);
            let written = self.written.get(&path).filter(|it| !it.text.starts_with(HOLE));
            let text = written
                .map(|written| written.text.clone())
                .or_else(|| self.disk.text(&self.disk.resolve(&path, false), MAX_MANIFEST_BYTES))
                .or_else(|| self.defined.contains_key(&path).then(|| "{}".to_owned()))?;
            Some(Manifest { directory: directory.to_owned(), path, text })
        })
    }

    /// The manifests of the workspace's packages that `filters` choose, or of all if there is none.
    fn packages(&mut self, files: &str, filters: &[String], shell: &Shell) -> Vec<Manifest> {
        let directories = paths::ancestors(&shell.cwd).filter(|_| shell.context.remote.is_none());
        let mut places = directories.flat_map(|directory| WORKSPACES.map(|it| (directory, it)));
        let workspace = places.find_map(|(directory, (name, pointers))| {
            let value = self.manifest_in(directory, name)?.value();
            let globs = pointers.iter().find_map(|at| value.pointer(at)?.as_array())?;
            Some((directory, globs.clone()))
        });
        let Some((root, globs)) = workspace else { return Vec::new() };
        let mut chosen = Vec::new();
        for glob in globs.iter().filter_map(Value::as_str).take(MAX_PACKAGE_GLOBS) {
            let glob = glob.replace("**", "*");
            let word = Text { glob: Some(glob.clone()), ..Text::new(glob) };
            for folder in self.matches(&word, root, shell, MAX_PACKAGES) {
                let Some(manifest) = self.manifest_in(&paths::join(root, &folder.text), files)
                else {
                    continue;
                };
                if !self.spend(shell, 0, manifest.text.len()) {
                    return chosen;
                }
                let value = manifest.value();
                let name = value.get("name").and_then(Value::as_str).unwrap_or_default();
                let mut wanted = filters.iter().flat_map(|filter| filter.split(','));
                if filters.is_empty() || wanted.any(|filter| chooses(filter, name, &folder.text)) {
                    chosen.push(manifest);
                }
            }
        }
        chosen
    }
}

/// Whether a filter such as `web...`, `./apps/*` or `web:build` may mean this package.
fn chooses(filter: &str, name: &str, folder: &str) -> bool {
    let pattern =
        filter.split(':').next().unwrap_or(filter).trim_matches(['.', '/', '^', '{', '}']);
    let spellings = [name, paths::name(name), folder, paths::name(folder)];
    // An exclusion or a git range may leave any package.
    filter.contains(['!', '[']) || spellings.iter().any(|it| stars_match(pattern, '*', it))
}

/// A script that is written as a text or as a list of commands. A template's fields are unknown.
fn script(value: &Value) -> Option<String> {
    let commands = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let lines = commands.iter().filter_map(|it| it.get("cmd").unwrap_or(it).as_str());
    let text = lines.collect::<Vec<_>>().join("\n");
    let mut pieces = text.split("{{");
    let mut script = pieces.next().filter(|_| !text.is_empty())?.to_owned();
    for piece in pieces {
        script.push(HOLE);
        script.push_str(piece.split_once("}}").map_or(piece, |(_, rest)| rest));
    }
    Some(script.trim_end().to_owned())
}
