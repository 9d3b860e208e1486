//! The error lines of the part of a result that is cut, within a number of characters.

use std::collections::HashMap;

use crate::input::{clipped_around, first, shown};
use crate::novelty::{MostNovel, Vocabulary, shape};
use crate::profiles::InUse;

const LINE_CHARACTERS: usize = 300;
const KEPT_SHAPES: usize = 100;
/// How many lines of one shape may be listed rather than folded.
const KEPT_OF_A_SHAPE: usize = 50;

/// Lines that differ only in their numbers.
struct Group {
    /// The first that differ at all, each with its number and how often it came.
    lines: Vec<(u64, Vec<u8>, u64)>,
    count: u64,
    last: u64,
}

impl Group {
    fn folded(&self, in_use: &InUse<'_, '_>) -> Vec<(u64, String)> {
        let fold = match (self.count - 1, self.lines.len()) {
            (0, _) => String::new(),
            (_, 1) => format!(" [×{}, last on line {}]", self.count, self.last),
            (more, _) => format!(" [and {more} similar, last on line {}]", self.last),
        };
        let first = self.lines.iter().take(1);
        first.map(|(number, text, _)| numbered(*number, text, &fold, in_use)).collect()
    }

    fn listed(&self, in_use: &InUse<'_, '_>) -> Option<Vec<(u64, String)>> {
        let is_whole = self.lines.iter().map(|(.., count)| count).sum::<u64>() == self.count;
        let lines = self.lines.iter().map(|(number, text, count)| {
            let note = if *count > 1 { format!(" [×{count}]") } else { String::new() };
            numbered(*number, text, &note, in_use)
        });
        (is_whole && self.lines.len() > 1).then(|| lines.collect())
    }
}

fn numbered(number: u64, text: &[u8], note: &str, in_use: &InUse<'_, '_>) -> (u64, String) {
    let text = shown(text);
    let focus = if text.len() > LINE_CHARACTERS { in_use.focus(&text) } else { 0 };
    (number, format!("{number}: {}{note}", clipped_around(&text, focus, LINE_CHARACTERS)))
}

fn size(lines: &[(u64, String)]) -> usize {
    lines.iter().map(|(_, line)| line.chars().count() + 1).sum()
}

#[derive(Default)]
pub(crate) struct ErrorLines {
    /// The first and the last line of the part.
    part: (u64, u64),
    groups: HashMap<u64, Group>,
    shapes: MostNovel<u64, KEPT_SHAPES>,
    vocabulary: Vocabulary,
    /// The last is often the one that ended the run, however like the others it looks.
    last: (u64, Vec<u8>),
    pub count: u64,
}

impl ErrorLines {
    pub fn new(part: (u64, u64)) -> Self {
        Self { part, ..Self::default() }
    }

    pub fn add(&mut self, line: &[u8], number: u64) {
        if !(self.part.0..=self.part.1).contains(&number) {
            return;
        }
        self.count += 1;
        let line = line.trim_ascii();
        let shape = shape(line);
        if let Some(group) = self.groups.get_mut(&shape) {
            let has_room = group.count < KEPT_OF_A_SHAPE as u64 || group.lines.len() == 1;
            (group.count, group.last) = (group.count + 1, number);
            let searched = if has_room { KEPT_OF_A_SHAPE } else { 1 };
            match group.lines.iter_mut().take(searched).find(|(_, text, _)| text == line) {
                Some((.., count)) => *count += 1,
                None if has_room => group.lines.push((number, line.into(), 1)),
                None => {}
            }
        } else if self.shapes.offer(self.vocabulary.novelty(first(line, LINE_CHARACTERS)), shape) {
            self.groups.retain(|kept, _| self.shapes.items.iter().any(|(_, shape)| shape == kept));
            let lines = vec![(number, line.into(), 1)];
            self.groups.insert(shape, Group { lines, count: 1, last: number });
        } else {
            self.last = (number, line.into());
        }
    }

    /// The lines that fit in `room` characters, in order, and how many they do not account for.
    pub fn within(mut self, mut room: usize, in_use: &InUse<'_, '_>) -> (Vec<String>, u64) {
        self.shapes.items.sort_by_key(|(novelty, _)| std::cmp::Reverse(*novelty));
        let mut groups: Vec<_> =
            self.shapes.items.iter().filter_map(|(_, shape)| self.groups.remove(shape)).collect();
        if let (last @ 1.., text) = self.last {
            let group = Group { lines: vec![(last, text, 1)], count: 1, last };
            groups.insert(groups.len().min(2), group);
        }
        let mut chosen = Vec::new();
        for group in &groups {
            let lines = group.folded(in_use);
            // One error is shown whatever the room.
            if size(&lines) <= room || chosen.is_empty() {
                room = room.saturating_sub(size(&lines));
                chosen.push((group, lines));
            }
        }
        for (group, lines) in &mut chosen {
            if let Some(listed) = group.listed(in_use).filter(|it| size(it) <= room + size(lines)) {
                room = room + size(lines) - size(&listed);
                *lines = listed;
            }
        }
        let left_out = self.count - chosen.iter().map(|(group, _)| group.count).sum::<u64>();
        let mut lines: Vec<_> = chosen.into_iter().flat_map(|(_, lines)| lines).collect();
        lines.sort_by_key(|(number, _)| *number);
        (lines.into_iter().map(|(_, line)| line).collect(), left_out)
    }
}
