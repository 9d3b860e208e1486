//! Notices when a change would drop something that a person wrote, and saves the file first.
//!
//! The editors take out only our own entries. But a person may have tuned one, or put a comment in
//! it, so the text before and after is compared here, whichever editor made the change.

use std::fs;

use anyhow::Context;
use itertools::Itertools;
use serde_json::Value;
use tg_base::file::{self, Access};

use super::command::HookCommand;
use super::site::Site;
use super::{mcp, settings};

/// One thing that a settings file says.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Piece {
    Comment(String),
    /// A key, and its value or one element of that.
    Setting(String, Value),
}

/// Whether the settings `before` say something that `after` does not, and that `tg` never writes.
pub fn drops_a_persons_text(site: Site, path: &str, before: &str, after: &str) -> bool {
    let (had, has) = (pieces(path, before).counts(), pieces(path, after).counts());
    let mut ours = Vec::new();
    let templates = site.install.hooks.iter().flat_map(|hooks| {
        let all = [Some(&hooks.entry), hooks.base.as_ref(), hooks.refuse_on_failure.as_ref()];
        all.into_iter().flatten().cartesian_product(&hooks.events)
    });
    let entries = templates.map(|(template, event)| template.fill(&[("event", event)]));
    for written in entries.chain(mcp::entries(site)) {
        gather("", written, &mut ours);
    }
    let names_tg = |text: &str| {
        let alone = || HookCommand { program: text.to_owned(), arguments: String::new() };
        HookCommand::parse(text).unwrap_or_else(alone).runs_tg(&site.setup.program)
    };
    let is_ours = |piece: &Piece| {
        ours.contains(piece)
            || matches!(piece, Piece::Setting(_, Value::String(text)) if names_tg(text))
    };
    had.iter().any(|(piece, count)| has.get(piece).unwrap_or(&0) < count && !is_ours(piece))
}

fn pieces(path: &str, text: &str) -> impl Iterator<Item = Piece> {
    let comments = if path.ends_with(".toml") {
        // A `#` in a string passes for a comment, which errs towards a copy.
        text.lines().filter_map(|line| Some(line.split_once('#')?.1.to_owned())).collect()
    } else {
        settings::comments(text)
    };
    let mut found = Vec::from_iter(comments.into_iter().map(Piece::Comment));
    settings::value_of(path, text).into_iter().for_each(|value| gather("", value, &mut found));
    found.into_iter()
}

fn gather(key: &str, value: Value, found: &mut Vec<Piece>) {
    match value {
        Value::Object(object) => object.into_iter().for_each(|(key, it)| gather(&key, it, found)),
        Value::Array(items) => items.into_iter().for_each(|item| gather(key, item, found)),
        value => found.push(Piece::Setting(key.to_owned(), value)),
    }
}

/// A free name for a copy of `path`. It is beside the file, where `--purge` does not reach, and has
/// an ending that no harness loads.
pub fn copy_name(path: &str) -> String {
    let numbered = (2..).map(|number| format!("{path}.saved-{number}"));
    let mut names = [format!("{path}.saved")].into_iter().chain(numbered);
    names.find(|name| fs::symlink_metadata(name).is_err()).unwrap_or_default()
}

/// Copies the bytes of `path`, for those who could read them there.
pub fn save(path: &str, copy: &str) -> anyhow::Result<()> {
    let write = || file::create(copy, &fs::read(path)?, Access::Like(&fs::metadata(path)?));
    write().with_context(|| format!("it has edits of yours, which cannot be saved as {copy}"))
}
