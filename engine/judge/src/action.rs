//! One thing that a call would do. Rules judge these, and never tools or text.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use tg_base::paths;
use tg_policy::{Change, Language, Obstacle, On, Output, Via};

use crate::call::Range;
use crate::disk::{Disk, Entry};
use crate::extent::Extent;
use crate::order::Order;
use crate::summary::{ActionSummary, Reach};
use crate::text::{HOLE, Source, Text, has_hole};

#[derive(Debug)]
pub struct Action {
    pub on: On,
    /// The command that does it, unless one of the harness's own tools does.
    pub command: Option<Rc<Command>>,
    pub output: Output,
    pub detail: Detail,
    pub order: Order,
}

#[derive(Debug)]
pub enum Detail {
    None,
    /// What will run is not known, for this cause.
    Obstacle(Obstacle, String),
    File(Box<FileAction>),
    Fetch {
        url: String,
        host: String,
        sends: bool,
    },
    /// A statement, and the database's host.
    Sql(tg_shell::sql::Statement, String),
    /// `branch` is `None` for wherever the current branch goes.
    Push {
        remote: String,
        branch: Option<String>,
        force: bool,
        delete: bool,
    },
    /// A web search's query.
    WebSearch(String),
    /// A sub-agent that is started.
    Agent {
        kind: Option<String>,
        model: Option<String>,
        task: String,
    },
    /// An event. For a result, it holds what the call did.
    Event(Vec<ActionSummary>),
    /// One line of a commit message.
    Line(Line),
}

#[derive(Clone, Debug)]
pub struct Line {
    pub number: u64,
    pub text: String,
}

#[derive(Clone, Debug, Default)]
pub struct FileAction {
    pub target: Target,
    pub recursive: bool,
    pub change: Option<Change>,
    pub content: Option<String>,
    /// What a copy or a command puts in the file, with where that comes from.
    pub incoming: Option<Text>,
    /// For an edit, each text that goes and the one that takes its place, where those are known.
    pub replacements: Vec<(String, String)>,
    /// Whether the call has read the file before it writes it.
    pub is_after_read: bool,
    /// Whether it had the old content before this command began, or makes the new from it.
    pub is_seen: bool,
    /// The files that it comes down to, if its path is a folder or a glob.
    pub extent: Option<Extent>,
    /// The folder that the call acts on, if this is one of those files.
    pub within: Option<String>,
    pub range: Option<Range>,
    pub can_range: bool,
    pub patterns: Vec<String>,
    pub filters: Vec<String>,
    pub capped: bool,
    pub skips_ignored: bool,
    /// Its position among the call's staged files or scanned parts.
    pub staged: Option<usize>,
    /// The line of that file which the action is about.
    pub line: Option<Line>,
}

impl FileAction {
    pub fn on(target: Target) -> Self {
        Self { target, ..Self::default() }
    }
}

/// A path that is acted on. It is absolute, or starts with a hole.
#[derive(Clone, Debug, Default)]
pub struct Target {
    /// With `..` still in it, since that goes up from where a link leads.
    pub spelt: String,
    pub written: String,
    pub remote: bool,
    pub bulk: bool,
    /// Whether a link at the path is itself what is acted on.
    pub keeps_link: bool,
    /// What a copy or a move puts there.
    pub source: Option<Rc<Target>>,
    pub resolved: OnceCell<String>,
}

impl Target {
    pub fn new(cwd: &str, path: &str) -> Self {
        let is_rooted = paths::is_absolute(path) || path.starts_with(HOLE);
        let spelt = if is_rooted { path.to_owned() } else { paths::child(cwd, path) };
        let written = match paths::join("/", &spelt) {
            folded if !spelt.starts_with(HOLE) => folded,
            folded if has_hole(&folded) => folded.trim_start_matches('/').to_owned(),
            folded => format!("{HOLE}{}", folded.trim_end_matches('/')),
        };
        Self { spelt, written, ..Self::default() }
    }

    /// The same path, where a link there is itself what is acted on.
    pub fn keeping_link(self) -> Self {
        Self { keeps_link: true, ..self }
    }

    /// The path with its links followed, as far as it is known.
    pub fn resolved(&self, disk: &Disk<'_>) -> &str {
        self.resolved.get_or_init(|| {
            if self.remote || self.is_rootless() {
                self.written.clone()
            } else {
                disk.resolve(&self.spelt, self.keeps_link)
            }
        })
    }

    /// Whether it could be anywhere.
    pub fn is_rootless(&self) -> bool {
        self.written.starts_with(HOLE)
    }

    /// The resolved path if it is wholly known, or else the directory that it is known to be in.
    pub fn known_part(&self, disk: &Disk<'_>) -> Option<&str> {
        let resolved = Some(self.resolved(disk)).filter(|_| !self.remote && !self.is_rootless())?;
        paths::ancestors(resolved).find(|path| !has_hole(path) && !disk.is_far(path))
    }

    /// The resolved path, if it is wholly known and on this machine.
    pub fn local(&self, disk: &Disk<'_>) -> Option<&str> {
        self.known_part(disk).filter(|_| !has_hole(&self.written))
    }

    /// What is at that path.
    pub fn entry(&self, disk: &Disk<'_>) -> Option<Entry> {
        self.local(disk).map(|path| disk.entry(path))
    }
}

/// What the commands of one script have in common.
#[derive(Clone, Debug)]
pub struct Context {
    pub via: Via,
    pub language: Language,
    /// The whole text that the tool was given.
    pub line: Rc<str>,
    /// The text of the inline script that they stand in, unless that is a shell's.
    pub inline: Option<Rc<str>>,
    pub wrappers: Vec<String>,
    /// The host that it runs on, which is empty for a container.
    pub remote: Option<String>,
    /// In a container, each folder that is shared with it, as it is called there and here.
    pub mounts: Vec<(String, String)>,
    /// The stored scripts that it stands in, outermost first.
    pub scripts: Vec<String>,
    /// The environment variables that were expanded into its text.
    pub variables: Vec<String>,
    /// The inherited variables that a wrapper has kept from them, where `*` is any text.
    pub withheld: Vec<String>,
    /// Whether their shell prints each command before it runs it.
    pub traced: bool,
    /// Whether a loop starts them in the background.
    pub spawned_by_loop: bool,
    /// Whether their shell ends at a command that fails, and whether a pipe fails with any part.
    pub fails_with_list: bool,
    pub fails_with_pipe: bool,
    /// The MCP server and tool that were called.
    pub mcp: Option<(String, String)>,
}

impl Default for Context {
    fn default() -> Self {
        Self {
            via: Via::Tool,
            language: Language::Bash,
            line: Rc::default(),
            inline: None,
            wrappers: Vec::new(),
            remote: None,
            mounts: Vec::new(),
            scripts: Vec::new(),
            variables: Vec::new(),
            withheld: Vec::new(),
            traced: false,
            spawned_by_loop: false,
            fails_with_list: false,
            fails_with_pipe: false,
            mcp: None,
        }
    }
}

/// A simple command with its words sorted out.
#[derive(Clone, Debug, Default)]
pub struct Command {
    pub context: Rc<Context>,
    pub cwd: String,
    pub source: String,
    /// The program and its arguments.
    pub words: Vec<Text>,
    /// The program's own name first, then the alias that it was called by.
    pub names: Vec<String>,
    /// The described subcommands, under their own names.
    pub subcommands: Vec<String>,
    pub options: Vec<Flag>,
    /// The positions in `words` of all that is not an option or its value.
    pub args: Vec<usize>,
    /// How many of `args` come before the operands.
    pub leading: usize,
    /// The position of `--`.
    pub dashes: Option<usize>,
    /// Each as `NAME=value`.
    pub assigns: Vec<String>,
    /// What it shares with a container, and where its command starts there.
    pub mounts: (Vec<(String, String)>, Option<String>),
    pub expands: Vec<String>,
    /// What the unknown parts of its words and input are made from.
    pub carries: Vec<Source>,
    /// The variables that the call has exported to it, each as `NAME=value`.
    pub environment: Vec<String>,
    /// The variables that the call has set so far, exported or not.
    pub variables: Rc<BTreeMap<String, Variable>>,
    /// Those that it keeps from the command that it runs.
    pub unsets: Vec<String>,
    /// The settings of `current` that it changes, each with its new value.
    pub switches: Vec<(String, String)>,
    /// The full names of the refs that it makes.
    pub makes: Vec<String>,
    /// The call's earlier commands that did either.
    pub earlier: Rc<Vec<Rc<Command>>>,
    /// Whether the shell that it starts is told to trace.
    pub starts_trace: bool,
    /// The text on its standard input, where that is known.
    pub input: Option<Rc<str>>,
    pub described: bool,
    pub dry_run: bool,
    /// Whether the actions that follow from it are all that it changes.
    pub no_other_changes: bool,
    /// The branch that an earlier command has switched to.
    pub branch: Option<String>,
    pub staged: Rc<Vec<Staged>>,
    /// The packages that it installs, and the names of the files that would declare them.
    pub installs: (Vec<String>, Vec<String>),
}

/// A shell's variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub values: Rc<[Text]>,
    pub exported: bool,
}

/// One option that was given.
#[derive(Clone, Debug, Default)]
pub struct Flag {
    /// As it was written first, then as the program table spells it.
    pub spellings: Vec<String>,
    /// Its value, or the words of its command.
    pub values: Vec<Text>,
    /// Whether it is switched off, as in `--force=false`.
    pub negated: bool,
    /// Whether `values` is a command.
    pub is_command: bool,
}

/// A path that the call has staged in git.
#[derive(Clone, Debug)]
pub struct Staged {
    pub target: Target,
    pub tracked_only: bool,
}

impl Command {
    /// The texts that it was given: its words, one to a line, its input and its inline script.
    pub fn sources(&self) -> impl Iterator<Item = Source> + use<> {
        let words: Vec<_> = self.words.iter().map(|word| word.text.as_str()).collect();
        let given =
            [Some(words.join("\n").into()), self.input.clone(), self.context.inline.clone()];
        given.into_iter().flatten().map(Source::Text)
    }

    pub fn args(&self) -> impl Iterator<Item = &Text> {
        self.args.iter().filter_map(|position| self.words.get(*position))
    }

    pub fn operands(&self) -> impl Iterator<Item = &Text> {
        self.args().skip(self.leading)
    }

    /// Every word from operand `index` on, as it stands.
    pub fn tail(&self, index: usize) -> &[Text] {
        let position = self.args.get(self.leading + index);
        position.and_then(|position| self.words.get(*position..)).unwrap_or_default()
    }

    pub fn options_named(&self, name: &str) -> impl Iterator<Item = &Flag> {
        self.options.iter().filter(move |flag| flag.spellings.iter().any(|known| known == name))
    }

    pub fn option_values(&self) -> impl Iterator<Item = &Text> {
        self.options.iter().flat_map(|flag| &flag.values)
    }
}

impl Action {
    pub fn file(&self) -> Option<&FileAction> {
        match &self.detail {
            Detail::File(file) => Some(file),
            _ => None,
        }
    }

    /// Whether it only stands for files inside its path, and is not judged itself.
    pub fn spares_path(&self) -> bool {
        self.file().and_then(|file| file.extent.as_ref()).is_some_and(|extent| extent.spares_path)
    }

    /// The host that it fetches from, if that is wholly known.
    pub fn host(&self) -> Option<&str> {
        match &self.detail {
            Detail::Fetch { host, .. } if !has_hole(host) => Some(host),
            _ => None,
        }
    }

    pub fn summary(&self, disk: &Disk<'_>) -> ActionSummary {
        let (file, command) = (self.file(), self.command.as_deref());
        let run = command.filter(|_| self.on == On::Run && matches!(self.detail, Detail::None));
        let words = run.into_iter().flat_map(|command| {
            let arguments = command.words.iter().skip(1).map(|word| word.text.replace(HOLE, "*"));
            command.names.first().cloned().into_iter().chain(arguments)
        });
        let path = file.and_then(|file| file.target.local(disk));
        let link = file.zip(path).filter(|(file, path)| file.target.written != *path);
        let link = link.map(|(file, _)| disk.resolve(&file.target.written, true));
        ActionSummary {
            on: self.on,
            via: self.via(),
            reach: self.reach(disk),
            output: self.output,
            is_stored: command.is_some_and(|command| !command.context.scripts.is_empty()),
            path: path.map(str::to_owned),
            link: link.filter(|link| Some(link.as_str()) != path),
            range: file.and_then(|file| file.range),
            change: file.and_then(|file| file.change),
            host: self.host().map(str::to_owned),
            directory: run.map(|command| command.cwd.replace(HOLE, "*")),
            words: words.collect(),
        }
    }

    pub fn reach(&self, disk: &Disk<'_>) -> Reach {
        let is_told = self.command.as_ref().is_some_and(|command| command.no_other_changes);
        match (self.on, &self.detail) {
            (On::Run | On::Mcp, Detail::None) if is_told => Reach::Nothing,
            (On::Run | On::Mcp, _) => Reach::Unknown,
            (On::Write | On::Delete, Detail::File(file)) if !file.target.remote => {
                file.target.local(disk).map_or(Reach::Unknown, |_| Reach::Named)
            }
            _ => Reach::Nothing,
        }
    }

    pub fn via(&self) -> Via {
        self.command.as_ref().map_or(Via::Tool, |command| command.context.via)
    }
}
