//! Turning a rule or a pack off or on, in a file where that takes effect.
//!
//! The policy is loaded again after the edit, and the file is put back unless something changed.

use std::path::Path;

use serde::Serialize;
use tg_base::paths;
use tg_base::text::printable;
use tg_base::user_file::{self, Content};
use tg_policy::document::Format;
use tg_policy::layers::{FOLDER, Layer, POLICY_FILES, Tier};
use tg_policy::merge::Merged;
use tg_policy::problem::{Origin, suggest};
use tg_policy::{Class, Mode, Stack};

use crate::error::cannot_be;
use crate::exception::{self, Obstacle, file_in, of_user};
use crate::show::Shown;
use crate::trust::Trusted;
use crate::{FileError, Setup, edit};

/// Whose file is edited. A later one overrides an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// The user's own, which counts in every project.
    User,
    /// The one that the project shares.
    Project,
    /// The project's `policy.local` file.
    Local,
}

/// What the user asks for.
pub struct Wish<'w> {
    /// A rule's id or alias, or a pack's name.
    pub name: &'w str,
    /// Whether it is to be enforced.
    pub on: bool,
    /// Whose file to edit. With none, one is chosen.
    pub scope: Option<Scope>,
    /// Whether nothing is written.
    pub dry_run: bool,
}

/// What was done, or would be.
#[derive(Serialize)]
pub struct Switched {
    /// `rule` or `pack`.
    pub kind: &'static str,
    /// Its id.
    pub name: String,
    /// The file that was edited, unless there was nothing to do.
    pub file: Option<String>,
    /// Whose that is.
    pub scope: Option<Scope>,
    /// Whether the change counts only once the user has run `tg policy trust`.
    pub needs_trust: bool,
    /// For each of a pack's rules that does not follow, why not.
    pub unchanged: Vec<String>,
}

/// Why nothing can be switched.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says it")]
pub enum Error {
    #[error("there is no rule or pack `{}`; {}", printable(.0), printable(.1))]
    Unknown(String, String),
    #[error(
        "{} cannot be edited safely; run `tg policy lint`, or set `{}` in it by hand",
        printable(.0), printable(.1)
    )]
    Layout(String, String),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Shared(#[from] exception::Error),
}

/// A rule or a pack, in the policy in force.
struct Named<'s> {
    stack: &'s Stack,
    merged: &'s Merged<'s>,
    kind: &'static str,
    id: &'s str,
    rules: Vec<&'s str>,
    /// The tables that speak of it, earliest first, each with the mode that it sets.
    tables: Vec<(&'s Origin, Option<Mode>)>,
}

/// A rule that is not as the user wants it.
struct Stuck {
    rule: String,
    waits_for_trust: bool,
    cause: String,
}

/// Carries out `wish` in the working directory, or says what stands in its way.
pub fn switch(wish: &Wish<'_>, setup: Setup<'_>) -> Result<Result<Switched, Obstacle>, Error> {
    let library = setup.library();
    let _one_at_a_time = (!wish.dry_run).then(|| exception::lock(setup.machine));
    let stack = library.stack(&library.project_homes(setup.directory));
    let merged = Merged::new(&stack, &stack.order());
    let named = Named::find(wish.name, &stack, &merged)?;
    let refuse = |cause: &str| Ok(Err(Obstacle(printable(cause))));
    let locks = if wish.on { Vec::new() } else { named.locks() };
    if let Some((_, place)) = locks.first().filter(|_| locks.len() == named.rules.len()) {
        return refuse(&format!(
            "`{}` is locked at {place}; ask whoever keeps that file",
            named.id
        ));
    }
    let is_locked = |stuck: &&Stuck| locks.iter().any(|(rule, _)| *rule == stuck.rule);
    let report = |target: Option<(Scope, String)>, needs_trust, stuck: &[Stuck]| {
        let (scope, file) = target.unzip();
        let firm = stuck.iter().filter(|it| !it.waits_for_trust);
        let unchanged = firm.map(|it| printable(&it.cause)).collect();
        let (kind, name) = (named.kind, named.id.to_owned());
        Ok(Ok(Switched { kind, name, file, scope, needs_trust, unchanged }))
    };
    let before = named.stuck(wish.on, setup);
    let is_done = before.iter().all(|it| is_locked(&it));
    if is_done && (wish.on || wish.scope.is_none()) {
        return report(None, false, &before);
    }
    let (scope, file) = match named.target(wish, setup)? {
        Ok(target) => target,
        Err(cause) => return refuse(&cause),
    };
    let old = user_file::read_to_edit(&file).map_err(cannot_be("edited", &file))?;
    let attempts = named.edits(&file, old.as_ref(), wish.on)?;
    if wish.dry_run {
        let needs_trust = !wish.on && named.needs_trust(scope, &file);
        return report(Some((scope, file)), needs_trust, &[]);
    }

    let trusted = Trusted::before(&[file.as_str()], &library);
    let put = |content: Option<&Content>| -> Result<(), Error> {
        let done =
            content.map_or_else(|| user_file::remove(&file), |it| user_file::write(&file, it));
        done.map_err(cannot_be("written", &file))?;
        Ok(trusted.renew(&library).map_err(exception::Error::Trust)?)
    };
    let mut after = Vec::new();
    for content in &attempts {
        put(Some(content))?;
        after = named.stuck(wish.on, setup);
        if after.is_empty() {
            break;
        }
    }
    let firm = Vec::from_iter(after.iter().filter(|it| !it.waits_for_trust));
    let cause = if after.iter().filter(is_locked).count() < locks.len() {
        Some("that would turn off a rule which the same file locks")
    } else {
        firm.first().filter(|_| !is_done && firm.len() >= before.len()).map(|it| it.cause.as_str())
    };
    match cause {
        Some(cause) => put(old.as_ref()).and_then(|()| refuse(cause)),
        None => report(Some((scope, file.clone())), firm.len() < after.len(), &after),
    }
}

impl<'s> Named<'s> {
    fn find(name: &str, stack: &'s Stack, merged: &'s Merged<'s>) -> Result<Self, Error> {
        if let Some((id, rule)) = merged.rule_id(name).and_then(|id| merged.rules.get_key_value(id))
        {
            let tables = rule.0.iter().map(|part| (&part.origin, part.value.mode)).collect();
            return Ok(Self { stack, merged, kind: "rule", id, rules: vec![*id], tables });
        }
        let Some((id, pack)) = merged.packs.get_key_value(name) else {
            let known = merged.rules.keys().chain(merged.packs.keys()).copied();
            let help = suggest(name, known, "`tg policy show` lists them");
            return Err(Error::Unknown(name.to_owned(), help));
        };
        let rules = merged.rules.iter();
        let rules =
            rules.filter(|(_, rule)| rule.value(|it| &it.pack).is_some_and(|it| it == name));
        let tables = pack.0.iter().map(|part| (&part.origin, part.value.mode)).collect();
        Ok(Self {
            stack,
            merged,
            kind: "pack",
            id,
            rules: rules.map(|(id, _)| *id).collect(),
            tables,
        })
    }

    /// Its locked rules, each with the place of its lock.
    fn locks(&self) -> Vec<(&'s str, String)> {
        let lock = |id: &str| self.merged.lock_of(self.merged.rules.get(id)?);
        self.rules.iter().filter_map(|id| Some((*id, self.stack.locate(&lock(id)?)))).collect()
    }

    /// Those of its rules that the files, as they are now, do not leave `on`, or off.
    fn stuck(&self, on: bool, setup: Setup<'_>) -> Vec<Stuck> {
        let Shown { rules, waiting, .. } = Shown::in_force(setup, false);
        let own = rules.into_iter().filter(|rule| self.rules.contains(&rule.table.id.as_str()));
        // A rule that is shipped switched off does not come on with its pack.
        let own = own.filter(|rule| {
            let is_shipped = rule.mode_origin.as_ref().is_some_and(|it| it.starts_with("builtin:"));
            !(on && self.kind == "pack" && is_shipped && rule.table.keys.contains_key("mode"))
        });
        let stuck = own.filter_map(|rule| {
            let (id, mode) = (rule.table.id, rule.effective_mode);
            let is_set = if on { mode <= Mode::Warn } else { mode == Mode::Off };
            let cause = match (is_set, rule.held.filter(|_| !on)) {
                (false, _) => {
                    format!("`{id}` is set to {mode} at {}", rule.mode_origin.unwrap_or_default())
                }
                (_, Some(held)) => format!("`{id}` is kept on by {}", held.by),
                // An approval that is turned on loosens the policy.
                _ if on && waiting.contains(&id) => String::new(),
                _ => return None,
            };
            Some(Stuck { waits_for_trust: is_set && waiting.contains(&id), rule: id, cause })
        });
        stuck.collect()
    }

    fn layer(&self, origin: &Origin) -> Option<&'s Layer> {
        self.stack.layers.get(origin.layer)
    }

    /// The file to edit, or why there is none.
    fn target(
        &self,
        wish: &Wish<'_>,
        setup: Setup<'_>,
    ) -> Result<Result<(Scope, String), String>, Error> {
        let homes = setup.library().project_homes(setup.directory);
        let base = homes.iter().rfind(|home| !home.is_file).and_then(|home| home.base.clone());
        let folder = paths::join(&base.unwrap_or_else(|| setup.project()), FOLDER);
        let [shared, local] = POLICY_FILES.map(|names| file_in(&folder, names));
        let (shared, local) = ((Scope::Project, shared), (Scope::Local, local));

        // No file before the one that defines it, or sets it otherwise, has a say.
        let definition = self.tables.first();
        let opposes = |mode: &Mode| wish.on || *mode != Mode::Off;
        let setter = self.tables.iter().rfind(|(_, mode)| mode.as_ref().is_some_and(opposes));
        let last = setter.or(definition).map(|(origin, _)| *origin);
        let least = last.and_then(|it| self.layer(it)).map_or(Some(Scope::User), scope_of);
        let setter = setter.filter(|(origin, _)| self.stack.tops.contains(&origin.layer));
        let setter = setter.and_then(|(origin, _)| self.layer(origin));
        let setter = setter.filter(|it| it.tier >= Tier::User && it.translation.is_none());
        let setter = setter.and_then(|it| Some((scope_of(it)?, it.name.clone())));
        // In a file that others read, a rule that they lack would be reported as unknown.
        let is_personal = definition
            .and_then(|(origin, _)| self.layer(origin))
            .is_some_and(|it| it.tier == Tier::User || scope_of(it) == Some(Scope::Local));

        let existing = [&shared, &local].into_iter().filter(|(_, file)| Path::new(file).exists());
        let mut all = Vec::from_iter(setter.into_iter().chain(existing.cloned()));
        all.extend([(Scope::User, of_user(setup.machine)?.file), shared, local]);
        all.retain(|(scope, _)| {
            least.is_some_and(|least| *scope >= least)
                && wish.scope.is_none_or(|wanted| *scope == wanted)
                && !(is_personal && *scope == Scope::Project)
        });
        let at_once = all.iter().find(|(scope, file)| wish.on || !self.needs_trust(*scope, file));
        Ok(at_once.or(all.first()).cloned().ok_or_else(|| {
            let (id, place) = (self.id, last.map(|it| self.stack.locate(it)).unwrap_or_default());
            match least {
                None => format!("`{id}` is set by {place}, which overrides every file"),
                Some(_) if is_personal && wish.scope == Some(Scope::Project) => {
                    format!("`{id}` is your own, so the project's shared policy cannot name it")
                }
                Some(_) => format!("`{id}` is set at {place}, which overrides that file"),
            }
        }))
    }

    /// Whether turning it off in `file` would wait for trust.
    fn needs_trust(&self, scope: Scope, file: &str) -> bool {
        let trusted = self.stack.expand(self.stack.tops_where(|layer| layer.trusted));
        let mut layers = trusted.iter().filter_map(|index| self.stack.layers.get(*index));
        let mut rules = self.rules.iter().filter_map(|id| self.merged.rules.get(id));
        scope != Scope::User
            && !layers.any(|layer| layer.name == file)
            && rules.any(|rule| {
                self.merged.class_of(rule) == Class::Safety
                    && trusted.contains(&rule.origin().layer)
            })
    }

    /// What `file` could become, the smallest change first: taking a mode out may be enough.
    fn edits(&self, file: &str, old: Option<&Content>, on: bool) -> Result<Vec<Content>, Error> {
        let (format, version) = (Format::of(file), tg_policy::written::VERSION);
        let fresh = || Content::default().with(format!("version = {version}\n"));
        let old = old.cloned().unwrap_or_else(fresh);
        // The file may know a rule by an alias.
        let is_here = |origin: &Origin| self.layer(origin).is_some_and(|it| it.name == file);
        let here = self.tables.iter().rfind(|(origin, _)| is_here(origin));
        let name =
            here.and_then(|(origin, _)| origin.key.split_once('.')).map_or(self.id, |it| it.1);
        let section = format!("{}s", self.kind);
        let keys = [section.as_str(), name, "mode"];
        let usual = self.merged.mode.as_ref().map(|it| it.value).filter(|it| *it <= Mode::Warn);
        let mode = if on { usual.unwrap_or(Mode::Block) } else { Mode::Off };
        let set = edit::set(&old.text, format, &keys, mode.word());
        let set = set.ok_or_else(|| Error::Layout(file.to_owned(), keys.join(".")))?;
        let removed = on.then(|| edit::remove(&old.text, format, &keys)).flatten();
        Ok(removed.into_iter().chain([set]).map(|text| old.with(text)).collect())
    }
}

/// The earliest kind of file that can override `layer`. None overrides the environment.
fn scope_of(layer: &Layer) -> Option<Scope> {
    let [_, local] = POLICY_FILES;
    match layer.tier {
        Tier::Environment => None,
        Tier::Project if local.contains(&paths::name(&layer.name)) => Some(Scope::Local),
        Tier::Project => Some(Scope::Project),
        _ => Some(Scope::User),
    }
}
