//! Every finding about a call, for a reader who will mend them all before trying again.

use std::collections::BTreeSet;

use tg_policy::{Decision, Mode};

use crate::call::Stated;
use crate::{Call, FactSource, Finding, Judge};

/// All that the policy says about one call.
#[derive(Clone, Debug, Default)]
pub struct Review {
    /// The refusals and notes, strictest first and then by rule. None repeats another's words.
    pub findings: Vec<Finding>,
    /// The matches of rules in `observe` mode.
    pub observed: Vec<Finding>,
    /// What the user should be told about the policy itself.
    pub warnings: Vec<String>,
}

impl Judge {
    /// As [`Judge::judge_with`], but it does not stop at the first refusal.
    pub fn review_with(&self, call: &Call, sources: &[&dyn FactSource]) -> Review {
        self.evaluate(call, &Stated::new(), sources, |cases, policies, _| {
            let mut matches = Vec::new();
            for case in cases {
                matches.extend(case.candidates().into_iter().filter_map(|candidate| {
                    let decision = case.subject.decide(&candidate);
                    let decision = decision.filter(|it| it.refuses() || *it == Decision::Note)?;
                    Some((candidate, case.subject.finding(&candidate, decision)?))
                }));
            }
            matches.sort_by_key(|(it, finding)| (finding.decision, it.class, it.position));

            let (mut review, mut said) = (Review::default(), BTreeSet::new());
            for (candidate, finding) in matches {
                let is_observed = candidate.mode == Mode::Observe;
                let with = serde_json::to_string(&finding.with).unwrap_or_default();
                if said.insert((is_observed, finding.rule.clone(), finding.reason.clone(), with)) {
                    if is_observed { &mut review.observed } else { &mut review.findings }
                        .push(finding);
                }
            }
            let warnings = policies.iter().flat_map(|policy| &policy.root().warnings);
            review.warnings = warnings.collect::<BTreeSet<_>>().into_iter().cloned().collect();
            review
        })
    }
}
