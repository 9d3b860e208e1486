//! Tables in the form that the hook opens: slices of postcard, of which a call decodes only its
//! own event and its own tool.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::install::Install;
use super::tools::Tool;
use super::{Condition, EventRow, Fields, Table, Usage};

/// One harness's table. Opening it copies nothing.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Harness<'a> {
    /// The name that `tg hook` is given.
    pub name: &'a str,
    loads: &'a str,
    recognise: &'a [u8],
    fields: &'a [u8],
    events: &'a [u8],
    tools: &'a [u8],
    usage: &'a [u8],
    scouts: &'a str,
}

impl<'a> Harness<'a> {
    /// The harnesses in `bytes`, which is the output of [`pack`] for each in turn.
    pub fn all_in(bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        sequence(bytes)
    }

    /// Whether this harness also runs the hooks installed for `other`.
    pub fn loads(self, other: &str) -> bool {
        self.loads.split('\n').any(|name| name == other)
    }

    /// The conditions, any of which marks a payload as this harness's.
    pub fn marks(self) -> Vec<Condition> {
        postcard::from_bytes(self.recognise).unwrap_or_default()
    }

    /// Where the parts of a payload are.
    pub fn fields(self) -> Fields {
        postcard::from_bytes(self.fields).unwrap_or_default()
    }

    /// Where its own count of its context is.
    pub fn usage(self) -> Option<Usage> {
        postcard::from_bytes(self.usage).ok()?
    }

    /// The paths at which `tg init` may have put the scout sub-agent.
    pub fn scouts(self) -> impl Iterator<Item = &'a str> {
        self.scouts.lines()
    }

    /// The events that have a name which is `wanted`.
    pub fn events(self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = EventRow> {
        rows(self.events, wanted)
    }

    /// The tools that have a name which is `wanted`.
    pub fn tools(self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = Tool> {
        rows(self.tools, wanted)
    }
}

/// The rows in `bytes` that have a name which is `wanted`. The others are not decoded.
pub fn rows<T: DeserializeOwned>(
    bytes: &[u8],
    wanted: impl Fn(&str) -> bool,
) -> impl Iterator<Item = T> {
    sequence::<(&str, &[u8])>(bytes)
        .filter(move |(names, _)| names.split('\n').any(&wanted))
        .filter_map(|(_, row)| postcard::from_bytes(row).ok())
}

fn sequence<'a, T: Deserialize<'a>>(mut bytes: &'a [u8]) -> impl Iterator<Item = T> {
    std::iter::from_fn(move || {
        let (item, rest) = postcard::take_from_bytes(bytes).ok()?;
        bytes = rest;
        Some(item)
    })
}

/// `table`, as [`Harness::all_in`] reads it.
pub fn pack(name: &str, table: &Table) -> postcard::Result<Vec<u8>> {
    postcard::to_stdvec(&Harness {
        name,
        loads: &table.recognise.loads.join("\n"),
        recognise: &postcard::to_stdvec(&table.recognise.any)?,
        fields: &postcard::to_stdvec(&table.fields)?,
        events: &pack_rows(&table.events, |event| event.names.clone())?,
        tools: &pack_rows(&table.tools, |tool| tool.names.clone())?,
        usage: &postcard::to_stdvec(&table.usage)?,
        scouts: &table.install.iter().flat_map(scouts).collect::<Vec<_>>().join("\n"),
    })
}

fn scouts(install: &Install) -> impl Iterator<Item = String> {
    install.files.iter().filter(|file| file.text.contains("{scout}")).flat_map(|file| {
        install.home.iter().map(|home| file.user.replace("{home}", home)).chain(file.repo.clone())
    })
}

/// `rows`, as [`rows`] reads them.
pub fn pack_rows<T: Serialize>(
    rows: &[T],
    names: fn(&T) -> Vec<String>,
) -> postcard::Result<Vec<u8>> {
    rows.iter().try_fold(Vec::new(), |bytes, row| {
        postcard::to_extend(&(names(row).join("\n"), postcard::to_stdvec(row)?), bytes)
    })
}
