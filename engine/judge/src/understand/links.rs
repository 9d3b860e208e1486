//! Links that the call itself makes, which are not yet on the disk to be followed.

use tg_base::paths;

use super::step::Step;
use super::{Shell, Walker};
use crate::action::Target;

/// Further links are not followed.
const MAX_LINKS: usize = 64;

impl Walker<'_> {
    pub(super) fn link(&mut self, step: Step<'_>, shell: &Shell) {
        let sources = step.select(&step.effect.sources);
        let ([source], Some(word)) = (sources.as_slice(), self.subjects(step, shell).pop()) else {
            return;
        };
        let named = shell.target(&step.command.cwd, &word.text);
        for place in self.landing_places(&named, &word, step, shell) {
            // A symbolic link's text starts from the directory that holds the link.
            let holder = paths::parent(&place.written).unwrap_or("/");
            let directory = if step.effect.file { &step.command.cwd } else { holder };
            let destination = self.through_links(shell.target(directory, &source.text), false);
            self.forget_links(&place);
            if self.links.len() < MAX_LINKS && place.local(self.disk).is_some() {
                self.links.push((place.written, destination.written));
            }
        }
    }

    /// Forgets the links at and below a path that is removed or replaced.
    pub(super) fn forget_links(&mut self, gone: &Target) {
        self.links.retain(|(place, _)| paths::below(place, &gone.written).is_none());
    }

    /// Where `target` leads. With `keeps_last`, a link at its very end is itself what is meant.
    pub(super) fn through_links(&self, target: Target, keeps_last: bool) -> Target {
        let followed = self.links.iter().find_map(|(place, destination)| {
            let rest = paths::below(&target.written, place)?;
            let is_followed = !(target.remote || keeps_last && rest.is_empty());
            is_followed.then(|| Target::new(destination, &format!("./{rest}")))
        });
        followed.map(|followed| Target { bulk: target.bulk, ..followed }).unwrap_or(target)
    }
}
