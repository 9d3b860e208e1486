//! The table that says where a harness keeps its files, and how it loads them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::transcript::Logs;

/// Fields, each with the values that it may have. `*` is any value, and an empty one is none.
pub type Condition = BTreeMap<String, Vec<String>>;

/// One harness's files. Fields of settings are JSON pointers.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Layout {
    /// Its name on the command line, which is that of its table.
    #[serde(skip)]
    pub name: String,
    /// Reports list harnesses from the lowest rank up, and those without one last.
    pub rank: Option<u8>,
    /// Its name in reports, if that is not the table's title.
    pub title: String,
    /// Its home, below the user's.
    pub home: String,
    /// The variable that moves its home.
    pub variable: Option<String>,
    /// Whether that variable names the folder above the home.
    pub variable_is_parent: bool,
    /// Files that show that a project is used with it.
    pub marks: Vec<String>,
    /// What `{project}` stands for in a source.
    pub project_id: Option<ProjectId>,
    /// How far it follows `@path` imports from an instruction file.
    pub import_depth: usize,
    /// Whether it leaves HTML comments out of instructions.
    pub drops_comments: bool,
    /// Its JSON or TOML settings, the strongest last.
    pub settings: Vec<Source>,
    /// Its instruction files.
    pub rules: Vec<Source>,
    /// Its JSON or Markdown memory.
    pub memory: Vec<Source>,
    /// Files whose name and description it lists for the model.
    pub skills: Vec<Source>,
    /// Which of the skills that share a name it lists.
    pub namesakes: Namesakes,
    /// Plugins that its settings switch on.
    pub plugins: Option<Plugins>,
    /// Plugins that patch files mount.
    pub patches: Option<Patches>,
    /// Where its memory is archived.
    pub archive: Option<Archive>,
    /// Its record of spending.
    pub ledger: Option<Ledger>,
    /// Its session logs.
    pub logs: Option<Logs>,
    /// How to make the changes that `tg cost` may advise. One that is not here is never advised.
    pub advice: BTreeMap<Lever, How>,
}

/// Which skills of one name a harness lists, in the order of their sources.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Namesakes {
    /// Every one.
    #[default]
    All,
    /// Only the first.
    First,
    /// Only the last.
    Last,
}

/// How a harness names a project's folder in its home.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ProjectId {
    /// The main working tree's path, with a dash for all but letters and digits.
    DashedPath,
    /// By the workspace's path, in a table in a JSON file.
    Listed {
        /// The file, in the home.
        file: String,
        /// The table.
        at: String,
    },
}

/// Some files, and how much of them is loaded.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Source {
    /// Where to look.
    #[serde(rename = "in")]
    pub places: Vec<Place>,
    /// Globs from each place.
    pub files: Vec<String>,
    /// A setting that names more of them.
    pub more_files_setting: Option<String>,
    /// Whether only the first file in a folder counts.
    pub first: bool,
    /// Whether it counts only if the source before it has no file.
    pub fallback: bool,
    /// What the front matter of a file says if it is in every request.
    pub when: Condition,
    /// Whether the files are read only when the agent wants them.
    pub on_demand: bool,
    /// Whether an installer owns the files, so that an edit would be lost.
    pub installed: bool,
    /// Whether `@path` is plain text in them.
    pub no_imports: bool,
    /// The heading of the only part that counts.
    pub section: Option<String>,
    /// The most lines that are loaded of each file.
    pub max_lines: Option<usize>,
    /// The most bytes that are loaded of all the files together.
    pub max_bytes: Option<usize>,
    /// A setting that replaces `max_bytes`.
    pub max_bytes_setting: Option<String>,
}

/// Where globs start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    /// The file system's root.
    Machine,
    /// The user's home directory.
    User,
    /// The harness's home.
    Home,
    /// Each enabled plugin's folder.
    Plugins,
    /// The workspace and every folder above it.
    Above,
    /// The top of the repository.
    Root,
    /// Each folder from the root down to the workspace.
    Project,
    /// Where the agent starts.
    Workspace,
}

/// Plugins named `name@market`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plugins {
    /// The setting that says of each whether it is on.
    pub switches: String,
    /// A glob for a plugin's installed versions, in the home.
    pub folder: String,
}

/// YAML lists of rows that insert, change or disable plugins by id.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Patches {
    /// The files in the home, the strongest last.
    pub files: Vec<String>,
    /// How the id of an MCP server starts.
    pub server_prefix: String,
    /// The plugin that connects an MCP server, whatever its id.
    pub server_package: String,
}

/// Folders in the home.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Archive {
    /// The stores that may be archived.
    pub stores: String,
    /// What is backed up first.
    pub all: String,
    /// Where entries move to.
    pub moved: String,
    /// Where backups go.
    pub backups: String,
}

/// A JSON file in the home, and its fields.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ledger {
    /// The file.
    pub file: String,
    /// The account's balance.
    pub balance: String,
    /// The last day with spending.
    pub day: String,
    /// What was spent on that day.
    pub spent: String,
    /// The array of turns.
    pub turns: String,
    /// A turn's tokens.
    pub turn_tokens: String,
    /// A turn's cost.
    pub turn_cost: String,
}

/// How to make one change that `tg cost` may advise.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct How {
    /// Where it is made, as a sentence.
    pub place: String,
    /// The command or setting. `{value}` is the number of tokens, and `{each}` the list of names.
    pub change: String,
    /// One entry of that list, in which `{name}` is the name.
    #[serde(default)]
    pub each: String,
    /// What stands between two entries, if not a line end.
    pub between: Option<String>,
    /// A character in the names that it does not work for.
    pub not_with: Option<char>,
    /// What is added to the tokens to give `{value}`.
    #[serde(default)]
    pub add: f64,
    /// What they are then divided by.
    pub per: Option<f64>,
}

/// A change that may save.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Lever {
    /// Compacting when the context reaches a size.
    CompactSooner,
    /// Compacting a large context before its cache expires.
    CompactBeforePause,
    /// Keeping the cache for an hour.
    LongerCache,
    /// Switching off MCP servers that were never called.
    UnusedServers,
    /// Hiding skills that were never used.
    UnusedSkills,
    /// Shortening large instruction files.
    ShorterMemory,
    /// Cutting the part of the fixed start that no transcript lists.
    SmallerStart,
}

/// Whether `condition` holds, given each field's value as text.
pub(crate) fn holds<T: AsRef<str>>(
    condition: &Condition,
    value: impl Fn(&str) -> Option<T>,
) -> bool {
    condition.iter().all(|(field, allowed)| {
        let value = value(field);
        let value = value.as_ref().map_or("", T::as_ref);
        allowed.iter().any(|it| it == value || it == "*" && !value.is_empty())
    })
}
