//! Diagnostics with their source, drawn by miette.
//!
//! Each is given only its own line. Given the file, miette would read it from the top every time.

use std::fmt::{self, Display, Write};

use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents,
    SourceCode, SourceSpan, SpanContents,
};
use tg_base::text::printable;

use crate::lint::{Diagnostic, Severity};
use crate::subject::Place;

/// `diagnostics` in colour, with a blank line after each.
pub fn text(diagnostics: &[Diagnostic]) -> String {
    let handler = GraphicalReportHandler::new_themed(GraphicalTheme::unicode())
        .with_links(false)
        .with_wrap_lines(false)
        .with_show_related_as_nested(true)
        .with_context_lines(0);
    let mut text = String::new();
    for diagnostic in diagnostics {
        let related = diagnostic.related.as_ref().map(|related| {
            let message = related.message.to_owned();
            Box::new(Drawing { of: None, place: &related.place, message, related: None })
        });
        let mut message = printable(&diagnostic.message);
        if diagnostic.place.excerpt.is_empty() {
            message = format!("{}: {message}", printable(&diagnostic.place.file));
        }
        let drawing = Drawing { of: Some(diagnostic), place: &diagnostic.place, message, related };
        _ = handler.render_report(&mut text, &drawing).and_then(|()| writeln!(text));
    }
    text
}

#[derive(Debug)]
struct Drawing<'d> {
    /// `None` for a related place.
    of: Option<&'d Diagnostic>,
    place: &'d Place,
    message: String,
    related: Option<Box<Drawing<'d>>>,
}

impl Display for Drawing<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Drawing<'_> {}

impl miette::Diagnostic for Drawing<'_> {
    fn code<'a>(&'a self) -> Option<Box<dyn Display + 'a>> {
        let Diagnostic { code, severity, .. } = self.of?;
        let severity = if *severity == Severity::Error { "error" } else { "warning" };
        Some(Box::new(format!("{severity}[{code}]")))
    }

    fn severity(&self) -> Option<miette::Severity> {
        Some(match self.of.map(|diagnostic| diagnostic.severity) {
            Some(Severity::Error) => miette::Severity::Error,
            Some(Severity::Warning) => miette::Severity::Warning,
            None => miette::Severity::Advice,
        })
    }

    fn help<'a>(&'a self) -> Option<Box<dyn Display + 'a>> {
        Some(Box::new(self.of?.help.lines().map(printable).collect::<Vec<_>>().join("\n")))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        (!self.place.excerpt.is_empty()).then_some(self)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new([LabeledSpan::new_primary_with_span(None, self.place.marked)].into_iter()))
    }

    fn related<'a>(&'a self) -> Option<Box<dyn Iterator<Item = &'a dyn miette::Diagnostic> + 'a>> {
        let related: &dyn miette::Diagnostic = self.related.as_deref()?;
        Some(Box::new([related].into_iter()))
    }
}

impl SourceCode for Drawing<'_> {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let Place { file, line, column, excerpt, .. } = self.place;
        let (whole, line, column) = ((0, excerpt.len()).into(), line - 1, column - 1);
        let text = excerpt.as_bytes();
        Ok(Box::new(MietteSpanContents::new_named(printable(file), text, whole, line, column, 1)))
    }
}
