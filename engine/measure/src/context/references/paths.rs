//! Tells a missing file from a branch, a route, a package or a placeholder.

use tg_base::paths;

use super::tree::Tree;
use super::{Finding, Settings, Status};
use crate::context::Workspace;
use crate::context::files::{exists, is_folder};

pub const PUNCTUATION: [char; 11] = ['.', ',', ';', ':', '!', ')', '。', '，', '；', '：', '）'];
/// Globs, placeholders, URLs and code have these, and the paths in documents do not.
const NOT_IN_A_PATH: &str = "*?[]{}<>()$%|=,;:@&!^`\"'\\…";

pub(super) struct Paths<'p> {
    /// Where relative paths start.
    pub base: &'p Workspace,
    pub tree: Tree,
    settings: &'p Settings,
}

impl<'p> Paths<'p> {
    pub fn new(base: &'p Workspace, settings: &'p Settings) -> Self {
        Self { base, tree: Tree::new(base, settings.reference_generated_dirs.clone()), settings }
    }

    /// `path`, if it exists just as it is written.
    pub fn existing(&self, path: &str) -> Option<Finding> {
        Some(self.resolve(path)).filter(|path| exists(path)).map(Finding::ok)
    }

    /// The first word of a span in a file in `folder`, if it is meant as a path.
    pub fn check(&self, word: &str, folder: &str, sentence: &str) -> Option<Finding> {
        let path = plain(word).filter(|path| path.contains('/'))?;
        let existing = self.existing(&path);
        if existing.is_some() || !path.trim_matches('/').contains('/') {
            return existing;
        }
        let first = path.trim_start_matches('/').split('/').next().unwrap_or_default();
        let is_in = |names: &[String]| names.iter().any(|name| name == first);
        let has_file_shape = has_extension(&path) || path.ends_with('/');
        let is_anchored = ["~", ".", ".."].contains(&first) || paths::is_absolute(&path);
        let is_meant = if path.starts_with('/') {
            let is_on_disk = is_folder(&format!("/{first}"));
            // A framework serves the folder `app/users` at `/users`.
            let is_route = || {
                self.settings.reference_non_file_wording.is_in(sentence)
                    || !has_file_shape && self.tree.ending_with(first).is_some()
            };
            !is_in(&self.settings.reference_non_file_roots) && (is_on_disk || !is_route())
        } else if is_anchored
            || is_in(&self.settings.reference_source_dirs)
            || is_folder(&self.resolve(first))
        {
            has_file_shape || !self.settings.reference_non_file_wording.is_in(sentence)
        } else {
            // `example.com/a.html` and `a.js/b.ts` have a dot too soon.
            has_file_shape && !has_extension(first)
        };
        let finding = is_meant.then(|| self.look_for(&path, folder))?;
        let is_outside = paths::below(&finding.resolved, &self.tree.root).is_none();
        if finding.status == Status::Broken
            && is_outside
            && self.settings.reference_remote_wording.is_in(sentence)
        {
            return Some(Finding::unchecked(finding.resolved, "it may be on another machine"));
        }
        Some(finding)
    }

    /// A file that a command runs.
    pub fn script(&self, word: &str, folder: &str) -> Option<Finding> {
        plain(word).map(|path| self.existing(&path).unwrap_or_else(|| self.look_for(&path, folder)))
    }

    /// A link from a file in `folder`, unless it leads to a site.
    pub fn link(&self, destination: &str, folder: &str) -> Option<Finding> {
        let path = plain(&destination.replace("%20", " "))?;
        let target = self.base.resolve(folder, &path);
        let from_root = paths::join(&self.tree.root, path.trim_start_matches('/'));
        if let Some(found) = [&target, &from_root].into_iter().find(|it| exists(it)) {
            return Some(Finding::ok(found.clone()));
        }
        let is_meant = has_extension(&path) && !path.starts_with('/') && !path.starts_with("www.");
        is_meant.then(|| self.missing(&path, target))
    }

    fn resolve(&self, path: &str) -> String {
        self.base.resolve(&self.base.directory, path)
    }

    /// Documents name files from their own folder, or from a package's.
    fn look_for(&self, path: &str, folder: &str) -> Finding {
        let tail = path
            .trim_start_matches("./")
            .trim_start_matches("../")
            .trim_start_matches("~/")
            .trim_matches('/');
        let beside = Some(self.base.resolve(folder, path)).filter(|it| exists(it));
        match beside.or_else(|| self.tree.ending_with(tail).cloned()) {
            Some(found) => Finding::ok(found),
            None => self.missing(path, self.resolve(path)),
        }
    }

    fn missing(&self, path: &str, resolved: String) -> Finding {
        // Only a name that does not exist can stand for another.
        let known = paths::ancestors(&resolved).find(|folder| exists(folder)).unwrap_or_default();
        let unknown = paths::below(&resolved, known).unwrap_or(path);
        // `~/.app/config` says where a program keeps things, once it has run.
        let is_program_here = !unknown.contains('/') && has_extension(unknown);
        let is_beside_project = paths::parent(&self.tree.root) == Some(known);
        let excuse = if self.settings.reference_placeholders.is_in(unknown) {
            "it looks like a placeholder"
        } else if self.tree.is_generated(&resolved) {
            "it is generated or ignored by git"
        } else if paths::is_absolute(path) && path.starts_with('/') == cfg!(windows) {
            "it is a path of another system"
        } else if self.base.is_alone && paths::below(&resolved, &self.tree.root).is_none() {
            "it is outside the project"
        } else if path.starts_with("../") && !has_extension(path) && is_beside_project {
            "it may be another checkout"
        } else if path.starts_with("~/.") && !path.contains("/bin/") && !is_program_here {
            "its program has no folder on this machine"
        } else {
            return Finding::broken(resolved, "there is no such file or folder");
        };
        Finding::unchecked(resolved, excuse)
    }
}

/// `word` without a line, an anchor or a symbol after it, unless it cannot be a path.
fn plain(word: &str) -> Option<String> {
    if word.contains("...") || word.starts_with(['-', '#']) || word.contains("//") {
        return None;
    }
    let word = word.trim_end_matches(PUNCTUATION);
    let portable = word.replace('\\', "/");
    let is_windows =
        paths::is_absolute(&portable) && !portable.starts_with('/') || word.starts_with(".\\");
    let (drive, rest) = portable.split_at_checked(2).filter(|_| is_windows).unwrap_or(("", word));
    let rest = rest.split('#').next()?;
    let rest =
        rest.split_once(':').filter(|(file, _)| has_extension(file)).map_or(rest, |(file, _)| file);
    (!rest.is_empty() && !rest.contains(|it| NOT_IN_A_PATH.contains(it)))
        .then(|| format!("{drive}{rest}"))
}

/// Whether `path` ends like `.rs` or `.ps1`, and not like `1.2` or `http.Client`.
pub fn has_extension(path: &str) -> bool {
    paths::name(path).rsplit_once('.').is_some_and(|(stem, extension)| {
        !stem.is_empty()
            && extension.len() <= "properties".len()
            && extension.starts_with(|it: char| it.is_ascii_lowercase())
            && extension.chars().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit())
    })
}
