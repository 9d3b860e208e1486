//! The hook's command line. It is not clap's, whose exit code for wrong usage would read as a refusal.

use std::ffi::OsString;

pub const USAGE: &str = "the usage is `tg hook HARNESS [--event NAME]`";

/// What `tg hook` was started with.
#[derive(Default)]
pub struct Arguments {
    /// The harness that this hook was installed for.
    pub harness: Option<String>,
    pub event: Option<String>,
    /// Tells this installation from another that gets the same calls.
    pub scope: Option<String>,
    /// What is wrong with the line.
    pub mistakes: Vec<String>,
}

impl Arguments {
    pub fn parse(words: impl Iterator<Item = OsString>) -> Self {
        let mut parsed = Self::default();
        let mut words = words.map(|word| word.to_string_lossy().into_owned());
        while let Some(word) = words.next() {
            let (option, attached) = word.split_once('=').unwrap_or((&word, ""));
            let value = match option {
                "--event" => &mut parsed.event,
                "--scope" => &mut parsed.scope,
                _ if parsed.harness.is_none() && !word.starts_with('-') => {
                    parsed.harness = Some(word);
                    continue;
                }
                _ => {
                    parsed.mistakes.push(format!("`{word}` is not expected; {USAGE}"));
                    continue;
                }
            };
            *value = if attached.is_empty() { words.next() } else { Some(attached.to_owned()) };
            if value.is_none() {
                parsed.mistakes.push(format!("`{option}` needs a value; {USAGE}"));
            }
        }
        parsed
    }
}
