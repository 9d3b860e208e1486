//! Where each harness keeps its rules, memory, skills and logs.

use serde::Deserialize;
use tg_measure::context::layout::Layout;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    #[serde(rename = "version")]
    _version: u32,
    harnesses: Vec<Layout>,
}

pub fn all() -> anyhow::Result<Vec<Layout>> {
    Ok(toml::from_str::<Table>(include_str!("layouts.toml"))?.harnesses)
}
