//! The page's two kinds of chart, as SVG.

use maud::{Markup, html};
use tg_measure::report::{Context, Counts, Decisions, Period, Point};

use super::{context_summary, period_length, period_start};
use crate::render::page::Tone;
use crate::render::page::charts::{Column, HEIGHT, Scale, columns, label_below, percent, pixels};
use crate::render::page::figures::rounded;

/// The colours of [`Counts::each`].
pub const TONES: [Tone; 4] = [Tone::Bad, Tone::Warn, Tone::Muted, Tone::Accent];

/// A stacked column for each period.
pub fn over_time(decisions: &Decisions) -> Markup {
    let column = |period: &Period| {
        let parts = TONES.into_iter().zip(Counts::NAMES).zip(period.counts.each());
        let parts = parts.map(|((tone, name), count)| (tone, name, count)).collect();
        Column { label: period_start(decisions, period), parts }
    };
    let description = format!("Decisions per {}", period_length(decisions));
    columns(&description, &Vec::from_iter(decisions.periods.iter().map(column)), &rounded)
}

/// The context call by call, and what it would have been without `tg`.
pub fn filling(context: &Context) -> Markup {
    let most =
        context.points.iter().map(|point| point.tokens.max(point.estimated_without_tg)).max();
    let most = most.unwrap_or(0).unsigned_abs();
    // A window far above the line would flatten it.
    let window = context.window.filter(|window| window / 3 <= most);
    let scale = Scale::up_to(most.max(window.unwrap_or(0)));
    let share = |call: u64| call as f64 / context.calls.max(1) as f64;
    let line = |height: fn(&Point) -> i64| {
        let placed = context.points.iter().map(|point| {
            let y = scale.y(height(point).unsigned_abs());
            format!("{:.2},{y:.1}", 100.0 * share(point.call))
        });
        Vec::from_iter(placed).join(" ")
    };
    let filled = line(|point| point.tokens);
    let marks = html! {
        svg viewBox={ "0 0 100 " (HEIGHT) } preserveAspectRatio="none" {
            polygon.area.accent points={ "0," (HEIGHT) " " (filled) " 100," (HEIGHT) } {}
            polyline.dashed.muted points=(line(|point| point.estimated_without_tg)) {}
            polyline.accent points=(filled) {}
        }
        @if let Some(y) = window.map(|window| pixels(scale.y(window))) {
            line.dashed.bad x2="100%" y1=(y) y2=(y) {}
        }
        @for x in context.compactions.iter().map(|call| percent(share(*call))) {
            line.other x1=(x) x2=(x) y2=(HEIGHT) {}
        }
        (label_below(0.0, "start", false, "start"))
        (label_below(1.0, "end", false, &format!("call {}", context.calls)))
    };
    scale.frame(&format!("Tokens in the context: {}", context_summary(context)), &rounded, marks)
}
