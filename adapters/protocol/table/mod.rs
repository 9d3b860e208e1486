//! Adapter tables as they are written: all that `tg` knows about a harness.
//!
//! The build script includes this module too, so it uses nothing else of the crate.

pub mod check;
pub mod install;
pub mod like;
pub mod packed;
pub mod template;
pub mod tools;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use tg_policy::EventKind;
use tg_policy::layers::Protected;

use install::Install;
use template::Template;
use tools::Tool;

/// The version of the table format.
pub const VERSION: u32 = 1;

/// All that token-guard knows about one harness. The file's name is the harness's name.
// The last three sections serve only commands. By default they are passed over, as the hook needs.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "token-guard adapter table")]
pub struct Table<Servers = IgnoredAny, Context = IgnoredAny, Transcripts = IgnoredAny> {
    /// The version of the table format, which is 1.
    pub version: u32,
    /// The product's name.
    pub title: String,
    /// The versions of the real client that the table is tested against, if any.
    pub tried: Option<String>,
    /// A built-in table whose protocol this harness follows. Its `fields` stand in for those that are
    /// left out here, and its `tools` come after these. An event takes from it what `shares` names, and
    /// a table with no events takes them all.
    pub like: Option<String>,
    /// How to tell that a payload came from this harness.
    #[serde(default)]
    pub recognise: Recognise,
    /// Where the parts of a payload are.
    #[serde(default)]
    pub fields: Fields,
    /// The events that are judged. The first row that fits a payload is used. Without any,
    /// the harness has no hook, and is only measured.
    #[serde(default)]
    pub events: Vec<EventRow>,
    /// What each tool does. The first row that fits a call is used.
    #[serde(default)]
    pub tools: Vec<Tool>,
    /// Where the harness's own count of its context is.
    pub usage: Option<Usage>,
    /// What `tg init` does for this harness.
    pub install: Option<Install>,
    /// What the self-protection pack covers, in place of the hook files that `install` names. It
    /// counts in built-in tables only.
    #[allow(dead_code, clippy::allow_attributes, reason = "only the build script reads it")]
    pub protect: Option<Protected>,
    /// Where it declares MCP servers, besides the file that `install.mcp` names.
    pub servers: Option<Servers>,
    /// Where it keeps what it puts into a request, and where usage is in its logs.
    pub context: Option<Context>,
    /// Where the tool calls are in its logs.
    pub transcripts: Option<Transcripts>,
}

impl<S, C, T> Table<S, C, T> {
    /// Whether `tg hook` can be given its name.
    pub fn is_hook_target(&self) -> bool {
        !self.events.is_empty()
    }
}

/// How to tell that a payload came from a harness.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Recognise {
    /// Built-in tables are tried from the lowest rank up, and the highest is the default.
    pub rank: u8,
    /// A payload is this harness's if any of these holds.
    pub any: Vec<Condition>,
    /// The harnesses whose hooks this one runs too, or is likely to be given a copy of. It counts in
    /// built-in tables only.
    pub loads: Vec<String>,
}

/// A place in a payload, such as `tool_input.command`.
///
/// `a | b` names several places. A number picks one element of an array; without one, every
/// element counts. A tool's fields start at its arguments (`.` is the arguments themselves), or at
/// the top of the payload after a `/`. `$NAME` is an environment variable.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub struct Field(pub String);

/// A test of a payload, all of whose parts must hold.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Condition {
    /// Fields that are there and not empty.
    pub has: Vec<Field>,
    /// Fields that are missing or empty.
    pub lacks: Vec<Field>,
    /// Fields that have one of these values, in which `*` is any text.
    pub is: BTreeMap<Field, Vec<String>>,
    /// Fields that have none of these values.
    pub not: BTreeMap<Field, Vec<String>>,
}

/// Where the parts of a payload are.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fields {
    /// The event's name. Without one, `--event` or the other fields tell.
    pub event: Field,
    /// The session's id.
    pub session: Field,
    /// The id of the sub-agent that acts, where it shares the session's id.
    pub agent: Field,
    /// How many tokens the model's context holds.
    pub window: Field,
    /// The working directory.
    pub cwd: Field,
    /// The directory that the session was started in.
    pub project: Field,
    /// Whether `cwd` follows each call, where the harness does not always give `project`. The
    /// directory of the session's start or latest prompt then stands in for that.
    pub cwd_moves: bool,
    /// The tool's name.
    pub tool: Field,
    /// The tool's arguments: an object, or a string that holds JSON or plain text.
    pub input: Field,
    /// The text of a tool's result, or of its failure.
    pub result: Field,
    /// The user's prompt.
    pub prompt: Field,
    /// At a finish, the agent's last words.
    pub reply: Field,
}

/// One kind of event, and the answers that the harness takes to it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EventRow {
    /// The harness's names for it.
    pub names: Vec<String>,
    /// What it reports.
    pub is: EventKind,
    /// The keys that it takes from the events of the same name in the table that this one is `like`.
    #[serde(default)]
    pub shares: Vec<String>,
    /// What else must hold for this row to be used.
    #[serde(default)]
    pub when: Condition,
    /// The tool, for an event that implies one.
    pub tool: Option<String>,
    /// For a result, how to tell how the call ended.
    #[serde(default)]
    pub outcome: Ending,
    /// What is printed when there is nothing to say. It must grant nothing.
    pub silence: Option<Template>,
    /// Refuses, or at a finish sends the agent back. Without it, a refusal becomes a note.
    pub deny: Option<Answer>,
    /// Lets the user decide. Leave it out unless the harness always stops and asks.
    pub ask: Option<Answer>,
    /// If any of these holds, no person may see the question, so the call's running is no yes.
    #[serde(default)]
    pub unattended: Vec<Condition>,
    /// Skips the harness's own prompt.
    pub approve: Option<Answer>,
    /// Tells the model, and lets the call go on.
    pub note: Option<Answer>,
    /// Tells the user.
    pub warn: Option<Answer>,
    /// Gives the model another result. `{message}` is its text. A string that is only `{shape}`
    /// stands for the value at `shape` with that text in the place of the old.
    pub replace: Option<Answer>,
    /// The part of the payload whose shape a replaced result must keep.
    #[serde(default)]
    pub shape: Field,
    /// For a result whose lines the harness numbers, the JSON pointer to the first number in `shape`.
    pub first_line: Option<String>,
    /// For a result, what holds if it goes to a script that the model wrote, and not to the model.
    pub feeds_a_script: Option<Condition>,
    /// For a command's result that is JSON in a string, where the output is in that.
    #[serde(default)]
    pub output: Field,
    /// For a result, whether it comes only once a process has ended, though the model is shown what
    /// a slow one has printed so far.
    #[serde(default)]
    pub waits_for_exit: bool,
    /// How the harness says that it has cut a command's result short itself.
    pub spill: Option<Spill>,
    /// For a session's start, what holds if it goes on with the context that it had.
    pub resumes: Option<Condition>,
    /// For a prompt, what holds if the harness wrote it and not the user.
    pub automatic: Option<Condition>,
    /// For a prompt, the sign before a path that makes the harness attach that file, such as `@`.
    pub mention: Option<char>,
    /// For a prompt, the files that the payload lists as attached.
    #[serde(default)]
    pub attached: Field,
    /// For a call, what holds if the harness only wants the verdict, and will run nothing.
    pub review: Option<Condition>,
    /// For a compaction, whether it is also reported when none follows.
    #[serde(default)]
    pub tentative: bool,
    /// Makes another call in the place of the agent's, and grants nothing. Without it, the call is refused.
    pub rewrite: Option<Rewrite>,
}

/// How to change a call.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rewrite {
    /// What must hold of the payload.
    #[serde(default)]
    pub when: Condition,
    /// The place of the command among the tool's arguments, such as `command` or `commands.0`.
    pub command: String,
    /// The JSON object to print. `{event}` is filled in.
    pub stdout: Template,
    /// The JSON pointer to the value in that object which the new arguments replace.
    pub input: String,
    /// Whether an MCP tool's arguments can be changed too.
    #[serde(default)]
    pub mcp: bool,
    /// When `auto_wrap_tests` may send a command through `tg run`. By default, never.
    pub wraps: Option<Condition>,
    /// Where the user's own rules that refuse or ask are. The harness holds only the new call
    /// against them, so a call that one of them may be about is refused, and not rewritten.
    #[serde(default)]
    pub own_rules: Vec<OwnRules>,
}

/// One place where a harness keeps permission rules.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OwnRules {
    /// The files. A path starts at `~`, at a `$VARIABLE` or in the project, and its name may hold `*`.
    pub files: Vec<String>,
    /// Whether they are on the harness's command line too.
    pub in_arguments: bool,
    /// Regular expressions. Each is tried on what the first group of the one before has found, and
    /// the last finds the rules. An empty rule is about every call.
    pub find: Vec<String>,
}

/// A result that the harness has put in a file, and of which it shows only the start.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Spill {
    /// The file.
    pub file: Field,
    /// The other fields that a replacement leaves out with it.
    #[serde(default)]
    pub also: Field,
    /// How many bytes the harness shows, at most: it stops at the end of a line.
    pub shown_bytes: u32,
    /// The harness does the same after the hook, to a result of more characters than this.
    pub past_chars: Option<u32>,
}

/// The lines of a transcript that count the tokens of a request. Fields start at the line.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Usage {
    /// Where a payload names the transcript, which is JSON Lines.
    pub transcript: Field,
    /// Text that such a line has.
    pub marker: String,
    /// What else holds of it.
    #[serde(default)]
    pub when: Condition,
    /// The numbers that add up to the size of the context.
    pub tokens: Field,
    /// How many tokens the model's context holds.
    #[serde(default)]
    pub window: Field,
    /// Text which shows, on a later line, that the context has been compacted since.
    pub voided_by: Option<String>,
    /// When the request was answered, in the form of RFC 3339.
    #[serde(default)]
    pub time: Field,
    /// How long its prompt stays in the provider's cache. The first row that fits is used.
    #[serde(default)]
    pub cache: Vec<CacheLife>,
}

/// How long a prompt stays in a cache that is not used.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CacheLife {
    /// What must hold of the line.
    #[serde(default)]
    pub when: Condition,
    /// After this long, the cache can be taken to be gone.
    pub minutes: u64,
}

/// How to tell how a call ended. An exit code outranks `failed`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Ending {
    /// Whether this event means that the call failed. Leave it out if it does not tell.
    pub failed: Option<bool>,
    /// Whether this event means that the call goes on in the background.
    pub unfinished: bool,
    /// A command's exit code.
    pub code: Field,
    /// The words before the exit code, if the result starts with them.
    pub code_at_start: Option<String>,
    /// The words before the exit code, if they are near the result's end.
    pub code_at_end: Option<String>,
}

/// One thing said to a harness. `{message}` and `{event}` are filled in.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Answer {
    /// The JSON object to print. Those of answers given together are merged.
    pub stdout: Option<Template>,
    /// Whether the message also goes to stderr.
    pub stderr: bool,
    /// A sign that the harness would act on in the message, and that gets a backslash before it.
    pub escape: Option<char>,
    /// The exit code.
    pub exit: u8,
    /// How long to stay alive after printing, for a harness that loses a fast hook's output.
    pub wait_ms: u16,
    /// The longest message that the harness takes, in bytes.
    pub max_bytes: Option<u32>,
}
