//! `tg log`.

use std::collections::VecDeque;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tg_policy::text::printable;
use tg_policy::{Decision, Machine};

use super::Outcome;
use super::output::{self, say};
use super::style::{BAD, DIM, GOOD, LITERAL, WARN, paint};
use crate::log::{Entry, Match, Status, store};

const EXAMPLES: &str = "\
Examples:
  tg log --decision deny
  tg log --rule RULE --limit 100 --json";
const SUBJECT_WIDTH: usize = 100;

/// List the calls that rules refused, approved or observed
///
/// `tg policy explain` and `tg policy allow` take an entry's id.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Only this rule's entries
    #[arg(long, value_name = "ID")]
    rule: Option<String>,
    /// Only entries with this decision, whether enforced or observed
    #[arg(long, value_parser = PossibleValuesParser::new(Decision::WORDS)
        .try_map(|word| Decision::from_word(&word).ok_or("not a decision")))]
    decision: Option<Decision>,
    /// How many of the latest entries to list
    #[arg(long, short = 'n', value_name = "COUNT", default_value_t = 20)]
    limit: usize,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    fn wants(&self, found: &Match) -> bool {
        self.rule.as_ref().is_none_or(|rule| *rule == found.rule)
            && self.decision.is_none_or(|decision| decision == found.decision)
    }
}

pub fn run(arguments: &Arguments, machine: &Machine) -> anyhow::Result<Outcome> {
    let (mut latest, mut total) = (VecDeque::new(), 0);
    let damaged = store::read(machine, |entry| {
        if entry.matches().any(|found| arguments.wants(found)) {
            total += 1;
            latest.push_back(entry);
            if latest.len() > arguments.limit {
                latest.pop_front();
            }
        }
    })?;
    if arguments.json {
        let report = serde_json::json!({ "entries": latest, "total": total, "damaged": damaged });
        output::json(&report)?;
        return Ok(Outcome::Done);
    }
    let rows = latest.iter().flat_map(|entry| entry.matches().map(move |found| (entry, found)));
    let rows: Vec<_> = rows.filter(|(_, found)| arguments.wants(found)).collect();
    let width = rows.iter().map(|(_, found)| found.rule.len()).max().unwrap_or_default();
    rows.iter().for_each(|(entry, found)| show(entry, found, width));
    if total == 0 {
        say!("No entries. A call is logged when a rule refuses, approves or observes it.");
    } else if total > latest.len() {
        say!("{}", paint(DIM, format!("The last {} of {total}; see --limit.", latest.len())));
    }
    if damaged > 0 {
        say!("{}", paint(WARN, format!("Lines skipped as damaged or from a newer tg: {damaged}.")));
    }
    Ok(Outcome::Done)
}

fn show(entry: &Entry, found: &Match, width: usize) {
    let (style, decision) = match (found.status, found.decision) {
        (Status::Observed, decision) => (DIM, format!("would {decision}")),
        (Status::Approved, _) => (GOOD, "approved".to_owned()),
        (Status::Enforced, Decision::Deny) => (BAD, Decision::Deny.to_string()),
        (Status::Enforced, Decision::Ask) => (WARN, Decision::Ask.to_string()),
        (Status::Enforced, decision) => (GOOD, decision.to_string()),
    };
    let minute = entry.time.chars().take(16).collect::<String>().replace('T', " ");
    let mut subject: String = found.subject.chars().take(SUBJECT_WIDTH).collect();
    subject.extend((subject.len() < found.subject.len()).then_some('…'));
    say!(
        "{}  {}  {:11} {:width$}  {} {}",
        printable(&entry.id),
        paint(DIM, printable(&format!("{minute}Z"))),
        paint(style, decision),
        paint(LITERAL, printable(&found.rule)),
        found.action,
        printable(&subject)
    );
}
