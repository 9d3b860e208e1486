//! Effects that reach another machine: fetches and SQL.

use std::rc::Rc;

use tg_policy::{On, Output};

use super::invoke::Progress;
use super::step::Step;
use super::{Shell, Walker};
use crate::action::{Command, Detail, FileAction, Target};
use crate::host::{host_of, is_loopback};
use crate::text::{HOLE, is_blank_hole};

impl Walker<'_> {
    pub(super) fn fetch(&mut self, step: Step<'_>, shell: &Shell, progress: &mut Progress) {
        let sends = self.holds(&step.effect.sends, step.command, step.policy);
        for url in self.subjects(step, shell) {
            if !self.spend_on(step.command, shell, 0) {
                return;
            }
            progress.downloaded |= !is_loopback(&host_of(&url.text));
            self.fetch_url(Some(step.command), url.text, sends);
        }
    }

    pub(super) fn fetch_url(&mut self, command: Option<&Rc<Command>>, url: String, sends: bool) {
        if let Some(path) = url.strip_prefix("file://") {
            let target = Target::new("/", path.trim_start_matches("localhost"));
            self.emit_file(On::Read, command, Output::Shown, FileAction::on(target));
        } else {
            let fetch = Detail::Fetch { host: host_of(&url), url, sends };
            self.emit(On::Fetch, command, Output::Shown, fetch);
        }
    }

    pub(super) fn sql(&mut self, text: &str, step: Step<'_>, shell: &Shell) {
        let host = self.database_host(step, shell);
        for statement in tg_shell::sql::statements(text) {
            if !self.spend_on(step.command, shell, 0) {
                return;
            }
            let sql = Detail::Sql(statement, host.clone());
            self.emit(On::Sql, Some(step.command), Output::Shown, sql);
        }
    }

    /// The first selector gives a host's name. The others may give a database's instead, so they
    /// count only as a URL, a `host=` setting or a variable.
    fn database_host(&self, step: Step<'_>, shell: &Shell) -> String {
        let selected = step.effect.host.chunks(1).enumerate();
        let words = selected.flat_map(|(index, selector)| {
            step.texts(selector).into_iter().map(move |word| (index, word))
        });
        let named = words.filter_map(|(index, word)| {
            let setting = word.split_whitespace().find_map(|setting| setting.strip_prefix("host="));
            let is_host = index == 0 || word.contains("://") || is_blank_hole(&word);
            setting.or(is_host.then_some(&word)).map(host_of)
        });
        let assigned = step.command.assigns.iter().filter_map(|text| text.split_once("HOST="));
        let assigned = assigned.map(|(_, host)| host_of(host));
        let host = named.chain(assigned).find(|host| !is_loopback(host));
        // A server that an MCP tool talks to is wherever that tool was set up to reach.
        let unknown = shell.context.mcp.as_ref().map(|_| HOLE.to_string());
        host.or_else(|| shell.context.remote.clone().filter(|host| !host.is_empty()))
            .or(unknown)
            .unwrap_or_else(|| "localhost".to_owned())
    }
}
