//! The tables that there are, and which of them a payload belongs to.
//!
//! A user's table may add a harness. It never stands in for a built-in one, by name or by
//! claiming its payloads, since a table that maps no tool would get round every lock.

use std::collections::BTreeSet;
use std::fs;
use std::sync::{Mutex, PoisonError};

use anyhow::{anyhow, ensure};
use tg_base::{Machine, file, paths};
use tg_policy::layers::TABLES_FOLDER;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::field::Scope;
use crate::protocol::table::packed::{self, Harness};
use crate::protocol::table::{Table, check};

static HARNESSES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/harnesses.bin"));
/// The name and the text of each built-in table, with what it takes from the one that it is like.
pub(super) const SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/harnesses.rs"));

/// The built-in harnesses, in the order in which they are recognised.
pub fn built_in() -> impl Iterator<Item = Harness<'static>> {
    Harness::all_in(HARNESSES)
}

/// Where users put their own tables.
pub fn user_directory(machine: &Machine) -> Option<String> {
    Some(paths::join(&machine.home()?, TABLES_FOLDER))
}

/// The names of the user's tables, sorted.
pub fn user_names(machine: &Machine) -> Vec<String> {
    let entries = user_directory(machine).and_then(|directory| fs::read_dir(directory).ok());
    let files = entries.into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut names: Vec<_> =
        files.filter_map(|file| Some(file.to_str()?.strip_suffix(".toml")?.to_owned())).collect();
    names.sort();
    names
}

/// Whether `name` can stand in a path and in a command line as it is.
pub fn is_valid_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// The harness called `name`. A built-in one costs no system call.
pub fn named(name: &str, machine: &Machine) -> anyhow::Result<Harness<'static>> {
    built_in().find(|harness| harness.name == name).map_or_else(|| of_user(name, machine), Ok)
}

fn of_user(name: &str, machine: &Machine) -> anyhow::Result<Harness<'static>> {
    let unknown = || {
        let mut names: Vec<_> = built_in().map(|harness| harness.name).collect();
        names.sort_unstable();
        anyhow!("there is no harness `{name}`; the built-in ones are {}", names.join(", "))
    };
    let directory = user_directory(machine).filter(|_| is_valid_name(name)).ok_or_else(unknown)?;
    let path = format!("{directory}/{name}.toml");
    let source = fs::read(&path).map_err(|error| match error.kind() {
        std::io::ErrorKind::NotFound => unknown(),
        _ => anyhow!("{path}: {error}"),
    })?;
    let image = packed_once(name, &source, machine).map_err(|cause| anyhow!("{path}: {cause}"))?;
    Harness::all_in(interned(image)).next().ok_or_else(unknown)
}

/// `image`, lasting as long as the process, as the built-in tables do. Loading it again adds nothing.
fn interned(image: Vec<u8>) -> &'static [u8] {
    static IMAGES: Mutex<BTreeSet<&[u8]>> = Mutex::new(BTreeSet::new());
    let mut images = IMAGES.lock().unwrap_or_else(PoisonError::into_inner);
    let image = images.get(image.as_slice()).copied().unwrap_or_else(|| image.leak());
    images.insert(image);
    image
}

/// `source`, packed. The result is cached under a checksum of itself, of `source` and of this
/// build's own tables, so that a stale or damaged copy is never used.
fn packed_once(name: &str, source: &[u8], machine: &Machine) -> anyhow::Result<Vec<u8>> {
    let seal = |image: &[u8]| {
        let parts = [env!("CARGO_PKG_VERSION").as_bytes(), HARNESSES, source, image];
        parts.iter().fold(0, |seed, part| xxh3_64_with_seed(part, seed)).to_le_bytes()
    };
    let place = machine.cache_dir().map(|cache| format!("{cache}/adapters-v1/{name}"));
    let cached = place.as_ref().and_then(|place| fs::read(place).ok()).unwrap_or_default();
    if let Some((_, image)) = cached.split_first_chunk().filter(|(sum, image)| **sum == seal(image))
    {
        return Ok(image.to_vec());
    }
    let table: Table =
        check::read(source, SOURCES).map_err(|problems| anyhow!(problems.join("; ")))?;
    ensure!(table.is_hook_target(), "it has no `events`, so it is not a table for a hook");
    let image = packed::pack(name, &table)?;
    _ = place.map(|place| {
        file::replace(&place, &[&seal(&image)[..], &image].concat(), file::Access::Private)
    });
    Ok(image)
}

/// Who sent a payload to the hook that was installed for `addressed`.
pub fn sender(addressed: Harness<'static>, scope: Scope) -> Harness<'static> {
    let mut guests = built_in().filter(|harness| harness.loads(addressed.name));
    guests.find(|guest| recognises(*guest, scope)).unwrap_or(addressed)
}

/// Who sent a payload, going by the payload alone.
pub fn detect(scope: Scope) -> Harness<'static> {
    let of_user = || {
        let names = user_names(scope.machine).into_iter();
        let mut harnesses = names.filter_map(|name| named(&name, scope.machine).ok());
        harnesses.find(|harness| recognises(*harness, scope))
    };
    let recognised = built_in().find(|harness| recognises(*harness, scope));
    recognised.or_else(of_user).unwrap_or_else(default)
}

/// The harness whose protocol is assumed when nothing tells.
pub fn default() -> Harness<'static> {
    built_in().last().unwrap_or_default()
}

/// Whether the payload in `scope` has a mark of `harness`.
pub fn recognises(harness: Harness, scope: Scope) -> bool {
    harness.marks().iter().any(|mark| scope.holds(mark))
}
