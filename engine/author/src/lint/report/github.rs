//! Diagnostics as GitHub Actions workflow commands, which annotate a pull request.

use tg_base::text::printable;

use crate::lint::{Diagnostic, Severity};
use crate::subject::Place;

/// A line for each of `diagnostics`, whose files are named from the repository's root.
pub fn github(diagnostics: &[Diagnostic]) -> String {
    diagnostics.iter().map(annotation).collect()
}

fn annotation(Diagnostic { place, code, severity, message, help, related }: &Diagnostic) -> String {
    let level = if *severity == Severity::Error { "error" } else { "warning" };
    let Place { file, line, column, end_column, .. } = place;
    let mut lines = vec![message.clone()];
    lines.extend(related.iter().map(|it| format!("{}: {}", it.message, it.place)));
    lines.extend(format!("help: {help}").lines().map(str::to_owned));
    let mut properties = format!("title=tg {code}");
    if super::is_file(file) {
        let file = escape(file).replace(':', "%3A").replace(',', "%2C");
        properties =
            format!("file={file},line={line},col={column},endColumn={end_column},{properties}");
    } else {
        lines.push(format!("in {file}"));
    }
    let lines: Vec<_> = lines.iter().map(|line| printable(line)).collect();
    format!("::{level} {properties}::{}\n", escape(&lines.join("\n")))
}

/// A line break in a policy's own text would otherwise start a workflow command of its choosing.
fn escape(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}
