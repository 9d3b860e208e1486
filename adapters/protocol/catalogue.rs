//! Whole tables, for the commands that are in no hurry.

use std::collections::BTreeMap;

use tg_base::Machine;
use tg_measure::context::layout::Layout;
use tg_measure::mcp::Locations;

use super::table::{Table, check};
use super::tables::{self, SOURCES};
use super::transcripts::Format;

/// The words that `--target` takes besides the name of a harness.
const RESERVED: [&str; 4] = ["all", "git", "mcp", "repo"];

/// A table with every section read.
pub type WholeTable = Table<Locations, Layout, Format>;

/// Every harness that has a sound table.
pub struct Catalogue {
    /// Each table, by its name.
    pub tables: BTreeMap<String, WholeTable>,
    /// Each of the user's files that is not used, with the reason.
    pub problems: Vec<(String, String)>,
}

impl Catalogue {
    /// Reads the built-in tables, and lints the user's.
    pub fn load(machine: &Machine) -> Self {
        let read =
            |(name, text): &(&str, &str)| Some(((*name).to_owned(), toml::from_str(text).ok()?));
        let mut catalogue =
            Self { tables: SOURCES.iter().filter_map(read).collect(), problems: Vec::new() };
        let directory = tables::user_directory(machine).unwrap_or_default();
        for name in tables::user_names(machine) {
            let path = format!("{directory}/{name}.toml");
            match user_table(&name, &path) {
                Ok(table) => catalogue.add(name, table),
                Err(all) => catalogue
                    .problems
                    .extend(all.into_iter().map(|problem| (path.clone(), problem))),
            }
        }
        catalogue
    }

    /// A user may hook a harness that `tg` only measures, and then keeps what `tg` knows of it.
    fn add(&mut self, name: String, mut table: WholeTable) {
        if let Some(known) = self.tables.remove(&name) {
            table.servers = table.servers.or(known.servers);
            table.context = table.context.or(known.context);
            table.transcripts = table.transcripts.or(known.transcripts);
        }
        self.tables.insert(name, table);
    }

    /// Where each harness keeps its rules, memory, skills and logs, in the order of reports.
    pub fn into_layouts(self) -> Vec<Layout> {
        let named = |(name, table): (String, WholeTable)| {
            let layout = table.context?;
            let title = if layout.title.is_empty() { table.title } else { layout.title };
            Some(Layout { name, title, ..layout })
        };
        let mut layouts = Vec::from_iter(self.tables.into_iter().filter_map(named));
        layouts.sort_by_key(|layout| layout.rank.unwrap_or(u8::MAX));
        layouts
    }
}

fn user_table(name: &str, path: &str) -> Result<WholeTable, Vec<String>> {
    let problem = |text: String| Err(vec![text]);
    if tables::built_in().any(|harness| harness.name == name) {
        return problem(format!("`{name}` is built in, and a table cannot replace a built-in one"));
    }
    if !tables::is_valid_name(name) || RESERVED.contains(&name) {
        return problem(format!("`{name}` cannot name a harness; use letters, digits and `-`"));
    }
    check::read(&std::fs::read(path).map_err(|error| vec![error.to_string()])?, SOURCES)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The build checks only the sections that the hook needs.
    #[test]
    fn every_section_of_every_built_in_table_is_sound() {
        for (name, text) in SOURCES {
            let table: Result<WholeTable, _> = check::read(text.as_bytes(), SOURCES);
            assert_eq!(table.err(), None, "{name}");
        }
    }
}
