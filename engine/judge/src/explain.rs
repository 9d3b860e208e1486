//! Going over a judged call once more, rule by rule, to say why it came out as it did.

use std::rc::Rc;

use tg_base::text::printable;
use tg_policy::compiled::marks::name_of;
use tg_policy::compiled::{About, Candidate, Clause, Condition, Key, Rule};
use tg_policy::facts::{Cost, Type};
use tg_policy::{Decision, Fact, Policy};

use crate::disk::Disk;
use crate::evaluate::Polarity;
use crate::facts::{Subject, Value};
use crate::resolver::Case;
use crate::trace::{ActionTrace, ExceptionTrace, RuleResult, RuleTrace, TestTrace, Trace};
use crate::truth::Truth;
use crate::verdict::{Verdict, add_new};

/// Past this many actions, only those that the index finds rules for are traced in full.
const MAX_SEARCHED_FOR_MISSES: usize = 200;
const MAX_FACT_CHARACTERS: usize = 400;
const MAX_FACT_VALUES: usize = 50;

pub fn trace(
    verdict: Verdict,
    cases: &[Case<'_>],
    policies: &[Rc<Policy>],
    disk: &Disk<'_>,
    only: Option<&str>,
) -> Trace {
    let mut trace = Trace { verdict, project: disk.project().to_owned(), ..Trace::default() };
    let mut all_rules = Vec::new();
    for policy in policies {
        if let Some(id) = only {
            all_rules.push((policy, policy.find(Key::Rule(id)).unwrap_or_default()));
            continue;
        }
        let overview = policy.overview();
        add_new(&mut trace.layers, overview.layers);
        add_new(&mut trace.waiting, overview.waiting);
        all_rules.push((policy, overview.rules));
    }
    for (index, case) in cases.iter().enumerate() {
        let subject = &case.subject;
        let all =
            all_rules.iter().find(|(policy, _)| std::ptr::eq(Rc::as_ptr(policy), subject.policy));
        let candidates = match all.filter(|_| index < MAX_SEARCHED_FOR_MISSES || only.is_some()) {
            Some((_, rules)) => rules.iter().copied().filter(|rule| case.counts(rule)).collect(),
            None => case.candidates(),
        };
        let rules = candidates.iter().filter_map(|rule| subject.rule_trace(rule, only.is_some()));
        add(
            &mut trace.actions,
            subject.action_trace(rules.collect(), only.is_none()),
            case.position,
        );
    }
    trace
}

/// An action is shown once, however many policies and tables it was judged under.
fn add(actions: &mut Vec<ActionTrace>, mut action: ActionTrace, position: Option<usize>) {
    let same = match position {
        Some(position) => actions.get_mut(position),
        None => actions
            .iter_mut()
            .find(|other| (other.on, &other.subject) == (action.on, &action.subject)),
    };
    match same {
        Some(same) => {
            let key = |rule: &RuleTrace| (rule.id.clone(), rule.outcome, rule.mode, rule.decision);
            action.rules.retain(|rule| same.rules.iter().all(|other| key(other) != key(rule)));
            same.rules.append(&mut action.rules);
        }
        None if position.is_some() || action.rules.iter().any(|rule| rule.finding.is_some()) => {
            actions.push(action)
        }
        None => {}
    }
}

impl Subject<'_> {
    /// Masking every fact costs more than judging, so the trace of one rule goes without them.
    fn action_trace(&self, rules: Vec<RuleTrace>, with_facts: bool) -> ActionTrace {
        let free =
            Fact::ALL.iter().filter(|fact| with_facts && fact.declaration().cost == Cost::Free);
        ActionTrace {
            on: self.on,
            via: self.action.map_or(tg_policy::Via::Tool, |action| action.via()),
            subject: self.describe(),
            depth: self.command.map_or(0, |command| command.context.wrappers.len()),
            facts: free.filter_map(|fact| Some((*fact, self.json(*fact)?))).collect(),
            rules,
        }
    }

    fn json(&self, fact: Fact) -> Option<serde_json::Value> {
        Some(match &*self.value(fact, 1) {
            Value::Absent => return None,
            Value::Unknown => serde_json::Value::Null,
            Value::Bool(value) => (*value).into(),
            Value::Number(number) | Value::AtLeast(number) => (*number).into(),
            Value::Texts(values) | Value::Located { written: values, .. } => {
                let firsts = values.iter().filter_map(|spellings| spellings.first());
                let shown =
                    firsts.take(MAX_FACT_VALUES).map(|text| self.safe(text, MAX_FACT_CHARACTERS));
                let texts: Vec<_> = shown.collect();
                let first = texts.first()?.clone();
                if fact.declaration().many { texts.into() } else { first.into() }
            }
        })
    }

    /// How the rule came out, unless it was nowhere near and is not `wanted` all the same.
    fn rule_trace(&self, candidate: &Candidate, wanted: bool) -> Option<RuleTrace> {
        let rule: Rule = self.policy.get(candidate.rule)?;
        let polarity = Polarity::of(candidate.decision);
        let holds = self.guard(&rule.guard, polarity);
        let (when, failed) =
            self.nearest(&rule.guard.when, polarity, wanted || holds != Truth::No)?;
        let is_exempt = failed == 0 && holds == Truth::No;
        let exceptions = self.exceptions(&rule, polarity).filter(|_| holds != Truth::No);
        let exceptions: Vec<_> = exceptions
            .map(|(exception, expired)| ExceptionTrace {
                origin: printable(&exception.origin),
                reason: printable(&exception.reason),
                expires: exception.expires.map(|(_, date)| date),
                expired,
            })
            .collect();
        let decision = self.decide(candidate);
        let question = (decision == Some(Decision::Ask)).then(|| self.question(candidate));
        let (reach, answer) =
            question.flatten().map(|it| (it.reach, it.answer)).unwrap_or_default();
        let outcome = match holds {
            _ if answer.is_some() => RuleResult::Answered,
            Truth::No if is_exempt => RuleResult::Exempt,
            Truth::No => RuleResult::NearMiss,
            _ if exceptions.iter().any(|exception| !exception.expired) => RuleResult::Lifted,
            Truth::Unknown => RuleResult::Undecided,
            Truth::Yes => RuleResult::Matched,
        };
        let exempting = rule.guard.unless.0.iter().filter(|_| is_exempt || holds == Truth::Unknown);
        let exempting = exempting
            .map(|clauses| (self.clauses(clauses, polarity.flipped()), clauses))
            .filter(|(truth, _)| *truth != Truth::No);
        let unless = exempting
            .rev()
            .max_by_key(|(truth, _)| *truth)
            .map(|(_, clauses)| self.tests(clauses, polarity.flipped()));
        let about: About = self.policy.get(candidate.about)?;
        Some(RuleTrace {
            id: printable(&about.id),
            pack: about.pack.as_deref().map(printable),
            class: candidate.class,
            decision: candidate.decision,
            mode: candidate.mode,
            origin: printable(&about.origin),
            tuned: about.tuned.iter().map(|origin| printable(origin)).collect(),
            held: about.held,
            outcome,
            finding: decision.and_then(|decision| self.finding(candidate, decision)),
            reach,
            answer,
            when: self.tests(when, polarity),
            unless: unless.unwrap_or_default(),
            exceptions,
        })
    }

    /// The alternative that came nearest to holding, and how many of its tests failed.
    ///
    /// A miss is near when one test failed and another says that this is the rule's kind of call: a
    /// rule about another program, or one that only agrees on some switch, is not near.
    fn nearest<'c>(
        &self,
        when: &'c Condition,
        polarity: Polarity,
        at_any_distance: bool,
    ) -> Option<(&'c [Clause], usize)> {
        let names_the_call = |clause: &Clause| match clause.fact.declaration().kind {
            Type::Bool => false,
            Type::Word(_) => clause.fact == Fact::Change,
            _ => !matches!(clause.test, tg_policy::compiled::Test::Not(_)),
        };
        let alternatives = when.0.iter().filter_map(|clauses| {
            let (mut failed, mut unknown, mut is_its_kind) = (0, 0, false);
            for clause in clauses {
                match self.clause(clause, polarity) {
                    Truth::Yes => is_its_kind |= names_the_call(clause),
                    Truth::Unknown => unknown += 1,
                    Truth::No if at_any_distance => failed += 1,
                    Truth::No if failed == 1 || clause.fact == Fact::Program => return None,
                    Truth::No => failed += 1,
                }
                // A number that falls short of a limit is always worth seeing.
                is_its_kind |= matches!(clause.fact.declaration().kind, Type::Size | Type::Number)
                    && *self.value(clause.fact, 1) != Value::Absent;
            }
            (at_any_distance || failed == 0 || is_its_kind)
                .then_some(((failed, unknown), clauses.as_slice()))
        });
        let ((failed, _), clauses) = alternatives.min_by_key(|(distance, _)| *distance)?;
        Some((clauses, failed))
    }

    fn tests(&self, clauses: &[Clause], polarity: Polarity) -> Vec<TestTrace> {
        let tests = clauses.iter().map(|clause| {
            let held = self.clause(clause, polarity);
            let id = (clause.fact.family() == Fact::Marks).then(|| clause.fact.key());
            TestTrace {
                fact: clause.fact,
                name: match id {
                    Some(id) => Fact::Marks.with_key(name_of(id)).name().to_owned(),
                    None => printable(clause.fact.name()),
                },
                causes: id.map(|id| self.mark_causes(id)).unwrap_or_default(),
                test: printable(self.policy.get(clause.written).unwrap_or_default()),
                value: self.show(clause.fact),
                held: (held != Truth::Unknown).then_some(held == Truth::Yes),
            }
        });
        tests.collect()
    }
}
