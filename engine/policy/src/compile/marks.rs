//! Marks to triggers.
//!
//! A rule names a mark by an id that covers the mark's whole definition. So to locks and trust, a
//! change to a mark is a change to each rule that tests it, as a change to a list is.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::{Value, json};
use tg_base::text::digest;

use super::Compiler;
use super::condition::Scope;
use crate::compiled::marks::{Mark, Trigger};
use crate::compiled::{self, Candidate, Guard, Key};
use crate::condition::Condition;
use crate::facts::{Fact, Type};
use crate::merge::{Entry, Merged, Setting};
use crate::names::Names;
use crate::problem::{self, Code, Origin, suggest_word};
use crate::vocabulary::{Class, Decision, Mode, On};
use crate::written::{self, Clearing, Lasts, Many, TextOr};

/// What a message may say of a mark besides its count.
const PARTS: [&str; 2] = ["by", "wait"];

/// The marks so far.
#[derive(Default)]
pub(super) struct Marks<'s> {
    /// While rules are compiled, the id of each mark by its name. One with a mistake has none.
    in_reach: Option<HashMap<&'s str, Option<String>>>,
    triggers: BTreeMap<String, Vec<Candidate>>,
    /// The ids that were named since the last rule was finished.
    named: Vec<String>,
    /// The ids that something in force names.
    live: BTreeSet<String>,
}

impl Marks<'_> {
    /// Ends a rule or an exception. Only the marks of one that `is_in_force` are kept track of.
    pub fn finish_user(&mut self, is_in_force: bool) {
        self.live.extend(self.named.drain(..).filter(|_| is_in_force));
    }

    pub fn finish_view(&mut self) {
        self.in_reach = None;
    }
}

impl<'s> Compiler<'s> {
    /// Compiles the marks of `merged`, so that its rules can name them.
    pub(super) fn start_marks(&mut self, merged: &Merged<'s>, names: &Names<'s>, table: u8) {
        let all = merged.marks.iter().map(|(name, it)| (*name, self.mark(name, it, names, table)));
        self.marks.in_reach = Some(all.collect());
    }

    /// `fact` as it is stored, with its key checked. A mark's key then holds its id.
    pub(super) fn keyed(&mut self, fact: Fact, in_message: bool, at: &Origin) -> Fact {
        let mark = if in_message { problem::Mark::Value } else { problem::Mark::Key };
        if fact.family() != Fact::Marks {
            self.check_key(fact, at, mark);
            return fact;
        }
        let key = fact.key();
        let part = key.rsplit_once('.').filter(|(_, part)| in_message && PARTS.contains(part));
        let (name, part) = part.unwrap_or((key, ""));
        let (message, help) = match self.marks.in_reach.as_ref().map(|all| (all, all.get(name))) {
            Some((_, Some(Some(id)))) => {
                self.marks.named.push(id.clone());
                return fact.with_key(format!("{id}.{part}").trim_end_matches('.'));
            }
            Some((_, Some(None))) => {
                (format!("the mark `{name}` has a mistake"), "mend it under `marks`".to_owned())
            }
            Some((all, None)) => {
                let known = BTreeSet::from_iter(all.keys().copied()).into_iter();
                let help = self.suggest(name, known, "define it under `marks`");
                (format!("there is no mark `{name}`"), help)
            }
            None => ("a mark cannot be tested here".to_owned(), "test it in a rule".to_owned()),
        };
        self.problems.push(at.problem(Code::UnknownName, message, help).at(mark));
        fact
    }

    /// Files the triggers, with those of marks that nothing in force tests kept apart for examples.
    pub(super) fn file_marks(&mut self) {
        let Marks { triggers, live, .. } = &self.marks;
        for only_live in [true, false] {
            let kept = triggers.iter().filter(|(id, _)| !only_live || live.contains(*id));
            let kept = Vec::from_iter(kept.flat_map(|(_, triggers)| triggers));
            if !kept.is_empty() {
                self.writer.file(Key::Triggers { only_live }, &kept);
            }
        }
    }

    fn mark(
        &mut self,
        name: &str,
        entry: &Entry<'s, written::Mark>,
        names: &Names<'s>,
        table: u8,
    ) -> Option<String> {
        let (reported, at) = (self.problems.len(), entry.origin());
        let on = entry.value(|mark| &mark.on).map_or(&[][..], |on| on);
        if entry.0.iter().any(|part| self.stack.is_damaged(&part.origin)) {
            return None;
        }
        let mut lacks = |message: String, help: &str| {
            self.problems.push(at.problem(Code::MissingKey, message, help).at(problem::Mark::Key));
        };
        if on.is_empty() {
            lacks(format!("nothing leaves the mark `{name}`"), "add `on`, as in a rule");
        }
        if name.is_empty()
            || !name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it))
        {
            lacks(format!("`{name}` is no name for a mark"), "use letters, digits, `-` and `_`");
        }
        let per = entry.get("per", |mark| &mark.per);
        let per = per.map(|per| self.facts(per.value, &per.origin, on)).unwrap_or_default();
        let is_path = |fact: &Fact| fact.declaration().kind == Type::Path;
        let paths = Vec::from_iter(per.iter().map(is_path));
        let mark = Mark {
            id: self.mark_id(name, entry, names, table),
            lasts: entry.value(|mark| &mark.lasts).copied().unwrap_or(Lasts::Session),
            within: entry.get("within", |mark| &mark.within).and_then(|it| self.time(&it)),
            is_distinct: entry.value(|mark| &mark.distinct).is_some(),
            is_keyed: !per.is_empty(),
        };

        let scope = Scope { names, on };
        let mut condition = |written: Option<Setting<&written::Condition>>, absent| {
            let compiled = written.map(|it| self.condition(&it.value.0, &it.origin, scope));
            compiled.unwrap_or_else(|| compiled::Condition::constant(absent))
        };
        let guard = Guard {
            when: condition(entry.get("when", |mark| &mark.when), true),
            unless: condition(entry.get("unless", |mark| &mark.unless), false),
        };
        let ended = entry.get("ended", |mark| &mark.ended);
        ended.iter().for_each(|ended| self.check_ends(on, &ended.origin));
        let leaves = Trigger {
            mark: mark.clone(),
            clears: false,
            ended: ended.map(|ended| *ended.value),
            per: per.into_iter().zip(paths.iter().copied()).collect(),
            counted: self.counted(entry, on),
        };
        self.writer.file(Key::Mark(&mark.id), &leaves);
        let mut triggers = vec![self.trigger(&leaves, on, guard, table)];
        if let Some(Setting { value, origin }) = entry.get("cleared_by", |mark| &mark.cleared_by) {
            for (index, written) in value.iter().enumerate() {
                let at = origin.child(index);
                triggers.extend(self.clearing(written, &at, (&mark, &paths), names, table));
            }
        }
        self.is_sound_since(reported).then(|| {
            self.marks.triggers.insert(mark.id.clone(), triggers);
            mark.id
        })
    }

    fn clearing(
        &mut self,
        written: &TextOr<Clearing>,
        at: &Origin,
        (mark, paths): (&Mark, &[bool]),
        names: &Names<'s>,
        table: u8,
    ) -> Option<Candidate> {
        let Clearing { on, when, unless, ended, per } = match written {
            TextOr::Table(clearing) => clearing.clone(),
            TextOr::Text(word) => {
                let Some(on) = On::from_word(word) else {
                    let message = format!("`{word}` is no action or event");
                    self.report(at, Code::BadValue, message, suggest_word(word, On::WORDS));
                    return None;
                };
                let (on, per) = (Many(vec![on]), Many::default());
                Clearing { on, when: None, unless: None, ended: None, per }
            }
        };
        if !per.is_empty() && per.len() != paths.len() {
            let message = "this `per` does not pair up with the mark's own".to_owned();
            self.report(&at.child("per"), Code::BadValue, message, "give both as many facts");
        }
        ended.iter().for_each(|_| self.check_ends(&on, &at.child("ended")));
        let guard = self.guard(when.as_ref(), unless.as_ref(), at, Scope { names, on: &on });
        let per = self.facts(&per, &at.child("per"), &on).into_iter().zip(paths.iter().copied());
        let clears =
            Trigger { mark: mark.clone(), clears: true, ended, per: per.collect(), counted: None };
        Some(self.trigger(&clears, &on, guard, table))
    }

    fn trigger(&mut self, trigger: &Trigger, on: &[On], guard: Guard, table: u8) -> Candidate {
        Candidate {
            decision: Decision::Note,
            class: Class::Safety,
            position: 0,
            mode: Mode::Block,
            is_crossing: false,
            has_check: false,
            table,
            on: Candidate::bits(on),
            rule: self.writer.add(&compiled::Rule { guard, ..compiled::Rule::default() }),
            about: self.writer.add(trigger),
        }
    }

    fn check_ends(&mut self, on: &[On], at: &Origin) {
        if !on.iter().any(|on| on.is_action()) {
            let message = "only a call ends, so `ended` means nothing here".to_owned();
            self.report(at, Code::BadValue, message, "take it out, or name an action in `on`");
        }
    }

    fn time(&mut self, Setting { value, origin }: &Setting<&String>) -> Option<u32> {
        let seconds = written::seconds(value);
        if seconds.is_none() {
            let help = "write it as \"90 seconds\", \"30 minutes\", \"1 hour\" or \"2 days\"";
            self.report(origin, Code::BadValue, format!("`{value}` is not a time"), help);
        }
        seconds
    }

    fn counted(&mut self, entry: &Entry<'s, written::Mark>, on: &[On]) -> Option<Fact> {
        let distinct = entry.get("distinct", |mark| &mark.distinct);
        let Some(Setting { value: name, origin }) = entry.get("sum", |mark| &mark.sum) else {
            return distinct.and_then(|it| self.fact(it.value, &it.origin, on));
        };
        let fact = self.fact(name, &origin, on)?;
        if distinct.is_some() {
            let message = "a mark cannot have both `sum` and `distinct`".to_owned();
            self.report(&origin, Code::BadValue, message, "make two marks");
        } else if !matches!(fact.declaration().kind, Type::Number | Type::Size | Type::Any) {
            let help = "use `distinct` to count its values";
            self.report(&origin, Code::BadValue, format!("`{name}` is not a number"), help);
        }
        Some(fact)
    }

    /// The same in every policy that has this definition, so that nested policies share the mark.
    fn mark_id(
        &self,
        name: &str,
        entry: &Entry<'s, written::Mark>,
        names: &Names<'s>,
        table: u8,
    ) -> String {
        let layer = |index: usize| self.stack.layers.get(index);
        let parts = entry.0.iter().map(|Setting { value, origin }| {
            let uses = value.conditions().flat_map(|it| Condition::parse(&it.0, origin).uses());
            let values = uses.map(|(name, _)| json!([names.entries(name), names.limit(name)]));
            let mark = written::Mark { description: None, ..written::Mark::clone(value) };
            json!([
                given(json!(mark)),
                Vec::from_iter(values),
                layer(origin.layer).map(|it| &it.base)
            ])
        });
        // A held rule does not go by what later layers say of programs, and neither does its mark.
        let described = self.tables.get(usize::from(table)).filter(|_| table > 0);
        let described = described.into_iter().flatten().map(|it| layer(*it).map(|it| &it.name));
        let whole = json!([Vec::from_iter(parts), Vec::from_iter(described)]).to_string();
        format!("{name}@{}", String::from_iter(digest(&whole).chars().take(16)))
    }
}

/// `value` without the keys that are not set, so that a new key of the language changes no id.
fn given(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(given).collect(),
        Value::Object(table) => {
            let set = table.into_iter().filter(|(_, value)| !value.is_null());
            set.map(|(key, value)| (key, given(value))).collect()
        }
        other => other,
    }
}
