//! Reads a Markdown document's sections as its definitions.

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::structure::{Definition, Found, Kind};

/// Each section runs from its heading to the next one that is no deeper.
pub fn read(text: &str) -> Found<'_> {
    let (mut found, mut open) = (Found::default(), Vec::new());
    let events =
        Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter();
    for (event, bytes) in events {
        let Event::Start(Tag::Heading { level, .. }) = event else { continue };
        while let Some((_, index)) = open.pop_if(|(outer, _)| *outer >= level) {
            let before = text.get(..bytes.start).unwrap_or(text);
            if let Some::<&mut Definition<'_>>(section) = found.definitions.get_mut(index) {
                section.bytes.end = before.trim_end().len();
            }
        }
        let heading = text.get(bytes.clone()).and_then(|it| it.lines().next()).unwrap_or_default();
        let title = heading.trim_start_matches(['#', ' ']);
        open.push((level, found.definitions.len()));
        found.definitions.push(Definition {
            kind: Kind::Scope,
            name: title.trim_end_matches(['#', ' ']),
            name_at: bytes.start + heading.len() - title.len(),
            owner: None,
            bytes: bytes.start..text.trim_end().len(),
            body: None,
            has_closer: false,
        });
    }
    found
}
