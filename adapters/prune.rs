//! A pruned file or its outline, as `tg prune` and the MCP server both give it.

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use serde::Serialize;
use tg_base::paths;
use tg_base::text::{self, printable};
use tg_prune::{Source, View};

use crate::reader::Reader;

const MAX_BYTES: u64 = 32 << 20;

#[derive(Serialize)]
pub struct Pruned {
    pub file: String,
    #[serde(flatten)]
    pub view: View,
    /// Estimates, for the whole file and for what is shown.
    pub file_tokens: u64,
    pub tokens: u64,
}

impl Pruned {
    /// The `symbols` of `file`, or its outline if there are none.
    pub fn of(
        file: &str,
        symbols: &[String],
        line_numbers: bool,
        reader: &Reader,
    ) -> anyhow::Result<Self> {
        reader.may_read(file)?;
        let path = Path::new(reader.cwd()).join(file);
        let text = read(&path).with_context(|| format!("cannot prune `{}`", printable(file)))?;
        let mut source = Source::new(paths::name(file), &text).map_err(anyhow::Error::msg)?;
        let policy = reader.judge.policy_in(reader.cwd());
        for secret in policy.all_secrets(text.as_bytes()) {
            source.hide(secret.bytes, format!("[REDACTED:{}]", secret.kind));
        }
        let view =
            if symbols.is_empty() { source.outline() } else { source.prune(symbols, line_numbers) };
        let (file_tokens, tokens) = (tg_tokens::estimate(&text), tg_tokens::estimate(&view.text));
        Ok(Self { file: file.to_owned(), view, file_tokens, tokens })
    }

    /// What was kept and omitted, in a line, and a line for each symbol that was not found.
    pub fn summary(&self) -> String {
        let Self { file, view, file_tokens, tokens } = self;
        let (lines, count) = (view.lines, view.symbols.len());
        let shown = match view.kept_lines {
            Some(kept) => format!("kept {kept} of {lines} lines, omitted {}", lines - kept),
            None if count == 1 => format!("1 definition in {lines} lines"),
            None => format!("{count} definitions in {lines} lines"),
        };
        let mut summary =
            format!("{}: {shown} (about {tokens} of {file_tokens} tokens)", printable(file));
        if view.syntax_errors {
            summary += "; some of it did not parse";
        }
        for missing in &view.not_found {
            let advice = match missing.near.as_slice() {
                [] => "Name no symbol for an outline.".to_owned(),
                near => format!("Did you mean {}?", near.join(", ")),
            };
            summary += "\n";
            summary += &printable(&format!("NOT FOUND: {}. {advice}", missing.symbol));
        }
        summary
    }

    /// The lines, with nothing in them that could steer a terminal.
    pub fn text(&self) -> String {
        let line =
            |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t") + "\n";
        self.view.text.lines().map(line).collect()
    }
}

fn read(path: &Path) -> anyhow::Result<String> {
    let metadata = fs::metadata(path)?;
    ensure!(!metadata.is_dir(), "it is a directory");
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(metadata.len() <= MAX_BYTES, "it is over {} MiB; search it with grep", MAX_BYTES >> 20);
    let bytes = fs::read(path)?;
    // An old source file may have a comment in another encoding, which is no reason to refuse it.
    let text = Some(text::decode_lossy(&bytes)).filter(|text| !text.contains('\0'));
    text.context("it is binary")
}
