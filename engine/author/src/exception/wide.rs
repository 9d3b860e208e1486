//! Tests that leave out what a rule does not care about.

use serde_json::Value;
use tg_base::text::printable;
use tg_judge::Coverage;
use tg_judge::trace::{ActionTrace, RuleTrace};
use tg_policy::compiled::stars_match;
use tg_policy::facts::Type;
use tg_policy::{Fact, On};

use super::narrow::{GAPS, Tests};
use super::text::Test;

/// The facts through which a rule can see a command's message.
const SEE_MESSAGES: [Fact; 5] =
    [Fact::Command, Fact::CommandLine, Fact::Options, Fact::Input, Fact::SecretKind];

impl Tests {
    /// For all that a yes to `action` covers, if that can be written down.
    pub fn of_coverage(action: &ActionTrace, coverage: &Coverage) -> Option<Self> {
        // No fact names the other machine, so the exception would hold on every one.
        if fact_of(action, Fact::Remote) == Some(&Value::Bool(true)) {
            return None;
        }
        let mut tests = vec![(Fact::Action, Test::Is(action.on.to_string()))];
        for (fact, values) in coverage.same.iter().filter(|(fact, _)| *fact != Fact::Action) {
            let declared = fact.declaration();
            let test = match (declared.kind, values.as_slice()) {
                (Type::Bool | Type::Number | Type::Size, [value]) => {
                    Test::Plain(value.parse().ok()?)
                }
                (_, [value]) if !declared.many => Test::Is(value.clone()),
                (Type::Path, _) => return None,
                _ => Test::Exactly(values.clone()),
            };
            tests.push((*fact, test));
        }
        Self(tests).if_whole()
    }

    /// For the command of `action` with any message, if it has one and `rules` do not test it.
    /// Each of `options` is a program and one of its options that holds a message.
    pub fn without_message<'r>(
        action: &ActionTrace,
        rules: impl Iterator<Item = &'r RuleTrace>,
        options: &[String],
    ) -> Option<Self> {
        let mut tested = rules.flat_map(|rule| &rule.when);
        let is_local = fact_of(action, Fact::Remote) != Some(&Value::Bool(true));
        if action.on != On::Run || !is_local || tested.any(|it| SEE_MESSAGES.contains(&it.fact)) {
            return None;
        }
        let one = |fact| Some((fact, Test::Is(texts(action, fact).pop()?)));
        let program = texts(action, Fact::Program).pop()?;
        let (mut kept, mut messages) = (Vec::new(), Vec::new());
        for option in texts(action, Fact::Options) {
            let name = option.split('=').next().unwrap_or_default();
            match options.iter().any(|it| stars_match(it, '*', &format!("{program} {name}"))) {
                true => messages.push(format!("{name}=*")),
                false => kept.push(option),
            }
        }
        messages.dedup();
        messages.first()?;
        let mut tests = vec![(Fact::Action, Test::Is(action.on.to_string())), one(Fact::Program)?];
        tests.extend([Fact::Args, Fact::Flags].map(|it| (it, Test::Exactly(texts(action, it)))));
        tests.extend([(Fact::Options, Test::Besides(kept, messages)), one(Fact::Cwd)?]);
        Self(tests).if_whole()
    }

    /// The same, limited to calls in `project` unless a path already says where.
    pub fn within(mut self, project: &str) -> Self {
        if !self.0.iter().any(|(fact, _)| matches!(fact, Fact::Path | Fact::Cwd)) {
            self.0.push((Fact::Cwd, Test::Below(project.to_owned())));
        }
        self
    }

    /// Values come as they are shown, so one that was cut, masked or escaped is of no use.
    fn if_whole(self) -> Option<Self> {
        let has_gap = |text: &String| {
            GAPS.iter().any(|gap| text.contains(gap)) || text.contains(&printable("\n"))
        };
        let is_whole = !self.0.iter().flat_map(|(_, test)| test.texts()).any(has_gap);
        is_whole.then_some(self)
    }
}

fn fact_of(action: &ActionTrace, fact: Fact) -> Option<&Value> {
    action.facts.iter().find(|(known, _)| *known == fact).map(|(_, value)| value)
}

fn texts(action: &ActionTrace, fact: Fact) -> Vec<String> {
    let value = fact_of(action, fact);
    let items = value.and_then(Value::as_array).into_iter().flatten().chain(value);
    items.filter_map(Value::as_str).map(str::to_owned).collect()
}
