//! What a tree of files costs an agent, from names and sizes alone.

pub mod earlier;
pub mod savings;

mod directory;
mod tally;
mod walk;

pub use self::tally::{Amount, File, Folder, Oddities, Survey};
pub use self::walk::{FOLDER_DEPTH, Walk};

/// Whether a folder's `name` matches one of a policy's `patterns`, which are nearly all plain names.
pub fn is_named(patterns: &[&str], name: &str) -> bool {
    patterns.iter().any(|pattern| {
        *pattern == name
            || tg_policy::paths::IGNORES_CASE && pattern.eq_ignore_ascii_case(name)
            || pattern.bytes().any(|it| it == b'*')
                && tg_policy::compiled::stars_match(pattern, '*', name)
    })
}
