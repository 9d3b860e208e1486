//! One pass over the sessions' journals, holding one at a time.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use tg_base::Machine;
use tg_session::log::filter::Filter;
use tg_session::{Happening, Record, journal};

use super::context::{Context, Owner};
use super::overrides::Overrides;
use super::savings::{Book, Savings};
use crate::Weights;

const MAX_CONTEXTS: usize = 4;
/// Parallel hooks may each get a line in before the one that names the owner.
const OWNER_WITHIN_BYTES: u64 = 64 << 10;

#[derive(Default)]
pub struct Sessions {
    pub ids: BTreeSet<String>,
    pub savings: Savings,
    pub billed: Savings,
    weights: Weights,
    pub fullest: Vec<Context>,
    pub damaged: u64,
    pub unreadable: Vec<String>,
}

impl Sessions {
    pub fn read(
        filter: &Filter,
        machine: &Machine,
        weights: Weights,
        overrides: &mut Overrides,
    ) -> Self {
        let mut sessions = Self { weights, ..Self::default() };
        for path in machine.state_dir().iter().flat_map(|folder| journal::files(folder)) {
            let failure = sessions.add(&path, filter, overrides).err();
            // An old journal may be removed at any moment.
            let failure = failure.filter(|cause| cause.kind() != ErrorKind::NotFound);
            let warning = |cause| format!("{} cannot be read: {cause}.", path.display());
            sessions.unreadable.extend(failure.map(warning));
        }
        sessions
    }

    fn add(&mut self, path: &Path, filter: &Filter, overrides: &mut Overrides) -> io::Result<()> {
        let owner = owner(path)?;
        if !filter.has_session(Some(&owner.session)) || !filter.has_directory(&owner.project) {
            return Ok(());
        }
        let since = filter.since.map_or(0, |since| since.as_millisecond().max(0).unsigned_abs());
        let (mut context, mut book) = (Context::default(), Book::default());
        let mut epoch = 0;
        self.damaged += journal::read(path, |record, state| {
            if std::mem::replace(&mut epoch, state.epoch) != state.epoch {
                std::mem::take(&mut book).close(&mut self.savings, &mut self.billed, self.weights);
                context.empty();
            }
            if record.time < since {
                return;
            }
            context.add(record, state, book.add(record, state, self.weights));
            if let Happening::Approved { rule, id, .. } = &record.what {
                overrides.add_journalled(rule, id.as_deref());
            }
        })?;
        book.close(&mut self.savings, &mut self.billed, self.weights);
        if !context.points.is_empty() {
            self.ids.insert(owner.session.clone());
        }
        if context.calls > 0 {
            context.owner = owner;
            context.thin_out();
            self.fullest.push(context);
            self.fullest.sort_by_key(|context| Reverse(context.peak));
            self.fullest.truncate(MAX_CONTEXTS);
        }
        Ok(())
    }
}

/// Nobody's, if that line is lost.
fn owner(path: &Path) -> io::Result<Owner> {
    for line in BufReader::new(File::open(path)?.take(OWNER_WITHIN_BYTES)).split(b'\n') {
        if let Some(Happening::Opened { session, agent, harness, project }) =
            Record::parse(&line?).map(|record| record.what)
        {
            return Ok(Owner { session, agent, harness, project });
        }
    }
    Ok(Owner::default())
}
