//! One place where a harness is hooked: its files for the user, or in a repository.

use std::path::Path;

use serde_json::{Map, Value};
use tg_base::{paths, user_file};
use tg_policy::EventKind;
use tg_policy::compiled::stars_match;

use super::Setup;
use super::command::{HookCommand, NAME, on_path};
use super::settings::{Handler, Settings};
use crate::protocol::table::install::{File, Hooks, Install};
use crate::protocol::table::template::fill;

/// Says that a whole file is ours.
pub const MARK: &str = "Written by `tg init`, and removed by `tg uninstall`.";
const ABOUT_SCOUT: &str =
    "Explores many files and reports briefly, with locations. Not for one file or one search.";
const PLUGIN: &str = include_str!("files/opencode.js");
/// What stands for the hook's words in the plugin.
const PLUGIN_WORDS: &str = r#"["{argv}"]"#;
/// What stands for the policy's `on_error` there.
const PLUGIN_ON_ERROR: &str = "{on_error}";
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
    fn command(&self, event: Option<&str>) -> HookCommand {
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
        let mut value = hooks.entry.fill(&[("command", &line), ("powershell", &powershell)]);
        let keys = if refuses { refusal_keys(hooks) } else { Map::new() };
        add_beside(&mut value, &line, &keys);
        Entry { value, line, keys }
    }

    /// The text of `file`.
    pub fn text(&self, file: &File) -> String {
        let refuses = is_plugin(file) && self.setup.fails_closed(self.reach);
        text_of(file, &self.command(None), refuses)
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

    /// The hooks of ours that are here, or the file that cannot be read and why.
    pub fn installed(&self) -> Result<Vec<Installed>, (String, anyhow::Error)> {
        let mut found = Vec::new();
        if let Some((path, _)) = self.settings() {
            for handler in self.handlers().map_err(|cause| (path.clone(), cause))? {
                found.extend(self.ours(&handler).map(|(text, command)| Installed {
                    file: path.clone(),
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
        Ok(found)
    }

    /// Every hook in the settings file.
    pub fn handlers(&self) -> anyhow::Result<Vec<Handler>> {
        let Some((path, hooks)) = self.settings() else { return Ok(Vec::new()) };
        Ok(Settings::parse(&user_file::read(&path)?.unwrap_or_default().text, hooks)?.handlers())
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

fn text_of(file: &File, command: &HookCommand, refuses: bool) -> String {
    let marked = |text: &str| fill(&text.replace("\r\n", "\n"), &[("mark", MARK)]);
    let plugin = marked(PLUGIN).replace(PLUGIN_ON_ERROR, if refuses { "deny" } else { "allow" });
    let values = [
        ("mark", MARK),
        ("about", ABOUT_SCOUT),
        ("scout", &marked(include_str!("files/scout.md"))),
        ("skill", &marked(include_str!("files/skill.md"))),
        ("plugin", &plugin.replace(PLUGIN_WORDS, &Value::from(command.words()).to_string())),
    ];
    fill(&file.text, &values)
}

/// Whether `text` is what this `tg` writes for `file`, on any machine and under any policy.
pub fn is_as_written(file: &File, text: &str) -> bool {
    let none = || HookCommand { program: String::new(), arguments: String::new() };
    let (command, text) = (plugin_command(text).unwrap_or_else(none), text.replace("\r\n", "\n"));
    [false, true].into_iter().any(|refuses| text == text_of(file, &command, refuses))
}

/// Whether `file` is the hook itself, rather than advice for the model.
pub fn is_plugin(file: &File) -> bool {
    file.text.contains("{plugin}")
}

fn plugin_command(text: &str) -> Option<HookCommand> {
    let (head, _) = PLUGIN.lines().find_map(|line| line.split_once(PLUGIN_WORDS))?;
    let (_, rest) = text.split_once(head)?;
    let words: Vec<String> = serde_json::Deserializer::from_str(rest).into_iter().next()?.ok()?;
    let [program, _, arguments @ ..] = words.as_slice() else { return None };
    let command = HookCommand { program: program.clone(), arguments: arguments.join(" ") };
    HookCommand::parse(&command.posix(false))
}
