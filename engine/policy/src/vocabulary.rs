//! The fixed words of the language, shared by the written and the compiled policy.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Declares an enum whose variants are spelt the same in policy files, JSON and messages.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $word)] $variant,)*
        }

        impl $name {
            /// Every value, in the order declared.
            pub const ALL: &[Self] = &[$(Self::$variant),*];
            /// Every spelling, in the order declared.
            pub const WORDS: &[&str] = &[$($word),*];

            /// The word as users write it.
            pub fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }

            /// The value that `word` spells.
            pub fn from_word(word: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|value| value.word() == word)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.word())
            }
        }
    };
}
pub(crate) use words;

words! {
    /// What a rule is about: one thing that a call would do, or an event of the session.
    On {
        /// Starts a program.
        Run = "run",
        /// Reads a file's content.
        Read = "read",
        /// Creates, changes or moves a file.
        Write = "write",
        /// Deletes a file or a directory.
        Delete = "delete",
        /// Lists file names.
        List = "list",
        /// Searches the content of files.
        Search = "search",
        /// Talks to a host.
        Fetch = "fetch",
        /// Calls a tool of an MCP server.
        Mcp = "mcp",
        /// Runs one SQL statement.
        Sql = "sql",
        /// Updates one ref of a git remote.
        Push = "push",
        /// Searches the web.
        WebSearch = "web-search",
        /// Starts a sub-agent.
        Agent = "agent",
        /// A tool has returned.
        Result = "result",
        /// A call has written a file.
        AfterWrite = "after-write",
        /// The user sent a prompt.
        Prompt = "prompt",
        /// A session started or was resumed.
        SessionStart = "session-start",
        /// The session's context is compacted.
        Compact = "compact",
        /// The agent is about to end its turn.
        Finish = "finish",
        /// Git is about to commit.
        PreCommit = "pre-commit",
        /// Git has a commit message.
        CommitMsg = "commit-msg",
        /// The project is checked for hygiene.
        Scan = "scan",
    }
}

impl On {
    /// Whether it is something that a call does, and not an event.
    pub fn is_action(self) -> bool {
        self < Self::Result
    }
}

/// What has happened, or is about to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum EventKind {
    /// A tool is about to run.
    #[default]
    Call,
    /// A tool has returned.
    Result,
    /// The user sent a prompt.
    Prompt,
    /// A session started or was resumed.
    SessionStart,
    /// The session's context is compacted.
    Compact,
    /// The agent is about to end its turn.
    Finish,
    /// Git is about to commit.
    PreCommit,
    /// Git has a commit message.
    CommitMsg,
    /// The project is checked for hygiene.
    Scan,
}

words! {
    /// Who is told a note.
    Audience {
        /// The model alone.
        Model = "model",
        /// The user alone.
        User = "user",
        /// The model and the user.
        Both = "both",
    }
}

impl EventKind {
    /// Whether a tool is about to run.
    pub fn is_call(&self) -> bool {
        *self == Self::Call
    }

    /// What rules about it are `on`. A call has no such word: rules are on what it does.
    pub fn on(self) -> Option<On> {
        Some(match self {
            Self::Call => return None,
            Self::Result => On::Result,
            Self::Prompt => On::Prompt,
            Self::SessionStart => On::SessionStart,
            Self::Compact => On::Compact,
            Self::Finish => On::Finish,
            Self::PreCommit => On::PreCommit,
            Self::CommitMsg => On::CommitMsg,
            Self::Scan => On::Scan,
        })
    }
}

words! {
    /// What a matching rule answers. Declared from the strictest down.
    Decision {
        /// Refuse the call.
        Deny = "deny",
        /// Let the user decide.
        Ask = "ask",
        /// Skip the harness's own prompt. On an inherited rule, only silence it.
        Allow = "allow",
        /// Change the call as the rule's `rewrite` says, and judge it again.
        Rewrite = "rewrite",
        /// Hide secrets in a result.
        Mask = "mask",
        /// Shorten a result.
        Trim = "trim",
        /// Open the circuit breaker.
        Trip = "trip",
        /// Tell the agent, and let the call go on.
        Note = "note",
    }
}

impl Decision {
    /// Whether it stops the call.
    pub fn refuses(self) -> bool {
        matches!(self, Self::Deny | Self::Ask)
    }
}

words! {
    /// How far rules are enforced. Declared from the strictest down.
    Mode {
        /// Rules answer as written.
        Block = "block",
        /// A deny asks instead.
        Warn = "warn",
        /// Matches are reported but change nothing.
        Observe = "observe",
        /// Rules are not judged.
        Off = "off",
    }
}

words! {
    /// What a pack is for. Among equal verdicts the earlier class gives the message.
    Class {
        /// Prevents loss or a leak. A repository needs the user's trust to loosen it.
        Safety = "safety",
        /// Saves context.
        Economy = "economy",
        /// Keeps a team's conventions.
        Manners = "manners",
    }
}

words! {
    /// What happens to a call when its payload is malformed or `tg` itself fails.
    #[derive(Default)]
    OnError {
        /// Refuse the call.
        Deny = "deny",
        /// Let the user decide.
        Ask = "ask",
        /// Let the call go on.
        #[default]
        Allow = "allow",
    }
}

words! {
    /// The route that an action takes.
    Via {
        /// A command line.
        Shell = "shell",
        /// One of the harness's own tools.
        Tool = "tool",
        /// A tool of an MCP server.
        Mcp = "mcp",
    }
}

words! {
    /// Where an action's output goes.
    Output {
        /// All of it reaches the agent.
        Shown = "shown",
        /// Part of it reaches the agent, through a filter or a cap.
        Cut = "cut",
        /// Only names, a count or a status reach the agent.
        Summary = "summary",
        /// It is written to a file.
        File = "file",
        /// It becomes a variable, an argument or another program's input.
        Captured = "captured",
        /// It is sent to another machine.
        Network = "network",
        /// It is thrown away.
        Discarded = "discarded",
    }
}

words! {
    /// What happens to a file.
    Change {
        /// Its content is replaced whole.
        Replace = "replace",
        /// Text is added to its end.
        Append = "append",
        /// Part of it is changed.
        Edit = "edit",
        /// It is created if it is missing, and otherwise left alone.
        Create = "create",
        /// It is moved away.
        Move = "move",
        /// Its permissions or its owner change.
        Permissions = "permissions",
        /// Git replaces it with the staged version.
        Restore = "restore",
        /// Git replaces it, and what is staged, with a committed version.
        Reset = "reset",
        /// It is deleted.
        Remove = "remove",
        /// It is deleted if git does not track it.
        Clean = "clean",
    }
}

words! {
    /// Where a path lies.
    Place {
        /// Below the project's root.
        Inside = "inside",
        /// The project's root itself.
        Project = "project",
        /// The home directory, a file system's root, or a directory above the project or home.
        Above = "above",
        /// Elsewhere below the home directory.
        Home = "home",
        /// Anywhere else on this machine.
        Outside = "outside",
        /// On another machine or in a container.
        Remote = "remote",
    }
}

words! {
    /// Why it is not known what a command will run.
    Obstacle {
        /// The text is not valid in its language.
        Syntax = "syntax",
        /// It is too long, too deep or expands too far.
        Limit = "limit",
        /// The program's name is worked out when it runs.
        Program = "program",
        /// The text of the script is worked out when it runs.
        Script = "script",
        /// An interpreter reads its script from another program's output.
        Pipe = "pipe",
        /// The script is downloaded by the same command.
        Download = "download",
    }
}

words! {
    /// The language of a command or a script.
    Language {
        /// Bash, sh, zsh, dash or ksh.
        Bash = "bash",
        /// PowerShell.
        PowerShell = "powershell",
        /// The Windows command interpreter.
        Cmd = "cmd",
        /// Python.
        Python = "python",
        /// JavaScript or TypeScript.
        JavaScript = "javascript",
        /// Perl.
        Perl = "perl",
        /// Ruby.
        Ruby = "ruby",
        /// PHP.
        Php = "php",
        /// SQL.
        Sql = "sql",
    }
}

words! {
    /// How often a rule speaks.
    Once {
        /// Once in a session.
        Session = "session",
        /// Once to each agent, and again after its context is compacted or cleared.
        Context = "context",
        /// As `context`, and again after one of its numbers has been back under its threshold.
        Crossing = "crossing",
    }
}

words! {
    /// What a `trim` rule leaves out of a result.
    Omit {
        /// The lines of a file that the agent has already.
        Seen = "seen",
        /// The lines that are as in the command's last run.
        Rerun = "rerun",
        /// The repeats of a file's path, and of the folder that all paths share.
        Paths = "paths",
    }
}

words! {
    /// What a rule does when a fact that it needs is unknown.
    OnUnknown {
        /// Ask the user.
        Ask = "ask",
        /// Let the call go on.
        Pass = "pass",
    }
}
