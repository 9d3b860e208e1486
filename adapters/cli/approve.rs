//! `tg approve`.

use anyhow::{Context, bail, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};
use tg_base::Machine;
use tg_base::text::printable;
use tg_policy::Decision;
use tg_session::answers::Yes;
use tg_session::approvals::{self, GRANT_LASTS};
use tg_session::log::store;
use tg_session::marks::Mark;

use super::Exit;
use crate::render::output::{self, say, short_path};
use crate::render::style::{DIM, GOOD, LITERAL, paint};

const EXAMPLES: &str = "\
Examples:
  tg approve 3f9a01c27b
  tg approve --list
  tg approve --forget 81d04c9e55
  tg approve --forget all";

/// Say yes to a question, or list and forget your answers
///
/// Where a harness cannot ask you, a safety rule's question becomes a refusal with an id. After
/// you approve it, the same call in the same directory passes once within ten minutes. A rule with
/// `remember` also keeps your yes, as it does one that you give in the harness.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    verb: Verb,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Verb {
    /// The id in the question or the refusal
    id: Option<String>,
    /// List the answers that are remembered
    #[arg(long)]
    list: bool,
    /// Forget the answer with this id, every answer to this rule, or `all`
    #[arg(long, value_name = "ID|RULE|all")]
    forget: Option<String>,
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Exit> {
    match &arguments.verb {
        Verb { id: Some(id), .. } => approve(id, arguments.json, machine),
        Verb { forget: Some(which), .. } => forget(which.trim(), arguments.json, machine),
        _ => list(arguments.json, machine),
    }
    .map(|()| Exit::Done)
}

fn approve(id: &str, as_json: bool, machine: &Machine) -> anyhow::Result<()> {
    let request = match approvals::grant(id, machine) {
        Err(approvals::Error::NotWaiting(id)) => return Err(not_waiting(id, machine)),
        granted => granted?,
    };
    if as_json {
        return output::json(&request);
    }
    let (tool, cwd) = (printable(&request.tool), short_path(&request.cwd, machine));
    say!("{} one call of {tool} by {} in {cwd}.", paint(GOOD, "Approved"), request.harness);
    say!("  {}: {}", paint(LITERAL, printable(&request.rule)), printable(&request.reason));
    if request.questions.len() > 1 {
        say!("This answers:");
        request.questions.iter().for_each(|question| say!("  {}", printable(question)));
    }
    if !request.answers.is_empty() {
        say!("Remembered:");
        request.answers.iter().for_each(|yes| show(yes, machine));
    }
    say!("Tell the agent to repeat it within {} minutes.", GRANT_LASTS.as_secs() / 60);
    Ok(())
}

/// Why nothing waits under `id`, as far as the log tells.
fn not_waiting(id: String, machine: &Machine) -> anyhow::Error {
    let entry = store::find(&id, machine).ok();
    let mut matches = entry.iter().flat_map(|entry| entry.matches());
    match matches.find(|found| found.decision.refuses()).map(|it| (it.decision, &it.rule)) {
        Some((Decision::Deny, rule)) => anyhow::anyhow!(
            "`{}` denied that call, and only a question can be approved; \
             `tg policy allow {id} --reason TEXT` writes an exception",
            printable(rule)
        ),
        Some(_) => anyhow::anyhow!(
            "the question about `{id}` no longer waits; have the agent repeat the call"
        ),
        None => approvals::Error::NotWaiting(id).into(),
    }
}

fn list(as_json: bool, machine: &Machine) -> anyhow::Result<()> {
    let all = Yes::all(machine);
    if as_json {
        return output::json(&json!({ "version": 1, "remembered": described(&all) }));
    }
    if all.is_empty() {
        say!("No answer is remembered.");
    } else {
        all.iter().for_each(|mark| show(&mark.value, machine));
        say!("\nTo be asked again: {}", paint(LITERAL, "tg approve --forget ID"));
    }
    Ok(())
}

fn forget(which: &str, as_json: bool, machine: &Machine) -> anyhow::Result<()> {
    ensure!(!which.is_empty(), "--forget is empty; give an id, a rule or `all`");
    let mut all = Yes::all(machine);
    all.retain(|Mark { value: yes, .. }| {
        which == "all" || yes.rule == which || yes.id.eq_ignore_ascii_case(which)
    });
    if all.is_empty() && which != "all" {
        let which = printable(which);
        bail!("no answer has the id or the rule `{which}`; `tg approve --list` shows them");
    }
    for Mark { value: yes, .. } in &all {
        yes.forget(machine).with_context(|| format!("`{}` cannot be forgotten", yes.id))?;
    }
    if as_json {
        return output::json(&json!({ "version": 1, "forgotten": described(&all) }));
    }
    say!("{}", if all.is_empty() { "No answer is remembered." } else { "Forgotten:" });
    all.iter().for_each(|mark| show(&mark.value, machine));
    Ok(())
}

fn described(all: &[Mark<Yes>]) -> Vec<Value> {
    let each = |Mark { time, value: yes }: &Mark<Yes>| {
        json!({
            "id": yes.id, "rule": yes.rule, "action": yes.action, "same": yes.same,
            "for": yes.lasts(), "session": yes.session, "project": yes.project,
            "time": Timestamp::from_millisecond(*time).ok().map(|time| time.to_string()),
        })
    };
    all.iter().map(each).collect()
}

fn show(yes: &Yes, machine: &Machine) {
    let same = yes.same.iter().map(|(fact, values)| format!(", {fact} {}", values.join(" ")));
    let what = printable(&format!("{}{}", yes.action, String::from_iter(same)));
    let project = short_path(&yes.project, machine);
    let place = match &yes.session {
        Some(id) => format!("session {} in {project}", String::from_iter(id.chars().take(8))),
        None => format!("every session in {project}"),
    };
    let (id, rule) = (printable(&yes.id), paint(LITERAL, printable(&yes.rule)));
    say!("  {id}  {rule}: {what}  {}", paint(DIM, printable(&place)));
}
