//! One agent's journal and state, for the hook.
//!
//! There are no locks. A record is one write to a file that is open for appending, so a hook that
//! is killed can tear only its own. Beside the journal lies a snapshot of the state up to some
//! offset. Any hook may overwrite it: a stale one is caught up from the journal, and a torn one
//! fails its checksum and is made again.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use tg_base::file;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::record::{Happening, Record};
use crate::touched::{self, Touch};
use crate::{State, journal};

/// Past this size a journal takes no more records, and only the snapshot goes on.
const MAX_JOURNAL_BYTES: u64 = 32 << 20;
const MAX_SNAPSHOT_BYTES: usize = 1 << 20;
/// Seeds the checksum, so that a snapshot of another layout is made again.
const SNAPSHOT_VERSION: u64 = 2;

/// The state of one agent, and the means to add to it.
pub struct Ledger {
    path: PathBuf,
    journal: Option<File>,
    snapshot: Option<File>,
    /// How much of the journal the state holds.
    offset: u64,
    state: State,
}

impl Ledger {
    /// Reads the ledger, if there is one. What cannot be read counts as empty. Nothing is created.
    pub fn open(state_dir: &str, session: &str, agent: Option<&str>, now: jiff::Timestamp) -> Self {
        let path = journal::path(state_dir, session, agent);
        let journal = file::options().read(true).append(true).open(&path).ok();
        let mut ledger = Self { path, journal, snapshot: None, offset: 0, state: State::default() };
        if ledger.catch_up_from_snapshot().is_none() {
            (ledger.journal, ledger.offset, ledger.state) = (None, 0, State::default());
        }
        ledger.state.expire(now.as_millisecond() as u64);
        ledger
    }

    /// What the records add up to.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// Every file that the agent has read or changed, and whether each was changed.
    pub fn touched(&self) -> Vec<Touch> {
        touched::read(&self.path, &self.state.touched)
    }

    /// Adds to those.
    pub fn touch(&self, mut files: Vec<Touch>) -> io::Result<()> {
        files.retain(|file| !self.state.touched.contains(file));
        if files.is_empty() {
            return Ok(());
        }
        if self.journal.is_none() {
            self.create_folder()?;
        }
        touched::append(&self.path, &files)
    }

    /// Adds `records`. If they are the first, `opened` goes before them.
    pub fn append(
        &mut self,
        mut records: Vec<Record>,
        opened: impl FnOnce() -> Record,
    ) -> io::Result<()> {
        records.retain(|record| !self.state.is_echo(record));
        if records.is_empty() {
            return Ok(());
        }
        if records.iter().any(|record| record.what == Happening::Started) {
            touched::clear(&self.path);
        }
        if self.journal.is_none() {
            self.journal = Some(self.create()?);
            records.insert(0, opened());
        }
        let mut lines = Vec::with_capacity(512);
        for record in records.iter().filter(|_| self.offset < MAX_JOURNAL_BYTES) {
            serde_json::to_writer(&mut lines, record)?;
            lines.push(b'\n');
        }
        let mut journal = self.journal.as_ref().ok_or(ErrorKind::NotFound)?;
        journal.write_all(&lines)?;
        let end = if lines.is_empty() { self.offset } else { journal.stream_position()? };
        if end == self.offset + lines.len() as u64 {
            records.iter().for_each(|record| _ = self.state.add(record));
            self.offset = end;
        } else {
            self.catch_up(end)?;
        }
        self.save()
    }

    fn create_folder(&self) -> io::Result<()> {
        let folder = self.path.parent().ok_or(ErrorKind::NotFound)?;
        file::create_private_folder(folder)?;
        journal::prune_now_and_then(folder);
        Ok(())
    }

    fn create(&self) -> io::Result<File> {
        self.create_folder()?;
        let file = file::private_options().read(true).append(true).open(&self.path)?;
        // Writing to a pipe could hang the call.
        file.metadata()?.is_file().then_some(file).ok_or(ErrorKind::InvalidInput.into())
    }

    fn catch_up_from_snapshot(&mut self) -> Option<()> {
        let length = self.journal.as_ref()?.metadata().ok().filter(|it| it.is_file())?.len();
        self.snapshot = file::options().read(true).write(true).open(self.snapshot_path()).ok();
        let saved = self.snapshot.as_ref().and_then(read_snapshot);
        // It may be ahead of `length`, if another hook has come between, or of a journal that was cut.
        let now = || self.journal.as_ref()?.metadata().ok().map(|it| it.len());
        let is_within = |offset| offset <= length || now().is_some_and(|now| offset <= now);
        if let Some(saved) = saved.filter(|(offset, _)| is_within(*offset)) {
            (self.offset, self.state) = saved;
        }
        self.catch_up(length).ok()
    }

    /// Adds the whole lines up to `end`.
    fn catch_up(&mut self, end: u64) -> io::Result<()> {
        let Some(mut journal) = self.journal.as_ref().filter(|_| self.offset < end) else {
            return Ok(());
        };
        journal.seek(SeekFrom::Start(self.offset))?;
        let most = (end - self.offset).min(2 * MAX_JOURNAL_BYTES);
        let (mut reader, mut line) = (BufReader::new(journal.take(most)), Vec::new());
        while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            self.offset += line.len() as u64;
            Record::parse(&line).iter().for_each(|record| _ = self.state.add(record));
            line.clear();
        }
        Ok(())
    }

    /// Writes in place. Renaming a new file over the old would make some file systems flush it.
    fn save(&mut self) -> io::Result<()> {
        let body = postcard::to_stdvec(&(self.offset, &self.state)).map_err(io::Error::other)?;
        let checksum = xxh3_64_with_seed(&body, SNAPSHOT_VERSION).to_le_bytes();
        let bytes = [&(body.len() as u32).to_le_bytes()[..], &checksum, &body].concat();
        let mut file = match self.snapshot.take() {
            Some(file) => file,
            None => file::private_options().read(true).write(true).open(self.snapshot_path())?,
        };
        file.rewind()?;
        file.write_all(&bytes)
    }

    fn snapshot_path(&self) -> PathBuf {
        self.path.with_extension("state")
    }
}

fn read_snapshot(mut file: &File) -> Option<(u64, State)> {
    let length = file.metadata().ok().filter(|it| it.is_file())?.len();
    let mut bytes = vec![0; usize::try_from(length).ok()?.min(MAX_SNAPSHOT_BYTES)];
    file.read_exact(&mut bytes).ok()?;
    let (length, rest) = bytes.split_first_chunk()?;
    let (checksum, rest) = rest.split_first_chunk()?;
    let body = rest.get(..u32::from_le_bytes(*length) as usize)?;
    let is_whole = xxh3_64_with_seed(body, SNAPSHOT_VERSION) == u64::from_le_bytes(*checksum);
    is_whole.then(|| postcard::from_bytes(body).ok())?
}
