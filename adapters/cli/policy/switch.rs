//! `tg policy off` and `tg policy on`.

use serde_json::json;
use tg_author::exception::Obstacle;
use tg_author::ignored;
use tg_author::switch::{self, Scope, Switched, Wish};
use tg_base::Machine;
use tg_base::text::{printable, quoted};

use super::setup::{setup, short_place};
use crate::cli::{Exit, here};
use crate::render::output::{self, say};
use crate::render::style::{GOOD, LITERAL, WARN, paint};

#[derive(clap::Args)]
pub struct Arguments {
    /// A rule's id or alias, or a pack's name
    #[arg(value_name = "RULE")]
    name: String,
    #[command(flatten)]
    file: FileArguments,
    /// Name the file that would be edited, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
#[group(multiple = false)]
struct FileArguments {
    /// Write to the project's shared policy
    #[arg(long)]
    project: bool,
    /// Write to the project's policy.local file, which is not shared
    #[arg(long)]
    local: bool,
    /// Write to your own policy, which counts in every project
    #[arg(long)]
    user: bool,
}

pub fn run(arguments: &Arguments, on: bool, machine: &Machine) -> anyhow::Result<Exit> {
    let FileArguments { project, local, user } = arguments.file;
    let scopes = [(project, Scope::Project), (local, Scope::Local), (user, Scope::User)];
    let scope = scopes.into_iter().find_map(|(is_named, scope)| is_named.then_some(scope));
    let wish = Wish { name: &arguments.name, on, scope, dry_run: arguments.dry_run };
    let cwd = here()?;
    let outcome = switch::switch(&wish, setup(&cwd, machine))?;
    match &outcome {
        Ok(switched) if arguments.json => output::json(switched)?,
        Ok(switched) => show(switched, &wish, setup(&cwd, machine)),
        Err(Obstacle(cause)) if arguments.json => {
            output::json(&json!({ "file": null, "obstacle": cause }))?;
        }
        Err(Obstacle(cause)) => output::error(format_args!("{cause}. No file was changed.")),
    }
    Ok(Exit::of(outcome.is_ok()))
}

fn show(switched: &Switched, wish: &Wish<'_>, setup: tg_author::Setup<'_>) {
    let Switched { kind, name, file, scope, needs_trust, unchanged } = switched;
    let (state, opposite) = if wish.on { ("on", "off") } else { ("off", "on") };
    let what = format!("{kind} {}", paint(LITERAL, printable(name)));
    match file {
        None => say!("The {what} is already {state}."),
        Some(file) => {
            let verb = if wish.dry_run { "Would turn" } else { "Turned" };
            let reach = match scope {
                Some(Scope::User) => "for you in every project",
                Some(Scope::Local) => "for you in this project",
                _ => "for everyone in this project",
            };
            let (verb, place) = (paint(GOOD, format!("{verb} {state}")), short_place(file, setup));
            say!("{verb} the {what} {reach}, in {place}.");
            ignored::warning(file, setup).iter().for_each(output::warning);
        }
    }
    unchanged.iter().for_each(|cause| say!("But {cause}."));
    if *needs_trust {
        let trust = paint(LITERAL, "tg policy trust");
        say!("{} until you run `{trust}`.", paint(WARN, "This does not take effect"));
    } else if file.is_some() && !wish.dry_run {
        say!("`tg policy {opposite} {}` turns it {opposite} again.", printable(&quoted(name)));
    }
}
