//! Answers to the names of the tools that `tg` replaces, when a link of that name starts it.
//!
//! What each command line means is in `commands.toml`.

mod table;
mod translate;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::Path;

use anyhow::Context;
use tg_base::Machine;
use tg_base::text::printable;

use self::table::{Table, Tool};
use self::translate::{Translation, Untranslated, translate};
use crate::cli::{self, ErrorCodes, USUAL_CODES};
use crate::render::output::{self, say};
use crate::render::style::{HEADING, LITERAL, WARN, paint};

const PACKED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/older.bin"));

/// The older tools, by the names of their links.
pub fn tools() -> BTreeMap<String, Tool> {
    postcard::from_bytes::<Table>(PACKED).unwrap_or_default().tools
}

/// Runs this process's command line as that of the tool which `program` names, if it names one.
pub fn run(program: &OsStr) -> Option<u8> {
    let file = Path::new(program).file_name()?.to_str()?.to_ascii_lowercase();
    let name = file.strip_suffix(".exe").unwrap_or(&file);
    // Every hook call starts here, and has no use for the table.
    let tool = (name != "tg").then(tools)?.remove(name)?;
    let codes = ErrorCodes {
        usage: tool.usage_code.unwrap_or(USUAL_CODES.usage),
        failure: tool.failure_code.unwrap_or(USUAL_CODES.failure),
    };
    let line: Vec<OsString> = std::env::args_os().skip(1).collect();
    let translation = match translate(&tool, &line) {
        Ok(translation) => translation,
        Err(Untranslated::Help) => {
            show_verbs(name, &tool);
            return Some(0);
        }
        Err(Untranslated::Usage(cause)) => {
            output::error(printable(&cause));
            return Some(codes.usage);
        }
    };
    for note in &translation.notes {
        _ = writeln!(anstream::stderr(), "{} {note}", paint(WARN, "note:"));
    }
    if let Err(cause) = enter_directory(&tool, &translation) {
        output::error(printable(&format!("{cause:#}")));
        // A hook that fails may be taken for a refusal, and its payload names the directory anyway.
        if translation.words.first().is_none_or(|verb| verb != "hook") {
            return Some(codes.failure);
        }
    }
    Some(cli::run(translation.words, codes))
}

fn enter_directory(tool: &Tool, translation: &Translation) -> anyhow::Result<()> {
    let from_variables = || {
        let machine = translation.takes_directory.then(Machine::from_process)?;
        tool.directory_variables.iter().find_map(|name| machine.variable(name)).map(Into::into)
    };
    translation.directory.clone().or_else(from_variables).map_or(Ok(()), |directory| {
        std::env::set_current_dir(&directory)
            .with_context(|| format!("`{}` cannot be entered", directory.display()))
    })
}

fn show_verbs(name: &str, tool: &Tool) {
    say!("This is tg, taking the commands of {}.\n\n{}", tool.title, paint(HEADING, "Commands:"));
    let verbs: BTreeMap<_, _> = tool.verbs.iter().flat_map(|row| &row.runs).collect();
    let width = verbs.keys().map(|verb| name.len() + 1 + verb.len()).max().unwrap_or_default();
    for (verb, runs) in verbs {
        say!("  {:width$}  tg {runs}", paint(LITERAL, format!("{name} {verb}")));
    }
    if tool.passes_other_verbs {
        say!("\nAny other command is tg's own: see `{}`.", paint(LITERAL, "tg --help"));
    }
    say!("\n`{}` describes one.", paint(LITERAL, format!("{name} COMMAND --help")));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_verb_becomes_a_command_that_exists() {
        let rows: Vec<_> = tools().into_values().flat_map(|tool| tool.verbs).collect();
        assert!(!rows.is_empty());
        for (row, runs) in rows.iter().flat_map(|row| row.runs.values().map(move |it| (row, it))) {
            let added = row.defaults.iter().chain(row.flags.values()).map(String::as_str);
            let added = added.filter(|word| word.contains('='));
            let words = ["tg"].into_iter().chain(runs.split(' ')).chain(added).chain(["--help"]);
            let error = cli::command().try_get_matches_from(words).unwrap_err();
            assert_eq!(error.kind(), clap::error::ErrorKind::DisplayHelp, "{runs}: {error}");
        }
    }
}
