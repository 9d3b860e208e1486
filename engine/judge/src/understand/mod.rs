//! A call to the actions that it would take.
//!
//! Commands are walked as a shell would run them, but nothing runs. What a program does comes from
//! the program table; this module holds only the mechanisms that the table's keys stand for.

mod arguments;
mod commit;
mod events;
mod expand;
mod extents;
mod files;
mod git;
mod globs;
mod invoke;
mod links;
mod mounts;
mod network;
mod patches;
mod prints;
mod ranges;
mod redirects;
mod runs;
mod shell;
mod step;
mod stored;
mod tasks;
mod tools;
mod walk;

use std::collections::BTreeMap;
use std::rc::Rc;

use tg_policy::{EventKind, Obstacle, On, Output, Policy};

pub use self::patches::patch_requests;
use self::shell::Shell;
pub use self::walk::dialect_of;
use crate::action::{Action, Command, Detail, FileAction, Staged, Target};
use crate::call::Call;
use crate::disk::Disk;
use crate::facts::{Evidence, FactSource};
use crate::order::Order;
use crate::text::Text;

/// The most simple commands that are followed, after loops are unrolled. Stored scripts get as many again.
const MAX_COMMANDS: usize = 2000;
const MAX_ACTIONS: usize = 5000;
/// The most text that expansions may produce in one call.
const MAX_EXPANDED_BYTES: usize = 16 << 20;
/// What a word costs beyond its text, so that many short words count too.
const BYTES_OF_A_WORD: usize = 128;

/// The policy and the number of its table that describe programs run in a directory.
pub type Tables<'t> = &'t dyn Fn(&str) -> (Rc<Policy>, u8);

/// What the call would do, in order.
pub fn actions(evidence: Evidence<'_>, tables: Tables<'_>) -> Vec<Action> {
    let Evidence { call, disk, sources, .. } = evidence;
    let mut walker = Walker {
        call,
        disk,
        sources,
        tables,
        actions: Vec::new(),
        open: Vec::new(),
        written: BTreeMap::new(),
        moved: Vec::new(),
        links: Vec::new(),
        defined: BTreeMap::new(),
        at_exit: Vec::new(),
        staged: Rc::default(),
        earlier: Rc::default(),
        branch: None,
        spent: [Spent::default(); 2],
        depth: 0,
    };
    match call.event {
        EventKind::Call => call.requests.iter().for_each(|request| walker.request(request)),
        EventKind::Result => walker.result(),
        EventKind::Prompt => walker.event(On::Prompt),
        EventKind::SessionStart => walker.session_start(),
        EventKind::Compact => walker.event(On::Compact),
        EventKind::Finish => walker.event(On::Finish),
        EventKind::PreCommit => walker.commit(On::PreCommit),
        EventKind::CommitMsg => walker.commit(On::CommitMsg),
        EventKind::Scan => walker.scan(),
    }
    walker.actions
}

struct Walker<'w> {
    call: &'w Call,
    disk: &'w Disk<'w>,
    sources: &'w [&'w dyn FactSource],
    tables: Tables<'w>,
    actions: Vec<Action>,
    /// The actions whose output is still on its way to the agent.
    open: Vec<usize>,
    /// What the call has put in files so far, in case it runs one.
    written: BTreeMap<String, Text>,
    /// Where the call has moved files to, and from, in case it deletes them there.
    moved: Vec<(String, Target)>,
    /// The symbolic links that the call has made, and where each leads.
    links: Vec<(String, String)>,
    /// The package scripts and git aliases that the call has stored, by their store and key.
    defined: BTreeMap<String, BTreeMap<String, String>>,
    /// The scripts that run when the texts being followed end, innermost last.
    at_exit: Vec<String>,
    staged: Rc<Vec<Staged>>,
    /// The commands so far that have switched a setting or made a ref.
    earlier: Rc<Vec<Rc<Command>>>,
    branch: Option<String>,
    /// For the agent's own text, and for stored scripts.
    spent: [Spent; 2],
    /// The command line itself is at depth 1.
    depth: usize,
}

#[derive(Clone, Copy, Default)]
struct Spent {
    commands: usize,
    bytes: usize,
    reported: bool,
}

impl Walker<'_> {
    /// What a description's conditions go by. No stated fact changes what a command does.
    fn evidence(&self) -> Evidence<'_> {
        Evidence { call: self.call, disk: self.disk, sources: self.sources, stated: &[] }
    }

    fn emit(&mut self, on: On, command: Option<&Rc<Command>>, output: Output, detail: Detail) {
        if matches!(output, Output::Shown | Output::Cut) {
            self.open.push(self.actions.len());
        }
        let order = Order::at(self.actions.len());
        self.actions.push(Action { on, command: command.cloned(), output, detail, order });
    }

    fn emit_file(
        &mut self,
        on: On,
        command: Option<&Rc<Command>>,
        output: Output,
        file: FileAction,
    ) {
        self.emit(on, command, output, Detail::File(Box::new(file)));
    }

    /// Notes that what follows runs however the actions from `first` on have ended.
    fn doubt(&mut self, first: usize) {
        let now = self.actions.len();
        self.actions.iter_mut().skip(first).for_each(|action| action.order.doubt(now));
    }

    /// Notes that the command whose actions start at `first` has ended.
    fn end_command(&mut self, first: usize) {
        let now = self.actions.len();
        self.actions.iter_mut().skip(first).for_each(|action| action.order.end(now));
    }

    /// Sends the output of the actions from `first` on to `sink`.
    fn route(&mut self, first: usize, sink: Output) {
        if sink == Output::Shown {
            return;
        }
        let start = self.open.partition_point(|index| *index < first);
        for index in self.open.iter().skip(start) {
            if let Some(action) = self.actions.get_mut(*index) {
                action.output = sink;
            }
        }
        if sink != Output::Cut {
            self.open.truncate(start);
        }
    }

    /// Reports that what runs here cannot be told.
    fn obstacle(&mut self, shell: &Shell, source: &str, kind: Obstacle, cause: impl Into<String>) {
        let command = Rc::new(shell.command(source));
        self.emit(On::Run, Some(&command), Output::Shown, Detail::Obstacle(kind, cause.into()));
    }

    /// Counts work against the limits. Past one, this is reported once and the answer is no.
    fn spend(&mut self, shell: &Shell, commands: usize, bytes: usize) -> bool {
        let [own, stored] = &mut self.spent;
        let spent = if shell.context.scripts.is_empty() { own } else { stored };
        spent.commands += commands;
        spent.bytes = spent.bytes.saturating_add(bytes);
        let cause = if spent.commands > MAX_COMMANDS || self.actions.len() > MAX_ACTIONS {
            format!(
                "it runs more than {MAX_COMMANDS} commands or takes more than {MAX_ACTIONS} actions"
            )
        } else if spent.bytes > MAX_EXPANDED_BYTES {
            "it expands to too many words".to_owned()
        } else if self.depth > 1 + tg_shell::MAX_DEPTH {
            format!("it is nested more than {} deep", tg_shell::MAX_DEPTH)
        } else {
            return true;
        };
        if !std::mem::replace(&mut spent.reported, true) {
            self.obstacle(shell, &shell.context.line, Obstacle::Limit, cause);
        }
        false
    }

    /// Counts one more action of `command`, each of which is tested against all of its words.
    fn spend_on(&mut self, command: &Command, shell: &Shell, bytes: usize) -> bool {
        let words = command.words.iter().chain(command.option_values());
        let size: usize = words.map(|word| BYTES_OF_A_WORD / 8 + word.text.len() / 4).sum();
        self.spend(shell, 0, bytes + size)
    }

    /// Runs `step` one level deeper, unless that is past a limit.
    fn nested(
        &mut self,
        shell: &mut Shell,
        step: impl FnOnce(&mut Self, &mut Shell) -> Text,
    ) -> Text {
        self.depth += 1;
        let output =
            if self.spend(shell, 0, BYTES_OF_A_WORD) { step(self, shell) } else { Text::unknown() };
        self.depth -= 1;
        output
    }
}

fn size_of_words(words: &[Text]) -> usize {
    words.iter().map(|word| word.text.len() + BYTES_OF_A_WORD).sum()
}
