//! Finds a harness's session logs.

use itertools::Itertools;
use jiff::Timestamp;
use tg_base::paths;

use crate::context::Site;
use crate::context::files::{self, Damaged, noting};

/// One log file.
#[derive(Debug)]
pub struct Log {
    pub path: String,
    /// Its size on disk.
    pub bytes: u64,
    pub modified: Timestamp,
}

impl Log {
    pub fn at(path: &str) -> Result<Self, Damaged> {
        let metadata = files::regular(path)?;
        let modified = metadata.modified().ok().and_then(|time| time.try_into().ok());
        let modified = modified.unwrap_or_default();
        Ok(Self { path: path.to_owned(), bytes: metadata.len(), modified })
    }
}

/// The logs of `site`, by name.
pub fn of(site: &Site<'_>, damaged: &mut Vec<Damaged>) -> Vec<Log> {
    let Some((format, home)) = site.layout.logs.as_ref().zip(site.home.as_ref()) else {
        return Vec::new();
    };
    let mut found =
        Vec::from_iter(format.files.iter().flat_map(|it| files::glob(home, it, damaged)));
    if format.generations {
        let newest = found.iter().map(|path| generation(path)).into_grouping_map().max();
        found.retain(|path| {
            let (session, number) = generation(path);
            newest.get(&session) == Some(&number)
        });
    }
    found.iter().filter_map(|path| noting(Log::at(path), damaged)).collect()
}

/// The session that `NAME.vN.*` belongs to, and its N.
fn generation(path: &str) -> (String, u32) {
    let mut parts = paths::name(path).split('.');
    let session =
        paths::join(paths::parent(path).unwrap_or(path), parts.next().unwrap_or_default());
    (session, parts.next().and_then(|it| it.strip_prefix('v')?.parse().ok()).unwrap_or(0))
}
