//! How a request is spelt in the log. The compiler holds these forms to the engine's types.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tg_judge::{Range, Request};
use tg_shell::Dialect;

#[derive(Clone, Serialize, Deserialize)]
pub struct Stored(#[serde(with = "RequestForm")] pub Request);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Request", tag = "kind", rename_all = "lowercase")]
enum RequestForm {
    Shell {
        command: String,
        #[serde(with = "DialectForm")]
        dialect: Dialect,
        #[serde(skip_serializing_if = "Option::is_none")]
        directory: Option<String>,
    },
    Read {
        path: String,
        glob: bool,
        #[serde(serialize_with = "write_range", deserialize_with = "read_range")]
        range: Option<Range>,
        can_range: bool,
    },
    Upload {
        path: String,
    },
    Write {
        path: String,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        content: String,
        replaces: bool,
    },
    /// It is logged as a write.
    #[serde(skip)]
    Edit {
        path: String,
        replacements: Vec<(String, String)>,
    },
    Delete {
        path: String,
    },
    List {
        path: Option<String>,
        glob: Option<String>,
    },
    Search {
        path: Option<String>,
        pattern: String,
        filters: Vec<String>,
        cap: Option<u64>,
        shows_lines: bool,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        includes_ignored: bool,
    },
    Fetch {
        url: String,
    },
    #[serde(rename = "web-search")]
    WebSearch {
        query: String,
    },
    Agent {
        #[serde(rename = "type")]
        kind: Option<String>,
        model: Option<String>,
        #[serde(skip)]
        task: String,
    },
    Mcp {
        server: String,
        tool: String,
        arguments: serde_json::Value,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Dialect", rename_all = "lowercase")]
enum DialectForm {
    Bash,
    PowerShell,
    Cmd,
    Python,
    JavaScript,
    Perl,
    Ruby,
    Php,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Range", rename_all = "snake_case")]
enum RangeForm {
    Lines { skip: u64, count: Option<u64> },
    LastLines(u64),
    Bytes(u64),
    Other,
}

#[derive(Serialize, Deserialize)]
struct StoredRange(#[serde(with = "RangeForm")] Range);

fn write_range<S: Serializer>(range: &Option<Range>, serializer: S) -> Result<S::Ok, S::Error> {
    range.map(StoredRange).serialize(serializer)
}

fn read_range<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Range>, D::Error> {
    Ok(Option::<StoredRange>::deserialize(deserializer)?.map(|stored| stored.0))
}
