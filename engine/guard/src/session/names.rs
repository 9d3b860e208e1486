//! The files that a diff or a search names, which a cut of it must name too.

use indexmap::IndexSet;
use regex_automata::meta::Regex;

/// A name is at the start of its line. Looking further would only cost time.
const MAX_LINE_BYTES: usize = 1024;

/// The first group of the first of `patterns` that each line of `text` matches, once each and in
/// order. A pattern without a group marks lines that name no file.
pub fn find<'t>(text: &'t str, patterns: &[&str]) -> IndexSet<&'t str> {
    let Ok(regex) = Regex::new_many(patterns) else { return IndexSet::new() };
    let mut groups = regex.create_captures();
    let name = |line: &'t str| {
        let line = line.get(..line.floor_char_boundary(MAX_LINE_BYTES))?;
        regex.is_match(line).then(|| regex.captures(line, &mut groups))?;
        line.get(groups.get_group(1)?.range())
    };
    text.lines().filter_map(name).collect()
}

/// The lines that list `names`, which are none if there is no name.
pub fn listed<'n>(names: impl IntoIterator<Item = &'n &'n str>) -> String {
    let list: String = names.into_iter().flat_map(|name| [*name, "\n"]).collect();
    if list.is_empty() { list } else { format!("[… files in the part omitted …]\n{list}") }
}
