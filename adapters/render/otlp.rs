//! The log as OpenTelemetry log records, in the JSON encoding of OTLP.
//!
//! Each line is a whole `ExportLogsServiceRequest`, so the same text suits a collector's file
//! receiver and, line by line, its HTTP endpoint.

use std::collections::BTreeMap;

use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tg_base::Machine;
use tg_policy::On;
use tg_session::log::{Attribution, Entry, Match, Opening, Status};

/// A collector's file receiver cuts a line at 1 MiB. One more record always fits in the rest.
const FULL_AT_BYTES: usize = 512 << 10;

/// Gathers records into requests.
pub struct Batch {
    resource: Value,
    records: Vec<Value>,
    bytes: usize,
}

impl Batch {
    pub fn new(machine: &Machine) -> Self {
        let mut described = BTreeMap::from([
            ("service.name".to_owned(), "token-guard".to_owned()),
            ("service.version".to_owned(), env!("CARGO_PKG_VERSION").to_owned()),
        ]);
        described.extend(host_name(machine).map(|name| ("host.name".to_owned(), name)));
        let decoded = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
        let pairs = machine.variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default().split(',');
        let pairs = pairs.filter_map(|pair| pair.split_once('='));
        described.extend(pairs.map(|(key, value)| (decoded(key), decoded(value))));
        let service = machine.variable("OTEL_SERVICE_NAME");
        described.extend(service.map(|name| ("service.name".to_owned(), name.to_owned())));
        let attributes = Vec::from_iter(described.iter().map(|(key, text)| attribute(key, text)));
        Self { resource: json!({ "attributes": attributes }), records: Vec::new(), bytes: 0 }
    }

    /// Adds one match, and gives the request if that fills it.
    pub fn add(&mut self, entry: &Entry, found: &Match) -> Option<String> {
        self.push(decision(entry, found))
    }

    /// The same for a session's record.
    pub fn add_opening(&mut self, opening: &Opening) -> Option<String> {
        self.push(session(opening))
    }

    fn push(&mut self, record: Value) -> Option<String> {
        self.bytes += record.to_string().len();
        self.records.push(record);
        (self.bytes >= FULL_AT_BYTES).then(|| self.take())?
    }

    /// The request for the records added since the last one, if there are any.
    pub fn take(&mut self) -> Option<String> {
        self.bytes = 0;
        let records = Some(std::mem::take(&mut self.records)).filter(|it| !it.is_empty())?;
        let scope = json!({ "name": "token-guard", "version": env!("CARGO_PKG_VERSION") });
        let logs = json!([{ "scope": scope, "logRecords": records }]);
        let request = json!({ "resourceLogs": [{ "resource": self.resource, "scopeLogs": logs }] });
        Some(request.to_string())
    }
}

fn decision(entry: &Entry, found: &Match) -> Value {
    let (decision, action) = (found.decision.to_string(), found.action.to_string());
    let event = entry.event.on().map(On::word);
    let texts = [
        ("token_guard.id", Some(entry.id.as_str())),
        ("token_guard.rule", Some(&found.rule)),
        ("token_guard.decision", Some(&decision)),
        ("token_guard.status", Some(found.status.word())),
        ("token_guard.action", Some(&action)),
        ("token_guard.subject", Some(&found.subject)),
        ("token_guard.reason", Some(&found.reason)),
        ("token_guard.harness", Some(&entry.harness)),
        ("token_guard.tool", Some(&entry.tool)),
        ("token_guard.event", event),
        ("token_guard.cwd", Some(&entry.cwd)),
        ("token_guard.project", entry.project.as_deref()),
        ("session.id", entry.session.as_deref()),
    ];
    let is_stop = found.status == Status::Enforced && found.decision.refuses();
    let body = format!("{} {}: {action} {}", found.outcome(), found.rule, found.subject);
    let attributes = attributes(&texts, &entry.by);
    record("token_guard.decision", entry.timestamp(), is_stop, &body, attributes)
}

fn session(opening: &Opening) -> Value {
    let texts = [
        ("token_guard.harness", Some(opening.harness.as_str())),
        ("token_guard.cwd", Some(&opening.cwd)),
        ("token_guard.project", opening.project.as_deref()),
        ("session.id", opening.session.as_deref()),
    ];
    let mut attributes = attributes(&texts, &opening.by);
    let count = json!({ "intValue": opening.rules_enforced.to_string() });
    attributes.push(json!({ "key": "token_guard.rules_enforced", "value": count }));
    attributes.extend(list("token_guard.stale", &opening.stale));
    attributes.extend(list("token_guard.shed_locks", &opening.shed_locks));
    let concerns = opening.concerns();
    let body = if concerns.is_empty() { "guarded".to_owned() } else { concerns.join("; ") };
    let (time, body) = (opening.timestamp(), format!("session: {body}"));
    record("token_guard.session", time, !concerns.is_empty(), &body, attributes)
}

fn record(
    name: &str,
    time: Option<Timestamp>,
    is_warning: bool,
    body: &str,
    attributes: Vec<Value>,
) -> Value {
    let (number, severity) = if is_warning { (13, "WARN") } else { (9, "INFO") };
    // Zero stands for an unknown time, and 64-bit numbers are written as text.
    let time = time.and_then(|time| u64::try_from(time.as_nanosecond()).ok());
    let time = time.unwrap_or(0).to_string();
    json!({
        "timeUnixNano": time,
        "observedTimeUnixNano": time,
        "severityNumber": number,
        "severityText": severity,
        "eventName": name,
        "body": { "stringValue": body },
        "attributes": attributes,
    })
}

/// Those of `texts` that have a value, and whose the record is.
fn attributes(texts: &[(&str, Option<&str>)], by: &Attribution) -> Vec<Value> {
    let whose = [
        ("token_guard.user", by.user.as_deref()),
        ("token_guard.remote", by.remote.as_deref()),
        ("token_guard.policy_version", by.policy_version.as_deref()),
    ];
    let given = texts.iter().chain(&whose).filter_map(|(key, text)| Some(attribute(key, (*text)?)));
    given.chain(list("token_guard.policy_sources", &by.policy_sources)).collect()
}

fn list(key: &str, texts: &[String]) -> Option<Value> {
    let values = Vec::from_iter(texts.iter().map(|text| json!({ "stringValue": text })));
    let value = json!({ "arrayValue": { "values": values } });
    (!texts.is_empty()).then(|| json!({ "key": key, "value": value }))
}

fn attribute(key: &str, text: &str) -> Value {
    json!({ "key": key, "value": { "stringValue": text } })
}

fn host_name(machine: &Machine) -> Option<String> {
    machine.variable("COMPUTERNAME").map(str::to_owned).or_else(|| {
        let name = tg_base::process::command("uname").arg("-n").output().ok()?.stdout;
        Some(String::from_utf8(name).ok()?.trim().to_owned()).filter(|name| !name.is_empty())
    })
}
