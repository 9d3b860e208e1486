//! SQL text to the kinds of its statements.

/// One statement.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    /// Its kind in lower case: `select`, `delete`, `drop table`, `alter table drop`.
    pub kind: String,
    /// The first table, database or other object that it names.
    pub target: Option<String>,
    /// Whether a `WHERE` that can be false, or a `LIMIT`, bounds the rows that it touches.
    pub bounded: bool,
}

/// The statements in `text`.
pub fn statements(_text: &str) -> Vec<Statement> {
    Vec::new()
}
