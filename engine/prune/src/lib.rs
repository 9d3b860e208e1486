//! Shows the parts of a source file that a symbol needs, or an outline of the whole.
//!
//! A grammar, or else the file's braces and indentation, gives a structure of definitions, imports
//! and references. All that follows is the same for every language.

mod error;
mod language;
mod layout;
mod literals;
mod lookup;
mod masked;
mod outline;
mod parsed;
mod plain;
mod sections;
mod select;
mod structure;
mod symbol;
mod text;
mod view;

use std::ops::Range;

pub use self::error::Error;
use self::language::Languages;
pub use self::structure::Kind;
use self::structure::Structure;
pub use self::symbol::Symbol;
use self::text::Text;
pub use self::view::{Missing, View};

/// A source file, read for its structure.
pub struct Source<'s> {
    text: Text<'s>,
    structure: Structure<'s>,
    language: String,
    comment: String,
}

impl<'s> Source<'s> {
    /// Reads `text`, whose lines end in `\n`, in the language that `file_name` or its `#!` line tells.
    pub fn new(file_name: &str, text: &'s str) -> Result<Self, Error> {
        let languages = Languages::built_in()?;
        let language = languages.of(file_name, text);
        let text = Text::new(text);
        let by_layout = || plain::read(&text, &languages.plain, &language.literals);
        let (found, name) = match parsed::read(text.whole, &language)? {
            // A grammar can lose everything after an unclosed bracket.
            Some(found) if found.has_errors => (found.completed_by(by_layout()?), language.name),
            Some(found) => (found, language.name),
            None if language.has_sections => (sections::read(text.whole), language.name),
            None => (by_layout()?, language::PLAIN.to_owned()),
        };
        let structure = Structure::new(found, &text, &language.comment);
        Ok(Self { text, structure, language: name, comment: language.comment })
    }

    /// Shows `label` in place of `bytes`, which follow all that were hidden before. Lines keep their numbers.
    pub fn hide(&mut self, bytes: Range<usize>, label: String) {
        self.text.hide(bytes, label);
    }

    /// The definitions that are not local to a function, each with its lines and its signature.
    pub fn outline(&self) -> View {
        outline::view(self)
    }

    /// The same definitions, however many there are.
    pub fn symbols(&self) -> Vec<Symbol> {
        let entries = outline::entries(self).into_iter();
        entries.filter_map(|(index, _)| Symbol::at(self, index)).collect()
    }

    /// The `symbols`, with the imports and types that they use, and the rest folded.
    pub fn prune(&self, symbols: &[String], line_numbers: bool) -> View {
        view::pruned(self, symbols, line_numbers)
    }
}
