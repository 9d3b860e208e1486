//! Edits the hook entries of a harness's settings, and leaves every other byte alone.

mod json;
mod toml;

use serde_json::{Map, Value};

use super::hook_file::HookFile;

/// One hook in a settings file: an event's entry, or one of several that an entry groups.
pub struct Handler {
    pub event: String,
    /// Its entry's place in the array that holds it.
    pub index: usize,
    /// Its string values, among which is its command.
    pub strings: Vec<String>,
    /// Its keys, and those of the entry that groups it.
    pub keys: Map<String, Value>,
    /// Its place among all the file's hooks.
    position: usize,
}

/// The hooks of a settings file that is being edited.
pub trait HookList {
    /// Every hook in the file.
    fn handlers(&self) -> Vec<Handler>;

    /// Adds `entry` for `event`, after the others: a harness may know those by their places.
    fn append(&mut self, event: &str, entry: Value);

    /// Puts `entry` in the place of `handler`.
    fn replace(&mut self, handler: &Handler, entry: Value);

    /// Removes `handler`, and what that leaves empty, unless the settings `original` have it.
    fn remove(&mut self, handler: &Handler, original: &Value);

    /// Whether the file holds nothing but what installing would put in a new one.
    fn is_bare(&self) -> bool;

    /// The whole file.
    fn text(&self) -> String;

    /// Removes the hooks that are `unwanted`, and says whether there were any.
    fn remove_all(&mut self, unwanted: &dyn Fn(&Handler) -> bool, original: &Value) -> bool {
        let mut any = false;
        // One at a time, since a removal moves the others.
        while let Some(handler) = self.handlers().into_iter().find(unwanted) {
            any = true;
            self.remove(&handler, original);
        }
        any
    }
}

/// The hooks in `text`, which is that of `file`. With no text, those of a new file.
pub fn parse<'a>(
    file: &HookFile<'a>,
    text: Option<&str>,
) -> anyhow::Result<Box<dyn HookList + 'a>> {
    Ok(match &file.hooks.event_key {
        Some(key) => Box::new(toml::Array::parse(text.unwrap_or_default(), file.under, key)?),
        None => Box::new(json::ByEvent::parse(text.unwrap_or("{}\n"), file.under, file.hooks)?),
    })
}
