//! The event `scan`: every finding about every part of a project, and the checks that were made.

use std::collections::{BTreeMap, BTreeSet};

use tg_policy::compiled::{About, Candidate, Rule};
use tg_policy::{Decision, EventKind, Mode, On, Policy};

use crate::call::Stated;
use crate::evaluate::Polarity;
use crate::truth::Truth;
use crate::{Call, Finding, Judge, Scanned};

/// What the policy says about some parts.
#[derive(Clone, Debug, Default)]
pub struct Inspection {
    /// Each finding, after the position of its part. One of a rule in `observe` mode is a note.
    pub findings: Vec<(usize, Finding)>,
    /// The rules in force, by id.
    pub checks: BTreeMap<String, Check>,
    /// What the user should be told about the policy itself.
    pub warnings: BTreeSet<String>,
}

/// One rule about `scan`.
#[derive(Clone, Debug)]
pub struct Check {
    /// Its position among the rules as declared.
    pub position: u32,
    /// Its parameters.
    pub with: tg_policy::Parameters,
    /// Whether its `when` held of some part, whatever its `unless` said.
    pub has_applied: bool,
}

impl Judge {
    /// The root of the project that `directory` is in.
    pub fn project_of(&self, directory: &str) -> String {
        let call = Call { cwd: directory.to_owned(), ..Call::default() };
        self.disk(&call).project().to_owned()
    }

    /// Holds each of `parts` of the project at `root` against the rules about `scan`.
    pub fn inspect(&self, root: &str, parts: &[Scanned]) -> Inspection {
        let (event, scanned) = (EventKind::Scan, parts.to_vec());
        let call = Call { event, cwd: root.to_owned(), scanned, ..Call::default() };
        self.evaluate(&call, &Stated::new(), &[], |cases, policies, _| {
            let mut inspection = Inspection::default();
            for policy in policies {
                inspection.warnings.extend(policy.root().warnings.iter().cloned());
                let rules = policy.overview().rules;
                let in_force =
                    rules.iter().filter(|it| it.judges(On::Scan) && it.mode != Mode::Off);
                inspection.checks.extend(in_force.filter_map(|it| check(policy, it)));
            }
            let mut applied = BTreeSet::new();
            for case in cases {
                let subject = &case.subject;
                let Some(part) = subject.action.and_then(|it| it.file()?.staged) else { continue };
                for candidate in case.candidates() {
                    let Some(rule) = subject.policy.get::<Rule>(candidate.rule) else { continue };
                    match subject.condition(&rule.guard.when, Polarity::Refusing) {
                        Truth::No => continue,
                        Truth::Unknown => {}
                        Truth::Yes => {
                            applied.extend(check(subject.policy, &candidate).map(|(id, _)| id))
                        }
                    }
                    let decision = subject.decide(&candidate);
                    let decision = decision.filter(|it| it.refuses() || *it == Decision::Note);
                    let is_observed = candidate.mode == Mode::Observe;
                    let decision = decision.map(|it| if is_observed { Decision::Note } else { it });
                    let finding = decision.and_then(|it| subject.finding(&candidate, it));
                    inspection.findings.extend(finding.map(|finding| (part, finding)));
                }
            }
            inspection.checks.iter_mut().for_each(|(id, it)| it.has_applied = applied.contains(id));
            inspection.findings.sort_by_key(|(part, finding)| (*part, finding.decision));
            inspection
        })
    }
}

fn check(policy: &Policy, candidate: &Candidate) -> Option<(String, Check)> {
    let about: About = policy.get(candidate.about)?;
    let (with, id) = (about.parameters(), about.id);
    let check = Check { position: candidate.position, with, has_applied: false };
    Some((tg_base::text::printable(&id), check))
}
