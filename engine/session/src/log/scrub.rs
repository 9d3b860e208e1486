//! Takes secrets, file contents and bulk out of a call before it is logged.

use serde_json::Value;
use tg_judge::Request;
use tg_policy::Policy;

/// The longest text that is only there to be read, such as a reason.
const MAX_LABEL_BYTES: usize = 512;
/// The most that is kept of a call's own texts, all together.
const MAX_CALL_BYTES: usize = 16 << 10;
/// What a value costs of that besides its text, so that many empty ones are bounded too.
const BYTES_OF_A_VALUE: usize = 8;

pub struct Scrubber<'a> {
    policy: &'a Policy,
    contents: &'a [String],
    room: usize,
    /// Whether a text of the call was masked or cut.
    pub has_altered: bool,
}

impl<'a> Scrubber<'a> {
    pub fn new(policy: &'a Policy, contents: &'a [String]) -> Self {
        Self { policy, contents, room: MAX_CALL_BYTES, has_altered: false }
    }

    /// A text about the call.
    pub fn label(&self, text: &str) -> String {
        cut(self.policy.mask(text), MAX_LABEL_BYTES)
    }

    /// A text of the call. It is masked before it is cut, since half a secret is not recognised.
    pub fn text(&mut self, text: &str) -> String {
        let kept = cut(self.policy.mask(text), self.room);
        self.room = self.room.saturating_sub(kept.len());
        self.has_altered |= kept != text;
        kept
    }

    pub fn request(&mut self, request: &Request) -> Request {
        let mut request = match request {
            Request::Write { path, replaces, .. } => {
                Request::Write { path: path.clone(), content: String::new(), replaces: *replaces }
            }
            Request::Edit { path, .. } => {
                Request::Write { path: path.clone(), content: String::new(), replaces: false }
            }
            Request::Mcp { server, tool, arguments } => {
                let arguments = self.value("", arguments);
                Request::Mcp { server: server.clone(), tool: tool.clone(), arguments }
            }
            request => request.clone(),
        };
        let texts: Vec<&mut String> = match &mut request {
            Request::Shell { command, directory, .. } => {
                directory.iter_mut().chain([command]).collect()
            }
            Request::Read { path, .. }
            | Request::Write { path, .. }
            | Request::Edit { path, .. }
            | Request::Upload { path }
            | Request::Delete { path } => {
                vec![path]
            }
            Request::List { path, glob } => path.iter_mut().chain(glob).collect(),
            Request::Search { path, pattern, filters, .. } => {
                filters.truncate(MAX_CALL_BYTES / BYTES_OF_A_VALUE);
                path.iter_mut().chain([pattern]).chain(filters).collect()
            }
            Request::Fetch { url: text } | Request::WebSearch { query: text } => vec![text],
            Request::Agent { kind, model, task } => {
                task.clear();
                kind.iter_mut().chain(model).collect()
            }
            Request::Mcp { server, tool, .. } => {
                (*server, *tool) = (self.label(server), self.label(tool));
                Vec::new()
            }
        };
        for text in texts {
            *text = self.text(text);
        }
        request
    }

    fn value(&mut self, key: &str, value: &Value) -> Value {
        self.room = self.room.saturating_sub(BYTES_OF_A_VALUE);
        match value {
            Value::String(text) if self.contents.contains(text) => "".into(),
            Value::String(text) => self.argument(key, text).into(),
            Value::Array(items) => items
                .iter()
                .map_while(|item| self.has_room().then(|| self.value(key, item)))
                .collect(),
            Value::Object(table) => table
                .iter()
                .map_while(|(key, item)| {
                    self.has_room().then(|| (self.text(key), self.value(key, item)))
                })
                .collect(),
            other => other.clone(),
        }
    }

    /// Some secrets are known only by the name that they are given.
    fn argument(&mut self, key: &str, text: &str) -> String {
        let name = format!("{key}=\"");
        let masked = self.policy.mask(&format!("{name}{text}\""));
        let value = masked.strip_prefix(&name).and_then(|rest| rest.strip_suffix('"'));
        self.has_altered |= value != Some(text);
        self.text(value.unwrap_or(text))
    }

    fn has_room(&mut self) -> bool {
        self.has_altered |= self.room == 0;
        self.room > 0
    }
}

fn cut(mut text: String, limit: usize) -> String {
    if text.len() > limit {
        text.truncate(text.floor_char_boundary(limit));
        text.push('…');
    }
    text
}
