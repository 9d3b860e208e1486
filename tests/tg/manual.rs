//! The commands, policies and links in the README and the manual work.

use std::fs;
use std::path::{Path, PathBuf};

use crate::sandbox::{Sandbox, TG};

/// These wait for input, write outside the scratch home, or stand for a family of commands.
const NOT_RUN: [&str; 5] = ["--follow", "| while", "[", "-- cargo", "/var/"];
/// What an example's made-up id, file or state comes to in an empty project.
const MADE_UP: [&str; 9] = [
    "no call with the id",
    "has no entry",
    "server.go",
    "no transcripts",
    "log is empty",
    "no run",
    "no checkpoint yet",
    "no step",
    "policy.toml is already there",
];

fn files_below(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flatten().flat_map(|entry| files_below(entry.path())).collect(),
        Err(_) => vec![path],
    }
}

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let manual = files_below(root.join("docs")).into_iter();
    let files = manual.chain(["README.md", "examples/README.md"].map(|name| root.join(name)));
    files.filter_map(|file| Some((file.clone(), fs::read_to_string(file).ok()?))).collect()
}

/// Each line of code that starts `tg`, less any words of explanation after it.
fn commands(page: &str) -> impl Iterator<Item = &str> {
    let lines = page.lines().map(|line| line.trim_start().trim_start_matches("$ "));
    lines.filter(|line| line.starts_with("tg ")).filter_map(|line| line.split("  ").next())
}

#[test]
fn every_command_shown_is_taken() {
    let (mut failures, mut count) = (Vec::new(), 0);
    let folder = Path::new(TG).parent().unwrap().display();
    for (file, page) in pages().iter().filter(|(_, page)| commands(page).next().is_some()) {
        let path = format!("{folder}:{}", std::env::var("PATH").unwrap());
        let sandbox = Sandbox::new().env("PATH", &path);
        sandbox.policy("version = 1\n").write("~/.claude/settings.json", "{}").commit();
        for command in commands(page).filter(|it| !NOT_RUN.iter().any(|part| it.contains(part))) {
            let run = sandbox.run(sandbox.command("bash").args(["-c", command]), "");
            let is_made_up = run.code == 2 && MADE_UP.iter().any(|it| run.stderr.contains(it));
            if !matches!(run.code, 0 | 1) && !is_made_up {
                failures.push(format!("{}: {command}\n{}", file.display(), run.stderr));
            }
            count += 1;
        }
    }
    assert!(failures.is_empty() && count > 30, "{count} commands\n{}", failures.join("\n"));
}

/// A harness's table has a test of its own, and what a policy extends is made up.
#[test]
fn every_policy_shown_passes_lint() {
    let (mut failures, mut count) = (Vec::new(), 0);
    for (file, page) in pages() {
        let blocks = page.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next());
        for block in blocks.filter(|it| !it.contains("\ntitle =") && !it.contains("extends =")) {
            let run = Sandbox::new().policy(block).tg(&["policy", "lint"]);
            failures.extend((run.code != 0).then(|| format!("{}: {run:?}", file.display())));
            count += 1;
        }
    }
    assert!(failures.is_empty() && count > 10, "{count} policies\n{}", failures.join("\n"));
}

#[test]
fn every_link_leads_somewhere() {
    let anchor = |heading: &str| {
        let kept = heading.trim().chars().filter(|it| it.is_alphanumeric() || " -_".contains(*it));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    let mut broken = Vec::new();
    for (file, page) in pages() {
        let prose = page.split('`').step_by(2).collect::<String>();
        let links = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (path, fragment) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() { file.clone() } else { file.with_file_name(path) };
            let text = fs::read_to_string(&target).unwrap_or_default();
            let mut headings = text.lines().filter(|line| line.starts_with('#'));
            let has_heading = headings.any(|it| anchor(it.trim_start_matches('#')) == fragment);
            if !target.exists() || !fragment.is_empty() && !has_heading {
                broken.push(format!("{}: {link}", file.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
