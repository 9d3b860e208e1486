//! Finds the definitions that a symbol names, or the names that it is near.

use std::collections::BTreeSet;

use crate::Source;

const MAX_NEAR: usize = 3;
const MIN_LIKENESS: f64 = 0.5;

/// `symbol` is a name, a path such as `Class.method` or `Type::new`, or the number of a line.
pub fn definitions(source: &Source<'_>, symbol: &str) -> Vec<usize> {
    let Source { structure, text, .. } = source;
    if let Ok(number @ 1..) = symbol.parse::<usize>() {
        let holding = structure.definitions().filter(|(index, definition)| {
            structure.lines(definition, text).contains(&(number - 1)) && !structure.is_local(*index)
        });
        return holding.last().map(|(index, _)| index).into_iter().collect();
    }
    let wanted = segments(symbol);
    let rank = |index: usize, name: &str| {
        let is_named = name == symbol || Some(&name.trim_start_matches('#')) == wanted.last();
        let path = Some(index).filter(|_| is_named).map(|index| structure.path(index))?;
        let path: Vec<_> = path.iter().map(|name| name.trim_start_matches('#')).collect();
        (name == symbol || path.ends_with(&wanted))
            .then(|| (structure.is_local(index), path.len() != wanted.len()))
    };
    // A full path beats the end of one, and a local definition counts only if there is no other.
    let ranked =
        structure.definitions().filter_map(|(index, it)| Some((rank(index, it.name)?, index)));
    let ranked: Vec<_> = ranked.collect();
    let best = ranked.iter().map(|(rank, _)| *rank).min();
    ranked.into_iter().filter(|(rank, _)| Some(*rank) == best).map(|(_, index)| index).collect()
}

pub fn near(source: &Source<'_>, symbol: &str) -> Vec<String> {
    const MAX_NAME_BYTES: usize = 200;
    let structure = &source.structure;
    let wanted = segments(symbol).last().map(|name| name.to_lowercase()).unwrap_or_default();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let is_part =
            name.len().min(wanted.len()) >= 3 && (name.contains(&wanted) || wanted.contains(&name));
        let least = if is_part { MIN_LIKENESS } else { 0.0 };
        strsim::normalized_damerau_levenshtein(&name, &wanted).max(least)
    };
    let mut near: Vec<_> = structure
        .definitions()
        .filter(|(index, it)| {
            it.name.len().max(wanted.len()) <= MAX_NAME_BYTES && !structure.is_local(*index)
        })
        .map(|(index, definition)| (likeness(definition.name), index))
        .filter(|(likeness, _)| *likeness >= MIN_LIKENESS)
        .collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut seen = BTreeSet::new();
    let names = near.into_iter().map(|(_, index)| source.full_name(index));
    names.filter(|name| seen.insert(name.clone())).take(MAX_NEAR).collect()
}

fn segments(symbol: &str) -> Vec<&str> {
    let segments = symbol.split(['.', ':', '#']).map(|it| it.trim_matches(['(', ')', '*', ' ']));
    segments.filter(|segment| !segment.is_empty()).collect()
}

impl Source<'_> {
    /// The path of the definition at `index`, as it may be shown: a test's title can hold a secret.
    pub(crate) fn full_name(&self, index: usize) -> String {
        let names = self.structure.lineage(index).map(|(_, it)| {
            let quotes = self.text.get(it.name_at..it.bytes.end).find(it.name).unwrap_or(0);
            let name = self.text.shown(it.name_at + quotes..it.name_at + quotes + it.name.len());
            it.owner.map_or_else(|| name.clone(), |owner| format!("{owner}.{name}"))
        });
        let mut names: Vec<_> = names.collect();
        names.reverse();
        names.join(".")
    }
}
