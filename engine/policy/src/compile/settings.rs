//! Files limits and lists under their names.

use std::collections::HashSet;

use super::{Compiler, Names};
use crate::compiled::Key;
use crate::merge::Merged;

impl<'s> Compiler<'s> {
    pub(super) fn settings(&mut self, merged: &Merged<'s>) {
        // Their mistakes were reported with the rules.
        let names = Names::new(merged, &mut Vec::new());
        for name in merged.limits.keys() {
            if let Some(limit) = names.limit(name) {
                self.writer.file(Key::Limit(name), &limit);
            }
        }
        for name in merged.lists.keys() {
            if let Some(entries) = names.entries(name) {
                self.writer.file(Key::List(name), &entries);
            }
        }
    }

    /// Files the value that each limit with a mistake has without the `broken` layers of `order`.
    pub(super) fn earlier_limits(&mut self, order: &[usize], broken: &HashSet<usize>) {
        if broken.is_empty() {
            return;
        }
        let sound: Vec<_> = order.iter().copied().filter(|layer| !broken.contains(layer)).collect();
        let merged = Merged::new(self.stack, &sound);
        let names = Names::new(&merged, &mut Vec::new());
        for (name, limit) in merged.limits.keys().filter_map(|it| Some((it, names.limit(it)?))) {
            self.writer.file(Key::EarlierLimit(name), &limit);
        }
    }

    /// Files the limits and lists of `trusted`, and the lack of each limit that only others set.
    pub(super) fn trusted_settings(&mut self, trusted: &Merged<'s>) {
        let names = Names::new(trusted, &mut Vec::new());
        for name in self.stack.layers.iter().flat_map(|layer| layer.file.limits.keys()) {
            self.writer.file(Key::TrustedLimit(name), &names.limit(name));
        }
        for name in trusted.lists.keys() {
            self.writer.file(Key::TrustedList(name), &names.entries(name).unwrap_or_default());
        }
    }
}
