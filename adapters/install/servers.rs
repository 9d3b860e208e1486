//! The MCP servers that this machine's harnesses load in a project.

use std::collections::BTreeMap;

use serde::Deserialize;
use tg_base::{Machine, paths};
use tg_measure::mcp::{self, Declared, Dialect, Keys, Scope, Source};
use tg_measure::scan::McpConfigs;
use tg_policy::compiled::stars_match;

use crate::install::Setup;
use crate::install::catalogue::Catalogue;
use crate::install::mcp::user_file;
use crate::install::site::{Reach, Site};
use crate::protocol::table::install::Install;

/// The content of `mcp-configs.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Configs {
    #[serde(rename = "version")]
    _version: u32,
    keys: Keys,
    other: Dialect,
    harnesses: BTreeMap<String, Harness>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Harness {
    user: Vec<Vec<String>>,
    repo: Vec<String>,
    switches: Vec<String>,
    /// Whether it may keep a tool's schema from the model until that is needed.
    defers_tools: bool,
    dialect: Dialect,
}

impl Configs {
    pub fn load() -> anyhow::Result<Self> {
        Ok(toml::from_str(include_str!("mcp-configs.toml"))?)
    }

    pub fn declared(&self, sources: &[Source], project: &str) -> Declared {
        mcp::declared(sources, &self.keys, project)
    }

    pub fn defers_tools(&self, harness: &str) -> bool {
        self.harnesses.get(harness).is_some_and(|it| it.defers_tools)
    }

    /// A file that the user named.
    pub fn other(&self, path: String) -> Source {
        Source {
            harness: "other".to_owned(),
            path,
            scope: Scope::User,
            dialect: self.other.clone(),
        }
    }

    /// Where the repository at `project` may declare servers.
    pub fn in_repo(&self, machine: &Machine, project: &str) -> McpConfigs<'_> {
        let mut files = Vec::new();
        self.each_harness(machine, project, |site, _, dialect| {
            let patterns = self.harnesses.get(site.name).into_iter().flat_map(|it| &it.repo);
            files.extend(patterns.map(|it| (it.as_str(), dialect.clone())));
        });
        McpConfigs { files, keys: &self.keys }
    }

    /// Gives `visit` each harness, what this table adds to it, and its whole dialect.
    fn each_harness(
        &self,
        machine: &Machine,
        project: &str,
        mut visit: impl FnMut(Site<'_>, &Harness, Dialect),
    ) {
        let setup = Setup {
            machine,
            catalogue: Catalogue::load(machine),
            program: String::new(),
            cwd: project.to_owned(),
            repo: Some(project.to_owned()),
        };
        let (no_table, no_more) = (Install::default(), Harness::default());
        let mut sites: BTreeMap<_, _> = setup.sites(Reach::User).map(|it| (it.name, it)).collect();
        for name in self.harnesses.keys() {
            let site = Site { setup: &setup, name, install: &no_table, reach: Reach::User };
            sites.entry(name).or_insert(site);
        }
        for site in sites.into_values() {
            let more = self.harnesses.get(site.name).unwrap_or(&no_more);
            let mut dialect = more.dialect.clone();
            dialect.under.extend(site.install.mcp.iter().map(|it| it.under.clone()));
            visit(site, more, dialect);
        }
    }

    /// The files that may declare servers for `project`, the user's first.
    pub fn sources(&self, machine: &Machine, project: &str) -> Vec<Source> {
        let mut sources: Vec<Source> = Vec::new();
        self.each_harness(machine, project, |site, more, dialect| {
            let only_switches = Dialect { under: Vec::new(), ..dialect.clone() };
            let resolve = |path: &String| site.resolve(path);
            let user = more.user.iter().filter_map(|it| it.iter().find_map(resolve));
            let user = user_file(site).into_iter().chain(user);
            let files = (user.map(|it| (it, Scope::User, &dialect)))
                .chain(more.repo.iter().filter_map(resolve).map(|it| (it, Scope::Repo, &dialect)))
                .chain(
                    (more.switches.iter().filter_map(resolve))
                        .map(|it| (it, Scope::Repo, &only_switches)),
                );
            for (pattern, scope, dialect) in files {
                for path in matching(pattern) {
                    // In the home directory, a repository's file is the user's own.
                    if !sources.iter().any(|it| it.path == path && it.harness == site.name) {
                        let (harness, dialect) = (site.name.to_owned(), dialect.clone());
                        sources.push(Source { harness, path, scope, dialect });
                    }
                }
            }
        });
        sources.sort_by_key(|source| source.scope);
        sources
    }
}

/// The paths that `pattern` stands for, by name.
fn matching(pattern: String) -> Vec<String> {
    let starred = paths::ancestors(&pattern).find(|it| paths::name(it).contains('*'));
    let Some(starred) = starred.filter(|it| !std::path::Path::new(it).exists()) else {
        return vec![pattern];
    };
    let folder = paths::parent(starred).unwrap_or_default();
    let rest = paths::below(&pattern, starred).unwrap_or_default();
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let names = names.filter(|name| stars_match(paths::name(starred), '*', name));
    let mut found: Vec<_> = names.map(|it| paths::join(&paths::join(folder, &it), rest)).collect();
    found.sort();
    found
}
