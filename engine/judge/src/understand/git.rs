//! Git's settings as one command sees them, and the pushes that follow from them.

use tg_policy::{On, Output};
use tg_repo::{Config, Update};

use super::step::Step;
use super::{Shell, Walker};
use crate::action::{Command, Detail};
use crate::text::HOLE;

/// The store that is git's configuration. Any other is a JSON file.
pub(super) const GIT: &str = "git";

impl Walker<'_> {
    /// Those in files, then those that the call has stored, then those given with `-c`.
    pub(super) fn git_settings(&self, command: &Command, shell: &Shell) -> Config {
        let variable = |name: &str| {
            let mut assigned = command.assigns.iter().rev().filter_map(|it| it.split_once('='));
            let own = assigned.find(|(key, _)| *key == name).map(|(_, value)| value.to_owned());
            let set = || Some(shell.variables.get(name)?.values.first()?.text.clone());
            own.or_else(set).or_else(|| self.disk.machine.variable(name).map(str::to_owned))
        };
        let mut settings = Config::default();
        if command.context.remote.is_none() {
            let (repo, home) = (self.disk.repo(&command.cwd), self.disk.machine.home());
            settings = Config::load(repo.as_deref(), &command.cwd, home.as_deref(), &variable);
        }
        for (key, value) in self.defined.get(GIT).into_iter().flatten() {
            settings.add(key, value);
        }
        for given in command.options_named("-c").flat_map(|flag| &flag.values) {
            let (key, value) = given.text.split_once('=').unwrap_or((&given.text, "true"));
            settings.add(key, value);
        }
        settings
    }

    pub(super) fn push(&mut self, step: Step<'_>, shell: &Shell) {
        let Step { effect, command, policy, .. } = step;
        let forces = self.holds(&effect.force, command, policy);
        let deletes = self.holds(&effect.delete, command, policy);
        let settings = self.git_settings(command, shell);
        let checked_out = || self.disk.repo(&command.cwd)?.branch();
        let current = command.branch.clone().or_else(checked_out);
        let current = current.unwrap_or_else(|| HOLE.to_string());
        let remote = step.texts(&effect.host).pop();
        let remote = remote.unwrap_or_else(|| settings.push_remote(&current).to_owned());
        for refspec in self.subjects(step, shell) {
            for Update { target, force, delete } in
                settings.updates(&remote, &refspec.text, &current)
            {
                if !self.spend_on(command, shell, remote.len()) {
                    return;
                }
                let (force, delete) = (force || forces, delete || deletes);
                let push =
                    Detail::Push { remote: remote.clone(), branch: Some(target), force, delete };
                self.emit(On::Push, Some(command), Output::Shown, push);
            }
        }
    }
}
