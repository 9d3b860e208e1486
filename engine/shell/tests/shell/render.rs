//! A tree as one line, so that a test can state all of it.
//!
//! A simple command is `[words]`, quoted text is `'text'`, a leading `"` marks a quoted expansion,
//! and an opaque part is `?(word)`.

use tg_shell::ast::{
    Assignment, Branch, Command, CommandKind, Join, Modifier, Part, Redirect, RedirectKind, Script,
    Word,
};

/// Renders trees, and notes on the way each command whose program is plain text.
#[derive(Default)]
pub struct Renderer {
    /// The words of each, with `None` for one that is not plain text.
    commands: Vec<Vec<Option<String>>>,
}

pub fn tree(script: &Script) -> String {
    Renderer::default().script(script)
}

/// The commands of `script`, each before those in its own words.
pub fn commands(script: &Script) -> Vec<Vec<Option<String>>> {
    let mut renderer = Renderer::default();
    renderer.script(script);
    renderer.commands
}

/// Their programs.
pub fn programs(script: &Script) -> Vec<String> {
    commands(script).into_iter().filter_map(|words| words.into_iter().next()?).collect()
}

/// The text of a word without expansions.
pub fn literal(word: &Word) -> Option<String> {
    word.iter()
        .map(|part| match part {
            Part::Bare(text) | Part::Quoted(text) => Some(text.as_str()),
            _ => None,
        })
        .collect()
}

impl Renderer {
    fn each<T>(&mut self, items: &[T], gap: &str, show: fn(&mut Self, &T) -> String) -> String {
        items.iter().map(|item| show(self, item)).collect::<Vec<_>>().join(gap)
    }

    fn script(&mut self, script: &Script) -> String {
        let text = self.each(script, "", |this, statement| {
            let join = match statement.join {
                Join::Always => "; ",
                Join::OnSuccess => " && ",
                Join::OnFailure => " || ",
            };
            let pipeline = this.each(&statement.pipeline, " | ", Self::command);
            format!("{join}{pipeline}{}", if statement.background { "&" } else { "" })
        });
        text.trim_start_matches("; ").to_owned()
    }

    fn command(&mut self, command: &Command) -> String {
        let kind = match &command.kind {
            CommandKind::Simple(simple) => {
                let assignments = self.each(&simple.assignments, "", Self::assignment);
                if simple.words.first().and_then(literal).is_some() {
                    self.commands.push(simple.words.iter().map(literal).collect());
                }
                format!("[{}]", (assignments + &self.words(&simple.words)).trim_end())
            }
            CommandKind::Group(script) => format!("{{{}}}", self.script(script)),
            CommandKind::Subshell(script) => format!("({})", self.script(script)),
            CommandKind::Choice(all) => format!("choice({})", self.each(all, ", ", Self::branch)),
            CommandKind::Loop(branch) => format!("loop({})", self.branch(branch)),
            CommandKind::For { variable, items, body } => {
                format!("for({variable}: {} => {})", self.words(items), self.script(body))
            }
            CommandKind::Function { name, body } => format!("fn {name} {}", self.command(body)),
            CommandKind::Test(words) => format!("test({})", self.words(words)),
            CommandKind::Value(words) => format!("value({})", self.words(words)),
        };
        kind + &self.each(&command.redirects, "", Self::redirect)
    }

    fn branch(&mut self, branch: &Branch) -> String {
        format!("{} => {}", self.script(&branch.condition), self.script(&branch.body))
    }

    fn assignment(&mut self, assignment: &Assignment) -> String {
        let operator = if assignment.append { "+=" } else { ":=" };
        let (open, close) = if assignment.array { ("(", ")") } else { ("", "") };
        format!("{}{operator}{open}{}{close} ", assignment.name, self.words(&assignment.values))
    }

    fn redirect(&mut self, redirect: &Redirect) -> String {
        let operator = match redirect.kind {
            RedirectKind::Read => "<",
            RedirectKind::Replace => ">",
            RedirectKind::Append => ">>",
            RedirectKind::Duplicate => "&",
            RedirectKind::Text => "<<",
        };
        format!(" {}{operator}{}", redirect.descriptor, self.word(&redirect.target))
    }

    pub fn words(&mut self, words: &[Word]) -> String {
        self.each(words, " ", Self::word)
    }

    fn word(&mut self, word: &Word) -> String {
        self.each(word, "", Self::part)
    }

    fn part(&mut self, part: &Part) -> String {
        let mark = |quoted: &bool| if *quoted { "\"" } else { "" };
        match part {
            Part::Bare(text) => text.clone(),
            Part::Quoted(text) => format!("'{text}'"),
            Part::Variable { name, modifier, quoted } => {
                let (name, modifier) = match modifier {
                    Modifier::Indirect(inner) => (&format!("!{name}"), &**inner),
                    direct => (name, direct),
                };
                let modifier = match modifier {
                    Modifier::None | Modifier::Indirect(_) => String::new(),
                    Modifier::Length => " length".to_owned(),
                    Modifier::Default(word) => format!(" or {}", self.word(word)),
                    Modifier::Alternative(word) => format!(" then {}", self.word(word)),
                    Modifier::Derived(word) => format!(" with {}", self.word(word)),
                };
                format!("{}${{{name}{modifier}}}", mark(quoted))
            }
            Part::Substitution { script, quoted } => {
                format!("{}$({})", mark(quoted), self.script(script))
            }
            Part::OutputFile(script) => format!("<({})", self.script(script)),
            Part::InputFile(script) => format!(">({})", self.script(script)),
            Part::Opaque(word) => format!("?({})", self.word(word)),
        }
    }
}
