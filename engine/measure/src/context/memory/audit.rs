//! Memories that are repeated, old or untagged, and files that have grown too big.

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tg_policy::Count;

use super::{Entry, Size, Store, days_since};
use crate::Error;
use crate::context::files::Damaged;
use crate::context::wording::collapsed;
use crate::context::{FORMAT_VERSION, Report, Saved, Scope, Site, save};

const EXCERPT_CHARS: usize = 80;

#[derive(Deserialize)]
struct Settings {
    memory_file_entries: Count,
    memory_file_tokens: Count,
    memory_stale_days: Count,
}

/// The state of all memory in a scope.
#[derive(Serialize)]
pub struct Audits {
    version: u32,
    /// Each harness that has any.
    pub harnesses: Vec<Audit>,
    /// Where this was written.
    #[serde(flatten)]
    pub saved: Saved,
}

/// The state of one harness's memory.
#[derive(Debug, Default, Serialize)]
pub struct Audit {
    pub harness: String,
    /// Its name for people.
    pub title: String,
    pub entries: usize,
    pub tokens: u64,
    pub files: Vec<Size>,
    /// The files with too many entries or tokens.
    pub oversized: Vec<String>,
    /// Entries that say the same, but for case and white space.
    pub duplicates: Vec<Duplicate>,
    /// Entries with no tag, or none if the format has no tags.
    pub untagged: Option<Vec<Mention>>,
    /// Entries older than `stale_days`, or none if the format has no dates.
    pub stale: Option<Vec<Mention>>,
    /// The age at which an entry is stale.
    pub stale_days: usize,
    /// The files that are left out.
    pub damaged: Vec<Damaged>,
}

/// Where an entry is.
#[derive(Debug, Serialize)]
pub struct Mention {
    /// Its file.
    pub path: String,
    /// Its id, or its line.
    pub id: String,
}

/// One text in several entries.
#[derive(Debug, Serialize)]
pub struct Duplicate {
    /// How it starts.
    pub excerpt: String,
    /// The estimated tokens of all but one of them.
    pub wasted_tokens: u64,
    /// The entries.
    pub entries: Vec<Mention>,
}

impl Audits {
    /// The audits of `scope`.
    pub fn of(scope: &Scope) -> Result<Self, Error> {
        let (sites, settings) = (scope.sound_sites()?, scope.policy.settings()?);
        let mut harnesses =
            Vec::from_iter(sites.iter().map(|site| Audit::of(site, &settings, Timestamp::now())));
        harnesses.retain(|audit| !audit.files.is_empty() || !audit.damaged.is_empty());
        Ok(Self { version: FORMAT_VERSION, harnesses, saved: Saved::default() })
    }

    /// Writes itself into the folder `out`, as `markdown` and as JSON.
    pub fn save(&mut self, markdown: &str, out: &str, scope: &Scope) -> Result<(), Error> {
        let stem = save::stamped(&scope.resolve(out), "memory-audit", Timestamp::now());
        let json = save::pretty(self)?;
        self.saved.add(&stem, ".md", markdown);
        self.saved.add(&stem, ".json", &json);
        Ok(())
    }
}

impl Report for Audits {
    fn is_fine(&self) -> bool {
        self.saved.failed.is_empty() && self.harnesses.iter().all(|audit| audit.damaged.is_empty())
    }
}

impl Audit {
    fn of(site: &Site<'_>, settings: &Settings, now: Timestamp) -> Self {
        let (most_entries, most_tokens) =
            (settings.memory_file_entries.0, settings.memory_file_tokens.0);
        let stale_days = settings.memory_stale_days.0;
        let mut damaged = Vec::new();
        let stores = Store::all(site, &mut damaged);
        let files = Vec::from_iter(stores.iter().map(Store::size));
        let oversized = files
            .iter()
            .filter(|file| file.entries > most_entries || file.tokens > most_tokens as u64);
        Self {
            harness: site.layout.name.clone(),
            title: site.layout.title.clone(),
            entries: files.iter().map(|file| file.entries).sum(),
            tokens: files.iter().map(|file| file.tokens).sum(),
            oversized: oversized.map(|file| file.path.clone()).collect(),
            files,
            duplicates: duplicates(&stores),
            untagged: those(&stores, |entry| entry.tags.as_ref().map(Vec::is_empty)),
            stale: those(&stores, |entry| {
                Some(days_since(entry.created?, now) > stale_days as f64)
            }),
            stale_days,
            damaged,
        }
    }
}

fn entries(stores: &[Store]) -> impl Iterator<Item = (&Entry, Mention)> {
    stores.iter().flat_map(|store| {
        let mention = |entry: &Entry| Mention { path: store.path.clone(), id: entry.id.clone() };
        store.entries.iter().map(move |entry| (entry, mention(entry)))
    })
}

/// The entries that pass `test`, or none if it can be told of no entry.
fn those(stores: &[Store], test: impl Fn(&Entry) -> Option<bool>) -> Option<Vec<Mention>> {
    let mut judged =
        entries(stores).filter_map(|(entry, mention)| Some((test(entry)?, mention))).peekable();
    judged.peek()?;
    Some(judged.filter_map(|(passes, mention)| passes.then_some(mention)).collect())
}

fn duplicates(stores: &[Store]) -> Vec<Duplicate> {
    let mut groups: IndexMap<String, (&str, Vec<Mention>)> = IndexMap::new();
    for (entry, mention) in entries(stores) {
        let key = String::from_iter(entry.content.to_lowercase().split_whitespace());
        groups.entry(key).or_insert((&entry.content, Vec::new())).1.push(mention);
    }
    let repeated =
        groups.into_iter().filter(|(key, (_, entries))| !key.is_empty() && entries.len() > 1);
    let mut found = Vec::from_iter(repeated.map(|(_, (content, entries))| Duplicate {
        excerpt: collapsed(content).chars().take(EXCERPT_CHARS).collect(),
        wasted_tokens: tg_tokens::estimate(content) * (entries.len() as u64 - 1),
        entries,
    }));
    found.sort_by_key(|duplicate| std::cmp::Reverse(duplicate.wasted_tokens));
    found
}
