//! `tg` beside cc-safety-net, a guard for Node.js, which is installed from npm and run as a black box.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use serde_json::Value;

use crate::{Contender, ROUNDS, race, usual_calls, workspace};

const PACKAGE: &str = "cc-safety-net";

/// Node's own executable, so that no version manager's shim is timed, and the package's script.
static INSTALLED: OnceLock<(PathBuf, String)> = OnceLock::new();

/// What `program` is started with to answer Claude Code.
pub fn arguments(program: &Path) -> Vec<&'static str> {
    match INSTALLED.get().filter(|(node, _)| node == program) {
        Some((_, script)) => vec![script, "hook", "--coding-cli"],
        None => vec!["hook", "claude"],
    }
}

/// Installs `package`, and gives the `node_modules` that holds it.
pub fn from_npm(package: &str) -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("rival");
    let mut npm = Command::new("npm");
    npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--silent", "--prefix"]);
    npm.arg(&folder).arg(package).status().ok()?.success().then(|| folder.join("node_modules"))
}

fn install() -> Option<(PathBuf, String, String)> {
    let package = from_npm(PACKAGE)?.join(PACKAGE);
    let manifest: Value =
        serde_json::from_slice(&std::fs::read(package.join("package.json")).ok()?).ok()?;
    let script = package.join(manifest["bin"][PACKAGE].as_str()?).to_str()?.to_owned();
    let node = Command::new("node").args(["-p", "process.execPath"]).output().ok()?.stdout;
    let name = format!("{PACKAGE} {}", manifest["version"].as_str()?);
    Some((String::from_utf8(node).ok()?.trim().into(), script, name))
}

pub fn run() {
    let Some((node, script, name)) = install() else {
        return println!("\n{PACKAGE} is not measured: it needs npm and Node.js");
    };
    let (node, _) = INSTALLED.get_or_init(|| (node, script));
    let [ours, theirs] = [(); 2].map(|()| workspace::new());
    let refused = theirs.payload("Bash", serde_json::json!({ "command": "git reset --hard" }));
    let answer = theirs.run(theirs.command(node).args(arguments(node)), refused.to_string());
    assert_eq!(answer.decision(), "deny", "it is not being run as a guard");
    let contenders =
        [Contender::tg("tg, built-in packs", &ours), Contender(&name, node.clone(), &theirs)];
    race(
        "Usual calls, beside a guard for Node.js (target 60x)",
        &contenders,
        1,
        &usual_calls(),
        ROUNDS / 8,
    );
}
