//! The lines of the project's source around a frame.
//!
//! A log is not trusted: whatever it names, only a regular file inside the project that the caller
//! allows is opened.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use tg_base::text;
use tg_policy::compiled::Role;

use crate::input::shown;
use crate::profiles::InUse;
use crate::{Frame, Profiles};

const MAX_SOURCE_BYTES: u64 = 4 << 20;
/// How many directories are searched for a file that a log names without its directory.
const MAX_DIRECTORIES: usize = 500;

/// Where a log is rendered.
#[derive(Clone, Copy)]
pub struct Setting<'a, 'p> {
    /// The policy's profiles, whose secrets are masked in source lines.
    pub profiles: &'a Profiles<'p>,
    /// The project's absolute directory. Nothing outside it is read.
    pub root: &'a Path,
    /// Whether the lines of the file at this absolute path may be shown.
    pub may_read: &'a dyn Fn(&Path) -> bool,
    /// How to see more, for the footer, such as `sentinel_expand_log run=run-3`.
    pub more: Option<&'a str>,
}

pub(crate) struct Source {
    /// The file, from the project's root.
    pub file: String,
    pub lines: Vec<(u64, String)>,
}

pub(crate) fn around(frame: &Frame, context: u64, setting: &Setting<'_, '_>) -> Option<Source> {
    let line = frame.line?;
    let root = setting.root.canonicalize().ok()?;
    let file = locate(&frame.file, &root, setting)?;
    let resolved = root.join(&file).canonicalize().ok()?;
    let inside = resolved.strip_prefix(&root).ok()?;
    let metadata = resolved.metadata().ok()?;
    let may_read = |path: &Path| (setting.may_read)(&setting.root.join(path));
    if !metadata.is_file() || metadata.len() > MAX_SOURCE_BYTES || !may_read(&file) {
        return None;
    }
    if inside != file && !may_read(inside) {
        return None;
    }
    let bytes = fs::read(&resolved).ok()?;
    let content = text::decode_lossy(&bytes);
    let content = setting.profiles.mask(&content);
    let wanted = line.saturating_sub(context)..=line.saturating_add(context);
    let lines = (1..).zip(content.lines()).filter(|(number, _)| wanted.contains(number));
    let lines = lines.map(|(number, text)| (number, shown(text.as_bytes())));
    let file = shown(file.to_string_lossy().replace('\\', "/").as_bytes());
    Some(Source { file, lines: lines.collect() })
}

/// Java and Go name only a file, and a tool in a monorepo names it from its own package.
fn locate(file: &str, root: &Path, setting: &Setting<'_, '_>) -> Option<PathBuf> {
    if root.join(file).exists() {
        return Some(file.into());
    }
    let in_use = InUse::new(setting.profiles);
    let (mut waiting, mut found) = (VecDeque::from([PathBuf::new()]), Vec::new());
    for _ in 0..MAX_DIRECTORIES {
        let Some(directory) = waiting.pop_front() else { break };
        for entry in fs::read_dir(root.join(&directory)).into_iter().flatten().flatten() {
            let path = directory.join(entry.file_name());
            let is_skipped = || {
                let name = format!("{}/", entry.file_name().to_string_lossy());
                name.starts_with('.') || in_use.find(Role::Foreign, name.as_bytes()).is_some()
            };
            if path.ends_with(file) {
                found.push(path);
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) && !is_skipped() {
                waiting.push_back(path);
            }
        }
    }
    // Lines from the wrong file would mislead more than none.
    found.pop().filter(|_| found.is_empty())
}
