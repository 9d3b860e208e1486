//! A verdict, in the words of the harness that asked.

use serde_json::Value;
use sha2::{Digest, Sha256};
use tg_judge::{Call, Finding, Request, Verdict};
use tg_policy::{Class, Decision, EventKind};

use super::incoming::HarnessEvent;
use super::replace::Replacement;
use crate::protocol::table::Answer;
use crate::protocol::table::template::fill;

/// All that a harness sees of the hook.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Envelope {
    pub stdout: String,
    pub stderr: String,
    pub exit_code: u8,
    /// How long the hook stays alive after printing.
    pub wait_ms: u16,
}

/// Whether `finding` is a question that the harness cannot put, and that must still stop the call.
pub fn needs_approval(occasion: &HarnessEvent, finding: &Finding) -> bool {
    let row = &occasion.row;
    finding.decision == Decision::Ask
        && finding.class == Class::Safety
        && row.ask.is_none()
        && row.deny.is_some()
}

/// A digest of what `call` would do and where, which is the same each time that it is tried.
pub fn fingerprint(call: &Call) -> String {
    // A result may be huge, and its call tells it from the next.
    let text = call.text.as_deref().filter(|_| call.event != EventKind::Result);
    let mut parts = vec![call.cwd.clone(), text.unwrap_or_default().to_owned()];
    parts.extend(call.requests.iter().map(|request| match request {
        // A harness that reports one call twice may name the server only once.
        Request::Mcp { tool, arguments, .. } => format!("{tool} {arguments}"),
        request => format!("{request:?}"),
    }));
    if call.requests.is_empty() {
        parts.push(call.tool.clone());
    }
    digest(&format!("{parts:?}"))
}

/// The SHA-256 of `text`, in hexadecimal.
pub fn digest(text: &str) -> String {
    tg_base::text::hex(&Sha256::digest(text))
}

/// The part of a fingerprint that the user types.
pub fn approval_id(fingerprint: &str) -> &str {
    fingerprint.get(..10).unwrap_or(fingerprint)
}

/// Whom a note is for. By default it goes to the model, or to the user if the model cannot be told.
fn audience(note: &Finding) -> &str {
    note.with.to.map_or("", tg_policy::Audience::word)
}

/// Whether `note` goes to the model, where that can be told.
pub fn reaches_model(note: &Finding) -> bool {
    audience(note) != "user"
}

impl Envelope {
    /// Adds the answer that gives the model `replacement` in the place of the result.
    pub fn replace(&mut self, occasion: &HarnessEvent, replacement: Replacement) {
        let Some(answer) = &occasion.row.replace else { return };
        let Replacement { text, shape } = replacement;
        if let Some(template) = &answer.stdout {
            let mut object = template.fill(&[("event", &occasion.name)]);
            put(&mut object, &text, &mut Some(shape));
            self.add(object);
        }
        if answer.stderr {
            self.stderr.extend([&text, "\n"]);
        }
        self.exit_code = self.exit_code.max(answer.exit);
    }

    /// Adds `object` to what is printed.
    pub fn add(&mut self, object: Value) {
        let mut whole = serde_json::from_str(&self.stdout).unwrap_or_default();
        merge(&mut whole, object);
        self.stdout = format!("{whole}\n");
    }

    /// What is said on `occasion` about `call`.
    pub fn new(occasion: &HarnessEvent, call: &Call, verdict: &Verdict) -> Self {
        let row = &occasion.row;
        let mut draft = Draft { event: &occasion.name, stdout: None, envelope: Self::default() };
        let mut notes = Vec::new();
        if let Some(finding) = &verdict.finding {
            let (answer, message) = match finding.decision {
                _ if needs_approval(occasion, finding) => (&row.deny, plea(finding, call)),
                Decision::Deny => (&row.deny, finding.message()),
                Decision::Ask => (&row.ask, finding.message()),
                Decision::Allow => (&row.approve, finding.message()),
                _ => (&None, finding.message()),
            };
            match answer {
                Some(answer) => draft.say(answer, &message),
                None if finding.decision.refuses() => notes.push(message),
                None => {}
            }
        }
        let effects = verdict.effects.iter().filter(|effect| effect.decision == Decision::Note);
        let mut for_user: Vec<_> =
            verdict.warnings.iter().map(|warning| format!("token-guard: {warning}")).collect();
        for effect in effects {
            let (to_model, to_user) = match (audience(effect), row.note.is_some()) {
                ("model", can_tell) => (can_tell, false),
                ("user", _) => (false, true),
                ("both", can_tell) => (can_tell, true),
                _ => (true, false),
            };
            notes.extend(to_model.then(|| effect.message()));
            for_user.extend(to_user.then(|| effect.message()));
        }
        match &row.note {
            Some(answer) if !notes.is_empty() => draft.say(answer, &notes.join("\n")),
            _ => for_user.append(&mut notes),
        }
        if !for_user.is_empty() {
            let answer = Answer { stderr: true, ..row.warn.clone().unwrap_or_default() };
            draft.say(&answer, &for_user.join("\n"));
        }
        let silence = || row.silence.as_ref().map(|template| format!("{}\n", template.text()));
        let stdout = draft.stdout.map(|object| format!("{object}\n")).or_else(silence);
        Self { stdout: stdout.unwrap_or_default(), ..draft.envelope }
    }
}

/// Fills the placeholders of `value`, and never looks into what fills them.
fn put(value: &mut Value, message: &str, shape: &mut Option<Value>) {
    match value {
        Value::String(text) if text == "{shape}" => *value = shape.take().unwrap_or_default(),
        Value::String(text) => *text = fill(text, &[("message", message)]),
        Value::Array(items) => items.iter_mut().for_each(|item| put(item, message, shape)),
        Value::Object(object) => object.values_mut().for_each(|item| put(item, message, shape)),
        _ => {}
    }
}

fn plea(finding: &Finding, call: &Call) -> String {
    format!(
        "{} If this call is needed, ask the user to run `tg approve {}` in their own terminal, \
         then repeat it unchanged.",
        finding.message(),
        approval_id(&fingerprint(call))
    )
}

struct Draft<'a> {
    event: &'a str,
    stdout: Option<Value>,
    envelope: Envelope,
}

impl Draft<'_> {
    fn say(&mut self, answer: &Answer, message: &str) {
        let limit = answer.max_bytes.map_or(message.len(), |limit| limit as usize);
        let message = message.get(..message.floor_char_boundary(limit)).unwrap_or(message);
        if let Some(template) = &answer.stdout {
            let object = template.fill(&[("message", message), ("event", self.event)]);
            merge(self.stdout.get_or_insert_default(), object);
        }
        if answer.stderr {
            self.envelope.stderr.extend([message, "\n"]);
        }
        self.envelope.exit_code = self.envelope.exit_code.max(answer.exit);
        self.envelope.wait_ms = self.envelope.wait_ms.max(answer.wait_ms);
    }
}

/// Adds `extra` to `base`. What was said first stands.
fn merge(base: &mut Value, extra: Value) {
    match (base, extra) {
        (Value::Object(base), Value::Object(extra)) => {
            for (key, value) in extra {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base @ Value::Null, extra) => *base = extra,
        _ => {}
    }
}
