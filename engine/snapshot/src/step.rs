//! A call as the timeline knows it: what it said that it would do, and what it changed.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::version::Version;

/// A session's id, hashed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionKey(u64);

impl SessionKey {
    /// Stands for work that no hook has heard of. It may be any session's, so its trip binds all.
    pub const UNKNOWN: Self = Self(0);

    /// The session that a harness calls `id`.
    pub fn named(id: &str) -> Self {
        Self(xxh3_64(id.as_bytes()))
    }

    /// A name for a file of this session's.
    pub fn file_name(self) -> String {
        format!("{:016x}", self.0)
    }
}

/// A call that is about to run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Intent {
    /// Whose it is.
    pub session: SessionKey,
    /// A hash of the sub-agent that makes it, whose calls may overlap those of the others.
    pub agent: u64,
    /// A hash of what it asks for, by which its result finds it.
    pub key: u64,
    /// Its command or tool, in one line and with no secret.
    pub label: String,
    /// The paths that it is known to change.
    pub named: Vec<Named>,
    /// Whether it may change others too.
    pub is_open_ended: bool,
    /// Whether it is one of the harness's own tools, which write nothing if they fail.
    pub is_tool: bool,
    /// Whether the user is asked first, and so may decline it.
    pub is_asked: bool,
    /// The hash of the text that such a tool puts in its one file.
    pub text: Option<u64>,
}

/// A path that a call names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Named {
    /// The path. It is given to the timeline as an absolute one.
    pub path: String,
    /// What the call does to it.
    pub how: tg_policy::Change,
}

/// One call, undo or rollback that changed something.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    /// Its id. A later step has a higher one.
    pub number: u64,
    /// When it began, in milliseconds since 1970.
    pub time: i64,
    /// Whose it is.
    pub session: SessionKey,
    /// What it was.
    pub label: String,
    /// Whether one of the harness's own tools made it.
    pub is_tool: bool,
    /// Whether it moved files, so that its changes belong together.
    pub moves: bool,
    /// Whether the harness reported its end.
    pub has_result: bool,
    /// Where `HEAD` was before and after, if it moved. The files that only followed are not listed.
    pub head: Option<(Head, Head)>,
    /// What it changed. If `HEAD` moved, also the uncommitted work that stayed as it was.
    pub changes: Vec<Change>,
    /// Whether it is an undo or a rollback.
    pub is_undo: bool,
    /// Whether that was cut short, so that some of its changes were never made.
    pub is_unfinished: bool,
    /// The step that it has taken back in full.
    pub undid: Option<u64>,
}

/// Where `HEAD` is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    /// The branch that is checked out, if one is.
    pub branch: Option<String>,
    /// Its commit, if it has one.
    pub commit: Option<String>,
}

/// What kind of thing has changed, in the order in which they are brought back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Area {
    /// A file, a link or a folder.
    #[default]
    File,
    /// What is staged for a path.
    Index,
    /// A branch, or `HEAD`.
    Ref,
    /// One stash, by its commit.
    Stash,
}

/// Who made a change, as far as that can be told.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Author {
    /// The call, which said so.
    #[default]
    Named,
    /// A program that the call ran.
    Program,
    /// Likely someone else, while the call ran.
    Other,
    /// The same, far from all that the call named. It is taken back only if its path is asked for.
    Unrelated,
}

impl Author {
    /// Whether it is the call.
    pub fn is_call(self) -> bool {
        matches!(self, Self::Named | Self::Program)
    }
}

/// One thing that differs after a step.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Change {
    /// Its kind.
    pub area: Area,
    /// Its path or name.
    pub path: String,
    /// What it was.
    pub before: Version,
    /// What it became.
    pub after: Version,
    /// Who did that.
    pub author: Author,
    /// For a new file, how many of the folders above it may have been made for it.
    pub new_folders: usize,
}

impl Change {
    pub(crate) fn new(area: Area, path: &str, before: Version, after: Version) -> Self {
        Self { area, path: path.to_owned(), before, after, ..Self::default() }
    }

    /// Whether it is about a file or a link.
    pub fn is_of_file(&self) -> bool {
        self.area == Area::File && !(self.before.is_blank() && self.after.is_blank())
    }

    /// Whether it left nothing of a file's content.
    pub(crate) fn is_erasure(&self) -> bool {
        let is_empty = |it: &Version| it.is_blank() || it.blob() == Some(crate::objects::EMPTY);
        self.area == Area::File && !is_empty(&self.before) && is_empty(&self.after)
    }
}

impl Step {
    /// Its changes, less what stayed as it was.
    pub fn differences(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|it| it.before != it.after)
    }
}
