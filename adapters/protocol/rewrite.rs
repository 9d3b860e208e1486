//! Giving a tool other arguments than the agent's, where that hides nothing from the harness.
//!
//! A harness holds only the new call against the user's own permission rules. Those are not
//! interpreted here. A rule is taken to be about the old call if each of its words is in that call,
//! and the call is then not rewritten.

use regex_automata::meta::Regex;
use serde_json::Value;
use tg_base::file;
use tg_guard::{Call, Request};
use tg_policy::compiled::stars_match;

use super::exchange::Exchange;
use super::field::expand;
use super::json;
use super::table::{OwnRules, Rewrite};

const MAX_FILE_BYTES: u64 = 4 << 20;
/// How many processes above the hook are looked at.
const MAX_ANCESTORS: usize = 8;

impl Exchange<'_> {
    /// The tool's arguments with `request` in the place of the agent's.
    pub(super) fn input_for(&self, rewrite: &Rewrite, request: &Request) -> Option<Value> {
        let old = self.scope.values(&self.on.harness.fields().input).first().copied();
        let blank = || serde_json::json!({ &rewrite.command: "" });
        let mut input = old.map_or_else(blank, |it| json::unwrapped(it).into_owned());
        match request {
            Request::Shell { command, .. } => {
                let place = format!("/{}", rewrite.command.replace('.', "/"));
                *input.pointer_mut(&place).filter(|it| it.is_string())? = command.as_str().into();
            }
            Request::Mcp { arguments, .. } if rewrite.mcp => input.clone_from(arguments),
            _ => return None,
        }
        Some(input)
    }

    pub(super) fn can_rewrite(&self, call: &Call) -> bool {
        let (Some(rewrite), [request]) = (&self.on.row.rewrite, call.requests.as_slice()) else {
            return false;
        };
        let text = match request {
            _ if self.input_for(rewrite, request).is_none() => return false,
            Request::Shell { command, .. } => format!("{} {command}", call.tool),
            Request::Mcp { arguments, .. } => format!("{} {arguments}", call.tool),
            _ => return false,
        };
        let used = words(&text);
        let is_used = |word: &String| used.iter().any(|used| stars_match(word, '*', used));
        let is_about_it = |rule: &str| words(rule).iter().all(is_used);
        let is_clear = |place: &OwnRules| {
            self.rules_in(place, call).is_some_and(|rules| !rules.iter().any(|it| is_about_it(it)))
        };
        rewrite.own_rules.iter().all(is_clear)
    }

    /// The rules at `place`, unless it cannot be read.
    fn rules_in(&self, place: &OwnRules, call: &Call) -> Option<Vec<String>> {
        let folders = [call.project.as_deref(), Some(call.cwd.as_str())];
        let paths =
            place.files.iter().flat_map(|it| folders.map(|root| self.scope.place(it, root)));
        let mut texts = if place.in_arguments { command_lines()? } else { Vec::new() };
        for path in paths.flatten().flat_map(expand) {
            match file::read(&path, MAX_FILE_BYTES) {
                Ok(bytes) => texts.push(tg_base::text::decode_lossy(&bytes)),
                Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {}
                Err(_) => return None,
            }
        }
        for regex in &place.find {
            let regex = Regex::new(regex).ok()?;
            let groups = |text: &String| {
                let group = |found: regex_automata::util::captures::Captures| {
                    found.get_group(1).and_then(|it| text.get(it.range())).unwrap_or("").to_owned()
                };
                Vec::from_iter(regex.captures_iter(text).map(group))
            };
            texts = texts.iter().flat_map(groups).collect();
        }
        Some(texts)
    }
}

fn words(text: &str) -> Vec<String> {
    let words = text.split(|it: char| !it.is_alphanumeric() && it != '*');
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// The command lines of the processes above this one, among which is the harness.
fn command_lines() -> Option<Vec<String>> {
    let mut listing = tg_base::process::command("/bin/ps");
    let listing = listing.args(["-A", "-ww", "-o", "pid=", "-o", "ppid=", "-o", "args="]).output();
    let listing = listing.ok().filter(|listing| listing.status.success())?.stdout;
    let listing = String::from_utf8_lossy(&listing);
    let find = |id: &str| {
        listing.lines().find_map(|line| {
            let (_, rest) = line.trim_start().split_once(' ').filter(|(own, _)| *own == id)?;
            rest.trim_start().split_once(' ')
        })
    };
    let chain =
        std::iter::successors(find(&std::process::id().to_string()), |(above, _)| find(above));
    Some(chain.skip(1).take(MAX_ANCESTORS).map(|(_, line)| line.to_owned()).collect())
}
