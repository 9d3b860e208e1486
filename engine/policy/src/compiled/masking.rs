//! Hiding secrets: those that a signature finds, and the project's own values.

use std::cell::{LazyCell, OnceCell};
use std::ops::Range;

use super::secrets::{Purpose, SignatureGroup};
use super::{Key, Policy, Secret, stars_match};
use crate::project_files;

/// A shorter value would turn up by chance.
const MIN_VALUE_BYTES: usize = 8;
/// Each value costs a pass over every text.
const MAX_VALUES: usize = 500;
/// The list of folders in which the project's own files are not looked for.
const SKIPPED_FOLDERS: &str = "noise_dirs";

/// The secrets in a project's own files, which are read when a text could first hold one.
#[derive(Default)]
pub(super) struct ProjectValues {
    directories: Vec<String>,
    values: OnceCell<Vec<Value>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Value {
    /// The position of the group that names its file, and so its kind, among all tables' groups.
    group: usize,
    bytes: Vec<u8>,
}

impl Policy {
    /// From now on, also hides the values of the projects that hold `directories`.
    pub fn hide_values_of(&self, directories: &[&str]) {
        let directories = directories.iter().map(|directory| (*directory).to_owned()).collect();
        self.project.replace(ProjectValues { directories, values: OnceCell::new() });
    }

    /// The groups of every table. Further tables hold the signatures that a file which may not
    /// loosen anything replaced.
    fn masking_groups(&self) -> Vec<SignatureGroup<'_>> {
        self.masking_tables().into_iter().flat_map(|table| self.signature_groups(table)).collect()
    }

    fn masking_tables(&self) -> Vec<u8> {
        let mut tables = Vec::from_iter(0..self.root().tables.max(1));
        // Tables that differ only in their programs share one record.
        tables.dedup_by_key(|table| self.locate(Key::Secrets(*table)));
        tables
    }

    /// All that is to be hidden in `text`, in order. Secrets that overlap are given as one.
    pub fn all_secrets(&self, text: &[u8]) -> Vec<Secret<'_>> {
        let (groups, mut found) = (self.masking_groups(), Vec::new());
        // Of two that start together, the one that is found first gives the kind.
        self.scan_for(&Purpose::Stop, &groups, text, &mut found);
        if could_hold_a_value(text) {
            let project = self.project.borrow();
            for value in project.values.get_or_init(|| self.learn(&project.directories)) {
                let kind =
                    LazyCell::new(|| Some(groups.get(value.group)?.signatures(self).first()?.kind));
                found.extend(memchr::memmem::find_iter(text, &value.bytes).filter_map(|start| {
                    Some(Secret { kind: (*kind)?, bytes: start..start + value.bytes.len() })
                }));
            }
        }
        self.scan_for(&Purpose::Mask, &groups, text, &mut found);
        found.sort_by_key(|secret| secret.bytes.start);
        found.dedup_by(|later, earlier| {
            let overlaps = later.bytes.start < earlier.bytes.end;
            if overlaps {
                earlier.bytes.end = earlier.bytes.end.max(later.bytes.end);
            }
            overlaps
        });
        found
    }

    pub(super) fn scan_for<'p>(
        &'p self,
        purpose: &Purpose,
        groups: &[SignatureGroup<'p>],
        text: &[u8],
        found: &mut Vec<Secret<'p>>,
    ) {
        for group in groups.iter().filter(|group| group.purpose == *purpose) {
            group.scan(self, text, found);
        }
    }

    /// Each table finds its own values, so that an untrusted signature cannot crowd out the others.
    fn learn(&self, directories: &[String]) -> Vec<Value> {
        let (mut values, mut before) = (Vec::new(), 0);
        for groups in self.masking_tables().into_iter().map(|it| self.signature_groups(it)) {
            let own = self.learn_by(directories, &groups).into_iter();
            values.extend(own.map(|value| Value { group: before + value.group, ..value }));
            before += groups.len();
        }
        values
    }

    /// The secrets, by any signature, in the files that some signature names.
    fn learn_by(&self, directories: &[String], groups: &[SignatureGroup<'_>]) -> Vec<Value> {
        let group_for = |name: &str| {
            groups.iter().enumerate().find(|(_, group)| {
                matches!(&group.purpose, Purpose::Learn(names) if is_named(name, names))
            })
        };
        let is_wanted = |name: &str| group_for(name).is_some();
        let (mut skipped, trusted) =
            (self.list(SKIPPED_FOLDERS), self.trusted_list(SKIPPED_FOLDERS));
        skipped.retain(|name| trusted.contains(name));
        let files = project_files::find(directories, &skipped, &is_wanted);
        let mut values = Vec::new();
        for file in files {
            let Some((group, own)) = group_for(&file.name) else { continue };
            let (text, mut found) = (file.text.as_bytes(), Vec::new());
            for purpose in [&own.purpose, &Purpose::Stop, &Purpose::Mask] {
                self.scan_for(purpose, groups, text, &mut found);
            }
            let texts = found.into_iter().filter_map(|secret| text.get(secret.bytes));
            let long = texts.filter(|bytes| bytes.len() >= MIN_VALUE_BYTES);
            values.extend(long.map(|bytes| Value { group, bytes: bytes.to_vec() }));
        }
        values.sort();
        values.dedup();
        values.truncate(MAX_VALUES);
        values
    }

    /// `text` with each secret replaced by `[REDACTED:kind]`.
    pub fn mask(&self, text: &str) -> String {
        let mut masked = String::new();
        self.mask_into(text, false, &mut masked);
        masked
    }

    /// The same, at the end of `masked`. With `keeps_lines`, a secret of several lines leaves its
    /// line ends, so that every later line keeps its number.
    pub fn mask_into(&self, text: &str, keeps_lines: bool, masked: &mut String) {
        let secrets = self.all_secrets(text.as_bytes());
        let part = |range: Range<usize>| text.get(range).unwrap_or_default();
        // A signature over bytes may end inside a character, which then goes with the secret.
        let mut kept = 0;
        for Secret { kind, bytes } in secrets {
            let start = text.floor_char_boundary(bytes.start).max(kept);
            masked.extend([part(kept..start), "[REDACTED:", kind, "]"]);
            kept = text.ceil_char_boundary(bytes.end);
            masked.extend(part(start..kept).matches('\n').filter(|_| keeps_lines));
        }
        masked.push_str(part(kept..text.len()));
    }
}

/// Plain prose holds no generated value, which spares it the search for the project's files.
fn could_hold_a_value(text: &[u8]) -> bool {
    let is_telling = |byte: &u8| byte.is_ascii_digit() || byte.is_ascii_uppercase();
    let mut words = text.split(u8::is_ascii_whitespace);
    words.any(|word| word.len() >= MIN_VALUE_BYTES && word.iter().skip(1).any(is_telling))
}

/// Whether the last of `globs` that matches `name` has no `!` before it.
fn is_named(name: &str, globs: &[String]) -> bool {
    let last = globs.iter().rfind(|glob| stars_match(glob.trim_start_matches('!'), '*', name));
    last.is_some_and(|glob| !glob.starts_with('!'))
}
