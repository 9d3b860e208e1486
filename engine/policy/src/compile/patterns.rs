//! Globs, literals and regular expressions to a [`PatternSet`], with what the index can use.

use tg_base::paths;

use super::Compiler;
use super::index::Need;
use super::regex::{self, Literals};
use crate::compiled::lists::{glob_regex, is_special};
use crate::compiled::{Anchor, Glob, Key, PathPattern, PatternSet, Ref};
use crate::condition::{Pattern, Style};
use crate::facts::{Fact, Type};
use crate::problem::{Code, Origin, Problem, suggest_word};

const MAX_BRACE_CHOICES: usize = 256;

#[derive(Default)]
struct Set {
    literals: Vec<String>,
    globs: Vec<Glob<String>>,
    paths: Vec<PathPattern<String>>,
    needs: Vec<Need>,
}

impl Compiler<'_> {
    /// The set, and needs of which any match meets one. Every faulty pattern is reported.
    pub(super) fn patterns(&mut self, fact: Fact, patterns: &[Pattern]) -> (Ref, Vec<Need>) {
        let mut set = Set::default();
        for pattern in patterns {
            let added = match fact.declaration().kind {
                Type::Path if pattern.style != Style::Regex => self.add_path(pattern, &mut set),
                _ => self.add_text(fact, pattern, &mut set),
            };
            self.problems.extend(added.err());
        }
        set.literals.sort();
        let literals: String =
            set.literals.iter().flat_map(|literal| [literal.as_str(), "\0"]).collect();
        (self.writer.add(&PatternSet { literals, globs: set.globs, paths: set.paths }), set.needs)
    }

    fn add_text(&mut self, fact: Fact, pattern: &Pattern, set: &mut Set) -> Result<(), Problem> {
        let Pattern { style, text, origin } = pattern;
        let ignores_case = fact.ignores_case_where(self.paths_ignore_case);
        let (glob, literals) = match style {
            Style::Regex => {
                let case = if ignores_case { "(?i)" } else { "" };
                let (matcher, literals) = self.regex(&format!("{case}{text}"), origin)?;
                (Glob::Regex(matcher), literals)
            }
            _ if ignores_case => self.glob(&text.to_lowercase(), *style, origin)?,
            _ => self.glob(text, *style, origin)?,
        };
        match (glob, fact.declaration().kind) {
            (Glob::Literal(word), Type::Word(words)) if !words.contains(&word.as_str()) => {
                let message = format!("`{}` is never `{word}`", fact.name());
                return Err(origin.problem(Code::BadValue, message, suggest_word(&word, words)));
            }
            (Glob::Literal(text), _) if !text.contains('\0') => {
                set.needs.push(Need::Exact(text.clone()));
                set.literals.push(text);
            }
            (glob, _) => {
                set.needs.extend(literals.into_iter().map(Need::Literals));
                set.globs.push(glob);
            }
        }
        Ok(())
    }

    fn add_path(&mut self, pattern: &Pattern, set: &mut Set) -> Result<(), Problem> {
        let Pattern { style, text, origin } = pattern;
        let (variable, text) =
            variable_in(text).map_or((None, &**text), |(it, rest)| (Some(it), rest));
        let text = if self.paths_ignore_case { text.to_lowercase() } else { text.to_owned() };
        let exact = *style == Style::Literal;
        let negated = !exact && text.starts_with('!');
        let text = text.get(usize::from(negated)..).unwrap_or_default();
        let base = self.stack.layers.get(origin.layer).and_then(|layer| layer.base.clone());
        let base = variable.map(str::to_owned).or(base);
        let choices = if exact { vec![text.to_owned()] } else { brace_choices(text, origin)? };
        if !exact && choices.iter().any(String::is_empty) {
            let help = "take it out, or write `**` for every path";
            return Err(origin.problem(Code::BadGlob, "the path pattern is empty", help));
        }
        for choice in &choices {
            let (anchors, rest) = match variable {
                Some(_) => (vec![Anchor::Variable], choice.as_str()),
                None => anchors(choice, exact),
            };
            if rest.split('/').any(|segment| segment == "..") {
                let message = format!("`{choice}` never matches: `..` counts only at the start");
                let help =
                    "write the path that it leads to, such as `db/seed` for `db/old/../seed`";
                self.problems.push(origin.problem(Code::NeverMatches, message, help));
            }
            let (mut segments, mut literals) = (Vec::new(), Vec::new());
            for segment in rest.split('/').filter(|segment| !matches!(*segment, "" | ".")) {
                if segment == "**" && !exact {
                    segments.push(None);
                    continue;
                }
                let (glob, mut needs) = self.glob(segment, *style, origin)?;
                match &glob {
                    Glob::Literal(name) => {
                        literals.push(format!("/{}/", name.to_ascii_lowercase()).into_bytes())
                    }
                    _ if needs.len() == 1 => literals.extend(needs.pop().unwrap_or_default()),
                    _ => {}
                }
                segments.push(Some(glob));
            }
            set.needs.extend((!negated).then_some(Need::Literals(literals)));
            set.paths.extend(anchors.into_iter().map(|anchor| PathPattern {
                anchor,
                base: base.clone(),
                segments: segments.clone(),
                negated,
                exact,
            }));
        }
        Ok(())
    }

    fn glob(
        &mut self,
        text: &str,
        style: Style,
        origin: &Origin,
    ) -> Result<(Glob<String>, Literals), Problem> {
        let escapes = text.split('\\').skip(1).any(|after| after.starts_with(is_special));
        if style == Style::Literal || !text.contains(is_special) || text == "{}" {
            let literal = text.to_ascii_lowercase().into_bytes();
            return Ok((Glob::Literal(text.to_owned()), vec![vec![literal]]));
        }
        if !escapes && !text.contains(['?', '[', '{']) {
            let pieces = text.split('*').map(|piece| piece.to_ascii_lowercase().into_bytes());
            return Ok((Glob::Stars(text.to_owned()), vec![pieces.collect()]));
        }
        let regex = glob_regex(text).map_err(|error| {
            let help =
                "escape the character with a backslash, or write `{ is = \"…\" }` for literal text";
            origin.problem(Code::BadGlob, format!("invalid glob: {}", error.kind()), help)
        })?;
        let (matcher, literals) = self.regex(&regex, origin)?;
        Ok((Glob::Regex(matcher), literals))
    }

    fn regex(&mut self, regex: &str, origin: &Origin) -> Result<(Ref, Literals), Problem> {
        let (record, literals) = self.matcher(regex, false, origin)?;
        Ok((self.writer.raw(&record), literals))
    }

    /// The matcher for `regex`, taken from the built-in image if that has it.
    pub(super) fn matcher(
        &mut self,
        regex: &str,
        anchored: bool,
        origin: &Origin,
    ) -> Result<(Vec<u8>, Literals), Problem> {
        let key = Key::Regex(anchored, regex);
        if let Some(built) = self.matchers.get(&key.hash()) {
            return Ok(built.clone());
        }
        let invalid = |cause| {
            origin.problem(Code::BadRegex, format!("invalid regex: {cause}"), help_for_regex(regex))
        };
        let ascii = regex::with_ascii_classes(regex);
        let hir = regex::parse(&ascii).map_err(invalid)?;
        let record = match self.builtin.and_then(|builtin| builtin.record(builtin.locate(key)?)) {
            Some(record) => record.to_vec(),
            None => self.build_matcher((&ascii, &hir), anchored, origin)?.map_err(invalid)?,
        };
        let built = (record, regex::literals(&hir));
        self.matchers.insert(key.hash(), built.clone());
        Ok(built)
    }
}

fn help_for_regex(regex: &str) -> &'static str {
    if ["(?=", "(?!", "(?<=", "(?<!"].iter().any(|look| regex.contains(look)) {
        "put what must not match under `unless`, or under `not`"
    } else {
        "escape special characters with a backslash, and keep counted repeats small"
    }
}

/// The name in a pattern that starts with `${NAME}/`, and the rest of it from that slash.
fn variable_in(pattern: &str) -> Option<(&str, &str)> {
    pattern.strip_prefix("${")?.split_once('}').filter(|(_, rest)| rest.starts_with('/'))
}

/// Where a path pattern starts, and the rest of it.
fn anchors(pattern: &str, exact: bool) -> (Vec<Anchor>, &str) {
    if pattern == "~" || pattern.starts_with("~/") {
        (vec![Anchor::Home], pattern.trim_start_matches('~'))
    } else if pattern.starts_with("//")
        || pattern == "/"
        || !pattern.starts_with('/') && paths::is_absolute(pattern)
    {
        (vec![Anchor::Absolute], pattern)
    } else if pattern.starts_with('/') {
        // `/build` is gitignore's spelling, and `/etc` is what everybody else means by a slash.
        (vec![Anchor::Base(0), Anchor::Absolute], pattern)
    } else if !exact
        && (pattern.starts_with("**/")
            || !pattern.trim_end_matches('/').contains('/')
                && !matches!(pattern, "." | ".." | "./" | "../"))
    {
        (vec![Anchor::Floating], pattern)
    } else {
        let up = pattern.split('/').take_while(|segment| *segment == "..").count();
        let anchor = Anchor::Base(up.try_into().unwrap_or(u8::MAX));
        (vec![anchor], pattern.get(3 * up..).unwrap_or_default())
    }
}

/// Braces are expanded first, since a choice may hold a slash.
fn brace_choices(text: &str, origin: &Origin) -> Result<Vec<String>, Problem> {
    use tg_shell::ast::Part;
    let words = tg_shell::braces::expand(&vec![Part::Bare(text.to_owned())], MAX_BRACE_CHOICES)
        .ok_or_else(|| {
            let message = format!("the braces give more than {MAX_BRACE_CHOICES} choices");
            origin.problem(Code::BadGlob, message, "use `*`, or a list")
        })?;
    let text_of = |part| match part {
        Part::Bare(text) | Part::Quoted(text) => text,
        _ => String::new(),
    };
    Ok(words.into_iter().map(|word| word.into_iter().map(text_of).collect()).collect())
}

#[cfg(test)]
mod tests {
    use crate::Stack;
    use crate::compile::compile_builtin;
    use crate::problem::Code;
    use tg_base::Machine;

    #[test]
    fn an_empty_path_pattern_is_a_mistake() {
        for pattern in ["", "!"] {
            let text =
                format!("rules.r = {{ on = 'read', when.path = '{pattern}', decision = 'allow' }}");
            let stack = Stack::load(&[("policy.toml", &text)], &Machine::default(), &[]);
            let codes = compile_builtin(&stack, 0).problems.into_iter().map(|it| it.code);
            assert_eq!(Vec::from_iter(codes), [Code::BadGlob], "{pattern}");
        }
    }
}
