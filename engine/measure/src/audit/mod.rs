//! What a tree of files costs an agent, from names and sizes alone.

mod advice;
mod cost;
mod earlier;
mod report;
mod savings;
mod settings;
mod simulation;
mod tally;
mod tree;
mod walk;

pub use self::advice::Suggestion;
pub use self::cost::{Cost, Rates};
pub use self::report::{Change, Entry, FolderChange, Options, Report};
pub use self::savings::{IfWrong, Profile, Refused, Replay, Sample, Savings, Simulation};
pub use self::simulation::{Kind, Model, SessionTokens};
pub use self::tally::{Amount, File, Folder, Oddities, Survey};
pub use self::walk::FOLDER_DEPTH;
