//! The styles that every command shares. They are named for what they mean.

use std::fmt::{self, Display};

use anstyle::{AnsiColor, Style};
use clap::builder::Styles;

/// The title of a section.
pub const HEADING: Style = Style::new().bold();
/// Something that works, or is allowed.
pub const GOOD: Style = AnsiColor::Green.on_default();
/// Something that needs attention, or is asked about.
pub const WARN: Style = AnsiColor::Yellow.on_default();
/// Something that is broken, or refused.
pub const BAD: Style = AnsiColor::Red.on_default().bold();
/// Something that the user could type: a command, a rule's id or a key.
pub const LITERAL: Style = AnsiColor::Cyan.on_default();
/// Detail, such as where a thing is written.
pub const DIM: Style = Style::new().dimmed();

/// The same styles, for `--help`.
pub const HELP: Styles =
    Styles::plain().header(HEADING).usage(HEADING).literal(LITERAL).error(BAD).invalid(WARN);

/// `text` in `style`. A width in the format string pads the text.
pub fn paint(style: Style, text: impl Display) -> impl Display {
    fmt::from_fn(move |formatter| {
        write!(formatter, "{}", style.render())?;
        text.fmt(formatter)?;
        write!(formatter, "{}", style.render_reset())
    })
}
