//! `tg policy allow`.

use anyhow::ensure;
use serde_json::json;
use tg_author::exception::{self, Edit, Exception, Granted, Obstacle, Scope, Wish};
use tg_author::ignored;
use tg_base::{Machine, paths};
use tg_judge::{Call, Request};
use tg_policy::document::Format;
use tg_session::log::{Entry, store};

use super::setup::{setup, short_place};
use crate::cli::{Exit, here};
use crate::render::output::{self, say};
use crate::render::page::figures::counted;
use crate::render::style::{DIM, GOOD, LITERAL, WARN, paint};

const EXAMPLES: &str = "\
Examples:
  tg policy allow 3f9a01c27b --always
  tg policy allow 3f9a01c27b --reason 'The fixture holds no real key.'
  tg policy allow --shell 'terraform destroy' --reason 'A scratch stack.' --expires 30d --local
  tg policy allow --read .env.test --reason 'Dummy values.' --dry-run";

/// Write the narrowest exception that lets one call through
///
/// It goes in the nearest policy that governs the call, and names the exact command line or path,
/// less a commit's message. The call is then judged again, and if it is still refused no file is changed.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    call: CallArguments,
    /// Why the call should pass
    #[arg(
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        required_unless_present = "always"
    )]
    reason: Option<String>,
    /// Let through all that a yes would cover. Without --reason, it is for you and this project
    #[arg(long)]
    always: bool,
    /// Its last day in UTC: a date, or a time from today such as 30d or 2w
    #[arg(long, value_name = "DATE|30d")]
    expires: Option<String>,
    /// Write to the project's policy.local file, which is not shared
    #[arg(long, conflicts_with = "user")]
    local: bool,
    /// Write to your own policy
    #[arg(long)]
    user: bool,
    /// Show the exception, and change no file
    #[arg(long)]
    dry_run: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct CallArguments {
    /// The id in a refusal, or in `tg log`
    id: Option<String>,
    /// A command line, run in this directory
    #[arg(long, value_name = "CMD", allow_hyphen_values = true)]
    shell: Option<String>,
    /// A file that the agent's own tool reads whole
    #[arg(long, value_name = "PATH")]
    read: Option<String>,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    let reason = arguments.reason.as_deref().unwrap_or("The user chose not to be asked.");
    ensure!(!reason.trim().is_empty(), "--reason is empty; say why the call should pass");
    let expires = arguments.expires.as_deref().map(exception::last_day).transpose()?;
    let cwd = here()?;
    let entry = arguments.call.entry(machine)?;
    let is_altered = entry.as_ref().is_some_and(|entry| entry.altered);
    // The question may be ended long after it was asked.
    let met = if arguments.always { Entry::refusals } else { Entry::refused_writes };
    let logged = entry.as_ref().map(met).unwrap_or_default();
    let call = entry.map_or_else(|| arguments.call.given(&cwd), Entry::into_call);
    let scope = match (arguments.local, arguments.user) {
        (true, _) => Scope::Local,
        (_, true) => Scope::User,
        _ if arguments.reason.is_none() => Scope::Personal,
        _ => Scope::Nearest,
    };
    let is_wide = arguments.always;
    let wish = Wish { call: &call, logged, is_altered, is_wide, reason, expires, scope };
    let setup = setup(&cwd, machine);
    let Granted { edits, needs_trust } =
        match exception::grant(&wish, &setup.library(), arguments.dry_run)? {
            Ok(granted) => granted,
            Err(obstacle) => return refuse(&obstacle, arguments.json),
        };
    if arguments.json {
        let files = edits.iter().map(|Edit { file, added, .. }| {
            json!({ "file": file, "exceptions": Vec::from_iter(added.iter().map(Exception::to_value)) })
        });
        let (files, dry_run) = (Vec::from_iter(files), arguments.dry_run);
        output::json(&json!({ "added": files, "needs_trust": needs_trust, "dry_run": dry_run }))?;
    } else {
        show(&edits, needs_trust, arguments.dry_run, setup);
    }
    Ok(Exit::Done)
}

impl CallArguments {
    fn entry(&self, machine: &Machine) -> anyhow::Result<Option<Entry>> {
        let Some(id) = &self.id else { return Ok(None) };
        let entry = store::find(id, machine)?;
        ensure!(entry.event.is_call(), "`{id}` is not a tool call; write its exception by hand");
        Ok(Some(entry))
    }

    fn given(&self, cwd: &str) -> Call {
        let shell = self.shell.as_deref().map(Request::bash);
        let read = |path| Request::Read { path, glob: false, range: None, can_range: true };
        let read = self.read.as_deref().map(paths::portable).map(read);
        let requests = shell.into_iter().chain(read).collect();
        Call { cwd: cwd.to_owned(), requests, ..Call::default() }
    }
}

fn refuse(Obstacle(cause): &Obstacle, as_json: bool) -> anyhow::Result<Exit> {
    if as_json {
        output::json(&json!({ "added": [], "obstacle": cause }))?;
    } else {
        output::error(format_args!("{cause}. No file was changed."));
    }
    Ok(Exit::Problems)
}

fn show(edits: &[Edit], needs_trust: bool, dry_run: bool, setup: tg_author::Setup<'_>) {
    for Edit { file, added, .. } in edits {
        let verb = paint(GOOD, if dry_run { "Would add" } else { "Added" });
        say!("{verb} {} to {}:\n", counted(added.len(), "exception"), short_place(file, setup));
        for line in exception::rendered(added, Format::of(file)).lines() {
            say!("{}", paint(DIM, format!("  {line}").trim_end()));
        }
        say!();
        ignored::warning(file, setup).iter().for_each(output::warning);
    }
    let trust = paint(LITERAL, "tg policy trust");
    match (edits.is_empty(), needs_trust) {
        (true, false) => say!("Nothing to add: no rule refuses this call."),
        (true, true) => {
            say!("Nothing to add: the policy lets this call through once you run `{trust}`.")
        }
        (false, true) => {
            say!("{} until you run `{trust}`.", paint(WARN, "A safety rule is not lifted"))
        }
        (false, false) => say!("The call {}.", if dry_run { "would pass" } else { "now passes" }),
    }
}
