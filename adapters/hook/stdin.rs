//! Reads the payload, and no further: a harness may leave stdin open.

use std::io::{self, BufRead, ErrorKind};

use serde_json::Value;

use crate::protocol::json::{self, MAX_BYTES, Nesting};

/// How long a silent stdin is waited for. It is under the timeout that hooks are installed with.
const PATIENCE_SECONDS: u8 = 5;

/// The JSON object on stdin. One that fits the standard buffer costs one read and no copy.
pub fn payload() -> Result<Value, String> {
    let mut stdin = io::stdin().lock();
    let mut nesting = Nesting::default();
    let mut received = Vec::new();
    while received.len() <= MAX_BYTES {
        if !is_ready() {
            return json::parse(&received).map_err(|cause| {
                format!("{cause}, and stdin stayed open and silent for {PATIENCE_SECONDS} s")
            });
        }
        let chunk = match stdin.fill_buf() {
            Ok([]) => break,
            Ok(chunk) => chunk,
            Err(error)
                if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock) =>
            {
                continue;
            }
            Err(error) => return Err(format!("stdin cannot be read: {error}")),
        };
        // Only UTF-16 has zero bytes, and its nesting cannot be followed byte by byte.
        let start = if received.is_empty() { chunk } else { &received };
        let is_wide = start.iter().take(4).any(|&byte| byte == 0);
        let is_complete = !is_wide && nesting.closes_in(chunk);
        if is_complete && received.is_empty() {
            return json::parse(chunk);
        }
        received.extend_from_slice(chunk);
        if is_complete {
            break;
        }
        let length = chunk.len();
        stdin.consume(length);
    }
    json::parse(&received)
}

#[cfg(unix)]
fn is_ready() -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let patience = Timespec { tv_sec: PATIENCE_SECONDS.into(), tv_nsec: 0 };
    poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], Some(&patience)) != Ok(0)
}

#[cfg(not(unix))]
fn is_ready() -> bool {
    true
}
