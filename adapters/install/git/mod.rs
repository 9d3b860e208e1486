//! Git's own hooks in this repository. A foreign hook is chained, and a file that is tracked or that
//! a hook manager writes is never changed: the user is given the line to add.

pub(super) mod chain;
mod hook;

use std::path::Path;

use anyhow::Context;
use serde::Serialize;
use tg_base::user_file::{self, Content};

use self::chain::exists;
use self::hook::Hook;
use super::command::{NAME, is_executable, on_path};
use super::health::Ailment;
use super::plan::{Change, FileEffect, Plan};
use super::receipt::Receipt;
use super::{Setup, loss};

const SUBJECT: &str = crate::protocol::git::NAME;
const REINSTALL: &str = "Run `tg init --target git`.";

fn change(hook: &Hook, effect: FileEffect, after: Option<String>) -> Change {
    let is_edited = |script: &Option<String>| script.iter().any(|it| !hook.is_as_written(it));
    let copy =
        (is_edited(&hook.script) && !is_edited(&after)).then(|| loss::copy_name(&hook.path()));
    let [before, after] =
        [hook.script.clone(), after].map(|text| text.map(|text| Content::default().with(text)));
    // The hook that was there is kept as a file, so only new directories need remembering.
    let (target, path, chain) = (SUBJECT.to_owned(), hook.path(), Some(hook.chain.clone()));
    let directories = user_file::missing_directories(&path);
    let receipt = after.as_ref().map(|_| Receipt { directories, ..Receipt::default() });
    Change { target, path, effect, cause: None, before, after, copy, receipt, chain }
}

fn left_alone(hook: &Hook, effect: FileEffect, cause: String) -> Change {
    Change { cause: Some(cause), ..change(hook, effect, hook.script.clone()) }
}

impl Plan<'_> {
    /// Hooks git, and says what the user should know or do.
    pub fn install_git(&mut self, program: &str) -> anyhow::Result<Vec<Ailment>> {
        let mut remarks = Vec::new();
        for hook in Hook::all().context("the target `git` needs a git repository")? {
            let script = hook.edited_for(program).unwrap_or_else(|| hook.script_for(program));
            let earlier = hook.chain.earlier.display();
            let is_sound = hook.script.as_ref() == Some(&script) && is_executable(&hook.chain.path);
            let planned = if is_sound || hook.script.is_some() && hook.is_tracked {
                change(&hook, FileEffect::Unchanged, hook.script.clone())
            } else if let Some(file) = hook.wired_in() {
                left_alone(&hook, FileEffect::Keep, format!("{file} calls tg already"))
            } else if let Some(cause) = hook.leads_out.clone() {
                left_alone(&hook, FileEffect::Fail, cause)
            } else if let Some((cause, advice)) = hook.obstacle() {
                let message = format!("The {} hook is not installed: {cause}.", hook.name);
                let ailment = Ailment::problem("managed-hook", SUBJECT, message, advice);
                remarks.push(ailment.in_file(&hook.path()));
                left_alone(&hook, FileEffect::Fail, cause)
            } else if hook.chain.is_foreign && exists(&hook.chain.earlier) {
                let cause = format!("an earlier hook is kept as {earlier}; delete one of the two");
                left_alone(&hook, FileEffect::Fail, cause)
            } else {
                if hook.chain.is_foreign {
                    let message = format!("Your {} hook moves here, and still runs.", hook.name);
                    let cure = "`tg uninstall --target git` moves it back.";
                    let notice = Ailment::problem("chained-hook", SUBJECT, message, cure);
                    remarks.push(notice.into_notice().in_file(&earlier.to_string()));
                }
                let is_new = !exists(&hook.chain.path);
                let effect = if is_new { FileEffect::Create } else { FileEffect::Update };
                change(&hook, effect, Some(script))
            };
            self.changes.push(planned);
        }
        Ok(remarks)
    }

    /// Takes our scripts out, and puts the hooks that they chained back.
    pub fn uninstall_git(&mut self) -> anyhow::Result<()> {
        for hook in Hook::all().context("the target `git` needs a git repository")? {
            let earlier = hook.chain.earlier.display();
            self.changes.push(match (&hook.script, exists(&hook.chain.earlier)) {
                (None, false) => continue,
                (Some(_), _) if hook.is_tracked => {
                    left_alone(&hook, FileEffect::Keep, "git tracks it".to_owned())
                }
                (None, true) if hook.chain.is_foreign => {
                    let cause = format!("it is not ours, so the earlier hook stays at {earlier}");
                    left_alone(&hook, FileEffect::Keep, cause)
                }
                (_, true) => change(&hook, FileEffect::Update, None),
                (Some(_), false) => change(&hook, FileEffect::Remove, None),
            });
        }
        Ok(())
    }
}

/// The state of this repository's hooks.
#[derive(Serialize)]
pub struct GitHooks {
    /// Whether every hook runs `tg`.
    pub guarded: bool,
    /// The files that call it.
    pub files: Vec<String>,
    pub ailments: Vec<Ailment>,
}

/// `None` outside a repository. Hooks that were never installed are no ailment.
pub fn health(setup: &Setup) -> Option<GitHooks> {
    let hooks = Hook::all().ok()?;
    let file_of = |hook: &Hook| hook.calls_tg().then(|| hook.path()).or_else(|| hook.wired_in());
    let mut files: Vec<_> = hooks.iter().filter_map(file_of).collect();
    let was_hooked = |hook: &Hook| hook.script.is_some() || exists(&hook.chain.earlier);
    let is_wanted = !files.is_empty() || hooks.iter().any(was_hooked);
    let examine = |hook: &Hook| {
        let name = hook.name;
        let is_named = hook.program().is_some_and(|program| is_executable(Path::new(&program)));
        let (code, message, cure) = if file_of(hook).is_none() {
            let cure = hook.obstacle().map_or(REINSTALL.to_owned(), |(_, advice)| advice);
            ("missing-events", format!("The {name} hook does not call tg."), cure)
        } else if !is_executable(&hook.chain.path) {
            let message = format!("Git skips the {name} hook, which is missing or not executable.");
            ("hooks-off", message, "Install it again, or give it `chmod +x`.".to_owned())
        } else if hook.script.is_some() && !is_named && on_path(NAME, setup.machine).is_none() {
            let message = format!("The {name} hook runs a tg that is missing.");
            ("missing-binary", message, REINSTALL.to_owned())
        } else {
            return None;
        };
        Some(Ailment::problem(code, SUBJECT, message, cure).in_file(&hook.path()))
    };
    let ailments: Vec<_> = hooks.iter().filter(|_| is_wanted).filter_map(examine).collect();
    files.dedup();
    Some(GitHooks { guarded: is_wanted && ailments.is_empty(), files, ailments })
}
