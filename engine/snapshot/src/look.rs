//! Reading what is at a path, and keeping its bytes exactly as they are on the disk.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use tg_base::file::entries;
use xxhash_rust::xxh3::xxh3_64;

use crate::objects::id_of;
use crate::settings::Names;
use crate::store::SEEN;
use crate::timeline::Timeline;
use crate::version::{Gap, Version, folders_above, text_of};

/// Each file's stamp, and what it held.
type Seen = BTreeMap<String, (u64, Version)>;

/// One look at a project, within one budget.
pub struct Look<'t> {
    pub timeline: &'t Timeline,
    /// When it stops keeping more.
    pub deadline: Instant,
    earlier: Seen,
    seen: Seen,
    /// How many more bytes it may add to the store.
    room: u64,
    /// The last folder that was found not to lie behind a link.
    sound_folder: String,
    /// What it could not keep, and had not met before.
    pub gaps: Vec<(String, Gap)>,
}

impl<'t> Look<'t> {
    pub fn new(timeline: &'t Timeline) -> Self {
        let (earlier, seen, sound_folder, gaps) = Default::default();
        Self {
            timeline,
            deadline: timeline.deadline,
            earlier,
            seen,
            room: timeline.settings.max_bytes / 2,
            sound_folder,
            gaps,
        }
    }

    /// From here on, a file that has not changed since the last scan is not read again.
    pub fn recall(&mut self) {
        self.earlier = self.timeline.store.read(SEEN).unwrap_or_default();
    }

    /// Leaves what it has seen for the next scan, which can do without.
    pub fn remember(&self) {
        if self.seen != self.earlier {
            _ = self.timeline.store.write(SEEN, &self.seen);
        }
    }

    /// What is at `path`. No link is followed, on the way or at the end.
    pub fn at(&mut self, path: &str) -> Version {
        self.within(path, self.timeline.settings.max_file_bytes)
    }

    /// The same for a path that held `before`.
    pub fn again(&mut self, path: &str, before: &Version) -> Version {
        if self.is_still_unkept(path, before) { before.clone() } else { self.at(path) }
    }

    /// Whether `before` was not kept, and `path` holds it still.
    pub fn is_still_unkept(&self, path: &str, before: &Version) -> bool {
        let Version::Unkept(gap, old) = before else { return false };
        let is_same = |it: Metadata| *gap == Gap::Crowded && it.is_dir() || stamp(&it) == *old;
        self.timeline.path(path).symlink_metadata().is_ok_and(is_same)
    }

    /// The same, where a file of over `most` bytes is not kept.
    pub fn within(&mut self, path: &str, most: u64) -> Version {
        let folder = folders_above(path).next().unwrap_or_default();
        if folder != self.sound_folder {
            if self.timeline.is_behind_link(path) {
                return Version::Missing;
            }
            folder.clone_into(&mut self.sound_folder);
        }
        self.read(path, &self.timeline.path(path), most)
    }

    /// What is at `place`, which stands for `path`.
    pub fn read(&mut self, path: &str, place: &Path, most: u64) -> Version {
        let metadata = match place.symlink_metadata() {
            Ok(metadata) if metadata.is_dir() => return Version::Folder(mode(&metadata)),
            Ok(metadata) if metadata.is_file() || metadata.is_symlink() => metadata,
            Ok(_) => return Version::Unkept(Gap::Special, 0),
            Err(it) if matches!(it.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Version::Missing;
            }
            Err(_) => return Version::Unkept(Gap::Failed, 0),
        };
        let (stamp, earlier) = (stamp(&metadata), self.earlier.get(path).cloned());
        let was_kept = earlier.as_ref().is_none_or(|(_, it)| it.blob().is_some());
        let version = match earlier.filter(|(old, _)| was_kept && *old == stamp) {
            Some((_, version)) => version,
            None => {
                self.keep(place, &metadata, most).unwrap_or_else(|it| Version::Unkept(it, stamp))
            }
        };
        if let Version::Unkept(gap, _) = version {
            // That a large ignored file is left out is no news.
            let is_news = was_kept && most == self.timeline.settings.max_file_bytes;
            self.gaps.extend(is_news.then(|| (path.to_owned(), gap)));
        } else if is_recent(&metadata) {
            return version;
        }
        self.seen.insert(path.to_owned(), (stamp, version.clone()));
        version
    }

    fn keep(&mut self, place: &Path, metadata: &Metadata, most: u64) -> Result<Version, Gap> {
        if metadata.len() > most {
            return Err(Gap::Large);
        }
        if metadata.len() > self.room || Instant::now() > self.deadline {
            return Err(Gap::Late);
        }
        let bytes = match metadata.is_symlink() {
            true => fs::read_link(place).map(|it| it.into_os_string().into_encoded_bytes()),
            false => tg_base::file::read_start(place, u64::MAX),
        };
        let (bytes, store) = (bytes.or(Err(Gap::Failed))?, &self.timeline.store);
        let (blob, added) = (id_of(&bytes), store.added.get());
        store.put(&blob, &bytes).or(Err(Gap::Failed))?;
        self.room = self.room.saturating_sub(store.added.get() - added);
        Ok(match metadata.is_symlink() {
            true => Version::Link(blob),
            false => Version::File(blob, mode(metadata)),
        })
    }

    /// Up to `most` paths below `folder`, less the `skipped`, and whether those are all.
    pub fn below(&self, folder: &str, skipped: Option<&Names>, most: usize) -> (Vec<String>, bool) {
        let (mut found, mut queue) = (Vec::new(), vec![folder.to_owned()]);
        while let Some(folder) = queue.pop() {
            for place in entries(&self.timeline.path(&folder)) {
                let name = text_of(place.file_name().unwrap_or_default().as_encoded_bytes());
                if skipped.is_some_and(|it| it.has_name_of(&name)) {
                    continue;
                }
                if found.len() >= most || Instant::now() > self.deadline {
                    return (found, false);
                }
                let path = if folder.is_empty() { name } else { format!("{folder}/{name}") };
                let is_folder = place.symlink_metadata().is_ok_and(|it| it.is_dir());
                queue.extend(is_folder.then(|| path.clone()));
                found.push(path);
            }
        }
        (found, true)
    }
}

/// Whether the file could change again within one tick of its clock, and so keep its stamp.
fn is_recent(metadata: &Metadata) -> bool {
    let Ok(changed) = metadata.modified() else { return true };
    let since_1970 = changed.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let tick = Duration::from_millis(if since_1970.subsec_nanos() == 0 { 2000 } else { 20 });
    changed.elapsed().is_ok_and(|age| age < tick)
}

fn stamp(metadata: &Metadata) -> u64 {
    #[cfg(unix)]
    let more = {
        use std::os::unix::fs::MetadataExt;
        (metadata.ino(), metadata.mode(), metadata.ctime(), metadata.ctime_nsec())
    };
    #[cfg(not(unix))]
    let more = ();
    xxh3_64(format!("{} {:?} {more:?}", metadata.len(), metadata.modified().ok()).as_bytes())
}

#[cfg(unix)]
pub fn mode(metadata: &Metadata) -> u32 {
    std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o7777
}

#[cfg(not(unix))]
pub fn mode(_: &Metadata) -> u32 {
    0o644
}
