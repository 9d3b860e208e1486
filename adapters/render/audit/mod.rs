//! An audit in words and tables.

mod treemap;

use itertools::Itertools;
use maud::html;
use tg_base::paths;
use tg_measure::audit::{
    Change, Cost, Entry, IfWrong, Oddities, Replay, Report, Savings, Simulation,
};
use tg_measure::past::Coverage;

use self::treemap::{NOISE, OTHER, SOURCE};
use super::page::figures::{counted, grouped, rounded, size};
use super::page::parts::{self, Tile};
use super::page::{Page, Tone};
use super::sheet::{self, Block, Row, Section, Sheet};

/// For a terminal, with colours that `anstream` can take out.
pub fn text(report: &Report) -> String {
    Sheet::default().with(&sections(report)).finish()
}

pub fn markdown(report: &Report) -> String {
    sheet::markdown(&sections(report))
}

pub fn page(report: &Report) -> Page<'_> {
    let tile = |label, cost: Cost, tone| Tile {
        label,
        value: rounded(cost.tokens),
        detail: format!("tokens, or {} windows", windows(cost)),
        tone,
    };
    let tiles = [
        tile("Listing the paths", report.listing, Tone::Accent),
        tile("Everything", report.all, Tone::Plain),
        tile("Noise", report.noise, NOISE),
        tile("Source", report.source, SOURCE),
    ];
    let body = html! {
        (parts::tiles(&tiles))
        (treemap::sections(&report.survey, report.estimate))
        @for section in sections(report) { (section.html()) }
    };
    Page { title: "Context audit", subtitle: &report.root, style: treemap::STYLE, body }
}

fn sections(report: &Report) -> Vec<Section> {
    let folder = |entry: &Entry| {
        let folder = report.survey.folders.get(&entry.name).copied().unwrap_or_default();
        let (source, noise) = (folder.source.bytes, folder.noise.bytes);
        let other = folder.all.bytes.saturating_sub(source).saturating_sub(noise);
        let bar = [(SOURCE, source), (OTHER, other), (NOISE, noise)];
        row(&format!("{}/", entry.name), entry.cost).with_bar(bar)
    };
    let files = |entries: &[Entry], tone| {
        let rows = entries.iter().map(|Entry { name, cost }| {
            Row::new([name.clone(), rounded(cost.tokens)]).with_bar([(tone, cost.bytes)])
        });
        Block::Table(vec!["File", "Tokens"], rows.collect())
    };
    let extension = |entry: &Entry| {
        row(&format!(".{}", entry.name), entry.cost).with_bar([(SOURCE, entry.cost.bytes)])
    };
    let large = (report.large_files.files > 0).then(|| {
        let files = counted(report.large_files.files, "file");
        Block::Text(format!("Too large to read whole: {files}."))
    });
    let suggestions = report.suggestions.iter().flat_map(|suggestion| {
        let (folders, tokens) = (suggestion.folders.join(", "), rounded(suggestion.tokens));
        let reason = format!("{}: {folders} ({tokens} tokens).", suggestion.reason);
        [Block::Text(reason), Block::Code(suggestion.policy.clone())]
    });
    vec![
        summary(report),
        report.change.as_ref().map(change).unwrap_or_default(),
        Section::new("Heaviest folders", [table("Folder", report.folders.iter().map(folder))]),
        Section::new(
            "Heaviest files outside noise",
            [files(&report.files, SOURCE)].into_iter().chain(large),
        ),
        Section::new("Heaviest files in noise", [files(&report.noise_files, NOISE)]),
        Section::new(
            "Source by extension",
            [table("Extension", report.extensions.iter().map(extension))],
        ),
        Section::new("Suggested for .token-guard/policy.toml", suggestions),
        match &report.savings {
            Savings::Replay(it) => replay(it),
            Savings::Simulation(it) => simulation(it),
        },
        Section::new("Warnings", report.warnings.iter().cloned().map(Block::Text)),
    ]
}

fn summary(report: &Report) -> Section {
    let headline = format!(
        "Just listing its {} costs about {} tokens, or {} context windows.",
        counted(report.listing.files, "file"),
        rounded(report.listing.tokens),
        windows(report.listing)
    );
    let (source, noise) = ((SOURCE, report.source.bytes), (NOISE, report.noise.bytes));
    let other = (OTHER, report.without_noise.bytes.saturating_sub(report.source.bytes));
    let rows = [
        row("Everything", report.all).with_bar([source, other, noise]),
        row("Noise", report.noise).with_bar([noise]),
        row("Without noise", report.without_noise).with_bar([source, other]),
        row("Source", report.source).with_bar([source]),
    ];
    let noise = "Noise (dependencies, build output, logs, git's data)";
    let share = report.noise_share.map(|share| format!("{noise} is {} of it. ", percent(share)));
    let basis = format!(
        "{}Tokens are estimates, at {} bytes each, and a window holds {}.",
        share.unwrap_or_default(),
        report.estimate.chars_per_token,
        grouped(report.estimate.context_window)
    );
    let Oddities { links, unreadable, not_utf8, special } = report.other_entries;
    let oddities = [
        (links, "Links not followed"),
        (unreadable, "Unreadable entries"),
        (not_utf8, "Names that are not UTF-8"),
        (special, "Pipes, sockets and devices"),
    ];
    let oddities = oddities.iter().filter(|(count, _)| *count > 0);
    let oddities = oddities.map(|(count, what)| format!("{what}: {}.", grouped(*count))).join(" ");
    let oddities = (!oddities.is_empty()).then_some(Block::Text(oddities));
    let blocks = [Block::Text(headline), table("Contents", rows), Block::Text(basis)];
    let name =
        Some(paths::name(&report.root)).filter(|name| !name.is_empty()).unwrap_or(&report.root);
    Section::new(&format!("What {name} costs an agent"), blocks.into_iter().chain(oddities))
}

fn table(name: &'static str, rows: impl IntoIterator<Item = Row>) -> Block {
    Block::Table(vec![name, "Files", "Size", "Tokens", "Windows"], rows.into_iter().collect())
}

fn row(name: &str, cost: Cost) -> Row {
    let (files, tokens) = (grouped(cost.files), rounded(cost.tokens));
    Row::new([name.to_owned(), files, size(cost.bytes), tokens, windows(cost)])
}

fn windows(cost: Cost) -> String {
    match cost.windows {
        ..0.005 if cost.tokens > 0 => "<0.01".to_owned(),
        few @ ..1.0 => format!("{few:.2}"),
        some @ ..100.0 => format!("{some:.1}"),
        many => grouped(many.round() as u64),
    }
}

fn percent(share: f64) -> String {
    match share * 100.0 {
        most @ 99.5..100.0 => format!("{:.1}%", most.min(99.9)),
        some => format!("{some:.0}%"),
    }
}

fn change(change: &Change) -> Section {
    let signed = |number: i64, text: String| if number > 0 { format!("+{text}") } else { text };
    let tokens = |number: i64| signed(number, rounded(number));
    let files = |number: i64| signed(number, grouped(number));
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let unit = units.into_iter().find(|(seconds, _)| change.seconds_ago >= *seconds);
    let age = unit.map_or("moments".to_owned(), |(seconds, name)| {
        counted(change.seconds_ago / seconds, name)
    });
    let Change { listing_tokens, noise_tokens, source_tokens, .. } = *change;
    let summary = match [change.files, change.tokens, listing_tokens, noise_tokens, source_tokens] {
        [0, 0, 0, 0, 0] => "The totals are the same.".to_owned(),
        [count, all, listing, noise, source] => format!(
            "Files {}, tokens {} (noise {}, source {}), the listing {}.",
            files(count),
            tokens(all),
            tokens(noise),
            tokens(source),
            tokens(listing)
        ),
    };
    let rows = change.folders.iter().map(|folder| {
        Row::new([format!("{}/", folder.name), files(folder.files), tokens(folder.tokens)])
    });
    let blocks =
        [Block::Text(summary), Block::Table(vec!["Folder", "Files", "Tokens"], rows.collect())];
    Section::new(&format!("Since the last audit, {age} ago"), blocks)
}

fn replay(replay: &Replay) -> Section {
    let refused: u64 = replay.rules.values().map(|rule| rule.calls).sum();
    let unvalued: u64 = replay.rules.values().map(|rule| rule.unvalued).sum();
    let (calls, sessions) = (counted(replay.calls, "call"), counted(replay.sessions, "session"));
    let mut summary = match refused {
        0 => format!("The economy rules would refuse none of the {calls} in your {sessions} here."),
        _ => format!(
            "The economy rules would refuse {} of the {calls} in your {sessions} here. At today's \
             file sizes and at cache prices, and with one more request for each refusal, that {} \
             about {} tokens, or {} a session.",
            grouped(refused),
            if replay.net_tokens < 0 { "costs" } else { "saves" },
            rounded(replay.net_tokens.unsigned_abs()),
            rounded(replay.net_tokens.unsigned_abs() / replay.sessions.max(1))
        ),
    };
    if unvalued > 0 {
        summary +=
            &format!(" The cost of {} is unknown, and counts as 0.", counted(unvalued, "call"));
    }
    let rows = replay.rules.iter().map(|(rule, refused)| {
        let is_known = refused.unvalued < refused.calls;
        let avoided = if is_known { rounded(refused.avoided_tokens) } else { "unknown".to_owned() };
        Row::new([rule.clone(), grouped(refused.calls), avoided, rounded(refused.refusal_tokens)])
    });
    let samples = replay.samples.iter().map(|sample| {
        Row::new([format!("{} {}", sample.action, sample.subject), sample.rule.clone()])
    });
    let blocks = [
        Block::Text(summary + &gaps(replay.coverage)),
        Block::Table(vec!["Rule", "Refused", "Avoided", "Refusal text"], rows.collect()),
        Block::Table(vec!["To review", "Rule"], samples.collect()),
    ];
    Section::new("What tg would save, replayed from your transcripts", blocks)
}

fn simulation(Simulation { assumptions, result_cap_tokens, profiles }: &Simulation) -> Section {
    const TITLE: &str = "What tg would save, by simulation";
    if profiles.iter().all(|profile| profile.session.refusals == 0.0) {
        let text =
            "Nothing: the policy refuses none of the simulated reads, searches and listings here.";
        return Section::new(TITLE, [Block::Text(text.to_owned())]);
    }
    let tokens = |number: f64| rounded(number.round() as i64);
    let rows = profiles.iter().map(|profile| {
        let session = profile.session;
        let figures =
            [session.avoided, session.refusal_text, session.let_through, session.net].map(tokens);
        let name = format!("repeats a mistake {} of the time", percent(session.repeat_rate));
        Row::new([name, format!("{:.1}", session.refusals)].into_iter().chain(figures))
    });
    let wrong = profiles.get(profiles.len() / 2).and_then(|profile| {
        let net = |wrong: &IfWrong| format!("{} at {}", tokens(wrong.net), percent(wrong.share));
        Some(Block::Text(format!(
            "If some refusals are wrong, the {} agent nets {}, and nothing at {}.",
            percent(profile.session.repeat_rate),
            profile.if_wrong.iter().map(net).join(", "),
            percent(profile.break_even?)
        )))
    });
    let mut mix = assumptions.kinds.iter().map(|kind| {
        format!("{} {} ({})", kind.name, percent(kind.share), percent(kind.expensive_share))
    });
    let basis = format!(
        "This is a simulation, not a measurement: {} of {}, with this tree's sizes and your policy's \
         verdicts. Share of calls (expensive ones): {}. A result is capped at {} tokens. \
         Tokens are at cache prices, and each refusal costs one more request.",
        counted(assumptions.sessions, "session"),
        counted(assumptions.calls, "call"),
        mix.join(", "),
        grouped(*result_cap_tokens)
    );
    let head = vec![
        "Tokens a session, if the agent",
        "Refusals",
        "Avoided",
        "Their cost",
        "Let through",
        "Net",
    ];
    let blocks = [Block::Table(head, rows.collect())].into_iter().chain(wrong);
    Section::new(TITLE, blocks.chain([Block::Text(basis)]))
}

/// A sentence about the transcripts that were not read, after a space, or nothing.
pub(super) fn gaps(coverage: Coverage) -> String {
    let gaps = [
        (coverage.left_out, "Older transcripts left out by `transcript_bytes`"),
        (coverage.unreadable, "Transcripts that cannot be read"),
    ];
    let found = gaps.into_iter().filter(|(count, _)| *count > 0);
    found.map(|(count, what)| format!(" {what}: {count}.")).collect()
}
