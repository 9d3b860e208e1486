//! The facts of a tool's result, and those that a witness gives.

use tg_policy::{Fact, On, Output};

use super::{Subject, Value};
use crate::action::Detail;
use crate::deed::Deed;
use crate::disk::Entry;
use crate::text::HOLE;
use crate::witness::{Question, Testimony};

/// A shorter line could have come from anywhere.
const TELLING_BYTES: usize = 12;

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
            Fact::ResultReads => Value::many(self.files_shown(self.deeds()?, text)),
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

    /// The paths of the files whose text is in `result`, with a hole for one that is not known.
    fn files_shown(&self, deeds: &'s [Deed], result: &str) -> Vec<String> {
        let is_there = |path: &str| matches!(self.disk.entry(path), Entry::File(_));
        // A program may print what it reads, as `print(open("a.py").read())` does.
        let is_printed = |path: &str| {
            let sample = self.disk.sample(path).unwrap_or_default();
            let longest = sample.split(|byte| *byte == b'\n').max_by_key(|line| line.len());
            let longest = longest.map(<[u8]>::trim_ascii).filter(|it| it.len() >= TELLING_BYTES);
            longest.is_some_and(|line| memchr::memmem::find(result.as_bytes(), line).is_some())
        };
        let is_shown = |(before, read): &(Option<&Deed>, &Deed)| match read.path.as_deref() {
            // A search yields a read of whatever it names that is not known to be a folder.
            path if before.is_some_and(|it| it.on == On::Search && it.path == read.path) => {
                read.is_shown() && path.is_some_and(is_there)
            }
            path => {
                read.is_shown() || read.output == Output::Captured && path.is_some_and(is_printed)
            }
        };
        let pairs = [None].into_iter().chain(deeds.iter().map(Some)).zip(deeds);
        let reads =
            pairs.filter(|(_, deed)| deed.on == On::Read && !deed.is_stored).filter(is_shown);
        reads
            .map(|(_, read)| read.path.clone().unwrap_or_else(|| format!("{HOLE}/{HOLE}")))
            .collect()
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
