//! Keeps what is generated from the tables in step with them: their schema, and the coverage table
//! in the manual.

use std::fs;

use tg_base::Machine;
use tg_policy::EventKind;

use super::catalogue::{Catalogue, WholeTable};
use crate::protocol::table::EventRow;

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

fn row(name: &str, table: &WholeTable) -> String {
    let moments = |has: fn(&EventRow) -> bool| {
        let mut words = Vec::new();
        for row in table.events.iter().filter(|row| has(row)) {
            let word = serde_json::to_value(row.is).unwrap().as_str().unwrap().to_owned();
            if !words.contains(&word) {
                words.push(word);
            }
        }
        if words.is_empty() { "no".to_owned() } else { words.join(", ") }
    };
    let call = table.events.iter().find(|row| row.is == EventKind::Call).unwrap();
    let cells = [
        format!("{} (`{name}`)", table.title),
        table
            .tried
            .as_ref()
            .map_or("documentation only".into(), |it| format!("**real client** {it}")),
        moments(|row| row.deny.is_some()),
        if call.ask.is_some() { "yes" } else { "`tg approve`" }.to_owned(),
        if call.approve.is_some() { "yes" } else { "no" }.to_owned(),
        moments(|row| row.note.is_some()),
        if call.warn.is_some() { "shown" } else { "stderr" }.to_owned(),
    ];
    format!("| {} |\n", cells.join(" | "))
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
    let page = read("docs/reference/harnesses.md");
    let (head, tail) = (page.split_once(START).unwrap().0, page.split_once(END).unwrap().1);
    let tables = Catalogue::load(&Machine::default()).tables;
    let hooked = tables.iter().filter(|(_, table)| table.is_hook_target());
    let rows: String = hooked.map(|(name, table)| row(name, table)).collect();
    let heading =
        "| Harness | Tested against | Refuses | Asks | Approves | Takes notes on | Warnings |";
    let rule = "|---".repeat(7);
    assert_current(
        "docs/reference/harnesses.md",
        &format!("{head}{START}\n{heading}\n{rule}|\n{rows}\n{END}{tail}"),
    );
}
