//! The copy of `tg` that hooks run when the one that installs them will not stay, as under `npx`.

use std::env::consts::EXE_SUFFIX;
use std::path::Path;
use std::{fs, io};

use anyhow::Context;
use tg_base::file::{self, Access};
use tg_base::{Machine, paths};
use tg_policy::compiled::stars_match;

use super::command::{NAME, on_path, this_program};
use super::health::Ailment;
use super::plan::{Change, FileEffect};

const PASSING: &str = include_str!("files/passing.txt");

/// This `tg`, and the place of its copy.
pub struct KeptCopy {
    source: String,
    pub path: String,
}

impl KeptCopy {
    /// The copy that this `tg` needs, if a package manager may delete or move it.
    pub fn needed(machine: &Machine) -> Option<Self> {
        let source = this_program(machine).ok().filter(|it| is_passing(it))?;
        Some(Self { source, path: place(machine)? })
    }

    /// Makes the copy the same as this `tg`.
    pub fn refresh(&self, dry_run: bool) -> anyhow::Result<Change> {
        let effect = match Path::new(&self.path).exists() {
            false => FileEffect::Create,
            true if self.is_current() => FileEffect::Unchanged,
            true => FileEffect::Update,
        };
        if !dry_run && effect != FileEffect::Unchanged {
            self.write().with_context(|| format!("tg cannot be copied to {}", self.path))?;
        }
        Ok(Change::of_program(&self.path, effect, None))
    }

    /// The notice for a copy that is of another release.
    pub fn outdated(&self) -> Option<Ailment> {
        (Path::new(&self.path).exists() && !self.is_current()).then(|| {
            let message = "The hooks run a copy of tg, which differs from this one.";
            let ailment = Ailment::problem("other-binary", NAME, message, "Run `tg init`.");
            ailment.in_file(&self.path).into_notice()
        })
    }

    /// Its folder, if the name `tg` will start nothing once the package is gone.
    pub fn folder_to_add(&self, machine: &Machine) -> Option<&str> {
        let is_found = on_path(NAME, machine).is_some_and(|it| !is_passing(&paths::of(&it)));
        paths::parent(&self.path).filter(|_| !is_found)
    }

    fn is_current(&self) -> bool {
        fs::read(&self.source).ok() == fs::read(&self.path).ok()
    }

    fn write(&self) -> io::Result<()> {
        let (bytes, metadata) = (fs::read(&self.source)?, fs::metadata(&self.source)?);
        file::create_private_folder(paths::parent(&self.path).unwrap_or_default().as_ref())?;
        let put = || file::replace(&self.path, &bytes, Access::Like(&metadata));
        remove_earlier(&self.path);
        // Windows lets a running program be moved, but not replaced.
        put().or_else(|cause| {
            if cfg!(windows) && cause.kind() == io::ErrorKind::PermissionDenied {
                file::rename(&self.path, format!("{}.{}", self.path, std::process::id()))?;
                return put();
            }
            Err(cause)
        })
    }
}

/// Deletes the copy, if there is one.
pub fn remove(machine: &Machine, dry_run: bool) -> Option<Change> {
    let path = place(machine).filter(|path| Path::new(path).exists())?;
    if !dry_run {
        remove_earlier(&path);
        if let Err(cause) = fs::remove_file(&path) {
            return Some(Change::of_program(&path, FileEffect::Keep, Some(cause.to_string())));
        }
        paths::ancestors(&path).skip(1).take(2).for_each(|folder| _ = fs::remove_dir(folder));
    }
    Some(Change::of_program(&path, FileEffect::Remove, None))
}

/// Deletes the copies that were moved aside while they ran.
fn remove_earlier(path: &str) {
    let (folder, aside) = (paths::parent(path).unwrap_or_default(), format!("{path}."));
    let earlier = file::entries(folder.as_ref()).filter(|it| paths::of(it).starts_with(&aside));
    earlier.for_each(|file| _ = fs::remove_file(file));
}

fn place(machine: &Machine) -> Option<String> {
    Some(format!("{}/bin/{NAME}{EXE_SUFFIX}", machine.state_dir()?))
}

fn is_passing(program: &str) -> bool {
    let matches = |line: &&str| stars_match(line.trim_start_matches('!'), '*', program);
    PASSING.lines().rfind(matches).is_some_and(|line| !line.starts_with('!'))
}

impl Change {
    /// A change to the copy, which is no text and so has no diff.
    fn of_program(path: &str, effect: FileEffect, cause: Option<String>) -> Self {
        let (target, path) = (NAME.to_owned(), path.to_owned());
        let (before, after, copy, receipt, chain) = Default::default();
        Self { target, path, effect, cause, before, after, copy, receipt, chain }
    }
}
