//! A comparison in words, with the users' text kept apart from ours so that each format can guard it.

use serde_json::Value;
use tg_author::diff::{Change, Direction, Flip, Kind, Report, Scoped};
use tg_author::inline;
use tg_policy::Decision;

use crate::render::output::clip;
use crate::render::page::figures::counted;

/// The most lines in a section, and the most characters in a value. `--json` has them all.
const MAX_LINES: usize = 100;
const MAX_VALUE_CHARS: usize = 400;

pub enum Piece {
    /// Our own words.
    Prose(String),
    Name(String),
    Value(String),
    Place(String),
}

type Section = (Option<Direction>, &'static str, Vec<Vec<Piece>>);

const TITLES: [(Direction, &str, &str); 4] = [
    (Direction::Weakens, "Weakens", "weakening"),
    (Direction::Either, "May weaken or tighten", "that may do either"),
    (Direction::Tightens, "Tightens", "tightening"),
    (Direction::Neutral, "Changes no verdict", "with no effect on verdicts"),
];

fn prose(text: impl Into<String>) -> Piece {
    Piece::Prose(text.into())
}

/// The sections that have something in them.
pub fn sections(report: &Report) -> Vec<Section> {
    let of_changes = TITLES.into_iter().map(|(direction, title, _)| {
        let changes = report.changes.iter().filter(|it| it.found.direction == direction);
        (Some(direction), title, changes.map(change).collect())
    });
    let flips = (None, "Examples that change verdict", report.examples.iter().map(flip).collect());
    let mut sections: Vec<Section> = of_changes.chain([flips]).collect();
    sections.retain(|(_, _, lines)| !lines.is_empty());
    for (_, _, lines) in sections.iter_mut().filter(|(_, _, lines)| lines.len() > MAX_LINES) {
        let more = lines.split_off(MAX_LINES).len();
        lines.push(vec![prose(format!("and {more} more, which --json lists"))]);
    }
    sections
}

pub fn summary(report: &Report) -> String {
    if report.changes.is_empty() {
        return "The merged policy is the same.".to_owned();
    }
    let counts = TITLES.into_iter().filter_map(|(direction, _, words)| {
        let count = report.changes.iter().filter(|it| it.found.direction == direction).count();
        (count > 0).then(|| format!("{count} {words}"))
    });
    let (changes, counts) = (counted(report.changes.len(), "change"), Vec::from_iter(counts));
    let examples = counted(report.examples.len(), "example");
    format!("{changes}: {}. The verdict changes on {examples}.", counts.join(", "))
}

fn value(value: &Value) -> Piece {
    Piece::Value(clip(&inline::toml(value), MAX_VALUE_CHARS))
}

fn scope(scope: &str) -> Vec<Piece> {
    if scope.is_empty() {
        Vec::new()
    } else {
        vec![prose("in "), Piece::Value(format!("{scope}/")), prose(", ")]
    }
}

fn change(Scoped { scope: directory, found }: &Scoped<Change>) -> Vec<Piece> {
    let Change { kind, name, key, old, new, rules, place, .. } = found;
    let mut line = scope(directory);
    line.push(prose(match kind {
        Kind::Policy => "top level",
        Kind::Pack => "pack ",
        Kind::Rule => "rule ",
        Kind::Exception => "exception to ",
        Kind::Mark => "mark ",
        Kind::Limit => "limit ",
        Kind::List => "list ",
        Kind::Team => "team ",
        Kind::Program => "program ",
        Kind::Secret => "secret ",
        Kind::Log => "log ",
    }));
    line.extend((*kind != Kind::Policy).then(|| Piece::Name(name.clone())));
    line.push(prose(": "));
    line.extend(key.iter().flat_map(|key| [Piece::Value(key.clone()), prose(" ")]));
    line.extend(match (old, new) {
        _ if key.as_deref() == Some("examples") => vec![prose("changed")],
        (Value::Null, new) => vec![prose("added "), value(new)],
        (old, Value::Null) => vec![prose("removed "), value(old)],
        (old, new) => vec![value(old), prose(" -> "), value(new)],
    });
    line.extend(
        (!rules.is_empty()).then(|| prose(format!(" for {}", counted(rules.len(), "rule")))),
    );
    line.extend([prose("  "), Piece::Place(place.clone())]);
    line
}

fn flip(Scoped { scope: directory, found }: &Scoped<Flip>) -> Vec<Piece> {
    let word = |decision: Option<Decision>| decision.map_or("pass", Decision::word);
    let mut line = scope(directory);
    line.push(prose(format!("{} -> {} (", word(found.old), word(found.new))));
    line.extend([
        Piece::Name(found.rule.clone()),
        prose("): "),
        Piece::Value(found.example.clone()),
    ]);
    line
}
