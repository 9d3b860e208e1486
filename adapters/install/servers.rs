//! The files in which this machine's harnesses may declare MCP servers for a project.

use itertools::Itertools;
use serde::Deserialize;
use tg_base::{Machine, paths};
use tg_measure::mcp::{Configs, Dialect, Keys, Locations, Scope, Source};
use tg_policy::compiled::stars_match;

use super::Setup;
use super::mcp::user_file;
use super::site::{Reach, Site};
use crate::protocol::catalogue::Catalogue;
use crate::protocol::table::install::Install;

/// What is common to all harnesses.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Common {
    keys: Keys,
    /// How a file that the user names may be written.
    other: Dialect,
}

/// The configs of `project`: every harness's, and then the `extra_files` that the user named.
pub fn configs(
    machine: &Machine,
    project: &str,
    extra_files: &[String],
) -> anyhow::Result<Configs> {
    let Common { keys, other } = toml::from_str(include_str!("files/mcp-keys.toml"))?;
    let mut configs = Configs { project: project.to_owned(), keys, ..Configs::default() };
    let setup = Setup {
        learnt: Default::default(),
        machine,
        catalogue: Catalogue::load(machine),
        program: String::new(),
        cwd: project.to_owned(),
        repo: Some(project.to_owned()),
    };
    let (not_installed, nowhere) = (Install::default(), Locations::default());
    for (name, table) in &setup.catalogue.tables {
        let install = table.install.as_ref().unwrap_or(&not_installed);
        let site = Site { setup: &setup, name, install, reach: Reach::User };
        add_harness(&mut configs, site, table.servers.as_ref().unwrap_or(&nowhere));
    }
    configs.sources.sort_by_key(|source| source.scope);
    configs.sources.extend(extra_files.iter().map(|path| Source {
        harness: "other".to_owned(),
        path: path.clone(),
        scope: Scope::User,
        dialect: other.clone(),
    }));
    Ok(configs)
}

fn add_harness(configs: &mut Configs, site: Site, locations: &Locations) {
    let mut dialect = locations.dialect.clone();
    dialect.under.extend(site.install.mcp.iter().map(|mcp| mcp.under.clone()));
    let only_switches = Dialect { under: Vec::new(), ..dialect.clone() };
    configs.in_repo.extend(locations.repo.iter().map(|file| (file.clone(), dialect.clone())));
    configs.deferring.extend(locations.defers_tools.then(|| site.name.to_owned()));

    let resolve = |path: &String| site.resolve(path);
    let more = locations.user.iter().filter_map(|spellings| spellings.iter().find_map(resolve));
    let kinds: [(Vec<_>, _, _); 3] = [
        (user_file(site).into_iter().chain(more).collect(), Scope::User, &dialect),
        (locations.repo.iter().filter_map(resolve).collect(), Scope::Repo, &dialect),
        (locations.switches.iter().filter_map(resolve).collect(), Scope::Repo, &only_switches),
    ];
    for (patterns, scope, dialect) in kinds {
        for path in patterns.into_iter().flat_map(matching) {
            // In the home directory, a repository's file is the user's own.
            let is_known = |known: &Source| known.path == path && known.harness == site.name;
            if !configs.sources.iter().any(is_known) {
                let (harness, dialect) = (site.name.to_owned(), dialect.clone());
                configs.sources.push(Source { harness, path, scope, dialect });
            }
        }
    }
}

/// The paths that `pattern` stands for, by name.
fn matching(pattern: String) -> Vec<String> {
    let starred = paths::ancestors(&pattern).find(|path| paths::name(path).contains('*'));
    let Some(starred) = starred.filter(|path| !std::path::Path::new(path).exists()) else {
        return vec![pattern];
    };
    let folder = paths::parent(starred).unwrap_or_default();
    let rest = paths::below(&pattern, starred).unwrap_or_default();
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let names = names.filter(|name| stars_match(paths::name(starred), '*', name));
    names.map(|name| paths::join(&paths::join(folder, &name), rest)).sorted().collect()
}
