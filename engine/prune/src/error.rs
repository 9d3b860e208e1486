//! What can be wrong with the built-in tables of languages. No source file causes any of it.

/// A fault in a built-in table.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A table cannot be read.
    #[error(transparent)]
    Table(#[from] toml::de::Error),
    /// A language names a kind of literal that no table has.
    #[error("no literal is named {0}")]
    UnknownLiteral(String),
    /// The pattern that opens a literal is invalid.
    #[error(transparent)]
    Pattern(#[from] Box<regex_automata::meta::BuildError>),
    /// A grammar does not fit the parser.
    #[error(transparent)]
    Grammar(#[from] tree_sitter::LanguageError),
    /// A query does not fit its grammar.
    #[error(transparent)]
    Query(#[from] tree_sitter::QueryError),
}
