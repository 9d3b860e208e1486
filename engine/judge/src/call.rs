//! What a harness reported, in our words. Nothing here names a harness's field.

use tg_policy::{EventKind, Fact};
use tg_repo::staged::StagedFile;
use tg_shell::Dialect;

/// One event to be judged.
#[derive(Clone, Debug, Default)]
pub struct Call {
    /// What has happened, or is about to.
    pub event: EventKind,
    /// The name of the harness's table.
    pub harness: String,
    /// The harness's own name for the tool.
    pub tool: String,
    /// The absolute working directory.
    pub cwd: String,
    /// The directory that the session was started in, where the harness says.
    pub project: Option<String>,
    /// What the tool was asked to do, which may be nothing. For a prompt, the files that it attaches.
    pub requests: Vec<Request>,
    /// The event's text: a prompt, a result or a commit message.
    pub text: Option<String>,
    /// For a result, how the call ended.
    pub outcome: ToolStatus,
    /// The files of the commit that git is about to make, from [`Call::cwd`].
    pub staged: Vec<StagedFile>,
    /// The parts of the project that is scanned.
    pub scanned: Vec<Scanned>,
    /// Whether it is a rule's example. No file outside the project is opened for one, since a
    /// stranger may have written it and reports quote what was found.
    pub is_example: bool,
    /// What an example sets up.
    pub given: Given,
    /// The rules that have rewritten it, none of which does so again.
    pub rewritten_by: Vec<String>,
}

/// The surroundings of an example.
#[derive(Clone, Debug, Default)]
pub struct Given {
    /// The variables that it inherits, in the place of the machine's.
    pub variables: Vec<(String, String)>,
    /// The absolute path and the text of files that are taken to be there. No listing shows them.
    pub files: Vec<(String, String)>,
}

/// Facts that are taken as stated, for every action that has them, rather than worked out.
pub type Stated = Vec<(Fact, serde_json::Value)>;

/// One part of a project: the whole, a file, or something in a file.
#[derive(Clone, Debug, Default)]
pub struct Scanned {
    /// The file, from [`Call::cwd`]. It is empty for the project.
    pub path: String,
    /// The facts that the disk cannot give.
    pub facts: Stated,
}

/// How a call ended, as far as the harness says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ToolStatus {
    /// Whether the tool failed, or the command's exit code was not 0.
    pub failed: Option<bool>,
    /// The command's exit code.
    pub exit_code: Option<i32>,
    /// Whether the call goes on in the background.
    pub is_unfinished: bool,
    /// Whether the harness lets a hook replace the result.
    pub is_replaceable: bool,
}

/// One thing that a tool was asked to do. Paths may be relative to [`Call::cwd`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Request {
    /// Run a command line.
    Shell {
        /// Its text.
        command: String,
        /// Its language.
        dialect: Dialect,
        /// Where it starts, if not in [`Call::cwd`].
        directory: Option<String>,
    },
    /// Show a file.
    Read {
        /// The file, or a glob if `glob` is set.
        path: String,
        /// Whether the path is a glob that the tool expands.
        glob: bool,
        /// The part that was asked for, or `None` for all of it.
        range: Option<Range>,
        /// Whether this tool could have been given a range.
        can_range: bool,
    },
    /// Send a file to another machine.
    Upload {
        /// The file.
        path: String,
    },
    /// Create, replace or edit a file.
    Write {
        /// The file.
        path: String,
        /// The new text: all of the file, or what an edit puts in.
        content: String,
        /// Whether the old content is replaced whole.
        replaces: bool,
    },
    /// Edit a file, where the call says what text goes.
    Edit {
        /// The file.
        path: String,
        /// Each text that goes, and the one that takes its place.
        replacements: Vec<(String, String)>,
    },
    /// Delete a file.
    Delete {
        /// The file.
        path: String,
    },
    /// List file names.
    List {
        /// The directory, if not the working one.
        path: Option<String>,
        /// The glob that names must match, or `None` for one directory's entries.
        glob: Option<String>,
    },
    /// Search the content of files.
    Search {
        /// The file or directory, if not the working one.
        path: Option<String>,
        /// What is searched for.
        pattern: String,
        /// Globs or file types that narrow the search.
        filters: Vec<String>,
        /// The most results that the tool will show, if that is positive.
        cap: Option<u64>,
        /// Whether matching lines are shown, rather than file names or counts.
        shows_lines: bool,
        /// Whether it also searches the files that git ignores.
        includes_ignored: bool,
    },
    /// Fetch a web page with the harness's own tool.
    Fetch {
        /// Its address.
        url: String,
    },
    /// Search the web with the harness's own tool.
    WebSearch {
        /// What is searched for.
        query: String,
    },
    /// Start a sub-agent.
    Agent {
        /// Its kind, if the call names one.
        kind: Option<String>,
        /// Its model, if the call names one.
        model: Option<String>,
        /// What it is told to do.
        task: String,
    },
    /// Call a tool of an MCP server.
    Mcp {
        /// The server's name.
        server: String,
        /// The tool's name, without the server's.
        tool: String,
        /// The arguments as sent.
        arguments: serde_json::Value,
    },
}

impl Request {
    /// Run `command` with bash, in the working directory.
    pub fn bash(command: impl Into<String>) -> Self {
        Self::Shell { command: command.into(), dialect: Dialect::Bash, directory: None }
    }
}

/// A part of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Range {
    /// Lines, after skipping some, up to a count or the end.
    Lines {
        /// How many lines come before the first one shown.
        skip: u64,
        /// How many are shown at most.
        count: Option<u64>,
    },
    /// The last lines.
    LastLines(u64),
    /// At most this many bytes.
    Bytes(u64),
    /// A part whose size cannot be told from the file, such as pages of a PDF.
    Other,
}
