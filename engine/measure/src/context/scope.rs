//! What a report is about.

use std::path::Path;
use std::rc::Rc;

use tg_base::Machine;
use tg_judge::Judge;
use tg_policy::Policy;

use super::layout::Layout;
use super::logs::{self, Log};
use super::{Damaged, Site, Workspace};
use crate::transcript::Logs;
use crate::{Error, mcp};

/// What the user wants looked at.
#[derive(Default)]
pub struct Selection {
    /// The harnesses. With none, each that the user or the project uses.
    pub harnesses: Vec<String>,
    /// The directory that the agent starts in, if not the current one.
    pub workspace: Option<String>,
    /// Whether only the repository's own files count.
    pub project_only: bool,
}

/// The harnesses, the workspace and the policy that a report is about.
pub struct Scope {
    /// The machine.
    pub machine: Machine,
    /// Where the agent would start.
    pub workspace: Workspace,
    /// The policy in force there.
    pub policy: Rc<Policy>,
    /// Where the harnesses declare MCP servers. It starts empty, for the caller to fill.
    pub mcp: mcp::Configs,
    /// Where relative paths in arguments start.
    here: String,
    /// The harnesses that were named, or else all.
    pub(super) layouts: Vec<Layout>,
    are_named: bool,
}

impl Scope {
    /// The scope of `selection` among all `layouts`, as seen from the directory `here`.
    pub fn new(
        selection: &Selection,
        mut layouts: Vec<Layout>,
        here: &str,
        judge: &Judge,
    ) -> Result<Self, Error> {
        let (named, machine) = (&selection.harnesses, judge.library().machine().clone());
        let known = Vec::from_iter(layouts.iter().map(|layout| layout.name.clone()));
        if let Some(unknown) = named.iter().find(|name| !known.contains(name)) {
            return Err(Error::UnknownHarness(unknown.clone(), known));
        }
        layouts.retain(|layout| named.is_empty() || named.contains(&layout.name));
        let directory =
            folder(machine.resolve(here, selection.workspace.as_deref().unwrap_or(".")))?;
        let mut workspace = Workspace::new(&directory, &machine);
        workspace.is_alone = selection.project_only;
        let (policy, mcp) = (judge.policy_in(&workspace.directory), mcp::Configs::default());
        let (here, are_named) = (here.to_owned(), !named.is_empty());
        Ok(Self { machine, workspace, policy, mcp, here, layouts, are_named })
    }

    /// A path that the user typed.
    pub(super) fn resolve(&self, path: &str) -> String {
        self.machine.resolve(&self.here, path)
    }

    /// A directory that the user typed, which must exist.
    pub(super) fn folder(&self, path: &str) -> Result<String, Error> {
        folder(self.resolve(path))
    }

    /// Every harness in the scope, used or not.
    pub(super) fn all_sites(&self) -> impl Iterator<Item = Site<'_>> {
        self.layouts.iter().map(|layout| self.site(layout, &self.workspace))
    }

    pub(super) fn site<'s>(&self, layout: &'s Layout, workspace: &'s Workspace) -> Site<'s> {
        Site::new(layout, workspace, layout.moved_home(&self.machine, &self.here))
    }

    /// The harnesses whose logs can be read, each with their format.
    pub(crate) fn formats(&self) -> impl Iterator<Item = (&Layout, &Logs)> {
        self.layouts.iter().filter_map(|layout| Some((layout, layout.logs.as_ref()?)))
    }

    /// Their logs, of every project, each with its place among [`Self::formats`].
    pub(crate) fn logs(
        &self,
        damaged: &mut Vec<Damaged>,
    ) -> Result<Vec<(Option<usize>, Log)>, Error> {
        let of_site = |site: &Site| {
            let format = self.formats().position(|(layout, _)| layout.name == site.layout.name);
            logs::of(site, damaged).into_iter().map(move |log| (format, log))
        };
        Ok(self.sound_sites()?.iter().flat_map(of_site).collect())
    }

    /// The harnesses that were named, or else those in use.
    pub(super) fn sites(&self) -> Vec<Site<'_>> {
        self.all_sites().filter(|site| self.are_named || site.is_used()).collect()
    }

    /// The same, unless a home that was asked for by name is not there, which would read as empty.
    pub(super) fn sound_sites(&self) -> Result<Vec<Site<'_>>, Error> {
        let sites = self.sites();
        for site in sites.iter().filter(|site| self.are_named && site.is_moved) {
            site.home.clone().map(folder).transpose()?;
        }
        Ok(sites)
    }
}

fn folder(path: String) -> Result<String, Error> {
    if Path::new(&path).is_dir() { Ok(path) } else { Err(Error::NoDirectory(path)) }
}
