//! What an expression evaluates to, as far as that can be told without running it.

use crate::ast::{CommandKind, Modifier, Part, Script, Word};
use crate::scan::{join, literal, opaque, quoted, variable, weight};

/// The longest dotted name that is followed, in bytes.
const MAX_NAME: usize = 200;
/// The variable that stands for the whole environment.
pub(super) const WHOLE: &str = crate::WHOLE_ENVIRONMENT;

/// The variable's name in the tree, where it must not collide with the environment's.
pub(super) fn local(name: &str) -> String {
    format!(".{}", name.trim_start_matches('$'))
}

#[derive(Clone)]
pub(super) enum Value {
    Word(Word),
    /// A module, or a dotted name that the script gave no value.
    Name(String),
    List(Vec<Word>),
    Object(Vec<(String, Word)>),
    Environment,
    EnvironmentNames,
    /// Its values, alone or paired with their names.
    EnvironmentValues,
}

impl Value {
    pub fn unknown(from: impl IntoIterator<Item = Self>) -> Self {
        Self::Word(opaque(from.into_iter().map(Self::into_word)))
    }

    /// The value of one of the script's own variables.
    pub fn local(name: &str) -> Self {
        Self::Word(vec![variable(local(name))])
    }

    /// What a dotted name stands for.
    pub fn named(name: String) -> Self {
        match name.as_str() {
            "os.environ" | "process.env" | "Bun.env" | "Deno.env" | "ENV" => Self::Environment,
            _ if name.len() > MAX_NAME => Self::unknown([]),
            _ => Self::Name(name),
        }
    }

    pub fn into_word(self) -> Word {
        match self {
            Self::Word(word) => word,
            Self::Name(_) | Self::EnvironmentNames => opaque([]),
            Self::List(items) => opaque(items),
            Self::Object(entries) => opaque(entries.into_iter().map(|(_, value)| value)),
            Self::Environment | Self::EnvironmentValues => vec![variable(WHOLE)],
        }
    }

    pub fn into_words(self) -> Vec<Word> {
        match self {
            Self::List(items) => items,
            value => vec![value.into_word()],
        }
    }

    /// What a copy of a list or object costs, in pieces of syntax.
    pub fn weight(&self) -> usize {
        match self {
            Self::List(items) => items.iter().map(weight).sum(),
            Self::Object(entries) => entries.iter().map(|(_, value)| 1 + weight(value)).sum(),
            _ => 1,
        }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Word(word) => literal(word),
            _ => None,
        }
    }

    pub fn member(self, name: &str) -> Self {
        match self {
            Self::Name(path) if name == "default" => Self::Name(path),
            Self::Name(path) if ["globalThis", "global"].contains(&path.as_str()) => {
                Self::named(name.to_owned())
            }
            Self::Name(path) => Self::named(format!("{path}.{name}")),
            Self::Environment => Self::Word(vec![variable(name)]),
            value => Self::unknown([value]),
        }
    }

    pub fn plus(self, separator: &str, right: Self) -> Self {
        match self {
            Self::List(mut items) => {
                items.extend(right.into_words());
                Self::List(items)
            }
            left => {
                let mut word = left.into_word();
                join(&mut word, quoted(separator));
                join(&mut word, right.into_word());
                Self::Word(word)
            }
        }
    }

    /// `"… %s" % values`.
    pub fn formatted(self, values: Self) -> Self {
        let Some(template) = self.text().filter(|text| text.contains("%s")) else {
            return Self::unknown([self, values]);
        };
        let mut values = values.into_words().into_iter();
        let mut word = Word::new();
        for (index, text) in template.split("%s").enumerate() {
            if index > 0 {
                join(&mut word, values.next().unwrap_or_else(|| opaque([])));
            }
            join(&mut word, quoted(text));
        }
        if values.len() > 0 {
            word = opaque([word].into_iter().chain(values));
        }
        Self::Word(word)
    }
}

/// How many commands deep the word goes: 0 if it holds no call.
pub(super) fn height(word: &Word) -> usize {
    let of_part = |part: &Part| match part {
        Part::Substitution { script, .. } => 1 + script_height(script),
        Part::Opaque(inner) | Part::Variable { modifier: Modifier::Default(inner), .. } => {
            height(inner)
        }
        _ => 0,
    };
    word.iter().map(of_part).max().unwrap_or(0)
}

fn script_height(script: &Script) -> usize {
    let tallest = |words: &[Word]| words.iter().map(height).max().unwrap_or(0);
    let commands = script.iter().flat_map(|statement| &statement.pipeline);
    let heights = commands.map(|command| match &command.kind {
        CommandKind::Simple(simple) => tallest(&simple.words),
        CommandKind::Test(words) => tallest(words),
        CommandKind::For { items, body, .. } => tallest(items).max(1 + script_height(body)),
        _ => 0,
    });
    heights.max().unwrap_or(0)
}
