//! One line of progress on stderr. It shows only on a terminal, and is wiped when it is dropped.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A line that reads as indicatif's `template` says.
pub fn line(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_spinner());
    ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
}
