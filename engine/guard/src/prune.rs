//! A pruned file or its outline, with its secrets masked.

use std::path::Path;
use std::{fs, io};

use serde::Serialize;
use tg_base::paths;
use tg_base::text::{self, printable};
use tg_prune::{Source, View};

use crate::reading::{Reader, Refused};

const MAX_BYTES: u64 = 32 << 20;

/// Part of a source file.
#[derive(Serialize)]
pub struct Pruned {
    /// The file, as it was named.
    pub file: String,
    /// What is shown of it.
    #[serde(flatten)]
    pub view: View,
    /// An estimate for the whole file.
    pub file_tokens: u64,
    /// An estimate for what is shown.
    pub tokens: u64,
}

/// Why a file cannot be pruned.
#[derive(Debug, thiserror::Error)]
pub enum PruneError {
    /// The policy does not let it be read.
    #[error(transparent)]
    Refused(#[from] Refused),
    /// It is missing, or is no source file.
    #[error("cannot prune `{}`: {}", printable(.0), .1)]
    Unreadable(String, io::Error),
    /// Its language's description does not load.
    #[error(transparent)]
    Language(Box<dyn std::error::Error + Send + Sync>),
}

impl Reader<'_> {
    /// The `symbols` of `file`, or its outline if there are none.
    pub fn prune(
        &self,
        file: &str,
        symbols: &[String],
        line_numbers: bool,
    ) -> Result<Pruned, PruneError> {
        self.may_read(file)?;
        let text = read(&Path::new(self.cwd).join(file));
        let text = text.map_err(|cause| PruneError::Unreadable(file.to_owned(), cause))?;
        let mut source = Source::new(paths::name(file), &text)
            .map_err(|cause| PruneError::Language(cause.into()))?;
        let policy = self.guard.policy_in(self.cwd);
        for secret in policy.all_secrets(text.as_bytes()) {
            source.hide(secret.bytes, format!("[REDACTED:{}]", secret.kind));
        }
        let view =
            if symbols.is_empty() { source.outline() } else { source.prune(symbols, line_numbers) };
        let (file_tokens, tokens) = (tg_tokens::estimate(&text), tg_tokens::estimate(&view.text));
        Ok(Pruned { file: file.to_owned(), view, file_tokens, tokens })
    }
}

fn read(path: &Path) -> io::Result<String> {
    let refusal = match fs::metadata(path)? {
        file if file.is_dir() => "it is a directory".to_owned(),
        file if !file.is_file() => "it is not a regular file".to_owned(),
        file if file.len() > MAX_BYTES => {
            format!("it is over {} MiB; search it with grep", MAX_BYTES >> 20)
        }
        // An old source file may have a comment in another encoding, which is no reason to refuse it.
        _ => match text::decode_lossy(&fs::read(path)?) {
            text if text.contains('\0') => "it is binary".to_owned(),
            text => return Ok(text),
        },
    };
    Err(io::Error::other(refusal))
}
