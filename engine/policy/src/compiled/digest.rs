//! Telling whether two images hold the same rule. Their records lie in different places, so each
//! [`Ref`] is followed to what it holds.

use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::Xxh3;

use super::{Candidate, Exception, Glob, Guard, PatternSet, Policy, Ref, Rule, Test};

impl Policy {
    /// A hash of all that says when the rule matches and what it then decides, but not of its id or
    /// its messages. There is none if the image is damaged.
    pub fn digest(&self, candidate: &Candidate) -> Option<u128> {
        let mut digest = Digest { policy: self, hasher: Xxh3::new() };
        let Rule { guard, asks_if_unknown, exceptions } = self.get(candidate.rule)?;
        let Candidate { decision, mode, table, on, .. } = *candidate;
        digest.add((decision as u8, mode as u8, table, on, asks_if_unknown));
        digest.guard(&guard)?;
        for exception in exceptions {
            let Exception { guard, expires, origin: _, reason: _ } = self.get(exception)?;
            digest.add(expires);
            digest.guard(&guard)?;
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

    fn guard(&mut self, Guard { when, unless }: &Guard) -> Option<()> {
        [when, unless].into_iter().try_for_each(|condition| {
            self.each(&condition.0, |digest, clauses| {
                digest.each(clauses, |digest, clause| {
                    digest.add(clause.fact as u64);
                    digest.test(&clause.test)
                })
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
