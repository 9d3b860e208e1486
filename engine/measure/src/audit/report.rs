//! The audit's report: what a tree costs an agent, what changed, and what the policy would save.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use itertools::Itertools;
use serde::Serialize;
use tg_base::paths;
use tg_judge::Judge;
use tg_policy::Fact;

use super::advice::{self, Suggestion};
use super::cost::{Cost, Rates};
use super::earlier::Run;
use super::savings::{Savings, Subject};
use super::settings::Settings;
use super::tally::{Amount, File, Oddities, Survey};
use super::tree::Tree;
use super::walk::Walk;
use crate::Error;
use crate::folders::{is_folder_in, resolved_folder};
use crate::past::ReadCalls;

/// How an audit is made.
pub struct Options {
    /// How many of the heaviest of each thing are listed.
    pub top: usize,
    /// Whether to compare with the last run, and keep this one for the next.
    pub uses_cache: bool,
    /// Reads the past calls that savings are replayed on. Without any, they are simulated.
    pub past: Option<ReadCalls>,
}

impl Default for Options {
    fn default() -> Self {
        Self { top: 10, uses_cache: false, past: None }
    }
}

/// What an audit found. It serialises as `--json` prints it.
#[derive(Serialize)]
pub struct Report {
    version: u32,
    pub root: String,
    /// How tokens and windows are worked out.
    pub estimate: Rates,
    /// The bare list of every path.
    pub listing: Cost,
    pub all: Cost,
    /// Those outside noise.
    pub without_noise: Cost,
    pub source: Cost,
    /// Dependencies, build output, logs and version-control data.
    pub noise: Cost,
    /// Of the bytes, from 0 to 1.
    pub noise_share: Option<f64>,
    /// The files outside noise that are over `read_bytes_without_range`.
    pub large_files: Cost,
    pub folders: Vec<Entry>,
    pub files: Vec<Entry>,
    pub noise_files: Vec<Entry>,
    /// The heaviest source extensions.
    pub extensions: Vec<Entry>,
    /// What is neither a file nor a folder.
    pub other_entries: Oddities,
    /// What changed since the last audit, if there was one.
    pub change: Option<Change>,
    pub suggestions: Vec<Suggestion>,
    pub savings: Savings,
    /// What is wrong with the policy or the cache.
    pub warnings: Vec<String>,
    /// All that the walk found.
    #[serde(skip)]
    pub survey: Survey,
}

/// A folder, a file or an extension.
#[derive(Serialize)]
pub struct Entry {
    /// Its path from the root, or the extension.
    pub name: String,
    /// What it costs.
    #[serde(flatten)]
    pub cost: Cost,
}

/// This run less the last.
#[derive(Serialize)]
pub struct Change {
    /// The age of the last.
    pub seconds_ago: u64,
    pub files: i64,
    pub tokens: i64,
    pub listing_tokens: i64,
    pub noise_tokens: i64,
    pub source_tokens: i64,
    /// The folders at the top that changed most.
    pub folders: Vec<FolderChange>,
}

/// The same for one folder.
#[derive(Serialize)]
pub struct FolderChange {
    pub name: String,
    pub files: i64,
    pub tokens: i64,
}

impl Report {
    /// Audits the folder at `path`, and calls `progress` for each of its files.
    pub fn of(
        path: &Path,
        options: &Options,
        judge: &Judge,
        progress: &(dyn Fn() + Sync),
    ) -> Result<Self, Error> {
        let (root, machine) = (resolved_folder(path)?, judge.library().machine());
        std::fs::read_dir(&root).map_err(|cause| Error::Unreadable(root.clone(), cause))?;
        let policy = judge.policy_in(&root);
        let settings: Settings = policy.settings()?;
        let positive =
            |name, limit| if limit > 0.0 { Ok(limit) } else { Err(Error::NotPositive(name)) };
        let rates = Rates {
            chars_per_token: positive("chars_per_token", settings.chars_per_token)?,
            context_window: positive("context_window", settings.context_window)?.ceil() as u64,
        };
        let tree = Tree::new(&root, machine);
        let [looks_like_noise, is_dependency, is_history] =
            ["noise_dirs", "dependency_dirs", "vcs_dirs"].map(|list| is_folder_in(&policy, list));
        let is_noise =
            |path: &str| looks_like_noise(path) && (is_dependency(path) || !tree.tracks(path));
        let images = policy.list_matcher("image_files", Fact::FileName);
        let walk = Walk {
            is_image: &|path| images.matches(paths::name(path)),
            image_bytes: (settings.image_tokens * rates.chars_per_token) as u64,
            is_noise: &is_noise,
            is_opaque: &is_history,
            source_extensions: &settings.source_extensions,
            large_bytes: settings.read_bytes_without_range.0 as u64,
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
        let entry = |name: &str, amount| Entry { name: name.to_owned(), cost: rates.cost(amount) };
        let files = |files: &[File]| {
            let entries = files.iter().map(|file| Entry::of(file, &root, rates));
            entries.sorted_by_key(|entry| Reverse(entry.cost.tokens)).collect()
        };
        let folders = survey.children("").map(|(name, folder)| entry(name, folder.all));
        let extensions = survey.extensions.iter().map(|(name, amount)| entry(name, *amount));
        let extensions = extensions.sorted_by_key(|entry| Reverse(entry.cost.bytes));
        let listing = Amount { files: total.all.files, bytes: total.listing_bytes, free: 0 };
        let weights = crate::Weights::of(&policy);
        let subject =
            Subject { root: &root, survey: &survey, rates, settings: &settings, weights, judge };
        Ok(Self {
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
            folders: folders.take(options.top).collect(),
            files: files(&survey.heaviest),
            noise_files: files(&survey.heaviest_noise),
            extensions: extensions.take(options.top).collect(),
            other_entries: survey.oddities,
            change: earlier
                .map(|earlier| Change::between(&earlier, &now, &survey, rates, options.top)),
            suggestions: advice::suggestions(&subject, &tree, &policy),
            savings: subject.estimate(options.past),
            warnings,
            root: root.clone(),
            survey,
        })
    }
}

impl Entry {
    /// A file that is listed is sampled, as it is for a rule, so that both give the same figure.
    fn of(file: &File, root: &str, rates: Rates) -> Self {
        let is_sampled =
            file.as_text == file.bytes && rates.chars_per_token == tg_tokens::BYTES_PER_TOKEN;
        let sampled = || {
            let opened = std::fs::File::open(paths::join(root, &file.path)).ok()?;
            tg_tokens::estimate_file(&opened, 0..file.bytes).ok()?
        };
        let tokens = is_sampled.then(sampled).flatten().unwrap_or(rates.tokens(file.as_text));
        let amount = Amount { files: 1, bytes: file.bytes, free: 0 };
        Self { name: file.path.clone(), cost: rates.cost_at(amount, tokens) }
    }
}

impl Change {
    fn between(old: &Run, new: &Run, survey: &Survey, rates: Rates, top: usize) -> Self {
        let less = |new: u64, old: u64| new.checked_signed_diff(old).unwrap_or_default();
        let tokens = |new: Amount, old: Amount| {
            less(rates.tokens(new.as_text()), rates.tokens(old.as_text()))
        };
        let names: BTreeSet<_> = old.folders.keys().chain(new.folders.keys()).collect();
        let folders = names.into_iter().filter_map(|name| {
            let [old, new] =
                [old, new].map(|run| run.folders.get(name).copied().unwrap_or_default());
            let (files, tokens) = (less(new.files, old.files), tokens(new, old));
            (old != new).then(|| FolderChange { name: name.clone(), files, tokens })
        });
        let folders = folders.sorted_by_key(|folder| Reverse(folder.tokens.unsigned_abs()));
        let listing = |run: &Run| survey.listing_tokens(run.total.listing_bytes);
        Self {
            seconds_ago: new.time.saturating_sub(old.time),
            files: less(new.total.all.files, old.total.all.files),
            tokens: tokens(new.total.all, old.total.all),
            listing_tokens: less(listing(new), listing(old)),
            noise_tokens: tokens(new.total.noise, old.total.noise),
            source_tokens: tokens(new.total.source, old.total.source),
            folders: folders.take(top).collect(),
        }
    }
}
