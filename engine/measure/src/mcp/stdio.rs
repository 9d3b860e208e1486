//! A server that is a program. It leads a process group, so that what it starts is stopped with it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use tokio::sync::mpsc::Sender;

use super::failure::{Failure, MAX_MESSAGE_BYTES};
use super::transport::{Event, GRACE, Wire, deliver, messages};

const KEPT_STDERR_BYTES: usize = 16 << 10;

/// A running server. Dropping it stops it.
pub(super) struct Process {
    child: Child,
    stderr: Arc<Mutex<Vec<u8>>>,
    listener: JoinHandle<()>,
}

impl Process {
    pub fn start(command: &mut Command, Wire { outgoing, events }: Wire) -> io::Result<Self> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        let (input, output, errors) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        thread::spawn(move || {
            let mut input = input?;
            let mut lines = outgoing.iter().map(|message| format!("{message}\n"));
            lines.try_for_each(|line| input.write_all(line.as_bytes())).ok()
        });
        thread::spawn(move || forward(output?, &events));
        let stderr = Arc::default();
        let kept = Arc::clone(&stderr);
        let listener = thread::spawn(move || _ = errors.and_then(|it| keep_tail(it, &kept)));
        Ok(Self { child, stderr, listener })
    }

    /// How it ended, if it does so by itself within [`GRACE`].
    pub fn exit(&mut self) -> Option<ExitStatus> {
        within_grace(|| self.child.try_wait().ok().flatten())
    }

    /// The end of what it wrote to stderr.
    pub fn stderr(&self) -> String {
        within_grace(|| self.listener.is_finished().then_some(()));
        self.stderr.lock().map(|it| String::from_utf8_lossy(&it).into_owned()).unwrap_or_default()
    }

    #[cfg(unix)]
    fn stop_group(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};
        let group = Pid::from_child(&self.child);
        if kill_process_group(group, Signal::TERM).is_ok() {
            self.exit();
            _ = kill_process_group(group, Signal::KILL);
        }
    }

    #[cfg(not(unix))]
    fn stop_group(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let id = self.child.id().to_string();
            _ = tg_base::process::command("taskkill").args(["/T", "/F", "/PID", &id]).output();
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop_group();
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn within_grace<T>(look: impl FnMut() -> Option<T>) -> Option<T> {
    tg_base::process::poll(Instant::now() + GRACE, look)
}

fn forward(output: impl Read, events: &Sender<Event>) -> Option<()> {
    let mut reader = BufReader::new(output);
    loop {
        let mut line = Vec::new();
        let length = reader.by_ref().take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line).ok()?;
        if length as u64 == MAX_MESSAGE_BYTES {
            return events.blocking_send(Event::Closed(Failure::TooLong)).ok();
        }
        let text = line.trim_ascii();
        match messages(text) {
            _ if length == 0 => return None,
            _ if text.is_empty() => {}
            Some(all) => deliver(all, events)?,
            None => events
                .blocking_send(Event::Noise(String::from_utf8_lossy(text).into_owned()))
                .ok()?,
        }
    }
}

/// Keeps whole lines, since half a secret would not be recognised and hidden.
fn keep_tail(mut errors: impl Read, kept: &Mutex<Vec<u8>>) -> Option<()> {
    let mut buffer = [0; 4096];
    loop {
        let length = errors.read(&mut buffer).ok().filter(|length| *length > 0)?;
        let mut kept = kept.lock().ok()?;
        kept.extend(buffer.get(..length)?);
        if let Some(excess) = kept.len().checked_sub(KEPT_STDERR_BYTES) {
            let line_end = memchr::memchr(b'\n', kept.get(excess..)?);
            let cut = line_end.map_or(kept.len(), |end| excess + end);
            kept.drain(..cut);
        }
    }
}
