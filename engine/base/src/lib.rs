//! What every other crate stands on: paths, text, files, processes and the machine.
//!
//! Nothing here knows of policies or agents. Differences between operating systems belong here.

pub mod file;
pub mod lines;
pub mod links;
pub mod paths;
pub mod process;
pub mod text;
pub mod user_file;

mod machine;

pub use machine::Machine;
