//! Acts on the `mask` and `trim` rules that matched a result.

use std::borrow::Cow;
use std::ops::Range;

use tg_judge::{ActionSummary, Evaluation, Finding, Verdict};
use tg_policy::compile::{quantity, reference};
use tg_policy::{Decision, EventKind, Omit, On, Policy, Via};
use tg_session::{Sight, saved};
use tg_trim::{Profiles, excerpt};

use super::omissions::is_read_tool;
use super::seen::Comparison;
use super::{Session, names, quietly};
use crate::outcome::Effect;

/// The lists of patterns for the lines that name a file: in any result, and in that of a search.
const DIFF_NAMES: &str = "diff_file_lines";
const SEARCH_NAMES: &str = "search_file_lines";

/// What the ledger keeps of a result, as the model will receive it.
#[derive(Default)]
pub struct Delivered {
    pub(super) tokens: u64,
    /// The rule that shortened it, and the tokens that it had.
    pub(super) trimmed: Option<(String, u64)>,
    pub(super) masked: Option<String>,
    pub(super) sight: Option<Sight>,
    /// Whether the agent has come back for lines that were left out.
    pub(super) is_insisted_on: bool,
}

/// How to shorten one result.
struct Plan<'p> {
    rule: &'p Finding,
    /// How many characters stay.
    keep: usize,
    /// The bytes that the harness would show, if that is only the result's start.
    shown: Option<usize>,
    /// The longest replacement that the harness passes on whole.
    most_bytes: Option<u32>,
    summaries: &'p [ActionSummary],
    policy: &'p Policy,
}

/// What one `trim` rule makes of a result.
struct Trimmed<'t> {
    rule: &'t Finding,
    text: String,
    /// The repeated lines that it lacks, or `None` if it lacks what the agent has never had.
    repeats: Option<&'t [Range<usize>]>,
    skipped: u64,
    needs_copy: bool,
}

impl Session<'_> {
    /// What replaces the event's result, if a rule masks or trims it.
    pub fn mask_and_trim(
        &self,
        evaluation: &Evaluation,
        verdict: &Verdict,
    ) -> (Option<Effect>, Delivered) {
        if self.call.event != EventKind::Result {
            return (None, Delivered::default());
        }
        let (policy, summaries) = (&*evaluation.policy, evaluation.summaries.as_slice());
        let (text, shown) =
            (self.call.text.as_deref().unwrap_or_default(), self.event.can.shown_bytes);
        let start = shown.and_then(|most| text.get(..text.floor_char_boundary(most)));
        let tokens = tg_tokens::estimate(start.unwrap_or(text));
        let effects = verdict.effects.iter().filter(|_| self.call.outcome.is_replaceable);
        let mask = effects.clone().find(|effect| effect.decision == Decision::Mask);
        let shows_a_file =
            summaries.iter().any(|action| action.on == On::Read && action.is_shown());
        let has_strays = self.call.outcome.is_replaceable && shows_saved_results(text, summaries);
        let is_changed = mask.is_some() || has_strays;
        let masked = |text: &str| {
            let own = has_strays.then(|| saved::without_hits(text)).flatten();
            let (text, mut masked) = (own.as_deref().unwrap_or(text), String::new());
            match mask {
                Some(_) => policy.mask_into(text, shows_a_file, &mut masked),
                None => masked.push_str(text),
            }
            masked
        };

        // What `omit` leaves was made from the text as it came, with any secrets.
        let trims = effects.filter(|effect| effect.decision == Decision::Trim);
        let trims = Vec::from_iter(trims.filter(|trim| trim.with.omit.is_none() || !is_changed));
        let trimmed = quietly(|| {
            trims.first()?;
            let text = if is_changed { masked(text).into() } else { Cow::Borrowed(text) };
            let most_bytes = self.event.host.max_replacement_bytes();
            let plan = |rule| Plan {
                rule,
                keep: keep(rule, policy),
                shown,
                most_bytes,
                summaries,
                policy,
            };
            let all = trims.iter().copied().filter_map(|rule| self.trim(&text, &plan(rule)));
            let best = all.min_by_key(|trimmed| trimmed.text.len())?;
            if best.needs_copy {
                saved::write(self.saved_at()?, &text).ok()?;
            }
            Some(best)
        });

        // What is masked, or cut short by the harness, has not been seen.
        let repeats = match &trimmed {
            Some(trimmed) => trimmed.repeats,
            None => shown.is_none().then_some(&[][..]),
        };
        let repeats = repeats.filter(|_| !is_changed);
        let left = trimmed.as_ref().map_or(tokens, |it| tg_tokens::estimate(&it.text));
        let pointed = repeats.is_some_and(|gaps| !gaps.is_empty());
        let is_remembered = quietly(|| self.remember(repeats, left)).is_some();
        let delivered = Delivered {
            tokens: left,
            trimmed: trimmed.as_ref().map(|trimmed| (trimmed.rule.rule.clone(), tokens)),
            masked: mask.map(|mask| mask.rule.clone()),
            sight: (is_remembered || pointed).then_some(Sight { pointed }),
            is_insisted_on: self.compared_reads().is_some_and(Comparison::insists),
        };
        let replacement = match (trimmed, self.event.parts.as_slice()) {
            (Some(Trimmed { text, skipped: 0, .. }), _) => Effect::ReplaceResult(text),
            (Some(Trimmed { text, skipped, .. }), _) => Effect::ReplaceLines(text, skipped),
            _ if !is_changed => return (None, delivered),
            (None, []) => Effect::ReplaceResult(masked(text)),
            (None, parts) => Effect::ReplaceParts(parts.iter().copied().map(masked).collect()),
        };
        (Some(replacement), delivered)
    }

    /// The short form, if it is no longer than what the harness would show.
    fn trim<'t>(&'t self, text: &str, plan: &Plan<'t>) -> Option<Trimmed<'t>> {
        let (rule, message) = (plan.rule, plan.rule.message());
        let cut = |text| Trimmed { rule, text, repeats: None, skipped: 0, needs_copy: true };
        let trimmed = match (rule.with.omit, plan.keep) {
            (Some(omit), _) => {
                let shorter = self.without(omit, plan.summaries, plan.policy)?;
                let is_open = !shorter.text.is_empty() && !shorter.text.ends_with('\n');
                Trimmed {
                    repeats: Some(&shorter.repeats),
                    skipped: shorter.skipped,
                    // A file can be read again, and shorter paths lack nothing.
                    needs_copy: omit == Omit::Rerun
                        || self.saved_at.get().into_iter().flatten().any(|it| message.contains(it)),
                    ..cut(
                        [shorter.text.as_str(), if is_open { "\n" } else { "" }, &message].concat()
                    )
                }
            }
            (None, 0) => {
                let repeats =
                    self.compared_reads().filter(|it| it.is_whole()).map(Comparison::runs);
                Trimmed { repeats, needs_copy: repeats.is_none(), ..cut(message) }
            }
            (None, _) => cut(plan.shorten(text)?),
        };
        plan.fits(&trimmed.text, text).then_some(trimmed)
    }
}

impl Plan<'_> {
    fn fits(&self, short: &str, text: &str) -> bool {
        short.len() < text.len()
            && self.shown.is_none_or(|shown| short.chars().count() <= shown)
            && self.most_bytes.is_none_or(|most| short.len() <= most as usize)
    }

    fn shorten(&self, text: &str) -> Option<String> {
        let does = |on| self.summaries.iter().any(|summary| summary.on == on);
        let by_tool = !self.summaries.is_empty()
            && self.summaries.iter().all(|action| action.via == Via::Tool);
        let message = self.rule.message();
        // Where the harness has a bound, the message must fit in it too.
        let bounds = [self.shown, self.most_bytes.map(|most| chars_within(text, most as usize))];
        let room = bounds
            .into_iter()
            .flatten()
            .map(|bound| bound.saturating_sub(message.len()))
            .fold(self.keep, usize::min);
        Some(if is_read_tool(self.summaries) {
            // Such a tool numbers the lines that it is given, so none may follow a gap.
            let start = text.get(..text.floor_char_boundary(room))?;
            format!("{}\n{message}", start.rsplit_once('\n').map_or(start, |(lines, _)| lines))
        } else {
            let mut patterns = self.policy.list(DIFF_NAMES);
            if does(On::Search) {
                patterns.extend(self.policy.list(SEARCH_NAMES));
            }
            let all = names::find(text, &patterns);
            // However many names there are, a little of the text shows what they are names of.
            let room = room.saturating_sub(names::listed(&all).len()).max(room / 4);
            // In a listing or search hits, the word "error" is no error.
            let kept = excerpt(text, room, !by_tool, &Profiles::of(self.policy));
            let named = names::find(&kept, &patterns);
            format!("{}\n{}{message}", kept.trim_end(), names::listed(all.difference(&named)))
        })
    }
}

/// Whether a search or a listing has run into saved results that it did not ask for. Some programs,
/// such as `grep -r`, do not skip what git ignores.
fn shows_saved_results(text: &str, summaries: &[ActionSummary]) -> bool {
    summaries.iter().any(|action| matches!(action.on, On::Search | On::List))
        && !summaries.iter().filter_map(|action| action.path.as_deref()).any(saved::holds)
        && saved::without_hits(text).is_some()
}

/// How many characters like those at the start of `text` take `bytes`.
fn chars_within(text: &str, bytes: usize) -> usize {
    text.char_indices().take_while(|(at, _)| *at < bytes).count()
}

fn keep(trim: &Finding, policy: &Policy) -> usize {
    let named = |text: &str| reference(text).map_or_else(|| quantity(text), |it| policy.limit(it));
    let number = trim
        .with
        .keep
        .as_ref()
        .and_then(|keep| keep.0.as_f64().or_else(|| named(keep.0.as_str()?)));
    number.unwrap_or(0.0) as usize
}
