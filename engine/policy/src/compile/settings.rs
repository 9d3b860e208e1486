//! Files limits and lists under their names.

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

    /// Files the value in `trusted` of each limit that an untrusted layer sets.
    pub(super) fn trusted_limits(&mut self, trusted: &Merged<'s>) {
        let names = Names::new(trusted, &mut Vec::new());
        let untrusted = self.stack.layers.iter().filter(|layer| !layer.may_loosen_safety());
        for name in untrusted.flat_map(|layer| layer.file.limits.keys()) {
            self.writer.file(Key::TrustedLimit(name), &names.limit(name));
        }
    }
}
