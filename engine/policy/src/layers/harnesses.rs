//! What the harnesses' tables add to the built-in lists, so that an agent cannot unhook the guard.
//!
//! Only the keys that name files are read here, so a table with a mistake elsewhere still counts.

use serde::Deserialize;
use serde_json::Value;
use tg_base::{Machine, paths, text};

use super::older::literal_glob;
use super::{Stack, Tier};
use crate::written::ListEdit;

/// Where users put their own tables, below their home directory.
pub const TABLES_FOLDER: &str = ".token-guard/adapters";

/// The files and folders that keep some harnesses hooked.
#[derive(Clone, Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Protected {
    /// Path patterns of the files that hold its hooks or can switch them off.
    pub files: Vec<String>,
    /// The names of the folders that hold such files.
    pub folders: Vec<String>,
}

impl Protected {
    /// What the `[install]` section of the table `text` names.
    pub fn installed_by(text: &str) -> Self {
        let table: Value = toml::from_str(text).unwrap_or_default();
        let (homes, mut written) = (texts(&table, "install.home"), Vec::new());
        for key in
            ["user", "repo", "overrides.user", "overrides.repo", "switches.files", "trust.file"]
        {
            written.extend(texts(&table, &format!("install.hooks.{key}")));
        }
        written.extend(texts(&table, "install.switches.files"));
        for file in table.pointer("/install/files").and_then(Value::as_array).into_iter().flatten()
        {
            if texts(file, "text").concat().contains("{plugin}") {
                written.extend(["user", "repo"].iter().flat_map(|key| texts(file, key)));
            }
        }
        let places = written.into_iter().flat_map(|path| match path.strip_prefix("{home}") {
            Some(rest) => homes.iter().map(|home| format!("{home}{rest}")).collect(),
            None => vec![path.to_owned()],
        });
        let files = Vec::from_iter(places.filter_map(|path| pattern_for(&path)));
        let names = homes.iter().filter_map(|home| home.strip_prefix("~/"));
        let holds_one =
            |name: &String| files.iter().any(|file| file.starts_with(&format!("~/{name}/")));
        let hidden = names.filter(|name| name.starts_with('.') && !name.contains('/'));
        Self { folders: hidden.map(literal_glob).filter(holds_one).collect(), files }
    }

    /// Adds the places of the table `text` that an environment variable can move its hooks to.
    pub fn with_moved_by(mut self, text: &str) -> Self {
        let moved = Self::installed_by(text).files.into_iter();
        self.files.extend(Vec::from_iter(
            moved.filter(|file| file.starts_with('$') && !self.files.contains(file)),
        ));
        self
    }

    /// Each built-in list, with the entries for it.
    pub fn lists(&self) -> [(&'static str, &[String]); 2] {
        [("hook_settings", &self.files), ("harness_dirs", &self.folders)]
    }
}

/// A pattern for `path` alone. It is always sound and never a negation, so a table can only tighten.
fn pattern_for(path: &str) -> Option<String> {
    let mut segments = path.split('/');
    let start = match segments.clone().next()? {
        _ if segments.any(|segment| segment == "..") || path.contains('\\') => return None,
        "~" => "",
        "" if path.len() > 1 => "/",
        _ if paths::is_absolute(path) => "",
        "" => return None,
        first if first.starts_with('$') => {
            let (name, rest) = path.strip_prefix('$')?.split_once('/')?;
            let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            return is_name.then(|| format!("${{{name}}}/{}", literal_glob(rest)));
        }
        _ => "**/",
    };
    Some(format!("{start}{}", literal_glob(path)))
}

/// The texts at the dotted `path` in `value`. Every element of an array on the way counts.
fn texts<'v>(value: &'v Value, path: &str) -> Vec<&'v str> {
    let (key, rest) = path.split_once('.').unwrap_or((path, ""));
    match value {
        Value::Array(items) => items.iter().flat_map(|item| texts(item, path)).collect(),
        Value::String(text) if path.is_empty() => vec![text],
        _ => value.get(key).map(|inner| texts(inner, rest)).unwrap_or_default(),
    }
}

impl Stack {
    /// Adds what the user's own tables name to the built-in lists, where every lock sees it.
    ///
    /// Without their folder nothing more is consulted: the listing of the folder above it has been,
    /// and shows when it appears.
    pub(super) fn protect_own_harnesses(&mut self, machine: &Machine) {
        let folder = machine.home().map(|home| paths::join(&home, TABLES_FOLDER));
        let Some(folder) = folder.filter(|path| std::fs::symlink_metadata(path).is_ok()) else {
            return;
        };
        let names = self.consult_folder(&folder).unwrap_or_default();
        for name in names.iter().filter(|name| name.ends_with(".toml")) {
            let bytes = self.consult_file(&paths::child(&folder, name)).unwrap_or_default();
            let protected = Protected::installed_by(&text::decode_lossy(&bytes));
            for layer in self.layers.iter_mut().filter(|layer| layer.tier == Tier::Builtin) {
                for (list, more) in protected.lists() {
                    if let Some(ListEdit::Replace(entries)) = layer.file.lists.get_mut(list) {
                        entries.extend_from_slice(more);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_place_of_a_hook_becomes_a_pattern_that_only_adds() {
        let protected = Protected::installed_by(
            r#"
            [install]
            home = ["$ACME_HOME", "~/.acme"]
            files = [{ user = "/opt/p.js", text = "{plugin}" }, { user = "~/skill", text = "{skill}" }]
            [install.hooks]
            user = "{home}/hooks.json"
            repo = ["!a[", "", "../b"]
            switches = [{ files = [".acme/off"] }]
            "#,
        );
        assert_eq!(
            protected.files,
            [
                "${ACME_HOME}/hooks.json",
                "~/.acme/hooks.json",
                r"**/!a\[",
                "**/.acme/off",
                "//opt/p.js"
            ]
        );
        assert_eq!(protected.folders, [".acme"]);
    }
}
