//! One-time approvals, for a harness that cannot ask.
//!
//! A refused call gets a directory named by its id. The hook writes `request` there, `tg approve`
//! adds `granted`, and each hook that then lets the call through adds a marker of its own. So a
//! call that is reported to two hooks passes both, and the next such call passes neither.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tg_base::Machine;
use tg_base::file::{self};
use tg_judge::{Call, Finding};

use crate::fingerprint::{call_id, fingerprint};
use crate::memory::SAME_CALL;

/// How long a refused call can be approved.
const REQUEST_LASTS: Duration = Duration::from_secs(24 * 60 * 60);
/// How long an approval waits for its call.
pub const GRANT_LASTS: Duration = Duration::from_secs(10 * 60);

/// A call that waits for the user. Its arguments are not kept, since they may hold secrets.
#[derive(Serialize, Deserialize)]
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
    #[error("no call with the id `{0}` waits for approval; a denial needs `tg policy allow`")]
    NotWaiting(String),
    /// A file of the approval cannot be written.
    #[error("{0} cannot be written: {1}")]
    Unwritable(PathBuf, std::io::Error),
}

fn directory(id: &str, machine: &Machine) -> Option<PathBuf> {
    Some(Path::new(&machine.state_dir()?).join("approvals-v1").join(id))
}

fn request_in(directory: &Path) -> Option<Request> {
    let path = directory.join("request");
    file::age(&path).filter(|age| *age < REQUEST_LASTS)?;
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Whether the user approved `call`, which uses the approval up for the hook `route`. If not, the
/// call is recorded so that they can.
pub fn redeem(
    call: &Call,
    finding: &Finding,
    route: &str,
    machine: &Machine,
) -> Result<bool, Error> {
    let fingerprint = fingerprint(call);
    let directory = directory(&call_id(call), machine).ok_or(Error::NoHome)?;
    if let Some(request) = request_in(&directory) {
        if request.fingerprint != fingerprint {
            return Err(Error::Collision);
        }
        if request.rule == finding.rule {
            return Ok(spend(&directory, route));
        }
    }
    directory
        .parent()
        .into_iter()
        .for_each(|parent| file::remove_old_folders(parent, REQUEST_LASTS));
    _ = fs::remove_dir_all(&directory);
    let request = Request {
        fingerprint,
        harness: call.harness.clone(),
        tool: call.tool.clone(),
        cwd: call.cwd.clone(),
        rule: finding.rule.clone(),
        reason: finding.reason.clone(),
    };
    let bytes = serde_json::to_vec(&request).map_err(std::io::Error::from);
    let saved = bytes
        .and_then(|bytes| file::replace(directory.join("request"), &bytes, file::Access::Private));
    saved.map_err(|cause| Error::Unwritable(directory, cause))?;
    Ok(false)
}

fn spend(directory: &Path, route: &str) -> bool {
    let granted = directory.join("granted");
    if file::age(&granted.join("at")).is_none_or(|age| age >= GRANT_LASTS) {
        return false;
    }
    let first_use = granted.join("used");
    _ = file::private_options().write(true).create_new(true).open(&first_use);
    file::age(&first_use).is_some_and(|age| age < SAME_CALL)
        && file::private_options()
            .write(true)
            .create_new(true)
            .open(granted.join(file::name_for(route)))
            .is_ok()
}

/// Lets the call with this `id` through once.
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
    Ok(request)
}
