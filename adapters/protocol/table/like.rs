//! Fills a table in from the built-in one that it is `like`.
//!
//! An event takes only the keys that it names in `shares`. Harnesses copy each other's words without
//! all of their effects, so an answer that is added to one table must not reach another unseen.

use toml::{Table, Value};

/// The table `text`, with what it takes from the one that is called `name`.
pub fn filled_in(text: &str, name: &str, built_in: &[(&str, &str)]) -> Result<String, String> {
    let parse = |text: &str| text.parse::<Table>().map_err(|error| error.message().to_owned());
    let base = built_in.iter().find(|(it, _)| *it == name);
    let base = parse(base.ok_or(format!("`like` names `{name}`, which is not built in"))?.1)?;
    if base.contains_key("like") {
        return Err(format!("`like` names `{name}`, which is itself like another"));
    }
    let mut own = parse(text)?;
    fill_in(&mut own, &base).map(|()| own.to_string())
}

/// Adds what `own` takes from `base`: the fields that it lacks, the tools after its own, and the keys
/// that each event shares. With no events of its own, it takes all.
fn fill_in(own: &mut Table, base: &Table) -> Result<(), String> {
    if let Some(Value::Table(fields)) = base.get("fields") {
        let mut fields = fields.clone();
        fields.extend(own.get("fields").and_then(Value::as_table).cloned().unwrap_or_default());
        own.insert("fields".to_owned(), fields.into());
    }
    let tools = [array(own, "tools"), array(base, "tools")].concat();
    own.insert("tools".to_owned(), tools.into());

    let events = own.entry("events").or_insert_with(|| array(base, "events").to_vec().into());
    let events = events.as_array_mut().into_iter().flatten().filter_map(Value::as_table_mut);
    for event in events {
        let name = array(event, "names").first().cloned().unwrap_or_else(|| "".into());
        let namesakes = array(base, "events").iter().filter_map(Value::as_table);
        let namesakes = namesakes.filter(|row| array(row, "names").contains(&name));
        let shares = event.remove("shares");
        for key in shares.iter().filter_map(Value::as_array).flatten().filter_map(Value::as_str) {
            let value = namesakes.clone().find_map(|row| row.get(key));
            let lacking = || format!("event {name} shares `{key}`, which the other table lacks");
            event.insert(key.to_owned(), value.ok_or_else(lacking)?.clone());
        }
    }
    Ok(())
}

fn array<'t>(table: &'t Table, key: &str) -> &'t [Value] {
    table.get(key).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}
