//! The facts of the branches and tags that a call makes or pushes.

use tg_policy::Fact;

use super::{Subject, Value};
use crate::action::{Command, Detail};
use crate::identity::remote_names;
use crate::text::{HOLE, Text, has_hole, is_blank_hole};

pub const BRANCHES: &str = "refs/heads/";
pub const TAGS: &str = "refs/tags/";

impl<'s> Subject<'s> {
    pub(super) fn ref_fact(&self, fact: Fact) -> Option<Value<'s>> {
        let command = self.command?;
        let made = |kind| command.makes.iter().find_map(|name| name.strip_prefix(kind));
        Some(match (fact, &self.action?.detail) {
            (Fact::GitNewBranch, Detail::Push { branch, delete: false, .. }) => {
                let name = branch.as_deref().filter(|name| is_renamed_to(command, name))?;
                Value::one(Some(name).filter(|name| !self.is_branch(name) && !self.is_tag(name))?)
            }
            (Fact::GitNewBranch, Detail::None) => {
                Value::one(made(BRANCHES).filter(|name| !self.is_branch(name))?)
            }
            // That it makes a tag is certain, even where the name is not.
            (Fact::GitNewTag, Detail::None) => Value::one(made(TAGS)?.replace(HOLE, "*")),
            (Fact::PushTag, Detail::Push { branch, .. }) => {
                let name = branch.as_deref().filter(|name| !is_blank_hole(name));
                Value::maybe(name.and_then(|name| match self.is_tag(name) {
                    false if has_hole(name) => None,
                    is_tag => Some(is_tag),
                }))
            }
            (Fact::PushRemote, Detail::Push { remote, .. }) => {
                let setting = |key| self.repo()?.config(&format!("remote.{remote}.{key}"));
                let url = setting("pushurl").or_else(|| setting("url"));
                let url = url.or_else(|| remote.contains([':', '/']).then(|| remote.clone()));
                let name = Some(remote.clone()).filter(|name| !name.contains([':', '/']));
                let names = name
                    .into_iter()
                    .chain(url.and_then(|it| remote_names(&it)).into_iter().flatten());
                Value::Texts(vec![names.map(Into::into).collect()])
            }
            _ => return None,
        })
    }

    /// Whether the ref is there, or an earlier command of the call makes it.
    fn has_ref(&self, kind: &str, name: &str) -> bool {
        let whole = format!("{kind}{name}");
        let mut earlier = self.command.into_iter().flat_map(|command| command.earlier.iter());
        earlier.any(|other| other.makes.contains(&whole))
            || self.repo().is_some_and(|repo| repo.has_ref(&whole))
    }

    fn is_branch(&self, name: &str) -> bool {
        self.has_ref(BRANCHES, name) || self.has_ref("refs/remotes/origin/", name)
    }

    fn is_tag(&self, pushed: &str) -> bool {
        let words = Vec::from_iter(self.command.into_iter().flat_map(Command::operands));
        let is_announced = |pair: &[&Text]| matches!(pair, [word, name] if word.text == "tag" && name.text == pushed);
        [TAGS, "tags/"].iter().any(|kind| pushed.starts_with(kind))
            || words.windows(2).any(is_announced)
            || self.has_ref(TAGS, pushed) && !self.has_ref(BRANCHES, pushed)
    }
}

/// Whether a refspec such as `HEAD:name` gives the remote's branch a name of its own.
fn is_renamed_to(command: &Command, name: &str) -> bool {
    let mut targets = command.operands().filter_map(|word| Some(word.text.split_once(':')?.1));
    !name.contains('*')
        && !name.starts_with("refs/")
        && targets.any(|target| target.trim_start_matches(BRANCHES) == name)
}
