//! `tg policy allow`.

use anyhow::{Context, ensure};
use jiff::Span;
use jiff::civil::Date;
use serde_json::json;
use tg_author::exception::trust::Trusted;
use tg_author::exception::{self, Exception, Obstacle, Scope, Target, Wish};
use tg_base::text::printable;
use tg_base::user_file::{self, Content};
use tg_base::{Machine, paths};
use tg_judge::{Call, Request};
use tg_policy::document::Format;
use tg_policy::{Library, On};
use tg_session::log::store;

use super::ignored;
use super::setup::{setup, short_place};
use crate::builtin::BUILTIN;
use crate::cli::{Outcome, here};
use crate::render::output::{self, say};
use crate::render::page::figures::counted;
use crate::render::style::{DIM, GOOD, LITERAL, WARN, paint};

const EXAMPLES: &str = "\
Examples:
  tg policy allow 3f9a01c27b --reason 'The fixture holds no real key.'
  tg policy allow --shell 'terraform destroy' --reason 'A scratch stack.' --expires 30d --local
  tg policy allow --read .env.test --reason 'Dummy values.' --dry-run";

/// Write the narrowest exception that lets one call through
///
/// It goes in the nearest policy that governs the call, and names the exact command line or path.
/// The call is then judged again, and if it is still refused no file is changed.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    call: CallArguments,
    /// Why the call should pass
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: String,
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

/// One file, before and after.
struct Edit {
    file: String,
    before: Option<Content>,
    after: Content,
    added: Vec<Exception>,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Outcome> {
    ensure!(!arguments.reason.trim().is_empty(), "--reason is empty; say why the call should pass");
    let expires = arguments.expires.as_deref().map(last_day).transpose()?;
    let cwd = here()?;
    let (call, logged) = arguments.call.read(&cwd, machine)?;
    let scope = match (arguments.local, arguments.user) {
        (true, _) => Scope::Local,
        (_, true) => Scope::User,
        _ => Scope::Nearest,
    };
    let wish = Wish { call: &call, logged, reason: &arguments.reason, expires, scope };
    let _one_at_a_time = (!arguments.dry_run).then(|| lock(machine));
    let library = Library::new(BUILTIN, machine.clone());
    let mut plan = match exception::plan(&wish, &library)? {
        Ok(plan) => plan,
        Err(obstacle) => return refuse(&obstacle, arguments.json),
    };
    let mut edits = plan.additions.iter().map(Edit::new).collect::<anyhow::Result<Vec<_>>>()?;
    edits.retain(|edit| !edit.added.is_empty());
    if !arguments.dry_run
        && let Some(obstacle) = apply(&edits, &call, &library)?
    {
        return refuse(&obstacle, arguments.json);
    }
    plan.needs_trust |= !arguments.dry_run && exception::awaits_trust(&call, &library);
    if arguments.json {
        let files = edits.iter().map(|Edit { file, added, .. }| {
            json!({ "file": file, "exceptions": Vec::from_iter(added.iter().map(Exception::to_value)) })
        });
        let (files, dry_run) = (Vec::from_iter(files), arguments.dry_run);
        output::json(
            &json!({ "added": files, "needs_trust": plan.needs_trust, "dry_run": dry_run }),
        )?;
    } else {
        show(&edits, plan.needs_trust, arguments.dry_run, setup(&cwd, machine));
    }
    Ok(Outcome::Done)
}

type Logged = Vec<(String, On, String)>;

impl CallArguments {
    fn read(&self, cwd: &str, machine: &Machine) -> anyhow::Result<(Call, Logged)> {
        if let Some(id) = &self.id {
            let entry = store::find(id, machine)?;
            ensure!(
                entry.event.is_call(),
                "`{id}` is not a tool call; write its exception by hand"
            );
            ensure!(
                !entry.altered,
                "`{id}` held a secret or was too long, so the log lacks its exact text; \
                 give it with --shell, or write the exception by hand"
            );
            let logged = entry.refused_writes();
            return Ok((entry.into_call(), logged));
        }
        let shell = self.shell.clone().map(|command| Request::Shell {
            command,
            dialect: tg_shell::Dialect::Bash,
            directory: None,
        });
        let read = self.read.as_deref().map(paths::portable).map(|path| Request::Read {
            path,
            glob: false,
            range: None,
            can_range: true,
        });
        let requests = shell.into_iter().chain(read).collect();
        Ok((Call { cwd: cwd.to_owned(), requests, ..Call::default() }, Vec::new()))
    }
}

fn last_day(written: &str) -> anyhow::Result<String> {
    let today = Date::constant(1970, 1, 1)
        .checked_add(Span::new().try_days(tg_policy::compile::today())?)?;
    let from_today = || {
        let span = written.parse::<Span>().ok().filter(|span| span.get_minutes() == 0)?;
        today.checked_add(span).ok()
    };
    let day = written.parse::<Date>().ok().or_else(from_today).with_context(|| {
        format!("--expires takes a date such as 2027-03-01, or 30d, not `{}`", printable(written))
    })?;
    ensure!(day >= today, "--expires is {day}, which has passed");
    Ok(day.to_string())
}

/// Two runs at once would each write the file without the other's exception.
fn lock(machine: &Machine) -> Option<std::fs::File> {
    let state = machine.state_dir()?;
    tg_base::file::create_private_folder(state.as_ref()).ok()?;
    let file =
        tg_base::file::private_options().write(true).open(format!("{state}/allow.lock")).ok()?;
    file.lock().ok().map(|()| file)
}

impl Edit {
    fn new((target, exceptions): &(Target, Vec<Exception>)) -> anyhow::Result<Self> {
        let cannot = || format!("{} cannot be edited", printable(&target.file));
        let before = user_file::read(&target.file).with_context(cannot)?;
        let fresh =
            || Content::default().with(format!("version = {}\n", tg_policy::written::VERSION));
        let content = before.clone().unwrap_or_else(fresh);
        let (text, added) =
            exception::added_to(&content.text, Format::of(&target.file), exceptions)
                .with_context(cannot)?;
        Ok(Self { file: target.file.clone(), before, after: content.with(text), added })
    }

    fn undo(&self) -> anyhow::Result<()> {
        let undone = match &self.before {
            Some(before) => user_file::write(&self.file, before),
            None => user_file::remove(&self.file),
        };
        undone.with_context(|| format!("{} cannot be put back", printable(&self.file)))
    }
}

/// Writes the files, and puts them back unless the call then passes.
fn apply(edits: &[Edit], call: &Call, library: &Library) -> anyhow::Result<Option<Obstacle>> {
    let trusted =
        Trusted::before(&Vec::from_iter(edits.iter().map(|it| it.file.as_str())), library);
    let mut written = Vec::new();
    let wrote = edits.iter().try_for_each(|edit| {
        user_file::write(&edit.file, &edit.after)
            .with_context(|| format!("{} cannot be written", printable(&edit.file)))
            .map(|()| written.push(edit))
    });
    let outcome = wrote.and_then(|()| match exception::verify(call, library) {
        None => trusted.renew(library).map(|()| None).context("its trust cannot be renewed"),
        obstacle => Ok(obstacle),
    });
    if !matches!(outcome, Ok(None)) {
        written.into_iter().try_for_each(Edit::undo)?;
    }
    outcome
}

fn refuse(Obstacle(cause): &Obstacle, as_json: bool) -> anyhow::Result<Outcome> {
    if as_json {
        output::json(&json!({ "added": [], "obstacle": cause }))?;
    } else {
        output::error(format_args!("{cause}. No file was changed."));
    }
    Ok(Outcome::Problems)
}

fn show(edits: &[Edit], needs_trust: bool, dry_run: bool, setup: tg_author::Setup<'_>) {
    for Edit { file, added, .. } in edits {
        let verb = paint(GOOD, if dry_run { "Would add" } else { "Added" });
        say!("{verb} {} to {}:\n", counted(added.len(), "exception"), short_place(file, setup));
        for line in exception::rendered(added, Format::of(file)).lines() {
            say!("{}", paint(DIM, format!("  {line}").trim_end()));
        }
        say!();
        ignored::warning(file, setup.machine).iter().for_each(output::warning);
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
