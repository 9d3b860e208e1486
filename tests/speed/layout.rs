//! Records which functions the hook runs, for the build to place side by side. It needs valgrind.

use std::collections::BTreeSet;

use crate::Calls;
use crate::sandbox::{Sandbox, TG};

const LIST: &str = "adapters/build/hook-functions.txt";
const HEADER: &str =
    "# The functions that usual hook calls run. `cargo bench -- layout` rewrites this.\n";

pub fn record(sandboxes: &[&Sandbox], calls: &Calls) {
    let mut functions = BTreeSet::new();
    for (sandbox, call) in
        sandboxes.iter().flat_map(|sandbox| calls.iter().map(move |call| (sandbox, call)))
    {
        let payload = crate::payload(sandbox, call);
        sandbox.hook("claude", &payload);
        let mut valgrind = sandbox.command("valgrind");
        valgrind.args([
            "--tool=callgrind",
            "--demangle=no",
            "--compress-strings=no",
            "--separate-recs=1",
        ]);
        valgrind
            .arg(format!("--callgrind-out-file={}", sandbox.path("~/profile").display()))
            .args([TG, "hook", "claude"]);
        assert_eq!(sandbox.run(&mut valgrind, payload.to_string()).code, 0);
        functions.extend(
            sandbox.read("~/profile").lines().filter_map(|line| pattern(line.strip_prefix("fn=")?)),
        );
    }
    std::fs::write(LIST, functions.iter().fold(HEADER.to_owned(), |list, name| list + name + "\n"))
        .unwrap();
    println!("{} functions are listed in {LIST}", functions.len());
}

/// A Rust symbol without the hashes that change from build to build.
fn pattern(symbol: &str) -> Option<String> {
    let symbol = symbol.split(".llvm.").next()?;
    if symbol.starts_with("_ZN") {
        return Some(format!("{}17h*", symbol.rsplit_once("17h")?.0));
    }
    let mut pieces = symbol.strip_prefix("_R")?.split("Cs");
    let first = format!("_R{}", pieces.next()?);
    let without_hash = |piece: &str| {
        piece.split_once('_').map_or_else(|| piece.to_owned(), |(_, rest)| format!("*_{rest}"))
    };
    Some(pieces.fold(first, |pattern, piece| pattern + "Cs" + &without_hash(piece)) + "*")
}
