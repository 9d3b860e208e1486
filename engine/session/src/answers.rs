//! The user's remembered answers, kept as [marks](crate::marks).

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tg_base::Machine;
use tg_base::text::digest;
use tg_judge::{Coverage, Question};
use tg_policy::{Lasts, On};

use crate::marks::{Mark, Marks, Owner};

const NAME: &str = "yes";
/// No harness says when a session has ended for good, so its answers end by age.
const SESSION_LASTS_MS: i64 = 7 * 24 * 60 * 60 * 1000;

/// A yes to one rule's question, and how far it reaches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Yes {
    /// What the user types to forget it.
    pub id: String,
    /// The rule that asked.
    pub rule: String,
    /// The kind of action that it asked about.
    pub action: On,
    /// The values that a later action must share, with secrets masked.
    pub same: BTreeMap<String, Vec<String>>,
    /// The session that it holds in, or `None` if it holds in all of the project's.
    pub session: Option<String>,
    /// The project's root.
    pub project: String,
    key: String,
}

impl Yes {
    /// What a yes to `question` in `session` would leave behind, if anything.
    pub fn to(question: &Question, session: Option<&str>) -> Option<Self> {
        let reach = question.reach.as_ref()?;
        let (session, owner) = match owner_of(reach, session)? {
            Owner::Session(id) => (Some(id.to_owned()), id),
            Owner::Project(root) => (None, root),
        };
        let same = reach.same.iter().map(|(fact, values)| (fact.name().to_owned(), values.clone()));
        Some(Self {
            id: digest(&format!("{owner} {}", reach.key)).chars().take(10).collect(),
            rule: question.finding.rule.clone(),
            action: question.finding.action,
            same: same.collect(),
            session,
            project: reach.project.clone(),
            key: reach.key.clone(),
        })
    }

    /// The yes that answers for `reach` in `session`.
    pub fn find(
        reach: &Coverage,
        session: Option<&str>,
        now: Timestamp,
        machine: &Machine,
    ) -> Option<Self> {
        let mark = Marks::of(owner_of(reach, session)?, machine)?.get(NAME, &reach.key)?;
        holds(&mark, now).then_some(mark.value)
    }

    /// Those among `marks` that still hold.
    pub fn among(marks: &Marks, now: Timestamp) -> impl Iterator<Item = Mark<Self>> + use<> {
        marks.named(NAME).into_iter().filter(move |mark| holds(mark, now))
    }

    /// All on this machine that still hold, oldest first.
    pub fn all(machine: &Machine) -> Vec<Mark<Self>> {
        let now = Timestamp::now();
        let all = Marks::of_everyone(machine).flat_map(|marks| Self::among(&marks, now));
        let mut all = Vec::from_iter(all);
        all.sort_by_key(|mark| (mark.time, mark.value.id.clone()));
        all
    }

    /// How long it lasts.
    pub fn lasts(&self) -> Lasts {
        if self.session.is_some() { Lasts::Session } else { Lasts::Project }
    }

    /// Makes it count from `now` on.
    pub fn remember(&self, now: Timestamp, machine: &Machine) -> io::Result<()> {
        self.marks(machine)?.set(NAME, &self.key, self, now)
    }

    /// Makes the rule ask again.
    pub fn forget(&self, machine: &Machine) -> io::Result<()> {
        self.marks(machine)?.clear(NAME, &self.key)
    }

    fn marks(&self, machine: &Machine) -> io::Result<Marks> {
        let owner = self.session.as_deref().map_or(Owner::Project(&self.project), Owner::Session);
        Marks::of(owner, machine).ok_or(ErrorKind::NotFound.into())
    }
}

fn owner_of<'o>(reach: &'o Coverage, session: Option<&'o str>) -> Option<Owner<'o>> {
    match reach.lasts {
        Lasts::Session => session.map(Owner::Session),
        Lasts::Project => Some(Owner::Project(&reach.project)),
    }
}

fn holds(mark: &Mark<Yes>, now: Timestamp) -> bool {
    mark.value.session.is_none()
        || now.as_millisecond().saturating_sub(mark.time) < SESSION_LASTS_MS
}
