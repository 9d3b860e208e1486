//! What a fault does to a verdict.

use tg_base::text::printable;
use tg_judge::{Finding, Verdict};
use tg_policy::{Class, Decision, On, OnError};

/// Makes `verdict` at least as strict as `on_error`, since `fault` kept the call from being judged.
pub fn apply(on_error: OnError, fault: &str, verdict: &mut Verdict) {
    let (decision, class) = match on_error {
        OnError::Deny => (Decision::Deny, Class::Safety),
        OnError::Ask => (Decision::Ask, Class::Safety),
        OnError::Allow => return,
    };
    if verdict.finding.as_ref().is_none_or(|it| (decision, class) < (it.decision, it.class)) {
        verdict.finding = Some(Finding {
            rule: "on_error".to_owned(),
            class,
            decision,
            action: On::Run,
            subject: String::new(),
            reason: format!("This call could not be judged: {}.", brief(fault)),
            instead: Some("Tell the user, who can run `tg doctor`.".to_owned()),
            once: None,
            with: Default::default(),
        });
    }
}

/// A fault may quote the payload, which can be huge and can hold control characters.
pub fn brief(fault: &str) -> String {
    printable(&fault.chars().take(500).collect::<String>())
}
