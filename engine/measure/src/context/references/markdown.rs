//! What a Markdown file mentions, and in which words.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeWithOffset};

use crate::context::rules::imports_in;

const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "shell", "console"];
/// Stands for a code span in the prose around it.
const SPAN: char = '\u{FFFC}';

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Inline code.
    Span,
    /// A link's destination, or an `@path` import of Markdown.
    Link,
    /// A line of a shell block.
    Fenced,
}

#[derive(Debug)]
pub struct Mention {
    pub kind: Kind,
    pub text: String,
    pub line: usize,
    /// The prose around a span, within its sentence.
    pub sentence: String,
    /// The headings of its section and of its table.
    pub headings: String,
}

pub fn mentions(text: &str) -> Vec<Mention> {
    let line_ends = Vec::from_iter(text.match_indices('\n').map(|(at, _)| at));
    let mut reader = Reader::default();
    let options = Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    for (event, span) in TextMergeWithOffset::new(Parser::new_ext(text, options).into_offset_iter())
    {
        reader.take(event, 1 + line_ends.partition_point(|end| *end < span.start));
    }
    reader.found.sort_by_key(|mention| mention.line);
    reader.found
}

#[derive(Default)]
struct Reader {
    found: Vec<Mention>,
    /// The current block's prose, and its spans.
    prose: String,
    spans: Vec<Mention>,
    heading: String,
    table_head: String,
    /// Inside a code block, whether it is a shell's.
    code_block: Option<bool>,
    /// Inside a link, whose text may name a file of another project.
    is_in_link: bool,
}

impl Reader {
    fn take(&mut self, event: Event<'_>, line: usize) {
        let mention = |kind, text: &str, line| Mention {
            kind,
            text: text.to_owned(),
            line,
            sentence: String::new(),
            headings: String::new(),
        };
        match event {
            Event::Code(code) if !self.is_in_link => {
                self.prose.push(SPAN);
                self.spans.push(mention(Kind::Span, &code, line));
            }
            Event::Text(code) if self.code_block == Some(true) => {
                let lines = code.lines().map(str::trim).zip(line..);
                self.found.extend(lines.map(|(text, line)| mention(Kind::Fenced, text, line)));
            }
            Event::Text(prose) if self.code_block.is_none() => {
                let imports = imports_in(&prose).filter(|path| path.ends_with(".md"));
                self.found.extend(imports.map(|path| mention(Kind::Link, path, line)));
                self.prose.extend(prose.chars().filter(|it| *it != SPAN));
            }
            Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::TableCell) => {
                self.prose.push(' ')
            }
            Event::Start(Tag::Link { dest_url, .. }) => {
                self.is_in_link = true;
                self.found.push(mention(Kind::Link, &dest_url, line));
            }
            Event::End(TagEnd::Link) => self.is_in_link = false,
            Event::Start(Tag::CodeBlock(kind)) => {
                self.code_block =
                    Some(matches!(kind, CodeBlockKind::Fenced(it) if SHELLS.contains(&&*it)));
            }
            Event::Start(Tag::MetadataBlock(_)) => self.code_block = Some(false),
            Event::End(TagEnd::CodeBlock | TagEnd::MetadataBlock(_)) => self.code_block = None,
            Event::End(TagEnd::Heading(_)) => self.heading = self.end_block(),
            Event::End(TagEnd::TableHead) => self.table_head = self.end_block(),
            Event::End(TagEnd::Table) => self.table_head.clear(),
            Event::Start(Tag::Item)
            | Event::End(TagEnd::Paragraph | TagEnd::Item | TagEnd::TableRow) => {
                self.end_block();
            }
            _ => {}
        }
    }

    /// Gives the start of its prose.
    fn end_block(&mut self) -> String {
        /// Enough for any sentence, and a bound on copying one that never ends.
        const MAX_CHARS: usize = 600;
        let prose =
            std::mem::take(&mut self.prose).replace("e.g. ", "e.g., ").replace("i.e. ", "i.e., ");
        let sentences = prose.split(". ").flat_map(|it| it.split('。'));
        let around = sentences.flat_map(|it| std::iter::repeat_n(it, it.matches(SPAN).count()));
        let start = |text: &str| String::from_iter(text.chars().take(MAX_CHARS));
        for (span, sentence) in self.spans.drain(..).zip(around) {
            let headings = format!("{} {}", self.heading, self.table_head);
            self.found.push(Mention { sentence: start(sentence), headings, ..span });
        }
        start(&prose)
    }
}
