//! The files behind an action on a folder or a glob, described but not yet listed.

/// Which files an action on a folder or a glob comes down to.
#[derive(Clone, Debug, Default)]
pub struct Extent {
    pub files: Files,
    /// Globs, of which a file must match one if there are any.
    pub names: Vec<String>,
    /// Globs for what is left out. One with a leading `!` takes something back in.
    pub excludes: Vec<String>,
    /// Whether only those files are acted on, and the path itself is not.
    pub spares_path: bool,
}

/// Where those files come from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Files {
    /// All that are there.
    #[default]
    Present,
    Tracked,
    Untracked,
    /// The tracked ones that have uncommitted changes.
    Changed,
    /// Those, and the untracked ones.
    Uncommitted,
    /// The places that the files of this other folder land in.
    CopiesOf(String),
    /// Those that differ between two revisions. With `deleted`, only those that the second lacks, or
    /// only those that it has.
    Differing {
        revisions: [String; 2],
        deleted: Option<bool>,
    },
}
