//! Checks the built-in adapter tables and the older tools' commands, and packs them for the hook.

use std::error::Error;
use std::fs;
use std::path::Path;

use tg_policy::layers::Protected;

use crate::table::tools::Tool;
use crate::table::{Table, check, like, packed};

const TABLES: &str = "adapters/harnesses";
const SCRIPTS: &str = "adapters/install/files";
const FAMILIES: &str = "adapters/protocol/families.toml";
const OLDER_COMMANDS: &str = "adapters/cli/older/commands.toml";

#[derive(serde::Deserialize)]
struct Families {
    tools: Vec<Tool>,
}

/// Packs the tables that have events and their plugins' scripts, and gives what all of them protect.
pub fn pack(out_dir: &Path) -> Result<Protected, Box<dyn Error>> {
    println!("cargo::rerun-if-changed={TABLES}");
    println!("cargo::rerun-if-changed={FAMILIES}");
    println!("cargo::rerun-if-changed={SCRIPTS}");
    let mut texts = Vec::new();
    for path in tg_base::file::entries(TABLES.as_ref()) {
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some(name) = file.strip_suffix(".toml") {
            texts.push((name.to_owned(), fs::read_to_string(&path)?));
        }
    }
    texts.sort();
    let sources = Vec::from_iter(texts.iter().map(|(name, text)| (name.as_str(), text.as_str())));

    let (mut whole, mut hooked, mut protected) = (Vec::new(), Vec::new(), Protected::default());
    for (name, text) in &sources {
        let table: Table = check::read(text.as_bytes(), &sources)
            .map_err(|problems| format!("{TABLES}/{name}.toml: {}", problems.join("; ")))?;
        let filled = table.like.as_ref().map(|other| like::filled_in(text, other, &sources));
        whole.push((*name, filled.transpose()?.unwrap_or_else(|| (*text).to_owned())));
        if table.is_hook_target() {
            hooked.push((table.recognise.rank, *name, packed::pack(name, &table)?));
        }
        let own = table.protect.unwrap_or_else(|| Protected::installed_by(text));
        let own = own.with_moved_by(text);
        protected.files.extend(own.files);
        protected.folders.extend(own.folders);
    }
    fs::write(out_dir.join("harnesses.rs"), format!("&{whole:?}"))?;
    hooked.sort();
    let script = |name| Some((name, fs::read_to_string(format!("{SCRIPTS}/{name}.js")).ok()?));
    let scripts = Vec::from_iter(hooked.iter().filter_map(|(_, name, _)| script(*name)));
    fs::write(out_dir.join("scripts.rs"), format!("&{scripts:?}"))?;
    let image = Vec::from_iter(hooked.into_iter().flat_map(|(.., image)| image));
    fs::write(out_dir.join("harnesses.bin"), image)?;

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
