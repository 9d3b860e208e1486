//! Folders as nested rectangles whose areas are their tokens, in SVG.

use maud::{Markup, html};
use tg_base::paths;
use tg_base::text::printable;
use tg_measure::audit::{FOLDER_DEPTH, Folder, Rates, Survey};

use crate::render::page::figures::{counted, rounded};
use crate::render::page::{Tone, parts};

pub(super) const SOURCE: Tone = Tone::Good;
pub(super) const OTHER: Tone = Tone::Muted;
pub(super) const NOISE: Tone = Tone::Warn;
pub const STYLE: &str = "
.treemap { width: 100%; min-width: 44rem; font-size: 12px; }
.treemap rect { fill-opacity: 0.16; stroke: var(--card); stroke-width: 2; }
.treemap .leaf { fill-opacity: 0.3; }
.treemap rect:hover { fill-opacity: 0.5; }
.treemap text { fill: var(--text); pointer-events: none; }
.treemap tspan { fill-opacity: 0.7; }
";
const CANVAS: Area = Area { x: 0.0, y: 0.0, width: 1000.0, height: 460.0 };
const LABEL_HEIGHT: f64 = 20.0;
const CHARACTER_WIDTH: f64 = 7.0;
const PADDING: f64 = 3.0;
/// Smaller rectangles could not be seen, so they are drawn as one.
const LEAST_AREA: f64 = 250.0;

#[derive(Clone, Copy, Debug)]
struct Area {
    x: f64,
    y: f64,
    width: f64,
    height: f64,
}

struct Map<'m> {
    survey: &'m Survey,
    rates: Rates,
    /// What is shown of a folder.
    view: fn(Folder) -> Folder,
}

/// The whole tree, and the same without its noise, which would otherwise hide the rest.
pub fn sections(survey: &Survey, rates: Rates) -> Markup {
    let total = survey.total();
    let section = |title, view: fn(Folder) -> Folder| {
        let body = html! {
            (parts::legend(&[(SOURCE, "mostly source"), (OTHER, "other files"), (NOISE, "noise")]))
            svg.treemap viewBox=(format!("0 0 {} {}", CANVAS.width, CANVAS.height)) role="img"
                aria-label=(title) { (Map { survey, rates, view }.inside("", view(total), CANVAS, 1)) }
        };
        html! { @if view(total).all.bytes > 0 { (parts::section(title, "", body)) } }
    };
    let quiet = |folder: Folder| Folder {
        all: folder.all - folder.noise,
        noise: Default::default(),
        ..folder
    };
    html! {
        (section("Where the tokens are", |folder| folder))
        @if total.noise.bytes > total.all.bytes / 2 { (section("Without the noise", quiet)) }
    }
}

impl Map<'_> {
    /// The folders in `path`, and its other files as one more.
    fn inside(&self, path: &str, whole: Folder, area: Area, depth: usize) -> Markup {
        let scale = area.width * area.height / whole.all.bytes.max(1) as f64;
        let children =
            self.survey.children(path).map(|(child, all)| (Some(child), (self.view)(all)));
        let mut cells: Vec<_> =
            children.filter(|(_, folder)| folder.all.bytes as f64 * scale >= LEAST_AREA).collect();
        let rest = cells.iter().fold(whole, |rest, (_, folder)| Folder {
            all: rest.all - folder.all,
            noise: rest.noise - folder.noise,
            source: rest.source - folder.source,
            ..rest
        });
        cells.extend((rest.all.bytes > 0).then_some((None, rest)));
        cells.sort_by_key(|(_, folder)| std::cmp::Reverse(folder.all.bytes));
        let sizes: Vec<_> =
            cells.iter().map(|(_, folder)| folder.all.bytes as f64 * scale).collect();
        html! {
            @for ((child, folder), area) in cells.into_iter().zip(squarified(&sizes, area)) {
                (self.cell(path, child, folder, area, depth))
            }
        }
    }

    fn cell(
        &self,
        parent: &str,
        path: Option<&str>,
        folder: Folder,
        area: Area,
        depth: usize,
    ) -> Markup {
        let inner = Area {
            x: area.x + PADDING,
            y: area.y + LABEL_HEIGHT,
            width: area.width - 2.0 * PADDING,
            height: area.height - LABEL_HEIGHT - PADDING,
        };
        let has_room = depth < FOLDER_DEPTH && inner.width > 60.0 && inner.height > 30.0;
        let is_visible = |child: Folder| {
            let share = (self.view)(child).all.bytes as f64 / folder.all.bytes as f64;
            share * inner.width * inner.height >= 4.0 * LEAST_AREA
        };
        let opened = path.filter(|path| {
            has_room && self.survey.children(path).any(|(_, child)| is_visible(child))
        });
        let other = folder.all - folder.noise - folder.source;
        let kinds =
            [(other.bytes, OTHER), (folder.source.bytes, SOURCE), (folder.noise.bytes, NOISE)];
        let tone = kinds.into_iter().max_by_key(|(bytes, _)| *bytes).map_or(OTHER, |kind| kind.1);
        let name = printable(path.map_or("(the rest)", paths::name));
        let place = path.map_or_else(|| format!("the rest of {parent}/"), str::to_owned);
        let tokens = rounded(self.rates.tokens(folder.all.as_text()));
        let room = ((area.width - 10.0) / CHARACTER_WIDTH) as usize;
        let spare = room.checked_sub(name.chars().count());
        let number = |value: f64| format!("{value:.1}");
        html! {
            rect.(tone).leaf[opened.is_none()] x=(number(area.x)) y=(number(area.y)) rx="4"
                width=(number(area.width)) height=(number(area.height)) {
                title { (printable(&place)) ": " (tokens) " tokens, " (counted(folder.all.files, "file")) }
            }
            @if room >= 4 && area.height >= LABEL_HEIGHT {
                text x=(number(area.x + 6.0)) y=(number(area.y + 15.0)) {
                    @match spare {
                        Some(spare) => { (name) @if spare > tokens.len() { tspan dx="5" { (tokens) } } }
                        None => { (String::from_iter(name.chars().take(room - 1))) "…" }
                    }
                }
            }
            @if let Some(path) = opened { (self.inside(path, folder, inner, depth + 1)) }
        }
    }
}

/// Cuts `area` into rectangles of these sizes, largest first. Each strip along its shorter side takes
/// rectangles for as long as that makes them squarer.
fn squarified(mut sizes: &[f64], mut area: Area) -> Vec<Area> {
    let mut cut = Vec::new();
    while !sizes.is_empty() {
        let side = area.width.min(area.height).max(f64::MIN_POSITIVE);
        let thickness = |count| sizes.iter().take(count).sum::<f64>() / side;
        let worst = |count| {
            let square = thickness(count).powi(2);
            let ratios = sizes.iter().take(count).map(|size| (size / square).max(square / size));
            ratios.fold(0.0, f64::max)
        };
        let count =
            (1..sizes.len()).find(|count| worst(count + 1) > worst(*count)).unwrap_or(sizes.len());
        let (thickness, is_column, mut along) = (thickness(count), area.width >= area.height, 0.0);
        let (strip, rest) = sizes.split_at(count);
        for length in strip.iter().map(|size| size / thickness) {
            cut.push(if is_column {
                Area { y: area.y + along, width: thickness, height: length, ..area }
            } else {
                Area { x: area.x + along, width: length, height: thickness, ..area }
            });
            along += length;
        }
        area = if is_column {
            Area { x: area.x + thickness, width: area.width - thickness, ..area }
        } else {
            Area { y: area.y + thickness, height: area.height - thickness, ..area }
        };
        sizes = rest;
    }
    cut
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rectangles_keep_their_sizes_and_do_not_overlap() {
        let sizes = [6.0, 6.0, 4.0, 3.0, 2.0, 2.0, 1.0];
        let cut = squarified(&sizes, Area { x: 0.0, y: 0.0, width: 6.0, height: 4.0 });
        assert_eq!(cut.len(), sizes.len());
        for (index, (one, size)) in cut.iter().zip(sizes).enumerate() {
            assert!((one.width * one.height - size).abs() < 1e-9);
            assert!(one.x + one.width < 6.001 && one.y + one.height < 4.001, "{one:?}");
            for other in &cut[..index] {
                let is_apart =
                    other.x + other.width < one.x + 1e-9 || other.y + other.height < one.y + 1e-9;
                assert!(is_apart, "{one:?} {other:?}");
            }
        }
    }
}
