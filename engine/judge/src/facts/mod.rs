//! The value of each fact for one action, worked out only when a rule asks for it.

mod arguments;
mod command;
mod commit;
mod current;
mod file;
mod forge;
mod git;
mod outline;
mod reading;
mod refs;
mod result;
mod scan;
mod source;
mod surroundings;
mod writing;

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::net::IpAddr;
use std::rc::Rc;

use tg_policy::compiled::Clause;
use tg_policy::facts::Type;
use tg_policy::{Fact, On, Policy, Via};

pub use self::refs::{BRANCHES, TAGS};
pub use self::source::{FactQuery, FactSource, FactValue};
use crate::action::{Action, Command, Detail};
use crate::call::Call;
use crate::disk::Disk;
use crate::host::is_loopback;
use crate::text::{HOLE, has_hole};

/// A value in each of its spellings. The first is the one that messages show.
pub type Spellings<'v> = Vec<Cow<'v, str>>;

#[derive(Clone, Debug, PartialEq)]
pub enum Value<'v> {
    /// The action has no such fact, so every test of it is false.
    Absent,
    Unknown,
    Bool(bool),
    Number(u64),
    /// Counting stopped here.
    AtLeast(u64),
    Texts(Vec<Spellings<'v>>),
    /// Values that depend on whether a path's links are followed.
    Located {
        written: Vec<Spellings<'v>>,
        resolved: Vec<Spellings<'v>>,
    },
}

impl<'v> Value<'v> {
    fn one(text: impl Into<Cow<'v, str>>) -> Self {
        Self::many([text])
    }

    fn many<T: Into<Cow<'v, str>>>(texts: impl IntoIterator<Item = T>) -> Self {
        Self::Texts(singly(texts))
    }

    /// Each text, in its first spelling.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let texts = if let Self::Texts(texts) = self { texts.as_slice() } else { &[] };
        texts.iter().filter_map(|spellings| spellings.first()).map(AsRef::as_ref)
    }

    /// The texts that are numbers.
    pub fn numbers(&self) -> impl Iterator<Item = f64> {
        self.texts().filter_map(|text| text.trim().parse().ok())
    }

    fn maybe(answer: Option<bool>) -> Self {
        answer.map_or(Self::Unknown, Self::Bool)
    }

    fn counted(count: Option<u64>, enough: u64) -> Self {
        count.map_or(Self::Unknown, |count| {
            if count < enough { Self::Number(count) } else { Self::AtLeast(count) }
        })
    }

    fn stated(fact: Fact, stated: &'v serde_json::Value) -> Self {
        use serde_json::Value as Json;
        let text = |item: &'v Json| {
            item.as_str().map_or_else(|| Cow::Owned(item.to_string()), Cow::Borrowed)
        };
        match (stated, fact.declaration().kind) {
            (Json::Bool(_), Type::Any) => Self::one(stated.to_string()),
            (Json::Bool(value), _) => Self::Bool(*value),
            (_, Type::Number | Type::Size) => {
                let number =
                    stated.as_f64().or_else(|| tg_policy::compile::quantity(stated.as_str()?));
                number.map_or(Self::Unknown, |number| Self::Number(number as u64))
            }
            (Json::Array(items), _) => Self::many(items.iter().map(text)),
            (item, _) => Self::one(text(item)),
        }
    }
}

fn singly<'v, T: Into<Cow<'v, str>>>(texts: impl IntoIterator<Item = T>) -> Vec<Spellings<'v>> {
    texts.into_iter().map(|text| vec![text.into()]).collect()
}

/// All that the facts of one call are worked out from.
#[derive(Clone, Copy)]
pub struct Evidence<'e> {
    pub call: &'e Call,
    pub disk: &'e Disk<'e>,
    pub sources: &'e [&'e dyn FactSource],
    pub stated: &'e [(Fact, serde_json::Value)],
}

/// An action, or a command that is still being understood, as one policy sees it.
pub struct Subject<'s> {
    pub on: On,
    pub action: Option<&'s Action>,
    pub command: Option<&'s Command>,
    pub call: &'s Call,
    pub disk: &'s Disk<'s>,
    pub sources: &'s [&'s dyn FactSource],
    pub policy: &'s Policy,
    /// The table whose signatures find secrets.
    table: u8,
    stated: &'s [(Fact, serde_json::Value)],
    known: RefCell<Vec<(Fact, Rc<Value<'s>>)>>,
    /// What a write changes, which several facts tell of.
    places: OnceCell<Option<Vec<writing::Place>>>,
}

impl<'s> Subject<'s> {
    pub fn of_action(
        action: &'s Action,
        evidence: Evidence<'s>,
        policy: &'s Policy,
        table: u8,
    ) -> Self {
        let subject = Self::of_command(action.command.as_deref(), evidence, policy);
        Self { on: action.on, action: Some(action), table, ..subject }
    }

    pub fn of_command(
        command: Option<&'s Command>,
        evidence: Evidence<'s>,
        policy: &'s Policy,
    ) -> Self {
        let Evidence { call, disk, sources, stated } = evidence;
        let (on, action, table) = (On::Run, None, 0);
        let (known, places) = Default::default();
        Self { on, action, command, call, disk, sources, policy, table, stated, known, places }
    }

    /// The same subject with no fact worked out, which can be lent for a shorter time.
    fn afresh(&self) -> Subject<'_> {
        let Self { on, action, command, call, disk, sources, policy, table, stated, .. } = *self;
        let (known, places) = Default::default();
        Subject { on, action, command, call, disk, sources, policy, table, stated, known, places }
    }

    /// The value of `fact`. A count need go no further than `enough`.
    pub fn value(&self, fact: Fact, enough: u64) -> Rc<Value<'s>> {
        // A mark's value moves while the call's own changes to it are worked out.
        if fact.family() == Fact::Marks {
            return Rc::new(self.mark_fact(fact.key()));
        }
        let is_enough =
            |value: &Value<'_>| !matches!(value, Value::AtLeast(count) if *count < enough);
        if let Some((_, value)) =
            self.known.borrow().iter().rfind(|(known, value)| *known == fact && is_enough(value))
        {
            return Rc::clone(value);
        }
        let value = Rc::new(match self.stated.iter().find(|(stated, _)| *stated == fact) {
            _ if !fact.declaration().on.contains(&self.on) => Value::Absent,
            Some((_, stated)) => Value::stated(fact, stated),
            None => self.work_out(fact, enough).unwrap_or(Value::Absent),
        });
        self.known.borrow_mut().push((fact, Rc::clone(&value)));
        value
    }

    /// The value that `clause` tests.
    pub fn value_for(&self, clause: &Clause) -> Rc<Value<'s>> {
        self.value(clause.fact, clause.test.enough())
    }

    pub fn cwd(&self) -> &'s str {
        self.command.map_or(&self.disk.cwd, |command| &command.cwd)
    }

    fn work_out(&self, fact: Fact, enough: u64) -> Option<Value<'s>> {
        let detail = self.action.map(|action| &action.detail);
        Some(match (fact, detail) {
            (Fact::Action, _) => Value::one(self.on.word()),
            (Fact::Via, _) => {
                Value::one(self.command.map_or(Via::Tool, |command| command.context.via).word())
            }
            (Fact::Tool, _) => Value::one(&self.call.tool),
            (Fact::Harness, _) => Value::one(&self.call.harness),
            (Fact::Cwd, _) => Value::one(self.cwd()),
            (Fact::Directory, Some(Detail::File(file))) => {
                let path = file.target.resolved(self.disk);
                Value::one(tg_base::paths::parent(path).unwrap_or(path))
            }
            (Fact::Directory, _) => Value::one(self.cwd()),
            (Fact::Content, Some(Detail::WebSearch(text) | Detail::Agent { task: text, .. })) => {
                Value::one(text)
            }
            (Fact::AgentType, Some(Detail::Agent { kind, .. })) => Value::one(kind.as_ref()?),
            (Fact::AgentModel, Some(Detail::Agent { model, .. })) => Value::one(model.as_ref()?),
            (Fact::Output, _) => Value::one(self.action?.output.word()),
            (Fact::PolicyUnavailable, _) => Value::many(&self.policy.root().unavailable),
            (Fact::PolicyWaiting, _) => Value::many(self.policy.overview().waiting),
            (Fact::SecretKind | Fact::SecretLine | Fact::ReadMasks, _) => self.secret(fact)?,
            (Fact::Obstacle, Some(Detail::Obstacle(obstacle, _))) => Value::one(obstacle.word()),
            (Fact::Cause, Some(Detail::Obstacle(_, cause))) => Value::one(cause),
            (Fact::Content, Some(Detail::Event(_))) => Value::one(self.call.text.as_ref()?),
            (Fact::Url, Some(Detail::Fetch { url, .. })) => Value::one(url),
            (Fact::Sends, Some(Detail::Fetch { sends, .. })) => Value::Bool(*sends),
            (Fact::SqlKind, Some(Detail::Sql(sql, _))) => Value::one(&sql.kind),
            (Fact::SqlTarget, Some(Detail::Sql(sql, _))) => Value::one(sql.target.as_ref()?),
            (Fact::SqlBounded, Some(Detail::Sql(sql, _))) => Value::Bool(sql.bounded),
            (Fact::SqlTemporary, Some(Detail::Sql(sql, _))) => Value::Bool(sql.temporary),
            (Fact::PushForce, Some(Detail::Push { force, .. })) => Value::Bool(*force),
            (Fact::PushDelete, Some(Detail::Push { delete, .. })) => Value::Bool(*delete),
            (Fact::Host | Fact::Local | Fact::OwnRemote, _) => self.host_fact(fact)?,
            _ => self
                .commit_fact(fact)
                .or_else(|| self.scan_fact(fact))
                .or_else(|| self.command_fact(fact))
                .or_else(|| self.file_fact(fact, enough))
                .or_else(|| self.writing_fact(fact))
                .or_else(|| self.git_fact(fact, enough))
                .or_else(|| self.forge_fact(fact))
                .or_else(|| self.ref_fact(fact))
                .or_else(|| self.argument_fact(fact))
                .or_else(|| self.surroundings_fact(fact))
                .or_else(|| self.result_fact(fact))
                .or_else(|| self.ask_sources(fact))?,
        })
    }

    fn host_fact(&self, fact: Fact) -> Option<Value<'s>> {
        let host = match &self.action?.detail {
            Detail::Fetch { host, .. } | Detail::Sql(_, host) => host.clone(),
            Detail::Push { remote, .. } => self.remote_host(remote),
            _ => return None,
        };
        // `$TENANT.example.com` is still below `example.com`, but `example.$TLD` could be anywhere.
        if host.rsplit('.').take(2).any(has_hole) {
            return Some(Value::Unknown);
        }
        Some(match fact {
            Fact::Local => Value::Bool(is_loopback(&host)),
            Fact::OwnRemote => {
                let is_own = |own: &String| *own == host || host.strip_prefix("api.") == Some(own);
                Value::Bool(self.remote_hosts().iter().any(is_own))
            }
            _ => {
                let is_name = host.parse::<IpAddr>().is_err();
                let dots = host.match_indices('.').filter(|_| is_name);
                let above = dots.filter_map(|(dot, _)| host.get(dot + 1..)).rev().take(16);
                let names = [host.as_str()].into_iter().chain(above);
                Value::Texts(vec![names.map(|name| name.replace(HOLE, "*").into()).collect()])
            }
        })
    }
}
