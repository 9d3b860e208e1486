//! The files that hold a site's hooks, and which event's hook belongs in which.
//!
//! Most harnesses have one. A second may *override* it: an event that is listed there takes no hooks
//! from the first. Such a file is never created, and is never given an event for which the user has
//! hooks in the first, since either would turn those hooks off.

use std::path::Path;

use tg_base::user_file;

use super::hook_list::{self, Handler};
use super::settings;
use super::site::{Reach, Site};
use crate::protocol::table::install::Hooks;

/// One file of a site that holds hooks, or is to.
pub struct HookFile<'a> {
    pub path: String,
    pub hooks: &'a Hooks,
    /// The key that the hooks are under. If it is empty, they are at the top.
    pub under: &'a str,
    /// The events whose hook of ours belongs here.
    pub events: Vec<&'a str>,
    /// The events for which the harness does not read this file.
    pub overridden: Vec<String>,
}

impl HookFile<'_> {
    /// Every hook in the file as it is now.
    pub fn handlers(&self) -> anyhow::Result<Vec<Handler>> {
        let text = user_file::read(&self.path)?.map(|content| content.text);
        Ok(hook_list::parse(self, text.as_deref())?.handlers())
    }
}

impl<'a> Site<'a> {
    /// The settings file, and before it the file that overrides it, if there is one.
    pub fn hook_files(&self) -> Vec<HookFile<'a>> {
        let Some((path, hooks)) = self.settings() else { return Vec::new() };
        let events = Vec::from_iter(hooks.events.iter().map(String::as_str));
        let usual = HookFile { path, hooks, under: &hooks.under, events, overridden: Vec::new() };
        let Some(path) = self.overriding(hooks) else { return vec![usual] };

        let listed = settings::document(&path).and_then(|it| it.as_object().cloned());
        let listed = Vec::from_iter(listed.into_iter().flatten().map(|(event, _)| event));
        let handlers = usual.handlers().unwrap_or_default();
        let must_stay = |event: &&str| {
            !listed.iter().any(|it| it == event)
                && handlers.iter().any(|it| it.event == *event && self.ours(it).is_none())
        };
        let (staying, events) = usual.events.iter().copied().partition(must_stay);
        vec![
            HookFile { path, hooks, under: "", events, overridden: Vec::new() },
            HookFile { events: staying, overridden: listed, ..usual },
        ]
    }

    fn overriding(&self, hooks: &Hooks) -> Option<String> {
        let places = match self.reach {
            Reach::User => &hooks.overrides.user,
            Reach::Repo => &hooks.overrides.repo,
        };
        places.iter().filter_map(|path| self.resolve(path)).find(|path| Path::new(path).exists())
    }
}
