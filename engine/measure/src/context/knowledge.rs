//! The size of a SQLite knowledge base.

use std::fs;
use std::time::Duration;

use indexmap::IndexMap;
use rusqlite::{Connection, OpenFlags};
use serde::Serialize;
use tg_base::paths;

use crate::context::files;

const IN_A_FOLDER: &str = "index/kb.sqlite";
const LOCK_WAIT: Duration = Duration::from_secs(2);

/// A database that is searched on demand, and so is in no request.
#[derive(Debug, Default, Serialize)]
pub struct KnowledgeBase {
    pub path: String,
    pub bytes: Option<u64>,
    pub tables: Option<Vec<String>>,
    /// The rows of each wanted table that it has.
    pub rows: IndexMap<String, Option<u64>>,
    /// Why something is unknown.
    pub reason: Option<String>,
}

#[derive(Debug, thiserror::Error)]
enum Unreadable {
    #[error("there is no such file")]
    Missing,
    #[error("it is not a regular file")]
    NotRegular,
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
}

impl KnowledgeBase {
    /// The database at `path` or in that folder, with the rows of the tables `counted`.
    pub fn at(path: &str, counted: &[&str]) -> Self {
        let path =
            if files::is_folder(path) { paths::join(path, IN_A_FOLDER) } else { path.to_owned() };
        let mut base = Self { path, ..Self::default() };
        if let Err(cause) = base.read(counted) {
            base.reason = Some(format!("it cannot be read: {cause}"));
        }
        base
    }

    fn read(&mut self, counted: &[&str]) -> Result<(), Unreadable> {
        let metadata = fs::metadata(&self.path).map_err(|_| Unreadable::Missing)?;
        if !metadata.is_file() {
            return Err(Unreadable::NotRegular);
        }
        self.bytes = Some(metadata.len());
        let database = open(&files::real(&self.path))?;
        let mut names = database
            .prepare("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name")?;
        let tables = names.query_map([], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()?;
        for table in counted.iter().filter(|table| tables.iter().any(|name| name == *table)) {
            let query = format!("SELECT count(*) FROM \"{}\"", table.replace('"', "\"\""));
            let rows = database.query_row(&query, [], |row| row.get::<_, i64>(0));
            let rows = rows.map_err(|cause| {
                self.reason = Some(format!("`{table}` cannot be counted: {cause}"))
            });
            self.rows.insert((*table).to_owned(), rows.ok().map(i64::unsigned_abs));
        }
        self.tables = Some(tables);
        Ok(())
    }
}

/// Even a reader leaves side files beside a database in write-ahead mode, unless it is told that
/// nothing is writing. That is so when there are no side files yet.
fn open(path: &str) -> rusqlite::Result<Connection> {
    let is_idle = ["-wal", "-journal"].iter().all(|side| !files::exists(&format!("{path}{side}")));
    let escaped = path.replace('%', "%25").replace('?', "%3F").replace('#', "%23");
    let uri = format!("file:{escaped}?immutable={}", u8::from(is_idle));
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let database = Connection::open_with_flags(uri, flags)?;
    database.busy_timeout(LOCK_WAIT)?;
    Ok(database)
}
