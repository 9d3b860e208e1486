//! The texts of the files that are written whole: the scout, the skill and the plugins.
//!
//! A plugin is `files/plugin.js`, which runs the hook, and then the script for its harness.

use serde_json::Value;

use super::command::HookCommand;
use super::site::Site;
use crate::protocol::table::install::File;
use crate::protocol::table::template::fill;

/// Says that a whole file is ours.
pub const MARK: &str = "Written by `tg init`, and removed by `tg uninstall`.";
const ABOUT_SCOUT: &str =
    "Explores many files and reports briefly, with locations. Not for one file or one search.";
const PLUGIN_HEAD: &str = include_str!("files/plugin.js");
/// What stands for the hook's words in a plugin.
const PLUGIN_WORDS: &str = r#"["{argv}"]"#;
/// What stands for the policy's `on_error` there.
const PLUGIN_ON_ERROR: &str = "{on_error}";
/// Each script, after the name of its table, in the order in which harnesses are recognised.
const SCRIPTS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/scripts.rs"));

impl Site<'_> {
    /// The text of `file`.
    pub fn text(&self, file: &File) -> String {
        let refuses = is_plugin(file) && self.setup.fails_closed(self.reach);
        self.text_for(file, &self.command(None), refuses)
    }

    /// Whether `text` is what this `tg` writes for `file`, on any machine and under any policy.
    pub fn is_as_written(&self, file: &File, text: &str) -> bool {
        let none = || HookCommand { program: String::new(), arguments: String::new() };
        let (command, text) =
            (plugin_command(text).unwrap_or_else(none), text.replace("\r\n", "\n"));
        [false, true].into_iter().any(|refuses| text == self.text_for(file, &command, refuses))
    }

    fn text_for(&self, file: &File, command: &HookCommand, refuses: bool) -> String {
        let marked = |text: &str| fill(&text.replace("\r\n", "\n"), &[("mark", MARK)]);
        let plugin = marked(&format!("{PLUGIN_HEAD}\n{}", self.script()))
            .replace(PLUGIN_ON_ERROR, if refuses { "deny" } else { "allow" })
            .replace(PLUGIN_WORDS, &Value::from(command.words()).to_string());
        let values = [
            ("mark", MARK),
            ("about", ABOUT_SCOUT),
            ("scout", &marked(include_str!("files/scout.md"))),
            ("skill", &marked(include_str!("files/skill.md"))),
            ("plugin", &plugin),
        ];
        fill(&file.text, &values)
    }

    /// The harness's own script, or that of the one that it is like, or else the first.
    fn script(&self) -> &'static str {
        let like = self.setup.catalogue.tables.get(self.name).and_then(|it| it.like.as_deref());
        let own = SCRIPTS.iter().find(|(name, _)| *name == self.name || Some(*name) == like);
        own.or(SCRIPTS.first()).map_or("", |(_, script)| script)
    }
}

/// Whether `file` is the hook itself, rather than advice for the model.
pub fn is_plugin(file: &File) -> bool {
    file.text.contains("{plugin}")
}

/// The hook that the plugin `text` runs.
pub fn plugin_command(text: &str) -> Option<HookCommand> {
    let (head, _) = PLUGIN_HEAD.lines().find_map(|line| line.split_once(PLUGIN_WORDS))?;
    let (_, rest) = text.split_once(head)?;
    let words: Vec<String> = serde_json::Deserializer::from_str(rest).into_iter().next()?.ok()?;
    let [program, _, arguments @ ..] = words.as_slice() else { return None };
    let command = HookCommand { program: program.clone(), arguments: arguments.join(" ") };
    HookCommand::parse(&command.posix(false))
}
