//! What a push updates, where git's settings say what its command line does not.

use crate::Config;

/// One remote ref that a push updates.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Update {
    /// A branch by its short name, or any other ref in full. It may hold a `*`.
    pub target: String,
    /// Whether the refspec or a setting forces it.
    pub force: bool,
    /// Whether the ref is deleted.
    pub delete: bool,
}

impl Config {
    /// The remote that `branch` is pushed to when none is named.
    pub fn push_remote(&self, branch: &str) -> &str {
        let of_branch = |name: &str| self.get(&format!("branch.{branch}.{name}"));
        let remote = of_branch("pushRemote").or_else(|| self.get("remote.pushDefault"));
        remote.or_else(|| of_branch("remote")).unwrap_or("origin")
    }

    /// What a push of `refspec`, which is empty if none is given, updates while `branch` is checked out.
    pub fn updates(&self, remote: &str, refspec: &str, branch: &str) -> Vec<Update> {
        let given = Refspec::parse(refspec, branch);
        let key = format!("remote.{remote}.push");
        let stored_for =
            |head| Vec::from_iter(self.values(&key).map(|text| Refspec::parse(text, head)));
        let stored = stored_for(branch);
        let everything = |force| Refspec { source: "*", target: "*", force };
        let refspecs = match refspec {
            "" if self.is_true(&format!("remote.{remote}.mirror")) => vec![everything(true)],
            "" if !stored.is_empty() => stored,
            "" => match self.get("push.default") {
                Some("nothing") => Vec::new(),
                Some("matching") => vec![everything(false)],
                _ => vec![Refspec { source: branch, target: self.destination(branch), ..given }],
            },
            _ if refspec.contains([':', '*']) => vec![given],
            _ => {
                // Git looks for the branch's name in the settings, and does not resolve their `HEAD`.
                let mapped = stored_for("HEAD").iter().find_map(|it| it.update_of(given.source));
                let mut update =
                    mapped.unwrap_or_else(|| given.update(self.destination(given.source)));
                update.force |= given.force;
                return vec![update];
            }
        };
        // A pattern that covers the current branch also updates that one by name.
        let patterns = refspecs.iter().filter(|it| it.source.contains('*'));
        let current = patterns.filter_map(|it| it.update_of(branch));
        refspecs.iter().map(|it| it.update(it.target)).chain(current).collect()
    }

    /// `simple` refuses an upstream of another name, so only `upstream` can lead elsewhere.
    fn destination<'a>(&'a self, branch: &'a str) -> &'a str {
        let follows = matches!(self.get("push.default"), Some("upstream" | "tracking"));
        self.get(&format!("branch.{branch}.merge")).filter(|_| follows).map_or(branch, short)
    }
}

#[derive(Clone, Copy)]
struct Refspec<'a> {
    source: &'a str,
    target: &'a str,
    force: bool,
}

impl<'a> Refspec<'a> {
    fn parse(text: &'a str, branch: &'a str) -> Self {
        let (force, text) = text.strip_prefix('+').map_or((false, text), |rest| (true, rest));
        let sides = if text == ":" { Some(("*", "*")) } else { text.split_once(':') };
        let (source, target) = sides.unwrap_or((text, text));
        let named = |name| if matches!(name, "HEAD" | "@") { branch } else { short(name) };
        let target = if target.is_empty() { source } else { target };
        Self { source: named(source), target: named(target), force }
    }

    fn update(&self, target: &str) -> Update {
        let delete = self.source.is_empty();
        Update { target: target.to_owned(), force: self.force, delete }
    }

    /// Where it sends `branch`, if it sends it anywhere.
    fn update_of(&self, branch: &str) -> Option<Update> {
        let Some((before, after)) = self.source.split_once('*') else {
            return (self.source == branch).then(|| self.update(self.target));
        };
        let matched = branch.strip_prefix(before)?.strip_suffix(after)?;
        Some(self.update(&self.target.replacen('*', matched, 1)))
    }
}

fn short(name: &str) -> &str {
    name.strip_prefix("refs/heads/").or_else(|| name.strip_prefix("heads/")).unwrap_or(name)
}
