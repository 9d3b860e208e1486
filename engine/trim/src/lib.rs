//! Distils logs and cuts long results down to what matters in them.
//!
//! What a tool's lines mean is data: the policy's `[logs]` tables, opened by [`Profiles::of`].
//! [`analyse`] reads a log once, in bounded memory, into an [`Analysis`], which
//! [`render`](Analysis::render)s to a [`Budget`]. [`expand`] shows more of a saved log, and
//! [`excerpt`] shortens a big result.

mod analysis;
mod budget;
mod difference;
mod error_lines;
mod excerpt;
mod expand;
mod failure;
mod fingerprint;
mod input;
mod literals;
mod novelty;
mod places;
mod profiles;
mod render;
mod scan;
mod source;
mod summaries;
mod tally;

pub use analysis::{Analysis, analyse, analyse_and_copy};
pub use budget::Budget;
pub use excerpt::excerpt;
pub use expand::{Query, expand};
pub use failure::{Failure, Frame};
pub use profiles::Profiles;
pub use render::Distilled;
pub use source::Setting;
pub use summaries::RunStatus;
