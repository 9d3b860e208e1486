//! Checks the built-in adapter tables and the older tools' commands, and packs them for the hook.

use std::error::Error;
use std::fs;
use std::path::Path;

use crate::table::tools::Tool;
use crate::table::{check, packed};

const TABLES: &str = "adapters/harnesses";
const FAMILIES: &str = "adapters/protocol/families.toml";
const OLDER_COMMANDS: &str = "adapters/cli/older/commands.toml";

#[derive(serde::Deserialize)]
struct Families {
    tools: Vec<Tool>,
}

pub fn pack(out_dir: &Path) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={TABLES}");
    println!("cargo::rerun-if-changed={FAMILIES}");
    let mut tables = Vec::new();
    for entry in fs::read_dir(TABLES)? {
        let path = entry?.path();
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        let Some(name) = file.strip_suffix(".toml") else { continue };
        let text = fs::read_to_string(&path)?;
        let table = check::read(text.as_bytes())
            .map_err(|problems| format!("{}: {}", path.display(), problems.join("; ")))?;
        tables.push((table.recognise.rank, name.to_owned(), packed::pack(name, &table)?, text));
    }
    tables.sort();
    let images: Vec<_> = tables.iter().map(|(_, _, image, _)| image.as_slice()).collect();
    fs::write(out_dir.join("harnesses.bin"), images.concat())?;
    let sources: Vec<_> = tables.iter().map(|(_, name, _, text)| (name, text)).collect();
    fs::write(out_dir.join("harnesses.rs"), format!("&{sources:?}"))?;

    let families: Families = toml::from_str(&fs::read_to_string(FAMILIES)?)?;
    let image = packed::pack_rows(&families.tools, |tool| tool.names.clone())?;
    Ok(fs::write(out_dir.join("families.bin"), image)?)
}

pub fn pack_older_commands(out_dir: &Path) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={OLDER_COMMANDS}");
    let table: crate::older::Table = toml::from_str(&fs::read_to_string(OLDER_COMMANDS)?)?;
    Ok(fs::write(out_dir.join("older.bin"), postcard::to_stdvec(&table)?)?)
}
