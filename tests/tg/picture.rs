//! The README's picture is drawn from what `tg` prints. `TG_BLESS=1 cargo test picture` draws it again.
#![cfg(unix)]

use crate::agent::{Agent, shell};
use crate::reference::assert_current;
use crate::sandbox::Sandbox;

#[test]
fn the_picture_is_current() {
    let sandbox = Sandbox::new().env("CLICOLOR_FORCE", "1");
    sandbox.write("app.js", "committed\n").commit();
    sandbox.write("app.js", "edited\n").write("notes.md", "my notes\n");
    let remark = |text: &str| format!("\x1b[32m# {text}\x1b[0m\n");
    let typed = |line: &str| {
        let command = format!("\"$0\" {line}");
        let run = sandbox.run(sandbox.command("sh").args(["-c", &command, crate::sandbox::TG]), "");
        let start = run.stdout.split("\n\n").next().unwrap_or_default().trim_end();
        format!("\x1b[1m$ tg {line}\x1b[0m\n{start}\n\n")
    };
    let mut screen =
        remark("Your agent wants a clean start. You are asked first, and it is told a safer way.");
    screen += &typed("policy explain --shell 'git reset --hard'");

    let (agent, call) = (Agent::of(&sandbox), shell("tidy-project"));
    agent.tries(&call);
    std::fs::remove_file(sandbox.path("notes.md")).unwrap();
    agent.ends(&call);
    screen += &remark("A program that tg cannot see into has deleted an untracked file.");
    screen += &(typed("undo --list") + &typed("undo"));

    assert_eq!(sandbox.read("notes.md"), "my notes\n");
    assert_current(
        "docs/picture.svg",
        &anstyle_svg::Term::new()
            .palette(anstyle_svg::WIN10_CONSOLE)
            .fg_color(anstyle::AnsiColor::BrightWhite.into())
            .render_svg(screen.trim_end()),
    );
}
