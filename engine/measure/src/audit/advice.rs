//! Lines of policy for the heavy folders that the policy in force lets an agent read.

use itertools::Itertools;
use serde::Serialize;
use tg_base::paths;
use tg_policy::Policy;
use tg_policy::layers::older::literal_glob;

use super::savings::{Subject, read};
use super::tree::Tree;
use crate::folders::is_folder_in;

/// One thing to add to the policy.
#[derive(Serialize)]
pub struct Suggestion {
    /// Why, as a sentence without its stop.
    pub reason: &'static str,
    /// The folders that it covers.
    pub folders: Vec<String>,
    /// Their tokens.
    pub tokens: u64,
    /// TOML for the project's policy.
    pub policy: String,
}

pub(super) fn suggestions(subject: &Subject<'_>, tree: &Tree, policy: &Policy) -> Vec<Suggestion> {
    let Subject { survey, rates, settings, .. } = subject;
    let least = settings.suggest_folder_tokens.0 as u64;
    let looks_generated = is_folder_in(policy, "generated_dirs");
    let (mut ignored, mut generated, mut open) = (Vec::new(), Vec::new(), vec![""]);
    while let Some(parent) = open.pop() {
        for (path, folder) in survey.children(parent) {
            let is_tracked = || tree.tracks(path);
            let is_generated = looks_generated(path);
            let weighed = if is_generated { folder.all } else { folder.all - folder.noise };
            let tokens = rates.tokens(weighed.as_text());
            if tokens < least.max(1) {
                continue;
            }
            if is_generated && is_tracked() {
                // Whether some rule covers the folder already shows on a file in it.
                let entries = std::fs::read_dir(paths::join(subject.root, path));
                let first =
                    entries.into_iter().flatten().flatten().map(|entry| entry.file_name()).min();
                let probe = format!("{path}/{}", first.unwrap_or_default().to_string_lossy());
                let request = read(&probe, Some(1));
                generated.extend(subject.refusal(request).is_none().then_some((path, tokens)));
            } else if folder.all != folder.noise && tree.ignores(path) && !is_tracked() {
                ignored.push((path, tokens));
            } else if folder.all != folder.noise {
                open.push(path);
            }
        }
    }
    let names = array(ignored.iter().map(|(path, _)| paths::name(path).to_owned()));
    let places = array(generated.iter().map(|(path, _)| format!("/{}{path}", tree.prefix)));
    let all = [
        (
            ignored,
            "Git ignores these folders, but the policy does not count them as noise",
            format!("[lists]\nnoise_dirs = {{ add = {names} }}\n"),
        ),
        (
            generated,
            "These committed folders look generated or vendored, and no rule covers them",
            include_str!("generated-rule.toml").replace("[\"FOLDERS\"]", &places),
        ),
    ];
    let found = all.into_iter().filter(|(folders, ..)| !folders.is_empty());
    let suggestion = |(folders, reason, policy): (Vec<(&str, u64)>, _, _)| Suggestion {
        reason,
        tokens: folders.iter().fold(0, |sum: u64, (_, tokens)| sum.saturating_add(*tokens)),
        folders: folders.into_iter().map(|(path, _)| path.to_owned()).collect(),
        policy,
    };
    found.map(suggestion).collect()
}

/// A TOML array of patterns that match only `texts`.
fn array(texts: impl Iterator<Item = String>) -> String {
    let literal = |text: String| {
        let pattern = literal_glob(&text);
        let pattern = if pattern.starts_with('$') { format!("${pattern}") } else { pattern };
        serde_json::Value::from(pattern).to_string()
    };
    format!("[{}]", texts.map(literal).sorted().dedup().join(", "))
}
