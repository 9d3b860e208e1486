//! Whether each of a harness's layers can be read.

use serde::Serialize;

use crate::context::Site;
use crate::context::files::Damaged;
use crate::context::memory::Store;
use crate::context::probe::logs;
use crate::context::rules::Rules;
use crate::context::skills::Skills;
use crate::context::tools::{Declared, Tools};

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
    /// The layer.
    pub name: &'static str,
    /// How it stands.
    pub status: Status,
    /// Its files, or where they would be.
    pub paths: Vec<String>,
    /// Those that cannot be read.
    pub damaged: Vec<Damaged>,
}

/// The checks of `site`, whose MCP servers are `declared`.
pub fn checks(site: &Site<'_>, declared: Declared) -> Vec<Check> {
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
            Tools::of(site, declared, damaged).files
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
        match (paths.is_empty(), damaged.is_empty()) {
            (true, true) => {
                Self { name, status: Status::Absent, paths: Vec::from_iter(expected), damaged }
            }
            (false, true) => Self { name, status: Status::Ok, paths, damaged },
            (_, false) => Self { name, status: Status::Warn, paths, damaged },
        }
    }
}
