//! Brace expansion, as bash does it: over unquoted text, before any other expansion.

use std::borrow::Cow;

use crate::MAX_DEPTH;
use crate::ast::{Part, Word};

/// The work allowed for one word, in bytes looked at or copied.
const MAX_WORK: usize = 32 << 20;
/// What looking at or copying one piece costs, apart from its contents.
const PIECE_COST: usize = 32;

/// The words that `word` expands to, or `None` if there would be more than `limit`, or if they
/// nest too deeply or are too large to work out. As in bash, empty words are dropped.
pub fn expand(word: &Word, limit: usize) -> Option<Vec<Word>> {
    let has = |needle: &str| {
        word.iter().any(|part| matches!(part, Part::Bare(text) if text.contains(needle)))
    };
    if !(has("{") && has("}") && (has(",") || has(".."))) {
        return (limit > 0).then(|| vec![word.clone()]);
    }
    let rows = Expander { limit, work: MAX_WORK }.expand(&split(word), MAX_DEPTH)?;
    Some(rows.iter().filter(|row| !row.is_empty()).map(|row| join(row)).collect())
}

#[derive(Clone)]
enum Piece<'a> {
    Open,
    Comma,
    Close,
    Text(Cow<'a, str>),
    /// A part that braces do not look into, with its rough size.
    Other(&'a Part, usize),
}

/// One word in the making.
type Row<'a> = Vec<Piece<'a>>;

fn split(word: &Word) -> Row<'_> {
    let mut pieces = Row::new();
    for part in word {
        let Part::Bare(text) = part else {
            pieces.push(Piece::Other(part, size(part)));
            continue;
        };
        for chunk in text.split_inclusive(['{', ',', '}']) {
            let text = chunk.trim_end_matches(['{', ',', '}']);
            pieces.extend((!text.is_empty()).then_some(Piece::Text(text.into())));
            pieces.extend(match chunk.as_bytes().last() {
                Some(b'{') => Some(Piece::Open),
                Some(b',') => Some(Piece::Comma),
                Some(b'}') => Some(Piece::Close),
                _ => None,
            });
        }
    }
    pieces
}

/// Roughly what a copy of `part` takes. Its debug form is the one walk that covers a whole tree.
fn size(part: &Part) -> usize {
    if let Part::Quoted(text) = part { text.len() } else { format!("{part:?}").len() }
}

fn join(row: &[Piece]) -> Word {
    let mut word = Word::with_capacity(1);
    for piece in row {
        let text = match piece {
            Piece::Open => "{",
            Piece::Comma => ",",
            Piece::Close => "}",
            Piece::Text(text) => text,
            Piece::Other(part, _) => {
                word.push(Part::clone(part));
                continue;
            }
        };
        match word.last_mut() {
            Some(Part::Bare(last)) => last.push_str(text),
            _ => word.push(Part::Bare(text.to_owned())),
        }
    }
    word
}

struct Expander {
    limit: usize,
    work: usize,
}

impl Expander {
    fn spend(&mut self, pieces: &[Piece]) -> Option<()> {
        let contents = pieces.iter().map(|piece| match piece {
            Piece::Text(text) => text.len(),
            Piece::Other(_, size) => *size,
            _ => 0,
        });
        self.work = self.work.checked_sub(contents.sum::<usize>() + PIECE_COST * pieces.len())?;
        Some(())
    }

    fn expand<'a>(&mut self, mut rest: &[Piece<'a>], depth: usize) -> Option<Vec<Row<'a>>> {
        let mut rows = vec![Row::new()];
        let mut open = 0;
        while let Some((before, [piece, after @ ..])) = rest.split_at_checked(open) {
            open += 1;
            // A leading `{}` is left for `find` and `xargs`.
            let is_placeholder = before.is_empty() && matches!(after, [Piece::Close, ..]);
            if !matches!(piece, Piece::Open) || is_placeholder {
                continue;
            }
            let Some(close) = closing_brace(after) else {
                self.spend(after)?;
                continue;
            };
            let choices = self.choices(after.get(..close)?, depth.checked_sub(1)?)?;
            rows = self.product(&rows, before, &choices)?;
            (rest, open) = (after.get(close + 1..)?, 0);
        }
        self.product(&rows, rest, &[Row::new()])
    }

    /// What the inside of one pair of braces stands for.
    fn choices<'a>(&mut self, inside: &[Piece<'a>], depth: usize) -> Option<Vec<Row<'a>>> {
        self.spend(inside)?;
        if let [Piece::Text(text)] = inside
            && let Some(sequence) = Sequence::parse(text)
        {
            let count = usize::try_from(sequence.count()).ok().filter(|&n| n <= self.limit)?;
            self.work = self.work.checked_sub(count.checked_mul(PIECE_COST + sequence.width)?)?;
            return Some(sequence.items().map(|item| vec![Piece::Text(item.into())]).collect());
        }
        if !inside.iter().any(|piece| matches!(piece, Piece::Comma)) {
            return Some(vec![[&[Piece::Open], inside, &[Piece::Close]].concat()]);
        }
        let mut level = 0;
        let mut choices = Vec::new();
        for choice in
            inside.split(|piece| at_top(&mut level, piece) && matches!(piece, Piece::Comma))
        {
            choices.extend(self.expand(choice, depth)?);
            if choices.len() > self.limit {
                return None;
            }
        }
        Some(choices)
    }

    fn product<'a>(
        &mut self,
        heads: &[Row<'a>],
        middle: &[Piece<'a>],
        tails: &[Row<'a>],
    ) -> Option<Vec<Row<'a>>> {
        let count = heads.len().checked_mul(tails.len()).filter(|&count| count <= self.limit)?;
        self.work = self.work.checked_sub(count.checked_mul(PIECE_COST)?)?;
        let mut rows = Vec::with_capacity(count);
        for head in heads {
            for tail in tails {
                let row = [head, middle, tail].concat();
                self.spend(&row)?;
                rows.push(row);
            }
        }
        Some(rows)
    }
}

/// Whether `piece` is outside every inner pair of braces, of which `level` are open.
fn at_top(level: &mut usize, piece: &Piece) -> bool {
    let before = *level;
    match piece {
        Piece::Open => *level += 1,
        Piece::Close => *level = level.saturating_sub(1),
        _ => {}
    }
    before == 0
}

/// Bash passes over a `}` until it has seen a comma or `..`, so `{a},b}` is `a}` and `b`.
fn closing_brace(pieces: &[Piece]) -> Option<usize> {
    let (mut level, mut divided) = (0, false);
    pieces.iter().enumerate().position(|(index, piece)| {
        if !at_top(&mut level, piece) {
            return false;
        }
        match piece {
            Piece::Comma => divided = true,
            Piece::Text(text) => {
                let is_last = matches!(pieces.get(index + 1), Some(Piece::Close));
                divided |=
                    text.split_once("..").is_some_and(|(_, end)| !is_last || !end.is_empty());
            }
            _ => {}
        }
        divided && matches!(piece, Piece::Close)
    })
}

/// `first..last` or `first..last..step`, over numbers or letters.
struct Sequence {
    first: i128,
    last: i128,
    step: i128,
    letters: bool,
    /// The width to pad numbers to with zeros.
    width: usize,
}

impl Sequence {
    fn parse(text: &str) -> Option<Self> {
        let number = |text: &str| text.parse::<i64>().ok().map(i128::from);
        let letter = |text: &str| match text.as_bytes() {
            &[letter] if letter.is_ascii_alphabetic() => Some(i128::from(letter)),
            _ => None,
        };
        let (from, rest) = text.split_once("..")?;
        let (to, step) = rest.split_once("..").unwrap_or((rest, "1"));
        let letters = letter(from).zip(letter(to));
        let (first, last) = letters.or_else(|| number(from).zip(number(to)))?;
        let step = number(step)?.abs().max(1) * if last < first { -1 } else { 1 };
        let padded = [from, to].iter().any(|end| {
            let digits = end.trim_start_matches('-');
            digits.len() > 1 && digits.starts_with('0')
        });
        let width = if padded { from.len().max(to.len()) } else { 0 };
        // The formatter panics on a wider field.
        u16::try_from(width).ok()?;
        Some(Self { first, last, step, letters: letters.is_some(), width })
    }

    fn count(&self) -> i128 {
        (self.last - self.first) / self.step + 1
    }

    fn items(&self) -> impl Iterator<Item = String> {
        let values = (0..self.count()).map(|index| self.first + index * self.step);
        values.map(|value| match u8::try_from(value) {
            Ok(letter) if self.letters => char::from(letter).to_string(),
            _ => format!("{value:0width$}", width = self.width),
        })
    }
}
