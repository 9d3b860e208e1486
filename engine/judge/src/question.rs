//! Working out a rule's question about one action, and how far a yes to it reaches.

use tg_base::text::digest;
use tg_policy::compiled::{About, Candidate, Remember, Rule};
use tg_policy::{Decision, Fact};

use crate::action::Detail;
use crate::evaluate::Polarity;
use crate::facts::{Subject, Value};
use crate::message::NOT_SHOWN;
use crate::text::has_hole;
use crate::truth::Truth;
use crate::verdict::{Coverage, Question};

const MAX_VALUE_CHARACTERS: usize = 400;

impl Subject<'_> {
    /// The question of a rule that has decided to ask.
    pub fn question(&self, candidate: &Candidate) -> Option<Question> {
        let about: About = self.policy.get(candidate.about)?;
        let reach = about.remember.as_ref().and_then(|it| self.reach(candidate, &about.id, it));
        let answer = reach
            .as_ref()
            .and_then(|reach| self.sources.iter().find_map(|source| source.remembered_yes(reach)));
        let finding = self.finding(candidate, Decision::Ask)?;
        let Rule { guard, .. } = self.policy.get(candidate.rule)?;
        let mut clauses = guard.when.0.iter().chain(&guard.unless.0).flatten();
        let tests_marks = clauses.any(|clause| clause.fact.family() == Fact::Marks);
        Some(Question { finding, reach, answer, is_locked: about.is_locked, tests_marks })
    }

    /// There is none where something is unknown, since the user cannot have agreed to that.
    fn reach(&self, candidate: &Candidate, id: &str, remember: &Remember) -> Option<Coverage> {
        let rule: Rule = self.policy.get(candidate.rule)?;
        if self.guard(&rule.guard, Polarity::Refusing) != Truth::Yes
            || self.condition(&rule.asks_again, Polarity::Refusing) != Truth::No
        {
            return None;
        }
        let values = remember.same.iter().map(|fact| Some((*fact, self.exact(*fact)?)));
        let mut values: Vec<_> = values.collect::<Option<_>>()?;
        let named: Vec<_> = values.iter().map(|(fact, texts)| (fact.name(), texts)).collect();
        let whole = serde_json::json!([id, self.on, self.whereabouts()?, named]);
        values.retain(|(_, texts)| !texts.is_empty());
        if values.is_empty() && !remember.same.is_empty() {
            return None;
        }
        for (fact, texts) in &mut values {
            for text in texts {
                let shown = if self.is_secret(*fact) { NOT_SHOWN } else { text.as_str() };
                *text = self.safe(shown, MAX_VALUE_CHARACTERS);
            }
        }
        Some(Coverage {
            key: digest(&whole.to_string()),
            same: values,
            lasts: remember.lasts,
            project: self.disk.project().to_owned(),
        })
    }

    /// The repository, the machine and the git remote, since one name means another thing in each.
    fn whereabouts(&self) -> Option<[String; 3]> {
        let machine = match self.command.and_then(|command| command.context.remote.as_deref()) {
            // A container has no name to be told by.
            Some("") => return None,
            host => host.unwrap_or_default(),
        };
        let remote = match self.action.map(|action| &action.detail) {
            Some(Detail::Push { remote, .. }) => remote.as_str(),
            _ => "",
        };
        if [self.cwd(), machine, remote].into_iter().any(has_hole) {
            return None;
        }
        let repository = machine.is_empty().then(|| self.disk.repo(self.cwd())).flatten();
        let root = repository.as_ref().map_or(self.disk.project(), |repo| repo.root());
        Some([root, machine, remote].map(str::to_owned))
    }

    /// The values of `fact`, which are none if it is absent, provided that they are wholly known.
    pub(crate) fn exact(&self, fact: Fact) -> Option<Vec<String>> {
        let texts: Vec<String> = match &*self.value(fact, u64::MAX) {
            Value::Absent => Vec::new(),
            Value::Unknown | Value::AtLeast(_) => return None,
            Value::Bool(value) => vec![value.to_string()],
            Value::Number(number) => vec![number.to_string()],
            Value::Texts(values) | Value::Located { resolved: values, .. } => {
                values.iter().filter_map(|it| it.first()).map(ToString::to_string).collect()
            }
        };
        let is_open = match fact {
            // These spell what is not known as `*`, or as the variable that stands for it.
            Fact::Host | Fact::PushBranch | Fact::Endpoint => {
                texts.iter().any(|text| text.contains('*'))
            }
            Fact::Command | Fact::CommandLine => {
                texts.iter().any(|text| text.contains(['$', '`']))
                    || self.command.iter().flat_map(|it| &it.words).any(|it| has_hole(&it.text))
            }
            _ => false,
        };
        (!is_open && !texts.iter().any(|text| has_hole(text))).then_some(texts)
    }
}
