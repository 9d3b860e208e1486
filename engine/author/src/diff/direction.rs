//! Which way a change moves a policy.

use std::cmp::Ordering;

use serde::Serialize;
use tg_policy::condition::Growth;

/// What a change can do to the verdicts. Declared from the most worrying down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// It can only let more through.
    Weakens,
    /// It may let some calls through and refuse others, or that cannot be told.
    Either,
    /// It can only refuse more.
    Tightens,
    /// It changes no verdict that is enforced.
    #[default]
    Neutral,
}

/// What the growth of a list or a limit does to a rule that refuses.
impl From<Growth> for Direction {
    fn from(growth: Growth) -> Self {
        match growth {
            Growth::Widens => Self::Tightens,
            Growth::Narrows => Self::Weakens,
            Growth::Shifts => Self::Either,
        }
    }
}

impl Direction {
    /// The direction of going from `old` to `new`, for values that are declared strictest first.
    pub(super) fn of_strictness<T: Ord>(old: T, new: T) -> Self {
        match new.cmp(&old) {
            Ordering::Less => Self::Tightens,
            Ordering::Equal => Self::Neutral,
            Ordering::Greater => Self::Weakens,
        }
    }

    /// The direction of undoing the change.
    pub(super) fn reversed(self) -> Self {
        match self {
            Self::Weakens => Self::Tightens,
            Self::Tightens => Self::Weakens,
            same => same,
        }
    }

    /// The direction of both changes together.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Neutral, only) | (only, Self::Neutral) => only,
            _ if self == other => self,
            _ => Self::Either,
        }
    }

    /// The direction of this change to a part whose tightening moves the whole by `polarity`.
    pub(super) fn through(self, polarity: Self) -> Self {
        match (self, polarity) {
            (Self::Neutral, _) | (_, Self::Neutral) => Self::Neutral,
            (_, Self::Tightens) => self,
            (_, Self::Weakens) => self.reversed(),
            (_, Self::Either) => Self::Either,
        }
    }
}
