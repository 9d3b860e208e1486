//! A CODEOWNERS file, as GitHub and GitLab read it.

use gix_glob::Pattern;
use gix_glob::pattern::Case;
use gix_glob::wildmatch::Mode;

/// Where a repository keeps the file. The first that is there counts.
pub const PLACES: [&str; 4] =
    [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"];
/// GitHub reads no larger one.
pub const MAX_BYTES: u64 = 3 << 20;

/// The lines of each section. A file without headings is one section.
pub struct CodeOwners(Vec<Vec<Line>>);

struct Line {
    pattern: Pattern,
    owners: Vec<String>,
}

impl CodeOwners {
    pub fn parse(text: &str) -> Self {
        let (mut sections, mut lines, mut defaults) = (Vec::new(), Vec::new(), Vec::new());
        for line in text.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
            if let Some(rest) = after_heading(line) {
                sections.push(std::mem::take(&mut lines));
                defaults = owners(rest);
                continue;
            }
            let is_end =
                |(at, _): &(usize, &str)| line.get(..*at).is_some_and(|it| !it.ends_with('\\'));
            let end = line.match_indices([' ', '\t']).find(is_end).map_or(line.len(), |(at, _)| at);
            let (pattern, rest) = line.split_at(end);
            let owners = Some(owners(rest)).filter(|own| !own.is_empty());
            let owners = owners.unwrap_or_else(|| defaults.clone());
            // Brackets are plain text here, as in the `[id]` of a route's folder.
            let pattern = pattern.replace("\\[", "[").replace('[', "\\[");
            let pattern = Pattern::from_bytes_without_negation(pattern.as_bytes());
            lines.extend(pattern.map(|pattern| Line { pattern, owners }));
        }
        sections.push(lines);
        Self(sections)
    }

    /// The owners that the last matching line of each section gives the path from the root.
    pub fn of(&self, relative: &str, is_directory: bool) -> Vec<String> {
        let last = self.0.iter().filter_map(|lines| {
            lines.iter().rfind(|line| covers(&line.pattern, relative, is_directory))
        });
        last.flat_map(|line| line.owners.clone()).collect()
    }

    pub fn lines(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }
}

/// What follows `[Name]`, `^[Name]` or `[Name][2]`.
fn after_heading(line: &str) -> Option<&str> {
    let (_, rest) = line.trim_start_matches('^').strip_prefix('[')?.rsplit_once(']')?;
    rest.chars().next().is_none_or(char::is_whitespace).then_some(rest)
}

fn owners(text: &str) -> Vec<String> {
    let words = text.split_whitespace().take_while(|word| !word.starts_with('#'));
    words.filter(|word| word.contains('@')).map(str::to_owned).collect()
}

fn covers(pattern: &Pattern, relative: &str, is_directory: bool) -> bool {
    let matches = |path: &str, is_directory| {
        let (name_start, mode) = (path.rfind('/').map(|at| at + 1), Mode::NO_MATCH_SLASH_LITERAL);
        let (path, case) = (path.into(), Case::Sensitive);
        pattern.matches_repo_relative_path(path, name_start, Some(is_directory), case, mode)
    };
    let mut folders = relative.match_indices('/').filter_map(|(at, _)| relative.get(..at));
    // Unlike in a .gitignore, `docs/*` stops at the files directly in `docs`.
    matches(relative, is_directory)
        || !pattern.text.ends_with(b"/*") && folders.any(|folder| matches(folder, true))
}

#[cfg(test)]
mod tests {
    use super::CodeOwners;

    #[test]
    fn the_last_line_of_each_section_names_the_owners() {
        let owners = CodeOwners::parse(
            "# All\n*.js @js # why\n/billing/ @billing ana@acme.com\n/billing/free\ndocs/* @docs\n\
             /my\\ app/ @app\n/web/[id]/ @routes\n^[Security][2] @security\nauth/\n*.pem @keys\n",
        );
        for (path, wanted) in [
            ("a/b.js", "@js"),
            ("billing/a/b.js", "@billing ana@acme.com"),
            ("web/billing/a.ts", ""),
            ("billing/free/a.js", ""),
            ("docs/a.md", "@docs"),
            ("docs/deep/a.md", ""),
            ("my app/a", "@app"),
            ("web/[id]/page.tsx", "@routes"),
            ("src/auth/a.js", "@js @security"),
            ("auth/a.pem", "@keys"),
        ] {
            assert_eq!(owners.of(path, false).join(" "), wanted, "{path}");
        }
    }
}
