//! What a tree of files costs an agent, from names and sizes alone.

pub mod earlier;
pub mod savings;

mod tally;
mod walk;

pub use self::tally::{Amount, File, Folder, Oddities, Survey};
pub use self::walk::{FOLDER_DEPTH, Walk};
