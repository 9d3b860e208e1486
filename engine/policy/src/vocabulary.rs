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
        /// A tool has returned.
        Result = "result",
        /// The user sent a prompt.
        Prompt = "prompt",
        /// A session started or was resumed.
        SessionStart = "session-start",
        /// The session's context is compacted.
        Compact = "compact",
        /// Git is about to commit.
        PreCommit = "pre-commit",
        /// Git has a commit message.
        CommitMsg = "commit-msg",
        /// The project is checked for hygiene.
        Scan = "scan",
    }
}

/// Something that a harness reports other than a tool call about to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    /// A tool has returned.
    Result,
    /// The user sent a prompt.
    Prompt,
    /// A session started or was resumed.
    SessionStart,
    /// The session's context is compacted.
    Compact,
    /// Git is about to commit.
    PreCommit,
    /// Git has a commit message.
    CommitMsg,
    /// The project is checked for hygiene.
    Scan,
}

impl From<Event> for On {
    fn from(event: Event) -> Self {
        match event {
            Event::Result => Self::Result,
            Event::Prompt => Self::Prompt,
            Event::SessionStart => Self::SessionStart,
            Event::Compact => Self::Compact,
            Event::PreCommit => Self::PreCommit,
            Event::CommitMsg => Self::CommitMsg,
            Event::Scan => Self::Scan,
        }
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
