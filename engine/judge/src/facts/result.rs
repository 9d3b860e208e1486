//! The facts of a tool's result, and those that a source gives.

use tg_policy::{Fact, On, Output};

use super::source::{FactQuery, FactValue};
use super::{Subject, Value};
use crate::action::Detail;
use crate::disk::{Entry, SAMPLE_BYTES};
use crate::summary::ActionSummary;
use crate::text::HOLE;

/// A shorter line could have come from anywhere.
const TELLING_BYTES: usize = 12;

impl<'s> Subject<'s> {
    pub(crate) fn summaries(&self) -> Option<&'s [ActionSummary]> {
        match &self.action?.detail {
            Detail::Event(summaries) if self.on == On::Result => Some(summaries),
            _ => None,
        }
    }

    pub(super) fn result_fact(&self, fact: Fact) -> Option<Value<'s>> {
        let summaries = self.summaries()?.iter();
        let own = summaries.clone().filter(|summary| !summary.is_stored);
        let (text, outcome) = (self.call.text.as_deref().unwrap_or_default(), self.call.outcome);
        Some(match fact {
            Fact::ResultChars => Value::Number(text.chars().count() as u64),
            Fact::ResultTokens => Value::Number(tg_tokens::estimate(text)),
            Fact::ResultFailed => Value::maybe(outcome.failed),
            Fact::ResultReplaceable => Value::Bool(outcome.is_replaceable),
            Fact::ResultOf => Value::many(own.map(|summary| summary.on.word())),
            Fact::ResultVia => Value::one(summaries.map(|summary| summary.via.word()).next()?),
            Fact::ResultPaths => Value::many(own.filter_map(|summary| summary.path.as_ref())),
            Fact::ResultReads => Value::many(self.files_shown(self.summaries()?, text)),
            Fact::ResultRanged => {
                let mut reads =
                    own.filter(|summary| summary.on == On::Read && summary.is_shown()).peekable();
                Value::Bool(reads.peek().is_some() && reads.all(|summary| summary.range.is_some()))
            }
            Fact::ResultCommands => {
                let runs = summaries.filter(|summary| !summary.words.is_empty());
                Value::many(runs.map(|summary| summary.words.join(" ")))
            }
            _ => return None,
        })
    }

    /// The paths of the files whose text is in `result`, with a hole for one that is not known.
    fn files_shown(&self, summaries: &'s [ActionSummary], result: &str) -> Vec<String> {
        let is_there = |path: &str| matches!(self.disk.entry(path), Entry::File(_));
        // A program may print what it reads, as `print(open("a.py").read())` does.
        let is_printed = |path: &str| {
            let sample = self.disk.head(path, SAMPLE_BYTES).unwrap_or_default();
            let longest = sample.split(|byte| *byte == b'\n').max_by_key(|line| line.len());
            let longest = longest.map(<[u8]>::trim_ascii).filter(|it| it.len() >= TELLING_BYTES);
            longest.is_some_and(|line| memchr::memmem::find(result.as_bytes(), line).is_some())
        };
        let is_shown = |(before, read): &(Option<&ActionSummary>, &ActionSummary)| {
            let path = read.path.as_deref();
            // A search yields a read of whatever it names that is not known to be a folder.
            if before.is_some_and(|before| before.on == On::Search && before.path == read.path) {
                return read.is_shown() && path.is_some_and(is_there);
            }
            read.is_shown() || read.output == Output::Captured && path.is_some_and(is_printed)
        };
        let pairs = [None].into_iter().chain(summaries.iter().map(Some)).zip(summaries);
        let reads = pairs.filter(|(_, summary)| summary.on == On::Read && !summary.is_stored);
        let paths = reads.filter(is_shown).map(|(_, read)| read.path.clone());
        paths.map(|path| path.unwrap_or_else(|| format!("{HOLE}/{HOLE}"))).collect()
    }

    pub(super) fn ask_sources(&self, fact: Fact) -> Option<Value<'s>> {
        let (sources, subject) = (self.sources, self.afresh());
        let testimony = sources.iter().find_map(|it| it.value_of(fact, &FactQuery(&subject)))?;
        Some(match testimony {
            FactValue::Unknown => Value::Unknown,
            FactValue::Bool(value) => Value::Bool(value),
            FactValue::Number(number) => Value::Number(number),
            FactValue::Texts(texts) => Value::many(texts),
        })
    }
}
