//! A running command whose output is read as one stream, and which gets the signals that we get.
//!
//! It stays in our process group, so a terminal's Ctrl-C and a harness's kill reach it as usual.

use std::io::{self, Cursor, Read, Write};
use std::process::{self, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

#[cfg(unix)]
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

const PIECE_BYTES: usize = 64 << 10;
const PIECES_IN_FLIGHT: usize = 16;
const TICK: Duration = Duration::from_millis(10);
/// A server that the command leaves running holds the pipe open. After the command's end, only
/// this much more is waited for, and read.
const LINGER: Duration = Duration::from_millis(300);
const LINGER_BYTES: usize = 4 << 20;

pub struct Child {
    process: process::Child,
    pieces: Receiver<Vec<u8>>,
    piece: Cursor<Vec<u8>>,
    /// A signal that has come and is not yet passed on.
    signal: Arc<AtomicUsize>,
    /// Whether the output is also shown as it comes.
    echoes: bool,
    lingered: (Duration, usize),
    pub was_interrupted: bool,
}

impl Child {
    pub fn start(mut command: Command, echoes: bool) -> io::Result<Self> {
        let signal = Arc::new(AtomicUsize::new(0));
        #[cfg(unix)]
        for number in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
            signal_hook::flag::register_usize(number, Arc::clone(&signal), number as usize)?;
        }
        let (mut pipe, writer) = io::pipe()?;
        let process = command.stdout(writer.try_clone()?).stderr(writer).spawn()?;
        let (sender, pieces) = mpsc::sync_channel(PIECES_IN_FLIGHT);
        thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; PIECE_BYTES];
            while let Ok(length @ 1..) = pipe.read(&mut buffer)
                && sender.send(buffer.split_at(length).0.to_vec()).is_ok()
            {}
        })?;
        let (piece, lingered) = Default::default();
        Ok(Self { process, pieces, piece, signal, echoes, lingered, was_interrupted: false })
    }

    /// How it ended, if it has. Until then, passes on any signal.
    fn tend(&mut self) -> io::Result<Option<ExitStatus>> {
        let (signal, status) = (self.signal.swap(0, Ordering::Relaxed), self.process.try_wait()?);
        self.was_interrupted |= signal != 0;
        #[cfg(unix)]
        if status.is_none() {
            self.forward(signal as i32);
        }
        Ok(status)
    }

    #[cfg(unix)]
    fn forward(&self, signal: i32) {
        use rustix::process::{Pid, Signal, kill_process};
        use std::io::IsTerminal;
        // A terminal sends these to the whole group, and a second one means "at once" to many tools.
        let has_it = [SIGINT, SIGQUIT].contains(&signal) && io::stdin().is_terminal();
        if let Some(signal) = Signal::from_named_raw(signal).filter(|_| !has_it) {
            _ = kill_process(Pid::from_child(&self.process), signal);
        }
    }

    /// Waits for its end, and gives the exit code that a shell would.
    pub fn wait(&mut self) -> io::Result<i32> {
        loop {
            if let Some(status) = self.tend()? {
                #[cfg(unix)]
                if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
                    return Ok(128 + signal);
                }
                return Ok(status.code().unwrap_or(1));
            }
            thread::sleep(TICK / 10);
        }
    }

    fn next_piece(&mut self) -> io::Result<Option<Vec<u8>>> {
        while self.lingered.0 < LINGER && self.lingered.1 < LINGER_BYTES {
            let (has_ended, start) = (self.tend()?.is_some(), Instant::now());
            let piece = self.pieces.recv_timeout(TICK);
            if has_ended {
                self.lingered.0 += start.elapsed();
                self.lingered.1 += piece.as_ref().map_or(0, Vec::len);
            }
            if piece != Err(RecvTimeoutError::Timeout) {
                return Ok(piece.ok());
            }
        }
        Ok(None)
    }
}

impl Read for Child {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.piece.position() == self.piece.get_ref().len() as u64
            && let Some(piece) = self.next_piece()?
        {
            if self.echoes {
                // When the reader has left, the command still runs to its end.
                _ = io::stdout().write_all(&piece).and_then(|()| io::stdout().flush());
            }
            self.piece = Cursor::new(piece);
        }
        self.piece.read(buffer)
    }
}
