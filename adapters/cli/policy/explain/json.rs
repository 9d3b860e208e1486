//! An explanation as JSON.

use serde_json::{Map, Value, json};
use tg_judge::Finding;
use tg_judge::trace::{ActionTrace, RuleResult, RuleTrace, TestTrace};
use tg_policy::Decision;
use tg_policy::compiled::Hold;

use super::{Explanation, text};

pub(super) fn report(Explanation { call, trace, fault, envelope }: &Explanation) -> Value {
    let verdict = &trace.verdict;
    let finding = verdict.finding.as_ref();
    let rules = |keep| Vec::from_iter(text::select(trace, keep).into_iter().map(rule));
    json!({
        "version": 1,
        "decision": finding.map_or(Decision::Allow, |it| it.decision),
        "approval": finding.is_some_and(|it| it.decision == Decision::Allow),
        "rule": finding.map(|it| &it.rule),
        "reason": finding.map(|it| &it.reason),
        "instead": finding.and_then(|it| it.instead.as_ref()),
        "message": finding.map(Finding::message),
        "effects": verdict.effects.iter().map(effect).collect::<Vec<_>>(),
        "checks": verdict.checks.iter().map(effect).collect::<Vec<_>>(),
        "observed": verdict.observed.iter().map(effect).collect::<Vec<_>>(),
        "warnings": verdict.warnings.iter().chain(fault).collect::<Vec<_>>(),
        "cwd": call.cwd,
        "project": trace.project,
        "actions": trace.actions.iter().map(action).collect::<Vec<_>>(),
        "matches": rules(text::is_match),
        "set_aside": rules(text::is_set_aside),
        "near_misses": rules(text::is_near_miss),
        "waiting": trace.waiting,
        "layers": trace.layers,
        "envelope": envelope,
    })
}

fn effect(Finding { rule, decision, reason, instead, with, .. }: &Finding) -> Value {
    json!({ "rule": rule, "decision": decision, "reason": reason, "instead": instead, "with": with })
}

fn action(ActionTrace { on, via, subject, depth, facts, .. }: &ActionTrace) -> Value {
    let facts: Map<_, _> =
        facts.iter().map(|(it, value)| (it.name().into(), value.clone())).collect();
    json!({ "action": on, "via": via, "subject": subject, "depth": depth, "facts": facts })
}

fn rule((action, rule): (usize, &RuleTrace)) -> Value {
    let exceptions = rule.exceptions.iter().map(|it| {
        json!({ "origin": it.origin, "reason": it.reason, "expires": it.expires, "expired": it.expired })
    });
    json!({
        "rule": rule.id,
        "action": action,
        "outcome": match rule.outcome {
            RuleResult::Matched => "matched",
            RuleResult::Undecided => "undecided",
            RuleResult::Lifted => "lifted",
            RuleResult::Answered => "answered",
            RuleResult::Exempt => "exempt",
            RuleResult::NearMiss => "near-miss",
        },
        "decision": text::decision_of(rule),
        "mode": rule.mode,
        "pack": rule.pack,
        "class": rule.class,
        "origin": rule.origin,
        "tuned": rule.tuned,
        "held": rule.held.as_ref().map(|hold| match hold {
            Hold::Locked(origin) => json!({ "by": "lock", "origin": origin }),
            Hold::Untrusted => json!({ "by": "trust" }),
            Hold::Broken => json!({ "by": "errors" }),
        }),
        "remember": rule.reach.as_ref().map(|reach| {
            let same = reach.same.iter().map(|(fact, values)| (fact.name().into(), json!(values)));
            json!({ "same": Map::from_iter(same), "for": reach.lasts, "yes": rule.answer })
        }),
        "when": rule.when.iter().map(test).collect::<Vec<_>>(),
        "unless": rule.unless.iter().map(test).collect::<Vec<_>>(),
        "exceptions": exceptions.collect::<Vec<_>>(),
    })
}

fn test(TestTrace { name, test, value, held, causes, .. }: &TestTrace) -> Value {
    let mut test = json!({ "fact": name, "test": test, "value": value, "held": held });
    if let Some(test) = test.as_object_mut().filter(|_| !causes.is_empty()) {
        test.insert("left_by".to_owned(), json!(causes));
    }
    test
}
