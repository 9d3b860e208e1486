//! Values as text, Markdown and HTML. Nothing here judges or measures.

pub mod audit;
pub mod breaker;
pub mod context;
pub mod cost;
pub mod mcp_cost;
pub mod otlp;
pub mod output;
pub mod page;
pub mod progress;
pub mod prune;
pub mod report;
pub mod scan;
pub mod sheet;
pub mod style;
