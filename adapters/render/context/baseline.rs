//! What each harness puts into every request.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use tg_base::text::printable;
use tg_measure::context::baseline::{Baseline, Excess, Layers};
use tg_measure::context::knowledge::KnowledgeBase;
use tg_measure::context::ledger::Cost;

use super::{Text, damaged, number, saved};
use crate::render::page::figures::{counted, grouped, size};
use crate::render::sheet::Sheet;
use crate::render::style::{BAD, DIM, GOOD, paint};

const HEAVIEST_SKILLS: usize = 3;

impl Text for Baseline {
    fn write(&self, sheet: &mut Sheet) {
        if self.harnesses.is_empty() {
            sheet.line(
                "No harness has files here. `tg context doctor` says where they are looked for.",
            );
        }
        self.harnesses.iter().for_each(|layers| write_layers(layers, sheet));
        self.knowledge_base.iter().for_each(|base| write_knowledge_base(base, sheet));
        if !self.harnesses.is_empty() {
            let note = "Tokens are estimates, without the harness's own prompt and its tool schemas.\n\
                 `tg mcp-cost` measures MCP schemas, and `tg cost` shows what all of it was billed.";
            sheet.line(format!("\n{}", paint(DIM, note)));
        }
        if let Some(check) = &self.check {
            sheet.line("");
            for Excess { harness, limit, allowed, tokens } in &check.exceeded {
                let (tokens, allowed) = (grouped(*tokens), grouped(*allowed));
                let label = paint(BAD, "Over budget");
                sheet.line(format!(
                    "{label} {harness}: about {tokens} tokens, and `{limit}` is {allowed}."
                ));
            }
            if check.ok {
                let (label, allowed) =
                    (paint(GOOD, "Within budget:"), number(check.static_context_tokens));
                sheet.line(format!("{label} `static_context_tokens` is {allowed}."));
            }
        }
        saved(sheet, &self.saved);
    }
}

fn write_layers(layers: &Layers, sheet: &mut Sheet) {
    let Layers { rules, memory, skills, tools, sessions, .. } = layers;
    let layer =
        |name: &str, tokens: String, detail: String| format!("  {name:<9}{tokens:>9}  {detail}");
    let part = |tokens: u64, name: String, remark: &str| {
        format!("{}  {name}{}", paint(DIM, format!("{:>9}", grouped(tokens))), paint(DIM, remark))
    };
    let total = grouped(layers.total_tokens);
    sheet.heading(&layers.title, format!("about {total} tokens in every request"));

    let (mut always, others): (Vec<_>, Vec<_>) = rules.files.iter().partition(|file| file.always);
    always.sort_by_key(|file| Reverse(file.tokens));
    let mut detail = format!("{}, {}", counted(always.len(), "file"), size(rules.bytes as u64));
    if !others.is_empty() {
        detail += &format!(", and {} more on demand", others.len());
    }
    sheet.line(layer("Rules", grouped(rules.tokens), detail));
    let rows = always.iter().map(|file| {
        let remark = match (&file.imported_by, file.cut_short) {
            (_, true) => " (cut short by the harness)".to_owned(),
            (Some(importer), _) => format!(" (from {})", sheet.path(importer)),
            (None, _) => String::new(),
        };
        part(file.tokens, sheet.path(&file.path), &remark)
    });
    sheet.rows(13, rows.collect());

    let (entries, files) = (counted(memory.entries, "entry"), counted(memory.files, "file"));
    let detail = format!("{entries} in {files}, {}", counted(memory.chars, "character"));
    sheet.line(layer("Memory", grouped(memory.tokens), detail));
    let rows = memory.largest.iter().map(|file| {
        let remark = match file.loaded_tokens {
            loaded if loaded == file.tokens => String::new(),
            0 => " (on demand)".to_owned(),
            loaded => format!(" ({} of them loaded)", grouped(loaded)),
        };
        part(file.tokens, sheet.path(&file.path), &remark)
    });
    sheet.rows(13, rows.collect());

    sheet.line(layer("Skills", grouped(skills.tokens), format!("{} listed", number(skills.count))));
    let mut by_name = BTreeMap::<_, (u64, usize)>::new();
    for skill in skills.skills.iter().filter(|skill| skill.listed) {
        let (tokens, copies) = by_name.entry(&skill.name).or_default();
        (*tokens, *copies) = (*tokens + skill.tokens, *copies + 1);
    }
    let mut listed = Vec::from_iter(by_name);
    listed.sort_by_key(|(_, (tokens, _))| Reverse(*tokens));
    let rows = listed.into_iter().take(HEAVIEST_SKILLS).map(|(name, (tokens, copies))| {
        let remark = if copies > 1 { format!(", in {copies} places") } else { String::new() };
        part(tokens, printable(name), &remark)
    });
    sheet.rows(13, rows.collect());

    let mut detail = counted(tools.mcp_servers.len(), "MCP server");
    if !tools.mcp_servers.is_empty() {
        detail += &format!(" ({})", printable(&tools.mcp_servers.join(", ")));
    }
    detail +=
        &format!(", {}, {} disabled", counted(tools.plugins.len(), "plugin"), tools.disabled.len());
    sheet.line(layer("Tools", "unknown".to_owned(), detail));

    let detail = match sessions.count.zip(sessions.bytes) {
        Some((count, bytes)) => format!("{}, {}", counted(count, "log"), size(bytes)),
        None => format!("unknown: {}", sessions.reason.unwrap_or_default()),
    };
    sheet.line(layer("Sessions", String::new(), detail));
    let detail = "tokens over a usual session, at cache prices".to_owned();
    sheet.line(layer("Billed", grouped(layers.at_cache_prices), detail));
    layers.cost.iter().for_each(|cost| sheet.line(layer("Cost", String::new(), spending(cost))));
    damaged(sheet, &layers.damaged);
}

fn spending(cost: &Cost) -> String {
    if let Some(reason) = cost.reason {
        return format!("unknown: {reason}");
    }
    let money = |amount: Option<f64>| {
        amount.map_or("unknown".to_owned(), |amount| ((amount * 1e4).round() / 1e4).to_string())
    };
    let day = cost.day.as_ref().map_or("today".to_owned(), |day| format!("on {}", printable(day)));
    let turn = cost.smallest_turn_tokens.map(|tokens| format!("{} tokens", grouped(tokens)));
    let turn = turn.unwrap_or_else(|| money(cost.smallest_turn_cost));
    let (balance, spent) = (money(cost.balance), money(cost.day_usage));
    format!("balance {balance}, spent {day} {spent}, smallest turn {turn}")
}

fn write_knowledge_base(base: &KnowledgeBase, sheet: &mut Sheet) {
    sheet.heading("Knowledge base", sheet.path(&base.path));
    let tables = base.tables.as_ref().map(|tables| counted(tables.len(), "table"));
    let rows = base.rows.iter().filter_map(|(table, rows)| Some((printable(table), (*rows)?)));
    let rows = rows.map(|(table, rows)| format!("{} {table}", grouped(rows)));
    let unknown = base.reason.as_ref().map(|reason| format!("unknown: {}", printable(reason)));
    let facts = base.bytes.map(size).into_iter().chain(tables).chain(rows).chain(unknown);
    sheet.line(format!("  {}", Vec::from_iter(facts).join(", ")));
}
