//! Conditions and rules against one action, in three-valued logic.

use std::borrow::Cow;
use std::collections::BTreeSet;

use tg_base::paths;
use tg_policy::compiled::{
    About, Candidate, Clause, Condition, Exception, GRAM, Guard, Key, Patterns, Plan, Ref, Rule,
    Test,
};
use tg_policy::facts::{Cost, Type};
use tg_policy::{Class, Decision, EventKind, Fact, On, Policy};

use crate::call::Call;
use crate::facts::{Spellings, Subject, Value};
use crate::text::{HOLE, has_hole, is_blank_hole};
use crate::truth::Truth;

/// Which way a test's holding would move the verdict. A refusal tests a path both as written and
/// resolved, and an exemption only as resolved, so that a link can hide nothing and excuse nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Polarity {
    Refusing,
    Exempting,
}

impl Polarity {
    pub fn of(decision: Decision) -> Self {
        if decision == Decision::Allow { Self::Exempting } else { Self::Refusing }
    }

    pub fn flipped(self) -> Self {
        if self == Self::Refusing { Self::Exempting } else { Self::Refusing }
    }
}

/// What leaves and clears marks. An example may be about a rule that is off.
pub fn triggers(policy: &Policy, call: &Call) -> Vec<Candidate> {
    policy.find(Key::Triggers { only_live: !call.is_example }).unwrap_or_default()
}

impl Subject<'_> {
    /// The rules that the index cannot rule out, strictest first.
    pub fn candidates(&self) -> BTreeSet<Candidate> {
        let Some(Plan { always, exact, grams }) = self.policy.find(Key::Plan(self.on)) else {
            return BTreeSet::new();
        };
        let mut buckets = BTreeSet::new();
        let mut look_up = |key: Key<'_>| buckets.extend(self.policy.locate(key));
        for (position, &fact) in exact.iter().chain(&grams).enumerate() {
            let value = self.value(fact, 0);
            let texts = values(&value, Polarity::Refusing).flatten();
            if matches!(*value, Value::Unknown) || texts.clone().any(|text| has_hole(text)) {
                look_up(Key::Unknown(fact));
            }
            for text in texts.flat_map(|text| readings(fact, text)) {
                if position < exact.len() {
                    look_up(Key::Exact(fact, &text));
                } else {
                    // A path's whole segments are filed with a slash on each side.
                    let text = format!("/{}/", text.to_ascii_lowercase());
                    text.as_bytes().windows(GRAM).for_each(|gram| look_up(Key::Gram(fact, gram)));
                }
            }
        }
        let filed = buckets.into_iter().filter_map(|at| self.policy.get::<Vec<Candidate>>(at));
        // What a file costs is the user's own choice, if they attach it to a prompt.
        let is_attached = self.call.event == EventKind::Prompt && self.on != On::Prompt;
        let applies =
            |it: &Candidate| it.judges(self.on) && (!is_attached || it.class == Class::Safety);
        filed.flatten().chain(always).filter(applies).collect()
    }

    /// The decision of the rule on this action, if it has one.
    pub fn decide(&self, candidate: &Candidate) -> Option<Decision> {
        let rule: Rule = self.policy.get(candidate.rule)?;
        let polarity = Polarity::of(candidate.decision);
        let decision = match self.guard(&rule.guard, polarity) {
            Truth::Yes => candidate.decision,
            Truth::Unknown if rule.asks_if_unknown => Decision::Ask,
            _ => return None,
        };
        (!self.exceptions(&rule, polarity).any(|(_, expired)| !expired)).then_some(decision)
    }

    /// The rule's id, if it may have spoken and every way for it to match has a number out of bounds.
    pub fn lapsed(&self, candidate: &Candidate) -> Option<String> {
        self.sources.iter().find(|source| source.has_crossed())?;
        let rule: Rule = self.policy.get(candidate.rule)?;
        let is_out_of_bounds = |clause: &Clause| {
            matches!(*self.value_for(clause), Value::Number(_))
                && self.clause(clause, Polarity::Refusing) == Truth::No
        };
        let has_lapsed = rule.guard.when.0.iter().all(|all| all.iter().any(is_out_of_bounds));
        has_lapsed.then(|| Some(self.policy.get::<About>(candidate.about)?.id))?
    }

    /// The exceptions whose conditions hold, and whether each has expired.
    pub fn exceptions(
        &self,
        rule: &Rule,
        polarity: Polarity,
    ) -> impl Iterator<Item = (Exception, bool)> {
        let all = rule.exceptions.iter().filter_map(|at| self.policy.get::<Exception>(*at));
        all.filter(move |exception| self.guard(&exception.guard, polarity.flipped()) == Truth::Yes)
            .map(|exception| {
                let last_day = exception.expires.as_ref().map(|(day, _)| *day);
                let expired = last_day.is_some_and(|day| day < tg_policy::compile::today());
                (exception, expired)
            })
    }

    pub fn guard(&self, guard: &Guard, polarity: Polarity) -> Truth {
        let cost = |clause: &Clause| clause.fact.declaration().cost;
        let dearest = |clauses: &Vec<Clause>| clauses.last().map(cost);
        let most = guard.when.0.iter().filter_map(dearest).max();
        // Before counting files or starting git, see whether the rest already settles it.
        if most >= Some(Cost::Read) {
            let fails_cheaply = |clauses: &Vec<Clause>| {
                let mut cheap = clauses.iter().filter(|clause| cost(clause) < Cost::Read);
                cheap.any(|clause| self.clause(clause, polarity) == Truth::No)
            };
            let exempts_cheaply = |clauses: &Vec<Clause>| {
                dearest(clauses) < most && self.clauses(clauses, polarity.flipped()) == Truth::Yes
            };
            if guard.when.0.iter().all(fails_cheaply) || guard.unless.0.iter().any(exempts_cheaply)
            {
                return Truth::No;
            }
        }
        match self.condition(&guard.when, polarity) {
            Truth::No => Truth::No,
            holds => holds.min(self.condition(&guard.unless, polarity.flipped()).not()),
        }
    }

    pub fn condition(&self, condition: &Condition, polarity: Polarity) -> Truth {
        Truth::any(condition.0.iter().map(|clauses| self.clauses(clauses, polarity)))
    }

    pub fn clauses(&self, clauses: &[Clause], polarity: Polarity) -> Truth {
        Truth::all(clauses.iter().map(|clause| self.clause(clause, polarity)))
    }

    pub fn clause(&self, clause: &Clause, polarity: Polarity) -> Truth {
        let is_of_whole_line = clause.fact == Fact::CommandLine
            && self.call.requests.len() == 1
            && *self.value(clause.fact, 0) != Value::Absent;
        if !is_of_whole_line && !self.is_of_whole_commit(clause.fact) {
            return self.clause_afresh(clause, polarity);
        }
        // Testing it again for each action would take the square of a large commit's or command's size.
        let key = format!("{:p} {clause:?} {polarity:?}", self.policy);
        let known = self.disk.shared_tests.borrow().get(&key).copied();
        let truth = known.unwrap_or_else(|| self.clause_afresh(clause, polarity));
        self.disk.shared_tests.borrow_mut().insert(key, truth);
        truth
    }

    fn clause_afresh(&self, clause: &Clause, polarity: Polarity) -> Truth {
        match &*self.value_for(clause) {
            Value::Absent => Truth::No,
            Value::Unknown => Truth::Unknown,
            value => self.test(&clause.test, clause.fact, value, polarity),
        }
    }

    fn test(&self, test: &Test, fact: Fact, value: &Value<'_>, polarity: Polarity) -> Truth {
        let each = |patterns: &Ref| {
            let patterns = self.policy.patterns(*patterns);
            values(value, polarity).map(move |spellings| self.spellings(&patterns, fact, spellings))
        };
        match (test, value) {
            (Test::Not(test), _) => self.test(test, fact, value, polarity.flipped()).not(),
            (Test::Every(tests), _) => {
                Truth::all(tests.iter().map(|test| self.test(test, fact, value, polarity)))
            }
            (Test::Either(tests), _) => {
                Truth::any(tests.iter().map(|test| self.test(test, fact, value, polarity)))
            }
            (Test::Bool(wanted), Value::Bool(value)) => Truth::of(wanted == value),
            (Test::Between(low, high), Value::Number(number) | Value::AtLeast(number)) => {
                Truth::of((*low..=*high).contains(&(*number as f64)))
            }
            (Test::Bool(wanted), Value::Texts(_)) => {
                unless_open(value, value.texts().any(|text| text.parse() == Ok(*wanted)))
            }
            (Test::Between(low, high), Value::Texts(_)) => {
                unless_open(value, value.numbers().any(|number| (*low..=*high).contains(&number)))
            }
            (Test::Any(patterns), _) if let Some(opposite) = fact.opposite() => {
                let patterns = self.policy.patterns(*patterns);
                let count =
                    |of: &Value<'_>| of.texts().filter(|it| patterns.match_text(it)).count();
                let own = count(value);
                Truth::of(own > 0 && own > count(&self.value(opposite, 0)))
            }
            (Test::Any(patterns), _) => Truth::any(each(patterns)),
            (Test::Only(patterns), _) => Truth::all(each(patterns)),
            _ => Truth::No,
        }
    }

    fn spellings(&self, patterns: &Patterns<'_>, fact: Fact, spellings: &Spellings<'_>) -> Truth {
        let is_path = fact.declaration().kind == Type::Path;
        let matches = |text: Cow<'_, str>| match is_path {
            true => patterns.match_path(&text, self.disk.roots()),
            false => patterns.match_text(&text),
        };
        if spellings.iter().flat_map(|text| readings(fact, text)).any(matches) {
            return Truth::Yes;
        }
        let is_open = |text: &str| match fact {
            _ if is_path => {
                is_blank_hole(paths::name(text))
                    || text.starts_with(HOLE) && !patterns.are_floating()
            }
            // What is known of these says enough: `*.tmp` is not `.env`.
            Fact::FileName
            | Fact::Content
            | Fact::Input
            | Fact::Command
            | Fact::CommandLine
            | Fact::Flags
            | Fact::FileText => is_blank_hole(text),
            _ => has_hole(text),
        };
        // `git add $FILES` is known not to be `git push`.
        let deciding = if fact == Fact::Subcommand { 1 } else { spellings.len() };
        if spellings.iter().take(deciding).any(|text| is_open(text)) {
            Truth::Unknown
        } else {
            Truth::No
        }
    }
}

/// A test that `holds` of none of the known texts may still hold of one that is not known.
fn unless_open(value: &Value<'_>, holds: bool) -> Truth {
    if !holds && value.texts().any(has_hole) { Truth::Unknown } else { Truth::of(holds) }
}

fn values<'a, 'v>(
    value: &'a Value<'v>,
    polarity: Polarity,
) -> impl Iterator<Item = &'a Spellings<'v>> + Clone {
    let (first, second): (&[_], &[_]) = match value {
        Value::Texts(texts) => (texts, &[]),
        Value::Located { written, resolved }
            if polarity == Polarity::Refusing && written != resolved =>
        {
            (resolved, written)
        }
        Value::Located { resolved, .. } => (resolved, &[]),
        _ => (&[], &[]),
    };
    first.iter().chain(second)
}

/// The texts that patterns are tried on: in lower case where the fact ignores it, and a file's name
/// also as if its holes were empty, since `.env*` may well be `.env`.
fn readings(fact: Fact, text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let lower = if fact.ignores_case() && text.contains(char::is_uppercase) {
        text.to_lowercase().into()
    } else {
        Cow::Borrowed(text)
    };
    let name = matches!(fact, Fact::FileName | Fact::Path)
        .then(|| paths::name(&lower))
        .filter(|name| has_hole(name) && !is_blank_hole(name));
    let closed = name.map(|name| {
        format!("{}{}", lower.strip_suffix(name).unwrap_or_default(), name.replace(HOLE, "")).into()
    });
    [Some(lower).filter(|text| !is_blank_hole(text)), closed].into_iter().flatten()
}
