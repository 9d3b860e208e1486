//! A payload, read by its sender's table.

use std::io;

use anyhow::{Context, bail};
use serde_json::Value;
use tg_base::paths;
use tg_judge::{Call, Request};
use tg_policy::EventKind;
use tg_policy::compiled::stars_match;

use super::field::Scope;
use super::replace::ResultFields;
use super::{json, mentions, requests, status, tables};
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
    ) -> anyhow::Result<Self> {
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
    ) -> anyhow::Result<Self> {
        let fields = harness.fields();
        if let Some(name) = scope.text(&fields.event).or(hint) {
            return Self::named(harness, name, scope)
                .with_context(|| format!("the table of {} has no event `{name}`", harness.name));
        }
        let signs = [
            (&fields.result, EventKind::Result),
            (&fields.tool, EventKind::Call),
            (&fields.prompt, EventKind::Prompt),
        ];
        let implied = signs.into_iter().find(|(field, _)| !scope.values(field).is_empty());
        implied
            .and_then(|(_, event)| Self::usual(harness, event))
            .context("the payload names no event and no tool")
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
    /// Why the call, or part of it, cannot be judged.
    pub fault: Option<String>,
}

impl Incoming {
    /// Reads the payload in `scope`, and finds where the text of a result is. `here` gives the
    /// directory to use if the payload names none.
    pub(super) fn with_result<'p>(
        occasion: &HarnessEvent,
        scope: Scope<'p>,
        here: impl FnOnce() -> io::Result<String>,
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
        let mut fault = cwd.as_ref().err().map(io::Error::to_string);
        let mut call = Call {
            event: occasion.row.is,
            harness: occasion.harness.name.to_owned(),
            cwd: cwd.unwrap_or_else(|_| "/".to_owned()),
            project,
            ..Call::default()
        };
        let scope = scope.in_directory(&call.cwd);
        let (mut result, mut tool) = (ResultFields::default(), None);
        match occasion.row.is {
            EventKind::Call => {
                fault = read_tool(&mut call, &mut tool, occasion, &fields, scope)
                    .err()
                    .map(|cause| cause.to_string())
                    .or(fault);
            }
            // A result is judged by its text, whatever tool gave it.
            EventKind::Result => {
                drop(read_tool(&mut call, &mut tool, occasion, &fields, scope));
                let is_command = call.requests.iter().any(|it| matches!(it, Request::Shell { .. }));
                result =
                    ResultFields::find(occasion, tool.as_ref(), &fields.result, is_command, scope);
                call.text = Some(result.text());
                call.outcome = status::read(&occasion.row, &call, is_command, scope);
                let output = is_command.then(|| inner_output(&call, &occasion.row.output, scope));
                call.text = output.flatten().or(call.text);
            }
            EventKind::Finish => call.text = scope.text(&fields.reply).map(str::to_owned),
            EventKind::Prompt => {
                call.text = scope.text(&fields.prompt).map(str::to_owned);
                if !occasion.row.automatic.iter().any(|condition| scope.holds(condition)) {
                    call.requests = mentions::reads(&call, &occasion.row, scope);
                }
            }
            _ => {}
        }
        let text = |field| scope.text(field).map(str::to_owned);
        let (session, agent) = (text(&fields.session), text(&fields.agent));
        (Self { call, session, agent, fault }, result)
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
) -> anyhow::Result<()> {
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
            bail!("the arguments of the tool `{name}` are missing or of an unknown shape")
        }
        None if name.is_empty() => bail!("the payload names no tool"),
        None => bail!("the tool `{name}` is unknown to the table of {}", call.harness),
    }
}
