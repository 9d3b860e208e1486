//! A tool's request to actions. The harness's own tools name theirs outright.

use serde_json::Value;
use tg_base::paths;
use tg_policy::{Change, On, Output, Via};

use super::arguments::Description;
use super::extents::{globs_in, narrowed_by};
use super::walk::language_of;
use super::{Shell, Walker};
use crate::action::{Context, Detail, FileAction, Flag, Target};
use crate::call::Request;
use crate::disk::Entry;
use crate::extent::Extent;
use crate::text::{Text, has_hole};

/// Where the program table describes what the arguments of MCP tools mean.
const MCP_PROGRAM: &str = "mcp:*";

impl Walker<'_> {
    pub(super) fn request(&mut self, request: &Request) {
        let shell = Shell::new(Context::default(), self.disk.cwd.clone());
        let target = |path: &str| self.tool_target(path, &shell);
        match request {
            Request::Shell { command, dialect, directory } => {
                let (line, _) = command.split_at(command.floor_char_boundary(tg_shell::MAX_BYTES));
                let (via, language, line) = (Via::Shell, language_of(*dialect), line.into());
                let directory = directory.as_deref().map(target);
                let cwd = directory.as_ref().map_or(&*shell.cwd, |path| path.resolved(self.disk));
                let context = Context { via, language, line, ..Context::default() };
                self.run_text(command, &mut Shell::new(context, cwd.to_owned()), None);
            }
            Request::Mcp { server, tool, arguments } => self.mcp(server, tool, arguments),
            Request::Fetch { url } => self.fetch_url(None, url.clone(), false),
            Request::WebSearch { query } => {
                self.emit(On::WebSearch, None, Output::Shown, Detail::WebSearch(query.clone()));
            }
            Request::Agent { kind, model, task } => {
                let (kind, model, task) = (kind.clone(), model.clone(), task.clone());
                self.emit(On::Agent, None, Output::Shown, Detail::Agent { kind, model, task });
            }
            &Request::Read { ref path, glob, range, can_range } => {
                let word = Text { glob: Some(path.clone()), ..Text::new(path) };
                let targets =
                    if glob { self.targets(&word, &shell.cwd, &shell) } else { vec![target(path)] };
                for target in targets {
                    // A tool that reads many files takes a folder for all that is in it.
                    let is_many = glob && (has_hole(&target.written) || self.is_folder(&target));
                    let (extent, skips_ignored) = (is_many.then(Extent::default), is_many);
                    let file = FileAction {
                        range,
                        can_range,
                        extent,
                        skips_ignored,
                        ..FileAction::on(target)
                    };
                    self.emit_file(On::Read, None, Output::Shown, file);
                }
            }
            Request::Upload { path } => {
                self.emit_file(On::Read, None, Output::Network, FileAction::on(target(path)));
            }
            Request::Search { path, pattern, filters, cap, shows_lines, includes_ignored } => {
                let (target, filters) = (target(path.as_deref().unwrap_or(".")), globs_in(filters));
                let file = FileAction {
                    extent: self.is_folder(&target).then(|| narrowed_by(&filters)),
                    recursive: true,
                    skips_ignored: !includes_ignored,
                    patterns: vec![pattern.clone()],
                    filters,
                    capped: cap.is_some(),
                    ..FileAction::on(target)
                };
                self.search(None, file, if *shows_lines { Output::Shown } else { Output::Summary });
            }
            Request::Write { .. } | Request::Edit { .. } | Request::Delete { .. } => {
                let Some((on, output, mut file)) = change(request, target) else { return };
                file.target.keeps_link = on == On::Delete;
                file.extent =
                    (on == On::Delete && self.is_folder(&file.target)).then(Extent::default);
                self.emit_file(on, None, output, file);
            }
            Request::List { path, glob } => {
                let (directory, pattern) = glob.as_deref().map_or(("", None), split_glob);
                let mut start = target(path.as_deref().unwrap_or("."));
                if !directory.is_empty() {
                    start = self.tool_target(directory, &Shell { cwd: start.written, ..shell });
                }
                let recursive = pattern.is_some_and(|pattern| pattern.contains("**"));
                let patterns = pattern.into_iter().map(str::to_owned).collect();
                let file = FileAction { recursive, patterns, ..FileAction::on(start) };
                self.emit_file(On::List, None, Output::Shown, file);
            }
        }
    }

    fn is_folder(&self, target: &Target) -> bool {
        target.entry(self.disk) == Some(Entry::Directory)
    }

    fn tool_target(&self, path: &str, shell: &Shell) -> Target {
        shell.target(&shell.cwd, &self.with_home(path))
    }

    /// Tools and MCP servers expand a leading `~` themselves.
    fn with_home(&self, path: &str) -> String {
        let rest = path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'));
        rest.and_then(|rest| Some(self.disk.machine.home()? + rest))
            .unwrap_or_else(|| paths::portable(path))
    }

    /// An MCP call is read as a command whose options are its arguments.
    fn mcp(&mut self, server: &str, tool: &str, arguments: &Value) {
        let mcp = Some((server.to_owned(), tool.to_owned()));
        let context = Context { via: Via::Mcp, mcp, ..Context::default() };
        let mut shell = Shell::new(context, self.disk.cwd.clone());
        let mut command = shell.command("");
        self.gather_arguments("", arguments, &mut command.options);
        let (policy, table) = (self.tables)(&shell.cwd);
        let mut description = Description::new(&policy, table);
        command.described = description.enter(&format!("mcp:{server}").to_lowercase()).is_some();
        if !command.described {
            description.enter(MCP_PROGRAM);
        }
        self.carry_out(On::Mcp, command, &description, &mut shell, None, self.actions.len());
    }

    /// Each value under the key that holds it, in lower case and without underscores.
    fn gather_arguments(&self, key: &str, value: &Value, flags: &mut Vec<Flag>) {
        let text = match value {
            Value::Object(table) => {
                return table
                    .iter()
                    .for_each(|(key, item)| self.gather_arguments(key, item, flags));
            }
            Value::Array(items) => {
                return items.iter().for_each(|item| self.gather_arguments(key, item, flags));
            }
            Value::String(text) if text.starts_with('~') => self.with_home(text),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        if flags.len() < super::MAX_ACTIONS {
            let plain = key.to_lowercase().replace(['_', '-'], "");
            let spellings = vec![format!("--{plain}"), format!("--{key}")];
            let (negated, values) = (text == "false", vec![Text::new(text)]);
            flags.push(Flag { spellings, values, negated, is_command: false });
        }
    }
}

/// The action of a request to write, edit or delete a file.
pub(super) fn change(
    request: &Request,
    target: impl Fn(&str) -> Target,
) -> Option<(On, Output, FileAction)> {
    let file = |path, change, content| FileAction {
        change: Some(change),
        content,
        ..FileAction::on(target(path))
    };
    Some(match request {
        Request::Write { path, content, replaces } => {
            let change = if *replaces { Change::Replace } else { Change::Edit };
            (On::Write, Output::File, file(path, change, Some(content.clone())))
        }
        Request::Edit { path, replacements } => {
            let mut content = String::new();
            for (_, new) in replacements.iter().filter(|(_, new)| !new.is_empty()) {
                content.extend((!content.is_empty() && !content.ends_with('\n')).then_some('\n'));
                content.push_str(new);
            }
            let edit = file(path, Change::Edit, Some(content));
            (On::Write, Output::File, FileAction { replacements: replacements.clone(), ..edit })
        }
        Request::Delete { path } => {
            (On::Delete, Output::Discarded, file(path, Change::Remove, None))
        }
        _ => return None,
    })
}

/// A glob's leading literal directories, and the rest of it.
fn split_glob(glob: &str) -> (&str, Option<&str>) {
    let wildcard = glob.find(['*', '?', '[', '{']).unwrap_or(glob.len());
    let end =
        glob.get(..wildcard).and_then(|literal| literal.rfind('/')).map_or(0, |slash| slash + 1);
    let (directory, pattern) = glob.split_at(end);
    (directory, Some(pattern))
}
