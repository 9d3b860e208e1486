//! Telling cheaply that two policies decide a call alike.
//!
//! Two versions of a policy share nearly all their rules and programs, and what is shared says
//! the same under both. So a call is understood once and tried against only the other rules.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use tg_policy::compiled::Candidate;
use tg_policy::{Mode, Policy};

use crate::action::Action;
use crate::call::Call;
use crate::facts::{Evidence, LIMITS, Subject};
use crate::{Judge, understand};

/// Past this many rules, the index finds those to try sooner than they are all tried.
const MAX_UNINDEXED: usize = 32;

/// The rules that set two policies apart.
pub struct ChangedRules<'j> {
    judge: &'j Judge,
    sides: [(Rc<Policy>, BTreeSet<Candidate>); 2],
    /// For each key that names a program in any table, whether all describe it alike.
    programs: RefCell<BTreeMap<String, bool>>,
}

impl<'j> ChangedRules<'j> {
    /// For judges made by [`Judge::with_policy`]. There is none if anything but the description of a
    /// program could give a fact two values.
    pub fn new(old: &Judge, new: &'j Judge) -> Option<Self> {
        let (before, after) = (old.fixed.as_ref()?, new.fixed.as_ref()?);
        let are_comparable = common([before, after], Policy::secrets_digest).flatten().is_some()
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
        are_comparable.then_some(Self { judge: new, sides, programs: RefCell::default() })
    }

    /// Whether both policies are sure to give `call` the same decision, and to observe nothing.
    pub fn clears(&self, call: &Call) -> bool {
        let keys = RefCell::default();
        let mut disk = self.judge.disk(call);
        disk.program_keys = Some(&keys);
        let evidence = Evidence { call, disk: &disk, sources: &[], stated: &[] };
        let [(new, _), (old, _)] = &self.sides;
        let actions = understand::actions(evidence, &|_| (Rc::clone(new), 0));
        let is_alike = |key: String| {
            let mut known = self.programs.borrow_mut();
            known.get(&key).copied().unwrap_or_else(|| {
                let digest = common([old, new], |policy, table| policy.program_digest(table, &key));
                known.extend((digest != Some(None)).then_some((key, digest.is_some())));
                digest.is_some()
            })
        };
        let meets_no_rule = |action: &Action| {
            self.sides.iter().all(|(policy, watched)| {
                let subject = Subject::of_action(action, evidence, policy, 0);
                let passes = |rule| subject.decide(rule).is_none();
                if watched.len() <= MAX_UNINDEXED {
                    watched.iter().filter(|rule| rule.judges(action.on)).all(passes)
                } else {
                    subject.candidates().iter().filter_map(|rule| watched.get(rule)).all(passes)
                }
            })
        };
        // With that, every table gives these actions, and it is no matter which one a rule goes by.
        keys.take().into_iter().all(is_alike) && actions.iter().all(meets_no_rule)
    }
}

/// What `digest` gives, if that is the same for every table of `policies`.
fn common<T: PartialEq>(
    policies: [&Rc<Policy>; 2],
    digest: impl Fn(&Policy, u8) -> T,
) -> Option<T> {
    let tables = policies
        .into_iter()
        .flat_map(|it| (0..it.root().tables.max(1)).map(move |table| (it, table)));
    let mut digests = tables.map(|(policy, table)| digest(policy, table));
    digests.next().filter(|first| digests.all(|other| other == *first))
}

fn digests(policy: &Policy) -> Option<Vec<(Candidate, u128)>> {
    let in_force = policy.overview().rules.into_iter().filter(|rule| rule.mode != Mode::Off);
    in_force.map(|rule| Some((rule, policy.digest(&rule)?))).collect()
}
