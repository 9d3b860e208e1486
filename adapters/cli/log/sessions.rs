//! `tg log --sessions`.

use std::collections::VecDeque;

use tg_base::Machine;
use tg_base::text::printable;
use tg_session::log::Opening;
use tg_session::log::follow::Follower;

use super::{Arguments, keep_following, minute, warn_of_damage};
use crate::cli::Exit;
use crate::render::output::{self, say};
use crate::render::style::{DIM, LITERAL, WARN, paint};

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let (filter, mut follower) = (arguments.selection.filter()?, Follower::default());
    let (mut latest, mut total) = (VecDeque::new(), 0);
    let damaged = follower.poll(machine, |opening: Opening| {
        if filter.wants_opening(&opening) {
            total += 1;
            latest.push_back(opening);
            latest.drain(..latest.len().saturating_sub(arguments.limit));
        }
    })?;
    if arguments.json && !arguments.selection.follow {
        let report = serde_json::json!({ "sessions": latest, "total": total, "damaged": damaged });
        output::json(&report)?;
        return Ok(Exit::Done);
    }
    let print = |opening: Opening| match arguments.json {
        _ if !filter.wants_opening(&opening) => {}
        true => output::json_line(opening.line()),
        false => show(&opening),
    };
    latest.into_iter().for_each(print);
    warn_of_damage(damaged);
    if arguments.selection.follow {
        return keep_following(|| Ok(follower.poll(machine, print).map(warn_of_damage)?));
    }
    if total == 0 {
        say!("No sessions. One is recorded when its first event reaches the hook.");
    } else if total > arguments.limit {
        say!("{}", paint(DIM, format!("The last {} of {total}; see --limit.", arguments.limit)));
    }
    Ok(Exit::Done)
}

fn show(opening: &Opening) {
    let Opening { time, harness, by, cwd, .. } = opening;
    let (user, place) = (by.user.as_deref().unwrap_or("-"), by.remote.as_ref().unwrap_or(cwd));
    let version = paint(LITERAL, printable(by.policy_version.as_deref().unwrap_or("-")));
    let whose = printable(&format!("{harness:8}  {user}  {place}"));
    say!("{}  policy {version}  {whose}", minute(time));
    for concern in opening.concerns() {
        say!("  {}", paint(WARN, printable(&concern)));
    }
}
