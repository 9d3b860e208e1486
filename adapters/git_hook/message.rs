//! A commit message, less what git will take out of it.

use std::io::Read;
use std::path::Path;

use anyhow::Context;
use tg_base::Machine;
use tg_base::text::decode_lossy;
use tg_repo::staged::ask;

const MAX_BYTES: u64 = 16 << 20;
/// Below this comment is the diff of `git commit --verbose`.
const SCISSORS: &str = " ------------------------ >8 ------------------------";
/// What git chooses from when `core.commentChar` is `auto`.
const AUTO_MARKS: [char; 10] = ['#', ';', '@', '!', '$', '%', '^', '&', '|', ':'];

pub fn read(file: Option<&Path>, machine: &Machine) -> anyhow::Result<String> {
    let (file, mut bytes) = (file.context("no file is named")?, Vec::new());
    let read = std::fs::File::open(file).and_then(|it| it.take(MAX_BYTES).read_to_end(&mut bytes));
    read.with_context(|| file.display().to_string())?;
    let text = decode_lossy(&bytes);
    let mark = comment_mark(&text);
    let lines = text.lines().take_while(|line| line.strip_prefix(&mark) != Some(SCISSORS));
    let mut lines = Vec::from_iter(lines);
    if lines.iter().any(|line| line.starts_with(&mark)) && !keeps_comments(machine) {
        lines.retain(|line| !line.starts_with(&mark));
    }
    Ok(lines.join("\n").trim().to_owned())
}

/// By default git strips comments only from a message that it opened an editor for.
fn keeps_comments(machine: &Machine) -> bool {
    match ask(&["config", "--get", "commit.cleanup"]).unwrap_or_default().as_str() {
        // This is how git tells a hook that there is no editor.
        "" | "default" => machine.variable("GIT_EDITOR") == Some(":"),
        cleanup => cleanup != "strip",
    }
}

fn comment_mark(text: &str) -> String {
    let settings = ask(&["config", "--get-regexp", r"^core\.comment(char|string)$"]);
    let settings = settings.unwrap_or_default();
    match settings.lines().next_back().and_then(|line| line.split_once(' ')) {
        Some((_, "auto")) => {
            // Git's own comments come last, or end with the scissors.
            let scissors = text.lines().find(|line| line.ends_with(SCISSORS));
            let last = scissors.or(text.lines().next_back()).and_then(|line| line.chars().next());
            last.filter(|mark| AUTO_MARKS.contains(mark)).unwrap_or('#').into()
        }
        Some((_, mark)) => mark.to_owned(),
        None => "#".to_owned(),
    }
}
