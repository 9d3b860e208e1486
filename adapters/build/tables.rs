//! Checks the built-in adapter tables and the older tools' commands, and packs them for the hook.

use std::error::Error;
use std::fs;
use std::path::Path;

use tg_policy::layers::Protected;

use crate::table::tools::Tool;
use crate::table::{Table, check, packed};

const TABLES: &str = "adapters/harnesses";
const FAMILIES: &str = "adapters/protocol/families.toml";
const OLDER_COMMANDS: &str = "adapters/cli/older/commands.toml";

#[derive(serde::Deserialize)]
struct Families {
    tools: Vec<Tool>,
}

/// Packs the tables that have events, and gives what all of them protect.
pub fn pack(out_dir: &Path) -> Result<Protected, Box<dyn Error>> {
    println!("cargo::rerun-if-changed={TABLES}");
    println!("cargo::rerun-if-changed={FAMILIES}");
    let mut paths = Vec::from_iter(tg_base::file::entries(TABLES.as_ref()));
    paths.sort();
    let (mut sources, mut images, mut protected) = (Vec::new(), Vec::new(), Protected::default());
    for path in &paths {
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        let Some(name) = file.strip_suffix(".toml") else { continue };
        let text = fs::read_to_string(path)?;
        let table: Table = check::read(text.as_bytes())
            .map_err(|problems| format!("{}: {}", path.display(), problems.join("; ")))?;
        if table.is_hook_target() {
            images.push((table.recognise.rank, packed::pack(name, &table)?));
        }
        let own = table.protect.unwrap_or_else(|| Protected::installed_by(&text));
        let own = own.with_moved_by(&text);
        protected.files.extend(own.files);
        protected.folders.extend(own.folders);
        sources.push((name.to_owned(), text));
    }
    images.sort_by_key(|(rank, _)| *rank);
    let image = Vec::from_iter(images.into_iter().flat_map(|(_, image)| image));
    fs::write(out_dir.join("harnesses.bin"), image)?;
    fs::write(out_dir.join("harnesses.rs"), format!("&{sources:?}"))?;

    let families: Families = toml::from_str(&fs::read_to_string(FAMILIES)?)?;
    let image = packed::pack_rows(&families.tools, |tool| tool.names.clone())?;
    fs::write(out_dir.join("families.bin"), image)?;
    Ok(protected)
}

pub fn pack_older_commands(out_dir: &Path) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={OLDER_COMMANDS}");
    let table: crate::older::Table = toml::from_str(&fs::read_to_string(OLDER_COMMANDS)?)?;
    Ok(fs::write(out_dir.join("older.bin"), postcard::to_stdvec(&table)?)?)
}
