//! The facts of the command that an action comes from.

use std::borrow::Cow;

use tg_base::paths;
use tg_policy::{Fact, Via};

use super::{Spellings, Subject, Value};
use crate::action::{Command, Flag};
use crate::disk::MAX_MANIFEST_BYTES;
use crate::text::{HOLE, Source, Text, is_blank_hole};

/// No program has subcommands deeper than this.
const MAX_SUBCOMMAND_WORDS: usize = 6;

impl<'s> Subject<'s> {
    pub(super) fn command_fact(&self, fact: Fact) -> Option<Value<'s>> {
        let command = self.command?;
        let context = &command.context;
        let in_shell = context.via == Via::Shell || !command.words.is_empty();
        Some(match fact {
            Fact::Program if !command.names.is_empty() => {
                Value::Texts(vec![command.names.iter().map(Cow::from).collect()])
            }
            Fact::Subcommand => Value::Texts(vec![subcommand(command)?]),
            Fact::Flags => {
                let given = command.options.iter().filter(|flag| !flag.negated);
                let spelt = given.map(|flag| flag.spellings.iter().map(Cow::from).collect());
                Value::Texts(spelt.collect())
            }
            Fact::Options => {
                let spelt =
                    command.options.iter().flat_map(|Flag { spellings, values, .. }| {
                        values.iter().map(move |Text { text, .. }| {
                            spellings.iter().map(|name| format!("{name}={text}").into()).collect()
                        })
                    });
                Value::Texts(spelt.collect())
            }
            Fact::Args => Value::many(command.args().map(|word| &word.text)),
            Fact::Operands => Value::many(command.operands().map(|word| &word.text)),
            Fact::Computed => {
                let options = command.options.iter();
                let options = options.filter(|flag| !flag.values.iter().all(Text::is_known));
                let spelt = options.map(|flag| flag.spellings.iter().map(Cow::from).collect());
                let operand = (!command.args().all(Text::is_known)).then(|| vec!["operand".into()]);
                Value::Texts(spelt.chain(operand).collect())
            }
            Fact::Command if in_shell => Value::one(&command.source),
            Fact::CommandLine if context.via == Via::Shell => Value::one(&*context.line),
            Fact::StartedAs => Value::one(&command.words.first()?.text),
            Fact::Wrappers => Value::many(&context.wrappers),
            Fact::Script => Value::one(context.scripts.first()?),
            Fact::Assigns => {
                let spelt = command.assigns.iter().map(|assigned| {
                    vec![assigned.split('=').next().unwrap_or_default().into(), assigned.into()]
                });
                Value::Texts(spelt.collect())
            }
            Fact::Input => Value::one(command.input.as_deref()?),
            Fact::Expands => Value::many(&command.expands),
            Fact::Carries => Value::many(command.carries.iter().map(|source| match source {
                Source::Text(text) => text.replace('\n', " ").replace(HOLE, "*"),
                Source::File(path) => path.clone(),
            })),
            Fact::Environment => Value::many(&command.environment),
            Fact::Traced => Value::Bool(context.traced),
            Fact::SpawnedByLoop => Value::Bool(context.spawned_by_loop),
            Fact::Server => Value::one(context.remote.as_ref().filter(|host| !host.is_empty())?),
            Fact::Language if in_shell => Value::one(context.language.word()),
            Fact::Remote => Value::Bool(context.remote.is_some()),
            Fact::DryRun => Value::Bool(command.dry_run),
            Fact::Described => Value::Bool(command.described),
            Fact::NewPackages => Value::many(self.new_packages(command)),
            Fact::McpServer => Value::one(&context.mcp.as_ref()?.0),
            Fact::McpTool => Value::one(&context.mcp.as_ref()?.1),
            Fact::McpWords => Value::many(words(&context.mcp.as_ref()?.1)),
            Fact::McpVerb => {
                let (server, tool) = context.mcp.as_ref()?;
                let (server, tool) = (words(server), words(tool));
                let verb = tool.iter().find(|word| !server.contains(word)).or(tool.first())?;
                Value::one(verb.clone())
            }
            _ => return None,
        })
    }

    fn new_packages(&self, command: &'s Command) -> Vec<&'s str> {
        let (packages, manifests) = &command.installs;
        let directories = paths::ancestors(&command.cwd)
            .take_while(|directory| paths::below(directory, self.disk.project()).is_some());
        let files = directories
            .flat_map(|directory| manifests.iter().map(move |name| paths::join(directory, name)));
        let texts = files.filter_map(|file| self.disk.text(&file, MAX_MANIFEST_BYTES));
        let declared = texts.collect::<Vec<_>>().join("\n").to_lowercase();
        let is_name = |character: char| character.is_alphanumeric() || "-_./@".contains(character);
        let is_declared = |package: &str| {
            // A version follows an operator or a bracket, or an `@` that does not start a scope.
            let name = package
                .char_indices()
                .take_while(|&(at, character)| is_name(character) && (character != '@' || at == 0));
            let name = name.map(|(_, character)| character).collect::<String>().to_lowercase();
            declared.split(|character| !is_name(character)).any(|word| word == name)
        };
        packages.iter().map(String::as_str).filter(|package| !is_declared(package)).collect()
    }
}

/// Each run of leading arguments, as the table names them and as they were written.
fn subcommand(command: &Command) -> Option<Spellings<'_>> {
    let written: Vec<_> =
        command.args().take(MAX_SUBCOMMAND_WORDS).map(|word| word.text.as_str()).collect();
    let mut own: Vec<_> = command.subcommands.iter().map(String::as_str).collect();
    own.extend(written.iter().skip(command.subcommands.len()));
    // The first spelling is the one that messages show: the described subcommands, or one word.
    let mut spellings = vec![own.get(..command.subcommands.len().max(1))?.join(" ").into()];
    // An unknown word may be no word at all, or an option.
    let known = own.iter().copied().filter(|word| !is_blank_hole(word)).collect();
    for words in [&own, &written, &known] {
        for length in 1..=words.len() {
            let run = Cow::from(words.get(..length)?.join(" "));
            spellings.extend(Some(run).filter(|run| !spellings.contains(run)));
        }
    }
    Some(spellings)
}

/// The lower-case words of a name in snake, kebab or camel case.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for character in name.chars() {
        if previous.is_lowercase() && character.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if character.is_alphanumeric() { character } else { ' ' });
        previous = character;
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}
