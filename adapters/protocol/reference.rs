//! Keeps what is generated from the tables in step with them: their schema, and the manual's
//! tables of what works where and of which files are written.

use std::fs;

use itertools::Itertools;
use tg_base::Machine;
use tg_policy::EventKind;

use super::catalogue::{Catalogue, WholeTable};
use crate::protocol::table::EventRow;
use crate::protocol::table::install::Install;

const START: &str = "<!-- Generated from adapters/harnesses/. -->\n";
const END: &str = "<!-- End of the generated table. -->";

fn path(file: &str) -> String {
    format!("{}/{file}", env!("CARGO_MANIFEST_DIR"))
}

fn read(file: &str) -> String {
    fs::read_to_string(path(file)).unwrap_or_default().replace("\r\n", "\n")
}

fn assert_current(file: &str, wanted: &str) {
    if std::env::var_os("TG_BLESS").is_some_and(|value| value == "1") {
        tg_base::file::overwrite(path(file), wanted.as_bytes()).unwrap();
    }
    let found = read(file);
    let diff = similar::TextDiff::from_lines(found.as_str(), wanted).unified_diff().to_string();
    assert!(found == wanted, "{file} is out of date; run `TG_BLESS=1 cargo test`\n{diff}");
}

fn schema() -> serde_json::Value {
    schemars::schema_for!(WholeTable).to_value()
}

/// Puts a table between the marks on `page`, with a row for each harness that has `cells`. Those
/// that have been tried come first.
fn assert_table_current(page: &str, heading: &[&str], cells: fn(&str, &WholeTable) -> Vec<String>) {
    let text = read(page);
    let (head, tail) = (text.split_once(START).unwrap().0, text.split_once(END).unwrap().1);
    let tables = Catalogue::load(&Machine::default()).tables;
    let tables = tables.iter().sorted_by_key(|(_, table)| table.tried.is_none());
    let rows = tables.map(|(name, table)| cells(name, table)).filter(|cells| !cells.is_empty());
    let rows: String = rows.map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    let (titles, rule) = (heading.join(" | "), "|---".repeat(heading.len()));
    assert_current(page, &format!("{head}{START}\n| {titles} |\n{rule}|\n{rows}\n{END}{tail}"));
}

fn coverage(name: &str, table: &WholeTable) -> Vec<String> {
    let moments = |has: fn(&EventRow) -> bool| {
        let kinds = table.events.iter().filter(|row| has(row)).map(|row| row.is);
        let words = kinds.map(|kind| serde_json::to_string(&kind).unwrap().replace('"', ""));
        Some(words.unique().join(", ")).filter(|it| !it.is_empty()).unwrap_or("no".to_owned())
    };
    let Some(call) = table.events.iter().find(|row| row.is == EventKind::Call) else {
        return Vec::new();
    };
    let yes_or = |holds: bool, otherwise: &str| if holds { "yes" } else { otherwise }.to_owned();
    vec![
        format!("{} (`{name}`)", table.title),
        table.tried.as_ref().map_or("**untried**".into(), |it| format!("real client {it}")),
        moments(|row| row.deny.is_some()),
        yes_or(call.ask.is_some(), "`tg approve`"),
        yes_or(call.approve.is_some(), "no"),
        yes_or(call.rewrite.is_some(), "no"),
        yes_or(table.events.iter().any(|row| row.replace.is_some()), "no"),
        moments(|row| row.note.is_some()),
        if call.warn.is_some() { "shown" } else { "stderr" }.to_owned(),
    ]
}

/// The first of `paths` that no variable moves, as the manual shows it.
fn shown<'a>(install: &Install, paths: impl IntoIterator<Item = &'a String>) -> String {
    let is_plain = |path: &&String| !path.starts_with('$');
    let home = install.home.iter().find(is_plain).map_or("", String::as_str);
    let path = paths.into_iter().find(is_plain);
    path.map_or("none".to_owned(), |path| format!("`{}`", path.replace("{home}", home)))
}

fn files(name: &str, table: &WholeTable) -> Vec<String> {
    let Some(install) = &table.install else { return Vec::new() };
    let file = |part: &str| install.files.iter().find(|file| file.text.contains(part));
    let (user, repo) = match (&install.through, &install.hooks, file("{plugin}")) {
        (Some(other), ..) => (format!("that of `{other}`"), format!("that of `{other}`")),
        (_, Some(hooks), _) => (shown(install, [&hooks.user]), shown(install, hooks.repo.last())),
        (.., Some(plugin)) => (shown(install, [&plugin.user]), shown(install, &plugin.repo)),
        _ => return Vec::new(),
    };
    let variables = install.home.iter().filter_map(|it| it.strip_prefix('$')?.split('/').next());
    vec![
        format!("`{name}`"),
        user,
        repo,
        shown(install, install.mcp.iter().flat_map(|mcp| &mcp.user)),
        ["scout", "skill"].iter().filter(|it| file(&format!("{{{it}}}")).is_some()).join(", "),
        variables.map(|variable| format!("`{variable}`")).join(", "),
    ]
}

#[test]
fn the_schema_is_current() {
    assert_current("schema/adapter.schema.json", &format!("{:#}\n", schema()));
}

#[test]
fn every_built_in_table_fits_the_schema() {
    let validator = jsonschema::validator_for(&schema()).unwrap();
    for (name, _) in Catalogue::load(&Machine::default()).tables {
        let table = toml::from_str(&read(&format!("adapters/harnesses/{name}.toml"))).unwrap();
        validator.validate(&table).unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}

#[test]
fn the_coverage_table_is_current() {
    let heading = [
        "Harness",
        "Tested against",
        "Refuses",
        "Asks",
        "Approves",
        "Rewrites",
        "Replaces results",
        "Takes notes on",
        "Warnings",
    ];
    assert_table_current("docs/reference/harnesses.md", &heading, coverage);
}

#[test]
fn the_table_of_installed_files_is_current() {
    let heading =
        ["Target", "Personal hook", "Repository hook", "MCP entry", "Helpers", "Folder moved by"];
    assert_table_current("docs/reference/installation.md", &heading, files);
}
