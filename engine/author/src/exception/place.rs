//! The file that an exception belongs in.

use std::collections::HashMap;
use std::path::Path;

use tg_base::{Machine, paths};
use tg_judge::trace::ActionTrace;
use tg_policy::layers::{FOLDER, Home, POLICY_FILES, Tier};
use tg_policy::merge::Merged;
use tg_policy::{Class, Fact, Library, Stack};

use super::{Error, Wish, narrow};

/// Whose file an exception goes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The nearest one that the project shares, unless only this user has the rule.
    Nearest,
    /// The nearest `policy.local` file.
    Local,
    /// The user's own.
    User,
    /// The user's own, for this project alone, unless only the project has the rule.
    Personal,
}

/// A policy file, which may not exist yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// Its path.
    pub file: String,
    /// Where its paths start, or `None` in the user's own file.
    pub base: Option<String>,
}

pub(super) struct Places<'p> {
    library: &'p Library,
    wish: &'p Wish<'p>,
    project: String,
    stacks: HashMap<Vec<Home>, Stack>,
}

impl<'p> Places<'p> {
    pub fn new(library: &'p Library, wish: &'p Wish<'p>, project: &str) -> Self {
        Self { library, wish, project: narrow::resolved(project), stacks: HashMap::new() }
    }

    /// The file that lifts `rule` for `action`, and whether it does so only once it is trusted.
    /// `None` if there is no such rule any more.
    pub fn target(
        &mut self,
        action: &ActionTrace,
        rule: &str,
    ) -> Result<Option<(Target, bool)>, Error> {
        let call = self.wish.call;
        let own = [Fact::Path, Fact::Cwd].map(|fact| narrow::value(action, fact, call));
        let mut places = own.iter().flatten().chain([&call.cwd]).map(|it| narrow::resolved(it));
        // An action that leaves the project is still judged under the project's layers.
        let place = places.find(|place| paths::below(place, &self.project).is_some());
        let homes = self.library.project_homes(place.as_ref().unwrap_or(&self.project));
        let stack =
            &*self.stacks.entry(homes.clone()).or_insert_with(|| self.library.stack(&homes));
        let merged = Merged::new(stack, &stack.order());
        let entry = merged.rules.get(rule);
        let is_known = entry.is_some() || action.rules.iter().any(|known| known.id == rule);
        let source = entry.and_then(|entry| stack.layers.get(entry.origin().layer));
        let is_projects = source.is_some_and(|source| source.tier == Tier::Project);
        let is_projects_own = is_projects && {
            let others = stack.expand(stack.tops_where(|layer| layer.tier != Tier::Project));
            !Merged::new(stack, &others).rules.contains_key(rule)
        };
        let [shared, local] = POLICY_FILES;
        // In a file that others read, a rule that they lack would be reported as unknown.
        let scope = match (self.wish.scope, source) {
            (Scope::Nearest, Some(it)) if it.tier == Tier::User => Scope::User,
            (Scope::Nearest, Some(it)) if local.contains(&paths::name(&it.name)) => Scope::Local,
            (Scope::Personal, _) if is_projects_own => Scope::Nearest,
            (Scope::Personal, _) => Scope::User,
            (scope, _) => scope,
        };
        let target = if scope == Scope::User {
            if is_projects_own {
                return Err(Error::ProjectRule(rule.to_owned()));
            }
            of_user(self.library.machine())?
        } else {
            let nearest = homes.iter().rfind(|home| !home.is_file).and_then(|it| it.base.clone());
            let base = nearest.unwrap_or_else(|| self.project.clone());
            let names = if scope == Scope::Local { local } else { shared };
            Target { file: file_in(&paths::join(&base, FOLDER), names), base: Some(base) }
        };
        let trusted = stack.expand(stack.tops_where(|layer| layer.trusted));
        let is_trusted = |file: &str| {
            trusted.iter().filter_map(|it| stack.layers.get(*it)).any(|it| it.name == file)
        };
        let needs_trust = scope != Scope::User
            && !is_trusted(&target.file)
            && entry.is_some_and(|entry| merged.class_of(entry) == Class::Safety)
            && source.is_some_and(|source| is_trusted(&source.name));
        Ok(is_known.then_some((target, needs_trust)))
    }
}

pub(crate) fn of_user(machine: &Machine) -> Result<Target, Error> {
    let [names, _] = POLICY_FILES;
    let homes = Home::of_machine(machine).into_iter().filter(|home| home.tier == Tier::User);
    let written =
        homes.map(|home| file_in(&home.path, names)).rfind(|file| Path::new(file).exists());
    let file = written.or_else(|| Some(file_in(&machine.config_dir()?, names)));
    Ok(Target { file: file.ok_or(Error::NoHome)?, base: None })
}

/// The spelling of a file that is in `folder`, or else the first.
pub(crate) fn file_in(folder: &str, names: [&str; 3]) -> String {
    let [first, ..] = names;
    let mut files = names.into_iter().map(|name| paths::join(folder, name));
    files.find(|file| Path::new(file).exists()).unwrap_or_else(|| paths::join(folder, first))
}
