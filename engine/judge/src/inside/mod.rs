//! The files that an action on a folder or a glob comes down to, so that a rule on a path holds for
//! `rm -r db` as it does for `rm db/001.sql`.
//!
//! A folder may hold a great many files, and few rules care. So each rule is first tried on all that
//! does not depend on the file. Only if it may still match are files listed, and only where its
//! patterns lead. The first one that it speaks about becomes an action, for that rule alone.

mod listing;
mod sieve;

use std::cell::OnceCell;
use std::rc::Rc;

use tg_policy::compiled::{Candidate, Key, Rule};
use tg_policy::{Decision, Mode, On, Output, Policy};

use self::listing::Listing;
use self::sieve::Sieve;
use crate::action::{Action, Detail, FileAction, Target};
use crate::call::Range;
use crate::evaluate::triggers;
use crate::facts::{Evidence, Subject};

/// How much of a file is read to see whether a search would show a line of it.
const MAX_SEARCHED_BYTES: u64 = 1 << 20;
/// Trying a whole rule on a file costs about this many times as much as sifting it.
const STEPS_OF_A_VERDICT: usize = 10;

/// An action on one file inside a folder, and the rule that speaks about it.
pub struct Implied {
    pub policy: Rc<Policy>,
    pub rule: Candidate,
    pub action: Action,
}

/// Looks through what one action reaches.
pub struct Search<'s> {
    action: &'s Action,
    file: &'s FileAction,
    spares_path: bool,
    evidence: Evidence<'s>,
    listing: Listing<'s>,
}

impl<'s> Search<'s> {
    pub fn new(action: &'s Action, evidence: Evidence<'s>) -> Option<Self> {
        let file = action.file()?;
        // A search that gives only names or counts shows nothing of any file.
        let extent = file
            .extent
            .as_ref()
            .filter(|_| action.output != Output::Summary || action.on != On::Search)?;
        let listing = Listing::new(action.on, file, extent, evidence.disk)?;
        Some(Self { action, file, spares_path: extent.spares_path, evidence, listing })
    }

    /// What the rules of `policy` that `count` have to say about the files that it `governs`.
    pub fn under(
        &self,
        policy: &Rc<Policy>,
        counts: &dyn Fn(&Candidate) -> bool,
        governs: &dyn Fn(&Action) -> bool,
    ) -> Vec<Implied> {
        let (mut found, is_denied) = (Vec::new(), OnceCell::new());
        // A search of a file is also a read of part of it.
        let read = (self.action.on == On::Search).then_some(On::Read);
        for on in [self.action.on].into_iter().chain(read) {
            let probe = self.action_on(on, self.file.target.clone());
            let mut rules = Subject::of_action(&probe, self.evidence, policy, 0).candidates();
            rules.extend(policy.find::<Vec<Candidate>>(Key::ByFile(on)).unwrap_or_default());
            rules.extend(triggers(policy, self.evidence.call));
            let objects = |rule: &&Candidate| rule.judges(on) && rule.decision != Decision::Allow;
            for rule in rules.iter().filter(objects).filter(|rule| counts(rule)) {
                let subject = Subject::of_action(&probe, self.evidence, policy, rule.table);
                let Some(Rule { guard, .. }) = policy.get(rule.rule) else { continue };
                // No other action stands for these files, so any refusal may be about them.
                let takes_any = self.spares_path && rule.decision <= Decision::Ask;
                let Some(sieve) = Sieve::new(&subject, &guard, takes_any) else { continue };
                if *is_denied.get_or_init(|| self.is_denied(policy, counts)) {
                    continue;
                }
                let action = self.first_match(on, policy, rule, &sieve, governs);
                found.extend(action.map(|action| Implied {
                    policy: Rc::clone(policy),
                    rule: *rule,
                    action,
                }));
            }
        }
        found
    }

    /// The folders with a policy of their own that the search has come upon.
    pub fn folders_with_policies(&self) -> Vec<String> {
        self.listing.folders_holding(tg_policy::layers::FOLDER, self.spares_path)
    }

    fn first_match(
        &self,
        on: On,
        policy: &Policy,
        rule: &Candidate,
        sieve: &Sieve<'_>,
        governs: &dyn Fn(&Action) -> bool,
    ) -> Option<Action> {
        let disk = self.evidence.disk;
        sieve.starts(self.listing.folder).iter().find_map(|start| {
            let files = self.listing.below(start);
            let sifted = files.iter().take_while(|_| disk.may_look(1));
            sifted.filter(|path| sieve.passes(path) && disk.may_look(STEPS_OF_A_VERDICT)).find_map(
                |path| {
                    let target = Target { bulk: true, ..Target::new("/", path) };
                    let keeps_link = on == On::Delete || self.file.target.keeps_link;
                    let action = self.action_on(on, Target { keeps_link, ..target });
                    Subject::of_action(&action, self.evidence, policy, rule.table).decide(rule)?;
                    (self.is_reached(path) && governs(&action)).then_some(action)
                },
            )
        })
    }

    /// A search shows nothing of a file that lacks its pattern.
    fn is_reached(&self, path: &str) -> bool {
        self.action.on != On::Search
            || self.evidence.disk.head(path, MAX_SEARCHED_BYTES).is_some_and(|bytes| {
                crate::text::may_hold(&tg_base::text::decode_lossy(&bytes), &self.file.patterns)
            })
    }

    /// Whether the action itself is denied for good, so that a look inside could add nothing.
    fn is_denied(&self, policy: &Policy, counts: &dyn Fn(&Candidate) -> bool) -> bool {
        let subject = |table| Subject::of_action(self.action, self.evidence, policy, table);
        let denies = |rule: &Candidate| {
            let subject = subject(rule.table);
            subject.decide(rule) == Some(Decision::Deny)
                && subject.finding(rule, Decision::Deny).is_some_and(|it| it.once.is_none())
        };
        let may_deny = |rule: &&Candidate| {
            rule.decision == Decision::Deny && rule.mode != Mode::Observe && counts(rule)
        };
        !self.spares_path && subject(0).candidates().iter().filter(may_deny).any(denies)
    }

    /// The same action on another path, with nothing known of what it writes there.
    fn action_on(&self, on: On, target: Target) -> Action {
        let is_searched = on != self.action.on;
        let file = FileAction {
            within: Some(self.listing.folder.to_owned()),
            recursive: self.file.recursive || is_searched,
            change: self.file.change,
            range: if is_searched { Some(Range::Other) } else { self.file.range },
            can_range: self.file.can_range,
            patterns: self.file.patterns.clone(),
            filters: self.file.filters.clone(),
            capped: self.file.capped,
            skips_ignored: self.file.skips_ignored,
            ..FileAction::on(target)
        };
        let Action { command, output, order, .. } = self.action;
        let output = if is_searched { Output::Cut.max(*output) } else { *output };
        Action {
            on,
            command: command.clone(),
            output,
            detail: Detail::File(Box::new(file)),
            order: *order,
        }
    }
}
