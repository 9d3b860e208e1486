//! Distils logs and cuts long results down to what matters in them.
//!
//! What a tool's lines mean is data: the policy's `[logs]` tables, opened by [`Profiles::of`].
//! [`analyse`] reads a log once, in bounded memory, into an [`Analysis`], which
//! [`render`](Analysis::render)s to a [`Budget`]. [`expand`] shows more of a saved log, and
//! [`excerpt`] shortens a big result. [`repeated_runs`] and [`grouped`] find what
//! any result can do without.

mod analysis;
mod budget;
mod difference;
mod error_lines;
mod excerpt;
mod expand;
mod failure;
mod fingerprint;
mod gaps;
mod input;
mod literals;
mod novelty;
mod paths;
mod places;
mod profiles;
mod render;
mod repeats;
mod scan;
mod source;
mod summaries;
mod tally;

pub use analysis::{Analysis, analyse, analyse_and_copy};
pub use budget::Budget;
pub use excerpt::excerpt;
pub use expand::{Query, expand};
pub use failure::{Failure, Frame};
pub use gaps::Gaps;
pub use paths::grouped;
pub use profiles::Profiles;
pub use render::Distilled;
pub use repeats::{line_hashes, repeated_runs, unnumbered_hashes};
pub use source::Setting;
pub use summaries::RunStatus;
