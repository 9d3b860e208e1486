//! What MCP servers cost, in words and tables.

use itertools::Itertools;
use tg_base::Machine;
use tg_measure::mcp::Scope;
use tg_measure::mcp::cost::{Entry, Harness, OF_REPO, Report, Status, Tool};

use super::audit::gaps;
use super::page::Tone;
use super::page::figures::{counted, grouped};
use super::sheet::{Block, Row, Section, Sheet};

const HEAVIEST_TOOLS: usize = 10;
const NAMED_TOOLS: usize = 5;

pub fn text(report: &Report, machine: &Machine) -> String {
    let sheet = Sheet::about(&report.project, machine);
    let with = |status| report.servers.iter().filter(move |entry| entry.status == status);
    let declared = |entry: &Entry| {
        let files = entry.declared.iter().map(|place| sheet.path(&place.file));
        let given = Some(entry.given.join(", ")).filter(|names| !names.is_empty());
        let given = given.map(|names| format!(" with {names}")).unwrap_or_default();
        let text = format!("`{}`{given}, in {}", entry.target, files.sorted().dedup().join(", "));
        Block::Item(entry.name.clone(), text)
    };
    let failed = with(Status::Failed)
        .map(|entry| Block::Item(entry.name.clone(), entry.cause.clone().unwrap_or_default()));
    let waiting = with(Status::NeedsConsent);
    let consent = waiting.clone().next().map(|first| {
        let mut all = report.servers.iter().flat_map(|entry| &entry.declared);
        let is_shared = all.any(|place| place.scope == Scope::User && place.name == first.name);
        let is_plain =
            first.name.chars().all(|letter| letter.is_alphanumeric() || "-_.".contains(letter));
        let (prefix, name) = (if is_shared { OF_REPO } else { "" }, &*first.name);
        let name = if is_plain { name } else { "NAME" };
        Block::Text(format!("If you trust one, name it: `tg mcp-cost --server {prefix}{name}`."))
    });
    let damaged = report.damaged.iter().map(|config| {
        let line = config.line.map(|line| format!(":{line}")).unwrap_or_default();
        Block::Item(sheet.path(&config.file) + &line, config.cause.clone())
    });
    let sections = [
        weights(report),
        heaviest_tools(report),
        Section::new("Advice", report.servers.iter().flat_map(|entry| advice(report, entry))),
        Section::new("Declared", with(Status::Listed).map(declared)),
        Section::new("Failed, so the cost is unknown", failed),
        Section::new(
            "Declared by the repository, and not started",
            waiting.map(declared).chain(consent),
        ),
        Section::new("Disabled", with(Status::Disabled).map(declared)),
        Section::new("Skipped", damaged),
    ];
    let none = if report.servers.is_empty() { "No MCP server was found.\n" } else { "" };
    none.to_owned() + &sheet.with(&sections).finish()
}

fn all_tools(report: &Report) -> impl Iterator<Item = (&Entry, &Tool)> {
    let servers = report.servers.iter();
    servers.flat_map(|entry| entry.tools.iter().flatten().map(move |tool| (entry, tool)))
}

fn weights(report: &Report) -> Section {
    let Some((tools, tokens)) = report.tools.zip(report.tokens) else { return Section::default() };
    let share = |tokens: u64| {
        format!("{:.1}%", 100.0 * tokens as f64 / report.limits.context_window as f64)
    };
    let rows = report.servers.iter().filter_map(|entry| {
        let (tools, tokens) = (entry.tools.as_ref()?.len() as u64, entry.tokens?);
        let name = format!("{} ({})", entry.name, Vec::from_iter(entry.harnesses()).join(", "));
        let cells = [name, grouped(tools), grouped(tokens), share(tokens)];
        Some(Row::new(cells).with_bar([(Tone::Good, tokens)]))
    });
    let total = Row::new(["Total".to_owned(), grouped(tools), grouped(tokens), share(tokens)]);
    let head = vec!["Server", "Tools", "Tokens", "Of a window"];
    let table = Block::Table(head, rows.chain([total]).collect());
    let mut text = format!(
        "Tokens are estimates of each tool's whole JSON. Names, descriptions and input schemas \
             alone are {}.",
        grouped(all_tools(report).map(|(_, tool)| tool.weight.prompt_tokens).sum::<u64>())
    );
    if report.harnesses.len() > 1 {
        let sum = |harness: &Harness| format!("{} {}", harness.name, grouped(harness.tokens));
        text += &format!(" By harness: {}.", report.harnesses.iter().map(sum).join(", "));
    }
    for harness in report.harnesses.iter().filter(|harness| harness.defers_tools) {
        text += &format!(" `{}` may hold a schema back until its tool is needed.", harness.name);
    }
    if let Some(usage) = report.usage {
        let read = counted(usage.transcripts, "transcript");
        text += &format!(" Calls are counted in {read}.{}", gaps(usage));
    }
    Section::new("What MCP tools add to every request", [table, Block::Text(text)])
}

fn heaviest_tools(report: &Report) -> Section {
    let tools = all_tools(report).sorted_by_key(|(_, tool)| std::cmp::Reverse(tool.weight.tokens));
    let rows = tools.take(HEAVIEST_TOOLS).map(|(entry, Tool { weight, calls })| {
        let calls = report.usage.map(|_| calls.map_or("unknown".to_owned(), grouped));
        let cells = [format!("{}/{}", entry.name, weight.name), grouped(weight.tokens)];
        Row::new(cells.into_iter().chain(calls)).with_bar([(Tone::Good, weight.tokens)])
    });
    let head = ["Tool", "Tokens"].into_iter().chain(report.usage.map(|_| "Calls"));
    Section::new("Heaviest tools", [Block::Table(head.collect(), rows.collect())])
}

fn advice(report: &Report, entry: &Entry) -> Vec<Block> {
    let Some((tools, tokens)) = entry.tools.as_ref().zip(entry.tokens) else {
        return Vec::new();
    };
    let unused: Vec<_> = tools.iter().filter(|tool| tool.calls == Some(0)).collect();
    let heavy: Vec<_> =
        tools.iter().filter(|tool| tool.weight.tokens > report.limits.tool_tokens).collect();
    let unused_tokens = grouped(unused.iter().map(|tool| tool.weight.tokens).sum::<u64>());
    let mut advice = Vec::new();
    if !unused.is_empty() && unused.len() == tools.len() {
        advice.push(format!(
                "paid for and never used in your transcripts. Disabling it saves {unused_tokens} tokens."
            ));
    } else if !unused.is_empty() {
        advice.push(format!(
            "{} of {} paid for and never used in your transcripts, at {unused_tokens} tokens: {}.",
            unused.len(),
            counted(tools.len() as u64, "tool"),
            names(&unused)
        ));
    }
    if tokens > report.limits.server_tokens {
        advice.push(format!(
                "over {} tokens. Enable it only in the projects that need it, or only some of its tools.",
                grouped(report.limits.server_tokens)
            ));
    }
    if !heavy.is_empty() {
        let limit = grouped(report.limits.tool_tokens);
        advice.push(format!("tools over {limit} tokens, to shorten or hide: {}.", names(&heavy)));
    }
    advice.extend(entry.warnings.iter().map(|warning| format!("{warning}.")));
    advice.into_iter().map(|text| Block::Item(entry.name.clone(), text)).collect()
}

fn names(tools: &[&Tool]) -> String {
    let named: Vec<_> = tools.iter().take(NAMED_TOOLS).map(|tool| &*tool.weight.name).collect();
    match tools.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
