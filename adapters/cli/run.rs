//! `tg run`.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Command;

use itertools::Itertools;
use tg_base::Machine;
use tg_base::text::{printable, quoted};
use tg_breaker::{Breaker, Edited, Log, Run};

use super::Exit;
use crate::cli::child::Child;
use crate::install::command::on_path;
use crate::render::breaker as words;
use crate::render::output::{self, say};

const LINES_OF_A_PASS: usize = 3;
/// What a shell exits with when it cannot start a command.
const NOT_STARTED: u8 = 127;

/// Run a test or a build, and show only what matters of its output
///
/// A pass shows its last lines and takes a checkpoint. A failure shows its log distilled, and
/// counts towards the circuit breaker. The whole log is kept for `tg breaker log`.
///
/// Exits as the command does: 127 if it cannot start, and 128 plus the number of a signal that
/// ends it.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tg run -- cargo test\n  tg run -- 'npm run build && npm test'\n  tg run --raw -- pytest -x"
)]
pub struct Arguments {
    /// The command and its arguments. One argument alone is given to a shell
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    /// Show all of the output as it comes
    #[arg(long, conflicts_with = "json")]
    raw: bool,
    /// The shell for a command of one argument
    #[arg(long, value_name = "SHELL")]
    shell: Option<OsString>,
    /// The project, if not the one that holds the working directory
    #[arg(long, value_name = "DIRECTORY")]
    root: Option<PathBuf>,
    /// Report as JSON
    #[arg(long)]
    json: bool,
    /// Marks a command that a hook has rewritten
    #[arg(long, hide = true)]
    wrapped: bool,
}

impl Arguments {
    /// The process to start, and the command as a line of shell.
    fn process(&self, machine: &Machine) -> (Command, String) {
        let mut command = match (self.command.as_slice(), &self.shell) {
            ([line], Some(shell)) => program(shell, &["-c".into(), line.clone()], machine),
            ([line], None) => in_usual_shell(line),
            (words, _) => {
                let mut words = words.iter();
                program(words.next().map_or(OsStr::new(""), |it| it), words.as_slice(), machine)
            }
        };
        command.env("FORCE_COLOR", "0");
        let line = match self.command.as_slice() {
            [line] => line.to_string_lossy().into_owned(),
            words => {
                words.iter().map(|word| quoted(&word.to_string_lossy()).into_owned()).join(" ")
            }
        };
        (command, line)
    }
}

/// On Windows, `npm` is a script that only a search of PATH finds.
fn program(name: &OsStr, arguments: &[OsString], machine: &Machine) -> Command {
    let found = name.to_str().filter(|_| cfg!(windows)).and_then(|name| on_path(name, machine));
    let mut command =
        tg_base::process::command(found.as_ref().map_or(name, |path| path.as_os_str()));
    command.args(arguments);
    command
}

fn in_usual_shell(line: &OsStr) -> Command {
    let mut command = tg_base::process::command(if cfg!(windows) { "cmd" } else { "sh" });
    #[cfg(not(windows))]
    command.arg("-c").arg(line);
    // `cmd` does not read the quoting that other programs are given. With `/S` it drops the outer pair.
    #[cfg(windows)]
    std::os::windows::process::CommandExt::raw_arg(
        &mut command,
        format!("/S /C \"{}\"", line.display()),
    );
    command
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let guard = crate::builtin::guard(machine.clone());
    let (command, line) = arguments.process(machine);
    let breaker = match super::breaker_of(&guard, arguments.root.as_deref()) {
        Err(cause) if arguments.root.is_some() => return Err(cause),
        opened => opened.inspect_err(warn).ok().map(|it| it.of_caller(&line)),
    };
    let edited =
        breaker.as_ref().and_then(|it| it.complete_command_line().inspect_err(warn).ok()?);
    let is_news = |edited: &Edited| edited.dead_end.is_some() || !edited.notes.is_empty();
    if let Some(edited) = edited.filter(is_news).filter(|_| !arguments.json) {
        say!("{}\n", words::edited(&edited));
    }
    let program = printable(&command.get_program().to_string_lossy());
    let mut child = match Child::start(command, arguments.raw || breaker.is_none()) {
        Ok(child) => child,
        Err(cause) => {
            output::error(format_args!("`{program}` cannot be started: {cause}"));
            return Ok(Exit::Code(NOT_STARTED));
        }
    };
    let log = breaker.as_ref().and_then(|it| it.read_log(&mut child).inspect_err(warn).ok());
    io::copy(&mut child, &mut io::sink())?;
    let code = child.wait()?;
    if let Some((breaker, log)) = breaker.zip(log) {
        let counts = !child.was_interrupted && Run::counts(code.into(), breaker.policy());
        report(arguments, &breaker, counts.then_some(&line), code, log)?;
    }
    Ok(Exit::Code(u8::try_from(code).unwrap_or(1)))
}

/// Records the run of `line`, if it counts, and shows what matters of it.
fn report(
    arguments: &Arguments,
    breaker: &Breaker<'_>,
    line: Option<&str>,
    code: i32,
    mut log: Log,
) -> anyhow::Result<()> {
    let directory = tg_base::paths::current().unwrap_or_else(|_| breaker.root().to_owned());
    let ran = line.and_then(|line| {
        let run = breaker.reported_run(line, &directory);
        let failed = run.has_failed(Some(code != 0), log.analysis.outcome).unwrap_or(code != 0);
        breaker.record_run(&run, failed, &mut log, tg_guard::MORE_LOG).inspect_err(warn).ok()
    });
    let shown = match &ran {
        Some(ran) if !ran.passed => ran.distilled.clone().unwrap_or_default(),
        None if code != 0 => {
            let keep = || breaker.pass_over(&mut log, tg_guard::MORE_LOG).inspect_err(warn).ok();
            let kept = line.is_none().then(keep).flatten();
            kept.unwrap_or_else(|| breaker.distil(&log.analysis, 0, None))
        }
        _ => {
            let (tail, summary) = (&log.analysis.tail, &log.analysis.summary);
            let last = tail.split_at(tail.len().saturating_sub(LINES_OF_A_PASS)).1.join("\n");
            if last.contains(summary) { last } else { format!("{summary}\n{last}") }
        }
    };
    if arguments.json {
        return output::json(&serde_json::json!({ "exitCode": code, "output": shown, "run": ran }));
    }
    if !arguments.raw && !shown.is_empty() {
        say!("{shown}");
    }
    if let Some(ran) = ran {
        let text = words::ran(&tg_breaker::Ran { distilled: None, ..ran });
        // Raw output stays the command's own.
        if arguments.raw { drop(writeln!(io::stderr(), "{text}")) } else { say!("{text}") }
    }
    Ok(())
}

/// A fault of the breaker's keeps no command from running, and changes no exit code.
fn warn(cause: &impl std::fmt::Display) {
    _ = writeln!(io::stderr(), "token-guard: {cause:#}");
}
