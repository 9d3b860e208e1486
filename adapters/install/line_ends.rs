//! Keeps a file's own line ends through an editor that knows only `\n`.

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// `text` as `edit` changes it. Each line that stays keeps its end, even in a file that mixes them.
pub fn kept(
    text: &str,
    edit: impl FnOnce(&str) -> anyhow::Result<String>,
) -> anyhow::Result<String> {
    Ok(restored(text, &edit(&text.replace("\r\n", "\n"))?))
}

/// `edited`, which was made from `text`, with the line ends of that.
pub fn restored(text: &str, edited: &str) -> String {
    let plain = text.replace("\r\n", "\n");
    let [written, old, new] =
        [text, &plain, edited].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut result = String::new();
    for step in capture_diff_slices(Algorithm::Myers, &old, &new) {
        if step.tag() == DiffTag::Equal {
            result.extend(written.get(step.old_range()).into_iter().flatten().copied());
        } else {
            let lines = new.get(step.new_range()).into_iter().flatten();
            result.extend(lines.map(|line| line.replace('\n', end)));
        }
    }
    result
}
