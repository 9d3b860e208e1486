//! The facts of a tool's result, and those that a witness gives.

use tg_policy::{Fact, On};

use super::{Subject, Value};
use crate::action::Detail;
use crate::deed::Deed;
use crate::witness::{Question, Testimony};

impl<'s> Subject<'s> {
    pub(crate) fn deeds(&self) -> Option<&'s [Deed]> {
        match &self.action?.detail {
            Detail::Event(deeds) if self.on == On::Result => Some(deeds),
            _ => None,
        }
    }

    pub(super) fn result_fact(&self, fact: Fact) -> Option<Value<'s>> {
        let deeds = self.deeds()?.iter();
        let own = deeds.clone().filter(|deed| !deed.is_stored);
        let (text, outcome) = (self.call.text.as_deref().unwrap_or_default(), self.call.outcome);
        Some(match fact {
            Fact::ResultChars => Value::Number(text.chars().count() as u64),
            Fact::ResultTokens => Value::Number(tg_tokens::estimate(text)),
            Fact::ResultFailed => Value::maybe(outcome.failed),
            Fact::ResultReplaceable => Value::Bool(outcome.is_replaceable),
            Fact::ResultOf => Value::many(own.map(|deed| deed.on.word())),
            Fact::ResultVia => Value::one(deeds.map(|deed| deed.via.word()).next()?),
            Fact::ResultPaths => Value::many(own.filter_map(|deed| deed.path.as_ref())),
            Fact::ResultRanged => {
                let mut reads =
                    own.filter(|deed| deed.on == On::Read && deed.is_shown()).peekable();
                Value::Bool(reads.peek().is_some() && reads.all(|deed| deed.range.is_some()))
            }
            Fact::ResultCommands => {
                let runs = deeds.filter(|deed| !deed.words.is_empty());
                Value::many(runs.map(|deed| deed.words.join(" ")))
            }
            _ => return None,
        })
    }

    pub(super) fn witnessed(&self, fact: Fact) -> Option<Value<'s>> {
        let (witnesses, subject) = (self.disk.witnesses, self.afresh());
        let testimony = witnesses.iter().find_map(|it| it.testify(fact, &Question(&subject)))?;
        Some(match testimony {
            Testimony::Unknown => Value::Unknown,
            Testimony::Bool(value) => Value::Bool(value),
            Testimony::Number(number) => Value::Number(number),
            Testimony::Texts(texts) => Value::many(texts),
        })
    }
}
