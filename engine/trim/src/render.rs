//! An analysis to a few lines that fit a budget of tokens.
//!
//! Lines are offered in the order of their worth and printed in the order in which they read.

use std::collections::{HashSet, VecDeque};

use serde::Serialize;
use tg_tokens::estimate;

use crate::input::{clipped, clipped_around};
use crate::novelty::Vocabulary;
use crate::source::{self, Setting, Source};
use crate::{Analysis, Budget, Failure, RunStatus};

/// By how many tokens the room is cut, at most, for a text that comes out over its budget.
const MAX_SHORTFALL: u64 = 8;
/// How many error lines of an unknown format are shown, the first included.
const ERROR_LINES: usize = 5;
/// The characters that the lines which must be shown are cut to, until they fit.
const WIDTHS: [usize; 6] = [300, 200, 140, 100, 70, 40];
const SOURCE_WIDTH: usize = 120;
const OTHER_WIDTH: usize = 90;
/// How many details are worth more than the other failures.
const FIRST_DETAILS: usize = 4;

/// A distilled log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Distilled {
    /// Its lines, the footer included, without a final line end.
    pub text: String,
    /// About how many tokens the log has.
    pub tokens_before: u64,
    /// About how many `text` has.
    pub tokens_after: u64,
}

impl Distilled {
    /// The percentage of tokens that was saved.
    pub fn reduction(&self) -> f64 {
        let saved = self.tokens_before.saturating_sub(self.tokens_after);
        100.0 * saved as f64 / self.tokens_before.max(1) as f64
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Error,
    Values,
    Details,
    Place,
    Source,
    Callers,
    Others,
    Summary,
}

struct Page {
    lines: Vec<((Part, u64), String)>,
    room: u64,
}

fn cost(line: &str) -> u64 {
    estimate(line) + 1
}

impl Page {
    fn put(&mut self, part: Part, order: u64, line: String) {
        self.room = self.room.saturating_sub(cost(&line));
        self.lines.push(((part, order), line));
    }

    fn offer(&mut self, part: Part, order: u64, line: String) -> bool {
        let fits = cost(&line) <= self.room;
        if fits {
            self.put(part, order, line);
        }
        fits
    }

    /// Puts lines that must be shown, cut to leave `spare` tokens if that can be done. The
    /// error is cut around its `focus`.
    fn insist(&mut self, lines: &[(Part, String)], focus: usize, spare: u64) {
        let cut = |(part, line): &(Part, String), width| {
            clipped_around(line, if *part == Part::Error { focus } else { 0 }, width)
        };
        let total = |width| lines.iter().map(|line| cost(&cut(line, width))).sum::<u64>();
        let width = WIDTHS.into_iter().find(|width| total(*width) + spare <= self.room);
        for line in lines {
            self.put(line.0, 0, cut(line, width.or(WIDTHS.last().copied()).unwrap_or_default()));
        }
    }

    fn text(mut self) -> String {
        self.lines.sort_by_key(|(order, _)| *order);
        self.lines.into_iter().map(|(_, line)| line).collect::<Vec<_>>().join("\n")
    }
}

impl Analysis {
    /// The log within `budget`. The first error, its test and its place are shown at any budget.
    pub fn render(&self, budget: &Budget, setting: &Setting<'_, '_>) -> Distilled {
        let more = setting.more.map(|more| format!("; more: {more}")).unwrap_or_default();
        let footer = |after: u64| format!("[{} → {after} tokens{more}]", self.tokens);
        let tokens = budget.tokens_for(self.count);
        let frame = self.lead().and_then(|lead| lead.frames.first());
        let source = frame.and_then(|frame| source::around(frame, budget.context(), setting));
        let within = |room| {
            let body = self.body(room, budget.distill_max_failures.0, source.as_ref());
            let whole =
                |after| format!("{body}\n{}", footer(after)).trim_start_matches('\n').to_owned();
            let tokens_after = estimate(whole(estimate(whole(tokens))));
            Distilled { text: whole(tokens_after), tokens_before: self.tokens, tokens_after }
        };
        // Lines are weighed one by one, and may weigh a little more together.
        let room = tokens.saturating_sub(cost(&footer(tokens)));
        let mut tries = (0..MAX_SHORTFALL).map(|less| within(room.saturating_sub(less)));
        tries.find(|it| it.tokens_after <= tokens).unwrap_or_else(|| within(room))
    }

    pub(crate) fn body(&self, room: u64, max_others: usize, source: Option<&Source>) -> String {
        let mut page = Page { lines: Vec::new(), room };
        match self.lead().filter(|_| self.outcome != RunStatus::Passed) {
            Some(lead) => self.fill(&mut page, lead, max_others, source),
            None => {
                // The earliest lines go first, and the summary never.
                let is_summary = |line: &String| line.trim() == self.summary;
                let mut lines: Vec<_> =
                    self.tail.iter().map(|line| (Part::Error, line.clone())).collect();
                let told = self.tail.iter().rposition(is_summary);
                if told.is_none() && !self.summary.is_empty() {
                    lines.push((Part::Summary, self.summary.clone()));
                }
                page.insist(&lines, 0, 0);
                let mut kept = told.unwrap_or(lines.len().saturating_sub(1));
                let total =
                    |page: &Page| page.lines.iter().map(|(_, line)| cost(line)).sum::<u64>();
                while page.lines.len() > 1 && total(&page) > room {
                    page.lines.remove(usize::from(kept == 0));
                    kept = kept.saturating_sub(1);
                }
            }
        }
        page.text()
    }

    fn fill(&self, page: &mut Page, lead: &Failure, max_others: usize, source: Option<&Source>) {
        let noun = if self.recognised { "more" } else { "more error lines" };
        let rest = |count: u64| format!("… and {count} {noun}");
        let reserved = if self.count > 1 { cost(&rest(self.count)) } else { 0 };
        page.room = page.room.saturating_sub(reserved);
        let differing = lead.details.iter().take(lead.differences);
        let differing = differing.map(|line| cost(&clipped(line, SOURCE_WIDTH)) + 1);
        let spare = differing.sum::<u64>().clamp(page.room / 5, page.room / 2);
        page.insist(&essentials(lead, self.recognised, source), lead.focus, spare);

        let mut quote = Quote::new(lead, source);
        let mut details = (0..).zip(&lead.details).map(|(order, it)| (order, format!("  {it}")));
        let mut add_details = |page: &mut Page, count| {
            let mut some = details.by_ref().take(count);
            some.all(|(order, line)| page.offer(Part::Details, order, clipped(&line, SOURCE_WIDTH)))
        };
        let has_differences = add_details(page, lead.differences);
        quote.widen(page);
        if !self.summary.is_empty() {
            page.offer(Part::Summary, 0, squeezed(&self.summary));
        }
        let has_all_so_far =
            has_differences && add_details(page, FIRST_DETAILS.saturating_sub(lead.differences));
        let limit = if self.recognised { max_others } else { ERROR_LINES - 1 };
        let listed = self.list_others(page, lead, limit);
        page.room += reserved;
        if self.count > listed + 1 {
            page.put(Part::Others, u64::MAX, rest(self.count - listed - 1));
        }
        quote.widen(page);
        let callers: Vec<_> = lead.frames.iter().skip(1).take(2).map(ToString::to_string).collect();
        if !callers.is_empty() {
            page.offer(Part::Callers, 0, format!("from {}", callers.join(", ")));
        }
        if has_all_so_far {
            add_details(page, usize::MAX);
        }
        while quote.widen(page) {}
    }

    /// Each kind of error gets a line before any gets a second. Returns how many were listed.
    fn list_others(&self, page: &mut Page, lead: &Failure, limit: usize) -> u64 {
        let mut vocabulary = Vocabulary::default();
        vocabulary.novelty(lead.error().as_bytes());
        let mut names = HashSet::from([&lead.name]);
        let others = self.failures.iter().filter(|it| it.number != lead.number);
        let mut ranked: Vec<_> = others
            .map(|it| {
                let is_new = usize::from(names.insert(&it.name));
                (vocabulary.novelty(it.error().as_bytes()) + is_new, it)
            })
            .collect();
        ranked.sort_by_key(|(novelty, _)| std::cmp::Reverse(*novelty));
        ranked.truncate(limit);
        let total =
            |width| ranked.iter().map(|(_, it)| cost(&one_line(it, lead, width))).sum::<u64>();
        let widths = [2 * OTHER_WIDTH, OTHER_WIDTH];
        let width =
            widths.into_iter().find(|it| total(*it) <= page.room).unwrap_or(OTHER_WIDTH * 2 / 3);
        let listed = ranked
            .iter()
            .filter(|(_, it)| page.offer(Part::Others, it.number, one_line(it, lead, width)));
        listed.count() as u64
    }
}

fn squeezed(line: &str) -> String {
    line.trim_matches(['=', ' ']).split_whitespace().collect::<Vec<_>>().join(" ")
}

fn essentials(lead: &Failure, is_report: bool, source: Option<&Source>) -> Vec<(Part, String)> {
    let is_bare = is_report && lead.name.is_empty() && lead.test.is_empty();
    let error = if is_bare { format!("error: {}", lead.message) } else { lead.error() };
    let mut lines = Vec::new();
    lines.extend((!lead.test.is_empty()).then(|| (Part::Error, format!("FAIL {}", lead.test))));
    lines.extend((!error.is_empty()).then(|| (Part::Error, error.clone())));
    let values = [("expected", &lead.expected), ("received", &lead.received)];
    let words = || error.split(|it: char| " <>,:".contains(it));
    let is_said = |value: &String| match value.len() {
        0 => true,
        1..4 => words().any(|word| word == value),
        _ => clipped(&error, OTHER_WIDTH).contains(value),
    };
    if !values.iter().all(|(_, value)| is_said(value)) {
        let given = values.into_iter().filter(|(_, value)| !value.is_empty());
        lines.extend(given.map(|(label, value)| (Part::Values, format!("  {label}: {value}"))));
    }
    if let Some(mut frame) = lead.frames.first().cloned() {
        frame.file = source.map_or(frame.file, |source| source.file.clone());
        lines.push((Part::Place, format!("at {frame}")));
    }
    lines
}

fn one_line(failure: &Failure, lead: &Failure, width: usize) -> String {
    let mut error = failure.error();
    if !failure.expected.is_empty() && !error.contains(&failure.expected) {
        error = format!("expected {}, received {}", failure.expected, failure.received);
    } else if error.is_empty() {
        error = failure.details.get(..failure.differences).unwrap_or_default().join(" ");
    } else if error == lead.error() && failure.details == lead.details {
        "the same".clone_into(&mut error);
    }
    let place = failure.frames.first().map(|frame| format!("({frame})")).unwrap_or_default();
    let test = clipped(&failure.test, width);
    let test = if test.is_empty() || error.is_empty() { test } else { format!("{test}:") };
    let error = clipped_around(&error, failure.focus, width);
    let parts = [format!("{}.", failure.number), test, error, place];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

/// The source lines that are still to be offered, by their distance from the failing one.
struct Quote(VecDeque<Vec<(u64, String)>>);

impl Quote {
    fn new(lead: &Failure, source: Option<&Source>) -> Self {
        let failing = lead.frames.first().and_then(|frame| frame.line).unwrap_or(0);
        let Some(source) = source.filter(|source| source.lines.iter().any(|it| it.0 == failing))
        else {
            let quoted = (0, format!("> {}", clipped(&lead.source, SOURCE_WIDTH)));
            return Self((!lead.source.is_empty()).then(|| vec![quoted]).into_iter().collect());
        };
        let mut lines: Vec<_> = source.lines.iter().filter(|it| !it.1.trim().is_empty()).collect();
        let indent = lines.iter().map(|(_, text)| text.len() - text.trim_start_matches(' ').len());
        let indent = indent.min().unwrap_or(0);
        lines.sort_by_key(|(number, _)| number.abs_diff(failing));
        let numbered = |(number, text): &&(u64, String)| {
            let text = clipped(text.get(indent..).unwrap_or(text).trim_end(), SOURCE_WIDTH);
            (*number, format!("{} {number}| {text}", if *number == failing { '>' } else { ' ' }))
        };
        let rings = lines.chunk_by(|a, b| a.0.abs_diff(failing) == b.0.abs_diff(failing));
        Self(rings.map(|ring| ring.iter().map(numbered).collect()).collect())
    }

    /// Offers the next nearest lines. A quotation has no holes, so it ends where one does not fit.
    fn widen(&mut self, page: &mut Page) -> bool {
        let Some(ring) = self.0.pop_front() else { return false };
        let fits = ring.into_iter().all(|(number, line)| page.offer(Part::Source, number, line));
        if !fits {
            self.0.clear();
        }
        fits
    }
}
