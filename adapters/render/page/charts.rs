//! What charts are made of, as SVG.
//!
//! Positions across are percentages, so a chart takes any width while its text keeps its size.

use maud::{Markup, html};

use super::Tone;

/// In pixels.
pub const HEIGHT: u32 = 160;
/// So that a few periods do not make slabs.
const MIN_COLUMNS: usize = 12;

/// The values that a chart's height stands for, in round steps.
pub struct Scale {
    step: u64,
    steps: u64,
}

impl Scale {
    pub fn up_to(most: u64) -> Self {
        let mut round = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
        let step = round.find(|step| most.div_ceil(*step) <= 4).unwrap_or(most);
        Self { step, steps: most.div_ceil(step).max(1) }
    }

    /// From the top, in pixels.
    pub fn y(&self, value: u64) -> f64 {
        f64::from(HEIGHT) * (1.0 - value as f64 / (self.step as f64 * self.steps as f64))
    }

    pub fn frame(
        &self,
        description: &str,
        figure: &dyn Fn(u64) -> String,
        marks: Markup,
    ) -> Markup {
        html! {
            svg.chart height=(HEIGHT) role="img" aria-label=(description) {
                @for value in (0..=self.steps).map(|steps| steps.saturating_mul(self.step)) {
                    @let y = pixels(self.y(value));
                    line.grid x2="100%" y1=(y) y2=(y) {}
                    text x="-8" y=(y) dy="4" text-anchor="end" { (figure(value)) }
                }
                (marks)
            }
        }
    }
}

pub fn pixels(length: f64) -> String {
    format!("{length:.1}")
}

pub fn percent(share: f64) -> String {
    format!("{:.2}%", 100.0 * share)
}

pub fn label_below(share: f64, anchor: &str, is_minor: bool, text: &str) -> Markup {
    html! { text.minor[is_minor] x=(percent(share)) y=(HEIGHT + 20) text-anchor=(anchor) { (text) } }
}

/// Named amounts, one on another.
pub struct Column<'c> {
    pub label: String,
    pub parts: Vec<(Tone, &'c str, u64)>,
}

/// A chart of `all`, whose amounts `figure` writes.
pub fn columns(description: &str, all: &[Column], figure: &dyn Fn(u64) -> String) -> Markup {
    let heights = all.iter().map(|column| column.parts.iter().map(|part| part.2).sum());
    let scale = Scale::up_to(heights.max().unwrap_or(0));
    let slots = all.len().max(MIN_COLUMNS);
    let (slot, labelled_every) = (1.0 / slots as f64, slots.div_ceil(6));
    let marks = html! {
        @for (index, Column { label, parts }) in all.iter().enumerate() {
            @let left = index as f64 * slot;
            @let stacked = parts.iter().filter(|part| part.2 > 0).scan(0, |top, part| {
                *top += part.2;
                Some((*top, *part))
            });
            @for (top, (tone, name, amount)) in stacked {
                rect class=(tone) x=(percent(left + 0.14 * slot)) width=(percent(0.72 * slot))
                    y=(pixels(scale.y(top))) height=(pixels(scale.y(0) - scale.y(amount))) {
                    title { (label) ": " (figure(amount)) " " (name) }
                }
            }
            @if index.is_multiple_of(labelled_every) && index + labelled_every / 2 < slots {
                (label_below(left + slot / 2.0, "middle", index / labelled_every % 2 == 1, label))
            }
        }
    };
    scale.frame(description, figure, marks)
}
