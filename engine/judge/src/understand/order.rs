//! Where an action stands in its call, and what shows that it has succeeded.
//!
//! A call reports one status. That proves `a` in `a && b`, and does not in `a; b` or `a | b`. In the
//! same way, `b` can count on `a` having succeeded only in the first.

use super::Walker;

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
}

impl Walker<'_> {
    /// Notes that what follows runs however the actions from `first` on have ended.
    pub(super) fn doubt(&mut self, first: usize) {
        self.note_now(first, |order| &mut order.doubted_from);
    }

    /// Notes that the command whose actions start at `first` has ended.
    pub(super) fn end_command(&mut self, first: usize) {
        self.note_now(first, |order| &mut order.end);
    }

    fn note_now(&mut self, first: usize, field: fn(&mut Order) -> &mut Option<usize>) {
        let now = self.actions.len();
        for action in self.actions.iter_mut().skip(first) {
            field(&mut action.order).get_or_insert(now);
        }
    }
}
