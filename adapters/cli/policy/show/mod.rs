//! `tg policy show`: the merged policy, and where each setting comes from.

mod text;

use anyhow::bail;
use serde_json::json;
use tg_author::show::Shown;
use tg_base::Machine;
use tg_base::text::printable;
use tg_policy::Fact;
use tg_policy::problem::suggest;

use super::setup::setup;
use crate::cli::{Exit, here};
use crate::render::output;

const EXAMPLES: &str = "\
Examples:
  tg policy show
  tg policy show git
  tg policy show --facts";

/// Show the policy in force here, and where each setting comes from
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A rule, pack, list, limit or program to show in full
    name: Option<String>,
    /// List the facts that rules can test
    #[arg(long, conflicts_with = "name")]
    facts: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    if arguments.facts {
        return facts(arguments.json);
    }
    let directory = here()?;
    let setup = setup(&directory, machine);
    let mut shown = Shown::in_force(setup, arguments.name.is_some());
    if let Some(name) = &arguments.name {
        let help = suggest(name, shown.names(), "`tg policy show` lists what there is");
        shown.narrow(name);
        if shown.names().next().is_none() {
            bail!("there is no rule, pack, list, limit or program `{}`; {help}", printable(name));
        }
    }
    match (arguments.json, &arguments.name) {
        (true, _) => output::json(&shown)?,
        (false, Some(_)) => text::in_full(&shown, setup),
        (false, None) => text::overview(&shown, setup),
    }
    Ok(Exit::Done)
}

fn facts(as_json: bool) -> anyhow::Result<Exit> {
    if as_json {
        let facts = Fact::ALL.iter().map(|fact| fact.declaration()).map(|it| {
            json!({
                "name": it.name, "type": text::type_of(it), "values": text::words_of(it),
                "many": it.many, "on": it.on, "description": it.doc,
            })
        });
        output::json(&json!({ "version": 1, "facts": facts.collect::<Vec<_>>() }))?;
    } else {
        text::facts();
    }
    Ok(Exit::Done)
}
