//! The syntax tree that every dialect becomes.
//!
//! It keeps what decides which commands run and with which words, and drops the rest.

/// Statements in the order that they run.
pub type Script = Vec<Statement>;

/// One pipeline of a list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Statement {
    /// How it follows the statement before it.
    pub join: Join,
    /// The commands, each feeding the next. `time` is dropped.
    pub pipeline: Vec<Command>,
    /// Whether a `!` stands before it.
    pub negated: bool,
    /// Whether it runs in the background, and so in a shell of its own.
    pub background: bool,
}

/// When a statement runs, given how the one before it ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Join {
    /// First in its list, or after `;`, `&` or a newline.
    #[default]
    Always,
    /// After `&&`.
    OnSuccess,
    /// After `||`.
    OnFailure,
}

/// A command with its redirections.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    /// What runs.
    pub kind: CommandKind,
    /// Its redirections, in the order written.
    pub redirects: Vec<Redirect>,
}

/// The forms that a command takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CommandKind {
    /// A program with its arguments, or assignments alone.
    Simple(Simple),
    /// `{ …; }`, which runs in the current shell.
    Group(Script),
    /// `( … )` or a coprocess, whose changes of directory and variables end with it.
    Subshell(Script),
    /// `if` or `case`: at most one body runs.
    Choice(Vec<Branch>),
    /// `while`, `until` or an arithmetic `for`.
    Loop(Branch),
    /// `for` or `select` over words.
    For {
        /// The variable that takes each item.
        variable: String,
        /// The items; `"$@"` where none are written.
        items: Vec<Word>,
        /// What runs for each.
        body: Script,
    },
    /// A function's definition.
    Function {
        /// Its name.
        name: String,
        /// What a call runs.
        body: Box<Command>,
    },
    /// Words that are expanded but start no program: `[[ … ]]`, `(( … ))`, a `case` pattern.
    Test(Vec<Word>),
    /// Words whose values are the command's output, as a bare PowerShell expression's are.
    Value(Vec<Word>),
}

/// A body and what decides whether it runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Branch {
    /// Runs first. Empty only for a branch that is taken when no other is, such as `else`.
    pub condition: Script,
    /// Runs if the condition lets it.
    pub body: Script,
}

/// A program with its arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Simple {
    /// The assignments before the program.
    pub assignments: Vec<Assignment>,
    /// The program, then its arguments. Empty for assignments or redirections alone.
    pub words: Vec<Word>,
    /// The text as written, from the first assignment or word to the last word, cut to
    /// [`Simple::MAX_SOURCE`] bytes so that nesting cannot multiply a long command.
    pub source: String,
}

impl Simple {
    /// The most bytes kept in [`Simple::source`].
    pub const MAX_SOURCE: usize = 4096;
}

/// `name=value`, `name+=value` or `name=(values…)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    /// The variable, without a subscript.
    pub name: String,
    /// One word, or an array's items.
    pub values: Vec<Word>,
    /// Whether the values are an array's items, which are split and globbed like arguments.
    pub array: bool,
    /// Whether it adds to the old value, as `+=` and a subscript do.
    pub append: bool,
}

/// A change to where a command's input comes from or its output goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Redirect {
    /// The descriptor, with the operator's default filled in. `&>` is a redirection of 1.
    pub descriptor: u32,
    /// What is done with the target.
    pub kind: RedirectKind,
    /// A path, a descriptor, or the text itself.
    pub target: Word,
}

/// What a redirection does with its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RedirectKind {
    /// Reads the file: `<`, `<>`.
    Read,
    /// Replaces the file: `>`, `>|`, `&>`, `>&file`.
    Replace,
    /// Adds to the file: `>>`, `&>>`.
    Append,
    /// Copies or closes a descriptor: `>&2`, `<&-`.
    Duplicate,
    /// Supplies the target as input: a here-document or a here-string.
    Text,
}

/// One word, as the pieces that are joined to make it.
pub type Word = Vec<Part>;

/// A piece of a word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    /// Unquoted text, in which `~`, braces and globs are live.
    Bare(String),
    /// Text that stands for itself, with quotes and escapes already removed.
    Quoted(String),
    /// `$name` or `${name…}`. Any subscript is dropped.
    Variable {
        /// The name, a digit or a special character such as `@`.
        name: String,
        /// What is done to the value.
        modifier: Modifier,
        /// Whether quotes keep the value from being split and globbed.
        quoted: bool,
    },
    /// `$( … )` or backticks: the script's output.
    Substitution {
        /// What runs.
        script: Script,
        /// Whether quotes keep the output from being split and globbed.
        quoted: bool,
    },
    /// `<( … )`: the name of a file that holds the script's output.
    OutputFile(Script),
    /// `>( … )`: the name of a file that feeds the script.
    InputFile(Script),
    /// A value that is not worked out, such as arithmetic. Commands in its word still run.
    Opaque(Word),
}

/// What an expansion does to a variable's value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Modifier {
    /// Nothing, or only fails if it is unset (`${name:?}`).
    None,
    /// The word stands in if the variable is unset: `:-`, `-`, `:=`, `=`.
    Default(Word),
    /// The word replaces the value if there is one: `:+`, `+`.
    Alternative(Word),
    /// `${!name}`: the value names another variable, to which this is done.
    Indirect(Box<Modifier>),
    /// `${#name}`.
    Length,
    /// Something made from the value, such as a slice or a replacement, using the word.
    Derived(Word),
}
