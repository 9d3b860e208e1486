//! A mark: something that a session remembers having happened, which rules can test.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::remember::{Lasts, fact_names};
use super::shapes::{Condition, Many, TextOr};
use crate::vocabulary::{On, words};

words! {
    /// How a call must have ended.
    Ended {
        /// The action is known to have succeeded.
        Success = "success",
        /// The call failed, and this action may be why.
        Failure = "failure",
        /// It ran, however it ended.
        Any = "any",
    }
}

/// Something that is remembered, which rules test as `marks.NAME`.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Mark {
    /// What it stands for, in a sentence.
    pub description: Option<String>,
    /// The actions or events that leave it. A table with `on` defines the mark afresh.
    pub on: Option<Many<On>>,
    /// It is left when this holds.
    pub when: Option<Condition>,
    /// It is not left when this holds.
    pub unless: Option<Condition>,
    /// Leave it only once the call has ended like this, and not as soon as it is let through.
    pub ended: Option<Ended>,
    /// Keep it apart for each value of these facts.
    #[schemars(schema_with = "fact_names")]
    pub per: Option<Many<String>>,
    /// Count only what happened within this time, such as "30 minutes".
    pub within: Option<String>,
    /// Count the different values of this fact, and not the actions.
    #[schemars(schema_with = "fact_names")]
    pub distinct: Option<String>,
    /// Add up this fact, which is a number, in place of counting the actions.
    #[schemars(schema_with = "fact_names")]
    pub sum: Option<String>,
    /// What makes it start again from nothing: an event such as "prompt", or a table.
    pub cleared_by: Option<Many<TextOr<Clearing>>>,
    /// Who shares it: a session with its sub-agents (the default), or all sessions of the project.
    #[serde(rename = "for")]
    pub lasts: Option<Lasts>,
}

/// What clears a mark.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Clearing {
    /// The actions or events that clear it.
    pub on: Many<On>,
    /// They do when this holds.
    pub when: Option<Condition>,
    /// They do not when this holds.
    pub unless: Option<Condition>,
    /// Clear it only once the call has ended like this.
    pub ended: Option<Ended>,
    /// Clear only the part whose values these facts have, one for each of the mark's own `per`.
    #[serde(default)]
    #[schemars(schema_with = "fact_names")]
    pub per: Many<String>,
}

impl Mark {
    /// Every condition in it.
    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        let clearings = self.cleared_by.iter().flat_map(|all| all.iter());
        let of_clearings = clearings.flat_map(|clearing| match clearing {
            TextOr::Text(_) => [None, None],
            TextOr::Table(clearing) => [clearing.when.as_ref(), clearing.unless.as_ref()],
        });
        [self.when.as_ref(), self.unless.as_ref()].into_iter().chain(of_clearings).flatten()
    }
}

/// The seconds in a time such as "30 minutes" or "1h".
pub fn seconds(time: &str) -> Option<u32> {
    let span: jiff::Span = time.trim().parse().ok()?;
    let duration = span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?;
    duration.as_secs().try_into().ok().filter(|seconds| *seconds > 0)
}
