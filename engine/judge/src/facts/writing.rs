//! The facts of what a write puts in a file, and of what it takes away.

use std::collections::HashSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag};
use tg_policy::facts::Type;
use tg_policy::{Change, Fact, On};

use super::{Subject, Value};
use crate::action::FileAction;
use crate::text::{HOLE, Source, Text, has_hole, is_blank_hole};

/// After this long, what is left of two texts counts as one place.
const COMPARING_TIME: Duration = Duration::from_millis(300);
/// Changes this near are one place, since a line such as `}` is matched with any other like it.
const CONTEXT_LINES: usize = 3;
/// The most that may stand before a line which comes back.
const MAX_PREFIX_BYTES: usize = 24;

/// One place where a write changes a file, without blank lines.
pub(super) struct Place {
    removed: Vec<String>,
    added: Vec<String>,
}

impl<'s> Subject<'s> {
    pub(super) fn writing_fact(&self, fact: Fact) -> Option<Value<'s>> {
        let file = self.file()?;
        let places = || self.places.get_or_init(|| self.compare(file)).as_deref();
        let lines = |side: fn(&Place) -> &[String]| {
            Some(Vec::from_iter(places()?.iter().flat_map(side).map(String::as_str)))
        };
        Some(match fact {
            Fact::WriteSources => {
                Value::many(self.sources(file).iter().map(|it| it.replace(HOLE, " ")))
            }
            Fact::WriteAfterRead => Value::Bool(file.is_after_read),
            Fact::WriteSeen => Value::Bool(file.is_seen || self.was_touched(file)),
            Fact::WriteAdded => Value::one(lines(|place| &place.added)?.join("\n")),
            Fact::WriteRemoved => Value::one(lines(|place| &place.removed)?.join("\n")),
            Fact::WriteShortened => {
                let shortened = places()?.iter().filter(|it| it.removed.len() > it.added.len());
                Value::many(shortened.map(|place| place.added.join("\n")))
            }
            Fact::WritePrefixes => {
                let removed = lines(|place| &place.removed)?.into_iter().map(str::trim).collect();
                let added = lines(|place| &place.added)?.into_iter();
                Value::one(Vec::from_iter(added.filter_map(|it| prefix(it, &removed))).join("\n"))
            }
            Fact::WriteGains | Fact::WriteLinesAdded => self.changed(fact, file, |it| it.added),
            Fact::WriteLoses | Fact::WriteLinesRemoved => self.changed(fact, file, |it| it.removed),
            _ => return None,
        })
    }

    /// The whole lines on one side of the change, or their number.
    fn changed(&self, fact: Fact, file: &FileAction, side: fn(Place) -> Vec<String>) -> Value<'s> {
        let Some(places) = self.compare_whole(file).or_else(|| self.compare(file)) else {
            return Value::Unknown;
        };
        let lines = places.into_iter().flat_map(side);
        match fact.declaration().kind {
            Type::Number => Value::Number(lines.count() as u64),
            _ => Value::many(lines),
        }
    }

    /// What a deletion or an edit does to the file as it is, since an edit may give only part of a line.
    fn compare_whole(&self, file: &FileAction) -> Option<Vec<Place>> {
        let is_deleted = self.on == On::Delete;
        let path =
            file.target.local(self.disk).filter(|_| is_deleted || !file.replacements.is_empty());
        let old = self.text_of(path?)?;
        let replace = |text: String, (from, to): &(String, String)| {
            (!from.is_empty() && text.contains(from)).then(|| text.replacen(from, to, 1))
        };
        let new = file.replacements.iter().try_fold(old.clone(), replace)?;
        Some(places(&old, if is_deleted { "" } else { &new }))
    }

    fn was_touched(&self, file: &FileAction) -> bool {
        let path = file.target.resolved(self.disk);
        matches!(&*self.value(Fact::SessionTouched, 0),
            Value::Texts(touched) if touched.iter().flatten().any(|other| other == path))
    }

    fn sources(&self, file: &FileAction) -> Vec<String> {
        let Some(incoming) = &file.incoming else { return Vec::from_iter(file.content.clone()) };
        let own = file.target.local(self.disk);
        let mut sources: Vec<_> = incoming.sources.iter().collect();
        sources.dedup();
        let texts = sources.into_iter().filter_map(|source| match source {
            Source::Text(text) => Some(text.replace("\\n", "\n")),
            // What the file holds already is not put there by this write.
            Source::File(path) => self.text_of(path).filter(|_| own != Some(path)),
        });
        [incoming.text.clone()].into_iter().chain(texts).collect()
    }

    /// The places that the write changes, if both sides can be told.
    fn compare(&self, file: &FileAction) -> Option<Vec<Place>> {
        if !file.replacements.is_empty() {
            let changed = file.replacements.iter().flat_map(|(old, new)| places(old, new));
            return Some(changed.collect());
        }
        let new = match &file.incoming {
            None => file.content.clone()?,
            Some(Text { file: Some(path), filtered: false, text, .. }) if is_blank_hole(text) => {
                self.text_of(path)?
            }
            Some(incoming) => Some(incoming.text.clone()).filter(|text| !has_hole(text))?,
        };
        let old = match file.change? {
            Change::Replace => self.text_of(file.target.local(self.disk)?).unwrap_or_default(),
            Change::Append => String::new(),
            _ => return None,
        };
        Some(places(&old, &new))
    }
}

fn places(old: &str, new: &str) -> Vec<Place> {
    let [old, new] = [old, new]
        .map(|text| Vec::from_iter(text.lines().map(str::trim_end).filter(|it| !it.is_empty())));
    let deadline = Some(Instant::now() + COMPARING_TIME);
    let steps = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
    let place = |group: Vec<DiffOp>| {
        let side = |lines: &[&str], range: fn(&DiffOp) -> Range<usize>| {
            let changes = group.iter().filter(|step| step.tag() != DiffTag::Equal);
            let changed = changes.filter_map(|step| lines.get(range(step))).flatten();
            changed.map(|line| (*line).to_owned()).collect()
        };
        Place { removed: side(&old, DiffOp::old_range), added: side(&new, DiffOp::new_range) }
    };
    similar::group_diff_ops(steps, CONTEXT_LINES).into_iter().map(place).collect()
}

/// What `line` has before one of `removed`, unless that is only white space.
fn prefix<'l>(line: &'l str, removed: &HashSet<&str>) -> Option<&'l str> {
    let mut splits = (0..MAX_PREFIX_BYTES).filter_map(|at| line.split_at_checked(at));
    let (prefix, _) = splits.find(|(_, rest)| removed.contains(rest.trim_start()))?;
    Some(line.strip_suffix(line.strip_prefix(prefix)?.trim_start())?)
        .filter(|it| !it.trim().is_empty())
}
