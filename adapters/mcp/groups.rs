//! The groups of tools that `--tools` chooses from, and what each costs a session.

use rmcp::model::ToolAnnotations;
use serde::Serialize;

use super::tool::{Resource, Tool};
use super::{breaker, guard, measure, trim};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Group {
    /// Ask the policy about a call
    Guard,
    /// The circuit breaker, for hosts without hooks
    Breaker,
    /// Distil logs and prune files
    Trim,
    /// What the repository and the agent's set-up cost
    Measure,
}

impl Group {
    pub fn tools(self) -> Vec<Tool> {
        match self {
            Self::Guard => guard::tools(),
            Self::Breaker => breaker::tools(),
            Self::Trim => trim::tools(),
            Self::Measure => measure::tools(),
        }
    }

    pub(super) fn resources(self) -> Vec<Resource> {
        if self == Self::Breaker { breaker::resources() } else { Vec::new() }
    }

    /// What the agent is told about these tools when it connects.
    pub(super) fn instructions(self) -> Option<&'static str> {
        match self {
            Self::Breaker => Some(breaker::INSTRUCTIONS),
            Self::Trim => Some(trim::INSTRUCTIONS),
            Self::Guard | Self::Measure => None,
        }
    }

    /// An estimate of the tokens in its instructions and in its tools as they are listed.
    pub fn tokens(self) -> u64 {
        let tools: Vec<_> = self.tools().iter().map(listed).collect();
        let tools = serde_json::to_string(&tools).unwrap_or_default();
        tg_tokens::estimate(tools) + self.instructions().map_or(0, tg_tokens::estimate)
    }
}

pub(super) fn listed(tool: &Tool) -> rmcp::model::Tool {
    // A tool is taken to be destructive unless it says one of these.
    let hints = ToolAnnotations::new();
    let hints = if tool.is_read_only { hints.read_only(true) } else { hints.destructive(false) };
    rmcp::model::Tool::new(tool.name, tool.description, tool.schema.clone()).with_annotations(hints)
}
