//! The circuit breaker as events meet it, and as an agent without hooks reports to it.

pub mod reported;

mod commands;
mod follow;
mod wrap;

use std::path::Path;

use tg_base::paths;
use tg_base::text::printable;
use tg_breaker::{Breaker, Error};
use tg_judge::{Call, Judge};
use tg_policy::EventKind;

pub(crate) use self::follow::Follower;

/// The word by which git's hooks find the session whose command line has started them.
pub const COMMIT: &str = "commit";
/// The command that shows more of a run's log. The run's id follows.
pub const MORE_LOG: &str = "tg breaker log ";

/// The breaker of the project that holds `start`.
pub fn open<'j>(judge: &'j Judge, start: &Path) -> Result<Breaker<'j>, Error> {
    let refused =
        |why: String| Error::Refused(format!("`{}` {why}", printable(&start.to_string_lossy())));
    let real =
        start.canonicalize().map_err(|cause| refused(format!("cannot be opened: {cause}")))?;
    if !real.is_dir() {
        return Err(refused("is not a directory".to_owned()));
    }
    let call = Call { event: EventKind::Result, cwd: paths::of(&real), ..Call::default() };
    let evaluation = judge.judge_with(&call, &[]);
    let project = evaluation.project.unwrap_or(call.cwd);
    let breaker = Breaker::new(judge, evaluation.policy.clone(), &project)?;
    if breaker.has_state() || Path::new(&project).join(".git").exists() {
        return Ok(breaker);
    }
    // Without git, only the hook knows where the session began.
    let home = judge.library().machine().home();
    let above = paths::ancestors(&project)
        .take_while(|folder| Some(*folder) != home.as_deref() && *folder != "/");
    let mut breakers =
        above.filter_map(|root| Breaker::new(judge, evaluation.policy.clone(), root).ok());
    Ok(breakers.find(Breaker::has_state).unwrap_or(breaker))
}
