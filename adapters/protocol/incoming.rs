//! A payload, read by its sender's table.

use std::borrow::Cow;

use serde_json::Value;
use tg_base::paths;
use tg_judge::{Call, Request};
use tg_policy::EventKind;
use tg_policy::compiled::stars_match;

use super::field::Scope;
use super::replace::ResultFields;
use super::{json, outcome, requests, tables};
use crate::protocol::table::packed::Harness;
use crate::protocol::table::tools::Tool;
use crate::protocol::table::{EventRow, Field, Fields};

/// No system starts a program in a longer directory, and each of its levels is searched for policies.
const MAX_DIRECTORY_BYTES: usize = 4096;

/// Who sent a payload and on what occasion, which is all that an answer's shape depends on.
pub struct HarnessEvent {
    pub harness: Harness<'static>,
    /// The harness's name for the event.
    pub name: String,
    pub row: EventRow,
}

impl HarnessEvent {
    /// The occasion of the payload in `scope`, sent to the hook of `addressed`, if that is known.
    /// `hint` names the event for a payload that does not.
    pub fn of(
        scope: Scope,
        addressed: Option<Harness<'static>>,
        hint: Option<&str>,
    ) -> Result<Self, String> {
        let Some(addressed) = addressed else {
            return Self::in_table(tables::detect(scope), scope, hint);
        };
        // Hooks get copied from one harness's settings to another's, and should still guard.
        Self::in_table(tables::sender(addressed, scope), scope, hint)
            .or_else(|cause| Self::in_table(tables::detect(scope), scope, hint).or(Err(cause)))
    }

    /// The usual occasion on which `harness` reports `event`.
    pub fn usual(harness: Harness<'static>, event: EventKind) -> Option<Self> {
        let row = harness.events(|_| true).find(|row| row.is == event)?;
        Some(Self { harness, name: row.names.first()?.clone(), row })
    }

    /// The event of `harness` that is called `name`.
    pub fn named(harness: Harness<'static>, name: &str, scope: Scope) -> Option<Self> {
        let row = harness.events(|it| it == name).find(|row| scope.holds(&row.when))?;
        Some(Self { harness, name: name.to_owned(), row })
    }

    fn in_table(
        harness: Harness<'static>,
        scope: Scope,
        hint: Option<&str>,
    ) -> Result<Self, String> {
        let fields = harness.fields();
        if let Some(name) = scope.text(&fields.event).or(hint) {
            return Self::named(harness, name, scope)
                .ok_or_else(|| format!("the table of {} has no event `{name}`", harness.name));
        }
        let signs = [
            (&fields.result, EventKind::Result),
            (&fields.tool, EventKind::Call),
            (&fields.prompt, EventKind::Prompt),
        ];
        let implied = signs.into_iter().find(|(field, _)| !scope.values(field).is_empty());
        implied
            .and_then(|(_, event)| Self::usual(harness, event))
            .ok_or_else(|| "the payload names no event and no tool".to_owned())
    }
}

/// What a payload says.
#[derive(Default)]
pub struct Incoming {
    /// The event, in the engine's words.
    pub call: Call,
    /// The session's id.
    pub session: Option<String>,
    /// The id of the sub-agent that acts.
    pub agent: Option<String>,
    /// How many tokens the model's context holds.
    pub window: Option<u64>,
    /// Why the call, or part of it, cannot be judged.
    pub fault: Option<String>,
}

impl Incoming {
    /// Reads the payload in `scope`. `here` gives the directory to use if the payload names none.
    pub fn read(
        occasion: &HarnessEvent,
        scope: Scope,
        here: impl FnOnce() -> Result<String, String>,
    ) -> Self {
        Self::with_slots(occasion, scope, here, |text| text.to_owned().into()).0
    }

    /// The same, and where the text of a result is. `keep` makes that text last.
    pub fn with_slots<'p>(
        occasion: &HarnessEvent,
        scope: Scope<'p>,
        here: impl FnOnce() -> Result<String, String>,
        keep: fn(&'p str) -> Cow<'static, str>,
    ) -> (Self, ResultFields<'p>) {
        let fields = occasion.harness.fields();
        let directory = |field: &Field| {
            let mut places = scope.texts(field).into_iter().map(|it| requests::locate(it, scope));
            let is_possible =
                |path: &String| paths::is_absolute(path) && path.len() <= MAX_DIRECTORY_BYTES;
            places.find(is_possible).map(|path| paths::join("/", &path))
        };
        let project = directory(&fields.project);
        let cwd = directory(&fields.cwd).or_else(|| project.clone()).map_or_else(here, Ok);
        let mut fault = cwd.as_ref().err().cloned();
        let mut call = Call {
            event: occasion.row.is,
            harness: occasion.harness.name.to_owned(),
            cwd: cwd.unwrap_or_else(|_| "/".to_owned()),
            project,
            ..Call::default()
        };
        let (mut slots, mut tool) = (ResultFields::default(), None);
        match occasion.row.is {
            EventKind::Call => {
                fault = read_tool(&mut call, &mut tool, occasion, &fields, scope).err().or(fault);
            }
            // A result is judged by its text, whatever tool gave it.
            EventKind::Result => {
                drop(read_tool(&mut call, &mut tool, occasion, &fields, scope));
                let is_command = call.requests.iter().any(|it| matches!(it, Request::Shell { .. }));
                slots =
                    ResultFields::find(occasion, tool.as_ref(), &fields.result, is_command, scope);
                call.text = Some(match slots.text() {
                    Cow::Borrowed(text) => keep(text),
                    Cow::Owned(text) => text.into(),
                });
                call.outcome = outcome::read(&occasion.row, &call, is_command, scope);
                let output = is_command.then(|| inner_output(&call, &occasion.row.output, scope));
                call.text = output.flatten().map(Cow::Owned).or(call.text);
            }
            EventKind::Prompt => call.text = scope.text(&fields.prompt).map(keep),
            _ => {}
        }
        let text = |field| scope.text(field).map(str::to_owned);
        let (session, agent) = (text(&fields.session), text(&fields.agent));
        (Self { call, session, agent, window: scope.positive(&fields.window), fault }, slots)
    }
}

/// The texts at `field`, if the result of `call` is JSON that has any.
fn inner_output(call: &Call, field: &Field, scope: Scope) -> Option<String> {
    let text = call.text.as_deref().filter(|_| !field.0.is_empty())?;
    let result = json::parse(text.as_bytes()).ok()?;
    let result = scope.at(&result);
    (!result.values(field).is_empty()).then(|| result.texts(field).join("\n"))
}

/// Fills in the tool and its requests, and `row` if the table has one for the tool.
fn read_tool(
    call: &mut Call,
    row: &mut Option<Tool>,
    occasion: &HarnessEvent,
    fields: &Fields,
    scope: Scope,
) -> Result<(), String> {
    let name =
        occasion.row.tool.as_deref().or_else(|| scope.text(&fields.tool)).unwrap_or_default();
    let input = json::unwrapped(scope.values(&fields.input).first().unwrap_or(&&Value::Null));
    let arguments = scope.at(&input);
    *row = occasion
        .harness
        .tools(|it| stars_match(it, '*', name))
        .find(|it| arguments.holds(&it.when));
    call.tool = name.to_owned();
    if let Some(tool) = row {
        call.requests = requests::of_tool(tool, name, arguments);
        if !tool.guess && (!call.requests.is_empty() || !tool.acts()) {
            return Ok(());
        }
    }
    call.requests.extend(requests::of_family(name, arguments));
    match row {
        _ if !call.requests.is_empty() => Ok(()),
        Some(_) => {
            Err(format!("the arguments of the tool `{name}` are missing or of an unknown shape"))
        }
        None if name.is_empty() => Err("the payload names no tool".to_owned()),
        None => Err(format!("the tool `{name}` is unknown to the table of {}", call.harness)),
    }
}
