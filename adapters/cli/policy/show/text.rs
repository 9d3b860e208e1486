//! The merged policy for people: a line for each rule, or one thing in full as TOML.

use serde_json::Value;
use tg_author::show::{Held, Named, Rule, Shown, Table};
use tg_author::{Setup, inline};
use tg_base::text::printable;
use tg_policy::facts::{Declaration, Type};
use tg_policy::{Fact, Mode};

use super::super::explain::{heading, layers};
use super::super::setup::short_place;
use crate::render::output::say;
use crate::render::page::figures::counted;
use crate::render::style::{DIM, HEADING, LITERAL, WARN, paint};

const LINE_WIDTH: usize = 100;

pub fn overview(shown: &Shown, setup: Setup<'_>) {
    say!("{}", paint(HEADING, "Layers"));
    layers(&shown.layers, &shown.waiting, setup);
    shown.warnings.iter().for_each(|warning| say!("  {} {warning}", paint(WARN, "warning:")));
    values("Settings", &shown.settings, setup);
    values("Limits", &shown.limits, setup);
    values("Lists", &shown.lists, setup);
    values("Teams", &shown.teams, setup);
    if !shown.marks.is_empty() {
        heading("Marks", "");
    }
    for mark in &shown.marks {
        let (id, place) = (paint(LITERAL, printable(&mark.id)), short_place(&mark.origin, setup));
        say!("  {id}  {}", paint(DIM, place));
    }
    let ids = shown.rules.iter().map(|rule| rule.table.id.chars().count());
    let width = ids.max().unwrap_or(0).min(40);
    for pack in shown.packs.iter().map(Some).chain([None]) {
        let is_member = |rule: &&Rule| match pack {
            Some(pack) => rule.table.text("pack") == Some(&pack.id),
            None => !shown.packs.iter().any(|pack| rule.table.text("pack") == Some(&pack.id)),
        };
        let mut rules = shown.rules.iter().filter(is_member).peekable();
        let Some(first) = rules.peek() else { continue };
        let title =
            pack.map_or("Rules outside any pack".to_owned(), |it| format!("Pack {}", it.id));
        let locked = pack.filter(|pack| is_locked(pack)).map_or("", |_| ", locked");
        heading(&printable(&title), &format!("{}{locked}", first.class));
        rules.for_each(|rule| rule_line(rule, width, setup));
    }
    if !shown.exceptions.is_empty() {
        heading("Exceptions", "");
    }
    for exception in &shown.exceptions {
        let lifted: Vec<_> = exception.texts("rule").chain(exception.texts("pack")).collect();
        let until =
            exception.text("expires").map(|day| format!(" until {day}")).unwrap_or_default();
        let what = format!("{until}: {}", exception.text("reason").unwrap_or("no reason"));
        let (lifted, place) =
            (printable(&lifted.join(", ")), short_place(&exception.origin, setup));
        say!("  {}{}  {}", paint(LITERAL, lifted), printable(&what), paint(DIM, place));
    }
}

fn is_locked(table: &Table) -> bool {
    table.keys.get("locked") == Some(&Value::Bool(true))
}

fn values(title: &str, values: &[Named], setup: Setup<'_>) {
    let text = |value: &Value| match value {
        Value::Array(entries) => counted(entries.len(), "item"),
        Value::String(text) => printable(text),
        other => other.to_string(),
    };
    let names = values.iter().map(|it| it.name.chars().count()).max().unwrap_or(0);
    let Some(width) = values.iter().map(|it| text(&it.value).chars().count()).max() else { return };
    heading(title, "");
    for Named { name, value, origins } in values {
        let (name, places) = (paint(LITERAL, printable(name)), places(origins, setup));
        say!("  {name:names$}  {:width$}  {}", text(value), paint(DIM, places));
    }
}

fn places(origins: &[String], setup: Setup<'_>) -> String {
    let places: Vec<_> = origins.iter().map(|origin| short_place(origin, setup)).collect();
    if places.is_empty() { "by default".to_owned() } else { places.join(", ") }
}

fn rule_line(
    Rule { table, effective_mode, mode_origin, held, .. }: &Rule,
    width: usize,
    setup: Setup<'_>,
) {
    let mut notes = vec![short_place(&table.origin, setup)];
    let tuned = table.tuned.iter().find(|(key, _)| *key != "mode").and_then(|(_, it)| it.as_str());
    notes.extend(tuned.map(|place| format!("tuned at {}", short_place(place, setup))));
    let lasts = table.keys.get("remember").and_then(|reach| reach.get("for")?.as_str());
    notes.extend(lasts.map(|lasts| format!("remembers for the {}", printable(lasts))));
    notes.extend(is_locked(table).then(|| "locked".to_owned()));
    let mode_origin = mode_origin.iter().filter(|_| *effective_mode != Mode::Block);
    notes.extend(mode_origin.map(|it| format!("{effective_mode} at {}", short_place(it, setup))));
    notes.extend(held.iter().map(|held| format!("but held by {}", held.by)));
    let decision = match (held, effective_mode) {
        (Some(held), _) => paint(WARN, held.decision.to_string()),
        (None, Mode::Off) => paint(DIM, "off".to_owned()),
        (None, _) => paint(anstyle::Style::new(), printable(table.text("decision").unwrap_or("?"))),
    };
    let id = paint(LITERAL, printable(&table.id));
    say!("  {id:width$}  {decision:5}  {}", paint(DIM, notes.join(", ")));
}

/// Prints as TOML, so that it can be copied into a policy.
pub fn in_full(shown: &Shown, setup: Setup<'_>) {
    let mut blocks = Vec::new();
    for (section, values) in
        [("limits", &shown.limits), ("lists", &shown.lists), ("teams", &shown.teams)]
    {
        blocks.extend(values.iter().map(|Named { name, value, origins }| {
            let header = format!("[{section}]{}", comment(&places(origins, setup)));
            format!("{header}\n{}", entry(&inline::key(name), value))
        }));
    }
    let header = |section, it: &Table| format!("[{section}.{}]", inline::key(&it.id));
    blocks.extend(shown.packs.iter().map(|it| table(&header("packs", it), it, setup)));
    blocks.extend(shown.marks.iter().map(|it| table(&header("marks", it), it, setup)));
    for Rule { table: rule, effective_mode, mode_origin, held, .. } in &shown.rules {
        let mut block = table(&header("rules", rule), rule, setup);
        if let Some(origin) = mode_origin.as_ref().filter(|_| !rule.keys.contains_key("mode")) {
            let remark =
                format!("# Its mode is {effective_mode}, from {}", short_place(origin, setup));
            block = format!("{block}\n{}", paint(DIM, remark));
        }
        if let Some(Held { decision, by }) = held {
            let remark = format!("# Because of {by}, an earlier version still answers {decision}.");
            block = format!("{block}\n{}", paint(WARN, remark));
        }
        blocks.push(block);
    }
    blocks.extend(shown.exceptions.iter().map(|it| table("[[exceptions]]", it, setup)));
    blocks.extend(shown.programs.iter().map(|it| table(&header("programs", it), it, setup)));
    say!("{}", blocks.join("\n\n"));
}

fn table(header: &str, table: &Table, setup: Setup<'_>) -> String {
    let place = |place: &str| comment(&short_place(place, setup));
    let mut lines = vec![format!("{}{}", paint(HEADING, printable(header)), place(&table.origin))];
    for (key, value) in &table.keys {
        let tuned = table.tuned.get(key).and_then(Value::as_str).map(place).unwrap_or_default();
        let (key, members) = (inline::key(key), value.as_object());
        match members.filter(|_| matches!(key.as_str(), "examples" | "subcommands")) {
            Some(members) => lines.extend(members.iter().map(|(member, value)| {
                entry(&format!("{key}.{}", inline::key(member)), value) + &tuned
            })),
            None => lines.push(entry(&key, value) + &tuned),
        }
    }
    lines.join("\n")
}

fn comment(text: &str) -> String {
    format!("  {}", paint(DIM, format!("# {text}")))
}

fn entry(key: &str, value: &Value) -> String {
    let text = |value| printable(&inline::toml(value));
    let (whole, shown) = (text(value), paint(LITERAL, printable(key)));
    match value.as_array().filter(|_| key.len() + whole.len() > LINE_WIDTH) {
        Some(items) => {
            let lines: Vec<_> = items.iter().map(|item| format!("  {},\n", text(item))).collect();
            format!("{shown} = [\n{}]", lines.concat())
        }
        None => format!("{shown} = {whole}"),
    }
}

pub fn facts() {
    let width = Fact::ALL.iter().map(|fact| fact.name().len()).max().unwrap_or(0);
    for fact in Fact::ALL.iter().map(|fact| fact.declaration()) {
        let kind = match (words_of(fact), fact.many) {
            ([], false) => type_of(fact).to_owned(),
            ([], true) => format!("{}, several", type_of(fact)),
            (words, _) => words.join(" | "),
        };
        let on: Vec<_> = fact.on.iter().map(|on| on.word()).collect();
        let on = match on.len() {
            all if all == tg_policy::On::ALL.len() => "everything".to_owned(),
            _ if fact.on == Fact::Via.declaration().on => "every action".to_owned(),
            _ => on.join(", "),
        };
        say!("{:width$}  {}", paint(LITERAL, fact.name), fact.doc);
        say!("{:width$}  {}", "", paint(DIM, format!("{kind} · on {on}")));
    }
}

/// The name of a fact's type.
pub fn type_of(fact: &Declaration) -> &'static str {
    match fact.kind {
        Type::Bool => "boolean",
        Type::Number => "number",
        Type::Size => "size",
        Type::Text => "text",
        Type::Name => "name",
        Type::Word(_) => "word",
        Type::Path => "path",
        Type::Any => "any",
    }
}

/// The words that a fact may be, if they are fixed.
pub fn words_of(fact: &Declaration) -> &'static [&'static str] {
    if let Type::Word(words) = fact.kind { words } else { &[] }
}
