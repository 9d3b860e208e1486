//! The command line that a harness is told to run, and how to know one of ours again.
//!
//! Each form is for the shell that the harness starts anyway. Checks use that shell's built-in
//! commands, and `exec` puts `tg` in its place, so a call costs no further process.

use std::path::{Path, PathBuf};

use anyhow::Context;
use tg_base::text::quoted;
use tg_base::{Machine, paths};

/// The name that `tg` has on PATH.
pub const NAME: &str = "tg";
/// What the name of a program ends in on Windows, in the order that it tries them.
const SUFFIXES: [&str; 4] = [".com", ".exe", ".bat", ".cmd"];

/// `PROGRAM hook ARGUMENTS`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HookCommand {
    /// An absolute path, or a name to find on PATH.
    pub program: String,
    /// Words that need no quoting.
    pub arguments: String,
}

impl HookCommand {
    /// For a POSIX shell. If `checked`, it succeeds when the program is missing.
    pub fn posix(&self, checked: bool) -> String {
        let program = quoted(&self.program);
        let plain = format!("{program} hook {}", self.arguments);
        if !checked {
            plain
        } else if paths::is_absolute(&self.program) {
            format!("test -x {program} && exec {plain}; echo 'token-guard is missing' >&2")
        } else {
            format!("command -v {program} >/dev/null && exec {plain}; exit 0")
        }
    }

    /// For any shell of Windows, where a harness may choose Git Bash, PowerShell or cmd. The quote
    /// opens inside the path, since PowerShell takes a line that starts with one for a string.
    pub fn any_shell(&self) -> String {
        match self.program.split_once('/') {
            Some((start, rest)) if quoted(rest) != rest || rest.contains(',') => {
                let expands = rest.contains(['$', '`']);
                let rest = if expands { quoted(rest) } else { format!("\"{rest}\"").into() };
                format!("{start}/{rest} hook {}", self.arguments)
            }
            _ => self.posix(false),
        }
    }

    /// For a POSIX shell, refusing the call if the program is missing or crashes. Every harness takes
    /// exit code 2, with a message, for a refusal.
    pub fn refusing(&self) -> String {
        let tell = "echo 'token-guard did not answer, and on_error is deny' >&2";
        format!("{} || {{ test $? = 2 || {tell}; exit 2; }}", self.posix(false))
    }

    /// For PowerShell. It succeeds when the program is missing.
    pub fn powershell(&self) -> String {
        let program = format!("'{}'", self.program.replace('\'', "''"));
        let check = format!("Get-Command {program} -ErrorAction Ignore");
        format!("if ({check}) {{ & {program} hook {}; exit $LASTEXITCODE }}", self.arguments)
    }

    fn forms(&self) -> [String; 5] {
        [self.posix(false), self.posix(true), self.refusing(), self.powershell(), self.any_shell()]
    }

    /// Whether `text` is one of the forms that only a POSIX shell can run.
    pub fn needs_posix(&self, text: &str) -> bool {
        text == self.posix(true) || text == self.refusing()
    }

    /// The words, for a plugin that starts no shell.
    pub fn words(&self) -> Vec<&str> {
        [self.program.as_str(), "hook"].into_iter().chain(self.arguments.split(' ')).collect()
    }

    /// The command that `text` is, if it does nothing but run a hook. A user's own script that
    /// also calls `tg` is theirs.
    pub fn parse(text: &str) -> Option<Self> {
        let (head, tail) = text.rsplit_once(" hook ")?;
        let arguments = tail.split(';').next()?.split(" || ").next()?;
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b" -_=".contains(&byte);
        let word = [" && exec ", ") { & "].iter().find_map(|it| head.split_once(it));
        let word = word.map_or(head, |(_, word)| word);
        let opening =
            word.find(['\'', '"']).filter(|at| Some(*at) == word.find('/').map(|it| it + 1));
        let (start, rest) = word.split_at(opening.unwrap_or(0));
        let inside = |quote| rest.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote));
        let program = start.to_owned()
            + &match (inside('\''), inside('"')) {
                (Some(inner), _) if text.starts_with("if (") => inner.replace("''", "'"),
                (Some(inner), _) => inner.replace(r"'\''", "'"),
                (_, Some(inner)) => inner.to_owned(),
                _ => rest.to_owned(),
            };
        let command = Self { program, arguments: arguments.to_owned() };
        let is_written_by_us = command.forms().iter().any(|it| it == text);
        let is_typed = word == head
            && arguments == tail
            && start.is_empty()
            && !command.program.contains(['`', '(', ';', '&', '|', '<', '>', '"', '\'', '\n'])
            && (word != command.program || !word.contains(char::is_whitespace));
        (arguments.bytes().all(is_plain) && (is_written_by_us || is_typed)).then_some(command)
    }

    /// Whether the program is a `tg`: by its name, or because it is `this` one.
    pub fn runs_tg(&self, this: &str) -> bool {
        let name = self.program.rsplit(['/', '\\']).next().unwrap_or_default();
        self.program == this || name.strip_suffix(".exe").unwrap_or(name) == NAME
    }

    /// The file that would be run, if there is one.
    pub fn executable(&self, machine: &Machine) -> Option<PathBuf> {
        let in_home = ["~/", "$HOME/"].iter().find_map(|home| self.program.strip_prefix(home));
        match in_home {
            Some(rest) => Some(paths::join(&machine.home()?, rest).into()),
            None if self.program.contains(['/', '\\']) => Some(PathBuf::from(&self.program)),
            None => on_path(&self.program, machine),
        }
        .filter(|path| is_executable(path))
    }
}

/// The program called `name` in one of PATH's absolute directories.
pub fn on_path(name: &str, machine: &Machine) -> Option<PathBuf> {
    let needs_suffix =
        cfg!(windows) && !SUFFIXES.iter().any(|it| name.to_lowercase().ends_with(it));
    let suffixes: &[&str] = if needs_suffix { &SUFFIXES } else { &[""] };
    let path = machine.variable("PATH")?;
    std::env::split_paths(path)
        .filter(|directory| directory.is_absolute())
        .flat_map(|directory| suffixes.iter().map(move |it| directory.join(format!("{name}{it}"))))
        .find(|path| is_executable(path))
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| {
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o111 == 0 {
            return false;
        }
        metadata.is_file()
    })
}

/// Whether two paths lead to one file, through links of either kind.
pub fn is_same_program(one: &Path, other: &Path) -> bool {
    same_file::is_same_file(one, other).unwrap_or(false)
}

/// The path of this program. A link on PATH is preferred, since it outlives an upgrade, and the
/// name `tg` to that of an older tool, which reads its arguments differently.
pub fn this_program(machine: &Machine) -> anyhow::Result<String> {
    let own = std::env::current_exe().context("tg cannot find its own file")?;
    let beside = own.with_file_name(format!("{NAME}{}", std::env::consts::EXE_SUFFIX));
    // After an upgrade, the link of an npm package leads to a Node script again.
    let link = on_path(NAME, machine).filter(|_| !own.iter().any(|name| name == "node_modules"));
    let mut named = link.into_iter().chain([beside]).chain(own.read_link());
    let path = named.find(|it| is_same_program(it, &own)).unwrap_or(own);
    let text = path.to_str().with_context(|| format!("{} is not UTF-8", path.display()))?;
    Ok(paths::portable(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_is_known_again() {
        for program in ["tg", "/bin/tg", "/my apps/it's $(a) hook (x86)/tg", "C:/Ann O'Neil/tg.exe"]
        {
            let command = HookCommand { program: program.into(), arguments: "a --event b".into() };
            for text in command.forms() {
                assert_eq!(HookCommand::parse(&text), Some(command.clone()), "{text}");
            }
        }
    }

    #[test]
    fn a_command_that_does_more_is_not_ours() {
        for text in [
            "echo tg hook claude",
            "tee log | /bin/tg hook claude",
            "tg hook claude; notify",
            "tg hook claude | tee log",
            "tg hook claude || notify",
            "prepare && exec tg hook claude; exit 0",
            "\"$(prepare)/tg\" hook claude",
        ] {
            assert_eq!(HookCommand::parse(text), None, "{text}");
        }
    }
}
