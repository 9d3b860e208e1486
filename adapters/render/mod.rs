//! Values as text, Markdown and HTML. Nothing here judges or measures.

pub mod breaker;
pub mod otlp;
pub mod output;
pub mod page;
pub mod progress;
pub mod prune;
pub mod sheet;
pub mod style;
