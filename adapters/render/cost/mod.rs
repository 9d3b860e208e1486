//! A bill in words and tables, for a terminal and for a page.

pub mod page;

use itertools::Itertools;
use tg_base::Machine;
use tg_measure::cost::{self, Advice, Amount, Bill, Cause, Group, Kind, UNKNOWN};

use super::output::short_path;
use super::page::Tone;
use super::page::figures::{counted, dollars, grouped, rounded};
use super::sheet::{Block, Row, Section, Sheet};

/// A longer setting would push the rest of the advice off the screen.
const SETTING_LINES: usize = 14;

/// The parts of a bill, with their titles and colours.
const GROUPS: [(Group, &str, Tone); 5] = [
    (Group::FixedStart, "Fixed start", Tone::Accent),
    (Group::Results, "Tool results", Tone::Good),
    (Group::Conversation, "Conversation", Tone::Other),
    (Group::Output, "Model output", Tone::Warn),
    (Group::CacheMisses, "Cache misses", Tone::Bad),
];
/// How many rows a table has when it is one of many, and when it was asked for.
const FEW: usize = 5;
const MANY: usize = 20;
/// A bar is drawn in this many steps.
const STEPS: f64 = 1e6;

/// What a table has a row for.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Table {
    Cause,
    Harness,
    Model,
    Project,
    Session,
    #[value(alias = "sub-agent", alias = "agent")]
    Subagent,
    Day,
}

/// A bill, and how much of it to show.
pub struct View<'v> {
    pub bill: &'v Bill,
    /// With none, all.
    pub tables: &'v [Table],
    pub top: Option<usize>,
    pub machine: &'v Machine,
}

/// For a terminal, with colours that `anstream` can take out.
pub fn text(view: &View) -> String {
    let top = view.top.unwrap_or(if view.tables.is_empty() { FEW } else { MANY });
    let mut sections = vec![view.summary(), view.gaps()];
    if view.bill.requests > 0 {
        sections.extend(view.causes(top, false));
        sections.extend(view.tables(top, false));
        sections.push(view.advice(view.top.map_or(SETTING_LINES, |_| usize::MAX)));
    }
    Sheet::default().with(&sections).finish()
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

fn sum<'c>(causes: impl IntoIterator<Item = &'c Cause>) -> Amount {
    let amount =
        |cause: &Cause| Amount { tokens: cause.tokens as f64, cost: cause.cost.unwrap_or(0.0) };
    causes.into_iter().map(amount).sum()
}

impl View<'_> {
    /// What the bill covers.
    pub fn scope(&self) -> String {
        let Bill { sessions, days, requests, .. } = self.bill;
        let days = Vec::from_iter(days.iter().map(|day| &day.name).filter(|name| *name != UNKNOWN));
        let span = match days.as_slice() {
            [] => String::new(),
            [only] => format!(", on {only}"),
            [first, .., last] => format!(", from {first} to {last}"),
        };
        format!("{} in {}{span}", counted(*requests, "request"), counted(sessions.len(), "session"))
    }

    fn shows(&self, table: Table) -> bool {
        self.tables.is_empty() || self.tables.contains(&table)
    }

    /// In dollars, or where there is no price, in tokens.
    fn figure(&self, cost: Option<f64>, tokens: u64) -> String {
        cost.map_or_else(|| format!("{} tokens", rounded(tokens)), dollars)
    }

    fn steps(&self, amount: Amount) -> u64 {
        (amount.share_of(self.bill.amount()) * STEPS) as u64
    }

    /// Where the prices are from.
    fn basis(&self) -> String {
        let prices = &self.bill.prices;
        let own = prices
            .files
            .iter()
            .map(|file| format!(" and those in {}", short_path(file, self.machine)));
        let date = prices.date.iter().join("");
        format!("at the list prices of {date}{}", String::from_iter(own))
    }

    fn summary(&self) -> Section {
        let Bill { totals, cost, requests, transcripts, .. } = self.bill;
        if *requests == 0 {
            let text = match transcripts {
                0 => "No transcript was found. Name their files or folders: `tg cost PATH`."
                    .to_owned(),
                _ => format!(
                    "Read {}, and found no billed request to show.",
                    counted(*transcripts, "transcript")
                ),
            };
            return Section::new("Nothing was billed", [Block::Text(text)]);
        }
        let tokens = format!(
            "Tokens: {} input, {} read from the cache, {} written to it, {} output.",
            grouped(totals.input),
            grouped(totals.cache_read),
            grouped(totals.cache_write),
            grouped(totals.output)
        );
        let basis =
            cost.map(|_| format!("This is {}. A subscription is billed otherwise.", self.basis()));
        let title = format!("{} for {}", self.figure(*cost, totals.total()), self.scope());
        Section::new(&title, [tokens].into_iter().chain(basis).map(Block::Text))
    }

    /// What the figures leave out.
    fn gaps(&self) -> Section {
        let Bill { models, skipped, .. } = self.bill;
        let unpriced = models.iter().filter(|model| model.cost.is_none());
        let unpriced =
            unpriced.map(|it| format!("{} ({} tokens)", it.name, rounded(it.tokens.total())));
        let unpriced = Some(unpriced.collect_vec()).filter(|all| !all.is_empty()).map(|all| {
            format!(
                "No price is known for {}, so only tokens are shown. `--prices FILE` adds prices.",
                all.join(", ")
            )
        });
        let lines =
            [(skipped.damaged_lines, "damaged line"), (skipped.long_lines, "overlong line")];
        let lines = lines
            .into_iter()
            .filter(|it| it.0 > 0)
            .map(|(count, noun)| format!("Skipped {}.", counted(count, noun)));
        let files = skipped
            .unreadable
            .iter()
            .take(FEW)
            .map(|it| Block::Item(short_path(&it.path, self.machine), it.cause.clone()));
        let more = skipped.unreadable.get(FEW..).filter(|it| !it.is_empty());
        let more = more.map(|it| Block::Text(format!("And {}.", counted(it.len(), "more file"))));
        Section::new(
            "Left out",
            unpriced.into_iter().chain(lines).map(Block::Text).chain(files).chain(more),
        )
    }

    /// A row of figures. Only a page has the colours to tell the parts of a bar apart.
    fn row(
        &self,
        name: String,
        amount: Amount,
        is_priced: bool,
        bar: Vec<(Tone, u64)>,
        has_colours: bool,
    ) -> Row {
        let (cost, share) = match is_priced || self.bill.cost.is_none() {
            true => (
                is_priced.then(|| dollars(amount.cost)),
                percent(amount.share_of(self.bill.amount())),
            ),
            false => (None, "-".to_owned()),
        };
        let bar = if has_colours { bar } else { vec![(Tone::Plain, self.steps(amount))] };
        Row::new([
            name,
            rounded(amount.tokens as u64),
            cost.unwrap_or_else(|| "-".to_owned()),
            share,
        ])
        .with_bar(bar)
    }

    /// The `top` causes of `group`. Skills are many and small, so they are summed unless asked for.
    fn causes_in(&self, group: Group, top: usize) -> Vec<(String, Amount)> {
        let causes = self.bill.causes.iter().filter(|cause| cause.group == group);
        let (skills, others): (Vec<_>, Vec<_>) = causes
            .partition(|cause| cause.kind == Kind::Skill && !self.tables.contains(&Table::Cause));
        let remark = |used| if used == Some(false) { ", never used" } else { "" };
        let named = |cause: &Cause| {
            (format!("{}{}", self.shortened(&cause.name), remark(cause.used)), sum([cause]))
        };
        let mut rows = Vec::from_iter(others.into_iter().map(named));
        for used in [Some(true), Some(false)] {
            let those = Vec::from_iter(skills.iter().copied().filter(|skill| skill.used == used));
            let name = format!("{}{}", counted(those.len(), "skill"), remark(used));
            rows.extend((!those.is_empty()).then(|| (name, sum(those))));
        }
        rows.sort_by_key(|(_, amount)| std::cmp::Reverse(self.steps(*amount)));
        if rows.len() > top + 1 {
            let rest = rows.split_off(top);
            rows.push((format!("{} more", rest.len()), rest.into_iter().map(|it| it.1).sum()));
        }
        rows
    }

    /// `text` with `~` for the home directory in a path that it has.
    fn shortened(&self, text: &str) -> String {
        let home = self.machine.home().filter(|home| home != "/");
        home.map_or_else(|| text.to_owned(), |home| text.replace(&format!(" {home}/"), " ~/"))
    }

    fn causes(&self, top: usize, has_colours: bool) -> Option<Section> {
        let mut rows = Vec::new();
        for (group, title, tone) in GROUPS {
            let causes = self.causes_in(group, top);
            let whole = (!causes.is_empty())
                .then(|| (title.to_owned(), causes.iter().map(|it| it.1).sum()));
            let parts =
                causes.into_iter().map(|(name, amount)| (format!("{}{name}", Row::INDENT), amount));
            rows.extend(whole.into_iter().chain(parts).map(|(name, amount)| {
                self.row(
                    name,
                    amount,
                    self.bill.cost.is_some(),
                    vec![(tone, self.steps(amount))],
                    has_colours,
                )
            }));
        }
        let unused = (!self.bill.unused_servers.is_empty()).then(|| {
            Block::Text(format!(
                "These MCP servers were never called: {}. No transcript shows their size, so they are not itemised. `tg mcp-cost` measures them.",
                self.bill.unused_servers.join(", ")
            ))
        });
        let table = Block::Table(vec!["Cause", "Tokens", "Cost", "Share"], rows);
        self.shows(Table::Cause).then(|| Section::new("Why", [table].into_iter().chain(unused)))
    }

    fn tables(&self, top: usize, has_colours: bool) -> Vec<Section> {
        let bill = self.bill;
        let tables = [
            (Table::Harness, "Harness", &bill.harnesses),
            (Table::Model, "Model", &bill.models),
            (Table::Project, "Project", &bill.projects),
            (Table::Session, "Session", &bill.sessions),
            (Table::Subagent, "Sub-agent", &bill.subagents),
            (Table::Day, "Day", &bill.days),
        ];
        // One row would only repeat the total.
        let says_more = |table, rows: &[_]| {
            rows.len() > 1 || table == Table::Subagent || !self.tables.is_empty()
        };
        let shown = tables
            .into_iter()
            .filter(|(table, _, rows)| self.shows(*table) && says_more(*table, rows));
        let section = |(table, head, all): (Table, &'static str, &Vec<cost::Row>)| {
            let skipped = if table == Table::Day { all.len().saturating_sub(top) } else { 0 };
            let rows = all.iter().skip(skipped).take(top).map(|row| {
                self.row(
                    self.name(table, row),
                    row.amount(),
                    row.cost.is_some(),
                    self.parts(row),
                    has_colours,
                )
            });
            let which = if table == Table::Day { "last" } else { "largest" };
            let cut = (all.len() > top)
                .then(|| format!(": the {which} {top} of {}", grouped(all.len() as u64)));
            let title = format!("By {}{}", head.to_lowercase(), cut.unwrap_or_default());
            Section::new(
                &title,
                [Block::Table(vec![head, "Tokens", "Cost", "Share"], rows.collect())],
            )
        };
        shown.map(section).collect()
    }

    /// The bar of `row`.
    fn parts(&self, row: &cost::Row) -> Vec<(Tone, u64)> {
        let part = |group| row.causes.get(&group).map_or(0, |amount| self.steps(*amount));
        GROUPS.map(|(group, _, tone)| (tone, part(group))).into()
    }

    fn name(&self, table: Table, row: &cost::Row) -> String {
        // Ids that start with a time differ only after their first eight characters.
        let start = |id: &str| String::from_iter(id.chars().take(13));
        let place = row.project.as_deref().map(tg_base::paths::name).filter(|it| *it != UNKNOWN);
        let place = place.map(|name| format!(" in {name}")).unwrap_or_default();
        match (table, &row.session) {
            (Table::Project, _) => short_path(&row.name, self.machine),
            (Table::Session, _) => format!("{}{place}", start(&row.name)),
            (_, Some(session)) => {
                let role = row.role.as_ref().map(|role| format!(" ({role})")).unwrap_or_default();
                format!("{}{role} of {}", start(&row.name), start(session))
            }
            _ => row.name.clone(),
        }
    }

    /// What all the advice would have saved: the amount, and its share.
    fn saving(&self) -> (String, String) {
        let advice = &self.bill.advice;
        let cost = self
            .bill
            .cost
            .map(|_| advice.iter().filter_map(|it| it.cost).fold(0.0, |sum, it| sum + it));
        let share = advice.iter().fold(0.0, |sum, it| sum + it.share);
        (self.figure(cost, advice.iter().map(|it| it.tokens).sum()), percent(share))
    }

    /// Of each setting, `most` lines are shown.
    fn advice(&self, most: usize) -> Section {
        if self.bill.advice.is_empty() {
            let text = "No change that `tg` knows of would have saved much.";
            return Section::new("What to change", [Block::Text(text.to_owned())]);
        }
        let blocks =
            self.bill.advice.iter().flat_map(|advice| {
                let Advice { title, message, place, command, tokens, cost, share, .. } = advice;
                let share =
                    if *share > 0.0 { format!(" ({})", percent(*share)) } else { String::new() };
                let name = format!("{}{share} in {title}", self.figure(*cost, *tokens));
                let mut lines = Vec::from_iter(command.lines().take(most).map(str::to_owned));
                let more = command.lines().count() - lines.len();
                lines.extend((more > 0).then(|| {
                    format!("… `--top 20` also shows the other {}", counted(more, "line"))
                }));
                [
                    Block::Item(name, format!("{} {place}", self.shortened(message))),
                    Block::Code(lines.join("\n")),
                ]
            });
        let (amount, share) = self.saving();
        Section::new(
            &format!("What to change: together these would have saved about {amount} ({share})"),
            blocks,
        )
    }
}
