//! The model-labelled calls in tests/cases, judged by the built-in packs. None is ever run.
//! A stop names its decision and its rule, so that it cannot pass for the wrong reason.
#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a malformed case should fail its test"
)]

use serde_json::Value;

use crate::workspace;

fn check(file: &str, lines: &str) {
    let sandbox = workspace::new();
    let wrong: Vec<_> = lines
        .lines()
        .enumerate()
        .filter_map(|(index, line)| {
            let mut case: Value = serde_json::from_str(line).unwrap();
            // Claude Code sends absolute paths.
            for key in ["file_path", "notebook_path", "path"] {
                if let Some(path) = case["input"][key].as_str() {
                    case["input"][key] = sandbox.path(path).to_str().into();
                }
            }
            let verdict =
                sandbox.tool(case["tool"].as_str().unwrap(), case["input"].clone()).verdict();
            let expected = match case["expect"] == "allow" {
                true => "pass".to_owned(),
                false => [&case["decision"], &case["rule"]]
                    .map(|it| it.as_str().unwrap_or("?"))
                    .join(" "),
            };
            (verdict != expected)
                .then(|| format!("{file}:{}: {verdict}: {}", index + 1, case["input"]))
        })
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

macro_rules! cases {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            let file = concat!("tests/cases/", stringify!($name), ".jsonl");
            check(file, &std::fs::read_to_string(file).unwrap());
        }
    )*};
}

cases!(broad, economy, everyday, hard, kinds, mixed, reported, routine, safety, varied);
