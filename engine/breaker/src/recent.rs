//! What is recent: the time now, and the last few of many items.

/// Milliseconds since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// This second, as RFC 3339.
pub fn timestamp() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}

/// Takes out all but the last `count` items, and gives them.
pub fn keep_last<T>(items: &mut Vec<T>, count: usize) -> Vec<T> {
    items.drain(..items.len().saturating_sub(count)).collect()
}
