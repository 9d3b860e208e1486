//! The shell of every HTML page that `tg` writes: one file, with no script and nothing fetched.
//!
//! Markup is built with `maud::html!`, which escapes whatever is spliced in. The page's content
//! security policy admits its one stylesheet, by hash, and nothing else. So a `style` attribute has
//! no effect: take colours from a [`Tone`], and sizes from SVG attributes.

pub mod charts;
pub mod figures;
pub mod parts;

use std::path::Path;

use anyhow::{Context, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, Render, html};
use sha2::{Digest, Sha256};
use tg_base::file;
use tg_base::text::printable;

const STYLE: &str = include_str!("page.css");
/// The path that stands for standard output.
pub const STDOUT: &str = "-";

/// A whole page.
pub struct Page<'p> {
    pub title: &'p str,
    /// What it covers, such as a project and a period.
    pub subtitle: &'p str,
    /// Rules to add to the shared stylesheet. It is static because it cannot be escaped.
    pub style: &'static str,
    pub body: Markup,
}

impl Page<'_> {
    pub fn render(&self) -> String {
        let style = [STYLE, self.style].concat().replace('\r', "");
        let policy = format!(
            "default-src 'none'; style-src 'sha256-{}'; base-uri 'none'; form-action 'none'",
            BASE64_STANDARD.encode(Sha256::digest(&style))
        );
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(policy);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta name="color-scheme" content="light dark";
                    title { (printable(self.title)) " · token-guard" }
                    style { (PreEscaped(style)) }
                }
                body {
                    header {
                        p.brand { "token-guard" }
                        h1 { (printable(self.title)) }
                        p.dim { (printable(self.subtitle)) }
                    }
                    main { (self.body) }
                    footer.dim {
                        "Made by tg " (env!("CARGO_PKG_VERSION"))
                        ". This page runs no script and loads nothing."
                    }
                }
            }
        };
        page.into_string() + "\n"
    }

    /// Whether a page for `path` is printed, which leaves no room for another format.
    pub fn takes_stdout(path: Option<&Path>, has_other_format: bool) -> anyhow::Result<bool> {
        let is_printed = path == Some(Path::new(STDOUT));
        ensure!(!(is_printed && has_other_format), "name a file for --html, or choose one format");
        Ok(is_printed)
    }

    /// Writes it to `path`, or prints it. A new file is for the user alone, since a page names
    /// their files.
    pub fn write(&self, path: &Path) -> anyhow::Result<()> {
        if path == Path::new(STDOUT) {
            crate::render::output::print(self.render());
            return Ok(());
        }
        file::overwrite(path, self.render().as_bytes())
            .with_context(|| format!("{} cannot be written", printable(&path.to_string_lossy())))
    }
}

/// A colour, as a class: `class=(Tone::Good)` paints text, and the fill of an SVG shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Good,
    Warn,
    Bad,
    Accent,
    Other,
    Muted,
}

impl Render for Tone {
    fn render_to(&self, buffer: &mut String) {
        buffer.push_str(match self {
            Self::Plain => "plain",
            Self::Good => "good",
            Self::Warn => "warn",
            Self::Bad => "bad",
            Self::Accent => "accent",
            Self::Other => "other",
            Self::Muted => "muted",
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_and_the_policy_admits_only_the_stylesheet() {
        let text = "</title><script>\"\u{202E}";
        let body = parts::section(text, text, parts::code(text));
        let page = Page { title: text, subtitle: text, style: "p{margin:0}\r\n", body }.render();
        assert!(!page.contains("<script") && !page.contains('\u{202E}'), "{page}");
        assert_eq!(page.matches("&lt;/title&gt;&lt;script&gt;&quot;\\u{202e}").count(), 6);

        let style = page.split_once("<style>").unwrap().1.split_once("</style>").unwrap().0;
        let hash = BASE64_STANDARD.encode(Sha256::digest(style));
        assert!(page.contains(&format!("default-src 'none'; style-src 'sha256-{hash}';")));
    }
}
