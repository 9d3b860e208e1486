//! Whether a project still defines the script or target that a command names.
//!
//! A document rarely says in which package a command runs, so any manifest of the project will do.

use std::cell::OnceCell;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;
use tg_base::paths;

use super::Finding;
use super::tree::Tree;
use crate::context::files::{self, Segment};

/// A program that runs tasks by name.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Runner {
    programs: Vec<String>,
    /// The subcommands that take a task. With none, the task comes first.
    #[serde(default)]
    verbs: Vec<String>,
    /// What a task is called.
    noun: String,
    /// The names of the files that define tasks.
    manifests: Vec<String>,
    syntax: Syntax,
    /// Options that change neither which word is the task nor where it is defined.
    #[serde(default)]
    switches: Vec<String>,
    /// Text that shows a word to be a task even without a verb.
    shorthand: Option<String>,
    /// Words that are tasks even without a verb.
    #[serde(default)]
    usual: Vec<String>,
    /// The programs that run other things too, so that only the two kinds above are tasks.
    #[serde(default)]
    lenient: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Syntax {
    /// The keys of the table at this pointer.
    Json(String),
    Make,
    Just,
}

/// The tasks of one manifest.
#[derive(Default)]
struct Manifest {
    path: String,
    /// Names, in which a `%` stands for anything.
    tasks: Vec<String>,
    /// Whether it may have tasks that reading it does not show.
    is_open: bool,
}

pub struct Tasks<'r>(Vec<(&'r Runner, OnceCell<Vec<Manifest>>)>);

impl<'r> Tasks<'r> {
    pub fn new(runners: &'r [Runner]) -> Self {
        Self(runners.iter().map(|runner| (runner, OnceCell::new())).collect())
    }

    /// The task that the command `words` runs, if it runs one.
    pub fn check(&self, words: &[&str], tree: &Tree) -> Option<Finding> {
        let (program, arguments) = words.split_first()?;
        let (runner, manifests) = self.0.iter().find(|(it, _)| has(&it.programs, program))?;
        let task = runner.task(program, arguments)?;
        let manifests = manifests.get_or_init(|| runner.manifests(tree));
        if let Some(manifest) = manifests.iter().find(|it| it.defines(task)) {
            return Some(Finding::ok(manifest.path.clone()));
        }
        let noun = &runner.noun;
        Some(match (manifests.first(), manifests.iter().find(|it| it.is_open)) {
            (None, _) => {
                Finding::unchecked(tree.root.clone(), format!("no file here defines a {noun}"))
            }
            (_, Some(open)) => Finding::unchecked(
                open.path.clone(),
                format!("not every {noun} can be read from the file"),
            ),
            (Some(top), None) => {
                Finding::broken(top.path.clone(), format!("there is no {noun} `{task}`"))
            }
        })
    }
}

fn has(list: &[String], word: &str) -> bool {
    list.iter().any(|it| it == word)
}

impl Runner {
    fn task<'w>(&self, program: &str, arguments: &[&'w str]) -> Option<&'w str> {
        let is_switch = |word: &str| {
            let bare = word.trim_end_matches(|it: char| it.is_ascii_digit());
            bare.is_empty()
                || has(&self.switches, bare)
                || word.contains('=') && !word.starts_with('-')
        };
        let own = arguments.iter().copied().take_while(|word| *word != "--");
        let words = Vec::from_iter(own.filter(|word| !is_switch(word)));
        let is_marked = |word: &str| {
            has(&self.usual, word) || self.shorthand.as_ref().is_some_and(|it| word.contains(it))
        };
        let task = match words.as_slice() {
            _ if words.contains(&"--if-present") => None,
            [task, ..] if self.verbs.is_empty() || is_marked(task) => Some(*task),
            [verb, task, ..]
                if has(&self.verbs, verb) && (!has(&self.lenient, program) || is_marked(task)) =>
            {
                Some(*task)
            }
            _ => None,
        };
        let is_name = |task: &&str| {
            task.starts_with(char::is_alphanumeric)
                && task.ends_with(char::is_alphanumeric)
                && !task.contains("::")
                && task.chars().all(|it| it.is_alphanumeric() || "-_:".contains(it))
                && task.chars().any(char::is_lowercase)
        };
        task.filter(is_name)
    }

    /// The topmost first.
    fn manifests(&self, tree: &Tree) -> Vec<Manifest> {
        let names = Vec::from_iter(self.manifests.iter().map(|it| Segment::new(it)));
        let found =
            tree.paths().filter(|path| names.iter().any(|name| name.matches(paths::name(path))));
        let found = found.sorted_by_key(|path| path.matches('/').count());
        let read = |path: &str| match &self.syntax {
            Syntax::Json(pointer) => files::read_config(path).map(|manifest| {
                let tasks = manifest.value.pointer(pointer).and_then(Value::as_object);
                let tasks = tasks.into_iter().flat_map(|table| table.keys().cloned()).collect();
                Manifest { tasks, ..Manifest::default() }
            }),
            Syntax::Make => files::read_prose(path).map(|text| makefile(&text, tree)),
            Syntax::Just => files::read_prose(path).map(|text| justfile(&text)),
        };
        let manifests = found.enumerate().map(|(position, path)| {
            // A broken file further down is usually a fixture.
            let unread = |_| Manifest { is_open: position == 0, ..Manifest::default() };
            Manifest { path: path.clone(), ..read(path).unwrap_or_else(unread) }
        });
        manifests.collect()
    }
}

impl Manifest {
    fn defines(&self, task: &str) -> bool {
        self.tasks.iter().any(|name| match name.split_once('%') {
            Some((start, end)) => task.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
            None => name == task,
        })
    }
}

fn makefile(text: &str, tree: &Tree) -> Manifest {
    let (mut manifest, mut has_computed) = (Manifest::default(), false);
    let text = text.replace("\\\n", " ");
    let lines = text.lines().filter(|line| !line.starts_with('\t'));
    for line in lines.clone().filter_map(|line| line.split('#').next()).map(str::trim) {
        let rule = line.split_once(':').filter(|(targets, rest)| {
            !targets.contains('=') && !rest.trim_start_matches(':').starts_with('=')
        });
        if let Some(included) = line.trim_start_matches(['-', 's']).strip_prefix("include ") {
            let is_read = |file: &str| {
                let is_makefile = file.ends_with(".mk") || file.contains("Makefile");
                file.contains(".env")
                    || is_makefile && tree.ending_with(paths::name(file)).is_some()
            };
            manifest.is_open |= !included.split_whitespace().all(is_read);
        } else if line.contains("$(eval") {
            manifest.is_open = true;
        } else if let Some((targets, _)) = rule {
            for target in targets.split_whitespace() {
                match target.split_once('$') {
                    _ if ["%", ".DEFAULT"].contains(&target) => manifest.is_open = true,
                    None => manifest.tasks.push(target.to_owned()),
                    Some(("", _)) => has_computed = true,
                    Some((start, _)) => manifest.tasks.push(format!("{start}%")),
                }
            }
        }
    }
    // Computed names are made of the file's other words.
    if has_computed {
        let values = lines.filter_map(|line| Some(line.split_once('=')?.1));
        let words = values.flat_map(|value| value.split([' ', ',', ')']));
        manifest.tasks.extend(words.filter(|word| *word != "%").map(str::to_owned));
    }
    manifest
}

fn justfile(text: &str) -> Manifest {
    let lines = text.lines().filter(|line| !line.starts_with([' ', '\t', '#', '[']));
    let names = lines.filter_map(|line| {
        let mut words =
            line.trim_start_matches('@').split([' ', ':', '?']).filter(|it| !it.is_empty());
        words.find(|word| !["alias", "mod"].contains(word)).map(str::to_owned)
    });
    Manifest { tasks: names.collect(), ..Manifest::default() }
}
