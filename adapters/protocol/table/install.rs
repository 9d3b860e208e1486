//! The part of a table that says what `tg init` writes, and where. The hook never reads it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Condition;
use super::template::Template;

/// How a harness is found and hooked. In a path, `{home}` is the harness's own directory.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Install {
    /// Programs on PATH, any of which shows that the harness is installed.
    pub programs: Vec<String>,
    /// Its directory, which shows that too: the first of these that does not start with an unset
    /// `$VARIABLE`.
    pub home: Vec<String>,
    /// The harness whose installation guards this one too.
    pub through: Option<String>,
    /// Whether `--target repo` leaves it out, unless it is used on this machine or in the repository.
    pub repo_if_used: bool,
    /// Its settings file for hooks.
    pub hooks: Option<Hooks>,
    /// Its file of MCP servers.
    pub mcp: Option<Mcp>,
    /// Whole files that are ours.
    pub files: Vec<File>,
    /// For a harness that is hooked by a plugin, the settings that turn that off.
    pub switches: Vec<Switch>,
    /// Its payload for running `{command}` in `{cwd}`, which `tg test` sends.
    pub probe: Option<Template>,
}

/// A JSON file that holds an array of hooks for each event, or a TOML file with one array for all.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hooks {
    /// The user's file.
    pub user: String,
    /// A repository's file: the first of these that exists, else the last.
    #[serde(default)]
    pub repo: Vec<String>,
    /// Keys that the file must have at its top.
    pub base: Option<Template>,
    /// The key that the events are under.
    pub under: String,
    /// For a TOML file, the key in which an entry names its event.
    pub event_key: Option<String>,
    /// JSON files with events at their top, each of which then takes no hooks from the usual file.
    #[serde(default)]
    pub overrides: Overrides,
    /// The events that are hooked. `tg test` tries the first.
    pub events: Vec<String>,
    /// For an event that older versions of the harness reject, the first that knows it. The version
    /// is what the first of `programs` prints for `--version`.
    #[serde(default)]
    pub since: BTreeMap<String, String>,
    /// What is added to each event's array. `{command}` is the hook for a POSIX shell,
    /// `{powershell}` for PowerShell, and `{event}` the event's name.
    pub entry: Template,
    /// Whether the command must name the event, because payloads do not.
    #[serde(default)]
    pub names_event: bool,
    /// Whether a missing `tg` would refuse every call, so that the command must check for it.
    #[serde(default)]
    pub fails_closed: bool,
    /// The keys, beside `{command}`, that make the harness refuse a call when the hook fails. They
    /// are written if the policy has `on_error = "deny"`.
    pub refuse_on_failure: Option<Template>,
    /// The keys of an entry that keep the hook from some events, or from answering, unless their
    /// value is empty, `false` or a pattern for everything.
    #[serde(default)]
    pub narrowing_keys: Vec<String>,
    /// Whether `{command}` is run by PowerShell on Windows.
    #[serde(default)]
    pub powershell_on_windows: bool,
    /// Whether the harness ignores the file if it has a comment or a byte order mark.
    #[serde(default)]
    pub strict_json: bool,
    /// Settings that turn hooks off.
    #[serde(default)]
    pub switches: Vec<Switch>,
    /// What holds of the user's file when `tg`'s plugin from the harness's marketplace is on.
    pub marketplace_plugin: Option<Condition>,
    /// Where the harness notes that the user has reviewed a hook, if it skips it until then.
    pub trust: Option<Trust>,
}

/// Files that override a harness's usual file of hooks. Of each list, the first that exists is read.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Overrides {
    /// The user's.
    pub user: Vec<String>,
    /// A repository's.
    pub repo: Vec<String>,
}

/// The user's JSON or TOML file that holds a table of MCP servers.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mcp {
    /// The file: the first of these that does not start with an unset `$VARIABLE`.
    pub user: Vec<String>,
    /// Its place on macOS, if that is another.
    pub macos: Option<String>,
    /// Files of which the first that exists is used instead.
    #[serde(default)]
    pub rather: Vec<String>,
    /// The key that the servers are under.
    pub under: String,
    /// The entry that starts `{program} mcp`.
    pub entry: Template,
}

/// A setting that turns a harness's hooks off.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Switch {
    /// The JSON or TOML files that may hold it. A relative one is in the project, and `*` in a
    /// file's name is any text. With none, `off` is about the environment.
    #[serde(default)]
    pub files: Vec<String>,
    /// A variable that names the file, in the place of `files`.
    pub moved_by: Option<String>,
    /// What holds of such a file when hooks are off.
    pub off: Condition,
    /// What to do about it.
    pub cure: String,
}

/// A harness's record of reviewed hooks. `tg` reads it, and leaves the review to the user.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Trust {
    /// The JSON or TOML file.
    pub file: String,
    /// The keys that lead to the record of the hook that is entry `{index}` of `{event}` in
    /// `{file}`. The event's name is in snake case.
    pub keys: Vec<String>,
    /// A key beside the record, which is `false` if the user has switched that hook off.
    pub enabled: Option<String>,
    /// The record ends with the SHA-256 of this, as compact JSON, with the entry's own numbers.
    pub digest: Template,
    /// What the user must do.
    pub cure: String,
}

/// A file that is written whole.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct File {
    /// Its place for the user.
    pub user: String,
    /// Its place in a repository.
    pub repo: Option<String>,
    /// Its text, in which `{scout}`, `{skill}` and `{plugin}` are texts that come with `tg`, and
    /// `{about}` is the scout's description. `{mark}` must be in it or in one of those. The plugin is
    /// that of the harness which the table is `like`, if it has none of its own.
    pub text: String,
}
