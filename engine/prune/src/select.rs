//! Chooses the lines that some definitions need.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::Source;
use crate::structure::{Definition, Kind, Structure};
use crate::text::Text;

/// The lines of `targets` and of the headers around them, then of the types and fields that those
/// lines use, and so on, and last of the imports that any of them use.
pub fn lines(source: &Source<'_>, targets: &[usize]) -> BTreeSet<usize> {
    let mut selection = Selection {
        text: &source.text,
        structure: &source.structure,
        kept: BTreeSet::new(),
        unread: Vec::new(),
        framed: BTreeSet::new(),
        names: BTreeSet::new(),
        members: BTreeSet::new(),
    };
    for (index, target) in targets.iter().filter_map(|it| source.structure.lineage(*it).next()) {
        selection.frame(index);
        selection.keep(source.structure.lines(target, &source.text));
    }
    selection.follow_references();
    selection.keep_imports();
    selection.keep_brackets();
    selection.kept
}

struct Selection<'a, 's> {
    text: &'a Text<'s>,
    structure: &'a Structure<'s>,
    kept: BTreeSet<usize>,
    /// Kept lines whose references are yet to be followed.
    unread: Vec<usize>,
    /// The definitions whose first and last lines are kept.
    framed: BTreeSet<usize>,
    names: BTreeSet<&'s str>,
    members: BTreeSet<&'s str>,
}

impl Selection<'_, '_> {
    fn keep(&mut self, lines: Range<usize>) {
        self.unread.extend(lines.filter(|line| self.kept.insert(*line)));
    }

    /// Keeps the header and the closing line of a definition and of each that it is inside.
    fn frame(&mut self, index: usize) {
        for (index, definition) in self.structure.lineage(index) {
            if !self.framed.insert(index) {
                break;
            }
            let lines = self.structure.lines(definition, self.text);
            let first = self.text.line_at(definition.bytes.start);
            let decorator = self.structure.found.decorators.range(lines.start..first).next();
            let header_end = self.text.line_at(definition.body.unwrap_or(definition.name_at));
            self.keep(*decorator.unwrap_or(&first)..header_end + 1);
            if definition.has_closer {
                self.keep(lines.end - 1..lines.end);
            }
        }
    }

    fn follow_references(&mut self) {
        let structure = self.structure;
        // A class around a target is not brought in whole by its own name, but its fields come singly.
        let around_targets = self.framed.clone();
        let is_own = |index| structure.parent(index).is_some_and(|it| around_targets.contains(&it));
        let mut waiting = BTreeMap::<_, Vec<_>>::new();
        for (index, definition) in structure.definitions() {
            let may_follow = match definition.kind {
                Kind::Type => is_own(index) || !structure.is_local(index),
                Kind::Field => is_own(index),
                _ => false,
            };
            if may_follow && !around_targets.contains(&index) {
                waiting.entry(definition.name).or_default().push((index, definition));
            }
        }
        while !self.unread.is_empty() {
            // All of a round's names are noted first, since they decide which methods a type shows.
            let lines = std::mem::take(&mut self.unread).into_iter();
            let references: Vec<_> =
                lines.flat_map(|it| structure.references(self.text.bytes_of(it))).collect();
            for reference in &references {
                let seen = if reference.is_member { &mut self.members } else { &mut self.names };
                seen.insert(reference.name);
            }
            for reference in references {
                let Some(named) = waiting.get_mut(reference.name) else { continue };
                // `fmt::Result` is not this file's `Result`, but `shapes.Circle` may be in a scope here.
                let is_meant =
                    |it: &mut (usize, _)| !reference.is_member || structure.parent(it.0).is_some();
                let used: Vec<_> = named.extract_if(.., is_meant).collect();
                used.into_iter().for_each(|(index, definition)| self.keep_shape(index, definition));
            }
        }
    }

    /// Keeps a type without its logic: a method only as a signature, and only if a target calls it.
    fn keep_shape(&mut self, index: usize, definition: &Definition<'_>) {
        self.frame(index);
        let lines = self.structure.lines(definition, self.text);
        let mut from = lines.start;
        for (inner, method) in self.structure.inside(index) {
            let skipped = self.structure.lines(method, self.text);
            if method.kind == Kind::Function && method.body.is_some() && skipped.end > from {
                self.keep(from..skipped.start);
                from = skipped.end;
                if self.members.contains(method.name) {
                    self.frame(inner);
                }
            }
        }
        self.keep(from..lines.end);
    }

    fn keep_imports(&mut self) {
        let found = &self.structure.found;
        for import in &found.imports {
            let first = found.bindings.partition_point(|(at, _)| *at < import.start);
            let bound = found.bindings.iter().skip(first).take_while(|(at, _)| *at < import.end);
            let mut bound = bound.map(|(_, name)| name).peekable();
            let is_used = bound.peek().is_none() || bound.any(|name| self.names.contains(name));
            let is_seen =
                self.structure.around(import.start).is_none_or(|it| self.framed.contains(&it));
            if is_used && is_seen {
                self.kept.extend(self.text.lines_of(import));
            }
        }
    }

    fn keep_brackets(&mut self) {
        for group in self.structure.found.groups.iter().map(|group| self.text.lines_of(group)) {
            if self.kept.range(group.clone()).next().is_some() {
                self.kept.extend([group.start, group.end - 1]);
            }
        }
    }
}
