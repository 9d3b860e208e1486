//! Whole tables, for the commands that are in no hurry.

use tg_base::Machine;

use crate::protocol::table::{Table, check};
use crate::protocol::tables;

const SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/harnesses.rs"));

/// Every harness that has a sound table.
pub struct Catalogue {
    /// Each name and table, sorted by name.
    pub tables: Vec<(String, Table)>,
    /// Each of the user's files that is not used, with the reason.
    pub problems: Vec<(String, String)>,
}

impl Catalogue {
    /// Reads the built-in tables, and lints the user's.
    pub fn load(machine: &Machine) -> Self {
        let read = |(name, text): &(&str, &str)| {
            Some(((*name).to_owned(), check::read(text.as_bytes()).ok()?))
        };
        let mut catalogue =
            Self { tables: SOURCES.iter().filter_map(read).collect(), problems: Vec::new() };
        let directory = tables::user_directory(machine).unwrap_or_default();
        for name in tables::user_names(machine) {
            let path = format!("{directory}/{name}.toml");
            match user_table(&name, &path) {
                Ok(table) => catalogue.tables.push((name, table)),
                Err(all) => catalogue.problems.extend(all.into_iter().map(|it| (path.clone(), it))),
            }
        }
        catalogue.tables.sort_by(|(one, _), (other, _)| one.cmp(other));
        catalogue
    }
}

fn user_table(name: &str, path: &str) -> Result<Table, Vec<String>> {
    let problem = |text: String| Err(vec![text]);
    if SOURCES.iter().any(|(built_in, _)| *built_in == name) {
        return problem(format!("`{name}` is built in, and a table cannot replace a built-in one"));
    }
    if !tables::is_valid_name(name) || super::Target::RESERVED.contains(&name) {
        return problem(format!("`{name}` cannot name a harness; use letters, digits and `-`"));
    }
    check::read(&std::fs::read(path).map_err(|error| vec![error.to_string()])?)
}
