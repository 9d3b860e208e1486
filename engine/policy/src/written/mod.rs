//! A policy file as it is written.
//!
//! Nothing here has a default, so that "unset" survives layering. Doc comments on these types
//! become the schema's descriptions, which editors show to users.

mod edit;
mod log;
mod mark;
pub mod older;
mod parameters;
mod program;
pub(crate) mod read;
mod remember;
mod schema;
mod shapes;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::edit::Edit;
pub use self::log::Log;
pub use self::mark::{Clearing, Ended, Mark, seconds};
pub use self::parameters::Parameters;
pub use self::program::{Effects, Form, Only, Program, ProgramEffect, Syntax, Verb};
pub use self::remember::{Lasts, Reach, Remember};
pub use self::schema::schema;
pub use self::shapes::{Condition, ListEdit, Many, Quantity, Switch, TextOr};
use crate::vocabulary::{Class, Decision, EventKind, Language, Mode, On, OnError, OnUnknown, Once};

/// The version of the policy language that this release reads.
pub const VERSION: u64 = 1;

/// A token-guard policy. Every key is optional.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "token-guard policy")]
pub struct PolicyFile {
    /// The schema that editors check this file against.
    #[serde(rename = "$schema")]
    pub schema: Option<String>,
    /// The version of the policy language.
    #[schemars(range(min = 1, max = 1))]
    pub version: Option<u64>,
    /// The oldest `tg` that this file works with, such as `>=1.3`.
    pub requires: Option<String>,
    /// Leave out the policies of the directories above, except for their locks.
    pub root: Option<bool>,
    /// How far rules are enforced, unless the rule or its pack says otherwise.
    pub mode: Option<Mode>,
    /// What happens to a call when its payload is malformed or `tg` itself fails.
    pub on_error: Option<OnError>,
    /// How many days this policy may go without a refresh before it is reported as stale.
    #[schemars(range(min = 0))]
    pub max_age_days: Option<f64>,
    /// Policies that come just before this one: `builtin:NAME`, a file, a folder or a git repository.
    pub extends: Many<TextOr<GitSource>>,
    /// Named numbers, which tests refer to as `$name`.
    pub limits: IndexMap<String, Quantity>,
    /// Named lists of patterns, which tests refer to as `$name`.
    pub lists: IndexMap<String, ListEdit>,
    /// Who is in each team, by email address or login, with `*` for any text. Name a team as
    /// CODEOWNERS does.
    pub teams: IndexMap<String, Many<String>>,
    /// Groups of rules that are tuned together.
    pub packs: IndexMap<String, Pack>,
    /// What a session remembers, by name. Rules test these as `marks.NAME`.
    pub marks: IndexMap<String, Mark>,
    /// Rules by id. One with `on` is defined afresh; one without tunes an inherited rule.
    pub rules: IndexMap<String, Rule>,
    /// Cases in which rules are lifted.
    pub exceptions: Vec<Exception>,
    /// What programs do with their arguments.
    pub programs: IndexMap<String, Program>,
    /// What secrets look like, by kind.
    pub secrets: IndexMap<String, Signature>,
    /// How the output of test runners, compilers and linters is read, by tool.
    pub logs: IndexMap<String, Log>,
    /// How older tools' settings map onto a policy. It is read from the built-in packs only.
    pub older: Option<older::Older>,
}

/// A policy in a git repository, which `tg policy update` fetches and pins.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitSource {
    /// The repository's URL or path.
    pub git: String,
    /// The tag to follow.
    pub tag: Option<String>,
    /// The branch to follow.
    pub branch: Option<String>,
    /// The commit to use.
    pub rev: Option<String>,
    /// The file or folder in the repository. By default, the policy at its top.
    pub path: Option<String>,
}

/// A group of rules.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Pack {
    /// What the pack is for, in a sentence.
    pub description: Option<String>,
    /// Whether it is about safety (the default), economy or manners.
    pub class: Option<Class>,
    /// How far its rules are enforced.
    pub mode: Option<Mode>,
    /// Leave it out until a policy extends it or gives it a mode.
    pub optional: Option<bool>,
    /// Later layers may tighten its rules but not loosen them.
    pub locked: Option<bool>,
}

/// A rule.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    /// What the rule catches, in a sentence.
    pub description: Option<String>,
    /// The pack that it belongs to. A rule outside any pack is a safety rule.
    pub pack: Option<String>,
    /// Other ids that it answers to.
    pub aliases: Many<String>,
    /// The actions or events that it judges.
    pub on: Option<Many<On>>,
    /// It matches when this holds.
    pub when: Option<Condition>,
    /// It does not match when this holds.
    pub unless: Option<Condition>,
    /// Its answer.
    pub decision: Option<Decision>,
    /// What it does when a fact that it needs is unknown. By default the call passes.
    pub on_unknown: Option<OnUnknown>,
    /// Why. `{fact}` and `{limit}` are filled in.
    pub reason: Option<Many<TextOr<Wording>>>,
    /// What the agent should do instead. Placeholders between backticks are quoted for the shell.
    pub instead: Option<Many<TextOr<Wording>>>,
    /// How far it is enforced.
    pub mode: Option<Mode>,
    /// Later layers may tighten it but not loosen it.
    pub locked: Option<bool>,
    /// Keeps it from repeating itself.
    pub once: Option<Once>,
    /// How far a yes to its question reaches. Without it, or with `false`, it asks every time.
    pub remember: Option<Remember>,
    /// For `decision = "rewrite"`, the edits that it makes, in order.
    pub rewrite: Option<Many<Edit>>,
    /// Parameters of its decision.
    pub with: Option<Parameters>,
    /// Calls that it must and must not match, which `tg policy test` runs.
    pub examples: Option<Examples>,
}

/// One wording of a message. The first whose condition holds is used.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wording {
    /// When it is used.
    pub when: Condition,
    /// The message.
    pub text: String,
}

/// A rule's examples.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Examples {
    /// Calls that the rule matches.
    #[serde(rename = "match")]
    pub matching: Many<TextOr<Example>>,
    /// Calls that it lets pass.
    #[serde(rename = "pass")]
    pub passing: Many<TextOr<Example>>,
}

/// A call that is more than a command: one of the tools below, or a harness's payload.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Example {
    /// A command line.
    #[serde(alias = "command")]
    pub shell: Option<String>,
    /// The command's language, if not bash.
    pub language: Option<Language>,
    /// A file that the harness's own tool reads.
    pub read: Option<String>,
    /// How many lines of it are read.
    pub lines: Option<u64>,
    /// A file that the harness's own tool writes.
    pub write: Option<String>,
    /// What is written.
    pub content: Option<String>,
    /// A glob that the harness's own tool lists.
    pub list: Option<String>,
    /// A pattern whose matching lines the harness's own tool shows.
    pub search: Option<String>,
    /// Where it lists or searches, or the file that a commit adds.
    pub path: Option<String>,
    /// An address that the harness's own tool fetches.
    pub fetch: Option<String>,
    /// An MCP tool, as `server/tool`.
    pub mcp: Option<String>,
    /// The MCP tool's arguments.
    pub arguments: Option<Map<String, Value>>,
    /// What the harness's own tool searches the web for.
    pub web_search: Option<String>,
    /// The kind of sub-agent that is started. `content` is its task.
    pub agent: Option<String>,
    /// The model that it is started on.
    pub model: Option<String>,
    /// An event in place of a call, such as "prompt" or "compact". `content` is its text.
    pub event: Option<EventKind>,
    /// What has happened in the session before, in order. Each call is taken to have run.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub after: Many<TextOr<Example>>,
    /// In `after`, whether the call failed.
    pub failed: Option<bool>,
    /// In `after`, a pause in place of a call, such as "31 minutes".
    pub wait: Option<String>,
    /// For a rule that rewrites, the command or the arguments that it must give.
    pub becomes: Option<Value>,
    /// A harness's payload, as a table or as JSON text.
    pub payload: Option<Value>,
    /// The variables that it inherits. It has no others.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub env: IndexMap<String, String>,
    /// Files that are taken to be there, each with its text.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub files: IndexMap<String, String>,
    /// Facts that are taken as stated, rather than worked out.
    pub facts: Map<String, Value>,
    /// The fields of a payload that is written in place.
    #[serde(flatten)]
    pub inline_payload: Map<String, Value>,
}

/// Lifts rules for the actions that it matches.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Exception {
    /// The rules that it lifts.
    pub rule: Many<String>,
    /// The packs whose rules it lifts.
    pub pack: Many<String>,
    /// It applies when this holds.
    pub when: Option<Condition>,
    /// It does not apply when this holds.
    pub unless: Option<Condition>,
    /// Why it is needed.
    pub reason: Option<String>,
    /// The last day on which it applies, in UTC, such as 2027-03-01.
    pub expires: Option<String>,
}

/// What one kind of secret looks like.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Signature {
    /// Matches the secret, from the start of a word or else from the end of `prefix`.
    pub regex: Option<String>,
    /// One of these matches what leads up to the secret, such as its name. A mask leaves that in place.
    pub prefix: Many<String>,
    /// Matches what must follow the secret, such as a closing quote.
    pub suffix: Option<String>,
    /// A match in which one of these is found is a placeholder and not a secret.
    pub unless: Option<Many<String>>,
    /// A match is no secret if one of these is found in the 80 bytes before it. End each with `$`.
    pub unless_after: Option<Many<String>>,
    /// Another kind, whose `regex`, `unless` and `unless_after` stand in for those not given here.
    pub like: Option<String>,
    /// Whether it is too loose to stop a call or a commit for, and so is only masked.
    pub mask_only: bool,
    /// Names of the project's files, in which `*` is any text and `!` takes names back. It is tried
    /// only on those, and the secrets in them are masked wherever they appear.
    pub files: Many<String>,
}
