//! Where an action stands in its call, and what shows that it has succeeded.
//!
//! A call reports one status. That proves `a` in `a && b`, and does not in `a; b` or `a | b`. In the
//! same way, `b` can count on `a` having succeeded only in the first.

/// An action's place among those of its call.
#[derive(Clone, Copy, Debug, Default)]
pub struct Order {
    pub position: usize,
    /// The position after the last action of its command, with all that the command starts.
    end: Option<usize>,
    /// The position from which the call goes on whether or not it has succeeded.
    doubted_from: Option<usize>,
}

impl Order {
    pub fn at(position: usize) -> Self {
        Self { position, ..Self::default() }
    }

    /// The position at which its command ends.
    pub fn last(self) -> usize {
        self.end.map_or(self.position, |end| end.saturating_sub(1))
    }

    /// Whether the call's status is also this action's.
    pub fn decides_call(self) -> bool {
        self.doubted_from.is_none()
    }

    /// Whether the action at `later` takes place only if this one has succeeded.
    pub fn has_succeeded_by(self, later: usize) -> bool {
        self.last() < later && self.doubted_from.is_none_or(|doubted| later < doubted)
    }

    /// Notes that its command has ended before the position `now`, unless it ended earlier.
    pub fn end(&mut self, now: usize) {
        self.end.get_or_insert(now);
    }

    /// Notes that from the position `now`, the call goes on however it has ended.
    pub fn doubt(&mut self, now: usize) {
        self.doubted_from.get_or_insert(now);
    }
}
