//! Putting hooks into harnesses' settings, checking them, and taking them out again.
//!
//! What goes where is in the tables. A [`Target`] names sites, a [`plan::Plan`] says what would
//! change at them, and [`health`] and [`probe`] look at what is there.

pub mod context;
pub mod copy;
pub mod git;
pub mod health;
pub mod in_force;
pub mod mcp;
pub mod plan;
pub mod probe;
pub mod servers;
pub mod site;

pub mod command;
mod hook_file;
mod hook_list;
mod line_ends;
mod loss;
mod marketplace;
mod mode;
mod receipt;
mod settings;
mod switches;
mod texts;
mod version;

use std::cell::OnceCell;

use anyhow::{Context, bail, ensure};
use itertools::Itertools;
use tg_base::Machine;
use tg_repo::Repo;

use crate::protocol::catalogue::Catalogue;
use site::{Reach, Site};

/// What `--target` names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// Every harness, for this user.
    All,
    /// One harness, for this user.
    Harness(String),
    /// One harness or all of them, in this repository.
    Repo(Option<String>),
    /// Git's own hooks, in this repository.
    Git,
    /// Only the MCP entry, of the harnesses that are found.
    Mcp,
}

impl From<String> for Target {
    fn from(word: String) -> Self {
        match word.strip_prefix("repo:") {
            Some(name) => Self::Repo(Some(name.to_owned())),
            None if word == "repo" => Self::Repo(None),
            None if word == "all" => Self::All,
            None if word == "git" => Self::Git,
            None if word == "mcp" => Self::Mcp,
            None => Self::Harness(word),
        }
    }
}

/// This machine, as the set-up commands see it.
pub struct Setup<'a> {
    pub machine: &'a Machine,
    pub catalogue: Catalogue,
    /// The path that hooks name: of this `tg`, or of the copy that outlives it.
    pub program: String,
    /// The working directory.
    pub cwd: String,
    /// The root of the repository that holds it.
    pub repo: Option<String>,
    pub learnt: Learnt,
}

/// What is costly to find out, and so is found out once.
#[derive(Default)]
pub struct Learnt {
    versions: version::Versions,
    /// For each [`Reach`], whether its policy has `on_error = "deny"`.
    fails_closed: [OnceCell<bool>; 2],
}

impl<'a> Setup<'a> {
    pub fn new(machine: &'a Machine) -> anyhow::Result<Self> {
        let home = machine.home().context("HOME is not set, so no settings can be found")?;
        let cwd = tg_base::paths::current()?;
        // In a home that is a repository, the repository's files would be the user's own.
        let root = Repo::discover(&cwd, None, None).map(|repo| repo.root().to_owned());
        Ok(Self {
            machine,
            catalogue: Catalogue::load(machine),
            program: match copy::KeptCopy::needed(machine) {
                Some(copy) => copy.path,
                None => command::this_program(machine)?,
            },
            repo: root.filter(|root| *root != home),
            cwd,
            learnt: Learnt::default(),
        })
    }

    /// Whether a hook of `reach` should refuse when it fails. A project has no say over the user's.
    fn fails_closed(&self, reach: Reach) -> bool {
        let [user, here] = &self.learnt.fails_closed;
        match reach {
            Reach::User => *user.get_or_init(|| in_force::denies_on_error(self, "/")),
            Reach::Repo => *here.get_or_init(|| in_force::denies_on_error(self, &self.cwd)),
        }
    }

    /// Every harness that can be installed for, with `reach`.
    pub fn sites(&self, reach: Reach) -> impl Iterator<Item = Site<'_>> {
        self.catalogue.tables.iter().filter_map(move |(name, table)| {
            Some(Site { setup: self, name, install: table.install.as_ref()?, reach })
        })
    }

    /// The site whose files guard `site`.
    pub fn host<'s>(&'s self, site: Site<'s>) -> Site<'s> {
        let through = site.install.through.as_deref();
        self.sites(site.reach).find(|other| Some(other.name) == through).unwrap_or(site)
    }

    /// The sites whose MCP entry `targets` name. For `mcp`, or with no target, those that are `found`.
    pub fn select_mcp(&self, targets: &[Target], found: fn(&Site) -> bool) -> Vec<Site<'_>> {
        let is_named = |site: &Site| {
            targets.contains(&Target::All)
                || targets.contains(&Target::Harness(site.name.to_owned()))
                || (targets.is_empty() || targets.contains(&Target::Mcp)) && found(site)
        };
        self.sites(Reach::User).filter(is_named).collect()
    }

    /// The sites that `targets` name.
    pub fn select(&self, targets: &[Target]) -> anyhow::Result<Vec<Site<'_>>> {
        let mut selected = Vec::new();
        for target in targets {
            let (reach, name) = match target {
                Target::Git | Target::Mcp => continue,
                Target::All => (Reach::User, None),
                Target::Harness(name) => (Reach::User, Some(name)),
                Target::Repo(name) => (Reach::Repo, name.as_ref()),
            };
            ensure!(
                reach == Reach::User || self.repo.is_some(),
                "the target `repo` needs a project's git repository, and {} is in none",
                self.cwd
            );
            let named = self.sites(reach).filter(|site| match name {
                Some(name) => name == site.name,
                None => reach == Reach::User || site.suits_repo(),
            });
            let named: Vec<_> = named.map(|site| self.host(site)).collect();
            if let Some(name) = name.filter(|_| named.is_empty()) {
                let names = self.sites(reach).map(|site| site.name).join(", ");
                bail!("there is no target `{name}`; choose from {names}, mcp, git, repo, all");
            }
            selected.extend(named);
        }
        Ok(selected)
    }
}
