//! The calls in this machine's most recent transcripts, which the caller knows how to read.

use serde::Serialize;
use tg_base::Machine;
use tg_judge::Call;

/// Reads at most so many bytes of transcripts, the latest first, and gives each call after the
/// number of its transcript.
pub type ReadCalls = fn(&Machine, u64, &mut dyn FnMut(u64, Call)) -> Coverage;

/// How much was read.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Coverage {
    /// The transcripts that were.
    pub transcripts: u64,
    /// Older ones, past the limit `transcript_bytes`.
    pub left_out: u64,
    /// Those that cannot be.
    pub unreadable: u64,
}
