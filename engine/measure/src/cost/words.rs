//! The causes of a bill, and what they are called.

use std::collections::BTreeMap;

use regex_automata::meta::Regex;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::context::layout::Lever;
use crate::transcript::Pattern;

/// The five parts of every bill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Group {
    /// What every request starts with.
    FixedStart,
    /// What tools returned.
    Results,
    /// Prompts, notes and summaries.
    Conversation,
    /// What the model wrote.
    Output,
    /// What should have come from the cache, and did not.
    CacheMisses,
}

/// Why some tokens were billed. `words.toml` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Harness,
    Memory,
    Skill,
    Server,
    Result,
    ToolResult,
    OtherResult,
    ServerResult,
    Prompt,
    Note,
    Summary,
    Unseen,
    Output,
    Said,
    Pause,
    ModelChange,
    Rewrite,
    StatedMiss,
    OtherMiss,
}

impl Kind {
    pub fn group(self) -> Group {
        match self {
            Self::Harness | Self::Memory | Self::Skill | Self::Server => Group::FixedStart,
            Self::Result | Self::ToolResult | Self::OtherResult | Self::ServerResult => {
                Group::Results
            }
            Self::Prompt | Self::Note | Self::Summary | Self::Unseen => Group::Conversation,
            Self::Output | Self::Said => Group::Output,
            Self::Pause
            | Self::ModelChange
            | Self::Rewrite
            | Self::StatedMiss
            | Self::OtherMiss => Group::CacheMisses,
        }
    }
}

/// What a tool does, by its harness's table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Does {
    /// An action, as a rule's `on` names it.
    Action(&'static str),
    /// It calls this MCP server.
    Server(String),
    /// The table does not say.
    Unknown,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Words {
    model_decoration: Pattern,
    command_start: String,
    results: Vec<ResultKind>,
    causes: BTreeMap<Kind, String>,
    pub advice: BTreeMap<Lever, String>,
    /// The commands of those `results` that have any.
    #[serde(skip)]
    commands: Option<Regex>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ResultKind {
    title: String,
    action: Option<String>,
    command: Option<String>,
}

impl Words {
    pub fn load() -> Result<Self, Error> {
        let words: Self = toml::from_str(include_str!("words.toml"))?;
        let commands = words.results.iter().filter_map(|kind| kind.command.as_ref());
        let commands =
            Vec::from_iter(commands.map(|it| format!("(?-u){}(?:{it})", words.command_start)));
        let config = regex_automata::util::syntax::Config::new().utf8(false);
        Ok(Self { commands: Regex::builder().syntax(config).build_many(&commands).ok(), ..words })
    }

    pub fn plain_model(&self, name: &str) -> String {
        let parts = self.model_decoration.0.split(name);
        parts.filter_map(|part| name.get(part.range())).collect()
    }

    /// The cause of a result of `tool`.
    pub fn of_result<'w>(
        &'w self,
        tool: &'w str,
        does: &'w Does,
        command: &str,
    ) -> (Kind, &'w str) {
        let action = match does {
            Does::Server(server) => return (Kind::ServerResult, server),
            Does::Action(action) => Some(*action),
            Does::Unknown => None,
        };
        let by_command = || {
            let found = self.commands.as_ref()?.find(command)?.pattern().as_usize();
            self.results.iter().filter(|kind| kind.command.is_some()).nth(found)
        };
        let by_action =
            self.results.iter().find(|it| action.is_some() && it.action.as_deref() == action);
        match matches!(action, None | Some("run")).then(by_command).flatten().or(by_action) {
            Some(kind) => (Kind::Result, &kind.title),
            None if tool.is_empty() => (Kind::OtherResult, ""),
            None => (Kind::ToolResult, tool),
        }
    }

    pub fn title(&self, kind: Kind, name: &str) -> String {
        self.causes.get(&kind).map_or_else(String::new, |title| title.replace("{name}", name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_known_alone_and_inside_json() {
        let words = Words::load().unwrap();
        for (command, title) in [
            ("cd web && sed -n 1,9p a.ts", "File reads"),
            (r#"{\"cmd\": \"rg --files\"}"#, "Listings"),
            (r#"{\"command\":[\"bash\",\"-lc\",\"git diff\"]}"#, "Diffs"),
            ("CI=1 npm run test", "Tests and builds"),
            ("echo cat a", "Other command output"),
        ] {
            assert_eq!(words.of_result("sh", &Does::Action("run"), command).1, title);
        }
    }

    #[test]
    fn only_decoration_is_taken_from_the_name_of_a_model() {
        let words = Words::load().unwrap();
        for name in
            ["m-4", "us.anthropic.m-4-20250514-v1:0", "a/m-4-2026-04-23", "m-4@20250805", "m-4[1m]"]
        {
            assert_eq!(words.plain_model(name), "m-4");
        }
        assert_eq!(words.plain_model("m-4-9-pro"), "m-4-9-pro");
    }
}
