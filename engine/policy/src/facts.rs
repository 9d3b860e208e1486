//! The registry of facts: every value that a rule may test or a message may name.
//!
//! Lint, the schema and the reference are all made from it. No fact's name is a dotted prefix of
//! another's, because TOML could not hold both in one table.

mod keyed;

use serde::{Deserialize, Serialize};

pub use self::keyed::Keyed;
use crate::vocabulary::{Change, Language, Obstacle, On, Output, Place, Via};

/// The type of a fact's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// True or false.
    Bool,
    /// A count.
    Number,
    /// A number of bytes, which may be written with a unit.
    Size,
    /// Text, matched by glob.
    Text,
    /// Text whose letter case is ignored.
    Name,
    /// One of a fixed set of words.
    Word(&'static [&'static str]),
    /// A path, matched as gitignore does.
    Path,
    /// Text that may also be tested as a number, or as true or false.
    Any,
}

/// What it takes to work a fact out. A rule's tests run from the cheapest up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cost {
    /// Known from the call.
    Free,
    /// A few system calls.
    Stat,
    /// Reading a file or scanning text.
    Read,
    /// Walking a directory tree.
    Walk,
    /// Starting git.
    Git,
}

/// What the registry says about one fact.
#[derive(Clone, Copy, Debug)]
pub struct Declaration {
    /// Its name in policy files.
    pub name: &'static str,
    /// The type of its values.
    pub kind: Type,
    /// Whether it may have several values at once.
    pub many: bool,
    /// The actions and events that have it.
    pub on: &'static [On],
    /// What it takes to work out.
    pub cost: Cost,
    /// One line for users.
    pub doc: &'static str,
}

const ANY: &[On] = On::ALL;
const ACTS: &[On] = &[
    On::Run,
    On::Read,
    On::Write,
    On::Delete,
    On::List,
    On::Search,
    On::Fetch,
    On::Mcp,
    On::Sql,
    On::Push,
    On::WebSearch,
    On::Agent,
];
const FILES: &[On] = &[On::Read, On::Write, On::Delete, On::List, On::Search, On::AfterWrite];
const FOUND: &[On] = &[
    On::Read,
    On::Write,
    On::Delete,
    On::List,
    On::Search,
    On::AfterWrite,
    On::SessionStart,
    On::Scan,
];
const STAGED: &[On] = &[
    On::Read,
    On::Write,
    On::Delete,
    On::List,
    On::Search,
    On::AfterWrite,
    On::SessionStart,
    On::PreCommit,
    On::Scan,
];
const LINES: &[On] = &[On::PreCommit, On::CommitMsg, On::Scan];
const SCAN: &[On] = &[On::Scan];
const SCANS: &[On] = &[On::List, On::Search];
const HOSTS: &[On] = &[On::Fetch, On::Sql, On::Push];
const TEXTS: &[On] = &[
    On::Write,
    On::WebSearch,
    On::Agent,
    On::Result,
    On::Prompt,
    On::Finish,
    On::PreCommit,
    On::CommitMsg,
];
const READ: &[On] = &[On::Read];
const WRITE: &[On] = &[On::Write];
const CHANGES: &[On] = &[On::Write, On::Delete];
const RUN: &[On] = &[On::Run];
const RESULT: &[On] = &[On::Result];

macro_rules! facts {
    (@many one) => { false };
    (@many many) => { true };
    ($($variant:ident $name:literal $count:ident $kind:expr, $on:expr, $cost:ident, $doc:literal;)*) => {
        /// A named, typed value that a rule may test.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Fact {
            $(#[doc = $doc] $variant,)*
            /// One of those that [take a key](Self::takes_key), with its key.
            Keyed(Keyed),
        }

        impl Fact {
            /// Every fact, in the order of the reference.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// What the registry says about it.
            pub fn declaration(self) -> &'static Declaration {
                use Type::*;
                match self {
                    $(Self::$variant => &Declaration {
                        name: $name,
                        kind: $kind,
                        many: facts!(@many $count),
                        on: $on,
                        cost: Cost::$cost,
                        doc: $doc,
                    },)*
                    Self::Keyed(_) => self.family().declaration(),
                }
            }

            /// Its position in the registry.
            pub(crate) fn number(self) -> u64 {
                enum Position { $($variant,)* }
                match self {
                    $(Self::$variant => Position::$variant as u64,)*
                    Self::Keyed(_) => self.family().number(),
                }
            }
        }
    };
}

facts! {
    Program "program" one Name, ACTS, Free, "The program, without its directory or `.exe`. An alias also matches the name that it stands for.";
    Subcommand "subcommand" one Name, ACTS, Free, "The leading operands. `git stash drop` matches both `stash` and `stash drop`.";
    Flags "flags" many Text, ACTS, Free, "The options given, without values. Each matches in every spelling: `-rf` has `-r` and `--force`.";
    Options "options" many Text, ACTS, Free, "The options that have a value, as `--name=value` however they were written.";
    Option "option" many Any, ACTS, Stat, "As `option.NAME`, the value of that option. Its dashes may be left out.";
    Args "args" many Text, ACTS, Free, "Every word that is not an option or an option's value, the subcommand included.";
    Operands "operands" many Text, ACTS, Free, "The `args` that follow the subcommands and the pattern or script that the program table describes.";
    Computed "computed" many Text, ACTS, Free, "The options whose value is only known when the command runs, and `operand` if that is so of one of the `args`.";
    Command "command" one Text, ACTS, Free, "The one simple command, as written.";
    CommandLine "command_line" one Text, ACTS, Free, "The whole text that the tool was given to run.";
    StartedAs "started_as" one Text, ACTS, Free, "The program as written, with any directory.";
    Wrappers "wrappers" many Name, ACTS, Free, "The programs that run this command, such as `sudo` or `xargs`.";
    Script "script" one Text, ACTS, Free, "The script file, package script or git alias that the command stands in. Absent for what the agent wrote itself.";
    Assigns "assigns" many Text, ACTS, Free, "The variables that the command sets. Each matches as `NAME` and as `NAME=value`.";
    Expands "expands" many Name, ACTS, Free, "The environment variables whose values reach the command's words or input. In an inline script, `ENVIRON` stands for all of them, and `ENVIRON_CHOSEN` for those that a loop picks by a condition.";
    Carries "carries" many Text, ACTS, Free, "The commands and the files whose text reaches the command's words or input, by a substitution, a variable or a pipe. A command is given as its words.";
    Environment "environment" many Text, ACTS, Free, "The variables that the call has exported to the command, each as `NAME=value`. One whose value is unknown or long is left out.";
    Env "env" one Any, ANY, Stat, "As `env.NAME`, that variable as the command would find it: inherited, or set earlier in the call.";
    Current "current" one Text, ANY, Read, "As `current.NAME`, what the command is pointed at, such as its `kube_context` or `aws_profile`, allowing for a switch earlier in the call.";
    Traced "traced" one Bool, ACTS, Free, "Whether the shell prints the command with its words expanded, as after `set -x`.";
    SpawnedByLoop "spawned_by_loop" one Bool, ACTS, Free, "Whether a loop starts the command in the background.";
    Server "server" one Name, ACTS, Free, "The other machine that the command runs on, as it is named to `ssh` or the like.";
    Input "input" one Text, ACTS, Free, "What a here-document, a here-string or an `echo` gives the command to read.";
    Language "language" one Word(Language::WORDS), ACTS, Free, "The language that the command is written in.";
    Remote "remote" one Bool, ACTS, Free, "Whether it runs on another machine or in a container.";
    DryRun "dry_run" one Bool, ACTS, Free, "Whether it only prints help or says what it would do. Such a command yields only `run`.";
    Described "described" one Bool, ACTS, Free, "Whether the program table describes the program.";
    Obstacle "obstacle" one Word(Obstacle::WORDS), RUN, Free, "Why it is not known what will run. Absent when the command is understood.";
    Cause "cause" one Text, RUN, Free, "The obstacle in words.";
    NewPackages "new_packages" many Text, RUN, Read, "The packages to be installed that the project's manifests do not name.";
    Output "output" one Word(Output::WORDS), ACTS, Free, "Where the action's output goes.";

    Path "path" one Path, STAGED, Free, "The file or directory that is acted on.";
    FileName "file.name" one Name, STAGED, Free, "The last segment of the path.";
    FileFolders "file.folders" many Text, FILES, Free, "The directories on the way from the project's root to the path, and the path itself unless it is a file.";
    FilePlace "file.place" one Word(Place::WORDS), FILES, Free, "Where the path lies.";
    FileKnown "file.known" one Bool, FILES, Free, "Whether the whole path could be worked out. `\"$DIR\"/x` and the files that `find` hands on cannot.";
    FileExists "file.exists" one Bool, FILES, Stat, "Whether there is something at the path.";
    FileIsDirectory "file.is_directory" one Bool, FILES, Stat, "Whether the path is a directory.";
    FileBytes "file.bytes" one Size, STAGED, Stat, "The size of a regular file.";
    FileTokens "file.tokens" one Number, FILES, Read, "An estimate of the tokens in a regular file, from samples of it. If it is binary or the limit `chars_per_token` is changed, from its size.";
    FileBinary "file.binary" one Bool, STAGED, Read, "Whether the file starts with bytes that are not text.";
    FileLineBytes "file.line_bytes" one Size, FILES, Read, "The average length of the file's first lines.";
    FileText "file.text" one Text, STAGED, Read, "The first MiB of the file as it is now.";
    FileSecrets "file.secrets" many Text, FOUND, Read, "The kinds of secret, from `[secrets]`, in the first MiB of the file as it is now.";
    FileMasks "file.masks" many Text, FILES, Walk, "The kinds of secret that a mask would hide there. These also include the looser signatures and the project's own values.";
    FileLines "file.lines" one Number, FILES, Read, "The number of lines in a text file of up to 2 MiB.";
    FileOutline "file.outline" one Text, FILES, Walk, "The definitions in such a file, one to a line, each after its first and last line. At most `$outline_entries` are named, from all over the file.";
    FileEntries "file.entries" many Name, &[On::Read, On::Write, On::Delete, On::List, On::Search, On::Scan], Read, "The names of the files directly in a directory.";
    FileCount "file.count" one Number, FILES, Walk, "The files at or below the path, counted only as far as the rule needs. Ignored files count unless the action skips them.";
    FileIgnored "file.ignored" one Bool, FOUND, Read, "Whether git ignores the path.";
    FileTracked "file.tracked" one Bool, FOUND, Read, "Whether git tracks the path, or anything below it.";
    FileCommitted "file.committed" one Bool, FILES, Git, "Whether the path is a file of the last commit.";
    FileOwners "file.owners" many Name, FILES, Read, "The owners that the repository's CODEOWNERS gives the path.";
    FileOwnedByUser "file.owned_by_user" one Bool, FILES, Read, "Whether one of them is `user.email` or among `user.teams`.";
    FileAmongTracked "file.among_tracked" one Bool, FILES, Read, "Whether git tracks anything in the directory that holds the path.";
    FileOwn "file.own" one Bool, FILES, Stat, "Whether the path is `tg` itself, or lies in its configuration, state or cache directory.";
    FileInRepo "file.in_repo" one Bool, FOUND, Stat, "Whether the path lies below the root of a git repository.";
    FileChanges "file.changes" many Word(&["modified", "staged", "untracked"]), FILES, Git, "The kinds of uncommitted work at or below the path.";
    FileChanged "file.changed" many Text, FILES, Git, "The files at or below the path that hold uncommitted work.";
    Recursive "recursive" one Bool, FILES, Free, "Whether the action descends into directories.";
    Within "within" one Path, FILES, Free, "The folder that the call acts on, when the action is about a file that it reaches only as part of that. `within = \"**\"` holds for every such action.";
    Bulk "bulk" one Bool, FILES, Free, "Whether a glob or another program chose the path, rather than the agent naming it.";
    Change "change" one Word(Change::WORDS), &[On::Write, On::Delete, On::PreCommit], Free, "What happens to the file.";
    Content "content" one Text, TEXTS, Free, "The text that is written, the lines that a commit adds to the file, a web search's query, a sub-agent's task, or the text of the event.";
    WriteSources "write.sources" many Text, WRITE, Read, "The texts that the written one is made from: `content`, a file that is copied, and the commands and the script that produce what is only known when they run.";
    WriteAdded "write.added" one Text, WRITE, Walk, "The lines that the write adds. Like the next three, it is absent unless the text before and after can both be told, and it leaves out blank lines.";
    WriteRemoved "write.removed" one Text, WRITE, Walk, "The lines that it takes away.";
    WriteShortened "write.shortened" many Text, WRITE, Walk, "For each place where it takes away more lines than it adds, the lines that it adds there. Changes up to six lines apart are one place.";
    WritePrefixes "write.prefixes" one Text, WRITE, Walk, "For each line that it takes away and puts back behind a few more characters, those characters, one to a line.";
    WriteGains "write.gains" many Text, CHANGES, Walk, "The lines that are added. A pattern holds only if the file ends up with more lines that match it. Like the next three, it is unknown unless the text before and after can both be told, and it leaves out blank lines.";
    WriteLoses "write.loses" many Text, CHANGES, Walk, "The lines that are taken away. A pattern holds only if the file ends up with fewer lines that match it.";
    WriteLinesAdded "write.lines_added" one Number, CHANGES, Walk, "How many lines are added or changed.";
    WriteLinesRemoved "write.lines_removed" one Number, CHANGES, Walk, "How many lines are taken away or changed.";
    WriteSeen "write.seen" one Bool, WRITE, Read, "Whether the agent has had the file's old content: it has read or changed the file in this session, or an earlier command of the call has read it.";
    WriteAfterRead "write.after_read" one Bool, WRITE, Free, "Whether the same call has read the file before.";
    Ranged "ranged" one Bool, READ, Free, "Whether only a part of the file is asked for.";
    CanRange "can_range" one Bool, READ, Free, "Whether the tool could have been given a range.";
    ReadBytes "read.bytes" one Size, READ, Read, "The bytes that the read selects: its range, or the whole file.";
    ReadTokens "read.tokens" one Number, READ, Read, "An estimate of the tokens that the read selects, made in the same way as `file.tokens`.";
    ReadMasks "read.masks" many Text, READ, Walk, "The kinds of secret that a mask would hide in what the read selects.";
    ReadMaskedAtExit "read.masked_at_exit" one Bool, READ, Free, "Whether the harness lets a hook mask a command's output only once it has ended, and shows a slow command's first output before that.";
    ReadReplacementPercent "read.replacement_percent" one Number, READ, Read, "`read.bytes` as a percentage of the longest replacement for a result that the harness passes on whole. Absent if it has no such bound.";
    Pattern "pattern" many Text, SCANS, Free, "What is searched for, or the glob that a listing tool was given, less its leading directories.";
    Filters "filters" many Text, SCANS, Free, "The names, globs and file types that narrow a listing or a search.";
    Capped "capped" one Bool, SCANS, Free, "Whether a depth, a count or another test bounds it.";
    SkipsIgnored "skips_ignored" one Bool, SCANS, Free, "Whether it leaves out the files that git ignores.";
    SearchHits "search.hits" many Name, &[On::Search], Walk, "The hidden files directly in the searched directory that hold the pattern.";

    Url "url" one Text, &[On::Fetch, On::Scan], Free, "The address, as written.";
    Host "host" one Name, HOSTS, Free, "The host. A name also matches the hosts below it: `example.com` matches `api.example.com`.";
    Local "local" one Bool, HOSTS, Free, "Whether the host is this machine.";
    OwnRemote "own_remote" one Bool, HOSTS, Read, "Whether one of the project's git remotes is on the host, or on the host whose `api.` it is.";
    Sends "sends" one Bool, &[On::Fetch], Free, "Whether it carries a body or an upload, or uses a method that writes.";
    Endpoint "endpoint" one Text, &[On::Fetch, On::Run], Read, "The path of the address, or of a command's first operand, in lower case. The repository of one of the project's remotes is written `{owner}/{repo}`, and what is only known when it runs `*`.";
    Mutations "mutations" many Text, &[On::Fetch, On::Run], Free, "The GraphQL mutations in the command's options and input.";
    SqlKind "sql.kind" one Name, &[On::Sql], Free, "The kind of statement, such as `select`, `delete`, `truncate` or `drop table`.";
    SqlTarget "sql.target" one Name, &[On::Sql], Free, "The first table or database that the statement names.";
    SqlBounded "sql.bounded" one Bool, &[On::Sql], Free, "Whether a `WHERE` or a `LIMIT` bounds the rows.";
    SqlTemporary "sql.temporary" one Bool, &[On::Sql], Free, "Whether it acts only on temporary tables: those that the same text creates, or whose name says so.";
    PushBranch "push.branch" one Text, &[On::Push], Stat, "The remote branch or tag that is updated, or `*` for all of them. Git's settings count, such as `push.default`.";
    PushTag "push.tag" one Bool, &[On::Push], Read, "Whether that is a tag.";
    PushRemote "push.remote" one Name, &[On::Push], Read, "The remote that is pushed to. It matches by its name, and as `repo.origin` does.";
    PushForce "push.force" one Bool, &[On::Push], Free, "Whether the update is forced outright, by a flag, a `+` or a setting.";
    PushDelete "push.delete" one Bool, &[On::Push], Free, "Whether the remote ref is deleted.";
    PushDefault "push.default" one Bool, &[On::Push], Stat, "Whether it includes the remote's default branch.";
    PushOwn "push.own" one Bool, &[On::Push], Git, "Whether it is a branch, and the user wrote every commit that only it holds on the remote, as last fetched.";
    McpServer "mcp.server" one Name, ACTS, Free, "The MCP server's name.";
    McpTool "mcp.tool" one Name, ACTS, Free, "The MCP tool's name.";
    McpWords "mcp.words" many Name, ACTS, Free, "The words of the MCP tool's name.";
    McpVerb "mcp.verb" one Name, ACTS, Free, "The first of those words that is not part of the server's name.";
    McpArguments "mcp.arguments" many Any, ACTS, Stat, "As `mcp.arguments.PATH`, the argument at that path, such as `fields.project.key`. An array stands for each of its items.";
    McpOwnRepository "mcp.own_repository" one Bool, &[On::Mcp], Read, "Whether the arguments name the repository of one of the project's remotes.";
    AgentType "agent.type" one Name, &[On::Agent], Free, "The kind of sub-agent that is started, if the call names one.";
    AgentModel "agent.model" one Name, &[On::Agent], Free, "The model that it is started on, if the call names one.";
    SecretKind "secret.kind" many Text, ANY, Read, "The kinds of secret, from `[secrets]`, in the file that is read, the text that is written, the command or the address.";
    SecretLine "secret.line" one Number, ANY, Read, "The line of the first of those secrets.";

    CommitPaths "commit.paths" many Path, &[On::PreCommit], Read, "Every file that the commit adds or changes.";
    CommitSections "commit.sections" many Text, &[On::PreCommit], Read, "For each line that the commit adds, the last line up to it that starts with a letter, such as `mod tests {`.";
    FileUnread "file.unread" one Bool, &[On::PreCommit], Free, "Whether a staged text file is past what is read: 64 MiB of one file, or 1 GiB of a commit.";
    LineText "line.text" one Text, LINES, Free, "One line of the commit message, or one added or scanned line that holds a secret.";
    LineNumber "line.number" one Number, LINES, Free, "The number of that line.";

    ScanPart "scan.part" one Word(&["project", "file", "line", "setting", "remote"]), SCAN, Free, "What is checked: the project, one file, a line that holds a secret, a text in an MCP config, or a git remote's address.";
    FileBeside "file.beside" many Name, SCAN, Read, "The names of the files in the same directory, and in those above it up to the project's root.";
    FileMcpConfig "file.mcp_config" one Bool, SCAN, Free, "Whether a harness reads a repository's MCP servers from the file.";
    FileDamage "file.damage" many Text, SCAN, Free, "Why an MCP config does not parse, if it does not.";
    SettingKey "setting.key" one Text, SCAN, Free, "The keys that lead to the setting, with dots between them.";
    SettingName "setting.name" one Name, SCAN, Free, "The last of them or, for an argument, the option or variable that it is the value of.";
    SettingWords "setting.words" many Name, SCAN, Free, "The words of that name.";
    SettingValue "setting.value" one Text, SCAN, Free, "The setting's text.";
    ProjectLicense "project.license" one Name, SCAN, Free, "The first of the list `license_fields` that the project's manifests give, or empty.";
    ProjectUnignored "project.unignored" many Text, SCAN, Free, "The paths of the list `must_be_ignored` that the project's own .gitignore does not cover.";

    ResultChars "result.chars" one Number, RESULT, Free, "The characters of the result that the model would see.";
    ResultTokens "result.tokens" one Number, RESULT, Read, "An estimate of their tokens.";
    ResultFailed "result.failed" one Bool, RESULT, Free, "Whether the tool failed or the command's exit code was not 0. Unknown where the harness does not say.";
    ResultReplaceable "result.replaceable" one Bool, RESULT, Free, "Whether the harness lets a hook replace this result.";
    ResultOf "result.of" many Word(On::WORDS), RESULT, Free, "The kinds of action that the call took.";
    ResultVia "result.via" one Word(Via::WORDS), RESULT, Free, "The route that they took.";
    ResultPaths "result.paths" many Path, RESULT, Free, "The paths that the call acted on.";
    ResultReads "result.reads" many Path, RESULT, Free, "The files whose text it shows, whole or in part. A file that is only searched is not among them.";
    ResultRanged "result.ranged" one Bool, RESULT, Free, "Whether the call shows files, and only a range of each.";
    ResultCommands "result.commands" many Text, RESULT, Free, "Each command that ran, as the program's name and its arguments. Those in scripts count too.";
    ResultSavedAt "result.saved_at" one Text, RESULT, Stat, "Where the whole result is saved if it is cut.";
    ResultRepeats "result.repeats" one Bool, RESULT, Read, "Whether all that it shows is a part of a file that this agent has in its context, and was not just left out of a result.";
    ResultSeenChars "result.seen_chars" one Number, RESULT, Read, "The characters that `with.omit = \"seen\"` would save: lines of a file that this agent has in its context.";
    ResultRerunChars "result.rerun_chars" one Number, RESULT, Read, "The same for `rerun`: lines that are as in the command's last run.";
    ResultPathChars "result.path_chars" one Number, RESULT, Read, "The same for `paths`: a file or a folder that is spelt out on line after line.";

    Marks "marks" one Number, ANY, Read, "As `marks.NAME`, the count of that mark, with what this call has done so far. `true` is any count but 0.";
    SessionTokens "session.tokens" one Number, ANY, Read, "The tokens in this agent's context: the harness's last count, where it keeps one, and an estimate of what has come in since.";
    SessionProjected "session.projected" one Number, &[On::Read, On::Result], Read, "The same, with this read or result added.";
    SessionWindow "session.window" one Number, ANY, Read, "The tokens that the model's context holds: the harness's figure, else the limit `context_window`.";
    SessionPercent "session.percent" one Number, ANY, Read, "How full that window is, from 0 to 100.";
    SessionIdleMinutes "session.idle_minutes" one Number, ANY, Read, "The minutes since the last request to the model, where the harness's transcript tells.";
    SessionCacheExpired "session.cache_expired" one Bool, ANY, Read, "Whether that is longer than the model's provider keeps a prompt in its cache.";
    SessionCalls "session.calls" one Number, ANY, Read, "The results that this agent has had, over the whole session.";
    SessionLooks "session.looks" one Number, ANY, Read, "The reads, listings and searches since this agent last changed a file or was prompted, this result included.";
    SessionTouched "session.touched" many Path, ANY, Read, "The files that this agent has read or changed.";
    SessionChanged "session.changed" many Path, ANY, Read, "Those of them that it changed.";
    SessionSubAgent "session.sub_agent" one Bool, ANY, Free, "Whether the harness says that a sub-agent is acting.";
    SessionHasScout "session.has_scout" one Bool, ANY, Read, "Whether the scout sub-agent is installed for this harness.";
    SessionApprovedHost "session.approved_host" one Bool, &[On::Fetch], Read, "Whether a yes that is remembered for this session names this very host.";

    BreakerState "breaker.state" one Word(&["closed", "open", "half-open"]), ANY, Read, "The state of this session's circuit breaker in the project. Absent for a path outside the project, as are the facts below.";
    BreakerCause "breaker.cause" one Text, ANY, Read, "Why it opened.";
    BreakerCommand "breaker.command" one Text, ANY, Read, "The command that failed last and has not passed since.";
    BreakerRisk "breaker.risk" one Word(&["low", "medium", "high", "critical"]), ANY, Read, "Critical while it is open, high with oscillating edits or a hot spot, and medium from a streak of 2.";
    BreakerWarned "breaker.warned" one Bool, ANY, Read, "Whether a write has gone through since the risk became high or the cooldown ended.";
    BreakerFlipFlop "breaker.flip_flop" one Text, ANY, Read, "The file in whose last `$oscillation_window` edits more than `$reciprocity_threshold` of one edit's removed lines came back within two edits, if they had been added before or a failure has repeated.";
    BreakerHotspot "breaker.hotspot" one Text, ANY, Read, "The function, as `file#name`, that was edited in the last `$hotspot_rounds` failing rounds.";
    BreakerFailures "breaker.failures" one Number, ANY, Read, "How often in a row this very command line has failed with the same output, with no edit, other work or prompt between. Before a call it is 0 once `$cooldown_ms` has passed.";
    BreakerRefusals "breaker.refusals" one Number, RESULT, Free, "How often one rule has refused this very call since the last prompt. It is there only for `note` rules, whose text is added to the refusal.";
    BreakerAfter "breaker.after" one Word(&["run", "edit"]), RESULT, Free, "What was just recorded: a failing run, or an edit after one. It and the facts below are there only for `trip` and `note` rules.";
    BreakerStuck "breaker.stuck" one Bool, RESULT, Free, "For a run, whether it follows an attempt at a fix and shows neither a new failure nor fewer than ever. For an edit, whether the last run got no further than an earlier one.";
    BreakerStreak "breaker.streak" one Number, RESULT, Free, "The command's failures since it last made progress, that one included.";
    BreakerRepeats "breaker.repeats" one Number, RESULT, Free, "How many of the last of those share a fingerprint.";
    BreakerStalled "breaker.stalled" one Number, RESULT, Free, "The command's failures since the number of failing tests or errors last fell, counted from the first that had one of the present errors.";
    BreakerSign "breaker.sign" one Word(&["repeat", "rework", "stall"]), RESULT, Free, "The sign of a loop that it shows: a run that is stuck, an edit that redoes the last attempt, or a run that is one short of `$max_stalled_failures` or past that.";
    BreakerSigns "breaker.signs" one Number, RESULT, Free, "How many edits and runs before it showed a sign, since all runs passed or the user's last prompt.";
    BreakerPattern "breaker.pattern" one Word(&["none", "repeat", "cycle", "ping-pong"]), RESULT, Free, "How the last fingerprints follow each other: A A, A B A, or A B A B.";

    Action "action" one Word(On::WORDS), ANY, Free, "The kind of action or event.";
    Via "via" one Word(Via::WORDS), ACTS, Free, "The route that the action takes.";
    Tool "tool" one Text, ANY, Free, "The harness's name for the tool.";
    Harness "harness" one Name, ANY, Free, "The harness, such as `claude` or `gemini`.";
    Cwd "cwd" one Path, ANY, Free, "The directory that the action runs in, after any `cd`.";
    Directory "directory" one Path, ANY, Free, "The directory that holds the path which is acted on. Without a path, it is `cwd`.";
    Unattended "unattended" one Bool, ANY, Stat, "Whether no person may be there to answer: in CI, or where the harness says that it runs headless or without its prompts.";
    UserEmail "user.email" one Name, ANY, Read, "The user's address in git.";
    UserLogin "user.login" one Name, ANY, Stat, "The user's login on this machine.";
    UserTeams "user.teams" many Name, ANY, Read, "The teams, from `[teams]`, that list either of those.";
    RepoOrigin "repo.origin" one Name, ANY, Read, "The repository's remote `origin`, or else its first. It matches with and without its host: `github.com/acme/app` and `acme/app`.";
    RepoRemotes "repo.remotes" many Name, ANY, Read, "All of its remotes, in the same form.";
    RepoFiles "repo.files" one Number, ANY, Walk, "The project's files that git does not ignore, counted only as far as the rule needs.";
    UndoOwnWork "undo.own_work" one Bool, FILES, Git, "Whether this session alone wrote all the uncommitted work at or below the path, and `tg undo` could bring it back.";
    UndoOthers "undo.others" one Bool, RUN, Read, "Whether the command names a step of `tg undo --list` that is not this session's own.";
    UndoVanished "undo.vanished" many Text, RESULT, Free, "The uncommitted work that a call destroyed without naming it. It and the facts below are there only for `note` rules.";
    UndoId "undo.id" one Number, RESULT, Free, "The id that `tg undo` takes for that call.";
    UndoPaths "undo.paths" many Text, RESULT, Free, "Those files as `tg undo` takes them, if they are few enough to name in a command.";
    UndoUnkept "undo.unkept" many Text, RESULT, Free, "What could not be kept before a call, each with the reason.";

    GitBranch "git.branch" one Text, ANY, Stat, "The branch that is checked out, allowing for a switch earlier in the command.";
    GitOnDefault "git.on_default" one Bool, ANY, Stat, "Whether that is the branch that `origin/HEAD` points at.";
    GitHasStash "git.has_stash" one Bool, ANY, Stat, "Whether the stash holds anything.";
    GitMerging "git.merging" one Bool, ANY, Stat, "Whether a merge, rebase, cherry-pick or revert is in progress.";
    GitUnstaged "git.unstaged" many Text, ANY, Git, "The unstaged and untracked files, less those that the command has staged so far.";
    GitLeftOut "git.left_out" many Text, ANY, Git, "Those of them that this agent has changed.";
    GitDirectCommits "git.direct_commits" one Number, ANY, Git, "How many of the branch's last 20 commits were made on it directly, and not merged, squashed or rebased onto it. A repository's first commit does not count.";
    GitDirectPercent "git.direct_percent" one Number, ANY, Git, "The same, as a percentage of those commits.";
    GitDirectUnpushed "git.direct_unpushed" one Number, ANY, Git, "How many of those direct commits `origin` does not have yet.";
    GitNewBranch "git.new_branch" one Text, &[On::Run, On::Mcp, On::Push], Read, "The branch that is made, or renamed to, here or by a push such as `HEAD:name`. Absent if there is none, or if it exists already.";
    GitNewTag "git.new_tag" one Text, &[On::Run, On::Mcp], Stat, "The tag that is made or moved. Absent if there is none.";
    GitUnmerged "git.unmerged" many Text, RUN, Git, "The operands that name a branch with commits that no other ref holds.";
    PolicyWaiting "policy.waiting" many Text, ANY, Read, "The rules and descriptions that the repository's files change in a way that waits for `tg policy trust`.";
    PolicyStale "policy.stale" many Text, ANY, Stat, "Each policy that has gone without a refresh for longer than its `max_age_days`, in words.";
    PolicyUnavailable "policy.unavailable" many Text, ANY, Free, "For each managed or pinned source that cannot be loaded, why not and how to mend it.";
}

impl Fact {
    /// Its name in policy files.
    pub fn name(self) -> &'static str {
        if let Self::Keyed(Keyed(name)) = self { name } else { self.declaration().name }
    }

    /// For a fact whose matching lines are counted, the lines that count against them.
    pub fn opposite(self) -> Option<Self> {
        match self {
            Self::WriteGains => Some(Self::WriteLoses),
            Self::WriteLoses => Some(Self::WriteGains),
            _ => None,
        }
    }

    /// Whether patterns and values are compared in lower case.
    pub fn ignores_case(self) -> bool {
        self.ignores_case_where(tg_base::paths::IGNORES_CASE)
    }

    /// The same on a system whose file names do or do not ignore case.
    pub(crate) fn ignores_case_where(self, paths_ignore_case: bool) -> bool {
        match self.declaration().kind {
            Type::Name => true,
            Type::Path => paths_ignore_case,
            _ => self == Self::FileFolders && paths_ignore_case,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_two_facts_fit_in_one_toml_table() {
        let table: String = Fact::ALL.iter().map(|fact| format!("{} = 1\n", fact.name())).collect();
        assert_eq!(toml::de::DeTable::parse(&table).err(), None);
    }
}
