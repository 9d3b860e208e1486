//! Message templates to pieces.
//!
//! Only a name between braces is a placeholder, so `*.{ts,tsx}`, `{}` and `${HOME}` need no escape.

use super::Compiler;
use super::condition::Scope;
use crate::compiled::{self, Condition, Piece};
use crate::facts::Fact;
use crate::merge::Setting;
use crate::problem::{Code, Origin, suggest};
use crate::written::{Many, TextOr, Wording};

impl Compiler<'_> {
    pub(super) fn message(
        &mut self,
        written: Option<Setting<&Many<TextOr<Wording>>>>,
        scope: Scope<'_>,
    ) -> Vec<compiled::Wording> {
        let Some(Setting { value: wordings, origin }) = written else { return Vec::new() };
        let wordings =
            wordings.iter().enumerate().map(|(index, wording)| (origin.child(index), wording));
        let compiled = wordings.map(|(at, wording)| match wording {
            TextOr::Text(text) => compiled::Wording {
                when: Condition::constant(true),
                pieces: self.template(text, &at, scope),
            },
            TextOr::Table(Wording { when, text }) => compiled::Wording {
                when: self.condition(&when.0, &at.child("when"), scope),
                pieces: self.template(text, &at.child("text"), scope),
            },
        });
        compiled.collect()
    }

    fn template(&mut self, template: &str, at: &Origin, scope: Scope<'_>) -> Vec<Piece> {
        let (mut pieces, mut text, mut in_command) = (Vec::new(), String::new(), false);
        let mut rest = template.trim().chars();
        while let Some(character) = rest.next() {
            in_command ^= character == '`';
            if let Some(after) =
                rest.as_str().strip_prefix(character).filter(|_| matches!(character, '{' | '}'))
            {
                rest = after.chars();
            } else if character == '{'
                && !text.ends_with('$')
                && let Some((name, after)) =
                    rest.as_str().split_once('}').filter(|(name, _)| is_name(name))
            {
                rest = after.chars();
                match Fact::from_name(name) {
                    // It would quote a file that the call may be refused, or that lies outside.
                    Some(Fact::FileOutline) if !self.trusted.contains(&at.layer) => {}
                    Some(fact) => {
                        let fact = self.keyed(fact, true, at);
                        let piece =
                            if in_command { Piece::Argument(fact) } else { Piece::Fact(fact) };
                        pieces.extend([Piece::Text(std::mem::take(&mut text)), piece]);
                    }
                    None => text.push_str(&self.limit_text(name, at, scope)),
                }
                continue;
            }
            text.push(character);
        }
        pieces.push(Piece::Text(text));
        pieces
    }

    fn limit_text(&mut self, name: &str, at: &Origin, scope: Scope<'_>) -> String {
        if let Some(limit) = scope.names.limit(name.trim_start_matches('$')) {
            return limit.to_string();
        }
        let known = Fact::ALL.iter().map(|fact| fact.name()).chain(scope.names.all());
        let help =
            suggest(name, known, "name a fact or a limit, or double the braces to keep them");
        self.report(
            at,
            Code::UnknownPlaceholder,
            format!("unknown placeholder `{{{name}}}`"),
            help,
        );
        format!("{{{name}}}")
    }
}

fn is_name(text: &str) -> bool {
    let name = text.strip_prefix('$').unwrap_or(text);
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "_.-".contains(character))
}
