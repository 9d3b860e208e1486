use std::fs;

use serde_json::{Value, json};

use super::{each, encodings, names_in, report};
use crate::sandbox::Sandbox;

const STORE: &str = "~/.dsh/memory/projects/app.json";
const LONG_AGO: i64 = 1_600_000_000_000;

/// Entries of equal worth, so that the last by id are those that move.
fn entries(count: usize) -> Vec<Value> {
    let entry = |number| {
        let content = format!("Service {number} is configured by the file of the same name, é");
        json!({ "id": format!("m{number:03}"), "content": content, "tags": ["ops"], "createdAt": LONG_AGO, "own": [1.5] })
    };
    (0..count).map(entry).collect()
}

fn store(entries: &[Value]) -> String {
    format!("{:#}\n", json!({ "schema": 7, "items": entries }))
}

fn items(sandbox: &Sandbox, path: &str) -> Vec<Value> {
    serde_json::from_str::<Value>(&sandbox.read(path)).unwrap()["items"].as_array().unwrap().clone()
}

#[test]
fn the_audit_finds_duplicates_across_files_and_old_entries() {
    let sandbox = Sandbox::new();
    let now = jiff::Timestamp::now().as_millisecond();
    let again = json!({ "id": "g", "content": " service 7 IS configured by the\nfile of the same name, É", "createdAt": now / 1000 });
    sandbox.write("~/.dsh/memory/global.json", store(&[again])).write(STORE, store(&entries(301)));
    let audit = &report(&sandbox, "memory-audit --out reports", 0)["harnesses"][0];
    assert_eq!(each(&audit["duplicates"][0]["entries"], "id"), json!(["g", "m007"]));
    assert_eq!(each(&audit["untagged"], "id"), json!(["g"]));
    assert_eq!(audit["stale"].as_array().unwrap().len(), 301);
    assert_eq!(audit["oversized"], json!([STORE]));
    let written = names_in(&sandbox, "reports");
    assert!(
        written[0].ends_with(".json")
            && sandbox.read(&format!("reports/{}", written[1])).contains("Duplicates: 1")
    );
}

#[test]
fn markdown_memory_has_neither_tags_nor_dates() {
    for saved in encodings(
        "# Rules\n- Use tabs\n\n## Gemini Added Memories\n- Use tabs\n- Other\n  - nested\n1. use  TABS\n",
    ) {
        let sandbox = Sandbox::new();
        let audit =
            &report(sandbox.write("~/.gemini/GEMINI.md", saved), "memory-audit", 0)["harnesses"][0];
        assert_eq!(audit["entries"], 3);
        assert_eq!(each(&audit["duplicates"][0]["entries"], "id"), json!(["line 5", "line 8"]));
        assert!(audit["untagged"].is_null() && audit["stale"].is_null());
    }
}

#[test]
fn archiving_keeps_what_matters_and_loses_nothing() {
    let mut all = entries(340);
    all[339]["useCount"] = json!(1);
    all[338]["pinned"] = json!(true);
    all[337]["content"] = json!("Never do it");
    all[336]["content"] = json!("禁止");
    all[335]["type"] = json!("decision");
    all[334]["tags"] = json!(["rare"]);
    all[334]["content"] = json!("Short");
    all[0]["content"] = json!("The certificate has 12 days left, so renew it in good time");
    all[1]["content"] = json!("Mustard");
    let sandbox = Sandbox::new();
    sandbox
        .write(STORE, store(&all))
        .write("~/.dsh/memory/projects/small.json", store(&entries(300)));
    let plans = &report(&sandbox, "memory-archive", 0)["plans"];
    assert_eq!(
        ["before", "kept", "pointers", "moved"].map(|key| each(plans, key)),
        [340, 280, 1, 60].map(|it| json!([it]))
    );
    assert_eq!(names_in(&sandbox, "~/.dsh"), ["memory"]);

    let done = report(&sandbox, "memory-archive --apply", 0);
    let archive = done["plans"][0]["archive"].as_str().unwrap();
    let mut kept = items(&sandbox, STORE);
    let pointer = kept.pop().unwrap()["content"].as_str().map(|it| sandbox.masked(it)).unwrap();
    assert!(pointer.starts_with("60 entries tagged ops") && pointer.contains(archive), "{pointer}");
    assert_eq!(kept, [&all[2..276], &all[334..]].concat());
    assert_eq!(items(&sandbox, archive), [&all[..2], &all[276..334]].concat());
    assert!(sandbox.read(STORE).starts_with("{\n  \"schema\": 7,\n"));
    assert_eq!(
        sandbox.read(&format!("{}/projects/app.json", done["backups"][0].as_str().unwrap())),
        store(&all)
    );

    report(sandbox.write(STORE, store(&all)), "memory-archive --apply --key app", 0);
    assert_eq!(names_in(&sandbox, "~/.dsh/backup").len(), 2);
    assert_eq!(names_in(&sandbox, "~/.dsh/memory/archive/projects").len(), 2);
    report(&sandbox, "memory-archive --key nothing", 2);
}

#[test]
fn protected_entries_stay_past_the_ceiling() {
    let mut all = entries(310);
    all.iter_mut().skip(10).for_each(|entry| entry["pinned"] = json!(true));
    let sandbox = Sandbox::new();
    let plan =
        &report(sandbox.write(STORE, store(&all)), "memory-archive --keep 10", 0)["plans"][0];
    assert_eq!([&plan["kept"], &plan["pointers"], &plan["moved"]], [300, 0, 10]);
    assert!(plan["warning"].is_string());
    let plan = &report(sandbox.write(STORE, store(&entries(310))), "memory-archive --keep 999", 0)
        ["plans"][0];
    assert_eq!(plan["kept"], 288);
}

#[test]
fn a_store_keeps_its_encoding_and_its_comments() {
    let commented = |count| {
        let lines = entries(count).into_iter().map(|mut entry| {
            entry["tags"] = json!([]);
            format!("\n  {entry}")
        });
        format!("// Mine.\n{{ \"items\": [{}\n], }}\n", Vec::from_iter(lines).join(","))
    };
    for (before, after) in encodings(&commented(301)).into_iter().zip(encodings(&commented(280))) {
        let sandbox = Sandbox::new();
        report(sandbox.write(STORE, before), "memory-archive --apply", 0);
        assert!(fs::read(sandbox.path(STORE)).unwrap() == after);
    }
}

#[test]
fn nothing_is_rewritten_if_it_is_damaged_or_cannot_be_backed_up() {
    let sandbox = Sandbox::new();
    let whole = store(&entries(320));
    let cut = whole.trim_end().trim_end_matches('}');
    for verb in ["memory-audit", "memory-archive --apply"] {
        assert!(
            report(sandbox.write(STORE, cut), verb, 1)
                .to_string()
                .contains("app.json\",\"cause\":\"it is not valid JSON")
        );
        assert_eq!(sandbox.read(STORE), cut);
    }
    report(
        sandbox.write(STORE, &whole).write("~/.dsh/backup", "in the way"),
        "memory-archive --apply",
        1,
    );
    assert_eq!(sandbox.read(STORE), whole);
}
