//! Merged rules and exceptions to compiled ones. Defaults are filled in here, after the merge.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use jiff::civil::Date;

use super::Compiler;
use super::commands::{may_run, only_suggests};
use super::condition::Scope;
use super::index::{Alternative, Filed};
use crate::compiled::{self, About, Candidate, Condition, Guard, Hold, Ref};
use crate::merge::{Entry, Merged, Setting};
use crate::names::Names;
use crate::problem::{Code, Mark, Origin};
use crate::vocabulary::{Decision, Mode, OnUnknown, Once};
use crate::written::{self, Exception, Rule};

/// The exceptions that name each rule, and each pack.
#[derive(Default)]
struct Exceptions<'s> {
    by_rule: HashMap<&'s str, Vec<Ref>>,
    by_pack: HashMap<&'s str, Vec<Ref>>,
}

/// One choice of layers whose rules are being compiled.
struct View<'v, 's> {
    merged: &'v Merged<'s>,
    names: Names<'s>,
    exceptions: Exceptions<'s>,
    table: u8,
    held: Option<Hold>,
    /// The layers that may have a command run.
    may_run: Vec<usize>,
}

impl<'s> Compiler<'s> {
    /// The sound rules of `merged` that pass `keep`, by id.
    pub(super) fn rules(
        &mut self,
        merged: &Merged<'s>,
        table: u8,
        held: Option<Hold>,
        keep: impl Fn(&str) -> bool,
    ) -> Vec<(&'s str, Filed)> {
        let names = Names::new(merged, &mut self.problems);
        self.start_marks(merged, &names, table);
        let exceptions = self.exceptions(merged, &names);
        self.marks.finish_user(true);
        let view = View { merged, names, exceptions, table, held, may_run: may_run(self.stack) };
        let kept = merged.rules.iter().enumerate().filter(|(_, (id, _))| keep(id));
        let rules = kept.filter_map(|(position, (id, rule))| {
            let filed = self.rule(id, rule, position, &view);
            self.marks.finish_user(filed.iter().any(|it| it.candidate.mode != Mode::Off));
            Some((*id, filed?))
        });
        let rules = rules.collect();
        self.marks.finish_view();
        rules
    }

    fn rule(
        &mut self,
        id: &str,
        rule: &Entry<'s, Rule>,
        position: usize,
        view: &View<'_, 's>,
    ) -> Option<Filed> {
        let reported = self.problems.len();
        let on = rule.on();
        let scope = Scope { names: &view.names, on };
        let (when, alternatives) = match rule.get("when", |rule| &rule.when) {
            Some(when) => self.indexed_condition(&when.value.0, &when.origin, scope),
            None => (Condition::constant(true), vec![Alternative::new(std::iter::empty())]),
        };
        let unless = match rule.get("unless", |rule| &rule.unless) {
            Some(unless) => self.condition(&unless.value.0, &unless.origin, scope),
            None => Condition::constant(false),
        };
        let (pack, mode) = (rule.value(|rule| &rule.pack), view.merged.mode_of(rule));
        let tunings = rule.0.iter().skip(1).map(|part| &part.origin);
        let tunings = tunings.chain(mode.iter().map(|mode| &mode.origin));
        let with = rule.value(|rule| &rule.with).and_then(|with| serde_json::to_string(with).ok());
        let about = About {
            id: id.to_owned(),
            pack: pack.cloned(),
            origin: self.stack.locate(&rule.origin()),
            tuned: tunings.map(|origin| self.stack.locate(origin)).dedup().collect(),
            held: view.held.clone(),
            reason: self.message(rule.get("reason", |rule| &rule.reason), scope),
            instead: self.message(rule.get("instead", |rule| &rule.instead), scope),
            once: rule.value(|rule| &rule.once).copied(),
            remember: self.remember(rule),
            is_locked: view.merged.lock_of(rule).is_some(),
            with: with.unwrap_or_default(),
        };
        let asks_again = self.asks_again(rule, scope);
        let edits = self.edits(rule, scope);
        self.check_parameters(rule, scope);
        if rule.0.iter().any(|part| self.stack.is_damaged(&part.origin)) {
            return None;
        }
        let decision =
            self.check_rule(id, rule, view.merged).filter(|_| self.is_sound_since(reported))?;

        let mode = view.merged.mode(rule);
        let asks_if_unknown =
            decision.refuses() && rule.value(|rule| &rule.on_unknown) == Some(&OnUnknown::Ask);
        let by_pack = pack.and_then(|pack| view.exceptions.by_pack.get(pack.as_str()));
        let exceptions =
            view.exceptions.by_rule.get(id).into_iter().chain(by_pack).flatten().copied().collect();
        let is_softened = (decision, mode) == (Decision::Deny, Mode::Warn);
        let guard = Guard { when, unless };
        let candidate = Candidate {
            decision: if is_softened { Decision::Ask } else { decision },
            class: view.merged.class_of(rule),
            position: position as u32,
            mode,
            is_crossing: about.once == Some(Once::Crossing),
            has_check: rule.value(|rule| &rule.with).is_some_and(|it| it.command().is_some()),
            table: view.table,
            on: Candidate::bits(on),
            rule: self.writer.add(&compiled::Rule {
                guard,
                asks_if_unknown,
                asks_again,
                exceptions,
                edits,
                only_suggests: only_suggests(rule, &view.may_run),
            }),
            about: self.writer.add(&about),
        };
        Some(Filed { candidate, asks_if_unknown, alternatives })
    }

    fn check_parameters(&mut self, rule: &Entry<'s, Rule>, scope: Scope<'_>) {
        let with = rule.get("with", |rule| &rule.with);
        let Some((Setting { value: with, origin }, decision)) = with.zip(rule.decision()) else {
            return;
        };
        // A layer may soften another's rule, say from `trim` to `note`, and leave its `with` behind.
        let own = rule.0.iter().filter(|part| part.origin.layer <= origin.layer);
        let decision = own.rev().find_map(|part| part.value.decision).unwrap_or(decision);
        for (key, place) in with.misplaced(decision, scope.on) {
            let message = format!("`with.{key}` means nothing to this rule");
            let help = format!("it is for a rule with {place}");
            self.problems
                .push(origin.child(key).problem(Code::UnknownKey, message, help).at(Mark::Key));
        }
        let keep = with.keep.iter().map(|keep| scope.names.number(&keep.0, &origin.child("keep")));
        self.problems.extend(keep.filter_map(Result::err));
    }

    /// Reports what the rule lacks, and gives its decision.
    fn check_rule(
        &mut self,
        id: &str,
        rule: &Entry<'s, Rule>,
        merged: &Merged<'s>,
    ) -> Option<Decision> {
        let at = rule.0.iter().rfind(|Setting { value, .. }| {
            value.decision.is_some() || value.reason.is_some() || value.instead.is_some()
        });
        let at = at.map_or_else(|| rule.origin(), |part| part.origin.clone());
        let mut lacks = |code, what: &str, help: &str| {
            self.problems.push(at.problem(code, format!("`{id}` {what}"), help).at(Mark::Key));
        };
        let decision = rule.decision();
        let refuses = decision.is_some_and(Decision::refuses);
        let is_blank = |message: Option<&written::Many<_>>| {
            message.is_none_or(|wordings| wordings.iter().all(|wording| matches!(wording, written::TextOr::Text(text) if text.trim().is_empty())))
        };
        if decision.is_none() {
            let help = "add a `decision` of `deny`, `ask` or `allow`";
            lacks(Code::MissingKey, "has no `decision`", help);
        }
        let speaks = refuses || matches!(decision, Some(Decision::Note | Decision::Rewrite));
        if speaks && is_blank(rule.value(|rule| &rule.reason)) {
            let help = "add `reason`: it is all that the agent is told";
            lacks(Code::NoReason, "gives no reason", help);
        }
        if refuses && is_blank(rule.value(|rule| &rule.instead)) {
            let help =
                "add `instead`: an agent that is only told no tries the same thing another way";
            lacks(Code::NoInstead, "refuses without saying what to do instead", help);
        }
        if let Some(pack) = rule.get("pack", |rule| &rule.pack) {
            self.check_pack(pack.value, &pack.origin, merged);
        }
        decision
    }

    fn check_pack(&mut self, pack: &str, at: &Origin, merged: &Merged<'s>) {
        if !merged.packs.contains_key(pack) {
            let help = self.suggest(pack, merged.packs.keys().copied(), "define it under `packs`");
            self.report(at, Code::UnknownPack, format!("there is no pack `{pack}`"), help);
        }
    }

    /// A pack that no rule belongs to and that has no class is a misspelt tuning.
    pub(super) fn check_packs(&mut self, merged: &Merged<'s>) {
        let used = merged.rules.values().filter_map(|rule| rule.value(|rule| &rule.pack));
        let used: HashSet<_> = used.map(String::as_str).collect();
        for (name, pack) in &merged.packs {
            if !used.contains(name) && pack.value(|pack| &pack.class).is_none() {
                let others = merged.packs.keys().copied().filter(|other| other != name);
                let help =
                    self.suggest(name, others, "give a rule this `pack`, or take the table out");
                let message = format!("there is no pack `{name}` to tune");
                let problem = pack.origin().problem(Code::UnknownPack, message, help);
                self.problems.push(problem.at(Mark::Key));
            }
        }
    }

    fn exceptions(&mut self, merged: &Merged<'s>, names: &Names<'s>) -> Exceptions<'s> {
        let mut all = Exceptions::default();
        for exception in &merged.exceptions {
            let record = self.exception(exception, names);
            for (index, name) in exception.value.rule.iter().enumerate() {
                let Some(id) = merged.rule_id(name) else {
                    let ids = merged.rules.keys().copied();
                    let help = self.suggest(name, ids, "`tg policy show` lists the rules");
                    let at = exception.origin.child("rule").child(index);
                    self.report(&at, Code::UnknownRule, format!("there is no rule `{name}`"), help);
                    continue;
                };
                all.by_rule.entry(id).or_default().extend(record);
            }
            for (index, pack) in exception.value.pack.iter().enumerate() {
                self.check_pack(pack, &exception.origin.child("pack").child(index), merged);
                all.by_pack.entry(pack).or_default().extend(record);
            }
        }
        all
    }

    fn exception(&mut self, exception: &Setting<&Exception>, names: &Names<'s>) -> Option<Ref> {
        let (Setting { value: written, origin }, reported) = (exception, self.problems.len());
        let scope = Scope { names, on: &[] };
        let guard = self.guard(written.when.as_ref(), written.unless.as_ref(), origin, scope);
        let expires = written.expires.as_ref().and_then(|date| {
            let day = day_of(date);
            if day.is_none() {
                let (at, message) = (origin.child("expires"), format!("`{date}` is not a date"));
                self.report(&at, Code::BadValue, message, "write it as 2027-03-01");
            }
            Some((day?, date.clone()))
        });
        if self.stack.is_damaged(origin) {
            return None;
        }
        if written.rule.is_empty() && written.pack.is_empty() {
            let help = "add `rule` or `pack`";
            let problem = origin.problem(Code::MissingKey, "the exception lifts nothing", help);
            self.problems.push(problem.at(Mark::Key));
        }
        let (origin, reason) =
            (self.stack.locate(origin), written.reason.clone().unwrap_or_default());
        self.is_sound_since(reported)
            .then(|| self.writer.add(&compiled::Exception { guard, expires, origin, reason }))
    }

    pub(super) fn guard(
        &mut self,
        when: Option<&written::Condition>,
        unless: Option<&written::Condition>,
        at: &Origin,
        scope: Scope<'_>,
    ) -> Guard {
        let mut compile = |key, written: Option<&written::Condition>, absent| {
            written.map_or(Condition::constant(absent), |written| {
                self.condition(&written.0, &at.child(key), scope)
            })
        };
        Guard { when: compile("when", when, true), unless: compile("unless", unless, false) }
    }
}

/// The day that a date names, counted from 1970.
pub fn day_of(date: &str) -> Option<i64> {
    let date: Date = date.trim().split(['T', ' ']).next()?.parse().ok()?;
    Some(date.duration_since(Date::constant(1970, 1, 1)).as_hours() / 24)
}

/// Today in UTC, counted from 1970.
pub fn today() -> i64 {
    let now = std::time::SystemTime::now().duration_since(std::time::UNIX_EPOCH);
    now.map_or(0, |now| (now.as_secs() / (24 * 60 * 60)) as i64)
}
