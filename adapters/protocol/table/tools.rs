//! The part of a table that says what each tool does.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Condition, Field};

/// What a tool does. A row that says nothing marks tools that do not act.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    /// The harness's names for it, in which `*` is any text.
    pub names: Vec<String>,
    /// What must hold of its arguments for this row to be used.
    #[serde(default)]
    pub when: Condition,
    /// Whether the name is only a guess, so that the tool is judged by its family as well.
    #[serde(default)]
    pub guess: bool,
    /// For a tool that does several things in one call, the array of them. The other fields start at each.
    pub each: Option<Field>,
    /// The text of its result, where that is not at `fields.result`.
    pub result: Option<Field>,
    /// The most characters of its result that the harness shows, where that is not `spill.past_chars`.
    pub spills_past_chars: Option<u32>,
    /// It runs a command line.
    pub shell: Option<Shell>,
    /// It does what this bash command would, whatever its arguments are.
    pub same_as: Option<String>,
    /// It sends the files in this field to another machine.
    pub upload: Option<Field>,
    /// It shows files.
    pub read: Option<Read>,
    /// It creates or edits files.
    pub write: Option<Write>,
    /// It applies the patch in this field: a `*** Begin Patch` text or a unified diff.
    pub patch: Option<Field>,
    /// It deletes the files in this field.
    pub delete: Option<Field>,
    /// It lists file names.
    pub list: Option<List>,
    /// It searches the content of files.
    pub search: Option<Search>,
    /// It fetches the addresses in this field, which may have other words around them.
    pub fetch: Option<Field>,
    /// It searches the web for the text in this field.
    pub web_search: Option<Field>,
    /// It starts a sub-agent.
    pub agent: Option<Agent>,
    /// It calls an MCP server.
    pub mcp: Option<Mcp>,
}

impl Tool {
    /// Whether the row says that the tool does anything.
    pub fn acts(&self) -> bool {
        let fields = [&self.patch, &self.delete, &self.fetch, &self.upload, &self.web_search];
        fields.iter().any(|field| field.is_some())
            || self.shell.is_some()
            || self.same_as.is_some()
            || self.read.is_some()
            || self.write.is_some()
            || self.list.is_some()
            || self.search.is_some()
            || self.agent.is_some()
            || self.mcp.is_some()
    }
}

/// The arguments of a tool that runs a command line.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Shell {
    /// The command: text, or an array of words.
    pub command: Field,
    /// Words that are added to a command that is text.
    #[serde(default)]
    pub arguments: Field,
    /// Where it starts.
    #[serde(default)]
    pub directory: Field,
    /// Its language.
    #[serde(default)]
    pub dialect: Dialect,
}

/// The language of a tool's commands.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    /// PowerShell on Windows, and bash elsewhere.
    #[default]
    Native,
    /// Bash or another POSIX shell.
    Bash,
    /// PowerShell.
    PowerShell,
    /// The Windows command interpreter.
    Cmd,
}

/// The arguments of a tool that shows files. With no field for a range, it cannot be given one.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Read {
    /// The files.
    pub path: Field,
    /// Whether the tool expands globs in a path.
    pub globs: bool,
    /// Whether it shows only some part of each file, of a size that cannot be told.
    pub partly: bool,
    /// The first line shown, from 1.
    pub first_line: Field,
    /// The last line shown, from 1.
    pub last_line: Field,
    /// How many lines are skipped.
    pub skip: Field,
    /// How many lines are shown.
    pub count: Field,
    /// The pages shown.
    pub pages: Field,
}

/// The arguments of a tool that creates or edits files.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Write {
    /// An array of edits, at each of which the other fields start.
    pub each: Option<Field>,
    /// The file.
    pub path: Field,
    /// The text that is put in.
    #[serde(default)]
    pub content: Field,
    /// The text that it takes the place of, in an edit.
    #[serde(default)]
    pub old: Field,
    /// Whether the old content is replaced whole.
    #[serde(default)]
    pub replaces: bool,
}

/// The arguments of a tool that lists file names.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct List {
    /// The directory.
    pub path: Field,
    /// The glob that names must match.
    pub glob: Field,
}

/// The arguments of a tool that searches the content of files.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Search {
    /// What is searched for.
    pub pattern: Field,
    /// The files or directories.
    pub path: Field,
    /// Globs or file types that narrow the search.
    pub filters: Field,
    /// The most results shown.
    pub cap: Field,
    /// When matching lines are shown, rather than names or counts. By default, always.
    pub shows_lines: Condition,
    /// When the files that git ignores are searched too. By default, never.
    pub includes_ignored: Option<Condition>,
}

/// The arguments of a tool that starts a sub-agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Agent {
    /// The kind of sub-agent.
    #[serde(rename = "type")]
    pub kind: Field,
    /// Its model.
    pub model: Field,
    /// What it is told to do.
    pub task: Field,
}

/// How a call to an MCP server names the server and the tool.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Mcp {
    /// What the harness's name for the tool starts with.
    pub prefix: String,
    /// What stands between the server and the tool in that name.
    pub separator: Option<String>,
    /// Whether the name is split at its last separator rather than its first.
    pub split_last: bool,
    /// The JSON files that declare servers. A name that can be split in several ways is split after
    /// a server that is declared there. A relative file is in the directory at `directory`.
    pub declared_in: Vec<String>,
    /// The objects in those files whose keys are the servers' names.
    pub declared_under: Field,
    /// The project's directory, in the payload.
    pub directory: Field,
    /// The server's name, where the payload gives it apart.
    pub server: Field,
    /// The tool's name, where the payload gives it apart.
    pub tool: Field,
    /// The arguments, if they are not the whole input.
    pub arguments: Option<Field>,
}
