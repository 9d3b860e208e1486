//! One place where a harness is hooked: its files for the user, or in a repository.

use std::path::Path;

use serde_json::{Map, Value};
use tg_base::{paths, user_file};
use tg_policy::EventKind;
use tg_policy::compiled::stars_match;

use super::Setup;
use super::command::{HookCommand, NAME, on_path};
use super::hook_list::Handler;
use super::texts::{is_plugin, plugin_command};
use crate::protocol::table::install::{File, Hooks, Install};

/// The hook commands of the tools that `tg` succeeds, one pattern a line.
const OLDER: &str = include_str!("files/older.txt");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Every project of this user.
    User,
    /// Everyone who clones this repository.
    Repo,
}

/// What is written for one event.
pub struct Entry {
    pub value: Value,
    /// The command line in it.
    pub line: String,
    /// The keys that the hook must have beside that, whatever the user has tuned.
    pub keys: Map<String, Value>,
}

#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub setup: &'a Setup<'a>,
    pub name: &'a str,
    pub install: &'a Install,
    pub reach: Reach,
}

/// A hook of ours that is installed.
#[derive(Clone, Debug)]
pub struct Installed {
    pub file: String,
    /// Its event and its place there. A plugin has neither.
    pub entry: Option<(String, usize)>,
    /// The command line as it is written.
    pub text: String,
    pub command: HookCommand,
    /// The keys of its entry.
    pub keys: Map<String, Value>,
}

impl<'a> Site<'a> {
    /// The absolute form of a table's `path`, unless what it starts from is unknown.
    pub fn resolve(&self, path: &str) -> Option<String> {
        let machine = self.setup.machine;
        let (first, rest) = path.split_once('/').unwrap_or((path, ""));
        let start = match first.strip_prefix('$') {
            Some(name) => paths::portable(machine.variable(name)?),
            None if first == "~" => machine.home()?,
            None if first == "{home}" => self.home()?,
            None if paths::is_absolute(path) => return Some(paths::join("/", path)),
            None => return Some(paths::join(self.setup.repo.as_ref()?, path)),
        };
        paths::is_absolute(&start).then(|| paths::join(&start, rest))
    }

    fn home(&self) -> Option<String> {
        let mut homes = self.install.home.iter().filter(|path| !path.starts_with("{home}"));
        homes.find_map(|path| self.resolve(path))
    }

    /// Whether the harness is on this machine.
    pub fn is_present(&self) -> bool {
        self.home().is_some_and(|home| Path::new(&home).is_dir())
            || self.install.programs.iter().any(|it| on_path(it, self.setup.machine).is_some())
    }

    /// The same, but for a folder that holds only what `tg init` puts there.
    pub fn is_in_use(&self) -> bool {
        let mut ours = Vec::from_iter(self.files().map(|(path, _)| path));
        ours.extend(self.settings().map(|(path, _)| path));
        ours.extend(super::mcp::user_file(*self));
        let entries = self.home().into_iter().flat_map(|it| tg_base::file::entries(it.as_ref()));
        entries.into_iter().any(|entry| !ours.iter().any(|it| Path::new(it).starts_with(&entry)))
            || self.install.programs.iter().any(|it| on_path(it, self.setup.machine).is_some())
    }

    /// Whether `--target repo` is for this harness too.
    pub fn suits_repo(&self) -> bool {
        let hook_files = self.install.hooks.iter().flat_map(|hooks| &hooks.repo);
        let files = hook_files.chain(self.install.files.iter().flat_map(|file| &file.repo));
        let mut tops = files.filter_map(|path| self.resolve(path.split('/').next()?));
        let personal = Site { reach: Reach::User, ..*self };
        !self.install.repo_if_used || personal.is_in_use() || tops.any(|it| Path::new(&it).exists())
    }

    /// The settings file for hooks.
    pub fn settings(&self) -> Option<(String, &'a Hooks)> {
        let hooks = self.install.hooks.as_ref()?;
        let path = match self.reach {
            Reach::User => self.resolve(&hooks.user),
            Reach::Repo => {
                let mut places = hooks.repo.iter().filter_map(|path| self.resolve(path));
                places.clone().find(|path| Path::new(path).exists()).or_else(|| places.next_back())
            }
        };
        Some((path?, hooks))
    }

    /// The files that are written whole.
    pub fn files(&self) -> impl Iterator<Item = (String, &'a File)> {
        self.install.files.iter().filter_map(|file| match self.reach {
            Reach::User => Some((self.resolve(&file.user)?, file)),
            Reach::Repo => Some((self.resolve(file.repo.as_ref()?)?, file)),
        })
    }

    /// The hook for `event`. A repository's names no path, which differs between its users.
    pub(super) fn command(&self, event: Option<&str>) -> HookCommand {
        let (program, scope) = match self.reach {
            Reach::User => (self.setup.program.as_str(), ""),
            Reach::Repo => (NAME, " --scope repo"),
        };
        let event = event.map(|name| format!(" --event {name}")).unwrap_or_default();
        let arguments = format!("{}{event}{scope}", self.name);
        HookCommand { program: program.to_owned(), arguments }
    }

    /// Whether `event` reports a call. No prompt or result is refused for a hook's failure.
    pub fn is_call(&self, event: &str) -> bool {
        let rows = self.setup.catalogue.tables.get(self.name).into_iter().flat_map(|it| &it.events);
        rows.filter(|row| row.is == EventKind::Call)
            .flat_map(|row| &row.names)
            .any(|it| it == event)
    }

    /// The entry for `event`.
    pub fn entry(&self, hooks: &Hooks, event: &str) -> Entry {
        let refuses = self.is_call(event) && self.setup.fails_closed(self.reach);
        let command = self.command(hooks.names_event.then_some(event));
        let powershell = command.powershell();
        let line = match self.reach {
            Reach::User if cfg!(windows) && hooks.powershell_on_windows => powershell.clone(),
            Reach::User if cfg!(windows) && !hooks.fails_closed => command.any_shell(),
            Reach::User if refuses => command.refusing(),
            reach => command.posix(hooks.fails_closed || reach == Reach::Repo),
        };
        let values = [("command", &*line), ("powershell", &powershell), ("event", event)];
        let mut value = hooks.entry.fill(&values);
        let keys = if refuses { refusal_keys(hooks) } else { Map::new() };
        add_beside(&mut value, &line, &keys);
        Entry { value, line, keys }
    }

    /// The command of `handler`, as written and as understood, if it is ours.
    pub fn ours<'h>(&self, handler: &'h Handler) -> Option<(&'h str, HookCommand)> {
        let parse = |text: &'h String| Some((text.as_str(), HookCommand::parse(text)?));
        let commands = handler.strings.iter().filter_map(parse);
        let ours = commands.filter(|(_, command)| command.runs_tg(&self.setup.program));
        ours.min_by_key(|(text, command)| (*text == command.powershell()) != cfg!(windows))
    }

    /// Whether `handler` runs one of the tools that `tg` succeeds.
    pub fn is_older(&self, handler: &Handler) -> bool {
        let is_older = |text: &String| OLDER.lines().any(|pattern| stars_match(pattern, '*', text));
        handler.strings.iter().any(is_older) && self.ours(handler).is_none()
    }

    /// The hooks of ours that the harness finds here, or the file that cannot be read and why.
    pub fn installed(&self) -> Result<Vec<Installed>, (String, anyhow::Error)> {
        let mut found = Vec::new();
        for file in self.hook_files() {
            let handlers = file.handlers().map_err(|cause| (file.path.clone(), cause))?;
            for handler in handlers.iter().filter(|it| !file.overridden.contains(&it.event)) {
                found.extend(self.ours(handler).map(|(text, command)| Installed {
                    file: file.path.clone(),
                    entry: Some((handler.event.clone(), handler.index)),
                    text: text.to_owned(),
                    command,
                    keys: handler.keys.clone(),
                }));
            }
        }
        for (path, _) in self.files().filter(|(_, file)| is_plugin(file)) {
            let content = user_file::read(&path).map_err(|cause| (path.clone(), cause.into()))?;
            if let Some(command) = content.and_then(|content| plugin_command(&content.text)) {
                let text = command.posix(false);
                found.push(Installed { file: path, entry: None, text, command, keys: Map::new() });
            }
        }
        Ok(if found.is_empty() { super::marketplace::installed(*self) } else { found })
    }
}

/// The keys that make the harness refuse a call when the hook fails.
pub fn refusal_keys(hooks: &Hooks) -> Map<String, Value> {
    let keys = hooks.refuse_on_failure.as_ref().map(|keys| keys.fill(&[]));
    keys.and_then(|keys| keys.as_object().cloned()).unwrap_or_default()
}

/// Whether `keys` has each of `wanted`, with that value.
pub fn has_keys(keys: &Map<String, Value>, wanted: &Map<String, Value>) -> bool {
    wanted.iter().all(|(key, value)| keys.get(key) == Some(value))
}

/// Adds `keys` to the object in `entry` that holds `line`.
fn add_beside(entry: &mut Value, line: &str, keys: &Map<String, Value>) {
    match entry {
        Value::Object(object) if object.values().any(|it| it == line) => {
            object.extend(keys.clone())
        }
        Value::Object(object) => object.values_mut().for_each(|it| add_beside(it, line, keys)),
        Value::Array(items) => items.iter_mut().for_each(|it| add_beside(it, line, keys)),
        _ => {}
    }
}
