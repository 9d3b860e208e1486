//! A program described as data: how it takes options, and what it does with its operands.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shapes::{Condition, Many, Switch, TextOr};
use crate::vocabulary::{Change, Language, Output, words};

/// Words that a program acts on: `operands`, `first`, `second`, `third`, `last`, `after-first`,
/// `after-second`, `before-last`, `after-dashes`, `input`, `assignments`, or an option such as
/// `--file`.
type Selectors = Many<String>;

/// One or more effects. Text alone is short for `{ from = "text" }`.
pub type Effects = Many<TextOr<ProgramEffect>>;

words! {
    /// How a program writes its options.
    Syntax {
        /// `-abc` is three options, and a long one may be abbreviated.
        Gnu = "gnu",
        /// `-name` is one option, as for `find` or `terraform`.
        Words = "words",
        /// As `gnu`, and the first word is options even without a dash, as for `tar`.
        Bundle = "bundle",
        /// `-Name`, in any case and abbreviated.
        PowerShell = "powershell",
        /// `/s`, in any case.
        Dos = "dos",
        /// Every word is an operand.
        None = "none",
    }
}

words! {
    /// What a program makes of its words.
    Form {
        /// Joins them with spaces.
        Text = "text",
        /// Takes the first as a `printf` format.
        Format = "format",
        /// Joins them as segments of a path, expanding `~`.
        Path = "path",
        /// Gives the directory that holds the path.
        Parent = "parent",
        /// Gives the path's last segment.
        Name = "name",
        /// Gives the path of the program with that name.
        Program = "program",
        /// Decodes them from base64.
        Base64 = "base64",
        /// Keeps the first, and splits the others at white space outside double quotes.
        Arguments = "arguments",
        /// Takes each as a git commit or a range of them, whose changes are the patch.
        Commit = "commit",
    }
}

words! {
    /// Which of a folder's files a program acts on.
    Only {
        /// Those that git tracks.
        Tracked = "tracked",
        /// Those of them that have uncommitted changes.
        Changed = "changed",
        /// Those, and the untracked ones.
        Uncommitted = "uncommitted",
    }
}

macro_rules! program {
    ($($(#[$doc:meta])* $field:ident = $verb:ident,)*) => {
        /// What an effect does with the words that it selects.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Verb {
            $($(#[$doc])* $verb,)*
        }

        /// A program or a subcommand. A later layer replaces the keys that it gives.
        #[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        pub struct Program {
            /// Other names of the same program. `powershell:rm` holds in that language only, and
            /// `mkfs.*` takes any ending.
            pub aliases: Option<Many<String>>,
            /// Other programs that fit this description but keep their own names.
            pub also: Option<Many<String>>,
            /// How it writes its options. By default, `gnu`.
            pub syntax: Option<Syntax>,
            /// Options without a value, each as its spellings: `"-r -R --recursive"`.
            pub flags: Option<Many<String>>,
            /// Options that take a value, each as its spellings: `"-o --output"`.
            pub options: Option<Many<String>>,
            /// Options whose value, if they have one, is joined to them, as in `-psecret`.
            pub attached: Option<Many<String>>,
            /// Options that take a command, up to a `;` or `+`, or to a cmdlet's next parameter.
            pub commands: Option<Many<String>>,
            /// The first operand is the value of the first of these options, unless one is given.
            pub first_operand: Option<Many<String>>,
            /// Options end at the operand that follows this many. Subcommands do not inherit them.
            pub options_end: Option<u8>,
            /// When it only says what it would do.
            pub dry_run: Option<Switch>,
            /// When it changes no file and nothing in git, apart from what its effects say. With no
            /// such effect it is read-only. Subcommands do not inherit this.
            pub no_other_changes: Option<Switch>,
            /// What becomes of the text that is piped into it. By default, `captured`.
            pub pipe: Option<Output>,
            /// The settings that say what it is pointed at, which rules test as `current.NAME`. Each
            /// lists its sources: an `--option`, a `$VARIABLE`, a `FILE#key.path`, or plain text.
            pub current: IndexMap<String, Many<String>>,
            $($(#[$doc])* pub $field: Option<Effects>,)*
            /// Its subcommands, which inherit its options. `"stash drop"` names a nested one.
            pub subcommands: IndexMap<String, Program>,
        }

        impl Program {
            /// Each kind of effect with its key, in the order in which they take place.
            pub fn effects(&self) -> impl Iterator<Item = (Verb, &'static str, &Option<Effects>)> {
                [$((Verb::$verb, stringify!($field), &self.$field)),*].into_iter()
            }
        }
    };
}

program! {
    /// The directory that it changes to first, as `git -C` does.
    works_in = WorksIn,
    /// The folders that it shares with a container, as `HOST:INSIDE` or `source=HOST,target=INSIDE`.
    mounts = Mounts,
    /// The directory of that container in which its command starts.
    starts_in = StartsIn,
    /// The variables that it sets, as `NAME=value`, or as `NAME` for a value that is not known.
    assigns = Assigns,
    /// The variables that it keeps from the command that it runs, as `env -u` does. `*` is all.
    unsets = Unsets,
    /// The new value that it gives one `setting` of `current`, for later commands.
    switches = Switches,
    /// It makes the shell that it starts print each command, or with `same_shell` its own. With
    /// `change = "remove"`, it ends that.
    traces = Traces,
    /// It makes its own shell fail with a command that fails: with `default = "list"` any command, as
    /// `set -e` does, and with `default = "pipe"` one in a pipe. With `change = "remove"`, it ends that.
    fails_with = FailsWith,
    /// The commands that it is told to use for a part of its job, such as a pager. They are judged as
    /// stored scripts, and hold for its subcommands too.
    delegates = Delegates,
    /// The files that it reads.
    reads = Reads,
    /// The directories that it lists.
    lists = Lists,
    /// The files and directories that it searches.
    searches = Searches,
    /// The addresses that it talks to.
    fetches = Fetches,
    /// The files that it writes.
    writes = Writes,
    /// The patch that it applies: a unified diff or a `*** Begin Patch` text. With `sources`, that is
    /// the file which it changes.
    patches = Patches,
    /// The links that it makes to its `sources`. With `file`, those start from the working directory.
    links = Links,
    /// The scripts that it stores under the `lookup`, each as `KEY=script` or as a key and a `content`.
    defines = Defines,
    /// The files that it deletes.
    deletes = Deletes,
    /// The paths that it stages in git.
    stages = Stages,
    /// The branch that it checks out.
    checks_out = ChecksOut,
    /// The branch that it makes.
    branches = Branches,
    /// The tag that it makes.
    tags = Tags,
    /// The refspecs that it pushes.
    pushes = Pushes,
    /// The packages that it installs.
    installs = Installs,
    /// The command, script or SQL that it runs.
    runs = Runs,
    /// What it prints, for a pipe or a substitution to use.
    prints = Prints,
    /// The directory that it leaves the shell in, as `cd` does.
    enters = Enters,
}

/// One thing that a program does with some of its words.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProgramEffect {
    /// The words: `operands`, `first`, `second`, `third`, `last`, `after-first`, `after-second`,
    /// `before-last`, `after-dashes`, `input`, `assignments`, or an option such as `--file`.
    pub from: Selectors,
    /// The word to use when none is selected. `{repo}` is the root of the git repository, and `{}`
    /// is text that is not known.
    pub default: Option<String>,
    /// The effect takes place when this holds of the command.
    pub when: Option<Condition>,
    /// It does not take place when this holds.
    pub unless: Option<Condition>,
    /// Only words that match one of these globs.
    pub like: Option<Many<String>>,
    /// Only words that match none of these globs.
    pub unlike: Option<Many<String>>,
    /// Only the part of each word after this text.
    pub after: Option<String>,
    /// Only the part of each word before this text.
    pub before: Option<String>,
    /// Whether it descends into directories.
    pub recursive: Option<Switch>,
    /// Whether a depth, a count or another test bounds a listing, a search, or the files that `names` finds.
    pub capped: Option<Switch>,
    /// Whether it leaves out the files that git ignores.
    pub skips_ignored: Option<Switch>,
    /// Whether it prints only names, a count or a status.
    pub summary: Option<Switch>,
    /// Whether a fetch carries data or writes.
    pub sends: Option<Switch>,
    /// Whether a push is forced.
    pub force: Option<Switch>,
    /// Whether a push deletes.
    pub delete: Option<Switch>,
    /// Where what is read goes, if not to the program's output as it is.
    pub output: Option<Output>,
    /// What happens to a file that is written or deleted. For `assigns`, `reset` sets the positional
    /// parameters to the words, and `move` drops as many of them as the first word says.
    pub change: Option<Change>,
    /// The words that are written into the file.
    pub content: Selectors,
    /// The files that land in the target if that is a directory, as for `cp`; or the directories
    /// whose files fill a `placeholder`, as for `find`.
    pub sources: Selectors,
    /// Whether the `sources` are moved there rather than copied.
    pub moves: bool,
    /// Whether a folder among the `sources` is merged into the target, as with `cp -T`.
    pub merges: Option<Switch>,
    /// Of a folder, it acts only on these files.
    pub only: Option<Only>,
    /// Of a folder, it acts only on the files with these endings, as a formatter does.
    pub endings: Many<String>,
    /// The globs for what it leaves out of a folder.
    pub excludes: Selectors,
    /// A file in the working directory that lists more such globs.
    pub ignore_file: Option<String>,
    /// The git commit that it takes the files from. With none, or `HEAD`, the effect does not take place.
    pub revision: Selectors,
    /// Whether a patch is applied backwards.
    pub reverse: Option<Switch>,
    /// The number of leading folders that are taken off the paths in a patch.
    pub strip: Selectors,
    /// The folder that is put before the paths in a patch.
    pub prefix: Selectors,
    /// What is searched for, or the text that an edit replaces.
    pub pattern: Selectors,
    /// The globs and file types that narrow a listing or a search.
    pub filters: Selectors,
    /// It acts on the files below the path that have these names, as `find` does. With a `lookup`,
    /// the script is run in the workspace's packages of these names, or in all if none is given.
    pub names: Option<Selectors>,
    /// The host that it talks to or runs on. For SQL, later selectors count only if they give a URL.
    pub host: Selectors,
    /// The number of lines that is read, or of items that one command gets for a `placeholder`.
    pub lines: Selectors,
    /// The number of lines that is read when none is given.
    pub default_lines: Option<u64>,
    /// The number of bytes that is read.
    pub bytes: Selectors,
    /// Whether lines and bytes count from the end.
    pub from_end: bool,
    /// The `sed` script that selects the lines.
    pub addresses: Selectors,
    /// The language of the text that it runs. Without one, the words are a command as they stand.
    pub language: Option<Language>,
    /// The word names a file that holds the script or the patch.
    pub file: bool,
    /// The word names a script in a JSON, TOML or YAML file or in git's configuration, under these
    /// keys: `package.json#scripts.pre{},scripts.{}` or `git#alias.{}`. `Makefile,makefile#{}` names a
    /// recipe. If the script is found, later `runs` are skipped. For `defines`, only the part before `#`.
    pub lookup: Option<String>,
    /// The command runs in the same shell, as with `eval`.
    pub same_shell: bool,
    /// The script runs when the shell ends, as with `trap`.
    pub at_exit: bool,
    /// The command runs on another machine or in a container.
    pub remote: bool,
    /// The lines of the input become the command's arguments, in place of the value of this option
    /// or of `{}`, or else at its end.
    pub placeholder: Option<Selectors>,
    /// Whether each line of the input is one item for a `placeholder`, spaces and all.
    pub whole_lines: Option<Switch>,
    /// The variables that it assigns end with the function that it is in.
    pub local: bool,
    /// What it makes of the words before it acts on them.
    pub form: Option<Form>,
    /// The setting of `current` that it switches.
    pub setting: Option<String>,
    /// The files that declare a project's packages.
    pub manifests: Many<String>,
}
