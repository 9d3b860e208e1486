//! Variables as layers. Each becomes a line of TOML, and is read and checked as a file is.

use itertools::Itertools;
use tg_base::Machine;

use super::{Owner, Stack, Tier};
use crate::written::PolicyFile;

const PREFIX: &str = "TG_";
const SECTIONS: [&str; 3] = ["LIMITS__", "PACKS__", "RULES__"];

/// The variables of `machine` that are settings, by name: our own, and those of `older` tools.
pub(crate) fn settings<'m>(machine: &'m Machine, older: &[String]) -> Vec<(&'m str, &'m str)> {
    let is_own =
        |name: &str| name == "MODE" || SECTIONS.iter().any(|section| name.starts_with(section));
    let is_setting = |name: &str| {
        name.strip_prefix(PREFIX).is_some_and(is_own) || older.iter().any(|other| other == name)
    };
    machine.variables().filter(|(name, _)| is_setting(name)).sorted().collect()
}

impl Stack {
    pub(super) fn add_variables(&mut self, machine: &Machine) {
        for (name, value) in settings(machine, &[]) {
            let key = self.key_of(name.strip_prefix(PREFIX).unwrap_or(name));
            let text = format!("{key} = {}\n", toml::Value::from(value.trim().to_lowercase()));
            let layer =
                self.add_text(format!("${name}"), text, &Owner::new(Tier::Environment, None));
            self.tops.push(layer);
        }
    }

    fn key_of(&self, variable: &str) -> String {
        let variable = variable.to_lowercase();
        let Some((section, rest)) = variable.split_once("__") else { return variable };
        let (name, field) =
            rest.rsplit_once("__").map_or((rest, None), |(name, field)| (name, Some(field)));
        // A variable's name has neither dashes nor case, so it stands for the entry that it spells.
        let mut known = self.layers.iter().flat_map(|layer| names(&layer.file, section));
        let name = known
            .find(|known| known.replace('-', "_").eq_ignore_ascii_case(name))
            .map_or(name, String::as_str);
        let keys = [name].into_iter().chain(field).map(|key| toml::Value::from(key).to_string());
        format!("{section}.{}", keys.format("."))
    }
}

fn names<'f>(file: &'f PolicyFile, section: &str) -> Vec<&'f String> {
    match section {
        "limits" => file.limits.keys().collect(),
        "packs" => file.packs.keys().collect(),
        _ => file.rules.iter().flat_map(|(id, rule)| rule.aliases.iter().chain([id])).collect(),
    }
}
