//! One transcript's records as requests, by one harness's format.

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use tg_base::paths;
use xxhash_rust::xxh3::xxh3_64;

use super::fields::{Fields, Json, Record, Wanted};
use super::files::directory_above;
use super::format::{Logs, Reply};
use super::opening::ToolSurface;
use super::pieces::Pieces;
use super::request::{Identity, Model, Owner, Request, Tokens};
use super::{MAX_AGENTS, Summary};

/// The records of one reply lie within this many replies of each other.
const RECENT_REPLIES: usize = 64;
/// The id of a subagent that is logged without one.
const UNNAMED: &str = "unnamed";

pub(super) struct Reader<'r> {
    format: &'r Logs,
    wanted: &'r Wanted,
    /// Whether some record has shown that the transcript has this format.
    pub is_recognised: bool,
    pub summary: Summary,
    /// Whose it is if no record says.
    usual_owner: Owner,
    /// The latest owner, and a hash of the fields that named it.
    owner: (Arc<Owner>, Option<[Option<u64>; 3]>),
    model: (Arc<Model>, [Option<u64>; 2]),
    family: u64,
    /// What waits for each agent's next request.
    pieces: HashMap<Option<String>, Pieces>,
    /// The requests whose counts may yet be logged again.
    recent: VecDeque<Request>,
}

impl<'r> Reader<'r> {
    pub fn new(format: &'r Logs, wanted: &'r Wanted, path: &Path) -> Self {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let project = format.owner.project_file.as_ref().and_then(|it| directory_above(path, it));
        let usual_owner = Owner { session: name, project, ..Owner::default() };
        Self {
            format,
            wanted,
            is_recognised: false,
            summary: Summary::default(),
            owner: (Arc::new(usual_owner.clone()), None),
            usual_owner,
            model: Default::default(),
            family: xxh3_64(path.as_os_str().as_encoded_bytes()),
            pieces: HashMap::new(),
            recent: VecDeque::new(),
        }
    }

    /// Takes in the records in `text`, and says whether that was all of it. A crash can leave two
    /// on one line, and a document is an array of them or holds one.
    pub fn add(&mut self, mut text: &[u8], may_hold_more: bool) -> bool {
        let is_array = text.starts_with(b"[");
        text = text.get(usize::from(is_array)..).unwrap_or_default().trim_ascii_start();
        while text.starts_with(b"{") {
            let Some((record, rest)) = Record::parse(text, self.wanted) else { return false };
            let whole = record.whole();
            let nested = whole.first(&self.format.nested).filter(|it| it.0.starts_with(b"{"));
            self.note_owner(whole, nested.is_some());
            match nested.and_then(|json| Record::parse(json.0, self.wanted)) {
                Some((nested, _)) => self.record(&nested),
                None => self.record(&record),
            }
            if let Some(Json(records)) =
                self.format.document.as_ref().and_then(|it| whole.first(it))
                && may_hold_more
            {
                self.is_recognised = true;
                self.add(records, false);
            }
            text = rest.strip_prefix(b",").unwrap_or(rest).trim_ascii_start();
        }
        text == if is_array { &b"]"[..] } else { b"" }
    }

    fn note_owner(&mut self, record: Fields, is_nested: bool) {
        let row = &self.format.owner;
        if !record.holds(&row.when) {
            return;
        }
        self.family = record.first(&row.family).map_or(self.family, |json| xxh3_64(json.0));
        let is_agent =
            is_nested || self.format.subagent.as_ref().is_some_and(|it| record.holds(it));
        let agent = is_agent.then(|| record.hash(&row.agent).unwrap_or(0));
        let named = [record.hash(&row.session), agent, record.hash(&row.role)];
        if self.owner.1.is_some_and(|known| row.only_first || known == named) {
            return;
        }
        let (usual, last) = (&self.usual_owner, &self.owner.0);
        let session = record.text(&row.session).unwrap_or_else(|| usual.session.clone());
        // The working directory moves, so a session keeps its first.
        let kept = last.project.clone().filter(|_| last.session == session);
        let own = || record.text(&row.project).map(|path| paths::portable(&path));
        let owner = Owner {
            session,
            agent: is_agent.then(|| record.text(&row.agent).unwrap_or_else(|| UNNAMED.to_owned())),
            role: record.text(&row.role).filter(|_| is_agent),
            project: kept.or_else(|| usual.project.clone()).or_else(own),
        };
        self.owner = (Arc::new(owner), Some(named));
    }

    fn record(&mut self, record: &Record) {
        let (whole, format) = (record.whole(), self.format);
        self.summary.has_records = true;
        self.summary.opening.add(whole, format);
        let mut signs = format.messages.iter().chain(&format.tools);
        self.is_recognised = self.is_recognised || signs.any(|row| whole.holds(&row.when));
        // A side request, as for a title, offers none.
        let tools = ToolSurface::of(whole, format);
        let tools = tools.filter(|tools| tools.count > 0 || self.summary.tools.is_none());
        self.summary.tools = tools.or(self.summary.tools);

        let model = [&format.reply.model, &format.reply.modes].map(|it| whole.hash(it));
        if matches!(model, [Some(_), _])
            && model != self.model.1
            && whole.holds(&format.reply.model_when)
        {
            self.model = (Arc::new(Model::of(whole, &format.reply)), model);
        }
        if self.pieces.len() > MAX_AGENTS {
            self.pieces.clear();
        }
        for row in [&format.reply].into_iter().chain(&format.asides) {
            for fields in record.each(row.each.as_ref()) {
                if fields.fit(&row.when, row.unless.as_ref()) {
                    self.reply(fields, row);
                }
            }
        }
        let pieces = self.pieces.entry(self.owner.0.agent.clone()).or_default();
        for row in &format.parts {
            for fields in record.each(row.each.as_ref()) {
                if fields.fit(&row.when, row.unless.as_ref()) {
                    pieces.add(row, fields, &mut self.summary.used);
                }
            }
        }
    }

    fn reply(&mut self, fields: Fields, row: &Reply) {
        self.is_recognised = true;
        let (mut owner, mut model) = (Arc::clone(&self.owner.0), Arc::clone(&self.model.0));
        let tokens = Tokens::of(fields, row);
        self.summary.opening.add_reply(fields.hash(&row.id), tokens);
        if tokens.total() == 0 {
            return;
        }
        let mut identity = Identity::of(fields, row, tokens, self.family, &owner);
        if !std::ptr::eq(row, &self.format.reply) {
            model = Arc::new(Model::of(fields, row));
            let agent = model.name.clone().or_else(|| Some(UNNAMED.to_owned()));
            owner = Arc::new(Owner { agent, role: None, ..Owner::clone(&owner) });
            // It shares its reply's ids, and only its counts tell it from that and from its like.
            identity.iter_mut().for_each(|it| it.local ^= tokens.prompt());
        }
        let pieces = self.pieces.entry(owner.agent.clone()).or_default();
        let hour_writes = fields.count(&row.cache_write_hour).min(tokens.cache_write);
        let has_id = |other: &&mut Request| {
            other.identity.zip(identity).is_some_and(|(other, own)| other.local == own.local)
        };
        if let Some(earlier) = self.recent.iter_mut().rfind(has_id)
            && (row.request.is_none()
                || earlier.tokens.prompt() == tokens.prompt()
                || pieces.are_all_said())
        {
            // A reply that is logged as it streams has its final counts last.
            if tokens.total() > earlier.tokens.total() {
                (earlier.tokens, earlier.hour_writes, earlier.identity) =
                    (tokens, hour_writes, identity);
            }
            return;
        }
        self.recent.push_back(Request {
            owner,
            model,
            time: fields.first(&row.time).and_then(time),
            tokens,
            hour_writes,
            miss_reason: fields.text(&row.miss_reason),
            pieces: pieces.take(row.comes_last),
            identity,
        });
    }

    /// The requests that can change no more, which at the end is all of them.
    pub fn settled(&mut self, is_end: bool) -> impl Iterator<Item = Request> {
        let left = if is_end { 0 } else { RECENT_REPLIES };
        self.recent.drain(..self.recent.len().saturating_sub(left))
    }
}

fn time(json: Json) -> Option<Timestamp> {
    let text = str::from_utf8(json.bare()).ok()?;
    text.parse().ok().or_else(|| Timestamp::from_millisecond(text.parse().ok()?).ok())
}
