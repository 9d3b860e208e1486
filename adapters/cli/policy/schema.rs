//! `tg policy schema`.

use crate::cli::Exit;
use crate::render::output;

/// Print the JSON Schema of policy files
#[derive(clap::Args)]
pub struct Arguments {}

pub fn run() -> anyhow::Result<Exit> {
    output::json(&tg_policy::written::schema())?;
    Ok(Exit::Done)
}
