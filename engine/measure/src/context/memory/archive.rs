//! Chooses the entries that move from an overgrown store to an archive.

use std::cmp::Reverse;

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tg_base::text;
use tg_policy::{Count, Policy, SettingsError};

use super::score::Scorer;
use super::splice::splice;
use super::{Entry, ITEMS, Store};
use crate::context::FORMAT_VERSION;
use crate::context::files::{Damaged, noting};
use crate::context::save::Unchanged;
use crate::settings;

/// What archiving would do to one store.
#[derive(Debug, Serialize)]
pub struct Plan {
    pub key: String,
    pub path: String,
    pub before: usize,
    pub kept: usize,
    /// Those of them that are used, pinned or normative.
    pub protected: usize,
    /// The new entries that say where the others went.
    pub pointers: usize,
    pub moved: usize,
    moved_ids: Vec<String>,
    /// Their estimated tokens.
    pub moved_tokens: u64,
    /// Why the store stays too big.
    pub warning: Option<String>,
    /// The archive, once it is written.
    pub archive: Option<String>,
    #[serde(skip)]
    stays: Vec<bool>,
    #[serde(skip)]
    losses: Vec<Loss>,
    #[serde(skip)]
    text: String,
}

/// The entries of one tag that move.
#[derive(Debug)]
struct Loss {
    tag: String,
    count: usize,
    first_ids: Vec<String>,
}

/// The limits that policies/context.toml explains.
#[derive(Deserialize)]
struct Settings {
    memory_file_entries: Count,
    memory_keep: Count,
    memory_keep_ceiling: Count,
    memory_covered_tags: Count,
    memory_entries_per_tag: Count,
    memory_entries_per_rare_tag: Count,
    memory_rare_tag_entries: Count,
    memory_pointer_tags: Count,
    memory_pointer_losses: Count,
    memory_pointer_ids: Count,
}

/// Plans for stores, by a policy.
pub(super) struct Planner<'p> {
    settings: Settings,
    scorer: Scorer<'p>,
}

impl<'p> Planner<'p> {
    /// A planner that keeps `keep` entries, or as many as the policy says.
    pub fn new(
        policy: &'p Policy,
        keep: Option<usize>,
        now: Timestamp,
    ) -> Result<Self, SettingsError> {
        let settings = settings::with_flag(policy, "memory_keep", keep)?;
        Ok(Self { settings, scorer: Scorer::new(policy, now)? })
    }

    /// The entries past which a store is archived.
    pub fn most(&self) -> usize {
        self.settings.memory_file_entries.0
    }

    /// The entries that it then keeps.
    pub fn keep(&self) -> usize {
        self.settings.memory_keep.0.min(self.settings.memory_keep_ceiling.0)
    }

    /// The plan for the store at `path`, unless it is small enough or damaged.
    pub fn plan(&self, key: String, path: String, damaged: &mut Vec<Damaged>) -> Option<Plan> {
        let store = noting(Store::json(path), damaged);
        let Store { path, entries, text, .. } =
            store.filter(|store| store.entries.len() > self.most())?;
        let Count(ceiling) = self.settings.memory_keep_ceiling;
        let frequencies = entries.iter().flat_map(Entry::tags).map(String::as_str).counts();
        let mut commonest = Vec::from_iter(frequencies.clone());
        commonest.sort_by_key(|(tag, count)| (Reverse(*count), *tag));

        let mut ranked = Vec::new();
        for (position, entry) in entries.iter().enumerate() {
            let score = self.scorer.score(entry, &frequencies);
            ranked.push(Ranked { entry, position, score, stays: self.scorer.protects(entry) });
        }
        ranked.sort_by(|left, right| {
            right.score.total_cmp(&left.score).then(left.entry.id.cmp(&right.entry.id))
        });
        let protected = ranked.iter().filter(|rank| rank.stays).count();
        let kept = self.choose(&mut ranked, &commonest, protected);

        let moved = Vec::from_iter(ranked.iter().filter(|rank| !rank.stays).map(|rank| rank.entry));
        let mut losses = self.losses(&moved, &commonest);
        losses.truncate(self.most().saturating_sub(kept));
        ranked.sort_by_key(|rank| rank.position);
        Some(Plan {
            key,
            path,
            before: entries.len(),
            kept,
            protected,
            pointers: losses.len(),
            moved: moved.len(),
            moved_ids: moved.iter().map(|entry| entry.id.clone()).collect(),
            moved_tokens: moved.iter().map(|entry| tg_tokens::estimate(&entry.content)).sum(),
            warning: (protected > ceiling).then(|| {
                format!("{protected} entries are used, pinned or normative, past the ceiling of {ceiling}: all of them stay")
            }),
            archive: None,
            stays: ranked.iter().map(|rank| rank.stays).collect(),
            losses,
            text })
    }

    /// Keeps the best of each common tag, then the best of all. Gives the number that stay.
    fn choose(
        &self,
        ranked: &mut [Ranked<'_>],
        commonest: &[(&str, usize)],
        mut kept: usize,
    ) -> usize {
        let settings = &self.settings;
        let mut keep_within = |candidate: &mut Ranked<'_>, most: usize| {
            if !candidate.stays && kept < most {
                candidate.stays = true;
                kept += 1;
            }
        };
        for (tag, frequency) in commonest.iter().take(settings.memory_covered_tags.0) {
            let is_rare = *frequency < settings.memory_rare_tag_entries.0;
            let Count(best) = if is_rare {
                settings.memory_entries_per_rare_tag
            } else {
                settings.memory_entries_per_tag
            };
            for candidate in ranked.iter_mut().filter(|rank| rank.entry.has_tag(tag)).take(best) {
                keep_within(candidate, settings.memory_keep_ceiling.0);
            }
        }
        ranked.iter_mut().for_each(|candidate| keep_within(candidate, self.keep()));
        kept
    }

    fn losses(&self, moved: &[&Entry], commonest: &[(&str, usize)]) -> Vec<Loss> {
        let settings = &self.settings;
        let (least, named) = (settings.memory_pointer_losses.0, settings.memory_pointer_ids.0);
        let losses = commonest.iter().take(settings.memory_pointer_tags.0).map(|(tag, _)| {
            let lost = || moved.iter().filter(|entry| entry.has_tag(tag));
            let first_ids = lost().take(named).map(|entry| entry.id.clone()).collect();
            Loss { tag: (*tag).to_owned(), count: lost().count(), first_ids }
        });
        losses.filter(|loss| loss.count >= least.max(1)).collect()
    }
}

struct Ranked<'e> {
    entry: &'e Entry,
    position: usize,
    score: f64,
    stays: bool,
}

impl Plan {
    /// The new texts of the store and of its archive. `current` is the store's text with its own
    /// line ends, and `archive` is where pointers lead.
    pub(super) fn rewrite(
        &self,
        current: &str,
        archive: &str,
        now: Timestamp,
    ) -> Result<(String, String), Unchanged> {
        if !text::decode(current.as_bytes()).is_ok_and(|text| text == self.text) {
            return Err(Unchanged::ChangedMeanwhile);
        }
        let pointers = Vec::from_iter(self.losses.iter().map(|loss| loss.pointer(archive, now)));
        let spliced = splice(current, &self.stays, &pointers)?;
        let (source, time, items) =
            (json!(self.path), now.as_millisecond(), spliced.removed.join(",\n    "));
        let archive = format!(
            "{{\n  \"version\": {FORMAT_VERSION},\n  \"source\": {source},\n  \"archivedAt\": {time},\n  \"{ITEMS}\": [\n    {items}\n  ]\n}}\n"
        );
        Ok((spliced.text, archive))
    }
}

impl Loss {
    /// It gives no summary, since a wrong one would be believed.
    fn pointer(&self, archive: &str, now: Timestamp) -> Value {
        let Self { tag, count, first_ids } = self;
        let (day, ids, time) = (now.strftime("%F"), first_ids.join(", "), now.as_millisecond());
        json!({
            "id": format!("archive-{tag}-{time}"),
            "content": format!("{count} entries tagged {tag} were archived on {day} in {archive}, among them {ids}."),
            "type": "entity", "tags": [tag, "archive"], "links": [], "pinned": false, "useCount": 0,
            "createdAt": time, "updatedAt": time,
        })
    }
}
