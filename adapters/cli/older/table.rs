//! The shape of `commands.toml`. The build packs it, so that a hook behind a link parses no TOML.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

type Map<T> = BTreeMap<String, T>;

#[derive(Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    pub version: u32,
    /// By the name of the link.
    pub tools: Map<Tool>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tool {
    /// What people call it.
    pub title: String,
    /// Its exit code for wrong usage, if not `tg`'s.
    pub usage_code: Option<u8>,
    /// Its exit code for any other error, if not `tg`'s.
    pub failure_code: Option<u8>,
    /// Whether a verb that no row has is taken as `tg`'s own.
    pub passes_other_verbs: bool,
    /// Options with a value that may come before the verb.
    pub options: Vec<String>,
    /// The variables that stand in for a row's `directory`.
    pub directory_variables: Vec<String>,
    pub verbs: Vec<Row>,
    /// Each verb that `tg` lacks, and what to do instead.
    pub left_out: Map<String>,
}

/// Verbs whose words are treated alike.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Row {
    /// Each verb, of one word or more, and `tg`'s words for it.
    pub runs: Map<String>,
    /// The row fits only a command line that has this flag.
    pub when: Option<String>,
    /// What names the directory to work in: `operand`, or an option.
    pub directory: Option<String>,
    /// Options with a value.
    pub options: Vec<String>,
    /// Flags, and the word that replaces each, which may be empty.
    pub flags: Map<String>,
    /// For an option, the items of its value that `tg` spells differently.
    pub values: Map<Map<String>>,
    /// Flags and options that are dropped with a note, and why.
    pub ignored: Map<String>,
    /// Each `--option=value` that is added unless that option is there.
    pub defaults: Vec<String>,
}
