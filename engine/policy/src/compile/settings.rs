//! Files limits and lists under their names.

use super::{Compiler, Names};
use crate::compiled::Key;
use crate::merge::Merged;

impl<'s> Compiler<'s> {
    pub(super) fn settings(&mut self, merged: &Merged<'s>) {
        // Their mistakes were reported with the rules.
        let names = Names::new(merged, &mut Vec::new());
        for (name, limit) in merged.limits.keys().filter_map(|it| Some((it, names.limit(it)?))) {
            let record = self.writer.hot(&limit);
            self.writer.index(Key::Limit(name).hash(), record);
        }
        for (name, list) in merged.lists.keys().filter_map(|it| Some((it, names.list(it)?))) {
            let record = self.writer.cold(&list.iter().map(|it| &it.value).collect::<Vec<_>>());
            self.writer.index(Key::List(name).hash(), record);
        }
    }

    /// Files the value in `trusted` of each limit that an untrusted layer sets.
    pub(super) fn trusted_limits(&mut self, trusted: &Merged<'s>) {
        let names = Names::new(trusted, &mut Vec::new());
        let untrusted = self.stack.layers.iter().filter(|layer| !layer.may_loosen_safety());
        for name in untrusted.flat_map(|layer| layer.file.limits.keys()) {
            let record = self.writer.cold(&names.limit(name));
            self.writer.index(Key::TrustedLimit(name).hash(), record);
        }
    }
}
