//! What tells one call from another, in the log and in approvals.

use tg_base::text::digest;
use tg_judge::{Call, Request};
use tg_policy::EventKind;

/// A digest of what `call` would do and where, which is the same each time that it is tried.
pub fn fingerprint(call: &Call) -> String {
    // A result may be huge, and its call tells it from the next.
    let text = call.text.as_deref().filter(|_| call.event != EventKind::Result);
    let mut parts = vec![call.cwd.clone(), text.unwrap_or_default().to_owned()];
    parts.extend(call.requests.iter().map(|request| match request {
        // A harness that reports one call twice may name the server only once.
        Request::Mcp { tool, arguments, .. } => format!("{tool} {arguments}"),
        request => format!("{request:?}"),
    }));
    if call.requests.is_empty() {
        parts.push(call.tool.clone());
    }
    digest(&format!("{parts:?}"))
}

/// The start of that, which the user types.
pub fn call_id(call: &Call) -> String {
    fingerprint(call).chars().take(10).collect()
}
