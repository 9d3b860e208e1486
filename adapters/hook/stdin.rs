//! Reads the payload, and no further: a harness may leave stdin open.

use std::io::{self, ErrorKind};

use serde_json::Value;

use crate::protocol::json::{self, MAX_BYTES, Nesting};

/// How long a silent stdin is waited for. It is under the timeout that hooks are installed with.
const PATIENCE_SECONDS: u8 = 5;
/// Most payloads fit the first read, whose buffer is all touched to zero it.
const FIRST_READ_BYTES: usize = 2 << 10;
const MAX_READ_BYTES: usize = 256 << 10;

/// The JSON object on stdin.
pub fn payload() -> Result<Value, String> {
    let (mut received, mut length) = (vec![0; FIRST_READ_BYTES], 0);
    let (mut nesting, mut is_silent) = (Nesting::default(), false);
    while length <= MAX_BYTES {
        if length == received.len() {
            received.resize(length + MAX_READ_BYTES.min(4 * length), 0);
        }
        let start = length;
        length += match read(received.get_mut(start..).unwrap_or_default()) {
            Ok(0) => break,
            Ok(count) => count,
            Err(error) => match error.kind() {
                ErrorKind::Interrupted | ErrorKind::WouldBlock => continue,
                ErrorKind::TimedOut => {
                    is_silent = true;
                    break;
                }
                _ => return Err(format!("stdin cannot be read: {error}")),
            },
        };
        // Only UTF-16 has zero bytes, and its nesting cannot be followed byte by byte.
        let is_wide = received.iter().take(length.min(4)).any(|&byte| byte == 0);
        if !is_wide && nesting.closes_in(received.get(start..length).unwrap_or_default()) {
            break;
        }
    }
    received.truncate(length);
    json::parse(&received).map_err(|cause| match is_silent {
        true => format!("{cause}, and stdin stayed open and silent for {PATIENCE_SECONDS} s"),
        false => cause,
    })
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
