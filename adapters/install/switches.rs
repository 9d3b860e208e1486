//! The settings with which a harness skips a hook that is installed, or does not heed it.

use itertools::Itertools;
use serde_json::{Map, Value};
use tg_base::paths;
use tg_base::text::digest;

use super::health::Ailment;
use super::settings::document;
use super::site::{Installed, Site};
use crate::protocol::field::{Scope, expand};
use crate::protocol::requests::words;
use crate::protocol::table::install::{Hooks, Switch, Trust};
use crate::protocol::table::template::fill;

/// The code of a hook that waits for the user's review.
pub const UNTRUSTED: &str = "untrusted-hook";

/// All that keeps the `installed` hooks of `site` from doing their work.
pub fn examine(site: Site, hooks: &Hooks, installed: &[Installed]) -> Vec<Ailment> {
    let mut found = Vec::from_iter(hooks.switches.iter().flat_map(|it| switched_off(site, it)));
    found.extend(installed.iter().find_map(|hook| narrowed(site, hooks, hook)));
    if let Some(trust) = &hooks.trust {
        let records = site.resolve(&trust.file).and_then(|it| document(&it)).unwrap_or_default();
        let skipped = installed.iter().filter_map(|hook| unreviewed(site, trust, &records, hook));
        found.extend(skipped.min_by_key(|ailment| ailment.severity));
    }
    found
}

/// The places where `switch` is set.
pub fn switched_off(site: Site, switch: &Switch) -> Vec<Ailment> {
    let is_off = |value: &Value| Scope::new(value, site.setup.machine).holds(&switch.off);
    let ailment = |message| Ailment::problem("hooks-off", site.name, message, &switch.cure);
    if switch.files.is_empty() {
        let message = "A variable in this environment turns the harness's hooks off.";
        return Vec::from_iter(is_off(&Value::Null).then(|| ailment(message)));
    }
    let files = files_of(site, switch).into_iter().filter(|path| document(path).iter().any(is_off));
    files.map(|path| ailment("A setting turns the hook off.").in_file(&path)).collect()
}

fn files_of(site: Site, switch: &Switch) -> Vec<String> {
    let (machine, cwd) = (site.setup.machine, &site.setup.cwd);
    if let Some(moved) = switch.moved_by.as_ref().and_then(|name| machine.variable(name)) {
        return vec![machine.resolve(cwd, moved)];
    }
    // A harness that is started below the root, or in no repository, reads the files there.
    let here = |path: &String| (!path.starts_with(['$', '~', '{'])).then(|| paths::join(cwd, path));
    let places = switch.files.iter().flat_map(|path| [site.resolve(path), here(path)]).flatten();
    places.unique().flat_map(expand).collect()
}

fn narrowed(site: Site, hooks: &Hooks, hook: &Installed) -> Option<Ailment> {
    let (event, _) = hook.entry.as_ref().filter(|(event, _)| hooks.events.contains(event))?;
    let narrows = |(key, value): &(&String, &Value)| match value {
        Value::Null | Value::Bool(false) => false,
        Value::String(pattern) if ["", "*", ".*"].contains(&pattern.as_str()) => false,
        // A timeout in the wrong unit ends the hook before it answers.
        Value::Number(number) => {
            let ours = number_in(&hooks.entry.fill(&[]), key);
            number.as_f64().zip(ours).is_some_and(|(theirs, ours)| theirs * 10.0 < ours)
        }
        _ => hooks.narrowing_keys.contains(key),
    };
    let (key, value) = hook.keys.iter().find(narrows)?;
    let message = format!("The hook on {event} has `\"{key}\": {value}`, so it misses events.");
    let cure = format!("Remove `{key}` from that entry.");
    Some(Ailment::problem("narrowed-hook", site.name, message, cure).in_file(&hook.file))
}

/// The number under `key`, at any depth of `entry`.
fn number_in(entry: &Value, key: &str) -> Option<f64> {
    let objects = entry.as_object().into_iter().flat_map(Map::values);
    let mut inner = objects.chain(entry.as_array().into_iter().flatten());
    entry.get(key).and_then(Value::as_f64).or_else(|| inner.find_map(|it| number_in(it, key)))
}

fn unreviewed(site: Site, trust: &Trust, records: &Value, hook: &Installed) -> Option<Ailment> {
    let (event, index) = hook.entry.as_ref()?;
    let (name, index) = (words(event).replace(' ', "_"), index.to_string());
    let values =
        [("file", &*hook.file), ("event", &name), ("index", &index), ("command", &hook.text)];
    let (last, path) = trust.keys.split_last()?;
    let beside = path.iter().try_fold(records, |value, key| value.get(fill(key, &values)));
    let record = |key: &str| beside?.get(fill(key, &values));
    let mut reviewed = trust.digest.fill(&values);
    take_numbers(&mut reviewed, &hook.keys);
    let wanted = digest(&reviewed.to_string());
    let ailment = if trust.enabled.as_deref().and_then(record).is_some_and(|it| it == false) {
        let message = format!("The hook on {event} is switched off in the harness.");
        Ailment::problem("hooks-off", site.name, message, &trust.cure)
    } else if record(last).and_then(Value::as_str).is_some_and(|it| it.ends_with(&wanted)) {
        return None;
    } else if site.is_call(event) {
        let message = "The harness skips the hook until you have reviewed it.";
        Ailment::problem(UNTRUSTED, site.name, message, &trust.cure)
    } else {
        let message = format!("The harness skips the hook on {event} until you have reviewed it.");
        Ailment::problem(UNTRUSTED, site.name, message, &trust.cure).into_notice()
    };
    Some(ailment.in_file(&hook.file))
}

/// Gives each number in `value` the value that the user has tuned it to.
fn take_numbers(value: &mut Value, tuned: &Map<String, Value>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| take_numbers(item, tuned)),
        Value::Object(object) => object.iter_mut().for_each(|(key, item)| match tuned.get(key) {
            Some(number) if item.is_number() => *item = number.clone(),
            _ => take_numbers(item, tuned),
        }),
        _ => {}
    }
}
