//! One of git's hooks in this repository: where it is, and whose it is.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use serde::Deserialize;
use tg_base::text::quoted;
use tg_base::{paths, user_file};
use tg_policy::EventKind;
use tg_repo::staged::ask;

use super::chain::{Chain, exists};
use crate::install::texts::MARK;
use crate::protocol::git::EVENTS;
use crate::protocol::table::template::fill;

const SCRIPT: &str = include_str!("../files/git-hook.sh");
const MANAGERS: &str = include_str!("../files/hook-managers.toml");
/// What is added to the name of the hooks' directory for the one that keeps foreign hooks.
const KEPT: &str = ".before-token-guard";

#[derive(Deserialize)]
struct Managers {
    managers: Vec<Manager>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Manager {
    name: String,
    beside: Vec<String>,
    marks: Vec<String>,
    reads: Vec<String>,
    runs: Option<String>,
    advice: Option<String>,
    /// How its configuration names the hook's first argument, if not as a shell does.
    argument: Option<String>,
}

pub struct Hook {
    pub name: &'static str,
    event: EventKind,
    pub chain: Chain,
    /// The file's text, if it is our script.
    pub script: Option<String>,
    /// The manager that writes the file.
    manager: Option<Manager>,
    /// Whether git tracks the file.
    pub is_tracked: bool,
    /// Why nothing may be written in its folder, if that is behind a link out of the project.
    pub leads_out: Option<String>,
    root: String,
}

impl Hook {
    /// The hooks that git runs here. It is asked, since only it knows every way to move them.
    pub fn all() -> anyhow::Result<Vec<Self>> {
        let git = |arguments: &[&str]| ask(arguments).map_err(|cause| anyhow!(cause));
        let root = git(&["rev-parse", "--show-toplevel"])?;
        let hooks = git(&["-C", &root, "rev-parse", "--git-path", "hooks"])?;
        let hooks = Path::new(&root).join(hooks);
        let leads_out = tg_base::links::check(&hooks).err().map(|cause| cause.to_string());
        let hooks = user_file::destination(&hooks)?;
        let mut kept = hooks.clone().into_os_string();
        kept.push(KEPT);
        let Managers { managers } = toml::from_str(MANAGERS).context("the list of managers")?;
        let hook = |(name, event): (&'static str, EventKind)| {
            let text = text_of(&hooks.join(name));
            let manager = managers.iter().find(|manager| {
                manager.beside.iter().any(|file| hooks.join(file).is_file())
                    || manager.marks.iter().any(|mark| text.contains(mark))
            });
            let file = manager.and_then(|manager| manager.runs.as_deref()).unwrap_or("{hook}");
            let path = hooks.join(fill(file, &[("hook", name)]));
            let script = Some(text_of(&path)).filter(|text| text.contains(MARK));
            let listed = path.to_string_lossy();
            let listed = ask(&["-C", &root, "--literal-pathspecs", "ls-files", "--", &listed]);
            let is_foreign = script.is_none() && exists(&path);
            Self {
                name,
                event,
                chain: Chain { path, earlier: PathBuf::from(&kept).join(name), is_foreign },
                script,
                manager: manager.filter(|manager| manager.runs.is_none()).cloned(),
                is_tracked: listed.is_ok_and(|listed| !listed.is_empty()),
                leads_out: leads_out.clone(),
                root: root.clone(),
            }
        };
        Ok(EVENTS.map(hook).into())
    }

    pub fn path(&self) -> String {
        paths::portable(&self.chain.path.to_string_lossy())
    }

    /// Our script for this hook, which runs `program`.
    pub fn script_for(&self, program: &str) -> String {
        let kept = self.chain.earlier.parent().and_then(Path::file_name).unwrap_or_default();
        let earlier = format!("{}/{}", kept.to_string_lossy(), self.name);
        let (program, earlier) = (quoted(program), quoted(&earlier));
        let values =
            [("mark", MARK), ("program", &program), ("earlier", &earlier), ("hook", self.name)];
        fill(&SCRIPT.replace("\r\n", "\n"), &values)
    }

    /// The `tg` that the installed script names.
    pub fn program(&self) -> Option<String> {
        program_in(self.script.as_ref()?)
    }

    /// Whether `script` is as `tg init` writes it, for some `tg`.
    pub fn is_as_written(&self, script: &str) -> bool {
        program_in(script).is_some_and(|program| script == self.script_for(&program))
    }

    /// The installed script with all its edits, naming `program`, if it still calls the hook.
    pub fn edited_for(&self, program: &str) -> Option<String> {
        let script = self.script.as_ref().filter(|script| self.is_called_in(script))?;
        let line = |program: &str| format!("\ntg={}\n", quoted(program));
        let old = line(&self.program()?);
        // Text that did not decode cannot be written back, and a shell chokes on `\r`.
        (script.contains(&old) && !script.contains(['\u{FFFD}', '\r']))
            .then(|| script.replacen(&old, &line(program), 1))
    }

    fn is_called_in(&self, text: &str) -> bool {
        let call = format!("hook git --event {}", self.name);
        text.lines().any(|line| line.contains(&call) && !line.trim_start().starts_with('#'))
    }

    /// Whether our script is installed, and nobody has taken the call out of it.
    pub fn calls_tg(&self) -> bool {
        self.script.as_ref().is_some_and(|script| self.is_called_in(script))
    }

    /// The user's own file that already calls `tg` for this hook.
    pub fn wired_in(&self) -> Option<String> {
        let configs = self.manager.iter().flat_map(|manager| &manager.reads);
        let configs = configs.map(|it| paths::join(&self.root, &fill(it, &[("hook", self.name)])));
        let own = self.chain.is_foreign.then(|| self.path());
        configs.chain(own).find(|path| self.is_called_in(&text_of(Path::new(path))))
    }

    /// Why the file is not ours to change, and what the user can add instead.
    pub fn obstacle(&self) -> Option<(String, String)> {
        let manager = self.manager.as_ref();
        let cause = match manager {
            Some(manager) => format!("{} manages it", manager.name),
            None if self.is_tracked => "git tracks it".to_owned(),
            None => return None,
        };
        let argument = manager.and_then(|it| it.argument.as_deref()).unwrap_or("\"$1\"");
        let argument =
            if self.event == EventKind::CommitMsg { format!(" {argument}") } else { "".into() };
        let call = format!("tg hook git --event {}{argument}", self.name);
        let line = format!("if command -v tg >/dev/null; then {call} || exit 1; fi");
        let advice = manager.and_then(|it| it.advice.as_deref());
        let advice = advice.unwrap_or("Add this line to it: {line}");
        Some((cause, fill(advice, &[("hook", self.name), ("line", &line)])))
    }
}

fn program_in(script: &str) -> Option<String> {
    let word = script.lines().find_map(|line| line.strip_prefix("tg="))?;
    let inner = word.strip_prefix('\'').and_then(|word| word.strip_suffix('\''));
    Some(inner.map_or(word.to_owned(), |inner| inner.replace(r"'\''", "'")))
}

/// A hook may be a program in any language, or a binary.
fn text_of(path: &Path) -> String {
    let bytes = path.is_file().then(|| fs::read(path).ok()).flatten();
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
}
