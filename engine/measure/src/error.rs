//! Why a measurement cannot be made at all. A file that only spoils a part of one is reported in it.

use std::io;

use tg_base::text::printable;

/// What the user asked for cannot be measured.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{} cannot be read: {}", printable(.0), .1)]
    Unreadable(String, io::Error),
    #[error("the path of {} is not UTF-8", printable(.0))]
    NotUtf8(String),
    #[error("{} is not a folder", printable(.0))]
    NotAFolder(String),
    #[error(transparent)]
    Settings(#[from] tg_policy::SettingsError),
    #[error("the limit `{0}` must be above 0")]
    NotPositive(&'static str),
    #[error("no MCP server is called `{}`; none is declared", printable(.0))]
    NoServers(String),
    #[error("no MCP server is called `{}`; there are {}", printable(.0), printable(&.1.join(", ")))]
    UnknownServer(String, Vec<String>),
    #[error("there is no harness `{}`: name one of {}", printable(.0), .1.join(", "))]
    UnknownHarness(String, Vec<String>),
    #[error("there is no directory {}", printable(.0))]
    NoDirectory(String),
    #[error("{} has mistakes, so its budget is unknown: run `tg policy lint`", printable(.0))]
    BrokenBudget(String),
    #[error("{} has no {} and no instruction file: name a file with `--doc`", printable(.0), .1)]
    NoDocs(String, &'static str),
    #[error("there is no store `{}`: `tg context memory-audit` lists them", printable(.0))]
    UnknownStore(String),
    #[error("{}: it is no known harness's log: name one with `--harness`", printable(.0))]
    UnknownLog(String),
    /// A file that the user named, and what is wrong with it.
    #[error("{}: {}", printable(.0), .1)]
    Damaged(String, String),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Toml(#[from] toml::de::Error),
}
