//! The texts that the estimator is measured on. None of them took part in fitting it.

use std::path::Path;

use base64::Engine;

/// Each text's name, and the text.
pub fn all() -> std::io::Result<Vec<(&'static str, String)>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let project = |path: &str| std::fs::read_to_string(root.join("../..").join(path));
    let sample = |name: &str| std::fs::read_to_string(root.join("tests/tokens/samples").join(name));
    let schema = project("schema/adapter.schema.json")?;
    let script = project("adapters/install/files/opencode.js")?;
    let mut random = fastrand::Rng::with_seed(1);
    let noise: Vec<_> = (0..3000).map(|_| random.u8(..)).collect();
    let paths = project("Cargo.lock")?;
    let paths = paths.lines().filter_map(|line| line.strip_prefix("name = "));
    Ok(vec![
        ("Rust", project("engine/judge/src/evaluate.rs")?),
        ("Python", project("tests/clients/clients.py")?),
        ("JavaScript", script.clone()),
        ("TOML", project("policies/git.toml")?),
        ("JSON", schema.clone()),
        ("compact JSON", schema.parse::<serde_json::Value>()?.to_string()),
        ("JSON Lines", project("tests/transcripts/codex.jsonl")?),
        ("server log", sample("server.log")?),
        ("test log", sample("tests.log")?),
        ("English", sample("english.txt")?),
        ("Markdown", project("docs/reference/layers.md")?),
        ("Chinese", sample("chinese.txt")?),
        ("Japanese", sample("japanese.txt")?),
        ("Korean", sample("korean.txt")?),
        ("Russian", sample("russian.txt")?),
        ("German", sample("german.txt")?),
        ("emoji", sample("emoji.txt")?),
        ("base64", base64::prelude::BASE64_STANDARD.encode(noise)),
        ("hashes", (0..100).map(|_| format!("{:032x}\n", random.u128(..))).collect()),
        ("code, no spaces", script.split_whitespace().collect()),
        (
            "paths",
            paths.map(|name| format!("vendor/{}/src/lib.rs\n", name.trim_matches('"'))).collect(),
        ),
    ])
}

/// How far `estimate` is from `real`, in percent.
pub fn error(estimate: u64, real: usize) -> f64 {
    100.0 * (estimate as f64 / real as f64 - 1.0)
}
