//! How a harness writes its MCP servers down. The values come from data.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

/// Where a harness declares its MCP servers. One segment of a path may have a `*`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Servers")]
pub struct Locations {
    /// The user's files, each as its spellings: the first that does not start with an unset
    /// `$VARIABLE` counts.
    pub user: Vec<Vec<String>>,
    /// A repository's files.
    pub repo: Vec<String>,
    /// Files that only switch servers off.
    pub switches: Vec<String>,
    /// Whether it may keep a tool's schema from the model until that is needed.
    pub defers_tools: bool,
    /// How the files are written.
    pub dialect: Dialect,
}

/// What is particular to one harness's configs.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Eq)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "ServersDialect")]
pub struct Dialect {
    /// The dotted keys that servers are under, the strongest first. `{project}` is the project's
    /// path.
    pub under: Vec<String>,
    /// Those of them that may be a list of entries that carry their own names.
    pub lists: Vec<String>,
    /// Those whose list holds other things than servers too.
    pub mixed_lists: Vec<String>,
    /// The dotted keys of lists that name servers which are switched off.
    pub off_lists: Vec<String>,
    /// What the harness replaces in values. A `*` stands for a name.
    pub placeholders: BTreeMap<String, Meaning>,
    /// Whether a variable that is not set stays as written, rather than becoming empty.
    pub keeps_unset: bool,
}

impl Dialect {
    /// Whether the servers at `under` may be in a list.
    pub(super) fn may_list(&self, under: &String) -> bool {
        self.lists.contains(under) || self.mixed_lists.contains(under)
    }
}

/// What a placeholder stands for.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Meaning {
    /// An environment variable, with a fallback after `:-`.
    Variable,
    /// The content of a file.
    File,
    /// Something that the harness asks the user for.
    Input,
    /// The project's path.
    Project,
    /// The last segment of that.
    ProjectName,
    /// The user's home directory.
    Home,
    /// This system's path separator.
    Separator,
}

/// Every spelling of each key of a server's entry. The first that is present counts.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Keys {
    /// Its name, in a list of entries.
    pub(super) name: Vec<String>,
    /// What another entry of such a list amends it by.
    pub(super) id: Vec<String>,
    /// More entries, inside an entry of such a list.
    pub(super) nested: Vec<String>,
    /// What an entry of such a list names in place of a server of its own.
    pub(super) reference: Vec<String>,
    /// The table that holds its other keys.
    pub(super) body: Vec<String>,
    /// Its name in that table. An entry whose table has none is some other plugin.
    pub(super) body_name: Vec<String>,
    /// The program, or an array of the program and its arguments.
    pub(super) command: Vec<String>,
    pub(super) arguments: Vec<String>,
    pub(super) environment: Vec<String>,
    /// A file of more variables.
    pub(super) environment_file: Vec<String>,
    /// Where it starts.
    pub(super) directory: Vec<String>,
    pub(super) url: Vec<String>,
    pub(super) headers: Vec<String>,
    /// Headers, each with the variable that holds its value.
    pub(super) header_variables: Vec<String>,
    /// The variable that holds its bearer token.
    pub(super) bearer_variable: Vec<String>,
    /// The name of its transport.
    pub(super) transport: Vec<String>,
    /// False if it is switched off.
    pub(super) enabled: Vec<String>,
    /// True if it is switched off.
    pub(super) disabled: Vec<String>,
    /// The only tools that the model is shown.
    pub(super) only_tools: Vec<String>,
    /// The tools that it is not shown.
    pub(super) hidden_tools: Vec<String>,
    pub(super) misplaced: Misplaced,
}

/// Where servers end up by mistake. Keys are in lower case, without separators, and may have a `*`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Misplaced {
    /// Keys that can only be meant for servers.
    pub names: Vec<String>,
    /// Keys that are if they hold one.
    pub likely: Vec<String>,
    /// Keys that never are: comments, settings, and servers that are put aside.
    pub asides: Vec<String>,
    /// The names of files that are only for servers, so that any other key that holds one is wrong.
    pub files: Vec<String>,
    /// What stands beside such a file if its servers need no key.
    pub bare_beside: Vec<String>,
}
