//! The policy files of a git revision.
//!
//! They are copied to a scratch mirror of the file system, so that the one loader reads them and
//! all that they extend. The layers then get back the names that they have in the working tree.

use std::fs;
use std::path::Path;
use std::time::Instant;

use tg_base::paths;
use tg_base::text::printable;
use tg_policy::Stack;
use tg_policy::layers::{FOLDER, MAX_FILE_BYTES, is_policy_name};
use tg_policy::written::TextOr;
use tg_repo::Git;

/// Why a revision's policy cannot be loaded.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says it")]
pub enum RevisionError {
    #[error("this clone lacks `{}` at that revision; `git show REVISION:PATH` fetches it", printable(.0))]
    NotFetched(String),
    #[error("the scratch copy of {name} cannot be written: {cause}", name = printable(.0), cause = .1)]
    Scratch(String, std::io::Error),
}

/// The files of one revision of a repository.
pub struct Revision {
    top: String,
    deadline: Option<Instant>,
    tree: String,
    /// Every file, at its place in the working tree.
    pub files: Vec<String>,
    mirror: String,
    _scratch: tempfile::TempDir,
}

impl Revision {
    /// The `revision` of the repository at `top`. Git is not waited for past the `deadline`.
    pub fn open(top: &str, revision: &str, deadline: Option<Instant>) -> Option<Self> {
        let wanted = format!("{revision}^{{tree}}");
        let verify = ["rev-parse", "--verify", "--quiet", "--end-of-options", &wanted];
        let tree = git(top, deadline).line(&verify).ok()?;
        let scratch = tempfile::Builder::new().prefix("tg-revision-").tempdir().ok()?;
        let mirror = paths::portable(scratch.path().canonicalize().ok()?.to_str()?);
        let names = git(top, deadline).run(&["ls-tree", "-r", "-z", "--name-only", &tree]).ok()?;
        let names = String::from_utf8_lossy(&names);
        let files = names.split_terminator('\0').map(|name| paths::join(top, name)).collect();
        Some(Self { top: top.to_owned(), deadline, tree, files, mirror, _scratch: scratch })
    }

    /// Whether it has anything at or below `path`.
    pub fn has(&self, path: &str) -> bool {
        self.files.iter().any(|file| paths::below(file, path).is_some())
    }

    /// The stack that `load` gives for the policy at `path`. It is told where each path is mirrored.
    pub fn stack(
        &self,
        path: &str,
        load: impl Fn(&dyn Fn(&str) -> String) -> Stack,
    ) -> Result<Stack, RevisionError> {
        let folder = format!("/{FOLDER}/");
        let older = load(&|path| self.mirrored(path)).older().files;
        let is_found = |file: &&String| {
            file.contains(&folder)
                || *file == path
                || paths::parent(file) == Some(path) && is_policy_name(file)
                || older.keys().any(|name| file.ends_with(&format!("/{name}")))
        };
        self.copy(self.files.iter().filter(is_found).cloned())?;
        loop {
            let mut stack = load(&|path| self.mirrored(path));
            if self.copy(self.extended(&stack).iter().flat_map(|path| self.at(path)))? == 0 {
                self.rename(&mut stack);
                return Ok(stack);
            }
        }
    }

    fn mirrored(&self, path: &str) -> String {
        let rest = path.split_once('/').map_or(path, |(_drive, rest)| rest);
        paths::join(&self.mirror, &format!("./{rest}"))
    }

    fn real(&self, mirrored: &str) -> Option<String> {
        let root = paths::ancestors(&self.top).last()?;
        Some(paths::join(root, &format!("./{}", paths::below(mirrored, &self.mirror)?)))
    }

    /// The paths that the mirrored layers extend.
    fn extended(&self, stack: &Stack) -> Vec<String> {
        let mut all = Vec::new();
        for layer in &stack.layers {
            let Some(file) = self.real(&layer.name) else { continue };
            let folder = paths::parent(&file).unwrap_or("/");
            all.extend(layer.file.extends.iter().filter_map(|source| match source {
                TextOr::Text(path) => Some(paths::join(folder, &paths::portable(path))),
                TextOr::Table(_) => None,
            }));
        }
        all
    }

    /// The file at `path`, or those directly in it. Outside the repository, they are today's.
    fn at(&self, path: &str) -> Vec<String> {
        if paths::below(path, &self.top).is_some() {
            let is_there = |file: &&String| *file == path || paths::parent(file) == Some(path);
            return self.files.iter().filter(is_there).cloned().collect();
        }
        let names = fs::read_dir(path).into_iter().flatten().flatten().map(|it| it.file_name());
        let inside = names.map(|name| paths::join(path, &name.to_string_lossy()));
        inside.chain([path.to_owned()]).filter(|file| Path::new(file).is_file()).collect()
    }

    /// Mirrors those of `files` that are not mirrored yet, and counts them.
    fn copy(&self, files: impl Iterator<Item = String>) -> Result<usize, RevisionError> {
        let mut copied = 0;
        for file in files {
            let copy = self.mirrored(&file);
            if Path::new(&copy).exists() {
                continue;
            }
            let content = match paths::below(&file, &self.top) {
                Some(relative) => self.content(relative)?,
                None => tg_base::file::read(&file, MAX_FILE_BYTES).ok(),
            };
            // A submodule or a link that leaves the repository has no content at a revision.
            let Some(content) = content else { continue };
            fs::create_dir_all(paths::parent(&copy).unwrap_or("/"))
                .and_then(|()| tg_base::file::overwrite(&copy, &content))
                .map_err(|cause| RevisionError::Scratch(file, cause))?;
            copied += 1;
        }
        Ok(copied)
    }

    /// The content of a file, following links that stay inside the revision.
    fn content(&self, relative: &str) -> Result<Option<Vec<u8>>, RevisionError> {
        let git = || git(&self.top, self.deadline);
        let asked = git().input(format!("{}:{relative}\n", self.tree));
        let output = asked.run(&["cat-file", "--batch=%(objecttype)", "--follow-symlinks"]);
        let output = output.unwrap_or_default();
        if let Some(blob) = output.strip_prefix(b"blob\n").and_then(|it| it.strip_suffix(b"\n")) {
            return Ok(Some(blob.to_vec()));
        }
        // A partial clone lists files that it does not have.
        let entry = git().line(&["--literal-pathspecs", "ls-tree", &self.tree, "--", relative]);
        if entry.is_ok_and(|entry| !entry.starts_with("100")) {
            return Ok(None);
        }
        Err(RevisionError::NotFetched(relative.to_owned()))
    }

    fn rename(&self, stack: &mut Stack) {
        for layer in &mut stack.layers {
            for path in [&mut layer.name].into_iter().chain(&mut layer.base) {
                *path = self.real(path).unwrap_or_else(|| path.clone());
            }
        }
        let messages = stack.problems.iter_mut().map(|problem| &mut problem.message);
        for message in messages.chain(&mut stack.unavailable) {
            *message = message.replace(&self.mirror, "");
        }
    }
}

fn git(top: &str, deadline: Option<Instant>) -> Git {
    deadline.into_iter().fold(Git::inherited(top), Git::until)
}
