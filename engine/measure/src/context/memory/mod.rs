//! Memory files as lists of entries, whether they are JSON stores or Markdown.

pub mod archive;
pub mod archiving;
pub mod audit;

mod score;
mod splice;

use jiff::Timestamp;
use pulldown_cmark::{Event, Parser, Tag};
use serde::Serialize;
use serde_json::Value;

use crate::config::Config;
use crate::context::Site;
use crate::context::files::{self, Damaged, noting};
use crate::context::front_matter::FrontMatter;
use crate::context::layout::Source;
use crate::context::rules::head;

const ITEMS: &str = "items";
const MILLISECONDS_A_DAY: f64 = 86_400_000.0;

/// One memory file.
#[derive(Debug)]
pub(super) struct Store {
    pub path: String,
    entries: Vec<Entry>,
    /// Its text, with `\n` line ends.
    text: String,
    tokens: u64,
    loaded_tokens: u64,
}

/// One memory. What its format cannot say is none.
#[derive(Debug, Default)]
struct Entry {
    id: String,
    content: String,
    kind: String,
    tags: Option<Vec<String>>,
    has_links: bool,
    is_pinned: bool,
    uses: f64,
    /// In milliseconds since 1970.
    created: Option<i64>,
    updated: Option<i64>,
}

/// The size of a memory file.
#[derive(Debug, Serialize)]
pub struct Size {
    pub path: String,
    pub entries: usize,
    pub chars: usize,
    pub tokens: u64,
    /// Those that are loaded at the start.
    pub loaded_tokens: u64,
}

impl Store {
    pub fn all(site: &Site<'_>, damaged: &mut Vec<Damaged>) -> Vec<Self> {
        let found = site.find(&site.layout.memory, damaged).into_iter();
        let read = |path: String, source| {
            if path.ends_with(".json") {
                Self::json(path).map(Some)
            } else {
                Self::markdown(path, source)
            }
        };
        found.filter_map(|(path, source)| noting(read(path, source), damaged).flatten()).collect()
    }

    pub fn size(&self) -> Size {
        Size {
            path: self.path.clone(),
            entries: self.entries.len(),
            chars: self.entries.iter().map(|it| it.content.chars().count()).sum(),
            tokens: self.tokens,
            loaded_tokens: self.loaded_tokens,
        }
    }

    fn json(path: String) -> Result<Self, Damaged> {
        let Config { text, value: store, .. } = files::read_config(&path)?;
        let items = store.get(ITEMS).and_then(Value::as_array);
        let items =
            items.ok_or_else(|| Damaged::new(&path, format!("it has no `{ITEMS}` array")))?;
        let entries = items.iter().zip(1..).map(|(item, number)| {
            Entry::json(item, number)
                .ok_or_else(|| Damaged::new(&path, format!("entry {number} is not an object")))
        });
        let entries = entries.collect::<Result<Vec<_>, _>>()?;
        let tokens = entries.iter().map(|it| tg_tokens::estimate(&it.content)).sum();
        Ok(Self { path, entries, text, tokens, loaded_tokens: tokens })
    }

    /// None if the file lacks the section that holds memories.
    fn markdown(path: String, source: &Source) -> Result<Option<Self>, Damaged> {
        let mut text = files::read_prose(&path)?;
        if let Some(heading) = &source.section {
            let Some((before, section)) = text.split_once(&format!("# {heading}")) else {
                return Ok(None);
            };
            // Blank lines keep the entries' line numbers true.
            text = "\n".repeat(before.matches('\n').count())
                + section.split("\n#").next().unwrap_or_default();
        }
        let loaded = head(&text, source.max_lines, source.max_bytes.unwrap_or(usize::MAX));
        let loaded_tokens = if source.on_demand { 0 } else { tg_tokens::estimate(loaded) };
        let (entries, tokens) = (Entry::markdown(&text), tg_tokens::estimate(&text));
        Ok(Some(Self { path, entries, text, tokens, loaded_tokens }))
    }
}

impl Entry {
    fn json(item: &Value, number: usize) -> Option<Self> {
        let item = item.as_object()?;
        let field = |key: &str| item.get(key).unwrap_or(&Value::Null);
        let text = |value: &Value| match value {
            Value::Null => None,
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        };
        let number_in = |key| field(key).as_f64().or_else(|| field(key).as_str()?.parse().ok());
        let time = |key| {
            let written = || Some(field(key).as_str()?.parse::<Timestamp>().ok()?.as_millisecond());
            number_in(key).map(milliseconds).or_else(written).filter(|it| *it > 0)
        };
        let mut tags: Vec<_> = match field("tags") {
            Value::Array(tags) => tags.iter().filter_map(text).collect(),
            other => Vec::from_iter(text(other)),
        };
        tags.sort();
        tags.dedup();
        Some(Self {
            id: text(field("id")).unwrap_or_else(|| format!("#{number}")),
            content: text(field("content")).unwrap_or_default(),
            kind: text(field("type")).unwrap_or_default(),
            tags: Some(tags),
            has_links: field("links").as_array().is_some_and(|links| !links.is_empty()),
            is_pinned: field("pinned") == true || field("pinned") == "true" || field("pinned") == 1,
            uses: number_in("useCount").unwrap_or_default(),
            created: time("createdAt"),
            updated: time("updatedAt"),
        })
    }

    /// Each outermost list item. A file with front matter or without a list is about one topic.
    fn markdown(text: &str) -> Vec<Self> {
        let entry = |line: usize, content: &str| Self {
            id: format!("line {line}"),
            content: content.trim().to_owned(),
            ..Self::default()
        };
        let body = FrontMatter::parse(text).map_or(0, |header| header.body);
        let (mut entries, mut counted, mut line, mut end) = (Vec::new(), 0, 1, 0);
        for (event, span) in Parser::new(text).into_offset_iter().filter(|_| body == 0) {
            if event == Event::Start(Tag::Item) && span.start >= end {
                line += text.get(counted..span.start).unwrap_or_default().matches('\n').count();
                (counted, end) = (span.start, span.end);
                let item = text.get(span).unwrap_or_default().trim_start();
                let (_marker, content) = item.split_once(char::is_whitespace).unwrap_or_default();
                entries.push(entry(line, content));
            }
        }
        if entries.is_empty() {
            entries.push(entry(1, text.get(body..).unwrap_or_default()));
        }
        entries.retain(|entry| !entry.content.is_empty());
        entries
    }

    fn has_tag(&self, tag: &str) -> bool {
        self.tags().iter().any(|own| own == tag)
    }

    fn tags(&self) -> &[String] {
        self.tags.as_deref().unwrap_or_default()
    }
}

/// No memory dates from before 1974, so a smaller number counts seconds.
fn milliseconds(time: f64) -> i64 {
    (if time < 1e11 { time * 1e3 } else { time }) as i64
}

fn days_since(milliseconds: i64, now: Timestamp) -> f64 {
    now.as_millisecond().saturating_sub(milliseconds) as f64 / MILLISECONDS_A_DAY
}
