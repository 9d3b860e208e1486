//! A commit's findings as text: each rule once, with all that it found and then its advice.

use tg_guard::Finding;

/// The most findings that are listed for one rule.
const MAX_LISTED: usize = 50;

pub const REJECTED: &str = "the commit is rejected. The user may skip the hooks once with \
                            `git commit --no-verify`; an agent must ask them first.";

pub fn findings(findings: &[Finding]) -> String {
    let mut lines = Vec::new();
    for group in findings.chunk_by(|a, b| (&a.rule, a.decision) == (&b.rule, b.decision)) {
        let Some(first) = group.first() else { continue };
        let kind = if tg_guard::rejects_commit(first) { "problem" } else { "warning" };
        let plural = if group.len() == 1 { "" } else { "s" };
        lines.push(format!("token-guard [{}]: {} {kind}{plural}", first.rule, group.len()));
        lines.extend(group.iter().take(MAX_LISTED).map(|it| format!("  - {}", it.reason)));
        let more = group.len().saturating_sub(MAX_LISTED);
        lines.extend((more > 0).then(|| format!("  - and {more} more")));
        let mut advice: Vec<_> =
            group.iter().take(MAX_LISTED).filter_map(|it| it.instead.as_ref()).collect();
        advice.dedup();
        lines.extend(advice.iter().map(|text| format!("  {text}")));
    }
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}
