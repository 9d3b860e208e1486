//! The shorter forms of a result that `with.omit` can ask for. None is made before a rule needs it.

use std::ops::Range;

use tg_judge::ActionSummary;
use tg_policy::{Omit, On, Policy, Via};
use tg_trim::{Gaps, grouped};

use super::Session;
use super::seen::Comparison;

/// The lines that stay at each side of a gap, by which the agent finds the rest.
const ANCHOR_LINES: usize = 2;

/// A result less what it repeats.
pub(super) struct Shorter {
    pub(super) text: String,
    /// The repeated lines that it lacks.
    pub(super) repeats: Vec<Range<usize>>,
    /// How much higher a harness that numbers the lines has to start.
    pub(super) skipped: u64,
}

impl Session<'_> {
    /// The result without what `omit` stands for.
    pub(super) fn without(
        &self,
        omit: Omit,
        summaries: &[ActionSummary],
        policy: &Policy,
    ) -> Option<&Shorter> {
        let make = || {
            // A script may parse what it gets, and a harness may fail it over a replacement.
            let text = self.call.text.as_deref().filter(|_| !self.event.host.feeds_a_script())?;
            let only = |text| Shorter { text, repeats: Vec::new(), skipped: 0 };
            Some(match omit {
                Omit::Seen => match self.beside_reads(summaries, policy)? {
                    reads if reads.is_whole() => {
                        Shorter { repeats: reads.runs().to_vec(), ..only(String::new()) }
                    }
                    reads if is_read_tool(summaries) => self.without_ends(text, reads),
                    reads => without_runs(text, reads),
                },
                Omit::Rerun => without_runs(text, self.beside_last_run(policy)?),
                Omit::Paths if shows_bare_text(summaries) => return None,
                Omit::Paths => {
                    only(grouped(text, self.call.project.as_ref().unwrap_or(&self.call.cwd)))
                }
            })
        };
        self.shorter.get(omit as usize)?.get_or_init(make).as_ref()
    }

    /// A read tool numbers the lines that it is given, so none may follow a gap, unless the gap is
    /// at the start and the tool can be told where to count from.
    fn without_ends(&self, text: &str, reads: &Comparison) -> Shorter {
        let gaps = reads.runs().iter().filter_map(|run| match run {
            _ if run.end == reads.lines.len() => Some(run.start + ANCHOR_LINES..run.end),
            _ if run.start == 0 && self.event.host.renumbers() => {
                Some(0..run.end.saturating_sub(ANCHOR_LINES))
            }
            _ => None,
        });
        let gaps = Gaps::new(text, gaps);
        // The mark takes the place of the gap's last line.
        let skipped = gaps.ranges().first().filter(|gap| gap.start == 0).map(|gap| gap.end - 1);
        Shorter { skipped: skipped.unwrap_or(0) as u64, ..Shorter::of(&gaps) }
    }
}

impl Shorter {
    fn of(gaps: &Gaps<'_>) -> Self {
        Self { text: gaps.render(), repeats: gaps.ranges().to_vec(), skipped: 0 }
    }
}

fn without_runs(text: &str, comparison: &Comparison) -> Shorter {
    let inside =
        |run: &Range<usize>| run.start + ANCHOR_LINES..run.end.saturating_sub(ANCHOR_LINES);
    Shorter::of(&Gaps::new(text, comparison.runs().iter().map(inside)))
}

/// Whether a harness's own tool shows a file.
pub(super) fn is_read_tool(summaries: &[ActionSummary]) -> bool {
    let does = |on| summaries.iter().any(|summary| summary.on == on);
    does(On::Read) && !does(On::Search) && summaries.iter().all(|it| it.via == Via::Tool)
}

/// Whether lines of a file come with no path before them, so that what looks like one is their text.
fn shows_bare_text(summaries: &[ActionSummary]) -> bool {
    let paths = |on| summaries.iter().filter(move |it| it.on == on);
    let searched = Vec::from_iter(paths(On::Search).map(|search| search.path.as_deref()));
    let is_one_file = matches!(searched[..], [Some(path)] if std::path::Path::new(path).is_file());
    is_one_file
        || paths(On::Read).any(|read| read.is_shown() && !searched.contains(&read.path.as_deref()))
}
