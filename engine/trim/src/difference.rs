//! Keeps what differs between two values in sight, however much they have in common.

use tg_policy::compiled::Role;

use crate::profiles::InUse;

/// How many lines of each side of a diff come before all other details, and of how many sides.
const LINES_OF_A_SIDE: usize = 2;
const SIDES: usize = 2;
/// A common start of more characters than the first is cut to the second.
const COMMON_CHARACTERS: (usize, usize) = (48, 20);

/// The mark that makes `line` one side of a diff.
pub(crate) fn mark<'l>(line: &'l str, in_use: &InUse<'_, '_>) -> Option<&'l str> {
    line.get(..in_use.split(Role::Difference, line.as_bytes())?.0.len())
}

/// Moves the first lines of each side of a diff to the front. Returns how many they are.
pub(crate) fn bring_forward(details: &mut Vec<String>, in_use: &InUse<'_, '_>) -> usize {
    let mut sides: Vec<(String, Vec<usize>)> = Vec::new();
    for (index, line) in details.iter().enumerate() {
        let Some(mark) = mark(line, in_use) else { continue };
        match sides.iter_mut().find(|(known, _)| known == mark) {
            Some((_, lines)) => lines.push(index),
            None => sides.push((mark.to_owned(), vec![index])),
        }
    }
    sides.truncate(SIDES);
    if let [(one_mark, ones), (other_mark, others)] = sides.as_slice() {
        for (one, other) in ones.iter().zip(others) {
            if let Ok([one, other]) = details.get_disjoint_mut([*one, *other]) {
                cut_common_start((one, one_mark.len()), (other, other_mark.len()));
            }
        }
    }
    let firsts: Vec<_> =
        sides.iter().flat_map(|(_, lines)| lines.iter().take(LINES_OF_A_SIDE)).collect();
    let mut ranked: Vec<_> = details.drain(..).enumerate().collect();
    ranked.sort_by_cached_key(|(index, line)| {
        (!firsts.contains(&index), mark(line, in_use).is_none())
    });
    details.extend(ranked.into_iter().map(|(_, line)| line));
    firsts.len()
}

/// Shortens what two texts have in common, after a label of so many bytes.
pub(crate) fn cut_common_start(one: (&mut String, usize), other: (&mut String, usize)) {
    let start = |(text, label): &(&mut String, usize)| {
        text.len() - text.get(*label..).unwrap_or_default().trim_start().len()
    };
    let starts = [start(&one), start(&other)];
    let [first, second] =
        [one.0.get(starts[0]..), other.0.get(starts[1]..)].map(Option::unwrap_or_default);
    let common = first.chars().zip(second.chars()).take_while(|(a, b)| a == b).count();
    if common > COMMON_CHARACTERS.0 && first != second {
        let bytes: usize =
            first.chars().take(common - COMMON_CHARACTERS.1).map(char::len_utf8).sum();
        for (text, start) in [one.0, other.0].into_iter().zip(starts) {
            text.replace_range(start..start + bytes, "…");
        }
    }
}
