//! A bill as one HTML page.

use jiff::ToSpan;
use jiff::civil::Date;
use maud::{Markup, html};
use tg_measure::cost::Amount;

use super::{GROUPS, MANY, View, percent, sum};
use crate::render::page::charts::{Column, columns};
use crate::render::page::figures::{dollars, grouped, rounded};
use crate::render::page::parts::{Tile, bar, legend, section, tiles};
use crate::render::page::{Page, Tone};

/// Past this many days, a column stands for several.
const MAX_COLUMNS: usize = 92;
/// A chart counts dollars in these parts.
const PARTS_OF_A_DOLLAR: f64 = 1e4;

/// The page for `view`, which covers `scope`.
pub fn of<'p>(view: &View, scope: &'p str) -> Page<'p> {
    let top = view.top.unwrap_or(MANY);
    let body = html! {
        @if view.bill.requests == 0 {
            (view.summary().html())
        } @else {
            (headlines(view))
            (whole(view))
            (view.advice(usize::MAX).html())
            (over_time(view).unwrap_or_default())
            @for section in view.causes(top, true).into_iter().chain(view.tables(top, true)) { (section.html()) }
            (view.summary().html())
        }
        (view.gaps().html())
    };
    Page { title: "What your agents cost", subtitle: scope, style: "", body }
}

fn headlines(view: &View) -> Markup {
    let (bill, totals, (saving, share)) = (view.bill, view.bill.totals, view.saving());
    let cached = totals.cache_read as f64 / totals.prompt().max(1) as f64;
    let tile = |label, value, detail, tone| Tile { label, value, detail, tone };
    let basis = bill.cost.map_or("no price is known".to_owned(), |_| "at list prices".to_owned());
    tiles(&[
        tile("The bill", view.figure(bill.cost, totals.total()), basis, Tone::Plain),
        tile("Could be saved", saving, format!("{share} of the bill, estimated"), Tone::Good),
        tile(
            "Input tokens",
            rounded(totals.prompt()),
            format!("{} read from the cache", percent(cached)),
            Tone::Plain,
        ),
        tile(
            "Output tokens",
            rounded(totals.output),
            format!("in {} requests", grouped(bill.requests)),
            Tone::Plain,
        ),
    ])
}

/// The five parts, in one bar.
fn whole(view: &View) -> Markup {
    let parts = GROUPS.map(|(group, title, tone)| {
        let amount = sum(view.bill.causes.iter().filter(|cause| cause.group == group));
        (
            tone,
            view.steps(amount),
            format!("{title} {}", percent(amount.share_of(view.bill.amount()))),
        )
    });
    let body = html! {
        div.tall { (bar(&parts.each_ref().map(|it| (it.0, it.1)), view.steps(view.bill.amount()))) }
        (legend(&parts.each_ref().map(|it| (it.0, it.2.as_str()))))
    };
    section(
        "Where it went",
        "Each token is counted in every request that carried it. These colours hold for the whole page.",
        body,
    )
}

fn over_time(view: &View) -> Option<Markup> {
    let days = view.bill.days.iter().filter_map(|row| Some((row.name.parse::<Date>().ok()?, row)));
    let days = Vec::from_iter(days);
    let [(first, _), .., (last, _)] = *days.as_slice() else { return None };
    let after_first = |day: Date| (day - first).get_days().unsigned_abs() as usize;
    let length = (after_first(last) + 1).div_ceil(MAX_COLUMNS);
    let is_priced = view.bill.amount().cost > 0.0;
    let height = |amount: Amount| if is_priced { amount.cost * PARTS_OF_A_DOLLAR } else { amount.tokens } as u64;
    let column = |(index, start): (usize, Date)| {
        let within = days.iter().filter(|(day, _)| after_first(*day) / length == index);
        let part =
            |group| within.clone().filter_map(|(_, row)| row.causes.get(&group).copied()).sum();
        let parts = GROUPS.map(|(group, title, tone)| (tone, title, height(part(group))));
        Column { label: start.strftime("%b %-d").to_string(), parts: parts.into() }
    };
    let all = first.series((length as i64).days()).take_while(|day| *day <= last).enumerate();
    let figure = |height: u64| match is_priced {
        true => dollars(height as f64 / PARTS_OF_A_DOLLAR).trim_end_matches(".00").to_owned(),
        false => rounded(height),
    };
    let lead = if length == 1 {
        "Per day, in UTC.".to_owned()
    } else {
        format!("Per {length} days, in UTC.")
    };
    let chart = columns("The bill over time", &Vec::from_iter(all.map(column)), &figure);
    let key = legend(&GROUPS.map(|(_, title, tone)| (tone, title)));
    Some(section("Over time", &lead, html! { (chart) (key) }))
}
