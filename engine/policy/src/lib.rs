//! The policy language: its written form, its layers, and the compiler.

pub mod paths;
pub mod text;

mod machine;
mod vocabulary;

pub use machine::Machine;
pub use vocabulary::{Class, Decision, Event, Mode, On, OnError};

/// The packs that a program ships, and their compiled image.
#[derive(Clone, Copy, Debug, Default)]
pub struct Builtin {
    /// Each file's name and text.
    pub files: &'static [(&'static str, &'static str)],
    /// The files, compiled.
    pub image: &'static [u8],
}
