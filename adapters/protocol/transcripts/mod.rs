//! Past calls, read from JSON Lines: a harness's transcript, the decision log, or hook payloads.

mod format;
mod recent;

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;
use tg_base::Machine;
use tg_base::lines::{Line, Lines};
use tg_judge::Call;
use tg_measure::context::layout::Layout;
use tg_policy::EventKind;
use tg_session::log::Entry;

pub use self::format::Format;
pub use self::recent::recent_calls;
use crate::protocol::catalogue::Catalogue;
use crate::protocol::field::Scope;
use crate::protocol::incoming::{HarnessEvent, Incoming};
use crate::protocol::table::packed::Harness;
use crate::protocol::{json, tables};

/// What was passed over.
#[derive(Default, Serialize)]
pub struct Skipped {
    /// Lines that are not a whole JSON object.
    pub damaged: u64,
    /// Lines past the limit on length.
    pub too_long: u64,
    /// Calls whose tool or arguments no table knows.
    pub not_understood: u64,
}

pub struct Reader<'m> {
    machine: &'m Machine,
    /// The directory of calls that name none.
    cwd: &'m str,
    formats: Vec<(Format, HarnessEvent)>,
    /// Where the harnesses that have a format keep their logs.
    layouts: Vec<Layout>,
    own_tables: Vec<Harness<'static>>,
    pub skipped: Skipped,
}

/// What the lines so far have said about the rest of their file.
struct Context {
    format: Option<usize>,
    directory: String,
}

impl<'m> Reader<'m> {
    pub fn new(machine: &'m Machine, cwd: &'m str) -> Self {
        let (mut formats, mut layouts) = (Vec::new(), Vec::new());
        for (name, table) in Catalogue::load(machine).tables {
            let usual =
                || HarnessEvent::usual(tables::named(&name, machine).ok()?, EventKind::Call);
            if let Some(format) = table.transcripts
                && let Some(event) = usual()
            {
                formats.push((format, event));
                layouts.extend(table.context);
            }
        }
        let names = tables::user_names(machine);
        let own_tables =
            names.iter().filter_map(|name| tables::named(name, machine).ok()).collect();
        Self { machine, cwd, formats, layouts, own_tables, skipped: Skipped::default() }
    }

    /// The folders in which the harnesses of `machine` keep transcripts, whether they exist or not.
    pub fn folders(&self, machine: &Machine) -> Vec<String> {
        let here = tg_base::paths::current().unwrap_or_default();
        self.layouts.iter().flat_map(|layout| layout.log_folders(machine, &here)).collect()
    }

    /// Tells `visit` of each line of `source`: its number, its length and its calls.
    pub fn read(
        &mut self,
        source: impl Read,
        mut visit: impl FnMut(u64, usize, Vec<Call>),
    ) -> io::Result<()> {
        let mut context = Context { format: None, directory: self.cwd.to_owned() };
        let (mut lines, mut number) = (Lines::new(source)?, 0);
        while let Some(line) = lines.next_line()? {
            number += 1;
            match line {
                Line::Text([]) => {}
                Line::Text(text) => {
                    let found = self.incoming(text, &mut context);
                    self.skipped.damaged += u64::from(found.is_none());
                    let calls = found.into_iter().flatten().filter(|it| it.call.event.is_call());
                    let (calls, unknown): (Vec<_>, Vec<_>) =
                        calls.partition(|it| it.fault.is_none());
                    self.skipped.not_understood += unknown.len() as u64;
                    visit(number, text.len(), calls.into_iter().map(|it| it.call).collect());
                }
                Line::TooLong => self.skipped.too_long += 1,
            }
        }
        Ok(())
    }

    /// What `line` reports, or `None` if it is damaged.
    fn incoming(&self, line: &[u8], context: &mut Context) -> Option<Vec<Incoming>> {
        if Entry::is_meant(line) {
            return Some(vec![Incoming {
                call: Entry::parse(line)?.into_call(),
                ..Incoming::default()
            }]);
        }
        if !line.starts_with(b"{") || !line.ends_with(b"}") {
            return None;
        }
        // Most of a transcript is results and prose.
        let known = context.format.and_then(|index| self.formats.get(index));
        if known.is_some_and(|(format, _)| format.marker.is_in(line) && !format.may_fit(line)) {
            return Some(Vec::new());
        }
        let mut values = serde_json::Deserializer::from_slice(line).into_iter();
        let value = match values.next()? {
            // The hook ignores what follows a payload, but here that would lose calls unseen.
            Ok(value) => Some(value).filter(|_| values.byte_offset() == line.len())?,
            Err(_) => json::parse(line).ok()?,
        };
        let scope = Scope::new(&value, self.machine);
        let mut formats = self.formats.iter().enumerate();
        let Some((index, (format, occasion))) =
            formats.find(|(_, it)| scope.holds(&it.0.recognise))
        else {
            return Some(Vec::from_iter(self.payload(&value)));
        };
        context.format = Some(index);
        let payloads = format.payloads(scope, &mut context.directory);
        let read = |payload| {
            let here = || Ok(context.directory.clone());
            Incoming::read(occasion, Scope::new(payload, self.machine), here)
        };
        Some(payloads.iter().map(read).collect())
    }

    fn payload(&self, payload: &Value) -> Option<Incoming> {
        // With a home, recognising the sender would read the user's tables again for every line.
        let nowhere = Machine::default();
        let bare = Scope::new(payload, &nowhere);
        let own = self.own_tables.iter().find(|table| tables::recognises(**table, bare));
        let occasion = HarnessEvent::of(bare, own.copied(), None).ok()?;
        let here = || Ok(self.cwd.to_owned());
        Some(Incoming::read(&occasion, Scope::new(payload, self.machine), here))
    }
}

/// Gives `visit` the JSON Lines files below `folder`, by name. Links to folders are not followed.
pub fn walk(folder: &Path, visit: &mut dyn FnMut(io::Result<PathBuf>)) {
    let entries = std::fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut entries = match entries {
        Ok(entries) => entries,
        Err(error) => {
            return visit(Err(io::Error::other(format!("{}: {error}", folder.display()))));
        }
    };
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            walk(&path, visit);
        } else if path.extension().is_some_and(|it| it == "jsonl" || it == "ndjson")
            && path.is_file()
        {
            visit(Ok(path));
        }
    }
}
