//! Starts or contacts servers, and weighs the tools that they list.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;
use tg_base::{Machine, paths};
use tg_tokens::estimate;

use super::declared::{Launch, Server};
use super::failure::Failure;
use super::handshake::list_tools;
use super::http::Client;
use super::placeholders::Filler;
use super::stdio::Process;
use super::transport::{Remarks, Transport, Wire};

/// More at once would starve each other past the timeout.
const AT_ONCE: usize = 8;
const MAX_QUOTED_CHARACTERS: usize = 240;
/// The parts of a tool that harnesses pass on to the model.
const SHOWN_KEYS: [&str; 3] = ["name", "description", "inputSchema"];

/// How servers are weighed.
pub struct Scales<'s> {
    pub machine: &'s Machine,
    /// Where programs start.
    pub project: &'s str,
    /// The time that each server gets in all.
    pub timeout: Duration,
    /// Once this is set, every server is stopped and no more are started.
    pub interrupted: &'s AtomicBool,
}

/// One tool's weight.
#[derive(Clone, Debug, Serialize)]
pub struct Tool {
    pub name: String,
    pub bytes: u64,
    pub tokens: u64,
    /// The same of only its name, description and input schema.
    pub prompt_tokens: u64,
}

/// What a server listed.
#[derive(Clone, Debug, Default)]
pub struct Weight {
    /// The tools that its config lets the model see, heaviest first.
    pub tools: Vec<Tool>,
    /// How many more its config hides.
    pub hidden_tools: u64,
    /// An estimate of the tokens in its instructions for the model.
    pub instruction_tokens: u64,
    /// What it does wrong, each as a clause.
    pub warnings: Vec<String>,
}

impl Scales<'_> {
    /// The weight of each of `servers`, or why it is unknown, in clauses that quote no value that
    /// it was given.
    pub fn weigh_all(&self, servers: &[&Server]) -> Vec<Result<Weight, String>> {
        let mut weights = vec![Err(Failure::Interrupted.to_string()); servers.len()];
        let queue = Mutex::new(servers.iter().zip(&mut weights));
        let next = || queue.lock().ok()?.next();
        thread::scope(|scope| {
            for _ in 0..AT_ONCE.min(servers.len()) {
                scope.spawn(|| {
                    while let Some((server, weight)) = next()
                        && !self.interrupted.load(Ordering::Relaxed)
                    {
                        *weight = self.weigh(server);
                    }
                });
            }
        });
        weights
    }

    fn weigh(&self, server: &Server) -> Result<Weight, String> {
        let mut filler = Filler::new(&server.source, self.machine, self.project);
        let (transport, wire) = Transport::new();
        let remarks = Arc::clone(&transport.remarks);
        let mut weight = Weight::default();
        let mut process = None;
        let listed = self.connect(&server.launch, &mut filler, wire).and_then(|started| {
            process = started;
            list_tools(transport, self.timeout, self.interrupted, |tool| match Tool::weigh(tool) {
                tool if server.shows(&tool.name) => weight.tools.push(tool),
                _ => weight.hidden_tools += 1,
            })
        });
        let quote = |text: &str| shortened(filler.hide(text).trim());
        let Remarks { noise, closed } =
            remarks.lock().map(|mut all| std::mem::take(&mut *all)).unwrap_or_default();
        let noise = noise.map(|(lines, first)| {
            let lines = if lines == 1 { "a line".to_owned() } else { format!("{lines} lines") };
            format!("it logs to stdout, which breaks some clients ({lines}: {})", quote(&first))
        });
        match listed {
            Ok(instructions) => {
                weight.tools.sort_by(|a, b| (b.tokens, &a.name).cmp(&(a.tokens, &b.name)));
                let warnings = noise.into_iter().chain(filler.missing).collect();
                Ok(Weight { instruction_tokens: estimate(instructions), warnings, ..weight })
            }
            Err(failure) => {
                let has_gone = matches!(failure, Failure::Stopped(_));
                let cause = closed.filter(|_| has_gone).unwrap_or(failure).to_string();
                let status = process.as_mut().filter(|_| has_gone).and_then(Process::exit);
                let status = status.map(|status| format!(" ({status})")).unwrap_or_default();
                let stderr =
                    process.map(|process| filler.hide(&process.stderr())).unwrap_or_default();
                let said =
                    telling_line(&stderr).map(|line| format!("it said: {}", shortened(line)));
                let clauses = [quote(&cause) + &status].into_iter().chain(said).chain(noise);
                Err(clauses.chain(filler.missing).join("; "))
            }
        }
    }

    fn connect(
        &self,
        launch: &Launch,
        filler: &mut Filler<'_>,
        wire: Wire,
    ) -> Result<Option<Process>, Failure> {
        match launch {
            Launch::Http { url, headers, header_variables, is_older } => {
                let mut headers = filler.fill_secrets(headers);
                headers.extend(header_variables.iter().filter_map(|(name, (prefix, variable))| {
                    Some((name.clone(), format!("{prefix}{}", filler.variable(variable)?)))
                }));
                let url = filler.fill(url);
                let query = url.split(['?', '&']).skip(1);
                for (_, value) in query.filter_map(|pair| pair.split_once('=')) {
                    filler.keep_secret(value.to_owned());
                }
                Client::new(&url, &headers, self.timeout)?.start(*is_older, wire);
                Ok(None)
            }
            Launch::Stdio { words, environment, environment_file, directory } => {
                let directory =
                    directory.as_deref().map(|path| filler.fill(path)).unwrap_or_default();
                let directory = paths::join(filler.project, &paths::portable(&directory));
                if !Path::new(&directory).is_dir() {
                    return Err(Failure::NoDirectory(directory));
                }
                let (written, arguments) = words.split_first().ok_or(Failure::NoCommand)?;
                let mut command =
                    tg_base::process::command(self.locate(filler.fill(written), &directory));
                command.args(arguments.iter().map(|word| filler.fill(word))).current_dir(directory);
                command.envs(environment_file.iter().flat_map(|path| filler.variables_in(path)));
                command.envs(filler.fill_secrets(environment));
                Process::start(&mut command, wire).map(Some).map_err(|error| match error.kind() {
                    ErrorKind::NotFound => Failure::NoProgram(written.clone()),
                    _ => Failure::NotStarted(written.clone(), error),
                })
            }
        }
    }

    /// A relative path starts at `directory`. On Windows, `npx` is a script that only a shell finds.
    fn locate(&self, program: String, directory: &str) -> String {
        if paths::portable(&program).contains('/') {
            return paths::join(directory, &paths::portable(&program));
        }
        let path = self.machine.variables().find(|(name, _)| name.eq_ignore_ascii_case("PATH"));
        let folders = path.filter(|_| cfg!(windows)).into_iter().flat_map(|path| path.1.split(';'));
        let mut scripts = folders.map(|folder| format!("{folder}/{program}.cmd"));
        scripts.find(|script| Path::new(script).is_file()).unwrap_or(program.clone())
    }
}

impl Tool {
    fn weigh(tool: &Value) -> Self {
        let json = tool.to_string();
        let shown: Value =
            SHOWN_KEYS.iter().filter_map(|key| Some((*key, tool.get(key)?.clone()))).collect();
        Self {
            name: tool.get("name").and_then(Value::as_str).unwrap_or("(no name)").to_owned(),
            bytes: json.len() as u64,
            tokens: estimate(&json),
            prompt_tokens: estimate(shown.to_string()),
        }
    }
}

/// The last line that names an error, since a stack trace or a version often follows it.
fn telling_line(stderr: &str) -> Option<&str> {
    let mut lines = stderr.lines().map(str::trim).filter(|line| !line.is_empty());
    let names_error = |line: &&str| line.to_ascii_lowercase().contains("error:");
    lines.clone().rfind(names_error).or_else(|| lines.next_back())
}

fn shortened(text: &str) -> String {
    tg_base::text::clipped(text, MAX_QUOTED_CHARACTERS)
}
