//! Keeps the work that git could not give back, and brings it back.
//!
//! A [`Timeline`] looks at a project before and after each call, and records the difference as a
//! [`Step`]. It looks only at what `git status` lists and what the call names, so a clean file costs
//! nothing until a call changes it. Content is kept as git objects in the user's state directory.

mod blame;
mod calls;
mod checkpoint;
mod committed;
mod compare;
mod error;
mod git;
mod import;
mod look;
mod objects;
mod own_work;
mod plan;
mod prune;
mod refs;
mod restore;
mod settings;
mod state;
mod step;
mod store;
mod timeline;
mod vanished;
mod version;

pub use calls::News;
pub use checkpoint::{Checkpoint, Mark, merged};
pub use error::{Error, Result};
pub use plan::{Left, Plan, Wish};
pub use prune::Usage;
pub use restore::Restored;
pub use settings::Settings;
pub use step::{Area, Author, Change, Intent, Named, SessionKey, Step};
pub use timeline::Timeline;
pub use version::{Gap, Version};
