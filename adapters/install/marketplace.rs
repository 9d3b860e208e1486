//! The hooks that a harness has from our plugin in its own marketplace, rather than from `tg init`.

use serde_json::Map;

use super::command::{HookCommand, NAME};
use super::settings::document;
use super::site::{Installed, Reach, Site};
use crate::protocol::field::Scope;

/// Those of `site`, if its settings turn the plugin on. They run the `tg` on PATH, for every event.
pub fn installed(site: Site) -> Vec<Installed> {
    let Some((file, hooks)) = site.settings().filter(|_| site.reach == Reach::User) else {
        return Vec::new();
    };
    let is_on = hooks.marketplace_plugin.as_ref().is_some_and(|condition| {
        document(&file).is_some_and(|it| Scope::new(&it, site.setup.machine).holds(condition))
    });
    let arguments = format!("{} --scope plugin", site.name);
    let command = HookCommand { program: NAME.to_owned(), arguments };
    let hook = |event: &String| Installed {
        file: file.clone(),
        entry: Some((event.clone(), 0)),
        text: command.posix(false),
        command: command.clone(),
        keys: Map::new(),
    };
    hooks.events.iter().filter(|_| is_on).map(hook).collect()
}
