//! `tg policy schema`.

use crate::cli::Outcome;
use crate::render::output;

/// Print the JSON Schema of policy files
#[derive(clap::Args)]
pub struct Arguments {}

pub fn run() -> anyhow::Result<Outcome> {
    output::json(&tg_policy::written::schema())?;
    Ok(Outcome::Done)
}
