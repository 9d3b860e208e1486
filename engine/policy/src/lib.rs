//! The policy language: its written form, its layers, and the compiler.
//!
//! [`document`] parses a file, [`written`] gives it types, [`layers`] stacks the files that apply,
//! [`merge`] folds them into one policy, and [`compile`] turns that into a [`compiled`] image.
//! Conditions are read in one place, [`condition`].
//! A [`Library`] does all of this on demand and caches the result.

pub mod compile;
pub mod compiled;
pub mod condition;
pub mod document;
pub mod facts;
pub mod layers;
pub mod merge;
pub mod problem;
pub mod written;

mod cache;
mod library;
mod names;
mod project_files;
mod vocabulary;

pub use compiled::{Count, Policy, SettingsError};
pub use facts::Fact;
pub use layers::Stack;
pub use library::{Builtin, Library};
pub use vocabulary::{
    Audience, Change, Class, Decision, EventKind, Language, Mode, Obstacle, Omit, On, OnError,
    OnUnknown, Once, Output, Place, Via,
};
pub use written::{Ended, Lasts, Parameters};
