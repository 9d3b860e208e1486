//! Which policies govern each action of a call, and the readings of the call that they need.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use tg_base::paths;
use tg_policy::compiled::Candidate;
use tg_policy::layers::Home;
use tg_policy::{Library, Policy};

use crate::action::Action;
use crate::disk::Disk;
use crate::facts::{Evidence, Subject};
use crate::inside::{Implied, Search};
use crate::understand;

type Policies = Vec<Rc<Policy>>;

/// One reading of a call: its actions as one table of programs gives them.
pub(crate) struct Reading {
    /// The policy whose extra table this is, and the table's number; `None` for the main reading.
    pub held: Option<(Rc<Policy>, u8)>,
    /// Each action, after the policies that govern it.
    pub actions: Vec<(Policies, Action)>,
    /// The files inside their folders that rules speak about.
    pub implied: Vec<Implied>,
}

impl Reading {
    /// The one table whose rules count under `policy`, if not all do.
    fn table_of(&self, policy: &Rc<Policy>) -> Option<u8> {
        match &self.held {
            None => Some(0),
            // An action that the main reading hid may fall under a policy with no reading of its own.
            Some((holder, table)) => Rc::ptr_eq(holder, policy).then_some(*table),
        }
    }
}

/// An action under one policy.
pub(crate) struct Case<'c> {
    pub subject: Subject<'c>,
    /// Only rules of this table count, if there is one.
    pub table: Option<u8>,
    /// Only this rule counts, if there is one.
    pub rule: Option<Candidate>,
    /// The action's position in the main reading, if it is part of that.
    pub position: Option<usize>,
}

impl Case<'_> {
    pub fn counts(&self, rule: &Candidate) -> bool {
        rule.judges(self.subject.on)
            && self.rule.is_none_or(|only| only == *rule)
            && self.table.is_none_or(|table| table == rule.table)
    }

    /// The rules that count and that the index cannot rule out.
    pub fn candidates(&self) -> BTreeSet<Candidate> {
        self.subject.candidates().into_iter().filter(|rule| self.counts(rule)).collect()
    }
}

pub struct PolicyResolver<'h> {
    library: &'h Library,
    /// The one policy that governs everything, if the judge was given one.
    fixed: Option<&'h Rc<Policy>>,
    disk: &'h Disk<'h>,
    /// The project homes of the session itself.
    session: Vec<Home>,
    by_directory: RefCell<BTreeMap<String, Policies>>,
    used: RefCell<Policies>,
}

impl<'h> PolicyResolver<'h> {
    pub fn new(library: &'h Library, fixed: Option<&'h Rc<Policy>>, disk: &'h Disk<'h>) -> Self {
        let Disk { cwd, start, .. } = disk;
        let has_stayed = || cwd == start || paths::below(cwd, disk.project()).is_some();
        let session = match fixed {
            Some(_) => Vec::new(),
            None => library.project_homes(if has_stayed() { cwd } else { start }),
        };
        let (by_directory, used) = Default::default();
        Self { library, fixed, disk, session, by_directory, used }
    }

    /// Every policy that has been consulted, the session's first.
    pub fn used(&self) -> Policies {
        self.used.borrow().clone()
    }

    pub fn read(&self, evidence: Evidence<'_>) -> Vec<Reading> {
        let session = self.policy(&self.session);
        let nearest = |directory: &str| {
            (self.policies(directory).pop().unwrap_or_else(|| Rc::clone(&session)), 0)
        };
        let mut readings = vec![self.reading(evidence, &nearest, None)];
        for policy in self.used() {
            for table in 1..policy.root().tables {
                let held = (Rc::clone(&policy), table);
                readings.push(self.reading(evidence, &|_| held.clone(), Some(held.clone())));
            }
        }
        readings
    }

    fn reading(
        &self,
        evidence: Evidence<'_>,
        tables: understand::Tables<'_>,
        held: Option<(Rc<Policy>, u8)>,
    ) -> Reading {
        let mut reading = Reading { held, actions: Vec::new(), implied: Vec::new() };
        for action in understand::actions(evidence, tables) {
            let policies = self.governing(&action);
            if let Some(search) = Search::new(&action, evidence) {
                let found = self.look_inside(&search, &policies, &reading);
                reading.implied.extend(found);
            }
            if !action.spares_path() {
                reading.actions.push((policies, action));
            }
        }
        reading
    }

    /// Looks under the policies of the folder, and then under those of the project's folders inside it.
    fn look_inside(&self, search: &Search<'_>, own: &Policies, reading: &Reading) -> Vec<Implied> {
        let under = |policy: &Rc<Policy>| {
            let table = reading.table_of(policy);
            let has_spoken = |rule: &Candidate| {
                reading.implied.iter().any(|it| it.rule == *rule && Rc::ptr_eq(&it.policy, policy))
            };
            let counts =
                |rule: &Candidate| table.is_none_or(|it| it == rule.table) && !has_spoken(rule);
            let governs =
                |file: &Action| self.governing(file).iter().any(|it| Rc::ptr_eq(it, policy));
            search.under(policy, &counts, &governs)
        };
        let mut found = Vec::from_iter(own.iter().flat_map(under));
        // A sweep of the home folder would otherwise compile the policy of every project in it.
        let mut folders = search.folders_with_policies();
        folders.retain(|folder| paths::below(folder, self.disk.project()).is_some());
        for folder in folders {
            found.extend(self.policies(&folder).last().into_iter().flat_map(under));
        }
        found
    }

    fn governing(&self, action: &Action) -> Policies {
        let cwd = action.command.as_ref().map_or(self.disk.cwd.as_str(), |command| &command.cwd);
        let Some(target) = action.file().map(|file| &file.target) else {
            return self.policies(cwd);
        };
        let mut policies = self.policies(target.known_part(self.disk).unwrap_or(cwd));
        // A link does not take a path out from under the policy of the folder that it is in.
        if target.local(self.disk).is_some_and(|resolved| resolved != target.written)
            && let Some(parent) = paths::parent(&target.written)
        {
            policies.extend(self.policies(&self.disk.resolve(parent, false)));
            policies.dedup_by(|one, other| Rc::ptr_eq(one, other));
        }
        policies
    }

    /// An action takes the layers down to its path. Outside the project it keeps the session's too.
    fn policies(&self, path: &str) -> Policies {
        let directory = self.fixed.is_none().then(|| self.disk.nearest_directory(path)).flatten();
        let Some(directory) = directory else { return vec![self.policy(&self.session)] };
        if let Some(policies) = self.by_directory.borrow().get(directory) {
            return policies.clone();
        }
        let own = self.library.project_homes(directory);
        let policies =
            if own == self.session || paths::below(directory, self.disk.project()).is_some() {
                vec![self.policy(&own)]
            } else if self.session.starts_with(&own) {
                vec![self.policy(&self.session)]
            } else {
                vec![self.policy(&self.session), self.policy(&own)]
            };
        self.by_directory.borrow_mut().insert(directory.to_owned(), policies.clone());
        policies
    }

    fn policy(&self, homes: &[Home]) -> Rc<Policy> {
        let policy = self.fixed.cloned().unwrap_or_else(|| self.library.policy(homes));
        let mut used = self.used.borrow_mut();
        if !used.iter().any(|other| Rc::ptr_eq(other, &policy)) {
            if self.fixed.is_none() {
                policy.hide_values_of(&[&self.disk.start, &self.disk.cwd]);
            }
            used.push(Rc::clone(&policy));
        }
        policy
    }
}

/// Each action of each reading under each of its policies.
pub fn cases<'c>(readings: &'c [Reading], evidence: Evidence<'c>) -> Vec<Case<'c>> {
    let mut cases = Vec::new();
    for reading in readings {
        for (position, (policies, action)) in reading.actions.iter().enumerate() {
            cases.extend(policies.iter().map(|policy| {
                let table = reading.table_of(policy);
                let position = reading.held.is_none().then_some(position);
                let subject = Subject::of_action(action, evidence, policy, table.unwrap_or(0));
                Case { subject, table, rule: None, position }
            }));
        }
        cases.extend(reading.implied.iter().map(|Implied { policy, rule, action }| Case {
            subject: Subject::of_action(action, evidence, policy, rule.table),
            table: None,
            rule: Some(*rule),
            position: None,
        }));
    }
    cases
}
