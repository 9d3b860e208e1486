//! Telling cheaply that two policies decide a call alike.
//!
//! Two versions of a policy share nearly all their rules, and a shared rule says the same under
//! both. So a call is understood once and tried against only the others.

use std::collections::BTreeSet;
use std::rc::Rc;

use tg_policy::compiled::Candidate;
use tg_policy::{Mode, Policy};

use crate::Judge;
use crate::call::Call;
use crate::facts::{LIMITS, Subject};
use crate::trace::Stated;

/// Past this many rules, the index finds those to try sooner than they are all tried.
const MAX_UNINDEXED: usize = 32;

/// The rules that set two policies apart.
pub struct Screen<'j> {
    judge: &'j Judge,
    sides: [(Rc<Policy>, BTreeSet<Candidate>); 2],
}

impl<'j> Screen<'j> {
    /// For judges made by [`Judge::with_policy`], whose policies the caller knows to describe
    /// programs and secrets alike. There is none if anything else could give a fact two values.
    pub fn new(old: &Judge, new: &'j Judge) -> Option<Self> {
        let (before, after) = (old.fixed.as_ref()?, new.fixed.as_ref()?);
        let are_comparable = [before, after].iter().all(|policy| policy.root().tables <= 1)
            && before.root().unavailable == after.root().unavailable
            && LIMITS.iter().all(|name| before.limit(name) == after.limit(name));
        let (old_rules, new_rules) = (digests(before)?, digests(after)?);
        let side = |policy, own: &[(Candidate, u128)], other: &[(Candidate, u128)]| {
            let shared = BTreeSet::from_iter(other.iter().map(|(_, digest)| digest));
            let watched =
                own.iter().filter(|(rule, it)| rule.mode == Mode::Observe || !shared.contains(it));
            (Rc::clone(policy), watched.map(|(rule, _)| *rule).collect())
        };
        let sides = [side(after, &new_rules, &old_rules), side(before, &old_rules, &new_rules)];
        are_comparable.then_some(Self { judge: new, sides })
    }

    /// Whether both policies are sure to give `call` the same decision, and to observe nothing.
    pub fn clears(&self, call: &Call) -> bool {
        let stated = Stated::new();
        self.judge.hear(call, &stated, &[], |cases, _, disk| {
            cases.iter().filter_map(|case| case.subject.action).all(|action| {
                self.sides.iter().all(|(policy, watched)| {
                    let subject = Subject::of_action(action, call, disk, policy, 0, &stated);
                    let passes = |rule| subject.decide(rule).is_none();
                    if watched.len() <= MAX_UNINDEXED {
                        watched.iter().filter(|rule| rule.judges(action.on)).all(passes)
                    } else {
                        subject.candidates().iter().filter_map(|rule| watched.get(rule)).all(passes)
                    }
                })
            })
        })
    }
}

fn digests(policy: &Policy) -> Option<Vec<(Candidate, u128)>> {
    let in_force = policy.overview().rules.into_iter().filter(|rule| rule.mode != Mode::Off);
    in_force.map(|rule| Some((rule, policy.digest(&rule)?))).collect()
}
