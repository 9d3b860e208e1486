//! What the measuring commands need of this machine and its harnesses, and their reports.

pub mod audit;
pub mod mcp_cost;

mod past;

use anyhow::Context;
use tg_base::paths;
use tg_base::text::printable;

/// `path` as an absolute path without links.
pub fn resolved(path: &std::path::Path) -> anyhow::Result<String> {
    let shown = printable(&path.to_string_lossy());
    let real = path.canonicalize().with_context(|| format!("{shown} cannot be read"))?;
    let real = real.to_str().with_context(|| format!("the path of {shown} is not UTF-8"))?;
    Ok(paths::join("/", &paths::portable(real)))
}
