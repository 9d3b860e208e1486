//! What a file defines, imports and refers to, in any language.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::Serialize;

use crate::text::Text;

/// What a definition is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Logic. What it defines is local.
    Function,
    /// Comes along with a symbol that uses it.
    Type,
    /// Only holds other definitions, as a module or an `impl` does.
    Scope,
    /// A constant or a variable.
    Value,
    /// Comes along with a method of its class that uses it.
    Field,
}

#[derive(Debug)]
pub struct Definition<'s> {
    pub kind: Kind,
    pub name: &'s str,
    pub name_at: usize,
    /// The type that it is declared for without being inside it, as a method is in Go.
    pub owner: Option<&'s str>,
    pub bytes: Range<usize>,
    /// Where its header ends.
    pub body: Option<usize>,
    /// Whether its last line only closes it.
    pub has_closer: bool,
}

#[derive(Debug)]
pub struct Reference<'s> {
    pub at: usize,
    pub name: &'s str,
    pub is_member: bool,
}

/// What a reader found, in any order. Of two definitions at one name, the earlier counts.
#[derive(Default)]
pub struct Found<'s> {
    pub definitions: Vec<Definition<'s>>,
    pub imports: Vec<Range<usize>>,
    pub groups: Vec<Range<usize>>,
    /// The names that imports give, and where.
    pub bindings: Vec<(usize, &'s str)>,
    /// Comments, decorators and attributes.
    pub attached: Vec<Range<usize>>,
    /// The lines on which the last two start.
    pub decorators: BTreeSet<usize>,
    pub references: Vec<Reference<'s>>,
    pub has_errors: bool,
}

impl Found<'_> {
    /// With the definitions that only `other` found.
    pub fn completed_by(mut self, other: Self) -> Self {
        let known: BTreeSet<_> = self.definitions.iter().map(|it| it.name).collect();
        let lost = other.definitions.into_iter().filter(|it| !known.contains(it.name));
        self.definitions.extend(lost.filter(|it| it.kind != Kind::Value && it.body.is_some()));
        self
    }
}

pub struct Structure<'s> {
    /// All the fields are in the order of the text, and an outer definition comes before its inner ones.
    pub found: Found<'s>,
    parents: Vec<Option<usize>>,
    /// The lines that hold nothing but a comment, a decorator or an attribute.
    attached: BTreeSet<usize>,
}

impl<'s> Structure<'s> {
    pub fn new(mut found: Found<'s>, text: &Text<'s>, comment: &str) -> Self {
        found.imports.sort_by_key(|import| import.start);
        found.attached.sort_by_key(|attached| attached.start);
        found.bindings.sort_unstable();
        found.references.sort_by_key(|reference| (reference.at, !reference.is_member));
        found.references.dedup_by_key(|reference| reference.at);
        // `const fs = require("fs")` is only an import.
        let mut taken: BTreeSet<_> = found.bindings.iter().map(|(at, _)| *at).collect();
        found.definitions.retain(|definition| taken.insert(definition.name_at));
        found.definitions.sort_by_key(|it| (it.bytes.start, usize::MAX - it.bytes.end));
        found.definitions.dedup_by(|a, b| a.kind == Kind::Scope && a.bytes == b.bytes);

        let (mut parents, mut open) = (Vec::new(), Vec::<(usize, &Range<usize>)>::new());
        for (index, Definition { bytes, .. }) in found.definitions.iter().enumerate() {
            while open.pop_if(|(_, outer)| outer.end < bytes.end || *outer == bytes).is_some() {}
            parents.push(open.last().map(|(outer, _)| *outer));
            open.push((index, bytes));
        }

        let stands_alone = |bytes: &&Range<usize>| {
            let lines = text.lines_of(bytes);
            let before = text.get(text.bytes_of(lines.start).start..bytes.start).trim_start();
            let line_end = text.bytes_of(lines.end - 1).end;
            let after = text.get(bytes.end..line_end).trim_start();
            let next =
                found.attached.binary_search_by_key(&(line_end - after.len()), |next| next.start);
            before.is_empty() && (after.is_empty() || after.starts_with(comment) || next.is_ok())
        };
        let attached = found.attached.iter().filter(stands_alone);
        let attached = attached.flat_map(|bytes| text.lines_of(bytes)).collect();
        Self { found, parents, attached }
    }

    pub fn definitions(&self) -> impl Iterator<Item = (usize, &Definition<'s>)> {
        self.found.definitions.iter().enumerate()
    }

    /// The definition at `index`, and then each that it is inside.
    pub fn lineage(&self, index: usize) -> impl Iterator<Item = (usize, &Definition<'s>)> {
        std::iter::successors(Some(index), |index| *self.parents.get(*index)?)
            .filter_map(|index| Some((index, self.found.definitions.get(index)?)))
    }

    /// The definitions inside the one at `index`, at any depth.
    pub fn inside(&self, index: usize) -> impl Iterator<Item = (usize, &Definition<'s>)> {
        let end = self.found.definitions.get(index).map_or(0, |outer| outer.bytes.end);
        let later = (index + 1..).zip(self.found.definitions.get(index + 1..).unwrap_or_default());
        later.take_while(move |(_, inner)| inner.bytes.start < end)
    }

    pub fn parent(&self, index: usize) -> Option<usize> {
        self.parents.get(index).copied().flatten()
    }

    /// The innermost definition that holds `byte`.
    pub fn around(&self, byte: usize) -> Option<usize> {
        let before = self.found.definitions.partition_point(|it| it.bytes.start <= byte);
        let (index, _) =
            self.lineage(before.checked_sub(1)?).find(|(_, it)| byte < it.bytes.end)?;
        Some(index)
    }

    pub fn references(&self, bytes: Range<usize>) -> &[Reference<'s>] {
        let before = |byte| self.found.references.partition_point(|it| it.at < byte);
        self.found.references.get(before(bytes.start)..before(bytes.end)).unwrap_or_default()
    }

    pub fn is_local(&self, index: usize) -> bool {
        self.lineage(index).skip(1).any(|(_, outer)| outer.kind == Kind::Function)
    }

    /// Its name after those of its owners, outermost first.
    pub fn path(&self, index: usize) -> Vec<&'s str> {
        let names = self.lineage(index).flat_map(|(_, it)| [Some(it.name), it.owner]);
        let mut path: Vec<_> = names.flatten().collect();
        path.reverse();
        path
    }

    pub fn is_attached(&self, line: usize) -> bool {
        self.attached.contains(&line)
    }

    /// The lines of `definition`, from the comments and decorators above it.
    pub fn lines(&self, definition: &Definition<'_>, text: &Text<'_>) -> Range<usize> {
        let lines = text.lines_of(&definition.bytes);
        let above = (0..lines.start).rev().take_while(|line| self.is_attached(*line));
        above.last().unwrap_or(lines.start)..lines.end
    }
}
