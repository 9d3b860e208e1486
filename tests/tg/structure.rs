//! The shape of the source: imports run one way, and one place starts git.
//!
//! Cargo rules out a circle between crates, and clippy keeps the writing of files in one place.
#![expect(clippy::unwrap_used, reason = "a source that cannot be read should fail its test")]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex_automata::meta::Regex;

/// Each top-level module of a crate, and those that it imports.
type Imports = BTreeMap<String, BTreeSet<String>>;

/// Each adapter, and those that it may import besides `builtin`.
const ADAPTERS: [(&str, &[&str]); 8] = [
    ("builtin", &[]),
    ("cli", &["git_hook", "hook", "install", "mcp", "protocol", "render"]),
    ("git_hook", &["protocol", "render"]),
    ("hook", &["protocol"]),
    ("install", &["protocol", "render"]),
    ("mcp", &["install", "protocol", "render"]),
    ("protocol", &[]),
    ("render", &[]),
];

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Each Rust file at or below `path`, and its code without comments and unit tests.
pub fn sources(path: &Path) -> Vec<(PathBuf, String)> {
    if path.is_dir() {
        return entries(path).iter().flat_map(|entry| sources(entry)).collect();
    }
    let is_rust = path.extension().is_some_and(|ending| ending == "rs");
    let text = is_rust.then(|| fs::read_to_string(path).unwrap());
    Vec::from_iter(text.map(|text| {
        let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let code: Vec<_> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
        (path.to_owned(), code.join("\n"))
    }))
}

/// The folder of each crate's `lib.rs`.
pub fn crates() -> Vec<PathBuf> {
    let engine = entries("engine".as_ref()).into_iter().map(|folder| folder.join("src"));
    engine.chain(["adapters".into()]).collect()
}

/// The first group of each match of `pattern`.
fn groups<'t>(pattern: &Regex, text: &'t str) -> Vec<&'t str> {
    pattern.captures_iter(text).filter_map(|found| text.get(found.get_group(1)?.range())).collect()
}

fn imports(folder: &Path) -> Imports {
    let [declared, exported, rooted, above] = [
        r"mod (\w+);",
        r"use (?:self::|crate::)?([^;]+);",
        r"crate::(\w+|\{[^;]+)",
        r"super::(\w+|\{[^;]+)",
    ]
    .map(|pattern| Regex::new(pattern).unwrap());
    let words = |text: &str| -> Vec<String> {
        let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
    };
    let (_, root) = sources(&folder.join("lib.rs")).remove(0);
    let modules = groups(&declared, &root);
    // `crate::Call` is an import of the module that the root takes `Call` from.
    let mut homes = BTreeMap::new();
    for path in groups(&exported, &root).into_iter().map(words) {
        let home = modules.iter().find(|module| path.first().is_some_and(|first| first == *module));
        homes.extend(path.into_iter().filter_map(|name| Some((name, *home?))));
    }
    homes.extend(modules.iter().map(|module| ((*module).to_owned(), *module)));

    let mut all = Imports::new();
    for (path, code) in sources(folder) {
        let inner = path.strip_prefix(folder).unwrap().with_extension("");
        let inner = inner.to_str().unwrap().trim_end_matches("/mod");
        let module = inner.split('/').next().unwrap();
        let mut paths = groups(&rooted, &code);
        paths.extend(groups(&above, &code).into_iter().filter(|_| inner == module));
        let named = paths.into_iter().flat_map(words).filter_map(|name| homes.get(&name));
        let others = named.filter(|other| **other != module).map(|other| (*other).to_owned());
        if modules.contains(&module) {
            all.entry(module.to_owned()).or_default().extend(others);
        }
    }
    all
}

/// What is left once every module that imports nothing, or that nothing imports, is taken away.
fn circles(mut imports: Imports) -> Imports {
    loop {
        let before = imports.clone();
        imports.retain(|module, imported| {
            imported.retain(|other| before.contains_key(other));
            !imported.is_empty() && before.values().any(|others| others.contains(module))
        });
        if imports == before {
            return imports;
        }
    }
}

#[test]
fn no_crate_has_a_circle_among_its_modules() {
    for folder in crates() {
        assert_eq!(circles(imports(&folder)), Imports::new(), "{}", folder.display());
    }
}

#[test]
fn a_circle_would_be_found() {
    let folder = tempfile::tempdir().unwrap();
    for (name, code) in [
        ("lib.rs", "mod a;\nmod b;\nmod c;\npub use b::{One, Two};"),
        ("a.rs", "use crate::{Two, c};"),
        ("b.rs", "fn f() { super::a::g() }"),
        ("c.rs", "// crate::a"),
    ] {
        fs::write(folder.path().join(name), code).unwrap();
    }
    assert_eq!(Vec::from_iter(circles(imports(folder.path())).keys()), ["a", "b"]);
}

#[test]
fn adapters_import_one_way() {
    let allowed = BTreeMap::from(ADAPTERS);
    for (module, imported) in imports("adapters".as_ref()) {
        let may = allowed.get(module.as_str()).unwrap();
        let mut wrong =
            imported.iter().filter(|other| *other != "builtin" && !may.contains(&other.as_str()));
        assert_eq!(wrong.next(), None, "imported by {module}");
    }
}

#[test]
fn adapters_reach_verdicts_only_through_the_guard() {
    let judging = Regex::new(r"\bJudge::|[&{:, ]Judge[;,}>)]|\.judge_with\(").unwrap();
    let engine = Regex::new(r"\btg_(\w+)::").unwrap();
    for (path, code) in sources("adapters".as_ref()) {
        assert!(!judging.is_match(&code), "{}", path.display());
        let mut used = groups(&engine, &code).into_iter();
        let is_within = !path.starts_with("adapters/hook")
            || used.all(|name| ["base", "guard"].contains(&name));
        assert!(is_within, "{}", path.display());
    }
}

#[test]
fn one_place_starts_git() {
    let all = crates().into_iter().flat_map(|folder| sources(&folder));
    let starts = all.filter(|(_, code)| code.contains(r#"command("git"#)).map(|(path, _)| path);
    assert_eq!(Vec::from_iter(starts), [Path::new("engine/repo/src/git.rs")]);
}
