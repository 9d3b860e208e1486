//! Instruction files, as much of them as a harness loads.

use std::collections::HashSet;

use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};
use serde::Serialize;
use serde_json::Value;
use tg_base::paths;

use crate::context::Site;
use crate::context::files::{self, Damaged, noting};
use crate::context::front_matter::FrontMatter;
use crate::context::layout::Source;

/// The instructions that apply in a workspace.
#[derive(Debug, Default, Serialize)]
pub struct Rules {
    /// The size of those in every request, as UTF-8.
    pub bytes: usize,
    /// Their estimated tokens.
    pub tokens: u64,
    /// Every file, in the order of loading.
    pub files: Vec<RuleFile>,
}

/// One instruction file.
#[derive(Debug, Serialize)]
pub struct RuleFile {
    /// Its path.
    pub path: String,
    /// The size of what is loaded of it, as UTF-8.
    pub bytes: usize,
    /// The estimated tokens of that.
    pub tokens: u64,
    /// Whether it is in every request, and not only in those that touch certain files.
    pub always: bool,
    /// Whether the harness stops before its end.
    pub cut_short: bool,
    /// The file whose `@path` brought it in.
    pub imported_by: Option<String>,
}

impl Rules {
    pub(crate) fn of(site: &Site<'_>, damaged: &mut Vec<Damaged>) -> Self {
        let found = site.find(&site.layout.rules, damaged);
        let seen = found.iter().map(|(path, _)| files::real(path)).collect();
        let mut loader = Loader { site, damaged, seen, files: Vec::new(), room: usize::MAX };
        for same_source in found.chunk_by(|left, right| std::ptr::eq(left.1, right.1)) {
            for (position, (path, source)) in same_source.iter().enumerate() {
                if position == 0 {
                    let set = site.setting(source.max_bytes_setting.as_deref());
                    let set = set.and_then(Value::as_u64).map(|bytes| bytes as usize);
                    loader.room = set.or(source.max_bytes).unwrap_or(usize::MAX);
                }
                loader.load(path, source, None, 0);
            }
        }
        let always = || loader.files.iter().filter(|file| file.always);
        let (bytes, tokens) =
            (always().map(|it| it.bytes).sum(), always().map(|it| it.tokens).sum());
        Self { bytes, tokens, files: loader.files }
    }
}

struct Loader<'l> {
    site: &'l Site<'l>,
    damaged: &'l mut Vec<Damaged>,
    seen: HashSet<String>,
    files: Vec<RuleFile>,
    /// The bytes that the current source may still load.
    room: usize,
}

impl Loader<'_> {
    fn load(&mut self, path: &str, source: &Source, importer: Option<&str>, depth: usize) {
        let Some(text) = noting(files::read_prose(path), self.damaged) else { return };
        let (mut text, mut always) = (text.as_str(), true);
        if importer.is_none() && !source.when.is_empty() {
            let header = FrontMatter::parse(text).unwrap_or_default();
            always = header.holds(&source.when);
            text = text.get(header.body..).unwrap_or_default().trim_start();
        }
        let text =
            if self.site.layout.drops_comments { without_comments(text) } else { text.to_owned() };
        let loaded = head(&text, source.max_lines, self.room);
        self.room -= loaded.len();
        self.files.push(RuleFile {
            path: path.to_owned(),
            bytes: loaded.len(),
            tokens: tg_tokens::estimate(loaded),
            always,
            cut_short: loaded.len() < text.len(),
            imported_by: importer.map(str::to_owned),
        });
        if !always || source.no_imports || depth >= self.site.layout.import_depth {
            return;
        }
        let workspace = self.site.workspace;
        for import in imports(loaded) {
            let target = workspace.resolve(paths::parent(path).unwrap_or(path), &import);
            let is_left_out =
                workspace.is_alone && paths::below(&target, &workspace.root).is_none();
            let is_file = files::exists(&target) && !files::is_folder(&target);
            if is_file && !is_left_out && self.seen.insert(files::real(&target)) {
                self.load(&target, source, Some(path), depth + 1);
            }
        }
    }
}

/// The start of `text`, within both limits.
pub(crate) fn head(text: &str, lines: Option<usize>, bytes: usize) -> &str {
    let end: usize =
        text.split_inclusive('\n').take(lines.unwrap_or(usize::MAX)).map(str::len).sum();
    text.get(..text.floor_char_boundary(end.min(bytes))).unwrap_or_default()
}

/// `text` without the HTML comments that are blocks of their own.
fn without_comments(text: &str) -> String {
    let (mut kept, mut from) = (String::new(), 0);
    for (event, span) in Parser::new(text).into_offset_iter() {
        let block = text.get(span.clone()).filter(|_| event == Event::Start(Tag::HtmlBlock));
        if let Some(end) = block.filter(|it| it.starts_with("<!--")).and_then(|it| it.find("-->")) {
            kept.push_str(text.get(from..span.start).unwrap_or_default());
            from = span.start + end + "-->".len();
        }
    }
    kept + text.get(from..).unwrap_or_default()
}

/// The `@path` words outside code.
fn imports(text: &str) -> Vec<String> {
    let (mut found, mut is_code) = (Vec::new(), false);
    for event in TextMergeStream::new(Parser::new(text)) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Text(prose) if !is_code => found.extend(imports_in(&prose).map(str::to_owned)),
            _ => {}
        }
    }
    found
}

pub(crate) fn imports_in(prose: &str) -> impl Iterator<Item = &str> {
    let words =
        prose.split_whitespace().filter_map(|word| word.strip_prefix('@')?.split('#').next());
    words.map(|word| word.trim_end_matches(['.', ',', ';', ':', ')'])).filter(|it| !it.is_empty())
}
