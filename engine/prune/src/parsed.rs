//! Reads a file's structure with its grammar and its language's queries.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{
    Node, ParseOptions, Parser, Query, QueryCursor, QueryCursorOptions, StreamingIterator,
};

use crate::Error;
use crate::language::Language;
use crate::structure::{Definition, Found, Kind, Reference};
use crate::text::words;

/// A syntax tree takes some fifty times the memory of its text.
const MAX_BYTES: usize = 4 << 20;
/// Recovering from errors can take a grammar minutes.
const MAX_TIME: Duration = Duration::from_secs(10);

/// `None` if the language has no grammar, or the text is too much for it.
pub fn read<'s>(text: &'s str, language: &Language) -> Result<Option<Found<'s>>, Error> {
    let Some(grammar) = language.grammar().filter(|_| text.len() <= MAX_BYTES) else {
        return Ok(None);
    };
    let query = Query::new(&grammar, &language.query())?;
    let mut parser = Parser::new();
    parser.set_language(&grammar)?;

    let deadline = Instant::now() + MAX_TIME;
    let in_time = || {
        if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let Some(tree) = parser.parse_with_options(
        &mut |offset, _| text.as_bytes().get(offset..).unwrap_or_default(),
        None,
        Some(ParseOptions::new().progress_callback(&mut |_| in_time())),
    ) else {
        return Ok(None);
    };

    let mut found = Found { has_errors: tree.root_node().has_error(), ..Found::default() };
    let (mut cursor, mut definitions) = (QueryCursor::new(), Vec::new());
    let mut progress = |_: &_| in_time();
    let options = QueryCursorOptions::new().progress_callback(&mut progress);
    let mut matches =
        cursor.matches_with_options(&query, tree.root_node(), text.as_bytes(), options);
    while let Some(matched) = matches.next() {
        let captures = matched.captures().iter().filter_map(|capture| {
            Some((*query.capture_names().get(capture.index as usize)?, capture.node))
        });
        let captures: Vec<_> = captures.collect();
        definitions.extend(definition(&captures, text).map(|it| (matched.pattern_index, it)));
        captures.iter().for_each(|(capture, node)| note(capture, node, text, &mut found));
    }
    definitions.sort_by_key(|(pattern, _)| *pattern);
    found.definitions = definitions.into_iter().map(|(_, definition)| definition).collect();
    Ok(in_time().is_continue().then_some(found))
}

fn definition<'s>(captures: &[(&str, Node<'_>)], text: &'s str) -> Option<Definition<'s>> {
    let bytes =
        |wanted| captures.iter().find(|(name, _)| *name == wanted).map(|it| it.1.byte_range());
    let name = bytes("name")?;
    let kinds = [
        ("function", Kind::Function),
        ("type", Kind::Type),
        ("scope", Kind::Scope),
        ("value", Kind::Value),
        ("field", Kind::Field),
    ];
    let (kind, whole) =
        kinds.into_iter().find_map(|(capture, kind)| Some((kind, bytes(capture)?)))?;
    let body = bytes("body");
    Some(Definition {
        kind,
        name_at: name.start,
        name: Some(text.get(name)?.trim_matches(['"', '\''])).filter(|name| !name.is_empty())?,
        owner: bytes("owner").and_then(|owner| text.get(owner)),
        bytes: whole,
        body: body.as_ref().map(|body| body.start),
        has_closer: body.and_then(|body| text.get(body)).is_some_and(|body| body.starts_with('{')),
    })
}

fn note<'s>(capture: &str, node: &Node<'_>, text: &'s str, found: &mut Found<'s>) {
    let bytes = node.byte_range();
    let names = words(text.get(bytes.clone()).unwrap_or_default());
    let names = names.map(|(offset, name)| (node.start_byte() + offset, name));
    match capture {
        "import" => found.imports.push(bytes),
        "group" => found.groups.push(bytes),
        "comment" => found.attached.push(bytes),
        "decorator" => {
            found.decorators.insert(node.start_position().row);
            found.attached.push(bytes);
        }
        "binds" => found.bindings.extend(names),
        "reference" | "member" => {
            let is_member = capture == "member";
            found.references.extend(names.map(|(at, name)| Reference { at, name, is_member }));
        }
        _ => {}
    }
}
