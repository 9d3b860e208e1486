//! An example as written to a call and the facts that are stated with it.

use serde_json::{Map, Value};
use tg_judge::trace::Stated;
use tg_judge::{Call, Given, Range, Request, Scanned, StagedFile, ToolStatus};
use tg_policy::compile::Names;
use tg_policy::facts::Type;
use tg_policy::problem::{Code, Mark, Origin, Problem, nearest, suggest};
use tg_policy::written::{Example, TextOr};
use tg_policy::{EventKind, Fact, Language, On};
use tg_shell::Dialect;

use crate::Setup;

const KINDS: &str = "`shell`, `read`, `write`, `list`, `search`, `fetch`, `web_search`, `agent`, `mcp` or `payload`";
const KEYS: &str = "shell language read lines write content list search path fetch web_search agent model \
                    mcp arguments event after failed wait becomes payload env files facts";

/// Reads the examples of one rule.
#[derive(Clone, Copy)]
pub(super) struct Reader<'r> {
    /// The machine and the directory that they run in.
    pub setup: Setup<'r>,
    /// Whether that directory is also the project's root.
    pub is_project: bool,
    pub on: &'r [On],
    pub names: &'r Names<'r>,
}

impl Reader<'_> {
    pub fn read(
        &self,
        example: &TextOr<Example>,
        at: &Origin,
    ) -> Result<(Call, Stated), Vec<Problem>> {
        let (mut stated, mut problems) = (Vec::new(), Vec::new());
        let call = match example {
            TextOr::Text(text) => self.text(text, at),
            TextOr::Table(example) => {
                self.facts(&example.facts, "", &at.child("facts"), &mut stated, &mut problems);
                self.table(example, at).map(|call| Call { given: self.given(example), ..call })
            }
        };
        match call {
            Ok(call) if problems.is_empty() => Ok((call, stated)),
            call => Err(call.err().into_iter().chain(problems).collect()),
        }
    }

    fn given(&self, example: &Example) -> Given {
        let Setup { machine, directory, .. } = self.setup;
        let files = example.files.iter();
        Given {
            variables: example.env.clone().into_iter().collect(),
            files: files
                .map(|(path, text)| (machine.resolve(directory, path), text.clone()))
                .collect(),
        }
    }

    /// A command, a payload in JSON, or the text of an event for a rule that judges only events.
    fn text(&self, text: &str, at: &Origin) -> Result<Call, Problem> {
        if let Ok(payload @ Value::Object(_)) = serde_json::from_str(text) {
            return self.payload(&payload, at);
        }
        Ok(match self.event().filter(|_| self.on.iter().all(|on| event_of(*on).is_some())) {
            Some(event) => Call { event, text: Some(text.to_owned()), ..self.call(None) },
            None => self.call(Some(shell(text, Dialect::Bash))),
        })
    }

    fn table(&self, example: &Example, at: &Origin) -> Result<Call, Problem> {
        let mut requests = requests(example, at)?;
        let kinds = requests.len() + usize::from(example.payload.is_some());
        let stray = example.inline_payload.keys().next();
        let unknown = |key: &str| {
            let help = suggest(
                key,
                KEYS.split(' '),
                &format!("use one of `{}`", KEYS.replace(' ', "`, `")),
            );
            at.child(key)
                .problem(Code::UnknownKey, format!("unknown key `{key}`"), help)
                .at(Mark::Key)
        };
        match (kinds, stray, &example.payload) {
            (0, Some(key), _) => {
                let payload = self.payload(&example.inline_payload.clone().into(), at);
                payload.map_err(|problem| {
                    nearest(key, KEYS.split(' ')).map_or(problem, |_| unknown(key))
                })
            }
            (_, Some(key), _) => Err(unknown(key)),
            (1, _, Some(Value::String(text))) => {
                let at = at.child("payload");
                let payload = serde_json::from_str(text).map_err(|error| {
                    bad(&at, format!("the payload is not JSON: {error}"), "paste it as it was sent")
                })?;
                self.payload(&payload, &at)
            }
            (1, _, Some(payload)) => self.payload(payload, &at.child("payload")),
            // For a rule about results, the call is the one that gave `content`.
            (1, ..) if self.on == [On::Result] || self.on == [On::AfterWrite] => {
                let outcome = ToolStatus {
                    is_replaceable: true,
                    failed: example.failed,
                    ..ToolStatus::default()
                };
                let (event, text) = (EventKind::Result, example.content.clone());
                Ok(Call { event, text, outcome, ..self.call(requests.pop()) })
            }
            (1, ..) => Ok(self.call(requests.pop())),
            (0, ..)
                if let Some(path) = &example.path
                    && self.on.contains(&On::PreCommit) =>
            {
                let file =
                    StagedFile::new(path.clone(), example.content.clone().unwrap_or_default());
                Ok(Call { event: EventKind::PreCommit, staged: vec![file], ..self.call(None) })
            }
            (0, ..) if self.event() == Some(EventKind::Scan) => {
                Ok(self.scan(example.path.as_deref(), example.content.as_deref()))
            }
            (0, ..) if let Some(event) = example.event.or(self.event()) => {
                Ok(Call { event, text: example.content.clone(), ..self.call(None) })
            }
            (0, ..) => Err(bad(at, "the example makes no call", format!("add {KINDS}"))),
            _ => Err(bad(at, "the example makes several calls", format!("keep one of {KINDS}"))),
        }
    }

    /// The project, the file at `path`, or a line of that file.
    fn scan(&self, path: Option<&str>, line: Option<&str>) -> Call {
        let part = line.map_or(path.map_or("project", |_| "file"), |_| "line");
        let mut facts = vec![(Fact::ScanPart, part.into())];
        if let Some(line) = line {
            facts.extend([Fact::LineText, Fact::FileText].map(|fact| (fact, line.into())));
            facts.push((Fact::LineNumber, 1.into()));
        }
        let scanned = vec![Scanned { path: path.unwrap_or_default().to_owned(), facts }];
        Call { event: EventKind::Scan, scanned, ..self.call(None) }
    }

    fn payload(&self, payload: &Value, at: &Origin) -> Result<Call, Problem> {
        let Setup { read_payload, directory, machine, .. } = self.setup;
        let call = read_payload(payload, directory, machine).map_err(|cause| {
            let help = format!("give a payload as a harness sends it, or use {KINDS}");
            bad(at, cause.to_string(), help)
        })?;
        let project = self.call(None).project.filter(|_| call.cwd == directory);
        Ok(Call { project: call.project.clone().or(project), ..call })
    }

    fn call(&self, request: Option<Request>) -> Call {
        let cwd = self.setup.directory.to_owned();
        let project = self.is_project.then(|| cwd.clone());
        let tool = request.as_ref().map(self.setup.tool_for).unwrap_or_default();
        Call { cwd, project, tool, requests: request.into_iter().collect(), ..Call::default() }
    }

    fn event(&self) -> Option<EventKind> {
        self.on.iter().copied().find_map(event_of)
    }

    fn facts(
        &self,
        table: &Map<String, Value>,
        group: &str,
        at: &Origin,
        stated: &mut Stated,
        problems: &mut Vec<Problem>,
    ) {
        for (key, value) in table {
            let (name, at) = (format!("{group}{key}"), at.child(key));
            match (Fact::from_name(&name).filter(|it| it.family() != Fact::Marks), value) {
                (Some(fact), _) => match self.value(fact, value, &at) {
                    Ok(value) => stated.push((fact, value)),
                    Err(problem) => problems.push(Problem { code: Code::BadExample, ..problem }),
                },
                (None, Value::Object(nested)) if group.is_empty() => {
                    self.facts(nested, &format!("{name}."), &at, stated, problems);
                }
                (None, _) => problems.push(Fact::unknown(&name, &at)),
            }
        }
    }

    /// A stated value in the fact's own type, so that a size may have a unit or name a limit.
    fn value(&self, fact: Fact, value: &Value, at: &Origin) -> Result<Value, Problem> {
        let declaration = fact.declaration();
        let wrong = |expected: &str| {
            bad(at, format!("`{}` is never `{value}`", fact.name()), format!("write {expected}"))
        };
        match (declaration.kind, value) {
            (_, Value::Array(items)) if declaration.many => {
                items.iter().map(|item| self.value(fact, item, at)).collect()
            }
            (Type::Number | Type::Size, _) => Ok((self.names.number(value, at)? as u64).into()),
            (Type::Bool | Type::Any, Value::Bool(_)) => Ok(value.clone()),
            (Type::Bool, _) => Err(wrong("`true` or `false`")),
            (Type::Word(words), _) if !words.iter().any(|word| value == word) => {
                Err(wrong(&format!("one of `{}`", words.join("`, `"))))
            }
            (Type::Path, Value::String(path)) if declaration.many => {
                Ok(tg_base::paths::join(self.setup.directory, path).into())
            }
            (_, Value::String(_)) => Ok(value.clone()),
            (_, Value::Number(number)) => Ok(number.to_string().into()),
            _ => Err(wrong("text in quotes")),
        }
    }
}

fn requests(example: &Example, at: &Origin) -> Result<Vec<Request>, Problem> {
    let language = example.language.unwrap_or(Language::Bash);
    let dialect = tg_judge::dialect_of(language).ok_or_else(|| {
        let help = "write the command that runs it, such as `psql -c '…'`";
        bad(&at.child("language"), format!("no tool runs {language} by itself"), help)
    })?;
    let mcp = example.mcp.as_ref().map(|name| {
        let (server, tool) = name.split_once('/').ok_or_else(|| {
            bad(&at.child("mcp"), format!("`{name}` names no server"), "write it as `server/tool`")
        })?;
        let arguments = example.arguments.clone().unwrap_or_default().into();
        Ok(Request::Mcp { server: server.to_owned(), tool: tool.to_owned(), arguments })
    });
    let Example { read, write, list, search, fetch, path, content, lines, .. } = example.clone();
    let range = lines.map(|count| Range::Lines { skip: 0, count: Some(count) });
    let content = content.unwrap_or_default();
    let requests = [
        example.shell.as_ref().map(|command| shell(command, dialect)),
        read.map(|path| Request::Read { path, glob: false, range, can_range: true }),
        write.map(|path| Request::Write { path, content, replaces: true }),
        list.map(|glob| Request::List { path: path.clone(), glob: Some(glob) }),
        search.map(|pattern| Request::Search {
            path,
            pattern,
            filters: Vec::new(),
            cap: None,
            shows_lines: true,
            includes_ignored: false,
        }),
        fetch.map(|url| Request::Fetch { url }),
        example.web_search.clone().map(|query| Request::WebSearch { query }),
        example.agent.clone().map(|kind| Request::Agent {
            kind: Some(kind),
            model: example.model.clone(),
            task: example.content.clone().unwrap_or_default(),
        }),
        mcp.transpose()?,
    ];
    Ok(requests.into_iter().flatten().collect())
}

pub(super) fn shell(command: &str, dialect: Dialect) -> Request {
    Request::Shell { command: command.to_owned(), dialect, directory: None }
}

pub(super) fn bad(at: &Origin, message: impl Into<String>, help: impl Into<String>) -> Problem {
    at.problem(Code::BadExample, message, help)
}

fn event_of(on: On) -> Option<EventKind> {
    serde_json::from_value(on.word().into()).ok()
}

/// An example in one line: its command, or its keys and their values.
pub fn label(example: &TextOr<Example>) -> String {
    let table = match example {
        TextOr::Text(text) => return tg_base::text::printable(text),
        TextOr::Table(example) if !example.after.is_empty() => {
            let last =
                label(&TextOr::Table(Example { after: Default::default(), ..example.clone() }));
            let steps =
                example.after.iter().map(label).chain(Some(last).filter(|it| !it.is_empty()));
            return Vec::from_iter(steps).join(", then ");
        }
        TextOr::Table(example) => serde_json::to_value(example).unwrap_or_default(),
    };
    let mut parts = Vec::new();
    for (key, value) in table.as_object().into_iter().flatten() {
        match (key.as_str(), value) {
            (_, Value::Null) => {}
            ("shell", Value::String(command)) => parts.push(command.clone()),
            ("facts", facts) => describe_facts("", facts, &mut parts),
            ("env" | "files", given) => describe_facts(key, given, &mut parts),
            (_, Value::String(text)) => parts.push(format!("{key} {text}")),
            _ => parts.push(format!("{key} {value}")),
        }
    }
    tg_base::text::printable(&match parts.as_slice() {
        [call, details @ ..] if !details.is_empty() => format!("{call} ({})", details.join(", ")),
        parts => parts.concat(),
    })
}

fn describe_facts(name: &str, value: &Value, parts: &mut Vec<String>) {
    let Value::Object(table) = value else { return parts.push(format!("{name} = {value}")) };
    let dot = if name.is_empty() { "" } else { "." };
    table
        .iter()
        .for_each(|(key, value)| describe_facts(&format!("{name}{dot}{key}"), value, parts));
}
