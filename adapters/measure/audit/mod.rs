//! `tg audit`'s report: what a tree costs an agent, what changed, and what the policy would save.

mod advice;
mod savings;
mod treemap;
mod words;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, ensure};
use serde::Serialize;
use tg_base::text::printable;
use tg_base::{Machine, paths};
use tg_measure::audit::earlier::Run;
use tg_measure::audit::{Amount, File, Oddities, Survey, Walk};
use tg_measure::folders::is_folder_in;
use tg_repo::Repo;

use self::advice::Suggestion;
use self::savings::Savings;

pub struct Options {
    /// How many of the heaviest of each thing are listed.
    pub top: usize,
    /// Whether to compare with the last run, and keep this one for the next.
    pub uses_cache: bool,
    /// Whether to simulate even where there are transcripts.
    pub simulates: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { top: 10, uses_cache: false, simulates: false }
    }
}

/// It serialises as `--json`, and has `text`, `markdown` and `page`.
#[derive(Serialize)]
pub struct Report {
    version: u32,
    root: String,
    estimate: Rates,
    /// The bare list of every path.
    listing: Cost,
    all: Cost,
    without_noise: Cost,
    source: Cost,
    noise: Cost,
    /// Of the bytes, from 0 to 1.
    noise_share: Option<f64>,
    /// The files outside noise that are over `read_bytes_without_range`.
    large_files: Cost,
    folders: Vec<Entry>,
    files: Vec<Entry>,
    noise_files: Vec<Entry>,
    extensions: Vec<Entry>,
    other_entries: Oddities,
    change: Option<Change>,
    suggestions: Vec<Suggestion>,
    savings: Savings,
    warnings: Vec<String>,
    #[serde(skip)]
    survey: Survey,
}

#[derive(Clone, Copy, Serialize)]
struct Rates {
    chars_per_token: f64,
    context_window: u64,
}

#[derive(Clone, Copy, Serialize)]
struct Cost {
    files: u64,
    bytes: u64,
    tokens: u64,
    windows: f64,
}

#[derive(Serialize)]
struct Entry {
    name: String,
    #[serde(flatten)]
    cost: Cost,
}

/// This run less the last.
#[derive(Serialize)]
struct Change {
    seconds_ago: u64,
    files: i64,
    tokens: i64,
    listing_tokens: i64,
    noise_tokens: i64,
    source_tokens: i64,
    folders: Vec<FolderChange>,
}

#[derive(Serialize)]
struct FolderChange {
    name: String,
    files: i64,
    tokens: i64,
}

impl Rates {
    fn tokens(self, bytes: u64) -> u64 {
        tg_tokens::estimate_size(bytes, Some(self.chars_per_token))
    }

    fn cost(self, amount: Amount) -> Cost {
        self.cost_at(amount, self.tokens(amount.bytes))
    }

    fn cost_at(self, Amount { files, bytes }: Amount, tokens: u64) -> Cost {
        let windows = (1000.0 * tokens as f64 / self.context_window as f64).round() / 1000.0;
        Cost { files, bytes, tokens, windows }
    }
}

/// Audits the folder at `path`, counting its files in `progress`.
pub fn report(
    path: &Path,
    options: &Options,
    machine: &Machine,
    progress: &(dyn Fn() + Sync),
) -> anyhow::Result<Report> {
    let root = super::resolved(path)?;
    ensure!(Path::new(&root).is_dir(), "{} is not a folder", printable(&root));
    std::fs::read_dir(&root).with_context(|| format!("{} cannot be read", printable(&root)))?;
    let guard = crate::builtin::guard(machine.clone());
    let judge = guard.judge();
    let policy = judge.policy_in(&root);
    let positive = |name| {
        let limit = policy.limit(name).filter(|it| *it > 0.0);
        limit.with_context(|| format!("the limit `{name}` must be above 0"))
    };
    let rates = Rates {
        chars_per_token: positive("chars_per_token")?,
        context_window: positive("context_window")?.ceil() as u64,
    };
    let tree = Tree::new(&root, machine);
    let [looks_like_noise, is_dependency, is_history] =
        ["noise_dirs", "dependency_dirs", "vcs_dirs"].map(|list| is_folder_in(&policy, list));
    let is_noise =
        |path: &str| looks_like_noise(path) && (is_dependency(path) || !tree.tracks(path));
    let walk = Walk {
        is_noise: &is_noise,
        is_opaque: &is_history,
        source_extensions: &Vec::from_iter(
            policy.list("source_extensions").into_iter().map(str::to_owned),
        ),
        large_bytes: policy.limit("read_bytes_without_range").unwrap_or_default() as u64,
        top: options.top,
        progress,
    };
    let survey = walk.survey(Path::new(&root));

    let (total, now) = (survey.total(), Run::of(&survey));
    let mut warnings = policy.root().warnings.clone();
    let earlier = options.uses_cache.then(|| Run::load(machine, &root)).flatten();
    if let Some(Err(cause)) = options.uses_cache.then(|| now.save(machine, &root)) {
        warnings.push(format!("this run is not kept for the next to compare with: {cause}"));
    }
    let entries = |mut all: Vec<(&str, Amount)>| {
        all.sort_by_key(|(_, amount)| std::cmp::Reverse(amount.bytes));
        let entry = |(name, it): (&str, _)| Entry { name: name.to_owned(), cost: rates.cost(it) };
        all.into_iter().take(options.top).map(entry).collect()
    };
    let files = |files: &[File]| {
        entries(files.iter().map(|it| (&*it.path, Amount { files: 1, bytes: it.bytes })).collect())
    };
    let listing = Amount { files: total.all.files, bytes: total.listing_bytes };
    let subject = savings::Subject { root: &root, survey: &survey, rates, judge: judge };
    Ok(Report {
        version: 1,
        estimate: rates,
        listing: rates.cost_at(listing, survey.listing_tokens(listing.bytes)),
        all: rates.cost(total.all),
        without_noise: rates.cost(total.all - total.noise),
        source: rates.cost(total.source),
        noise: rates.cost(total.noise),
        noise_share: (total.all.bytes > 0)
            .then(|| total.noise.bytes as f64 / total.all.bytes as f64),
        large_files: rates.cost(survey.large),
        folders: entries(
            survey.children("").into_iter().map(|(name, it)| (name, it.all)).collect(),
        ),
        files: files(&survey.heaviest),
        noise_files: files(&survey.heaviest_noise),
        extensions: entries(survey.extensions.iter().map(|(name, it)| (&**name, *it)).collect()),
        other_entries: survey.oddities,
        change: earlier.map(|earlier| Change::between(&earlier, &now, &survey, rates, options.top)),
        suggestions: advice::suggestions(&survey, &tree, &policy, rates, &subject),
        savings: subject.estimate(options.simulates)?,
        warnings,
        root: root.clone(),
        survey,
    })
}

/// Git's view of the audited folder.
struct Tree {
    repo: Repo,
    /// The folder's path in the repository, with a slash after each segment.
    prefix: String,
}

impl Tree {
    fn new(root: &str, machine: &Machine) -> Self {
        let (home, config) = (machine.home(), machine.variable("XDG_CONFIG_HOME"));
        let repo = Repo::discover(root, home.as_deref(), config);
        let repo = repo.unwrap_or_else(|| Repo::of_ignore_files(root));
        let inside = paths::below(root, repo.root()).filter(|it| !it.is_empty());
        Self { prefix: inside.map(|it| format!("{it}/")).unwrap_or_default(), repo }
    }

    fn tracks(&self, path: &str) -> bool {
        self.repo.tracks(&format!("{}{path}", self.prefix)) == Some(true)
    }

    fn ignores(&self, folder: &str) -> bool {
        self.repo.is_ignored(&format!("{}{folder}", self.prefix), true)
    }
}

impl Change {
    fn between(old: &Run, new: &Run, survey: &Survey, rates: Rates, top: usize) -> Self {
        let less = |new: u64, old: u64| new.checked_signed_diff(old).unwrap_or_default();
        let tokens =
            |new: Amount, old: Amount| less(rates.tokens(new.bytes), rates.tokens(old.bytes));
        let names: BTreeSet<_> = old.folders.keys().chain(new.folders.keys()).collect();
        let folders = names.into_iter().filter_map(|name| {
            let [old, new] = [old, new].map(|it| it.folders.get(name).copied().unwrap_or_default());
            let (files, tokens) = (less(new.files, old.files), tokens(new, old));
            (old != new).then(|| FolderChange { name: name.clone(), files, tokens })
        });
        let mut folders: Vec<_> = folders.collect();
        folders.sort_by_key(|it| std::cmp::Reverse(it.tokens.unsigned_abs()));
        folders.truncate(top);
        let listing = |run: &Run| survey.listing_tokens(run.total.listing_bytes);
        Self {
            seconds_ago: new.time.saturating_sub(old.time),
            files: less(new.total.all.files, old.total.all.files),
            tokens: tokens(new.total.all, old.total.all),
            listing_tokens: less(listing(new), listing(old)),
            noise_tokens: tokens(new.total.noise, old.total.noise),
            source_tokens: tokens(new.total.source, old.total.source),
            folders,
        }
    }
}
