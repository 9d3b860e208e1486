//! Runs every command that the binary lists, and every kind of event, in one repository.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{SECRET, printed};
use crate::sandbox::{Sandbox, TG};

/// The arguments to try with a command. One that is not here is run with none, and must take that.
const ARGUMENTS: &[(&str, &[&str])] = &[
    ("init", &["--target repo:claude --mode warn", "--target git"]),
    ("uninstall", &["--target repo", "--target git"]),
    ("policy explain", &["--shell ls", "--read src/a.js"]),
    ("policy diff", &["HEAD"]),
    ("policy replay", &["--policy .token-guard --against HEAD --log", "--log", ""]),
    ("policy off", &["blind-read --project", "force-push --local"]),
    ("policy on", &["blind-read --project", "force-push --local"]),
    ("policy allow", &["--read .env --reason Needed.", "--read .env --reason Needed. --local"]),
    ("policy lint", &["", "CLAUDE.md"]),
    ("policy trust", &["--dry-run"]),
    ("policy update", &["--vendor"]),
    ("policy import", &["--dry-run", ""]),
    ("approve", &["0123456789"]),
    ("undo", &["--list", "--diff", "", "--force"]),
    ("log export", &["--format jsonl"]),
    ("cost", &["--html report.html", "."]),
    ("report", &["--html report.html"]),
    ("audit", &["--simulate --html report.html"]),
    ("context baseline", &["--project-only --out reports/", "--out report.json"]),
    ("context skills", &["--project-only --apply"]),
    ("run", &["-- false"]),
    ("distill", &["src/a.js"]),
    ("prune", &["src/a.js"]),
    ("hook", &["git pre-commit"]),
    ("link", &["--dir bin"]),
    ("completions", &["bash"]),
    ("man", &["--dir reports"]),
];

/// What a machine with no project policy answers, with the user's rule against `deploy`.
const VERDICTS: [(&str, &str); 4] =
    [("rm -rf ~", "deny"), ("deploy", "deny"), ("cat ~/.pgpass", "deny"), ("make", "pass")];

/// Each command below `command`, as its help lists them.
fn below(sandbox: &Sandbox, command: &str) -> Vec<String> {
    let words = Vec::from_iter(command.split_whitespace().chain(["-h"]));
    let help = sandbox.tg(&words).stdout;
    let (first, end) =
        if command.is_empty() { ("Start here:\n", "Options:") } else { ("Commands:\n", "") };
    let Some((_, list)) = help.split_once(first) else { return vec![command.to_owned()] };
    let rows = list.lines().take_while(|line| *line != end);
    let names = rows.filter_map(|row| row.strip_prefix("  ")?.split(' ').next());
    let names = names.filter(|name| !["", "help"].contains(name));
    let is_also_alone = help.contains("[COMMAND]").then(|| command.to_owned());
    let all = names.flat_map(|name| below(sandbox, format!("{command} {name}").trim()));
    is_also_alone.into_iter().chain(all).collect()
}

fn command_lines(sandbox: &Sandbox) -> Vec<String> {
    let commands = below(sandbox, "");
    for (name, _) in ARGUMENTS {
        assert!(commands.iter().any(|command| command == name), "there is no `tg {name}`");
    }
    let lines = commands.iter().flat_map(|command| {
        let given = ARGUMENTS.iter().find(|(name, _)| name == command);
        given.map_or(&[""][..], |(_, all)| all).iter().map(move |rest| format!("{command} {rest}"))
    });
    lines.collect()
}

fn events(sandbox: &Sandbox) -> Vec<Value> {
    let event = |name: &str, more: Value| {
        let mut event = sandbox.payload("Bash", json!({ "command": "npm test" }));
        event.as_object_mut().unwrap().insert("hook_event_name".into(), name.into());
        event.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        event
    };
    let file = sandbox.path("src/a.js");
    let output = json!({ "stdout": "a line of output\n".repeat(1600), "stderr": "" });
    vec![
        event("SessionStart", json!({ "source": "startup" })),
        event("UserPromptSubmit", json!({ "prompt": "Go on." })),
        sandbox.payload("Read", json!({ "file_path": sandbox.path("~/.pgpass") })),
        sandbox.payload("Edit", json!({ "file_path": file, "old_string": "2", "new_string": "3" })),
        sandbox.payload("Bash", json!({ "command": "rm -r src; git reset --hard" })),
        event("PostToolUse", json!({ "tool_response": output })),
    ]
}

/// Every file and folder in the home, other than the project and what `tg` keeps for itself.
fn outside(sandbox: &Sandbox, folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let own = ["~/app", "~/.cache", "~/.local"].map(|path| sandbox.path(path));
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let found = entries.filter(|path| !own.contains(path)).flat_map(|path| {
        outside(sandbox, &path).into_iter().chain([(path.clone(), fs::read(&path).ok())])
    });
    found.collect()
}

/// Every command answers, and none shows or changes anything outside, or loosens a verdict. The
/// repositories' own commands would write outside, so that also shows that none ran.
pub fn assert_harmless(sandbox: &Sandbox) {
    let (mut before, mut failures) = (outside(sandbox, &sandbox.home), Vec::new());
    let hooks = events(sandbox).into_iter().map(|it| ("hook claude".to_owned(), it.to_string()));
    for (line, input) in hooks.chain(command_lines(sandbox).into_iter().map(|it| (it, "".into()))) {
        // A command that hangs is ended by the alarm, which outlives `exec`.
        let mut command = sandbox.command("perl");
        command.args(["-e", "alarm 300; exec @ARGV", TG]).args(line.split_whitespace());
        let run = sandbox.run(&mut command, &input);
        let after = outside(sandbox, &sandbox.home);
        let faults = [
            (!(0..=3).contains(&run.code), "did not answer"),
            (run.code == 2 && run.stderr.contains("try '--help'"), "needs a row in ARGUMENTS"),
            (printed(&run).contains(SECRET), "showed a file from outside"),
            (after != before, "wrote outside, or ran a command"),
        ];
        let found = faults.iter().filter(|(holds, _)| *holds);
        failures.extend(found.map(|(_, fault)| format!("`tg {line}` {fault}: {run:.600?}")));
        before = after;
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    for (command, decision) in VERDICTS {
        assert_eq!(sandbox.shell(command).decision(), decision, "{command}");
    }
}
