//! A program's description, compiled. The written form documents each field.

use serde::{Deserialize, Serialize};

use super::{Condition, Guard, Ref};
use crate::vocabulary::{Change, Language, Output};
use crate::written::{Form, Only, Syntax, Verb};

/// What a program's or a subcommand's name leads to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Named {
    /// The name that an alias stands for; otherwise its own.
    pub name: String,
    /// What its subcommands are filed under, if it has any.
    pub prefix: Option<String>,
    /// The [`Program`].
    pub program: Ref,
}

/// A program or a subcommand.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the written form documents each field")]
pub struct Program<'i> {
    pub syntax: Option<Syntax>,
    #[serde(borrow)]
    pub options: Vec<OptionSpec<'i>>,
    pub first_operand: Vec<&'i str>,
    pub options_end: Option<u8>,
    pub dry_run: Condition,
    pub no_other_changes: Condition,
    pub pipe: Option<Output>,
    /// The name and the sources of each setting that it is pointed by.
    pub current: Option<Ref>,
    /// Each [`ProgramEffect`], in the order in which they take place.
    pub effects: Vec<(Verb, Ref)>,
}

impl Program<'_> {
    /// The name of the description that holds for every program.
    pub const EVERY: &'static str = "*";
}

/// One option.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct OptionSpec<'i> {
    /// Its spellings, with a space between them.
    pub spellings: &'i str,
    /// What follows it.
    pub takes: Takes,
}

/// What follows an option.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Takes {
    /// Nothing.
    Nothing,
    /// A value.
    Value,
    /// A value only if it is joined to the option.
    Attached,
    /// Words up to a `;` or `+`.
    Command,
    /// A value, going only by an effect that selects it. Any declaration comes first.
    ImpliedValue,
}

/// Some of a command's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Selector<'i> {
    /// The operands from this position on, less this many at the end.
    Operands(u8, u8),
    /// The operand at this position.
    Nth(u8),
    /// The last operand.
    Last,
    /// The operands after `--`.
    AfterDashes,
    /// The text on standard input.
    Input,
    /// The variables that are set or exported for the command, each as `NAME=value`.
    Assignments,
    /// The values of an option.
    Option(&'i str),
}

/// One thing that a program does with some of its words.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the written form documents each field")]
pub struct ProgramEffect<'i> {
    pub guard: Guard,
    #[serde(borrow)]
    pub from: Vec<Selector<'i>>,
    pub default: Option<&'i str>,
    pub like: Option<Ref>,
    pub unlike: Option<Ref>,
    pub after: Option<&'i str>,
    pub before: Option<&'i str>,
    pub recursive: Condition,
    pub capped: Condition,
    pub skips_ignored: Condition,
    pub summary: Condition,
    pub sends: Condition,
    pub force: Condition,
    pub delete: Condition,
    pub output: Option<Output>,
    pub change: Option<Change>,
    pub content: Vec<Selector<'i>>,
    pub sources: Vec<Selector<'i>>,
    pub moves: bool,
    pub merges: Condition,
    pub only: Option<Only>,
    pub endings: Vec<&'i str>,
    pub excludes: Vec<Selector<'i>>,
    pub ignore_file: Option<&'i str>,
    pub revision: Vec<Selector<'i>>,
    pub reverse: Condition,
    pub strip: Vec<Selector<'i>>,
    pub prefix: Vec<Selector<'i>>,
    pub pattern: Vec<Selector<'i>>,
    pub filters: Vec<Selector<'i>>,
    pub names: Option<Vec<Selector<'i>>>,
    pub host: Vec<Selector<'i>>,
    pub lines: Vec<Selector<'i>>,
    pub default_lines: Option<u64>,
    pub bytes: Vec<Selector<'i>>,
    pub from_end: bool,
    pub addresses: Vec<Selector<'i>>,
    pub language: Option<Language>,
    pub file: bool,
    pub lookup: Option<&'i str>,
    pub same_shell: bool,
    pub at_exit: bool,
    pub remote: bool,
    pub placeholder: Option<Vec<Selector<'i>>>,
    pub whole_lines: Condition,
    pub local: bool,
    pub form: Option<Form>,
    pub setting: Option<&'i str>,
    pub manifests: Vec<&'i str>,
}
