//! `tg context`.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a helper that fails should fail its test"
)]

mod baseline;
mod capabilities;
mod memory;
mod probe;
mod skills;

use serde_json::Value;

use crate::sandbox::Sandbox;

/// The JSON of `tg context ARGUMENTS`, which must exit with `code`. The scratch HOME reads `~`.
#[track_caller]
fn report(sandbox: &Sandbox, arguments: &str, code: i32) -> Value {
    let run =
        sandbox.tg(&Vec::from_iter(["context", "--json"].into_iter().chain(arguments.split(' '))));
    assert_eq!(run.code, code, "{run:?}");
    serde_json::from_str(&sandbox.masked(&run.stdout)).unwrap_or_default()
}

/// `key` of each of `items`.
fn each(items: &Value, key: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

/// The ways in which people save `text`, the clean one first.
fn encodings(text: &str) -> [Vec<u8>; 5] {
    let windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    let wide = |unit: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(unit).collect();
    [
        text.into(),
        text.replace('\n', "\r").into(),
        wide(u16::to_le_bytes),
        wide(u16::to_be_bytes),
        windows.clone().into(),
    ]
}

fn names_in(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(sandbox.path(folder)).unwrap();
    let mut names =
        Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}
