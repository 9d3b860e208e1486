//! Acts on the `mask` and `trim` rules that matched a result.

use tg_judge::{ActionSummary, Call, Evaluation, Finding};
use tg_policy::compile::{quantity, reference};
use tg_policy::{Decision, EventKind, On, Policy, Via};
use tg_session::{SeenRange, saved};
use tg_trim::{Profiles, excerpt};

use super::facts::sight;
use super::{Session, names, quietly};
use crate::protocol::replace::{Replacement, ResultFields};

/// The lists of patterns for the lines that name a file: in any result, and in that of a search.
const DIFF_NAMES: &str = "diff_file_lines";
const SEARCH_NAMES: &str = "search_file_lines";

/// A result, as the model will receive it.
#[derive(Default)]
pub struct Shaped {
    pub replacement: Option<Replacement>,
    pub(super) tokens: u64,
    /// The rule that shortened it, and the tokens that it had.
    pub(super) trimmed: Option<(String, u64)>,
    pub(super) masked: Option<String>,
    pub(super) sight: Option<SeenRange>,
}

/// How to cut one result.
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

impl Session<'_> {
    /// What becomes of the result in `call`, whose text is taken: it may be too large to hold twice.
    pub fn shape(
        &self,
        call: &mut Call,
        evaluation: &Evaluation,
        slots: &ResultFields<'_>,
    ) -> Shaped {
        if call.event != EventKind::Result {
            return Shaped::default();
        }
        // What the harness cuts short has not been seen, so no pointer may lead to it.
        let sight =
            quietly(|| sight(call, &evaluation.summaries)).filter(|_| slots.shown_bytes.is_none());
        let (policy, mut text) = (&*evaluation.policy, call.text.take().unwrap_or_default());
        let shown = slots.shown_bytes.map_or(text.len(), |most| text.floor_char_boundary(most));
        let tokens = tg_tokens::estimate(text.get(..shown).unwrap_or(&text));
        let mut shaped = Shaped { tokens, sight, ..Shaped::default() };
        let effects = evaluation.verdict.effects.iter().filter(|_| call.outcome.is_replaceable);
        let mask = effects.clone().find(|effect| effect.decision == Decision::Mask);
        let trims = effects.filter(|effect| effect.decision == Decision::Trim);
        let trim = trims.map(|trim| (keep(trim, policy), trim)).min_by_key(|(keep, _)| *keep);
        shaped.masked = mask.map(|mask| mask.rule.clone());
        let shows_a_file =
            evaluation.summaries.iter().any(|summary| summary.on == On::Read && summary.is_shown());
        let hide = |text: &str, into: &mut String| policy.mask_into(text, shows_a_file, into);

        if let Some((keep, rule)) = trim {
            if mask.is_some() && keep > 0 {
                text = slots.masked(text, &hide).into();
            }
            let most_bytes = self.occasion.row.replace.as_ref().and_then(|it| it.max_bytes);
            let plan = Plan {
                rule,
                keep,
                shown: slots.shown_bytes,
                most_bytes,
                summaries: &evaluation.summaries,
                policy,
            };
            if let Some(short) = quietly(|| self.cut(call, &text, &plan)) {
                shaped.trimmed = Some((rule.rule.clone(), shaped.tokens));
                shaped.tokens = tg_tokens::estimate(&short);
                shaped.sight =
                    sight.filter(|_| keep == 0).map(|it| SeenRange { pointed: true, ..it });
                shaped.replacement = Some(slots.replaced_by(short));
                return shaped;
            }
        }
        drop(text);
        shaped.replacement = mask.map(|_| slots.each_masked(&hide));
        shaped
    }

    /// An excerpt and the message, if that is no longer than what the harness would show and the
    /// whole could be saved.
    fn cut(&self, call: &Call, text: &str, plan: &Plan<'_>) -> Option<String> {
        if plan.keep == 0 {
            return Some(plan.rule.message()).filter(|message| plan.fits(message, text));
        }
        let path = self.saved_at(call)?;
        plan.shorten(text).filter(|_| saved::write(path, text).is_ok())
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
        let by_tool =
            !self.summaries.is_empty() && self.summaries.iter().all(|it| it.via == Via::Tool);
        let message = self.rule.message();
        // Where the harness has a bound, the message must fit in it too.
        let bounds = [self.shown, self.most_bytes.map(|most| chars_within(text, most as usize))];
        let room = bounds
            .into_iter()
            .flatten()
            .map(|it| it.saturating_sub(message.len()))
            .fold(self.keep, usize::min);
        let short = if by_tool && does(On::Read) && !does(On::Search) {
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
        };
        Some(short).filter(|short| self.fits(short, text))
    }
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
