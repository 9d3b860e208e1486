//! An outcome, in the words of the harness that asked.

use serde_json::Value;
use tg_guard::{Effect, Outcome, Reply, Request};
use tg_policy::OnError;

use super::exchange::Exchange;
use super::replace::Replacement;
use super::table::Answer;
use super::table::template::fill;

/// All that a harness sees of the hook.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Envelope {
    pub stdout: String,
    pub stderr: String,
    pub exit_code: u8,
    /// How long the hook stays alive after printing.
    pub wait_ms: u16,
}

impl Envelope {
    pub(super) fn new(exchange: &Exchange<'_>, outcome: &Outcome) -> Self {
        let row = &exchange.on.row;
        let mut draft = Draft { exchange, stdout: Value::Null, envelope: Self::default() };
        match &outcome.reply {
            Reply::Pass => {}
            Reply::Approve(message) => draft.say(row.approve.as_ref(), &[message]),
            Reply::Ask(message) => draft.say(row.ask.as_ref(), &[message]),
            Reply::Deny(message) => draft.say(row.deny.as_ref(), &[message]),
        }
        let (mut for_model, mut for_user, mut replacement, mut rewritten) =
            (Vec::new(), Vec::new(), None, None);
        for effect in &outcome.effects {
            match effect {
                Effect::TellModel(text) => for_model.push(text.as_str()),
                Effect::TellUser(text) => for_user.push(text.as_str()),
                Effect::ReplaceResult(text) => {
                    replacement = Some(exchange.result.replaced_by(text))
                }
                Effect::ReplaceLines(text, skipped) => {
                    let lines = exchange.result.replaced_by(text);
                    replacement =
                        row.first_line.as_ref().and_then(|at| lines.skipping(*skipped, at))
                }
                Effect::ReplaceParts(parts) => {
                    replacement = Some(exchange.result.with_parts(parts))
                }
                Effect::Rewrite(request) => rewritten = Some(request),
            }
        }
        draft.say(row.note.as_ref(), &for_model);
        draft
            .say(Some(&Answer { stderr: true, ..row.warn.clone().unwrap_or_default() }), &for_user);
        if let Some(silence) = row.silence.as_ref().filter(|_| draft.stdout.is_null()) {
            draft.stdout = silence.fill(&[]);
        }
        // The hook is then installed to fail closed, so a lost answer would refuse a harmless call.
        if let Some(deny) = row.deny.as_ref().filter(|_| outcome.verdict.on_error == OnError::Deny)
        {
            draft.envelope.wait_ms = deny.wait_ms;
        }
        rewritten.and_then(|request| draft.rewrite(request));
        replacement.into_iter().for_each(|replacement| draft.replace(replacement));
        let stdout =
            if draft.stdout.is_null() { String::new() } else { format!("{}\n", draft.stdout) };
        Self { stdout, ..draft.envelope }
    }
}

struct Draft<'d> {
    exchange: &'d Exchange<'d>,
    stdout: Value,
    envelope: Envelope,
}

impl Draft<'_> {
    fn say(&mut self, answer: Option<&Answer>, lines: &[&str]) {
        let Some(answer) = answer.filter(|_| !lines.is_empty()) else { return };
        let mut message = lines.join("\n");
        if let Some(sign) = answer.escape {
            message = message.replace(sign, &format!("\\{sign}"));
        }
        answer
            .max_bytes
            .inspect(|limit| message.truncate(message.floor_char_boundary(*limit as usize)));
        let values = [("message", message.as_str()), ("event", &self.exchange.on.name)];
        self.add(answer, answer.stdout.as_ref().map(|template| template.fill(&values)), &message);
    }

    /// Gives the model `replacement` in the place of the result.
    fn replace(&mut self, Replacement { text, shape }: Replacement) {
        let on = &self.exchange.on;
        let Some(answer) = &on.row.replace else { return };
        let mut object =
            answer.stdout.as_ref().map(|template| template.fill(&[("event", &on.name)]));
        let mut shape = Some(shape);
        object.iter_mut().for_each(|object| put(object, &text, &mut shape));
        self.add(answer, object, &text);
    }

    /// Gives the tool its arguments again, with `request` in the place of the agent's.
    fn rewrite(&mut self, request: &Request) -> Option<()> {
        let on = &self.exchange.on;
        let rewrite = on.row.rewrite.as_ref()?;
        let input = self.exchange.input_for(rewrite, request)?;
        let mut object = rewrite.stdout.fill(&[("event", &on.name)]);
        *object.pointer_mut(&rewrite.input)? = input;
        merge(&mut self.stdout, object);
        Some(())
    }

    fn add(&mut self, answer: &Answer, object: Option<Value>, message: &str) {
        merge(&mut self.stdout, object.unwrap_or_default());
        if answer.stderr {
            self.envelope.stderr.extend([message, "\n"]);
        }
        self.envelope.exit_code = self.envelope.exit_code.max(answer.exit);
        self.envelope.wait_ms = self.envelope.wait_ms.max(answer.wait_ms);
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
