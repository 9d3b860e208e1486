//! Text as the shell would produce it, with holes where only running it would tell.

use std::rc::Rc;

use tg_base::paths;
use tg_policy::compiled::stars_match;

/// Stands for any text. It is a private-use character, so it survives being parsed again.
pub const HOLE: char = '\u{E000}';

/// A word, a variable's value or a program's output, and where it came from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text {
    pub text: String,
    /// The same text as a glob, if it has live wildcards. It is expanded only when used as a path.
    pub glob: Option<String>,
    /// The file whose content this is, which is read only if it is run.
    pub file: Option<String>,
    /// The environment variables whose values are in it.
    pub variables: Vec<String>,
    /// Whether a glob or a listing produced it.
    pub bulk: bool,
    /// Whether some of it came from the network.
    pub downloaded: bool,
    /// Whether it went through a filter, so that it may be only part of this or something else.
    pub filtered: bool,
    /// What its holes are made from.
    pub sources: Vec<Source>,
}

/// Something that goes into a text which only running a command would tell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// A command's words or input, or a script.
    Text(Rc<str>),
    /// The file at this path.
    File(String),
}

impl Text {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn unknown() -> Self {
        Self::new(HOLE)
    }

    /// Other text from the same sources.
    pub fn with(&self, text: impl Into<String>) -> Self {
        let mut other = Self::new(text);
        other.inherit(self);
        other
    }

    /// Its first fields, between white space.
    pub fn fields(&self, most: usize) -> Vec<Self> {
        self.text.split_whitespace().take(most).map(|field| self.with(field)).collect()
    }

    /// The texts as one, with `separator` between them.
    pub fn join(texts: &[Self], separator: &str) -> Self {
        if let [only] = texts {
            return only.clone();
        }
        let mut joined = Self::default();
        for (index, text) in texts.iter().enumerate() {
            joined.text.extend([if index == 0 { "" } else { separator }, &text.text]);
            joined.inherit(text);
        }
        joined
    }

    /// Takes on where `source` came from.
    pub fn inherit(&mut self, source: &Self) {
        /// More than any message or rule needs, and few enough to search.
        const MAX_VARIABLES: usize = 64;
        for name in &source.variables {
            if self.variables.len() < MAX_VARIABLES && !self.variables.contains(name) {
                self.variables.push(name.clone());
            }
        }
        self.add_sources(source.sources.iter().cloned());
        self.bulk |= source.bulk;
        self.downloaded |= source.downloaded;
        self.filtered |= source.filtered;
    }

    pub fn add_sources(&mut self, sources: impl IntoIterator<Item = Source>) {
        const MAX_SOURCES: usize = 16;
        self.sources.extend(sources.into_iter().take(MAX_SOURCES - self.sources.len()));
    }

    pub fn is_known(&self) -> bool {
        !has_hole(&self.text)
    }
}

/// Whether any of `text` is unknown.
pub fn has_hole(text: &str) -> bool {
    text.contains(HOLE)
}

/// Whether nothing at all is known of `text`.
pub fn is_blank_hole(text: &str) -> bool {
    has_hole(text) && text.chars().all(|character| character == HOLE || character.is_whitespace())
}

/// Whether `path` may be `outer` or lie below it. A hole between slashes may be no directory at all.
pub fn covers(outer: &str, path: &str) -> bool {
    let shallow = outer.replace(&format!("/{HOLE}/"), "/");
    [outer, &shallow]
        .into_iter()
        .any(|outer| paths::ancestors(path).any(|path| stars_match(outer, HOLE, path)))
}

/// Whether a search for `patterns` may find a line of `text`. It looks for their plain pieces, which
/// is all that a search for a name or a word has.
pub fn may_hold(text: &str, patterns: &[String]) -> bool {
    let (text, patterns) = (text.to_lowercase(), patterns.join("|").to_lowercase());
    let divides = |character: char| !character.is_alphanumeric() && !"_-=:@/".contains(character);
    patterns.split('|').any(|choice| {
        text.lines().any(|line| choice.split(divides).all(|piece| line.contains(piece)))
    })
}
