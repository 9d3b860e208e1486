//! Starting other programs, and waiting for a bounded time.

use std::ffi::OsStr;
use std::process::Command;
use std::time::{Duration, Instant};

/// A command that starts `program`. Git is started through `tg_repo::Git` instead.
#[expect(clippy::disallowed_methods, reason = "this is the one place")]
pub fn command(program: impl AsRef<OsStr>) -> Command {
    Command::new(program)
}

/// Asks, less and less often, until there is an answer or the deadline has passed.
pub fn poll<T>(deadline: Instant, mut ask: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        if let Some(answer) = ask() {
            return Some(answer);
        }
        deadline.checked_duration_since(Instant::now())?;
        let pause =
            (start.elapsed() / 8).clamp(Duration::from_micros(200), Duration::from_millis(20));
        std::thread::sleep(pause);
    }
}
