//! Telling whether two images hold the same thing. Their records lie in different places, so each
//! [`Ref`] is followed to what it holds.

use std::hash::{Hash, Hasher};

use serde::Serialize;
use xxhash_rust::xxh3::Xxh3;

use super::{
    Candidate, Condition, Exception, Glob, Guard, Key, Named, PatternSet, Policy, Program,
    ProgramEffect, Ref, Rule, Signature, SignatureGroup, Test,
};

impl Policy {
    /// A hash of all that says when the rule matches and what it then decides, but not of its id,
    /// its messages or its table. There is none if the image is damaged.
    pub fn digest(&self, candidate: &Candidate) -> Option<u128> {
        let mut digest = Digest { policy: self, hasher: Xxh3::new() };
        let Rule { guard, asks_if_unknown, exceptions } = self.get(candidate.rule)?;
        let Candidate { decision, mode, on, .. } = *candidate;
        digest.add((decision as u8, mode as u8, on, asks_if_unknown));
        digest.guard(&guard)?;
        for exception in exceptions {
            let Exception { guard, expires, origin: _, reason: _ } = self.get(exception)?;
            digest.add(expires);
            digest.guard(&guard)?;
        }
        Some(digest.hasher.digest128())
    }

    /// The same for the program or subcommand that `table` files under `key`, if any.
    pub fn program_digest(&self, table: u8, key: &str) -> Option<u128> {
        let Named { name, prefix, program } = self.find(Key::Program(table, key))?;
        let mut digest = Digest { policy: self, hasher: Xxh3::new() };
        let Program { syntax, options, first_operand, options_end, dry_run, pipe, effects } =
            self.get(program)?;
        digest.plain(&(name, prefix, syntax, options, first_operand, options_end, pipe))?;
        digest.condition(&dry_run)?;
        digest.each(&effects, |digest, (verb, at)| {
            digest.plain(verb)?;
            digest.effect(self.get(*at)?)
        })?;
        Some(digest.hasher.digest128())
    }

    /// The same for a table's signatures of secrets.
    pub fn secrets_digest(&self, table: u8) -> Option<u128> {
        let mut digest = Digest { policy: self, hasher: Xxh3::new() };
        for group in self.find::<Vec<SignatureGroup<'_>>>(Key::Secrets(table))? {
            digest.add(&group.purpose);
            for signature in self.get::<Vec<_>>(group.signatures)? {
                let Signature { kind, prefix, value, suffix, unless, unless_after } = signature;
                digest.add(kind);
                for matchers in
                    [prefix.as_slice(), &[value], suffix.as_slice(), &unless, &unless_after]
                {
                    digest
                        .each(matchers, |digest, at| self.record(*at).map(|it| digest.add(it)))?;
                }
            }
        }
        Some(digest.hasher.digest128())
    }
}

struct Digest<'p> {
    policy: &'p Policy,
    hasher: Xxh3,
}

impl Digest<'_> {
    fn add(&mut self, part: impl Hash) {
        part.hash(&mut self.hasher);
    }

    /// The length comes first, so that no two shapes give the same bytes.
    fn each<T>(&mut self, items: &[T], add: impl Fn(&mut Self, &T) -> Option<()>) -> Option<()> {
        self.hasher.write_usize(items.len());
        items.iter().try_for_each(|item| add(self, item))
    }

    /// For a value that holds no [`Ref`].
    fn plain(&mut self, value: &impl Serialize) -> Option<()> {
        postcard::to_stdvec(value).ok().map(|bytes| self.add(bytes))
    }

    fn effect(&mut self, mut effect: ProgramEffect<'_>) -> Option<()> {
        let ProgramEffect {
            guard,
            recursive,
            capped,
            skips_ignored,
            summary,
            sends,
            force,
            delete,
            ..
        } = &mut effect;
        let Guard { when, unless } = guard;
        for condition in
            [when, unless, recursive, capped, skips_ignored, summary, sends, force, delete]
        {
            self.condition(&std::mem::take(condition))?;
        }
        for filter in [effect.like.take(), effect.unlike.take()] {
            self.each(filter.as_slice(), |digest, at| digest.patterns(*at))?;
        }
        self.plain(&effect)
    }

    fn guard(&mut self, Guard { when, unless }: &Guard) -> Option<()> {
        self.condition(when).and_then(|()| self.condition(unless))
    }

    fn condition(&mut self, condition: &Condition) -> Option<()> {
        self.each(&condition.0, |digest, clauses| {
            digest.each(clauses, |digest, clause| {
                digest.add(clause.fact as u64);
                digest.test(&clause.test)
            })
        })
    }

    fn test(&mut self, test: &Test) -> Option<()> {
        self.add(std::mem::discriminant(test));
        match test {
            Test::Bool(value) => self.add(value),
            Test::Between(low, high) => self.add((low.to_bits(), high.to_bits())),
            Test::Any(at) | Test::Only(at) => self.patterns(*at)?,
            Test::Not(test) => self.test(test)?,
            Test::Every(tests) | Test::Either(tests) => self.each(tests, Self::test)?,
        }
        Some(())
    }

    fn patterns(&mut self, at: Ref) -> Option<()> {
        let PatternSet::<&str> { literals, globs, paths } = self.policy.get(at)?;
        self.add(literals);
        self.each(&globs, Self::glob)?;
        self.each(&paths, |digest, path| {
            digest.add((path.anchor, path.base, path.negated, path.exact));
            digest.each(&path.segments, |digest, segment| {
                digest.add(segment.is_some());
                segment.iter().try_for_each(|glob| digest.glob(glob))
            })
        })
    }

    fn glob(&mut self, glob: &Glob<&str>) -> Option<()> {
        self.add(std::mem::discriminant(glob));
        match glob {
            Glob::Literal(text) | Glob::Stars(text) => self.add(text),
            Glob::Regex(at) => self.add(self.policy.record(*at)?),
        }
        Some(())
    }
}
