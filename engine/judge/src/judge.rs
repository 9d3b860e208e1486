//! The one path from a call to its verdict.

use std::cell::RefCell;
use std::rc::Rc;

use tg_policy::compiled::Candidate;
use tg_policy::layers::Home;
use tg_policy::{Builtin, Decision, Library, Machine, Mode, OnError, Policy, paths};

use crate::action::{Action, Detail};
use crate::call::Call;
use crate::disk::{Disk, Entry};
use crate::facts::Subject;
use crate::trace::{Stated, Trace};
use crate::understand;
use crate::verdict::{Finding, Verdict};

/// Judges calls against the policies in force where they act.
pub struct Judge {
    library: Library,
    fixed: Option<Rc<Policy>>,
}

/// One reading of a call: its actions as one table of programs gives them.
pub(crate) struct Reading {
    /// The policy whose extra table this is, and the table's number; `None` for the main reading.
    pub held: Option<(Rc<Policy>, u8)>,
    /// Each action with the policies that govern it.
    pub actions: Vec<(Action, Vec<Rc<Policy>>)>,
}

/// An action under one policy.
pub(crate) struct Case<'c> {
    pub subject: Subject<'c>,
    /// Only rules of this table count, if there is one.
    pub table: Option<u8>,
    /// The action's position in the main reading, if it is part of that.
    pub position: Option<usize>,
}

impl Judge {
    /// A judge for this machine's policies, on top of `builtin`.
    pub fn new(builtin: Builtin, machine: Machine) -> Self {
        Self { library: Library::new(builtin, machine), fixed: None }
    }

    /// The same for git's hooks, which also go by the settings that matter only to commits.
    pub fn for_commits(builtin: Builtin, machine: Machine) -> Self {
        Self { library: Library::new(builtin, machine).for_commits(), fixed: None }
    }

    /// A judge that holds every call against `policy`, wherever it acts.
    pub fn with_policy(builtin: Builtin, machine: Machine, policy: Policy) -> Self {
        Self { fixed: Some(Rc::new(policy)), ..Self::new(builtin, machine) }
    }

    /// The policies that it judges by.
    pub fn library(&self) -> &Library {
        &self.library
    }

    /// The verdict on `call`.
    pub fn judge(&self, call: &Call) -> Verdict {
        self.hear(call, &Stated::new(), |cases, policies, _| verdict(cases, policies))
    }

    /// The verdict on `call` and how it was reached, with some facts taken as `stated`.
    pub fn explain(&self, call: &Call, stated: &Stated) -> Trace {
        self.hear(call, stated, |cases, policies, disk| {
            crate::explain::trace(verdict(cases, policies), cases, policies, disk, None)
        })
    }

    /// As [`Judge::explain`], with only the rule `id` traced. The verdict is still that of all rules.
    pub fn explain_rule(&self, call: &Call, stated: &Stated, id: &str) -> Trace {
        self.hear(call, stated, |cases, policies, disk| {
            crate::explain::trace(verdict(cases, policies), cases, policies, disk, Some(id))
        })
    }

    /// The policy in force in `directory`.
    pub fn policy_in(&self, directory: &str) -> Rc<Policy> {
        let disk = Disk::new(
            self.library.machine(),
            &Call { cwd: directory.to_owned(), ..Call::default() },
        );
        self.fixed
            .clone()
            .unwrap_or_else(|| self.library.policy(&self.library.project_homes(&disk.cwd)))
    }

    /// What the policy in force in `directory` wants done when a call cannot be judged.
    pub fn on_error(&self, directory: &str) -> OnError {
        self.policy_in(directory).root().on_error
    }

    pub(crate) fn hear<T>(
        &self,
        call: &Call,
        stated: &Stated,
        conclude: impl Fn(&[Case<'_>], &[Rc<Policy>], &Disk<'_>) -> T,
    ) -> T {
        let disk = Disk::new(self.library.machine(), call);
        loop {
            let damaged = self.library.damaged();
            let hearing = Hearing { judge: self, disk: &disk, used: RefCell::default() };
            let readings = hearing.read(call);
            let cases = cases(&readings, call, &disk, stated);
            let conclusion = conclude(&cases, &hearing.used.borrow(), &disk);
            // A cached policy that turned out damaged is compiled afresh the next time round.
            if self.library.damaged() == damaged {
                return conclusion;
            }
        }
    }
}

struct Hearing<'h> {
    judge: &'h Judge,
    disk: &'h Disk<'h>,
    used: RefCell<Vec<Rc<Policy>>>,
}

impl Hearing<'_> {
    fn read(&self, call: &Call) -> Vec<Reading> {
        let session = self.policy(&self.session_homes());
        let nearest = |directory: &str| {
            (self.policies(Some(directory)).pop().unwrap_or_else(|| Rc::clone(&session)), 0)
        };
        let mut readings = vec![self.reading(call, &nearest, None)];
        let used = self.used.borrow().clone();
        for (policy, table) in used
            .iter()
            .flat_map(|policy| (1..policy.root().tables).map(move |table| (policy, table)))
        {
            readings.push(self.reading(
                call,
                &|_| (Rc::clone(policy), table),
                Some((Rc::clone(policy), table)),
            ));
        }
        readings
    }

    fn reading(
        &self,
        call: &Call,
        tables: understand::Tables<'_>,
        held: Option<(Rc<Policy>, u8)>,
    ) -> Reading {
        let actions = understand::actions(call, self.disk, tables).into_iter().map(|action| {
            let cwd =
                action.command.as_ref().map_or(self.disk.cwd.as_str(), |command| &command.cwd);
            let Some(target) = action.file().map(|file| &file.target) else {
                let policies = self.policies(Some(cwd));
                return (action, policies);
            };
            let directory_of = |path| {
                if self.disk.entry(path) == Entry::Directory {
                    Some(path)
                } else {
                    paths::parent(path)
                }
            };
            let mut policies =
                self.policies(target.known_part(self.disk).and_then(directory_of).or(Some(cwd)));
            // A link does not take a path out from under the policy of the folder that it is in.
            if target.local(self.disk).is_some_and(|resolved| resolved != target.written) {
                let written =
                    paths::parent(&target.written).map(|parent| self.disk.resolve(parent, false));
                policies.extend(self.policies(written.as_deref()));
                policies.dedup_by(|one, other| Rc::ptr_eq(one, other));
            }
            (action, policies)
        });
        Reading { held, actions: actions.collect() }
    }

    /// An action takes the layers down to its directory. Outside the project it keeps the session's too.
    fn policies(&self, directory: Option<&str>) -> Vec<Rc<Policy>> {
        let library = &self.judge.library;
        let directory =
            directory.filter(|directory| self.judge.fixed.is_none() && directory.len() < 4096);
        let directory = directory.and_then(|path| {
            paths::ancestors(path).find(|path| self.disk.entry(path) == Entry::Directory)
        });
        let session = self.session_homes();
        let own = directory.map(|directory| library.project_homes(directory)).unwrap_or_default();
        let is_inside = || {
            directory
                .is_some_and(|directory| paths::below(directory, self.disk.project()).is_some())
        };
        if own == session || is_inside() {
            vec![self.policy(&own)]
        } else if session.starts_with(&own) {
            vec![self.policy(&session)]
        } else {
            vec![self.policy(&session), self.policy(&own)]
        }
    }

    fn session_homes(&self) -> Vec<Home> {
        if self.judge.fixed.is_some() {
            return Vec::new();
        }
        let Disk { cwd, start, .. } = self.disk;
        let has_stayed = cwd == start || paths::below(cwd, self.disk.project()).is_some();
        self.judge.library.project_homes(if has_stayed { cwd } else { start })
    }

    fn policy(&self, homes: &[Home]) -> Rc<Policy> {
        let policy = self.judge.fixed.clone().unwrap_or_else(|| self.judge.library.policy(homes));
        let mut used = self.used.borrow_mut();
        if !used.iter().any(|other| Rc::ptr_eq(other, &policy)) {
            used.push(Rc::clone(&policy));
        }
        policy
    }
}

fn cases<'c>(
    readings: &'c [Reading],
    call: &'c Call,
    disk: &'c Disk<'c>,
    stated: &'c Stated,
) -> Vec<Case<'c>> {
    let mut cases = Vec::new();
    for reading in readings {
        for (position, (action, policies)) in reading.actions.iter().enumerate() {
            cases.extend(policies.iter().map(|policy| {
                let (table, position) = match &reading.held {
                    None => (Some(0), Some(position)),
                    // An action that the main reading hid may fall under a policy with no reading of its own.
                    Some((holder, table)) => (Rc::ptr_eq(holder, policy).then_some(*table), None),
                };
                Case {
                    subject: Subject::of_action(
                        action,
                        call,
                        disk,
                        policy,
                        table.unwrap_or(0),
                        stated,
                    ),
                    table,
                    position,
                }
            }));
        }
    }
    cases
}

fn verdict(cases: &[Case<'_>], policies: &[Rc<Policy>]) -> Verdict {
    let mut queue: Vec<(Candidate, usize)> = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        let candidates = case.subject.candidates().into_iter();
        queue.extend(
            candidates
                .filter(|candidate| case.table.is_none_or(|table| table == candidate.table))
                .map(|candidate| (candidate, index)),
        );
    }
    queue.sort_unstable();
    queue.dedup();

    let mut verdict = Verdict::default();
    let mut refusal: Option<Finding> = None;
    // A refusal that is given only once must not hide one that lasts.
    let mut lasts = false;
    let mut approvals = Vec::new();
    for (candidate, index) in &queue {
        let Some(case) = cases.get(*index) else { continue };
        let is_observed = candidate.mode == Mode::Observe;
        let is_verdict = !is_observed && candidate.decision <= Decision::Allow;
        // Candidates come strictest first, so one that cannot beat the refusal is never evaluated.
        let is_beaten = |decision| {
            refusal
                .as_ref()
                .is_some_and(|best| (best.decision, best.class) <= (decision, candidate.class))
        };
        if is_verdict && lasts && is_beaten(candidate.decision) {
            continue;
        }
        let Some(decision) = case.subject.decide(candidate) else { continue };
        if is_verdict && decision == Decision::Allow {
            approvals.push((candidate, *index));
        } else if is_verdict {
            let finding = case.subject.finding(candidate, decision);
            lasts |= finding.as_ref().is_some_and(|finding| !finding.once);
            if !is_beaten(decision) {
                refusal = finding;
            }
        } else if let Some(finding) = case.subject.finding(candidate, decision) {
            let findings = if is_observed { &mut verdict.observed } else { &mut verdict.effects };
            findings.extend(
                Some(finding)
                    .filter(|finding| findings.iter().all(|other| other.rule != finding.rule)),
            );
        }
    }
    verdict.finding = match refusal {
        Some(finding) => Some(Finding { once: !lasts, ..finding }),
        None => approval(cases, &approvals),
    };
    for root in policies.iter().map(|policy| policy.root()) {
        verdict.warnings.extend(
            root.warnings
                .iter()
                .filter(|warning| !verdict.warnings.contains(warning))
                .cloned()
                .collect::<Vec<_>>(),
        );
    }
    verdict.on_error =
        policies.iter().map(|policy| policy.root().on_error).min().unwrap_or_default();
    verdict
}

/// A call is approved when all of it is understood and every action of the agent's own is approved.
/// What a stored script does is part of the command that starts it.
fn approval(cases: &[Case<'_>], approvals: &[(&Candidate, usize)]) -> Option<Finding> {
    let (candidate, first) = approvals.first()?;
    let approved: std::collections::BTreeSet<_> =
        approvals.iter().map(|(_, index)| *index).collect();
    let is_settled = |(index, case): (usize, &Case<'_>)| {
        let is_stored =
            case.subject.command.is_some_and(|command| !command.context.scripts.is_empty());
        let is_understood =
            !matches!(case.subject.action.map(|action| &action.detail), Some(Detail::Obstacle(..)));
        case.position.is_none() || is_stored || is_understood && approved.contains(&index)
    };
    cases
        .iter()
        .enumerate()
        .all(is_settled)
        .then(|| cases.get(*first)?.subject.finding(candidate, Decision::Allow))?
}
