//! The tables and queries in `languages/`, and the grammars that they name.

use serde::Deserialize;

use crate::Error;

/// The name of any language that is read without a grammar.
pub const PLAIN: &str = "plain";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Languages {
    languages: Vec<Language>,
    other: Language,
    pub plain: Words,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Language {
    pub name: String,
    /// What starts a comment that runs to the end of its line.
    #[serde(default = "slashes")]
    pub comment: String,
    /// The names of its kinds of strings and comments.
    pub literals: Vec<String>,
    /// Whether it is Markdown, whose sections stand for definitions.
    pub has_sections: bool,
    extensions: Vec<String>,
    files: Vec<String>,
    interpreters: Vec<String>,
    grammar: Option<String>,
    queries: Vec<String>,
}

/// What tells a line's job where there is no grammar.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Words {
    pub functions: Vec<String>,
    pub types: Vec<String>,
    pub scopes: Vec<String>,
    pub aliases: Vec<String>,
    pub statements: Vec<String>,
    pub imports: Vec<String>,
    pub attached: Vec<String>,
    pub closers: Vec<String>,
    pub clauses: Vec<String>,
}

impl Languages {
    pub fn built_in() -> Result<Self, Error> {
        Ok(toml::from_str(include_str!("../languages/languages.toml"))?)
    }

    pub fn of(&self, file_name: &str, text: &str) -> Language {
        let extension = file_name.rsplit_once('.').map(|(_, extension)| extension.to_lowercase());
        let shebang = text.strip_prefix("#!").and_then(|rest| rest.lines().next()).unwrap_or("");
        let is_run_by = |interpreter: &String| {
            shebang.split(|letter: char| !letter.is_alphabetic()).any(|word| word == interpreter)
        };
        let known = || self.languages.iter();
        let by_extension =
            |extension| known().find(|language| language.extensions.contains(&extension));
        let by_interpreter =
            || known().find(|language| language.interpreters.iter().any(is_run_by));
        let by_name =
            || known().find(|language| language.files.iter().any(|name| file_name.ends_with(name)));
        let found = extension.and_then(by_extension).or_else(by_interpreter).or_else(by_name);
        found.unwrap_or(&self.other).clone()
    }
}

fn slashes() -> String {
    "//".to_owned()
}

impl Language {
    pub fn grammar(&self) -> Option<tree_sitter::Language> {
        let grammar = match self.grammar.as_deref()? {
            "go" => tree_sitter_go::LANGUAGE,
            "java" => tree_sitter_java::LANGUAGE,
            "javascript" => tree_sitter_javascript::LANGUAGE,
            "python" => tree_sitter_python::LANGUAGE,
            "rust" => tree_sitter_rust::LANGUAGE,
            "tsx" => tree_sitter_typescript::LANGUAGE_TSX,
            "typescript" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            _ => return None,
        };
        Some(grammar.into())
    }

    /// Its query files, joined.
    pub fn query(&self) -> String {
        macro_rules! files {
            ($($name:literal),*) => {
                [$(($name, include_str!(concat!("../languages/", $name, ".scm")))),*]
            };
        }
        let files =
            files!("ecmascript", "go", "java", "javascript", "python", "rust", "typescript");
        let files = files.into_iter().filter(|(name, _)| self.queries.iter().any(|it| it == name));
        files.map(|(_, query)| query).collect()
    }
}
