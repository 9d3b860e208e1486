//! The few changes that would have saved most. No token is saved by two of them.

use itertools::Itertools;
use serde::Serialize;
use tg_base::text::grouped;

use super::ledger::{Account, Terms};
use super::prices::Amount;
use super::what_if::HABITS;
use super::words::Kind;
use crate::context::layout::{How, Lever};

/// A sentence names this many things. The command has them all.
const NAMES_SHOWN: usize = 5;

/// One change, for one harness.
#[derive(Serialize)]
pub struct Advice {
    pub id: Lever,
    pub harness: String,
    /// That harness's name for people.
    #[serde(skip)]
    pub title: String,
    /// What to do, and why.
    pub message: String,
    /// Where to do it.
    pub place: String,
    /// The exact command or setting.
    pub command: String,
    /// The tokens that would not have been billed.
    pub tokens: u64,
    /// In US dollars, if a model of this harness has a price.
    pub cost: Option<f64>,
    /// Of the whole bill.
    pub share: f64,
}

/// The changes for all `accounts`, whose bill is `whole`, the largest first.
pub(super) fn of(accounts: &[Account], whole: Amount, terms: &Terms) -> Vec<Advice> {
    let mut all = Vec::new();
    for account in accounts {
        let start = (Lever::SmallerStart, account.long_start, Vec::new());
        let found = habits(account, whole, terms).into_iter().chain(fixed(account, terms));
        for (lever, amount, names) in found.chain([start]) {
            if is_worthwhile(account, amount, whole, terms) {
                all.extend(worded(account, (lever, amount, &names), whole, terms));
            }
        }
    }
    all.sort_by(|left, right| {
        right.share.total_cmp(&left.share).then(right.tokens.cmp(&left.tokens))
    });
    all.truncate(terms.settings.cost_advice_count as usize);
    all
}

/// A lever, what it saves, and the things that it is about.
type Found<'a> = (Lever, Amount, Vec<&'a str>);

fn is_worthwhile(account: &Account, amount: Amount, whole: Amount, terms: &Terms) -> bool {
    let whole =
        Amount { cost: if account.all.amount().cost > 0.0 { whole.cost } else { 0.0 }, ..whole };
    let share = amount.share_of(whole);
    share > 0.0 && 100.0 * share >= terms.settings.cost_advice_percent
}

/// The habit that saves most, then the one that adds most to that, and so on.
fn habits<'a>(account: &Account, whole: Amount, terms: &Terms) -> Vec<Found<'a>> {
    let saved = |combination: usize| account.saved.get(combination).copied().unwrap_or_default();
    let (mut chosen, mut found) = (0, Vec::new());
    loop {
        let open = HABITS.into_iter().zip([1, 2, 4]);
        let open = open.filter(|(lever, _)| account.layout.advice.contains_key(lever));
        let gains = open.map(|(lever, bit)| (lever, bit, saved(chosen | bit) - saved(chosen)));
        let share = |gain: Amount| gain.share_of(account.all.amount());
        let best = gains.max_by(|left, right| share(left.2).total_cmp(&share(right.2)));
        let Some((lever, bit, gain)) = best.filter(|it| is_worthwhile(account, it.2, whole, terms))
        else {
            return found;
        };
        chosen |= bit;
        found.push((lever, gain, Vec::new()));
    }
}

/// The changes to the fixed start, which no habit drops.
fn fixed<'a>(account: &'a Account, terms: &Terms) -> [Found<'a>; 3] {
    let levers = [
        (Lever::UnusedServers, Kind::Server),
        (Lever::UnusedSkills, Kind::Skill),
        (Lever::ShorterMemory, Kind::Memory),
    ];
    levers.map(|(lever, wanted)| {
        let excluded = account.layout.advice.get(&lever).and_then(|how| how.not_with);
        // The name goes into a command or a setting as it is.
        let is_plain =
            |it: char| (it.is_alphanumeric() || "_-.:".contains(it)) && Some(it) != excluded;
        let causes = account.causes.iter().filter(|((kind, _), _)| *kind == wanted);
        let spared = causes.filter_map(|((kind, name), tally)| {
            let share = match account.was_used(*kind, name) {
                None => 1.0 - terms.settings.cost_memory_file_tokens / tally.size,
                Some(was_used) => {
                    f64::from(!was_used && name.chars().all(is_plain) && !name.starts_with('-'))
                }
            };
            (share > 0.0).then(|| (name.as_str(), tally.amount * share))
        });
        let spared = Vec::from_iter(
            spared.sorted_by(|left, right| right.1.tokens.total_cmp(&left.1.tokens)),
        );
        (lever, spared.iter().map(|it| it.1).sum(), spared.iter().map(|it| it.0).collect())
    })
}

fn worded(
    account: &Account,
    (lever, amount, names): (Lever, Amount, &[&str]),
    whole: Amount,
    terms: &Terms,
) -> Option<Advice> {
    let How { place, change, each, between, add, per, .. } = account.layout.advice.get(&lever)?;
    let tokens = match lever {
        Lever::CompactBeforePause => terms.settings.cost_pause_context_tokens,
        Lever::ShorterMemory => terms.settings.cost_memory_file_tokens,
        Lever::SmallerStart => terms.settings.cost_start_tokens,
        _ => terms.settings.cost_compact_tokens,
    };
    let value = ((tokens + add) / per.unwrap_or(1.0) * 100.0).round() / 100.0;
    let each = names
        .iter()
        .map(|name| each.replace("{name}", name))
        .join(between.as_deref().unwrap_or("\n"));
    let more = names
        .len()
        .checked_sub(NAMES_SHOWN)
        .filter(|more| *more > 0)
        .map(|it| format!(" and {it} more"));
    let named = names.iter().take(NAMES_SHOWN).join(", ") + &more.unwrap_or_default();
    let message = terms.words.advice.get(&lever)?.replace("{tokens}", &grouped(tokens as u64));
    Some(Advice {
        id: lever,
        harness: account.layout.name.clone(),
        title: account.layout.title.clone(),
        message: message.replace("{names}", &named),
        place: place.clone(),
        command: change.replace("{value}", &value.to_string()).replace("{each}", &each),
        tokens: amount.tokens.round() as u64,
        cost: account.all.cost.map(|_| amount.cost),
        share: amount.share_of(whole),
    })
}
