//! The user's consent to a project's policy: what it would change, giving it and taking it back.

mod renewal;

use tg_base::paths;
use tg_policy::compile::compile;
use tg_policy::layers::trust::Records;
use tg_policy::layers::{Home, Layer, Tier};
use tg_policy::{Library, Policy};

pub(crate) use self::renewal::Trusted;
use crate::FileError;
use crate::diff::Review;
use crate::error::cannot_be;

/// Why trust cannot be looked up or recorded.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says it")]
pub enum Error {
    #[error("HOME is not set, so trust cannot be recorded")]
    NoHome,
    #[error("{0} cannot be read; update tg, or delete it to start again: {1}")]
    Unreadable(String, std::io::Error),
    #[error(transparent)]
    File(#[from] FileError),
}

/// What has become of a file since it was trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It is as it was.
    Trusted,
    /// It, or what it extends, has been edited.
    Changed,
    /// It is gone.
    Missing,
}

/// A directory's policy, put before the user.
pub struct Consent {
    /// Whether the directory has a project policy at all.
    pub has_policy: bool,
    /// The files in force that were not trusted.
    pub files: Vec<String>,
    /// What trusting them changes.
    pub review: Review,
    /// Those with a mistake. What they say cannot be shown for sure, so it cannot be agreed to.
    pub broken: Vec<String>,
    /// What is wrong with them.
    pub warnings: Vec<String>,
    /// Whether the files are trusted now.
    pub is_recorded: bool,
}

/// One user's records of trust.
pub struct Ledger<'l> {
    library: &'l Library,
    path: String,
    records: Records,
}

impl<'l> Ledger<'l> {
    /// The records on the machine of `library`.
    pub fn open(library: &'l Library) -> Result<Self, Error> {
        let path = Records::path(library.machine()).ok_or(Error::NoHome)?;
        let records =
            Records::read(&path).map_err(|cause| Error::Unreadable(path.clone(), cause))?;
        Ok(Self { library, path, records })
    }

    /// Every file that was trusted.
    pub fn files(&self) -> Vec<(&str, Standing)> {
        let standing = |file: &String| {
            let stack = self.library.stack(&[Home::file(Tier::Project, file.clone())]);
            let is_own = |layer: &&Layer| layer.name == *file && layer.tier == Tier::Project;
            match stack.layers.iter().find(is_own) {
                _ if !std::path::Path::new(file).exists() => Standing::Missing,
                Some(layer) if layer.trusted => Standing::Trusted,
                _ => Standing::Changed,
            }
        };
        self.records.files.keys().map(|file| (file.as_str(), standing(file))).collect()
    }

    /// Trusts the policy in force in `directory`, unless this is a `dry_run` or it has a mistake.
    pub fn trust(&mut self, directory: &str, dry_run: bool) -> Result<Consent, Error> {
        // What is shown and what is recorded come from one reading of the files.
        let homes = self.library.project_homes(directory);
        let stack = self.library.stack(&homes);
        let policy = Policy::new(compile(&stack, &self.library.builtin().policy()).image);
        let (overview, in_force) = (policy.overview(), stack.order());
        let untrusted = stack.tops_where(|layer| !layer.trusted).into_iter();
        let untrusted = untrusted.filter(|top| in_force.contains(top));
        let files: Vec<_> = untrusted
            .filter_map(|top| Some((stack.layers.get(top)?.name.clone(), stack.digest(top))))
            .collect();
        let broken = overview.layers.into_iter().filter(|layer| layer.broken && !layer.trusted);
        let broken: Vec<_> = broken.map(|layer| layer.name).collect();
        let is_recorded = !dry_run && broken.is_empty() && !files.is_empty();
        if is_recorded {
            self.update(|records| records.files.extend(files.iter().cloned()))?;
            // This compiles and caches the policy, so that no call has to.
            self.library.policy(&homes);
        }
        Ok(Consent {
            has_policy: !homes.is_empty(),
            files: files.into_iter().map(|(name, _)| name).collect(),
            review: Review::new(&stack, &overview.waiting),
            broken,
            warnings: policy.root().warnings.clone(),
            is_recorded,
        })
    }

    /// Stops trusting the files that govern `directory`, and gives them.
    pub fn revoke(&mut self, directory: &str) -> Result<Vec<String>, Error> {
        let governs = |file: &String| paths::below(directory, directory_of(file)).is_some();
        let revoked: Vec<_> = self.records.files.keys().filter(|it| governs(it)).cloned().collect();
        if !revoked.is_empty() {
            self.update(|records| records.files.retain(|file, _| !governs(file)))?;
        }
        Ok(revoked)
    }

    fn update(&mut self, change: impl Fn(&mut Records)) -> Result<(), FileError> {
        change(&mut self.records);
        Records::update(&self.path, change).map_err(cannot_be("written", &self.path))
    }
}

/// The directory that a project's file governs: the one above its hidden folder, if it is in one.
fn directory_of(file: &str) -> &str {
    let folder = paths::parent(file).unwrap_or(file);
    paths::parent(folder).filter(|_| paths::name(folder).starts_with('.')).unwrap_or(folder)
}
