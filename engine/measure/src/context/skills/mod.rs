//! Skills, of which only the name and the description are in every request.

pub mod shorten;
pub mod shortening;

use std::collections::HashSet;

use serde::Serialize;
use tg_base::paths;

use crate::context::Site;
use crate::context::files::{self, Damaged, noting};
use crate::context::front_matter::FrontMatter;
use crate::context::layout::{Namesakes, Source};

const FILE_NAME: &str = "SKILL.md";
const DESCRIPTION: &str = "description";

/// The skills that a harness finds.
#[derive(Debug, Serialize)]
pub struct Skills {
    /// How many it lists for the model.
    pub count: usize,
    /// The estimated tokens of that list.
    pub tokens: u64,
    /// Each skill, listed or not.
    pub skills: Vec<Skill>,
}

/// A skill, or a command or subagent that is listed like one.
#[derive(Debug, Serialize)]
pub struct Skill {
    /// Its name.
    pub name: String,
    /// Its file.
    pub path: String,
    /// The estimated tokens of its name and description.
    pub tokens: u64,
    /// Whether the model is told of it.
    pub listed: bool,
    #[serde(skip)]
    description: Option<String>,
    /// A plugin's skill has the plugin's name before its own.
    #[serde(skip)]
    is_installed: bool,
}

impl Skills {
    pub(crate) fn of(site: &Site<'_>, damaged: &mut Vec<Damaged>) -> Self {
        let found = site.find(&site.layout.skills, damaged).into_iter();
        let mut skills = Vec::from_iter(
            found.filter_map(|(path, source)| noting(Skill::read(path, source), damaged)),
        );
        match site.layout.namesakes {
            Namesakes::All => {}
            Namesakes::First => unlist_repeats(skills.iter_mut()),
            Namesakes::Last => unlist_repeats(skills.iter_mut().rev()),
        }
        let listed = || skills.iter().filter(|skill| skill.listed);
        Self { count: listed().count(), tokens: listed().map(|it| it.tokens).sum(), skills }
    }
}

impl Skill {
    /// Whether it is listed under its own name, and is no command or subagent.
    pub(crate) fn is_plain_skill(&self) -> bool {
        self.listed && !self.is_installed && paths::name(&self.path) == FILE_NAME
    }

    fn read(path: String, source: &Source) -> Result<Self, Damaged> {
        let header =
            FrontMatter::parse(&files::read(&path)?).map_err(|it| Damaged::new(&path, it))?;
        let name = header.text("name").unwrap_or_else(|| match paths::name(&path) {
            FILE_NAME => paths::parent(&path).map(paths::name).unwrap_or_default().to_owned(),
            other => other.trim_end_matches(".md").to_owned(),
        });
        let description = header.text(DESCRIPTION).filter(|text| !text.is_empty());
        let tokens = tokens(&name, description.as_deref().unwrap_or_default());
        let (listed, is_installed) = (header.holds(&source.when), source.installed);
        Ok(Self { name, path, tokens, listed, description, is_installed })
    }
}

/// The folder's name tells a command from a subagent, or from a command of another group.
fn unlist_repeats<'s>(skills: impl Iterator<Item = &'s mut Skill>) {
    let mut seen = HashSet::new();
    for Skill { name, path, listed, .. } in skills.filter(|skill| !skill.is_installed) {
        *listed &= seen.insert((paths::parent(path).map(paths::name), name.as_str()));
    }
}

fn tokens(name: &str, description: &str) -> u64 {
    tg_tokens::estimate(format!("{name} {description}").trim_end())
}
