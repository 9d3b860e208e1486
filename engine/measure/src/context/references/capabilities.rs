//! Which files are checked for references, and how many of those are broken.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tg_base::paths;

use super::paths::Paths;
use super::tasks::{Runner, Tasks};
use super::{Checker, Reference, Status};
use crate::Error;
use crate::context::rules::Rules;
use crate::context::{Damaged, FORMAT_VERSION, Report, Scope, Site, Workspace, files};

const USUAL_DOC: &str = "CAPABILITIES.md";

/// What is checked.
#[derive(Default)]
pub struct Options<'o> {
    /// The Markdown files. With none, the project's instruction files.
    pub docs: &'o [String],
    /// Where relative paths start, if not in the workspace.
    pub base: Option<&'o str>,
    /// Whether the commands in shell blocks count too.
    pub fenced: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Runners {
    runners: Vec<Runner>,
}

/// The references in some files.
#[derive(Serialize)]
pub struct Capabilities {
    version: u32,
    base: String,
    pub docs: Vec<String>,
    /// How many references lead somewhere.
    pub ok: usize,
    pub broken: Vec<Reference>,
    /// Missing, but perhaps an example or a build's output.
    pub unchecked: Vec<Reference>,
    pub damaged: Vec<Damaged>,
}

impl Capabilities {
    /// Checks the files that `options` name.
    pub fn of(scope: &Scope, options: &Options<'_>) -> Result<Self, Error> {
        let directory = options.base.map(|base| scope.folder(base)).transpose()?;
        let directory = directory.as_ref().unwrap_or(&scope.workspace.directory);
        let mut base = Workspace::new(directory, &scope.machine);
        base.is_alone = true;
        let mut damaged = Vec::new();
        let docs = match options.docs {
            [] => instruction_files(&base, scope, &mut damaged),
            named => named.iter().map(|doc| scope.resolve(doc)).collect(),
        };
        if docs.is_empty() && damaged.is_empty() {
            return Err(Error::NoDocs(base.directory, USUAL_DOC));
        }
        base.is_alone = scope.workspace.is_alone;
        let Runners { runners } = toml::from_str(include_str!("runners.toml"))?;
        let settings = scope.policy.settings()?;
        let paths = Paths::new(&base, &settings);
        let checker = Checker { paths, tasks: Tasks::new(&runners), settings: &settings };
        let mut references = Vec::new();
        for doc in &docs {
            match checker.check(doc, options.fenced) {
                Ok(found) => references.extend(found),
                Err(damage) if options.docs.is_empty() => damaged.push(damage),
                Err(Damaged { path, cause }) => return Err(Error::Damaged(path, cause)),
            }
        }
        let mut those =
            |status| references.extract_if(.., |found| found.finding.status == status).collect();
        let (broken, unchecked) = (those(Status::Broken), those(Status::Unchecked));
        let (base, ok) = (base.directory.clone(), references.len());
        Ok(Self { version: FORMAT_VERSION, base, docs, ok, broken, unchecked, damaged })
    }
}

impl Report for Capabilities {
    fn is_fine(&self) -> bool {
        self.broken.is_empty() && self.damaged.is_empty()
    }
}

/// The project's own, for any harness. The user's are about no one project.
fn instruction_files(base: &Workspace, scope: &Scope, damaged: &mut Vec<Damaged>) -> Vec<String> {
    let rules = scope
        .layouts
        .iter()
        .flat_map(|layout| Rules::of(&Site::new(layout, base, None), damaged).files);
    let all =
        [paths::join(&base.directory, USUAL_DOC)].into_iter().chain(rules.map(|file| file.path));
    // An import may be a manifest or source.
    let is_prose = |path: &String| {
        paths::name(path)
            .rsplit_once('.')
            .is_none_or(|(stem, extension)| stem.is_empty() || extension.starts_with("md"))
    };
    all.filter(is_prose)
        .filter(|path| files::exists(path))
        .unique_by(|path| files::real(path))
        .collect()
}
