//! Compiles the built-in packs into the image that `tg` embeds.

use std::error::Error;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use tg_base::Machine;
use tg_policy::Stack;
use tg_policy::compile::compile_builtin_for;
use tg_policy::layers::Protected;

/// Packs come before program tables, and each folder is read by name. That fixes the order of rules.
const FOLDERS: [&str; 3] = ["", "programs", "logs"];
/// Of two rules that ask, the earlier speaks. So the pack that names the gravest cause comes first,
/// and the one that asks about whatever leaves the machine comes last.
const FIRST: &str = "self-protection.toml";
const LAST: &str = "outbound.toml";

pub fn compile(out_dir: &Path, protected: &Protected) -> Result<(), Box<dyn Error>> {
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("policies");
    println!("cargo::rerun-if-changed=policies");
    let mut files = Vec::new();
    for folder in FOLDERS {
        let names =
            fs::read_dir(root.join(folder))?.map(|entry| entry.map(|entry| entry.file_name()));
        let mut names = names.collect::<Result<Vec<_>, _>>()?;
        names.sort_by_key(|name| (name != FIRST, name == LAST, name.clone()));
        for name in
            names.iter().filter_map(|name| name.to_str()).filter(|name| name.ends_with(".toml"))
        {
            let name = format!("{folder}/{name}").trim_start_matches('/').to_owned();
            let text = fs::read_to_string(root.join(&name))?.replace("\r\n", "\n");
            files.push((name, with_lists(text, protected)));
        }
    }
    let files: Vec<_> = files.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();

    // This program holds the compiler, so its bytes tell one build's caches from another's.
    let mut build = DefaultHasher::new();
    (fs::read(env::current_exe()?)?, &files).hash(&mut build);
    let stack = Stack::load(&files, &Machine::default(), &[]);
    let ignores_case = ["windows", "macos"].contains(&env::var("CARGO_CFG_TARGET_OS")?.as_str());
    let compiled = compile_builtin_for(&stack, build.finish(), ignores_case);
    for problem in &compiled.problems {
        println!(
            "cargo::error={}: {} ({})",
            stack.locate(&problem.origin),
            problem.message,
            problem.help
        );
    }
    fs::write(out_dir.join("builtin.image"), compiled.image)?;

    let mut table = String::new();
    files.iter().try_for_each(|file| writeln!(table, "{file:?},"))?;
    Ok(fs::write(out_dir.join("builtin_files.rs"), format!("&[{table}]"))?)
}

/// `text` with the lists that the harnesses' tables give filled in. Each stays on its line.
fn with_lists(text: String, protected: &Protected) -> String {
    protected.lists().into_iter().fold(text, |text, (name, entries)| {
        let entries = serde_json::Value::from(entries);
        text.replace(&format!("\n{name} = []\n"), &format!("\n{name} = {entries}\n"))
    })
}
