//! Whether each of a harness's layers can be read.

use serde::Serialize;

use crate::context::files::Damaged;
use crate::context::layout::Layout;
use crate::context::logs;
use crate::context::memory::Store;
use crate::context::rules::Rules;
use crate::context::skills::Skills;
use crate::context::tools::Tools;
use crate::context::{FORMAT_VERSION, Report, Scope, Site};

/// How every harness's layers stand.
#[derive(Serialize)]
pub struct Diagnosis {
    version: u32,
    /// Whether all can be read, and some harness has a home.
    pub ok: bool,
    /// Each harness in the scope.
    pub harnesses: Vec<Harness>,
    /// The decoder is built in.
    zstd: Status,
    /// How to set each home that is missing.
    pub advice: Vec<String>,
}

/// One harness.
#[derive(Serialize)]
pub struct Harness {
    pub harness: String,
    pub title: String,
    pub checks: Vec<Check>,
}

/// How a layer stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It is there, and sound.
    Ok,
    /// It is not there, which is fine.
    Absent,
    /// Some of it cannot be read.
    Warn,
}

/// One layer of one harness.
#[derive(Debug, Serialize)]
pub struct Check {
    pub name: &'static str,
    pub status: Status,
    /// Its files, or where they would be.
    pub paths: Vec<String>,
    pub damaged: Vec<Damaged>,
}

impl Diagnosis {
    /// The diagnosis of `scope`.
    pub fn of(scope: &Scope) -> Self {
        let sites = scope.sites();
        let mut harnesses = Vec::new();
        for site in &sites {
            let Layout { name, title, .. } = site.layout;
            let checks = checks(site, scope);
            harnesses.push(Harness { harness: name.clone(), title: title.clone(), checks });
        }
        let has_none = !scope.workspace.is_alone && !sites.iter().any(|site| site.has_home());
        let missing = scope
            .all_sites()
            .filter(|site| site.home.is_some() && !site.has_home() && (has_none || site.is_moved));
        let advice = Vec::from_iter(missing.map(|site| {
            let Layout { title, home, variable, .. } = site.layout;
            let first = variable.as_ref().map(|name| format!("in ${name}, or else "));
            format!("{title} is looked for {}in ~/{home}.", first.unwrap_or_default())
        }));
        let mut checks = harnesses.iter().flat_map(|harness| &harness.checks);
        let ok = !has_none && checks.all(|check| check.status != Status::Warn);
        Self { version: FORMAT_VERSION, ok, harnesses, zstd: Status::Ok, advice }
    }
}

impl Report for Diagnosis {
    fn is_fine(&self) -> bool {
        self.ok
    }
}

fn checks(site: &Site<'_>, scope: &Scope) -> Vec<Check> {
    let layout = site.layout;
    let patches = layout.patches.as_ref().and_then(|it| site.in_home(it.files.first()?));
    let sessions =
        layout.logs.as_ref().and_then(|it| site.in_home(it.files.first()?.split('/').next()?));
    vec![
        Check::of("home", site.home.clone(), |damaged| {
            let missing = site.home.iter().filter(|_| site.is_moved && !site.has_home());
            damaged.extend(missing.map(|home| Damaged::new(home, "there is no such folder")));
            Vec::from_iter(site.home.clone().filter(|_| site.has_home()))
        }),
        Check::of("rules", site.expected(&layout.rules), |damaged| {
            Rules::of(site, damaged).files.into_iter().map(|it| it.path).collect()
        }),
        Check::of("memory", site.expected(&layout.memory), |damaged| {
            Store::all(site, damaged).into_iter().map(|it| it.path).collect()
        }),
        Check::of("skills", site.expected(&layout.skills), |damaged| {
            Skills::of(site, damaged).skills.into_iter().map(|it| it.path).collect()
        }),
        Check::of("sessions", sessions.clone(), |damaged| {
            Vec::from_iter(sessions.filter(|_| !logs::of(site, damaged).is_empty()))
        }),
        Check::of("tools", patches.or_else(|| site.expected(&layout.settings)), |damaged| {
            damaged.clone_from(&site.damaged);
            Tools::of(site, scope, damaged).files
        }),
    ]
}

impl Check {
    fn of(
        name: &'static str,
        expected: Option<String>,
        find: impl FnOnce(&mut Vec<Damaged>) -> Vec<String>,
    ) -> Self {
        let mut damaged = Vec::new();
        let paths = find(&mut damaged);
        let (status, paths) = match (paths.is_empty(), damaged.is_empty()) {
            (true, true) => (Status::Absent, Vec::from_iter(expected)),
            (false, true) => (Status::Ok, paths),
            (_, false) => (Status::Warn, paths),
        };
        Self { name, status, paths, damaged }
    }
}
