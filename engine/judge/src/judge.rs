//! The one path from a call to its verdict.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use tg_base::Machine;
use tg_policy::compiled::Candidate;
use tg_policy::{Builtin, Decision, Library, Mode, On, OnError, Policy};

use crate::action::Detail;
use crate::call::Call;
use crate::disk::{Disk, FileCache};
use crate::evaluate::triggers;
use crate::facts::{Evidence, FactSource};
use crate::marks;
use crate::resolver::{Case, PolicyResolver, cases};
use crate::summary::{ActionSummary, Reach};
use crate::tally::MarkChange;
use crate::trace::{Stated, Trace};
use crate::verdict::{Evaluation, Finding, Verdict, add_new};

/// How many calls share what they saw of the disk, which bounds the memory that it takes.
const CALLS_SHARING_A_CACHE: usize = 256;
/// How many questions about one call are gathered. A yes to the call is not remembered for more.
const MAX_QUESTIONS: usize = 64;

/// Judges calls against the policies in force where they act.
pub struct Judge {
    library: Library,
    fixed: Option<Rc<Policy>>,
    /// With a fixed policy, what recent calls saw, and how many they were.
    recent: RefCell<(Rc<FileCache>, usize)>,
}

impl Judge {
    /// A judge for this machine's policies, on top of `builtin`.
    pub fn new(builtin: Builtin, machine: Machine) -> Self {
        Self { library: Library::new(builtin, machine), fixed: None, recent: RefCell::default() }
    }

    /// The same for git's hooks, which also go by the settings that matter only to commits.
    pub fn for_commits(builtin: Builtin, machine: Machine) -> Self {
        let judge = Self::new(builtin, machine);
        Self { library: judge.library.for_commits(), ..judge }
    }

    /// A judge that holds every call against `policy`, wherever it acts. It is for many calls that
    /// are not run, so it may not notice a change to the disk between two of them.
    pub fn with_policy(builtin: Builtin, machine: Machine, policy: Policy) -> Self {
        Self { fixed: Some(Rc::new(policy)), ..Self::new(builtin, machine) }
    }

    /// The policies that it judges by.
    pub fn library(&self) -> &Library {
        &self.library
    }

    /// The verdict on `call`.
    pub fn judge(&self, call: &Call) -> Verdict {
        self.evaluate(call, &Stated::new(), &[], |cases, policies, _| verdict(cases, policies))
    }

    /// The verdict on `call` given what `sources` know, with what the call does.
    pub fn judge_with(&self, call: &Call, sources: &[&dyn FactSource]) -> Evaluation {
        self.evaluate(call, &Stated::new(), sources, |cases, policies, disk| {
            let summaries = summaries(cases, disk);
            let actions = cases.iter().filter_map(|case| case.subject.action);
            let reaches = actions.map(|action| action.reach(disk));
            let reach =
                reaches.chain(summaries.iter().map(|it| it.reach)).max().unwrap_or_default();
            let acts = !summaries.is_empty() || reach != Reach::Nothing;
            let project = (!call.event.is_call() || acts).then(|| disk.project());
            Evaluation {
                verdict: verdict(cases, policies),
                project: project.map(str::to_owned),
                summaries,
                reach,
                changes: changes(cases, disk),
                marks: has_marks(policies, call).then(|| mark_changes(disk)),
                policy: policies.first().cloned().unwrap_or_else(|| self.policy_in(&call.cwd)),
            }
        })
    }

    /// What `call` does to the marks, with some facts taken as `stated`.
    pub fn mark_changes(&self, call: &Call, stated: &Stated) -> Vec<MarkChange> {
        self.evaluate(call, stated, &[], |_, _, disk| mark_changes(disk))
    }

    /// The verdict on `call` and how it was reached, with some facts taken as `stated`.
    pub fn explain(&self, call: &Call, stated: &Stated) -> Trace {
        self.explain_with(call, stated, &[])
    }

    /// As [`Judge::explain`], given what `sources` know.
    pub fn explain_with(&self, call: &Call, stated: &Stated, sources: &[&dyn FactSource]) -> Trace {
        self.evaluate(call, stated, sources, |cases, policies, disk| {
            crate::explain::trace(verdict(cases, policies), cases, policies, disk, None)
        })
    }

    /// As [`Judge::explain_with`], with only the rule `id` traced. The verdict is still that of all rules.
    pub fn explain_rule(
        &self,
        call: &Call,
        stated: &Stated,
        sources: &[&dyn FactSource],
        id: &str,
    ) -> Trace {
        self.evaluate(call, stated, sources, |cases, policies, disk| {
            crate::explain::trace(verdict(cases, policies), cases, policies, disk, Some(id))
        })
    }

    /// The policy in force in `directory`.
    pub fn policy_in(&self, directory: &str) -> Rc<Policy> {
        let disk = self.disk(&Call { cwd: directory.to_owned(), ..Call::default() });
        self.fixed.clone().unwrap_or_else(|| {
            let policy = self.library.policy(&self.library.project_homes(&disk.cwd));
            policy.hide_values_of(&[&disk.cwd]);
            policy
        })
    }

    /// What the policy in force in `directory` wants done when a call cannot be judged.
    pub fn on_error(&self, directory: &str) -> OnError {
        self.policy_in(directory).root().on_error
    }

    pub(crate) fn disk(&self, call: &Call) -> Disk<'_> {
        if self.fixed.is_none() {
            return Disk::new(self.library.machine(), call, Rc::default());
        }
        let (cache, calls) = &mut *self.recent.borrow_mut();
        if *calls >= CALLS_SHARING_A_CACHE {
            (*cache, *calls) = Default::default();
        }
        *calls += 1;
        Disk::new(self.library.machine(), call, Rc::clone(cache))
    }

    pub(crate) fn evaluate<T>(
        &self,
        call: &Call,
        stated: &Stated,
        sources: &[&dyn FactSource],
        conclude: impl Fn(&[Case<'_>], &[Rc<Policy>], &Disk<'_>) -> T,
    ) -> T {
        let disk = self.disk(call);
        let evidence = Evidence { call, disk: &disk, sources, stated };
        loop {
            let damaged = self.library.damaged();
            let resolver = PolicyResolver::new(&self.library, self.fixed.as_ref(), &disk);
            let readings = resolver.read(evidence);
            let cases = cases(&readings, evidence);
            let policies = resolver.used();
            if has_marks(&policies, call) {
                disk.mark_changes.replace(marks::changes(&cases));
            }
            let conclusion = conclude(&cases, &policies, &disk);
            // A cached policy that turned out damaged is compiled afresh the next time round.
            if self.library.damaged() == damaged {
                return conclusion;
            }
        }
    }
}

fn has_marks(policies: &[Rc<Policy>], call: &Call) -> bool {
    policies.iter().any(|policy| !triggers(policy, call).is_empty())
}

fn mark_changes(disk: &Disk<'_>) -> Vec<MarkChange> {
    disk.mark_changes.borrow().iter().map(|(change, _)| change.clone()).collect()
}

fn verdict(cases: &[Case<'_>], policies: &[Rc<Policy>]) -> Verdict {
    let mut queue = BTreeSet::new();
    for (index, case) in cases.iter().enumerate() {
        queue.extend(case.candidates().into_iter().map(|candidate| (candidate, index)));
    }

    let mut verdict = Verdict::default();
    let mut refusal: Option<Finding> = None;
    // A refusal that is given only once must not hide one that lasts.
    let mut lasts = false;
    let (mut approvals, mut rewrites) = (Vec::new(), Vec::new());
    for (candidate, index) in &queue {
        let Some(case) = cases.get(*index) else { continue };
        let is_observed = candidate.mode == Mode::Observe;
        let is_verdict =
            !is_observed && !candidate.has_check && candidate.decision <= Decision::Allow;
        // Candidates come strictest first, so one that cannot beat the refusal is never evaluated.
        let best = refusal.as_ref().map(|best| (best.decision, best.class));
        let is_beaten = |decision| best.is_some_and(|best| best <= (decision, candidate.class));
        // But a yes is given to the whole call, so it must be known what else that agrees to.
        let is_gathered = candidate.decision == Decision::Ask
            && best.is_some_and(|(decision, _)| decision == Decision::Ask)
            && verdict.questions.len() < MAX_QUESTIONS;
        if is_verdict && lasts && is_beaten(candidate.decision) && !is_gathered {
            continue;
        }
        let Some(decision) = case.subject.decide(candidate) else {
            let lapsed = candidate.is_crossing.then(|| case.subject.lapsed(candidate));
            verdict.lapsed.extend(lapsed.flatten());
            continue;
        };
        let is_question = is_verdict && decision == Decision::Ask;
        match is_question.then(|| case.subject.question(candidate)).flatten() {
            Some(question) if question.answer.is_some() => {
                verdict.answered.push(question);
                continue;
            }
            question => verdict.questions.extend(question),
        }
        if is_verdict && refusal.is_none() || is_observed && verdict.provenance.is_none() {
            verdict.provenance = Some(case.subject.policy.root().provenance.clone());
        }
        if is_verdict && decision == Decision::Allow {
            approvals.push((candidate, *index));
        } else if decision == Decision::Rewrite && !is_observed {
            rewrites.push((*candidate, *index));
        } else if is_verdict {
            let finding = case.subject.finding(candidate, decision);
            lasts |= finding.as_ref().is_some_and(|finding| finding.once.is_none());
            if !is_beaten(decision) {
                refusal = finding;
            }
        } else if let Some(finding) = case.subject.finding(candidate, decision) {
            let findings = match (is_observed, candidate.has_check) {
                // Watching a rule starts no command, so nothing is known of its check.
                (true, true) => continue,
                (true, false) => &mut verdict.observed,
                (false, true) => &mut verdict.checks,
                (false, false) => &mut verdict.effects,
            };
            // A notice is given for each file that it is about. Any other rule speaks once a call.
            let is_notice = finding.action == On::SessionStart;
            let repeats = |other: &Finding| {
                (&other.rule, &other.with.run) == (&finding.rule, &finding.with.run)
                    && (!is_notice || other.reason == finding.reason)
            };
            if !findings.iter().any(repeats) {
                findings.push(finding);
            }
        }
    }
    verdict.finding = match refusal {
        Some(finding) => Some(Finding { once: finding.once.filter(|_| !lasts), ..finding }),
        // A yes answers one rule. It must not uncover an approval that skips the harness's prompt.
        None if !verdict.answered.is_empty() => None,
        None => approval(cases, &approvals),
    };
    verdict.rewrite = policies
        .first()
        .and_then(|policy| crate::rewrite::first(&rewrites, cases, &|_| (Rc::clone(policy), 0)));
    let asks = verdict.finding.as_ref().is_some_and(|finding| finding.decision == Decision::Ask);
    verdict.questions.retain(|_| asks);
    for policy in policies {
        add_new(&mut verdict.warnings, policy.root().warnings.clone());
    }
    verdict.on_error =
        policies.iter().map(|policy| policy.root().on_error).min().unwrap_or_default();
    verdict
}

fn summaries(cases: &[Case<'_>], disk: &Disk<'_>) -> Vec<ActionSummary> {
    if let Some(summaries) = cases.first().and_then(|case| case.subject.summaries()) {
        return summaries.to_vec();
    }
    let mut last = None;
    let main =
        cases.iter().filter(|case| case.position.is_some_and(|it| last.replace(it) != Some(it)));
    let actions = main.filter_map(|case| case.subject.action);
    let kept = actions.filter(|it| matches!(it.on, On::Read | On::Write | On::Delete | On::Fetch));
    kept.map(|action| action.summary(disk)).collect()
}

fn changes(cases: &[Case<'_>], disk: &Disk<'_>) -> Vec<ActionSummary> {
    let is_held = cases.iter().any(|case| case.position.is_none());
    let reading = cases.iter().filter(|case| case.position.is_none() == is_held);
    let actions = reading.filter_map(|case| case.subject.action);
    let changes = actions.filter(|action| matches!(action.on, On::Write | On::Delete));
    changes.map(|action| action.summary(disk)).collect()
}

/// A call is approved when all of it is understood and every action of the agent's own is approved.
/// What a stored script does is part of the command that starts it.
fn approval(cases: &[Case<'_>], approvals: &[(&Candidate, usize)]) -> Option<Finding> {
    let (candidate, first) = approvals.first()?;
    let approved: BTreeSet<_> = approvals.iter().map(|(_, index)| *index).collect();
    let is_settled = |(index, case): (usize, &Case<'_>)| {
        let is_stored =
            case.subject.command.is_some_and(|command| !command.context.scripts.is_empty());
        let is_understood =
            !matches!(case.subject.action.map(|action| &action.detail), Some(Detail::Obstacle(..)));
        case.position.is_none() || is_stored || is_understood && approved.contains(&index)
    };
    let is_approved = cases.iter().enumerate().all(is_settled);
    is_approved.then(|| cases.get(*first)?.subject.finding(candidate, Decision::Allow))?
}
