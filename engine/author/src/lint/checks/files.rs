//! Policy files that a team would never receive.

use tg_base::paths;
use tg_policy::layers::{Layer, POLICY_FILES, Tier};
use tg_policy::problem::{Code, Mark, Origin};

use super::Found;
use crate::ignored::git_ignores;
use crate::{Setup, Subject};

/// The layers in focus that are files in the policy language.
pub(super) fn in_focus(subject: &Subject) -> impl Iterator<Item = (usize, &Layer)> {
    let layers = subject.focus.iter().filter_map(|it| Some((*it, subject.stack.layers.get(*it)?)));
    layers.filter(|(_, layer)| paths::is_absolute(&layer.name) && layer.translation.is_none())
}

pub(super) fn check(setup: Setup<'_>, found: &mut Found<'_>) {
    let (stack, [_, local]) = (&found.subject.stack, POLICY_FILES);
    let is_shared =
        |layer: &Layer| layer.base.is_some() && !local.contains(&paths::name(&layer.name));
    let tops = stack.tops.iter().filter(|top| stack.layers.get(**top).is_some_and(is_shared));
    let shared = stack.expand(tops.copied());
    for (index, layer) in in_focus(found.subject).filter(|(index, _)| shared.contains(index)) {
        if layer.tier == Tier::Project
            && layer.repository.is_none()
            && git_ignores(&layer.name, setup)
        {
            let problem = Origin::top(index).problem(
                Code::GitIgnored,
                "git ignores this file, so nobody else gets it",
                "ignore only `.token-guard/policy.local.*`; `git check-ignore -v` names the line",
            );
            found.warn(problem.at(Mark::Bytes(0..0)));
        }
    }
}
