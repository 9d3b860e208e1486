//! What a project's files would put at the start of each request today. It stands in for what a
//! transcript does not list.

use std::path::Path;

use super::layout::Layout;
use super::memory::Store;
use super::rules::Rules;
use super::skills::Skills;
use super::{Scope, Workspace};
use crate::transcript::{Content, Piece};

impl Scope {
    /// The instructions, memory and skills of `layout` in `project`, if that is on this machine.
    pub(crate) fn start_in(&self, layout: &Layout, project: &str) -> Vec<Piece> {
        if !tg_base::paths::is_absolute(project) || !Path::new(project).is_dir() {
            return Vec::new();
        }
        let (workspace, damaged) = (Workspace::new(project, &self.machine), &mut Vec::new());
        let site = self.site(layout, &workspace);
        let rules = Rules::of(&site, damaged).files.into_iter().filter(|file| file.always);
        let stores = Store::all(&site, damaged).into_iter().map(|store| store.size());
        let skills = Skills::of(&site, damaged).skills.into_iter().filter(|it| it.is_plain_skill());
        let all = (rules.map(|file| (Content::Memory, file.path, file.tokens)))
            .chain(stores.map(|store| (Content::Memory, store.path, store.loaded_tokens)))
            .chain(skills.map(|skill| (Content::Skill, skill.name, skill.tokens)));
        let piece =
            |(is, name, tokens)| Piece { is, name, command: String::new(), tokens: tokens as f64 };
        all.filter(|(.., tokens)| *tokens > 0).map(piece).collect()
    }
}
