//! The entry that makes a harness start `tg mcp`. It is for the user alone: in a repository it would
//! be a dead server for every colleague without `tg`.

mod servers;

use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value};
use tg_base::user_file::{self, Content};

use self::servers::Servers;
use super::Setup;
use super::command::HookCommand;
use super::health::Ailment;
use super::plan::{Edit, Plan, as_before, without_ours};
use super::receipt::Receipt;
use super::site::{Reach, Site};
use crate::protocol::MCP_SERVER;
use crate::protocol::table::install::Mcp;

const SUBJECT: &str = "mcp";
/// Every request pays for the list of tools, and hooks and the shell do the work of the others.
const BESIDE_HOOKS: [&str; 2] = ["--tools", "guard"];

/// Which tools an entry serves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Serves {
    All,
    /// Only those that hooks do not replace, unless an entry is there already.
    Few,
}

/// One harness's file of MCP servers.
struct Place<'a> {
    site: Site<'a>,
    mcp: &'a Mcp,
    path: String,
}

impl<'a> Place<'a> {
    /// Every file that may hold the entry. The first is the one to install in.
    fn all_of(site: Site<'a>) -> Vec<Self> {
        let Some(mcp) = &site.install.mcp else { return Vec::new() };
        let own = mcp.macos.iter().filter(|_| cfg!(target_os = "macos")).chain(&mcp.user);
        let existing = mcp.rather.iter().filter_map(|path| site.resolve(path));
        let mut paths: Vec<_> = existing.filter(|path| Path::new(path).exists()).collect();
        paths.extend(own.filter_map(|it| site.resolve(it)).next().filter(|it| !paths.contains(it)));
        paths.into_iter().map(|path| Self { site, mcp, path }).collect()
    }

    fn servers(&self) -> Servers<'_> {
        Servers { path: &self.path, under: &self.mcp.under }
    }

    fn entry_on_disk(&self) -> Option<Value> {
        self.servers().entry(&user_file::read(&self.path).ok()??.text).ok()?
    }

    /// The `tg` that `entry` starts, if it starts `tg mcp`.
    fn program(&self, entry: &Value) -> Option<HookCommand> {
        let values = entry.as_object()?.values();
        let words = values.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), |it| it));
        let mut words = words.filter_map(Value::as_str);
        let command = |word: &str| HookCommand { program: word.into(), arguments: String::new() };
        let is_server = words.clone().any(|word| word == SUBJECT);
        let found = words.find(|word| command(word).runs_tg(&self.site.setup.program));
        found.filter(|_| is_server).map(command)
    }

    /// `content` with an entry that starts this `tg`. One of ours keeps whatever the user added.
    fn with_entry(&self, content: Option<&Content>, serves: Serves) -> anyhow::Result<Content> {
        let (servers, old) = (self.servers(), content.cloned().unwrap_or_default());
        let text = content.map_or(servers.blank(), |content| &content.text);
        let Some(entry) = servers.entry(text)? else {
            return Ok(old.with(servers.set(text, self.new_entry(serves))?));
        };
        let Some(command) = self.program(&entry) else {
            return Ok(old.with(servers.set(&servers.remove(text, text)?, self.new_entry(serves))?));
        };
        let has_few = entry.as_object().is_some_and(serves_few);
        let widens = has_few && serves == Serves::All;
        if command.program == self.site.setup.program && !widens {
            return Ok(old);
        }
        let mut keys = self.new_entry(if has_few { serves } else { Serves::All });
        keys.retain(|key, value| {
            self.names_program(key) || widens && value.as_array().is_some_and(|it| is_command(it))
        });
        Ok(old.with(servers.set(text, keys)?))
    }

    /// The keys of an entry that starts this `tg`.
    fn new_entry(&self, serves: Serves) -> Map<String, Value> {
        let entry = self.mcp.entry.fill(&[("program", self.site.setup.program.as_str())]);
        let mut keys = entry.as_object().cloned().unwrap_or_default();
        let mut lists = keys.values_mut().filter_map(Value::as_array_mut);
        if let Some(words) = lists.find(|it| serves == Serves::Few && is_command(it)) {
            words.extend(BESIDE_HOOKS.map(Value::from));
        }
        keys
    }

    /// Whether the path of `tg` is in this key of an entry.
    fn names_program(&self, key: &str) -> bool {
        self.mcp.entry.fill(&[("program", "tg")]).get(key) != self.mcp.entry.fill(&[]).get(key)
    }

    fn without_entry(&self, content: &Content, original: &str) -> anyhow::Result<Content> {
        let entry = self.servers().entry(&content.text)?;
        Ok(match entry.and_then(|entry| self.program(&entry)) {
            Some(_) => content.with(self.servers().remove(&content.text, original)?),
            None => content.clone(),
        })
    }

    /// The file with nothing of ours in it: neither the entry, nor hooks that share the file.
    fn pristine(
        &self,
        content: Option<&Content>,
        receipt: Option<&Receipt>,
    ) -> anyhow::Result<Option<Content>> {
        let unhooked = match self.site.hook_files().iter().find(|it| it.path == self.path) {
            Some(file) => without_ours(self.site, file, content, receipt)?,
            None => as_before(content, receipt),
        };
        let Some(unhooked) = unhooked else { return Ok(None) };
        let original = receipt.and_then(|receipt| receipt.original.as_ref());
        let rest = self.without_entry(&unhooked, original.map_or("", |it| &it.text))?;
        let is_bare = rest.text.chars().all(|it| it.is_whitespace() || "{}".contains(it));
        Ok(Some(rest).filter(|rest| original.is_some() || !is_bare || *rest == unhooked))
    }
}

/// Whether `words` end with the verb that starts the server.
fn is_command(words: &[Value]) -> bool {
    words.last().is_some_and(|word| word == SUBJECT)
}

/// Whether `entry` has exactly the arguments of one that was written beside hooks.
fn serves_few(entry: &Map<String, Value>) -> bool {
    let mut lists = entry.values().filter_map(Value::as_array);
    lists.any(|words| words.strip_suffix(&BESIDE_HOOKS.map(Value::from)).is_some_and(is_command))
}

impl Plan<'_> {
    /// Registers the server with `site`, or says whose entry is in the way.
    pub fn install_mcp(
        &mut self,
        site: Site,
        serves: Serves,
        replace_older: bool,
    ) -> Option<Ailment> {
        let place = Place::all_of(site).into_iter().next()?;
        if !replace_older && place.entry_on_disk().is_some_and(|it| place.program(&it).is_none()) {
            let message = format!("Another MCP server is called `{MCP_SERVER}`, and is kept.");
            let cure = "Run `tg init --replace-older` to put `tg mcp` in its place.";
            let notice = Ailment::problem("older-tool", site.name, message, cure).into_notice();
            return Some(notice.in_file(&place.path));
        }
        self.edit_further(site.name, place.path.clone(), |planned, before, receipt| {
            let after = place.with_entry(planned, serves)?;
            Ok(Edit::Install { after, original: place.pristine(before, receipt)? })
        });
        None
    }

    /// Takes the server out of `site`. Hooks in the same file stay, unless they are going too.
    pub fn uninstall_mcp(&mut self, site: Site) {
        for place in Place::all_of(site) {
            if place.entry_on_disk().and_then(|entry| place.program(&entry)).is_none() {
                continue;
            }
            let is_hooked =
                site.installed().is_ok_and(|all| all.iter().any(|it| it.file == place.path));
            self.edit_further(site.name, place.path.clone(), |planned, before, receipt| {
                let original = place.pristine(before, receipt)?;
                let Some(content) = planned.filter(|_| is_hooked && planned == before) else {
                    return Ok(Edit::Restore(original));
                };
                let after =
                    place.without_entry(content, original.as_ref().map_or("", |it| &it.text))?;
                Ok(Edit::Install { after, original })
            });
        }
    }
}

/// Each entry that `tg init` may write for `site`.
pub(super) fn entries(site: Site) -> Vec<Value> {
    let places = Place::all_of(site);
    places.iter().map(|place| place.new_entry(Serves::Few).into()).collect()
}

/// The user's file of MCP servers that the harness at `site` reads.
pub fn user_file(site: Site) -> Option<String> {
    Place::all_of(site).into_iter().next().map(|place| place.path)
}

/// Where the server is registered.
#[derive(Default, Serialize)]
pub struct Registration {
    /// The harnesses that have a working entry.
    pub harnesses: Vec<String>,
    pub ailments: Vec<Ailment>,
}

pub fn registration(setup: &Setup) -> Registration {
    let mut found = Registration::default();
    for place in setup.sites(Reach::User).flat_map(Place::all_of) {
        let Some(command) = place.entry_on_disk().and_then(|it| place.program(&it)) else {
            continue;
        };
        if command.executable(setup.machine).is_some() {
            found.harnesses.push(place.site.name.to_owned());
        } else {
            let message = format!("The MCP entry runs `{}`, which is missing.", command.program);
            let cure = format!("Run `tg init --target {}`.", place.site.name);
            let ailment = Ailment::problem("missing-binary", SUBJECT, message, cure);
            found.ailments.push(ailment.in_file(&place.path));
        }
    }
    found.harnesses.dedup();
    found
}
