//! Values as text, Markdown and HTML. Nothing here judges or measures.

pub mod breaker;
pub mod output;
pub mod page;
pub mod sheet;
pub mod style;
