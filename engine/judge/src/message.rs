//! Facts and messages as text for the agent: short, with no secret and no control character.

use tg_base::paths;
use tg_base::text::{grouped, printable};
use tg_policy::compiled::{About, Candidate, Piece, Wording};
use tg_policy::facts::Type;
use tg_policy::{Decision, Fact, On};

use crate::action::Detail;
use crate::evaluate::Polarity;
use crate::facts::{Subject, Value};
use crate::text::HOLE;
use crate::truth::Truth;
use crate::verdict::Finding;

const MAX_VALUE_CHARACTERS: usize = 120;
/// A command or a path that is cut short no longer runs, so these get more room.
const MAX_ARGUMENT_CHARACTERS: usize = 400;
/// Enough beyond the cut that a secret which straddles it is still recognised.
const MASKED_MARGIN: usize = 4096;
const MAX_VALUES: usize = 3;
/// How far a message counts on its own account, where no test has counted.
const COUNT_FOR_MESSAGES: u64 = 400;

/// In the place of a file's text or a secret variable, which a rule could otherwise quote.
pub const NOT_SHOWN: &str = "(not shown)";

impl Subject<'_> {
    pub fn finding(&self, candidate: &Candidate, decision: Decision) -> Option<Finding> {
        let about: About = self.policy.get(candidate.about)?;
        let mut with = about.parameters();
        with.run = with.run.map(|command| self.fill_command(&command));
        Some(Finding {
            class: candidate.class,
            decision,
            action: self.on,
            subject: self.describe(),
            reason: self.render(&about.reason).unwrap_or_default(),
            instead: self.render(&about.instead),
            once: about.once,
            with,
            rule: printable(&about.id),
        })
    }

    /// What the action acts on.
    pub fn describe(&self) -> String {
        let facts: &[Fact] = match (self.on, self.action.map(|action| &action.detail)) {
            (_, Some(Detail::File(_))) => &[Fact::Path],
            (On::Run, _) => &[Fact::Command],
            (On::Fetch, _) => &[Fact::Url],
            (On::Sql, _) => &[Fact::SqlKind, Fact::SqlTarget],
            (On::Push, _) => &[Fact::PushBranch],
            (On::WebSearch, _) => &[Fact::Content],
            (On::Agent, _) => &[Fact::AgentType, Fact::AgentModel],
            (On::Mcp, _) => &[Fact::McpServer, Fact::McpTool],
            _ => &[],
        };
        let shown: Vec<_> = facts.iter().map(|fact| self.show(*fact)).collect();
        shown.join(" ").trim_end().to_owned()
    }

    fn render(&self, wordings: &[Wording]) -> Option<String> {
        let wording = wordings
            .iter()
            .find(|wording| self.condition(&wording.when, Polarity::Refusing) == Truth::Yes)?;
        let pieces = wording.pieces.iter().map(|piece| match piece {
            Piece::Text(text) => text.split('\n').map(printable).collect::<Vec<_>>().join("\n"),
            Piece::Fact(fact) => self.show(*fact),
            Piece::Argument(fact) => self.argument(*fact),
        });
        Some(pieces.collect())
    }

    /// A command that is to run in the project's root, with each `{fact}` as words that no shell
    /// acts on, also where it stands in quotes. Other braces are the command's own.
    fn fill_command(&self, command: &str) -> String {
        let (mut filled, mut rest, mut quote) = (String::new(), command.chars(), None);
        while let Some(character) = rest.next() {
            let named = rest
                .as_str()
                .split_once('}')
                .filter(|_| character == '{' && !filled.ends_with('$'));
            if let Some((name, after)) = named
                && let Some(fact) = Fact::from_name(name).filter(|it| *it != Fact::FileText)
            {
                let word = |value: &String| match paths::below(value, self.disk.project()) {
                    Some(below) if below.is_empty() || below.starts_with('-') => {
                        quoted(&format!("./{below}"))
                    }
                    Some(below) => quoted(below),
                    None => quoted(value),
                };
                let words = Vec::from_iter(self.exact(fact).iter().flatten().map(word)).join(" ");
                filled.extend(quote.into_iter().chain(words.chars()).chain(quote));
                rest = after.chars();
                continue;
            }
            filled.push(character);
            match character {
                '\\' if quote != Some('\'') => filled.extend(rest.next()),
                _ if quote == Some(character) => quote = None,
                '\'' | '"' if quote.is_none() => quote = Some(character),
                _ => {}
            }
        }
        filled
    }

    /// A fact's value in prose.
    pub fn show(&self, fact: Fact) -> String {
        let is_commit = matches!(self.on, On::PreCommit | On::CommitMsg);
        if fact == Fact::FileText && !is_commit || self.is_secret(fact) {
            return NOT_SHOWN.to_owned();
        }
        let number = |number: u64| {
            if fact.declaration().kind == Type::Size { size(number) } else { grouped(number) }
        };
        match &*self.value(fact, 1).clone() {
            Value::Absent => String::new(),
            Value::Unknown => "(unknown)".to_owned(),
            Value::Bool(value) => value.to_string(),
            Value::Number(line)
                if matches!(fact, Fact::SecretLine | Fact::LineNumber | Fact::FileLines) =>
            {
                line.to_string()
            }
            Value::Number(value) => number(*value),
            Value::AtLeast(0 | 1)
                if self.value(fact, COUNT_FOR_MESSAGES) != self.value(fact, 1) =>
            {
                self.show(fact)
            }
            Value::AtLeast(value) => format!("at least {}", number(*value)),
            Value::Texts(_) if fact == Fact::FileOutline => {
                let entry = |entry| self.safe(entry, MAX_VALUE_CHARACTERS) + "\n";
                self.texts(fact).concat().lines().map(entry).collect()
            }
            Value::Texts(_) | Value::Located { .. } => {
                let texts = self.texts(fact);
                let shown =
                    texts.iter().take(MAX_VALUES).map(|text| self.safe(text, MAX_VALUE_CHARACTERS));
                let shown = shown.collect::<Vec<_>>().join(", ");
                match texts.len().saturating_sub(MAX_VALUES) {
                    0 => shown,
                    more => format!("{shown} and {more} more"),
                }
            }
        }
    }

    /// A fact's value as words of a command.
    fn argument(&self, fact: Fact) -> String {
        let words = match &*self.value(fact, 1) {
            _ if fact == Fact::FileText || self.is_secret(fact) => return self.show(fact),
            Value::Number(number) | Value::AtLeast(number) => return number.to_string(),
            Value::Texts(_) | Value::Located { .. } => self.texts(fact),
            _ => return self.show(fact),
        };
        let is_path = fact.declaration().kind == Type::Path;
        let quote = |word: &String| match word.strip_prefix("~/") {
            _ if matches!(fact, Fact::Command | Fact::CommandLine) => word.clone(),
            Some(rest) if is_path => format!("~/{}", quoted(rest)),
            _ if is_path && word.starts_with('-') => quoted(&format!("./{word}")),
            _ if is_path && word == "~" => word.clone(),
            _ => quoted(word),
        };
        let words: Vec<_> = words.iter().take(MAX_VALUES).map(quote).collect();
        self.safe(&words.join(" "), MAX_ARGUMENT_CHARACTERS)
    }

    /// Each value in its first spelling. Paths are as the agent would write them from where it is.
    pub fn texts(&self, fact: Fact) -> Vec<String> {
        let (Value::Texts(values) | Value::Located { written: values, .. }) = &*self.value(fact, 1)
        else {
            return Vec::new();
        };
        let is_path = fact.declaration().kind == Type::Path || fact == Fact::Script;
        let firsts = values.iter().filter_map(|spellings| spellings.first());
        firsts.map(|text| if is_path { self.short_path(text) } else { text.to_string() }).collect()
    }

    fn short_path(&self, path: &str) -> String {
        let is_remote = self.command.is_some_and(|command| command.context.remote.is_some());
        let from_home = || paths::below(path, self.disk.home()?);
        match paths::below(path, &self.disk.cwd).filter(|_| !is_remote && self.disk.cwd != "/") {
            Some("") => ".".to_owned(),
            Some(below) if below.starts_with('~') => format!("./{below}"),
            Some(below) => below.to_owned(),
            None => from_home().map_or_else(
                || path.to_owned(),
                |below| format!("~/{below}").trim_end_matches('/').to_owned(),
            ),
        }
    }

    pub fn safe(&self, text: &str, most: usize) -> String {
        let (start, _) = text.split_at(text.floor_char_boundary(4 * most + MASKED_MARGIN));
        let masked = self.policy.mask(start).replace(HOLE, "…");
        let mut shown: String = masked.chars().take(most).collect();
        shown.extend(masked.chars().nth(most).map(|_| '…'));
        printable(&shown)
    }
}

/// `word` as a shell would need it written.
pub fn quoted(word: &str) -> String {
    let is_plain = |character: char| {
        character.is_alphanumeric() || character == HOLE || "_-+=:,./@%".contains(character)
    };
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

fn size(bytes: u64) -> String {
    match bytes {
        0..0x400 => format!("{bytes} bytes"),
        0x400..0x10_0000 => format!("{} KiB", bytes >> 10),
        _ => format!("{}.{} MiB", bytes >> 20, ((bytes & 0xF_FFFF) * 10) >> 20),
    }
}
