//! One-time approvals, for a harness that cannot ask.
//!
//! A refused call gets a directory named by its id. The hook writes `request` there, `tg approve`
//! adds `granted`, and each hook that then lets the call through adds a marker of its own. So a
//! call that is reported to two hooks passes both, and the next such call passes neither.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use tg_base::Machine;
use tg_base::file::{self, create_private_folder};
use tg_judge::{Call, Finding};

use crate::protocol::envelope::{approval_id, fingerprint};
use crate::session::memory::{SAME_CALL, file_name, prune};

/// How long a refused call can be approved.
const REQUEST_LASTS: Duration = Duration::from_secs(24 * 60 * 60);
/// How long an approval waits for its call.
pub const GRANT_LASTS: Duration = Duration::from_secs(10 * 60);

/// A call that waits for the user. Its arguments are not kept, since they may hold secrets.
#[derive(Serialize, Deserialize)]
pub struct Request {
    fingerprint: String,
    pub harness: String,
    pub tool: String,
    pub cwd: String,
    pub rule: String,
    pub reason: String,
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
) -> anyhow::Result<bool> {
    let fingerprint = fingerprint(call);
    let directory = directory(approval_id(&fingerprint), machine).context("HOME is not set")?;
    if let Some(request) = request_in(&directory) {
        ensure!(request.fingerprint == fingerprint, "another call has the same id");
        if request.rule == finding.rule {
            return Ok(spend(&directory, route));
        }
    }
    directory.parent().into_iter().for_each(|parent| prune(parent, REQUEST_LASTS));
    _ = fs::remove_dir_all(&directory);
    create_private_folder(&directory)?;
    let request = Request {
        fingerprint,
        harness: call.harness.clone(),
        tool: call.tool.clone(),
        cwd: call.cwd.clone(),
        rule: finding.rule.clone(),
        reason: finding.reason.clone(),
    };
    file::overwrite(directory.join("request"), &serde_json::to_vec(&request)?)?;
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
            .open(granted.join(file_name(route)))
            .is_ok()
}

/// Lets the call with this `id` through once.
pub fn grant(id: &str, machine: &Machine) -> anyhow::Result<Request> {
    let id = id.trim().to_ascii_lowercase();
    let is_id = !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    ensure!(is_id, "`{id}` is not an id; copy the one after `tg approve` in the refusal");
    let directory = directory(&id, machine).context("HOME is not set")?;
    let request = request_in(&directory).with_context(|| {
        format!("no call with the id `{id}` waits for approval; a denial needs `tg policy allow`")
    })?;
    let granted = directory.join("granted");
    _ = fs::remove_dir_all(&granted);
    create_private_folder(&granted)
        .and_then(|()| file::overwrite(granted.join("at"), b""))
        .with_context(|| format!("{} cannot be written", granted.display()))?;
    Ok(request)
}
