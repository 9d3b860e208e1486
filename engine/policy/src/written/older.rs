//! How the settings of older tools map onto a policy.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::vocabulary::{Decision, On};

/// The settings of older tools. Only the built-in packs may say this.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Older {
    /// JSON or YAML files that are read as layers, by their path from a directory.
    pub files: IndexMap<String, OlderFile>,
    /// Environment variables, by name.
    pub variables: IndexMap<String, OlderKey>,
    /// A harness's permission lists, which only `tg policy import` reads.
    pub permissions: IndexMap<String, Permissions>,
}

/// One kind of file. For each key, the last file that has it decides.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OlderFile {
    /// The folders of the user's home directory that may hold one, earliest first.
    pub homes: Vec<String>,
    /// How many directories are searched for the nearest one, upwards.
    pub levels: usize,
    /// Whether only git's hooks look for it, which spares every other call the search.
    pub commits_only: bool,
    /// The file counts for nothing if one of these keys has this value.
    pub skipped_if: Map<String, Value>,
    /// Another kind of file, which counts for nothing if this one has any of its own keys.
    pub replaces: Option<String>,
    /// Its keys, dotted. Any other key is ignored.
    pub keys: IndexMap<String, OlderKey>,
}

/// What one key or variable means. It has one of `words`, `switch`, `flag`, `number`, `names`,
/// `substrings`, `regex` and `not_carried`. In their policy, the text `{value}` stands for the value.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OlderKey {
    /// The policy for each word that it may be. `*` is any other.
    pub words: Option<IndexMap<String, Map<String, Value>>>,
    /// Whether a word counts only in this letter case.
    pub exact: bool,
    /// The policy for `on` and for `off`.
    pub switch: Option<IndexMap<String, Map<String, Value>>>,
    /// The limit, as `$name`, that a switch sets to 1 or 0.
    pub flag: Option<String>,
    /// The limit, as `$name`, that a number sets.
    pub number: Option<String>,
    /// The number must be more than this.
    pub over: Option<f64>,
    /// The number must not be more than this.
    pub at_most: Option<f64>,
    /// The policy for an array of names, each matched as it is.
    pub names: Option<Map<String, Value>>,
    /// The policy for an array of pieces of paths, each given as a case-blind regular expression.
    pub substrings: Option<Map<String, Value>>,
    /// The policy for one regular expression.
    pub regex: Option<Map<String, Value>>,
    /// Why it has no effect.
    pub not_carried: Option<String>,
    /// Its value in a file that gives none.
    pub default: Option<Value>,
    /// The key that it adds to, even where a later file sets that.
    pub adds_to: Option<String>,
}

/// A harness's lists of entries such as `Tool(specifier)`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Permissions {
    /// The file that a project shares.
    pub project: String,
    /// The project's file that git ignores.
    pub local: String,
    /// The user's file, from the home directory.
    pub user: String,
    /// The key of the object that holds the lists.
    pub key: String,
    /// The decision of each list.
    pub lists: IndexMap<String, Decision>,
    /// What each tool does.
    pub tools: Vec<PermissionTool>,
}

/// The actions of some of a harness's tools.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PermissionTool {
    /// The tools' names. For MCP tools, their prefix and then their separator.
    pub names: Vec<String>,
    /// What stands between the brackets.
    pub specifier: Specifier,
    /// The actions that a refusal judges.
    pub refuses: Vec<On>,
    /// The actions that a denial with a specifier judges besides.
    #[serde(default)]
    pub denies: Vec<On>,
    /// The condition under which the harness prompts in spite of an approval.
    pub still_prompts: Option<Value>,
    /// The arguments that `name:*` tests, where that could also be a command.
    #[serde(default)]
    pub arguments: Vec<String>,
    /// Whether a command matches in any letter case, and by its aliases.
    #[serde(default)]
    pub loose_names: bool,
    /// The actions that an approval covers.
    pub approves: Vec<On>,
    /// What holds of a call through the tool itself. A refusal with a specifier covers every route.
    #[serde(default)]
    pub route: Map<String, Value>,
    /// Whether the harness ignores a specifier, so that an approval with one would be new.
    #[serde(default)]
    pub ignores_specifier: bool,
}

/// The syntax of a specifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Specifier {
    /// A command, in which `*` is any text and a final `:*` or ` *` any arguments.
    Command,
    /// A gitignore pattern.
    Path,
    /// `domain:` and a host.
    Domain,
    /// None: the name gives a server, and perhaps a tool.
    Mcp,
}
