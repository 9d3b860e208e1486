//! Which version of a harness is on this machine, for the events that an older one rejects.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use tg_base::process::{command, poll};

use super::command::on_path;
use super::site::Site;
use crate::protocol::table::install::Hooks;

const PATIENCE: Duration = Duration::from_secs(5);

/// What each harness's program has said, so that none is started twice.
#[derive(Default)]
pub struct Versions(RefCell<BTreeMap<String, Option<Vec<u64>>>>);

impl Site<'_> {
    /// Whether the harness takes a hook on `event`. One whose version cannot be told is taken to.
    pub fn knows(&self, hooks: &Hooks, event: &str) -> bool {
        let Some(first) = hooks.since.get(event).and_then(|it| numbers(it)) else { return true };
        let ask = || printed(&on_path(self.install.programs.first()?, self.setup.machine)?);
        let mut known = self.setup.learnt.versions.0.borrow_mut();
        known.entry(self.name.to_owned()).or_insert_with(ask).as_ref().is_none_or(|it| *it >= first)
    }
}

fn printed(program: &Path) -> Option<Vec<u64>> {
    let (mut output, mut text) = (tempfile::tempfile().ok()?, String::new());
    let mut start = command(program);
    start.arg("--version").stdin(Stdio::null()).stderr(Stdio::null());
    let mut child = start.stdout(output.try_clone().ok()?).spawn().ok()?;
    if poll(Instant::now() + PATIENCE, || child.try_wait().transpose()).is_none() {
        child.kill().ok()?;
    }
    output.rewind().and_then(|()| output.read_to_string(&mut text)).ok()?;
    numbers(&text)
}

/// The first word of `text` that is like `1.2.3`.
fn numbers(text: &str) -> Option<Vec<u64>> {
    let words = text.split(|it: char| !it.is_ascii_digit() && it != '.');
    let parse = |word: &str| word.split('.').map(|number| number.parse().ok()).collect();
    words.filter(|word| word.contains('.')).find_map(parse)
}
