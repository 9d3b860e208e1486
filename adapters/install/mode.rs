//! Sets the top-level `mode` of a policy file, and leaves the rest as it was written.

use std::path::Path;

use anyhow::{anyhow, ensure};
use tg_author::edit::only_sets;
use tg_base::paths;
use tg_policy::Mode;
use tg_policy::document::Format;
use tg_policy::layers::{FOLDER, POLICY_FILES};
use toml_edit::DocumentMut;

use super::site::Reach;
use super::{Setup, line_ends};

/// The policy file of `reach`: the one that exists, else the one to create.
pub fn policy_file(setup: &Setup, reach: Reach) -> Option<String> {
    let folder = |parent: &String| paths::join(parent, FOLDER);
    let directories = match reach {
        Reach::User => [setup.machine.config_dir(), setup.machine.home().as_ref().map(folder)],
        Reach::Repo => [setup.repo.as_ref().map(folder), None],
    };
    let [names, _] = POLICY_FILES;
    let named = |it: String| names.map(|name| format!("{it}/{name}"));
    let mut files = directories.into_iter().flatten().flat_map(named);
    files.clone().find(|path| Path::new(path).exists()).or_else(|| files.next())
}

/// `text`, which is that of the policy at `path`, with `mode` set.
pub fn set(path: &str, text: &str, mode: Mode) -> anyhow::Result<String> {
    let edit = if path.ends_with(".toml") { in_toml } else { in_yaml };
    line_ends::kept(text, |text| edit(text, mode))
}

fn in_toml(text: &str, mode: Mode) -> anyhow::Result<String> {
    let text = if text.is_empty() { "version = 1\n" } else { text };
    let mut document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
        anyhow!("it is not valid TOML: {}", error.message())
    })?;
    match document.get_mut("mode").and_then(|item| item.as_value_mut()) {
        Some(old) if old.as_str() == Some(mode.word()) => return Ok(text.to_owned()),
        Some(old) => {
            let decor = old.decor().clone();
            *old = mode.word().into();
            *old.decor_mut() = decor;
        }
        None => drop(document.insert("mode", toml_edit::value(mode.word()))),
    }
    Ok(document.to_string())
}

fn in_yaml(text: &str, mode: Mode) -> anyhow::Result<String> {
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    let is_key = |line: &String| {
        !line.trim().is_empty()
            && !line.trim_start().starts_with(['#', '%'])
            && line.trim_end() != "---"
    };
    let first = lines.iter().position(is_key).unwrap_or(lines.len());
    match lines.iter_mut().find(|line| line.starts_with("mode:")) {
        Some(line) => {
            let value = line.split(" #").next().unwrap_or_default().trim_end();
            let comment = line.strip_prefix(value).unwrap_or_default();
            *line = format!("mode: \"{mode}\"{comment}");
        }
        None => lines.insert(first, format!("mode: \"{mode}\"")),
    }
    let edited = lines.join("\n") + "\n";
    let is_sound = only_sets(text, &edited, Format::Yaml, &["mode"], Some(&mode.word().into()));
    ensure!(is_sound, "it cannot be edited safely; set `mode` in it by hand");
    Ok(edited)
}
