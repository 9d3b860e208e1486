//! Reads the payload, and no further: a harness may leave stdin open.

use std::io::{self, ErrorKind};

use anyhow::{anyhow, bail};
use serde_json::Value;

use crate::protocol::json::{self, MAX_BYTES, Nesting};

/// How long a silent stdin is waited for. It is under the timeout that hooks are installed with.
const PATIENCE_SECONDS: u8 = 5;
const READ_BYTES: usize = 16 << 10;

/// The JSON object on stdin.
pub fn payload() -> anyhow::Result<Value> {
    let (mut received, mut buffer, mut nesting) = (Vec::new(), [0; READ_BYTES], Nesting::default());
    while received.len() <= MAX_BYTES {
        let piece = match read(&mut buffer) {
            Ok(0) => break,
            Ok(count) => buffer.get(..count).unwrap_or_default(),
            Err(error) => match error.kind() {
                ErrorKind::Interrupted | ErrorKind::WouldBlock => continue,
                ErrorKind::TimedOut => {
                    return json::parse(&received).map_err(|cause| {
                        anyhow!(
                            "{cause}, and stdin stayed open and silent for {PATIENCE_SECONDS} s"
                        )
                    });
                }
                _ => bail!("stdin cannot be read: {error}"),
            },
        };
        received.extend_from_slice(piece);
        // Only UTF-16 has zero bytes, and its nesting cannot be followed byte by byte.
        let is_wide = received.iter().take(4).any(|&byte| byte == 0);
        if !is_wide && nesting.closes_in(piece) {
            break;
        }
    }
    json::parse(&received)
}

#[cfg(unix)]
fn read(buffer: &mut [u8]) -> io::Result<usize> {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let stdin = rustix::stdio::stdin();
    let patience = Timespec { tv_sec: PATIENCE_SECONDS.into(), tv_nsec: 0 };
    if poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&patience)) == Ok(0) {
        return Err(ErrorKind::TimedOut.into());
    }
    Ok(rustix::io::read(stdin, buffer)?)
}

#[cfg(not(unix))]
fn read(buffer: &mut [u8]) -> io::Result<usize> {
    io::Read::read(&mut io::stdin(), buffer)
}
