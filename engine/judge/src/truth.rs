//! Three-valued logic, for tests of facts that may be unknown.

/// Ordered so that "and" is the least and "or" the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    No,
    Unknown,
    Yes,
}

impl Truth {
    pub fn of(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }

    pub fn not(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::Unknown => Self::Unknown,
            Self::Yes => Self::No,
        }
    }

    pub fn any(truths: impl IntoIterator<Item = Self>) -> Self {
        let mut best = Self::No;
        for truth in truths {
            best = best.max(truth);
            if best == Self::Yes {
                break;
            }
        }
        best
    }

    pub fn all(truths: impl IntoIterator<Item = Self>) -> Self {
        Self::any(truths.into_iter().map(Self::not)).not()
    }
}
