//! What can be told of a rule before any file is listed: whether it may match one, and which.

use tg_base::paths;
use tg_policy::compiled::{Clause, Guard, Patterns, Roots, Test};
use tg_policy::{Fact, On};

use crate::evaluate::Polarity;
use crate::facts::Subject;
use crate::truth::Truth;

/// Lets through every file that a rule may match, and few others.
pub struct Sieve<'s> {
    /// For each alternative that may hold, the patterns that it needs a file to match.
    alternatives: Vec<Vec<(Fact, Patterns<'s>)>>,
    roots: Roots<'s>,
}

impl<'s> Sieve<'s> {
    /// `None` if the rule matches no file that `probe` stands for. An alternative that tests no path
    /// counts only with `takes_any`, since it has had its say about the folder.
    pub fn new(probe: &Subject<'s>, guard: &Guard, takes_any: bool) -> Option<Self> {
        let is_settled = |clause: &Clause| !varies_by_file(clause.fact, probe.on);
        let may_hold = |clauses: &&Vec<Clause>| {
            let mut settled = clauses.iter().filter(|clause| is_settled(clause));
            (takes_any || clauses.iter().any(|clause| tests_path(clause.fact, probe.on)))
                && settled.all(|clause| probe.clause(clause, Polarity::Refusing) != Truth::No)
        };
        let exempts = |clauses: &Vec<Clause>| {
            clauses.iter().all(is_settled)
                && probe.clauses(clauses, Polarity::Exempting) == Truth::Yes
        };
        let live = Vec::from_iter(guard.when.0.iter().filter(may_hold));
        if live.is_empty() || guard.unless.0.iter().any(exempts) {
            return None;
        }
        let needed = |clause: &Clause| match (clause.fact, &clause.test) {
            (Fact::Path | Fact::FileName, Test::Any(at)) => {
                Some((clause.fact, probe.policy.patterns(*at)))
            }
            _ => None,
        };
        let alternatives = live.iter().map(|clauses| clauses.iter().filter_map(needed).collect());
        Some(Self { alternatives: alternatives.collect(), roots: probe.disk.roots() })
    }

    /// The places at or below `folder` where such files can be, narrowest first.
    pub fn starts(&self, folder: &str) -> Vec<String> {
        let starts = self.alternatives.iter().flat_map(|needs| {
            match needs.iter().find(|(fact, _)| *fact == Fact::Path) {
                Some((_, patterns)) => patterns.starts_below(folder, self.roots),
                None => vec![folder.to_owned()],
            }
        });
        let mut starts = Vec::from_iter(starts);
        starts.sort_unstable_by(|one, other| other.cmp(one));
        starts.dedup();
        starts
    }

    pub fn passes(&self, path: &str) -> bool {
        let lower = paths::IGNORES_CASE.then(|| path.to_lowercase());
        let path = lower.as_deref().unwrap_or(path);
        let is_met = |(fact, patterns): &(Fact, Patterns<'_>)| match fact {
            Fact::Path => patterns.match_path(path, self.roots),
            _ if fact.ignores_case() => patterns.match_text(&paths::name(path).to_lowercase()),
            _ => patterns.match_text(paths::name(path)),
        };
        self.alternatives.iter().any(|needs| needs.iter().all(is_met))
    }
}

fn tests_path(fact: Fact, on: On) -> bool {
    match fact {
        Fact::Path | Fact::FileName | Fact::Within | Fact::FileOwners => true,
        // For a search, these are the folders that it is pointed at.
        Fact::FileFolders => on != On::Search,
        _ => false,
    }
}

fn varies_by_file(fact: Fact, on: On) -> bool {
    let is_among = |groups: &[&str]| groups.iter().any(|group| fact.name().starts_with(group));
    fact.declaration().on.contains(&on)
        && (matches!(fact, Fact::Path | Fact::Bulk | Fact::WriteSeen | Fact::SessionProjected)
            || on == On::Delete && is_among(&["write."])
            || is_among(&["file.", "read.", "search."])
            || on == On::Read && is_among(&["secret."]))
}
