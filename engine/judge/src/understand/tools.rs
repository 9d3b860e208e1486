//! A tool's request to actions. The harness's own tools name theirs outright.

use serde_json::Value;
use tg_base::paths;
use tg_policy::{Change, Language, On, Output, Via};

use super::arguments::Description;
use super::walk::language_of;
use super::{Shell, Walker};
use crate::action::{Command, Context, Detail, FileAction, Flag, Target};
use crate::call::Request;
use crate::text::Text;

/// Where the program table describes what the arguments of MCP tools mean.
const MCP_PROGRAM: &str = "mcp:*";

impl Walker<'_> {
    pub(super) fn request(&mut self, request: &Request) {
        let shell = self.shell(Via::Tool, Language::Bash, "");
        let target = |path: &str| self.tool_target(path, &shell);
        let (on, output, file) = match request {
            Request::Shell { command, dialect, directory } => {
                let mut shell = self.shell(Via::Shell, language_of(*dialect), command);
                if let Some(directory) = directory {
                    shell.cwd = target(directory).resolved(self.disk).to_owned();
                }
                self.run_text(command, &mut shell, None);
                return;
            }
            Request::Mcp { server, tool, arguments } => return self.mcp(server, tool, arguments),
            Request::Fetch { url } => return self.fetch_url(None, url.clone(), false),
            Request::Read { path, glob, range, can_range } => {
                let word = Text { glob: glob.then(|| path.clone()), ..Text::new(path) };
                let targets = if *glob {
                    self.targets(&word, &shell.cwd, &shell)
                } else {
                    vec![target(path)]
                };
                for target in targets {
                    let file = FileAction {
                        target,
                        range: *range,
                        can_range: *can_range,
                        ..FileAction::default()
                    };
                    self.emit(On::Read, None, Output::Shown, Detail::File(Box::new(file)));
                }
                return;
            }
            Request::Search { path, pattern, filters, cap, shows_lines } => {
                let file = FileAction {
                    target: target(path.as_deref().unwrap_or(".")),
                    recursive: true,
                    skips_ignored: true,
                    patterns: vec![pattern.clone()],
                    filters: filters.clone(),
                    capped: cap.is_some(),
                    ..FileAction::default()
                };
                return self.search(
                    None,
                    file,
                    if *shows_lines { Output::Shown } else { Output::Summary },
                );
            }
            Request::Write { path, content, replaces } => {
                let change = Some(if *replaces { Change::Replace } else { Change::Edit });
                (
                    On::Write,
                    Output::File,
                    FileAction {
                        target: target(path),
                        change,
                        content: Some(content.clone()),
                        ..FileAction::default()
                    },
                )
            }
            Request::Edit { path, replacements } => {
                (On::Write, Output::File, edit(target(path), replacements.clone()))
            }
            Request::Delete { path } => {
                let mut target = target(path);
                target.keeps_link = true;
                (
                    On::Delete,
                    Output::Discarded,
                    FileAction { target, change: Some(Change::Remove), ..FileAction::default() },
                )
            }
            Request::List { path, glob } => {
                let (directory, pattern) = glob.as_deref().map_or(("", None), split_glob);
                let start = target(path.as_deref().unwrap_or("."));
                let file = FileAction {
                    target: if directory.is_empty() {
                        start
                    } else {
                        self.tool_target(directory, &Shell { cwd: start.written, ..shell.clone() })
                    },
                    recursive: pattern.is_some_and(|pattern| pattern.contains("**")),
                    patterns: pattern.into_iter().map(str::to_owned).collect(),
                    ..FileAction::default()
                };
                (On::List, Output::Shown, file)
            }
        };
        self.emit(on, None, output, Detail::File(Box::new(file)));
    }

    fn shell(&self, via: Via, language: Language, line: &str) -> Shell {
        let line =
            line.get(..line.floor_char_boundary(tg_shell::MAX_BYTES)).unwrap_or_default().into();
        let context = Context {
            via,
            language,
            line,
            inline: None,
            wrappers: Vec::new(),
            remote: None,
            scripts: Vec::new(),
            variables: Vec::new(),
            mcp: None,
        };
        Shell::new(context, self.disk.cwd.clone())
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
        let mut shell = self.shell(Via::Mcp, Language::Bash, "");
        shell.context_mut().mcp = Some((server.to_owned(), tool.to_owned()));
        let mut command = Command::new(&shell.context, &shell.cwd, "", Vec::new());
        self.gather_arguments("", arguments, &mut command.options);
        let (policy, table) = (self.tables)(&shell.cwd);
        let mut description = Description::new(&policy, table, self.disk.program_keys);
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
                    .for_each(|(key, value)| self.gather_arguments(key, value, flags));
            }
            Value::Array(items) => {
                return items.iter().for_each(|item| self.gather_arguments(key, item, flags));
            }
            Value::String(text) if text.starts_with('~') => self.with_home(text),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        if flags.len() < super::MAX_ACTIONS {
            let spellings = vec![
                format!("--{}", key.to_lowercase().replace(['_', '-'], "")),
                format!("--{key}"),
            ];
            flags.push(Flag {
                spellings,
                negated: text == "false",
                values: vec![Text::new(text)],
                is_command: false,
            });
        }
    }
}

/// The action of making `replacements` in a file.
pub(super) fn edit(target: Target, replacements: Vec<(String, String)>) -> FileAction {
    let mut content = String::new();
    for (_, new) in replacements.iter().filter(|(_, new)| !new.is_empty()) {
        content.extend((!content.is_empty() && !content.ends_with('\n')).then_some('\n'));
        content.push_str(new);
    }
    let (change, content) = (Some(Change::Edit), Some(content));
    FileAction { target, change, content, replacements, ..FileAction::default() }
}

/// A glob's leading literal directories, and the rest of it.
fn split_glob(glob: &str) -> (&str, Option<&str>) {
    let wildcard = glob.find(['*', '?', '[', '{']).unwrap_or(glob.len());
    let end =
        glob.get(..wildcard).and_then(|literal| literal.rfind('/')).map_or(0, |slash| slash + 1);
    let (directory, pattern) = glob.split_at(end);
    (directory, Some(pattern))
}
