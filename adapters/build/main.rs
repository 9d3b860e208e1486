//! Does at build time what the hook would otherwise do on every call.
#![allow(clippy::disallowed_methods, reason = "a build writes only into its own folder")]
#![expect(clippy::print_stdout, reason = "a build script talks to cargo by printing")]

mod linking;
#[path = "../cli/older/table.rs"]
mod older;
mod packs;
#[path = "../protocol/table/mod.rs"]
#[expect(dead_code, reason = "the build packs tables, and only the binary reads them")]
mod table;
mod tables;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let out_dir = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
    linking::link_statically(&out_dir)?;
    linking::widen_stack();
    let protected = tables::pack(&out_dir)?;
    packs::compile(&out_dir, &protected)?;
    tables::pack_older_commands(&out_dir)?;
    Ok(())
}
