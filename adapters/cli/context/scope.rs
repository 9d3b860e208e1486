//! The harnesses, the workspace and the policy that a verb is about.

use std::path::Path;
use std::rc::Rc;

use anyhow::{bail, ensure};
use tg_base::text::printable;
use tg_base::{Machine, paths};
use tg_measure::context::layout::Layout;
use tg_measure::context::tools::Declared;
use tg_measure::context::{Damaged, Site, Tuning, Workspace};
use tg_measure::mcp;
use tg_policy::Policy;

use crate::install::servers;
use crate::protocol::catalogue::Catalogue;

/// The harness whose home `--dsh-home` gives.
const FLAGGED_HARNESS: &str = "dsh";

/// The options that every verb takes.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "What to look at")]
pub struct Where {
    /// Only these harnesses [default: each that you or the project use]
    #[arg(long, global = true, value_name = "NAME", value_delimiter = ',')]
    pub harness: Vec<String>,
    /// The directory that the agent starts in [default: the current one]
    #[arg(long, global = true, value_name = "DIR")]
    pub workspace: Option<String>,
    /// Only DSH, with this home [default: $DSH_HOME, or ~/.dsh]
    #[arg(long, global = true, value_name = "DIR")]
    pub dsh_home: Option<String>,
    /// Only the repository's own files, as in CI
    #[arg(long, global = true, conflicts_with = "dsh_home")]
    pub project_only: bool,
}

pub struct Scope {
    pub machine: Machine,
    pub workspace: Workspace,
    pub policy: Rc<Policy>,
    /// Where relative paths in arguments start.
    here: String,
    /// The harnesses that were named, or else all.
    pub layouts: Vec<Layout>,
    are_named: bool,
}

impl Scope {
    /// The scope of `place`, as seen from the directory `here`.
    pub fn new(place: &Where, here: &str, machine: &Machine) -> anyhow::Result<Self> {
        let mut layouts = Catalogue::load(machine).into_layouts();
        let known = Vec::from_iter(layouts.iter().map(|it| it.name.as_str()));
        if let Some(unknown) = place.harness.iter().find(|it| !known.contains(&it.as_str())) {
            bail!("there is no harness `{}`: name one of {}", printable(unknown), known.join(", "));
        }
        let mut named = place.harness.clone();
        named.extend(place.dsh_home.as_ref().map(|_| FLAGGED_HARNESS.to_owned()));
        layouts.retain(|layout| named.is_empty() || named.contains(&layout.name));

        // The first value of a variable counts, also for those who look for MCP configs.
        let flagged =
            layouts.iter().find(|it| it.name == FLAGGED_HARNESS).and_then(|it| it.variable.clone());
        let flagged = flagged.zip(place.dsh_home.as_ref().map(|home| machine.resolve(here, home)));
        let inherited =
            machine.variables().map(|(name, value)| (name.to_owned(), value.to_owned()));
        let machine = Machine::new(flagged.into_iter().chain(inherited));

        let directory = folder(machine.resolve(here, place.workspace.as_deref().unwrap_or(".")))?;
        let mut workspace = Workspace::new(&directory, &machine);
        workspace.is_alone = place.project_only;
        let policy = crate::builtin::guard(machine.clone()).policy_in(&workspace.directory);
        Ok(Self {
            machine,
            workspace,
            policy,
            here: here.to_owned(),
            layouts,
            are_named: !named.is_empty(),
        })
    }

    pub fn tuning(&self) -> Tuning<'_> {
        Tuning(&self.policy)
    }

    /// A path that the user typed.
    pub fn resolve(&self, path: &str) -> String {
        self.machine.resolve(&self.here, path)
    }

    /// A directory that the user typed, which must exist.
    pub fn folder(&self, path: &str) -> anyhow::Result<String> {
        folder(self.resolve(path))
    }

    /// Every harness in the scope, used or not.
    pub fn all_sites(&self) -> impl Iterator<Item = Site<'_>> {
        let site = |layout| {
            Site::new(
                layout,
                &self.workspace,
                Layout::moved_home(layout, &self.machine, &self.here),
            )
        };
        self.layouts.iter().map(site)
    }

    /// The harnesses that were named, or else those in use.
    pub fn sites(&self) -> Vec<Site<'_>> {
        self.all_sites().filter(|site| self.are_named || site.is_used()).collect()
    }

    /// The same, unless a home that was asked for by name is not there, which would read as empty.
    pub fn sound_sites(&self) -> anyhow::Result<Vec<Site<'_>>> {
        let sites = self.sites();
        for site in sites.iter().filter(|site| self.are_named && site.is_moved) {
            site.home.clone().map(folder).transpose()?;
        }
        Ok(sites)
    }

    /// The MCP servers that `site` loads.
    pub fn declared(&self, site: &Site<'_>) -> anyhow::Result<Declared> {
        // Servers that a patch file mounts are read with its other plugins.
        if site.layout.patches.is_some() {
            return Ok(Declared::default());
        }
        let project = &self.workspace.root;
        let mcp::Configs { mut sources, keys, .. } = servers::configs(&self.machine, project, &[])?;
        sources.retain(|source| {
            let is_wanted =
                !self.workspace.is_alone || paths::below(&source.path, project).is_some();
            source.harness == site.layout.name && is_wanted && Path::new(&source.path).exists()
        });
        let mcp::Declared { servers, damaged } = mcp::declared(&sources, &keys, project);
        let names = |enabled| {
            let names = servers.iter().filter(|it| it.enabled == enabled).map(|it| it.name.clone());
            Vec::from_iter(std::collections::BTreeSet::from_iter(names))
        };
        let damaged = damaged.into_iter().map(|mcp::Damaged { file, line, cause }| match line {
            Some(line) => Damaged::new(&file, format!("{cause} at line {line}")),
            None => Damaged::new(&file, cause),
        });
        let files = sources.into_iter().map(|source| source.path).collect();
        Ok(Declared {
            files,
            enabled: names(true),
            disabled: names(false),
            damaged: damaged.collect(),
        })
    }
}

fn folder(path: String) -> anyhow::Result<String> {
    ensure!(Path::new(&path).is_dir(), "there is no directory {}", printable(&path));
    Ok(path)
}
