//! Does at build time what the hook would otherwise do on every call.

mod linking;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let out_dir = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
    linking::link_statically(&out_dir)?;
    Ok(())
}
