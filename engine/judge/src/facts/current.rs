//! What a command is pointed at: its cluster, its cloud profile and the like.
//!
//! The program table names each such setting and lists its sources, of which the first with a value
//! counts. A switch earlier in the call stands in for the file that it will have changed.

use tg_base::paths;
use tg_policy::compiled::{Key, Named, Program};

use super::Subject;
use super::arguments::option_values;
use crate::action::Command;
use crate::disk::MAX_MANIFEST_BYTES;
use crate::text::{HOLE, has_hole};

/// How many settings one may rest on, each on the next. It also ends a circle.
const MAX_DEPTH: usize = 4;
/// How many of the call's switches of one setting are looked back over.
const MAX_SWITCHES: usize = 8;

/// A value in a file: the files that may hold it, and the keys that lead to it.
#[derive(PartialEq)]
struct Place {
    files: Vec<String>,
    keys: Vec<String>,
}

impl Subject<'_> {
    /// The setting `name` as `command` finds it. It has a hole if only running it would tell.
    pub(super) fn current(&self, command: Option<&Command>, name: &str) -> Option<String> {
        self.setting(command, name, 0)
    }

    fn setting(&self, command: Option<&Command>, name: &str, depth: usize) -> Option<String> {
        let sources = self.sources_of(command, name).into_iter().filter(|_| depth < MAX_DEPTH);
        let mut values = sources.filter_map(|source| match source.split_once('#') {
            _ if source.starts_with('-') => {
                option_values(command?, source).pop().map(str::to_owned)
            }
            _ if let Some(variable) = source.strip_prefix('$') => self.variable(command, variable),
            Some(parts) => self.stored(command, name, parts, depth),
            None => self.fill(source, command, depth),
        });
        values.find(|value| !value.is_empty())
    }

    /// The program's own sources, and then those that hold for every program.
    fn sources_of(&self, command: Option<&Command>, name: &str) -> Vec<&str> {
        let program = command.and_then(|command| command.names.first()).map(String::as_str);
        let sources = program.into_iter().chain([Program::EVERY]).filter_map(|program| {
            let named: Named = self.policy.find(Key::Program(self.table, program))?;
            let described: Program<'_> = self.policy.get(named.program)?;
            let settings: Vec<(&str, Vec<&str>)> = self.policy.get(described.current?)?;
            settings.into_iter().find(|(own, _)| *own == name).map(|(_, sources)| sources)
        });
        sources.flatten().collect()
    }

    fn stored(
        &self,
        command: Option<&Command>,
        name: &str,
        source: (&str, &str),
        depth: usize,
    ) -> Option<String> {
        let place = self.place_of(source, command, depth)?;
        let earlier = command.into_iter().flat_map(|command| command.earlier.iter().rev());
        let switches = earlier.filter_map(|other| {
            Some((other, &other.switches.iter().rfind(|(own, _)| own == name)?.1))
        });
        let switched = switches.take(MAX_SWITCHES).find(|(other, _)| {
            command.is_some_and(|command| command.context.remote == other.context.remote)
                && self.place_of(source, Some(other), depth).is_some_and(|it| it == place)
        });
        if let Some((_, value)) = switched {
            return Some(value.clone());
        }
        let is_remote = command.is_some_and(|command| command.context.remote.is_some());
        if is_remote || place.files.iter().chain(&place.keys).any(|it| has_hole(it)) {
            return Some(HOLE.to_string());
        }
        let keys = Vec::from_iter(place.keys.iter().map(String::as_str));
        let values =
            place.files.iter().map(|file| self.disk.resolve(file, false)).filter_map(|file| {
                match keys.as_slice() {
                    [""] => Some(self.disk.text(&file, MAX_MANIFEST_BYTES)?.trim().to_owned()),
                    keys => self.disk.settings(&file).get(keys),
                }
            });
        values.into_iter().find(|value| !value.is_empty())
    }

    /// A variable may name several files, as it does for `PATH`.
    fn place_of(
        &self,
        (files, keys): (&str, &str),
        command: Option<&Command>,
        depth: usize,
    ) -> Option<Place> {
        let cwd = command.map_or(self.disk.cwd.as_str(), |command| &command.cwd);
        let absolute = |file: String| match has_hole(&file) || has_hole(cwd) && !is_rooted(&file) {
            true => HOLE.to_string(),
            false => self.disk.machine.resolve(cwd, &file),
        };
        let files = self.fill(files, command, depth)?;
        let files = std::env::split_paths(&files).map(|file| file.to_string_lossy().into_owned());
        let keys = keys.split('.').map(|key| self.fill(key, command, depth));
        Some(Place { files: files.map(absolute).collect(), keys: keys.collect::<Option<_>>()? })
    }

    /// `text` with each `{name}` replaced by that setting, if all of them have a value.
    fn fill(&self, text: &str, command: Option<&Command>, depth: usize) -> Option<String> {
        let mut pieces = text.split('{');
        let mut filled = pieces.next()?.to_owned();
        for piece in pieces {
            let (name, rest) = piece.split_once('}')?;
            filled.extend([self.setting(command, name, depth + 1)?.as_str(), rest]);
        }
        Some(filled)
    }
}

fn is_rooted(path: &str) -> bool {
    paths::is_absolute(path) || path.starts_with("~/")
}
