//! Actions as the rest of the program sees them, to keep a record of a session.

use tg_policy::{Change, On, Output, Via};

use crate::action::{Action, Detail};
use crate::call::Range;
use crate::disk::Disk;
use crate::text::HOLE;

/// One thing that a call does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ActionSummary {
    /// Its kind.
    pub on: On,
    /// The route that it takes.
    pub via: Via,
    /// Where its output goes.
    pub output: Output,
    /// Whether it stands in a script file, a package script or an alias.
    pub is_stored: bool,
    /// The resolved path that it acts on, if that is known and on this machine.
    pub path: Option<String>,
    /// The symbolic link that leads there, which a command may replace instead.
    pub link: Option<String>,
    /// The part of the file that it reads.
    pub range: Option<Range>,
    /// What it does to the file.
    pub change: Option<Change>,
    /// The host that it fetches from.
    pub host: Option<String>,
    /// For `run`, the directory that it runs in.
    pub directory: Option<String>,
    /// For `run`, the program's own name and then its arguments, with `*` for what is not known.
    pub words: Vec<String>,
}

impl ActionSummary {
    pub(crate) fn of(action: &Action, disk: &Disk<'_>) -> Self {
        let (file, command) = (action.file(), action.command.as_deref());
        let run = command.filter(|_| action.on == On::Run && matches!(action.detail, Detail::None));
        let words = run.into_iter().flat_map(|command| {
            let arguments = command.words.iter().skip(1).map(|word| word.text.replace(HOLE, "*"));
            command.names.first().cloned().into_iter().chain(arguments)
        });
        let path = file.and_then(|file| file.target.local(disk));
        let written =
            file.map(|file| &file.target.written).filter(|it| path.is_some_and(|path| path != *it));
        let link = written.map(|it| disk.resolve(it, true)).filter(|it| Some(it.as_str()) != path);
        Self {
            on: action.on,
            via: action.via(),
            output: action.output,
            is_stored: command.is_some_and(|command| !command.context.scripts.is_empty()),
            path: path.map(str::to_owned),
            link,
            range: file.and_then(|file| file.range),
            change: file.and_then(|file| file.change),
            host: action.host().map(str::to_owned),
            directory: run.map(|command| command.cwd.replace(HOLE, "*")),
            words: words.collect(),
        }
    }

    /// Whether it writes or deletes.
    pub fn changes(&self) -> bool {
        matches!(self.on, On::Write | On::Delete)
    }

    /// Whether the agent asked for it and sees its output, whole or cut.
    pub fn is_shown(&self) -> bool {
        !self.is_stored && matches!(self.output, Output::Shown | Output::Cut)
    }
}
