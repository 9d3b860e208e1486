//! The `[context.logs]` section of a harness's table: where its transcripts show what was billed,
//! and what went into the context.

use regex_automata::meta::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::fields::{Condition, Pointer, Wanted};

/// Session logs, as JSON Lines that may be compressed with zstd.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Logs {
    /// Globs in the home.
    pub files: Vec<String>,
    /// Whether `NAME.v2.*` supersedes `NAME.v1.*` and `NAME.*` beside it.
    #[serde(default)]
    pub generations: bool,
    /// Where the records are in a log that is one document.
    pub document: Option<Pointer>,
    /// Where a record holds a copy of a subagent's record.
    #[serde(default)]
    pub nested: Pointer,
    /// What the user typed. The first row that a log has counts.
    pub messages: Vec<Field>,
    /// The array of tools that a request offered.
    #[serde(default)]
    pub tools: Vec<Field>,
    /// What some record of a subagent's log says.
    pub subagent: Option<Condition>,
    /// Whose work the records are.
    #[serde(default)]
    pub owner: OwnerFields,
    /// The model's replies.
    pub reply: Reply,
    /// Requests that are billed with a reply, but have a context of their own.
    #[serde(default)]
    pub asides: Vec<Reply>,
    /// What goes into the context. Every row that fits counts.
    #[serde(default)]
    pub parts: Vec<Part>,
}

/// A field of some records.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "LogField")]
pub struct Field {
    /// Which records.
    pub when: Condition,
    /// The field.
    pub at: Pointer,
    /// How text starts that the harness wrote in the user's name.
    pub unless_it_starts: Option<String>,
}

/// The records that say whose work follows.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OwnerFields {
    /// Which records.
    pub when: Condition,
    /// Whether only the first counts, since a fork goes on with a copy of its parent's.
    pub only_first: bool,
    /// The session's id. Without one, it is the file's name.
    pub session: Pointer,
    /// A subagent's id.
    pub agent: Pointer,
    /// What kind of subagent it is.
    pub role: Pointer,
    /// The working directory.
    pub project: Pointer,
    /// The file, in a folder above the log, that holds the working directory.
    pub project_file: Option<String>,
    /// What a session and its forks share, in the last of these records.
    pub family: Pointer,
}

/// The record of a reply, and where its usage is. A count with several pointers is their sum.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reply {
    /// An array, each of whose entries may be one.
    pub each: Option<Pointer>,
    /// Which records.
    pub when: Condition,
    /// Which of those are not the model's.
    pub unless: Option<Condition>,
    /// What the records of one reply share.
    #[serde(default)]
    pub id: Pointer,
    /// The provider's id for the request. With this key, `id` shows a copy in any log.
    pub request: Option<Pointer>,
    /// When it came. Without `request`, a copy has the same id, and the same time or family.
    #[serde(default)]
    pub time: Pointer,
    /// Whether it is logged only after the results of its calls.
    #[serde(default)]
    pub comes_last: bool,
    /// Which records name the model of the replies from there on, if not all that have the field.
    #[serde(default)]
    pub model_when: Condition,
    /// The model.
    #[serde(default)]
    pub model: Pointer,
    /// Words that may change the model's price, such as `fast`.
    #[serde(default)]
    pub modes: Pointer,
    /// Why the provider did not use its cache.
    #[serde(default)]
    pub miss_reason: Pointer,
    /// Input tokens.
    pub input: Pointer,
    /// Whether those include the two below.
    #[serde(default)]
    pub input_includes_cache: bool,
    /// Tokens read from the cache.
    pub cache_read: Pointer,
    /// Tokens written to the cache.
    #[serde(default)]
    pub cache_write: Pointer,
    /// The part of those that is kept for an hour.
    #[serde(default)]
    pub cache_write_hour: Pointer,
    /// The parts of the output.
    pub output: Vec<Pointer>,
}

/// Something that some records put into the context.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "LogPart")]
pub struct Part {
    /// What it is.
    pub is: Content,
    /// An array, each of whose entries may be one.
    pub each: Option<Pointer>,
    /// Which records or entries.
    pub when: Condition,
    /// Which of those are not.
    pub unless: Option<Condition>,
    /// What the model is given.
    #[serde(default)]
    pub at: Pointer,
    /// The name of the tool, file, skill or server. Several are joined with `__`.
    #[serde(default)]
    pub name: Pointer,
    /// Splits the text at `at` into several, each from one match to the next.
    pub split: Option<Pattern>,
    /// The name of each of those, in which `$1` is the match's first group. That is the default.
    pub called: Option<String>,
    /// What joins a call and its result.
    #[serde(default)]
    pub id: Pointer,
    /// A call's command line, or JSON or code that holds one.
    #[serde(default)]
    pub command: Pointer,
}

/// What a part of a transcript is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Content {
    /// The definition of a tool.
    Tool,
    /// An instruction or memory file.
    Memory,
    /// A skill's entry in the list of skills.
    Skill,
    /// The instructions of an MCP server.
    Server,
    /// What the user typed.
    Prompt,
    /// What the harness or a hook added.
    Note,
    /// What the model wrote.
    Said,
    /// A tool call.
    Call,
    /// Its result.
    Result,
    /// The context was replaced with a summary.
    Compaction,
    /// A skill was used.
    SkillUse,
    /// An MCP server was used, other than by a call that names it.
    ServerUse,
}

impl Content {
    /// Whether every later request starts with it, even after a compaction.
    pub fn is_fixed(self) -> bool {
        matches!(self, Self::Tool | Self::Memory | Self::Skill | Self::Server)
    }
}

/// A regular expression.
#[derive(Debug, JsonSchema)]
pub struct Pattern(#[schemars(with = "String")] pub Regex);

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Regex::new(&String::deserialize(deserializer)?).map(Self).map_err(serde::de::Error::custom)
    }
}

impl Logs {
    /// Every field that some row names.
    pub(super) fn wanted(&self) -> Wanted {
        let mut wanted = Wanted::default();
        let mut add =
            |each: &Option<Pointer>, tests: [Option<&Condition>; 2], more: &[&Pointer]| {
                let tested = tests.into_iter().flatten().flat_map(Condition::keys);
                tested.chain(more.iter().copied()).for_each(|it| wanted.add(each.as_ref(), it));
            };
        let OwnerFields { when, session, agent, role, project, family, .. } = &self.owner;
        let fields = [session, agent, role, project, family, &self.nested];
        add(&None, [Some(when), self.subagent.as_ref()], &fields);
        add(&None, [None; 2], &Vec::from_iter(&self.document));
        for Field { when, at, .. } in self.messages.iter().chain(&self.tools) {
            add(&None, [Some(when), None], &[at]);
        }
        for it in self.asides.iter().chain([&self.reply]) {
            let mut fields = vec![&it.id, &it.time, &it.model, &it.modes, &it.miss_reason];
            fields.extend([&it.input, &it.cache_read, &it.cache_write, &it.cache_write_hour]);
            fields.extend(it.output.iter().chain(&it.request));
            add(&None, [Some(&it.model_when), None], &[]);
            add(&it.each, [Some(&it.when), it.unless.as_ref()], &fields);
        }
        for Part { each, when, unless, at, name, id, command, .. } in &self.parts {
            add(each, [Some(when), unless.as_ref()], &[at, name, id, command]);
        }
        wanted
    }
}
