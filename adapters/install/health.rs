//! Why a guard might be silent, and what cures it.

use std::path::Path;

use serde::Serialize;
use serde_json::Value;
use tg_base::user_file;

use super::command::on_path;
use super::copy::KeptCopy;
use super::site::{Installed, Reach, Site, has_keys, refusal_keys};
use super::texts::is_plugin;
use super::{Setup, switches};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Calls go unguarded, or are refused for no good reason.
    Problem,
    /// The guard works, but not as well as it could.
    Notice,
}

/// One thing that is wrong.
#[derive(Clone, Debug, Serialize)]
pub struct Ailment {
    pub severity: Severity,
    /// A stable name for its kind.
    pub code: &'static str,
    /// The harness that it concerns, or `policy`, `adapters` or `state`.
    pub subject: String,
    pub file: Option<String>,
    pub message: String,
    pub cure: String,
}

impl Ailment {
    pub fn problem(
        code: &'static str,
        subject: &str,
        message: impl Into<String>,
        cure: impl Into<String>,
    ) -> Self {
        let (subject, message, cure) = (subject.to_owned(), message.into(), cure.into());
        Self { severity: Severity::Problem, code, subject, file: None, message, cure }
    }

    pub fn in_file(self, file: &str) -> Self {
        Self { file: Some(file.to_owned()), ..self }
    }

    pub fn into_notice(self) -> Self {
        Self { severity: Severity::Notice, ..self }
    }
}

/// The state of one harness.
#[derive(Serialize)]
pub struct Health {
    pub name: String,
    /// The versions of the real client that its table is tested against.
    pub tried: Option<String>,
    /// Whether the harness is on this machine.
    pub present: bool,
    /// Whether a hook is installed, and nothing is known to stop it.
    pub guarded: bool,
    /// The files that hold our hooks.
    pub files: Vec<String>,
    pub ailments: Vec<Ailment>,
}

/// The state of every harness that can be installed for.
pub fn of_harnesses(setup: &Setup) -> Vec<Health> {
    setup.sites(Reach::User).map(of_harness).collect()
}

fn of_harness(harness: Site) -> Health {
    let name = harness.name;
    let table = harness.setup.catalogue.tables.get(name);
    let is_notice = |ailment: &Ailment| ailment.severity == Severity::Notice;
    let (tried, present) = (table.and_then(|table| table.tried.clone()), harness.is_present());
    let (mut guarded, mut files, mut ailments) = (false, Vec::new(), Vec::<Ailment>::new());
    for reach in [Reach::User, Reach::Repo] {
        let site = harness.setup.host(Site { reach, ..harness });
        let installed = site.installed();
        let mut found = match &installed {
            Ok(installed) => examine(site, installed),
            Err((file, cause)) => {
                let message = format!("The file cannot be read: {cause:#}.");
                let cure = "Mend it, then run `tg init`.";
                vec![Ailment::problem("unreadable-settings", name, message, cure).in_file(file)]
            }
        };
        if let Some(first) = installed.iter().flatten().next() {
            found.extend(lacks_shell(site, first).filter(|_| !guarded));
            files.push(first.file.clone());
            guarded |= found.iter().all(is_notice);
        }
        // A repository's files are also for harnesses that this user does not have.
        found.retain(|_| present || (reach == Reach::User && site.name == name));
        found
            .retain(|new| !ailments.iter().any(|old| old.code == new.code && old.file == new.file));
        ailments.extend(found.into_iter().map(|new| Ailment { subject: name.to_owned(), ..new }));
    }
    if present && files.is_empty() && ailments.iter().all(is_notice) {
        let cure = format!("Run `tg init --target {name}`.");
        let message = "It is on this machine, but has no hook.";
        ailments.push(Ailment::problem("not-installed", name, message, cure));
    }
    if present && files.len() > 1 {
        let message = "Your hook and this repository's both run, so each call is judged twice.";
        let cure = "It counts once, so this costs only time. `tg uninstall --target repo` ends it.";
        ailments.push(Ailment::problem("double-install", name, message, cure).into_notice());
    }
    Health { name: name.to_owned(), tried, present, guarded, files, ailments }
}

fn examine(site: Site, installed: &[Installed]) -> Vec<Ailment> {
    let mut found: Vec<_> = older(site).into_iter().collect();
    let Some(first) = installed.first() else { return found };
    let problem = |code, message: String, cure: &str| {
        Ailment::problem(code, site.name, message, cure).in_file(&first.file)
    };
    let prefix = if site.reach == Reach::Repo { "repo:" } else { "" };
    let reinstall = format!("Run `tg init --target {prefix}{}`.", site.name);
    let machine = site.setup.machine;
    let real = |path: &Path| path.canonicalize().ok();
    if let Some(dead) = installed.iter().find(|hook| hook.command.executable(machine).is_none()) {
        let message = format!("The hook runs `{}`, which is missing.", dead.command.program);
        let cure = if site.reach == Reach::Repo { "Put `tg` on PATH." } else { &reinstall };
        found.push(problem("missing-binary", message, cure));
    } else if first.command.executable(machine).and_then(|it| real(&it))
        != real(Path::new(&site.setup.program))
    {
        let message = format!("The hook runs `{}`, which is not this tg.", first.command.program);
        found.push(problem("other-binary", message, &reinstall).into_notice());
    }
    found.extend(fails_open(site, installed, &reinstall));
    let Some((path, hooks)) = site.settings() else {
        let is_current = |(path, wanted): (String, _)| {
            let found = user_file::read(&path).ok().flatten();
            !is_plugin(wanted) || found.is_some_and(|content| content.text == site.text(wanted))
        };
        if found.is_empty() && !site.files().all(is_current) {
            let message = "The plugin is not the one that this tg writes.".to_owned();
            found.push(problem("outdated-plugin", message, &reinstall).into_notice());
        }
        found.extend(site.install.switches.iter().flat_map(|it| switches::switched_off(site, it)));
        return found;
    };
    let hooked = Vec::from_iter(installed.iter().filter_map(|hook| hook.entry.as_ref()));
    let count = |event: &str| hooked.iter().filter(|(name, _)| name == event).count();
    let events = |is_wrong: &dyn Fn(&str) -> bool| {
        let names =
            Vec::from_iter(hooks.events.iter().map(String::as_str).filter(|it| is_wrong(it)));
        (!names.is_empty()).then(|| names.join(", "))
    };
    if let Some(names) = events(&|it| count(it) == 0 && site.knows(hooks, it)) {
        found.push(problem("missing-events", format!("There is no hook on {names}."), &reinstall));
    }
    for (event, version) in &hooks.since {
        if count(event) == 0 && !site.knows(hooks, event) {
            let message =
                format!("This version cannot report {event}, so those calls are not judged.");
            let cure = format!("Update the harness to {version} or later. {reinstall}");
            found.push(problem("old-harness", message, &cure).into_notice());
        }
    }
    if let Some(names) = events(&|it| count(it) > 1) {
        found.push(problem("double-install", format!("The hook is on {names} twice."), &reinstall));
    }
    let is_strict = |content: user_file::Content| {
        content.is_plain() && serde_json::from_str::<Value>(&content.text).is_ok()
    };
    if hooks.strict_json && !user_file::read(&path).ok().flatten().is_some_and(is_strict) {
        let message = "The harness ignores this file, because it is not plain JSON.".to_owned();
        let cure = "Save it as UTF-8, with no byte order mark, comment or trailing comma.";
        found.push(problem("ignored-settings", message, cure));
    }
    found.extend(switches::examine(site, hooks, installed));
    found
}

/// On Windows, `hook` may be a line for a POSIX shell where the harness has none. Git brings one.
fn lacks_shell(site: Site, hook: &Installed) -> Option<Ailment> {
    let hooks = site.install.hooks.as_ref().filter(|_| cfg!(windows))?;
    let has_shell = || ["sh", "git"].iter().any(|it| on_path(it, site.setup.machine).is_some());
    (hook.command.needs_posix(&hook.text) && (hooks.powershell_on_windows || !has_shell())).then(
        || {
            let message = "The hook is written for a POSIX shell, and the harness has none here.";
            let cure = format!("Run `tg init --target {}` for a hook of your own.", site.name);
            Ailment::problem("no-shell", site.name, message, cure).in_file(&hook.file)
        },
    )
}

/// The hooks of older tools at `site`, if it has any.
pub fn older(site: Site) -> Option<Ailment> {
    let has_older = |all: Vec<_>| all.iter().any(|handler| site.is_older(handler));
    let path = site.hook_files().into_iter().find(|it| it.handlers().is_ok_and(has_older))?.path;
    let message = "A tool that tg succeeds has hooks here too.";
    let cure = "Run `tg init --replace-older` to take them out.";
    Some(Ailment::problem("older-tool", site.name, message, cure).in_file(&path).into_notice())
}

/// The hook lets a call go on when it fails, although the policy here asks for a refusal.
fn fails_open(site: Site, installed: &[Installed], reinstall: &str) -> Option<Ailment> {
    let keys = site.install.hooks.as_ref().map(refusal_keys).unwrap_or_default();
    let is_open = |hook: &&Installed| match &hook.entry {
        Some((event, _)) => {
            let could_refuse = site.reach == Reach::User && !cfg!(windows);
            site.is_call(event)
                && (!has_keys(&hook.keys, &keys)
                    || could_refuse && hook.text != hook.command.refusing())
        }
        // A plugin that differs from what the user's policy asks for is outdated.
        None => !site.setup.fails_closed(site.reach),
    };
    let hook = installed.iter().find(is_open).filter(|_| site.setup.fails_closed(Reach::Repo))?;
    let message =
        "The policy has `on_error = \"deny\"`, but a call goes on if tg is missing or fails.";
    let added = keys.iter().map(|(key, value)| format!(" It adds `\"{key}\": {value}`."));
    let before = if site.setup.fails_closed(site.reach) {
        ""
    } else {
        "Set that in your own policy too, since your hook serves every project. "
    };
    let cure = format!("{before}{reinstall}{}", String::from_iter(added));
    Some(Ailment::problem("fails-open", site.name, message, cure).in_file(&hook.file).into_notice())
}

/// Whether `ailment` is about a review that nobody can give yet, since the harness has never run here.
pub fn awaits_first_use(setup: &Setup, ailment: &Ailment) -> bool {
    let site = setup.sites(Reach::User).find(|site| site.name == ailment.subject);
    ailment.code == switches::UNTRUSTED && site.is_some_and(|site| !site.is_in_use())
}

/// What is wrong with the user's tables, the copy of `tg` and the state directory.
pub fn of_machine(setup: &Setup) -> Vec<Ailment> {
    let cure = "Mend the table, which is not used until then.";
    let mut found = Vec::from_iter(setup.catalogue.problems.iter().map(|(file, problem)| {
        Ailment::problem("bad-table", "adapters", format!("{problem}."), cure).in_file(file)
    }));
    found.extend(KeptCopy::needed(setup.machine).and_then(|copy| copy.outdated()));
    if let Some(state) = setup.machine.state_dir()
        && let Some(nearest) = Path::new(&state).ancestors().find(|path| path.exists())
        && let Err(cause) = tempfile::tempfile_in(nearest)
    {
        let message = format!("State cannot be kept ({cause}), so `tg approve` cannot work.");
        let cure = "Make the directory writable, or set XDG_STATE_HOME.";
        found.push(Ailment::problem("no-state", "state", message, cure).in_file(&state));
    }
    found
}
