//! The page's two kinds of chart, as SVG.
//!
//! Positions across are percentages, so a chart takes any width while its text keeps its size.

use maud::{Markup, html};
use tg_measure::report::{Context, Counts, Decisions, Point};

use super::{context_summary, period_length, period_start};
use crate::render::page::Tone;
use crate::render::page::figures::rounded;

/// The colours of [`Counts::each`].
pub const TONES: [Tone; 4] = [Tone::Bad, Tone::Warn, Tone::Muted, Tone::Accent];
const HEIGHT: u32 = 160;
/// So that a few periods do not make slabs.
const MIN_COLUMNS: usize = 12;

/// The values that a chart's height stands for, in round steps.
struct Scale {
    step: u64,
    steps: u64,
}

impl Scale {
    fn up_to(most: u64) -> Self {
        let mut round = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
        let step = round.find(|step| most.div_ceil(*step) <= 4).unwrap_or(most);
        Self { step, steps: most.div_ceil(step).max(1) }
    }

    /// From the top, in pixels.
    fn y(&self, value: u64) -> f64 {
        f64::from(HEIGHT) * (1.0 - value as f64 / (self.step as f64 * self.steps as f64))
    }

    fn frame(&self, description: &str, marks: Markup) -> Markup {
        html! {
            svg.chart height=(HEIGHT) role="img" aria-label=(description) {
                @for value in (0..=self.steps).map(|steps| steps.saturating_mul(self.step)) {
                    @let y = pixels(self.y(value));
                    line.grid x2="100%" y1=(y) y2=(y) {}
                    text x="-8" y=(y) dy="4" text-anchor="end" { (rounded(value)) }
                }
                (marks)
            }
        }
    }
}

fn pixels(length: f64) -> String {
    format!("{length:.1}")
}

fn percent(share: f64) -> String {
    format!("{:.2}%", 100.0 * share)
}

fn label_below(share: f64, anchor: &str, is_minor: bool, text: &str) -> Markup {
    html! { text.minor[is_minor] x=(percent(share)) y=(HEIGHT + 20) text-anchor=(anchor) { (text) } }
}

/// A stacked column for each period.
pub fn over_time(decisions: &Decisions) -> Markup {
    let periods = &decisions.periods;
    let scale = Scale::up_to(periods.iter().map(|period| period.counts.total()).max().unwrap_or(0));
    let columns = periods.len().max(MIN_COLUMNS);
    let (slot, labelled_every) = (1.0 / columns as f64, columns.div_ceil(6));
    let marks = html! {
        @for (index, period) in periods.iter().enumerate() {
            @let (label, left) = (period_start(decisions, period), index as f64 * slot);
            @let parts = period.counts.each().into_iter().zip(Counts::NAMES).zip(TONES);
            @let stacked = parts.filter(|((count, _), _)| *count > 0).scan(0, |top, part| {
                *top += part.0.0;
                Some((*top, part))
            });
            @for (top, ((count, name), tone)) in stacked {
                rect class=(tone) x=(percent(left + 0.14 * slot)) width=(percent(0.72 * slot))
                    y=(pixels(scale.y(top))) height=(pixels(scale.y(0) - scale.y(count))) {
                    title { (label) ": " (count) " " (name) }
                }
            }
            @if index.is_multiple_of(labelled_every) && index + labelled_every / 2 < columns {
                (label_below(left + slot / 2.0, "middle", index / labelled_every % 2 == 1, &label))
            }
        }
    };
    scale.frame(&format!("Decisions per {}", period_length(decisions)), marks)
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
    scale.frame(&format!("Tokens in the context: {}", context_summary(context)), marks)
}
