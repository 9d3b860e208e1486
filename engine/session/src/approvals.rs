//! Approvals from the terminal, for where a harness cannot ask or nobody is there to answer.
//!
//! A refused call gets a directory named by its id. The hook writes `request` there, `tg approve`
//! adds `granted`, and each hook that then lets the call through adds a marker of its own. So a
//! call that is reported to two hooks passes both, and the next such call passes neither.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tg_base::Machine;
use tg_base::file::{self};
use tg_judge::{Call, Finding};

use crate::answers::Yes;
use crate::fingerprint::{call_id, fingerprint};
use crate::memory::SAME_CALL;

/// How long a refused call can be approved.
const REQUEST_LASTS: Duration = Duration::from_secs(24 * 60 * 60);
/// How long an approval waits for its call.
pub const GRANT_LASTS: Duration = Duration::from_secs(10 * 60);

/// A call that waits for the user. Its arguments are not kept, since they may hold secrets.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    fingerprint: String,
    /// The harness that reported it.
    pub harness: String,
    /// The harness's name for the tool.
    pub tool: String,
    /// Where it would run.
    pub cwd: String,
    /// The rule that asks.
    pub rule: String,
    /// Why it does.
    pub reason: String,
    /// Each rule that asks, and what about.
    #[serde(default)]
    pub questions: BTreeSet<String>,
    /// What is remembered once it is approved.
    #[serde(default)]
    pub answers: Vec<Yes>,
}

/// Why an approval cannot be asked for or given.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// There is no state directory.
    #[error("HOME is not set")]
    NoHome,
    /// The id is taken.
    #[error("another call has the same id")]
    Collision,
    /// What the user typed has not the shape of an id.
    #[error("`{0}` is not an id; copy the one after `tg approve` in the refusal")]
    NotAnId(String),
    /// Nothing waits under this id.
    #[error("no call with the id `{0}` waits for approval; `tg log` lists the ids")]
    NotWaiting(String),
    /// A file of the approval cannot be written.
    #[error("{0} cannot be written: {1}")]
    Unwritable(PathBuf, std::io::Error),
    /// The call is approved, but only once.
    #[error("the call may run once, but your yes to `{0}` cannot be remembered: {1}")]
    Unremembered(String, std::io::Error),
}

fn directory(id: &str, machine: &Machine) -> Option<PathBuf> {
    Some(Path::new(&machine.state_dir()?).join("approvals-v1").join(id))
}

fn request_in(directory: &Path) -> Option<Request> {
    let path = directory.join("request");
    file::age(&path).filter(|age| *age < REQUEST_LASTS)?;
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Whether the user approved `call` with all of its `questions`, which uses the approval up for the
/// hook `route`. If not, the call is recorded so that they can, with the `answers` that this gives.
pub fn redeem(
    call: &Call,
    questions: &[&Finding],
    answers: Vec<Yes>,
    route: Option<&str>,
    machine: &Machine,
) -> Result<bool, Error> {
    let Some(shown) = questions.first() else { return Ok(false) };
    let directory = directory(&call_id(call), machine).ok_or(Error::NoHome)?;
    let describe = |it: &&Finding| format!("{}: {} {}", it.rule, it.action, it.subject);
    let request = Request {
        fingerprint: fingerprint(call),
        harness: call.harness.clone(),
        tool: call.tool.clone(),
        cwd: call.cwd.clone(),
        rule: shown.rule.clone(),
        reason: shown.reason.clone(),
        questions: questions.iter().map(describe).collect(),
        answers,
    };
    match request_in(&directory) {
        Some(earlier) if earlier.fingerprint != request.fingerprint => {
            return Err(Error::Collision);
        }
        // The same command may do more than it did when the user agreed, as when a script changes.
        Some(earlier) if request.questions.is_subset(&earlier.questions) => {
            let is_approved = spend(&directory, route);
            if is_approved || earlier == request {
                return Ok(is_approved);
            }
        }
        _ => {
            let all = directory.parent().into_iter();
            all.for_each(|all| file::remove_old_folders(all, REQUEST_LASTS));
            _ = fs::remove_dir_all(directory.join("granted"));
        }
    }
    let bytes = serde_json::to_vec(&request).map_err(std::io::Error::from);
    let saved = bytes
        .and_then(|bytes| file::replace(directory.join("request"), &bytes, file::Access::Private));
    saved.map_err(|cause| Error::Unwritable(directory, cause))?;
    Ok(false)
}

/// Uses up the approval of a `call` that no longer needs one, and says whether there was one.
pub fn use_up(call: &Call, route: Option<&str>, machine: &Machine) -> bool {
    directory(&call_id(call), machine).is_some_and(|directory| spend(&directory, route))
}

fn spend(directory: &Path, route: Option<&str>) -> bool {
    let granted = directory.join("granted");
    if file::age(&granted.join("at")).is_none_or(|age| age >= GRANT_LASTS) {
        return false;
    }
    // With no hook to use it, the approval is only looked at.
    let Some(route) = route else { return !granted.join("used").exists() };
    let first_use = granted.join("used");
    _ = file::private_options().write(true).create_new(true).open(&first_use);
    file::age(&first_use).is_some_and(|age| age < SAME_CALL)
        && file::private_options()
            .write(true)
            .create_new(true)
            .open(granted.join(file::name_for(route)))
            .is_ok()
}

/// Lets the call with this `id` through once, and remembers the yes as far as its rules say.
pub fn grant(id: &str, machine: &Machine) -> Result<Request, Error> {
    let id = id.trim().to_ascii_lowercase();
    if id.is_empty() || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(Error::NotAnId(id));
    }
    let directory = directory(&id, machine).ok_or(Error::NoHome)?;
    let request = request_in(&directory).ok_or(Error::NotWaiting(id))?;
    let granted = directory.join("granted");
    _ = fs::remove_dir_all(&granted);
    file::replace(granted.join("at"), b"", file::Access::Private)
        .map_err(|cause| Error::Unwritable(granted, cause))?;
    for yes in &request.answers {
        let remembered = yes.remember(jiff::Timestamp::now(), machine);
        remembered.map_err(|cause| Error::Unremembered(yes.rule.clone(), cause))?;
    }
    Ok(request)
}
