//! The facts of where a call runs: its variables, its user, its repository, and who owns a file.

use tg_base::paths;
use tg_policy::compiled::{Key, stars_match};
use tg_policy::{Fact, Language};

use super::{Subject, Value};
use crate::action::Command;
use crate::disk::Entry;
use crate::identity::{email, login, remote_names};
use crate::text::{HOLE, Text, has_hole};

/// The variables by which the services that run builds make themselves known. They are no list of
/// the policy, since emptying that would switch off a locked rule on `unattended`.
const CI_VARIABLES: [&str; 7] = [
    "CI",
    "GITHUB_ACTIONS",
    "GITLAB_CI",
    "TF_BUILD",
    "JENKINS_URL",
    "TEAMCITY_VERSION",
    "CODEBUILD_BUILD_ID",
];
/// The list that names the variables whose values are never shown.
const SECRET_VARIABLES: &str = "secret_variables";
/// Trying this many lines of CODEOWNERS on a file costs about as much as sifting it.
const LINES_OF_A_STEP: usize = 8;

impl<'s> Subject<'s> {
    pub(super) fn surroundings_fact(&self, fact: Fact) -> Option<Value<'s>> {
        Some(match fact.family() {
            Fact::Env => Value::many(self.variable(self.command, fact.key())),
            Fact::Current => Value::many(self.current(self.command, fact.key())),
            Fact::Unattended => {
                let mut values = CI_VARIABLES.iter().filter_map(|name| self.disk.inherited(name));
                let is_ci =
                    values.any(|value| value != "0" && !value.eq_ignore_ascii_case("false"));
                Value::Bool(is_ci || self.ask_sources(fact) == Some(Value::Bool(true)))
            }
            Fact::UserEmail => Value::many(email(self.disk)),
            Fact::UserLogin => Value::many(login(self.disk)),
            Fact::UserTeams => {
                let teams = self.policy.find::<Vec<(&str, Vec<&str>)>>(Key::Teams(self.table));
                let names = self.lower_texts(&[Fact::UserEmail, Fact::UserLogin]);
                let is_user = |member: &&str| names.iter().any(|it| stars_match(member, '*', it));
                let own = teams.into_iter().flatten().filter(|(_, all)| all.iter().any(is_user));
                Value::many(own.map(|(team, _)| team.to_owned()))
            }
            Fact::RepoOrigin | Fact::RepoRemotes => self.remotes(fact),
            Fact::FileOwners => self.owners()?.map_or(Value::Unknown, Value::many),
            Fact::FileOwnedByUser if *self.value(Fact::FileOwners, 0) == Value::Unknown => {
                Value::Unknown
            }
            Fact::FileOwnedByUser => {
                let own = self.lower_texts(&[Fact::UserEmail, Fact::UserTeams]);
                let owners = self.lower_texts(&[Fact::FileOwners]);
                Value::Bool(owners.iter().any(|owner| own.contains(owner)))
            }
            Fact::PolicyStale => Value::many(self.policy.root().provenance.stale()),
            _ => return None,
        })
    }

    /// What `command` finds in the variable `name`, unless that is unset or empty.
    pub(super) fn variable(&self, command: Option<&Command>, name: &str) -> Option<String> {
        let inherited = self.disk.inherited(name);
        let Some(Command { variables, context, .. }) = command else {
            return inherited.map(str::to_owned);
        };
        let is_withheld = context.withheld.iter().any(|other| stars_match(other, '*', name));
        let inherited = inherited.filter(|_| !is_withheld);
        // Giving an inherited variable a new value keeps it exported, and Windows exports all.
        let is_passed_on = inherited.is_some() || context.language != Language::Bash;
        match variables.get(name).filter(|variable| variable.exported || is_passed_on) {
            Some(set) => Some(Text::join(&set.values, " ").text).filter(|it| !it.is_empty()),
            None if context.remote.is_some() => Some(HOLE.to_string()),
            None => inherited.map(str::to_owned),
        }
    }

    /// Whether the value of `fact` is that of a variable which may hold a secret.
    pub fn is_secret(&self, fact: Fact) -> bool {
        let is_named = |pattern: &&str| stars_match(pattern, '*', &fact.key().to_lowercase());
        fact.family() == Fact::Env
            && self.policy.trusted_list(SECRET_VARIABLES).iter().any(is_named)
    }

    fn lower_texts(&self, facts: &[Fact]) -> Vec<String> {
        let values = Vec::from_iter(facts.iter().map(|fact| self.value(*fact, 0)));
        values.iter().flat_map(|value| value.texts()).map(str::to_lowercase).collect()
    }

    /// Those of the repository that holds the action's path, or else its directory.
    fn remotes(&self, fact: Fact) -> Value<'s> {
        let path = self.file().and_then(|file| file.target.known_part(self.disk));
        let place = path.unwrap_or(self.cwd());
        if has_hole(place) {
            return Value::Unknown;
        }
        let urls = self.disk.repo(place).map(|repo| match fact {
            Fact::RepoOrigin => Vec::from_iter(repo.origin_url()),
            _ => repo.remote_urls(),
        });
        let names = urls.iter().flatten().filter_map(|url| remote_names(url));
        Value::Texts(names.map(|names| names.map(Into::into).to_vec()).collect())
    }

    /// `None` if the action has no path, and `Some(None)` if its owners cannot be told.
    fn owners(&self) -> Option<Option<Vec<String>>> {
        let file = self.file()?;
        let Some(known) = file.target.known_part(self.disk) else { return Some(None) };
        let is_directory = self.disk.entry(known) == Entry::Directory;
        let repo = self.disk.repo(paths::parent(known).filter(|_| !is_directory).unwrap_or(known));
        let root = repo.as_ref().map_or(self.disk.project(), |repo| repo.root());
        let (owners, path) = (self.disk.code_owners(root), file.target.resolved(self.disk));
        if file.within.is_some() && !self.disk.may_look(owners.lines() / LINES_OF_A_STEP) {
            return Some(None);
        }
        let relative = paths::below(path, root).filter(|relative| !relative.is_empty());
        Some(Some(relative.map(|it| owners.of(it, is_directory)).unwrap_or_default()))
    }
}
