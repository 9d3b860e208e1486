//! A recipe of a Makefile or a justfile, as the shell script that it runs.
//!
//! Only what is plainly written is followed: a rule with a literal name, and a variable with one value.

use std::collections::{BTreeMap, BTreeSet};

/// How many recipes one target may bring in, and how deep variables may refer to each other.
const MAX_RECIPES: usize = 64;
const MAX_LEVELS: usize = 8;
/// How many references to variables are filled in, and the longest value that is.
const MAX_REFERENCES: usize = 1024;
const MAX_VALUE_BYTES: usize = 1024;

/// The two formats differ in how they mark a recipe's lines and refer to variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A Makefile.
    Make,
    /// A justfile.
    Just,
}

#[derive(Default)]
struct Recipe<'t> {
    needs: Vec<&'t str>,
    lines: Vec<&'t str>,
}

struct File<'t> {
    format: Format,
    recipes: BTreeMap<&'t str, Recipe<'t>>,
    /// `None` for a variable that is given several values.
    variables: BTreeMap<&'t str, Option<&'t str>>,
    references: usize,
    unknown: char,
}

/// The script for `target`, after those of the tasks that it needs. `settings` are the `NAME=value`
/// words of the command, and `unknown` stands in for any value that cannot be told.
pub fn script(
    text: &str,
    format: Format,
    target: &str,
    settings: &[&str],
    unknown: char,
) -> Option<String> {
    let text = text.replace("\r\n", "\n").replace("\\\n", " ");
    let mut file = File::read(&text, format, unknown);
    file.recipes.get(target)?;
    let given = settings.iter().filter_map(|setting| setting.split_once('='));
    file.variables.extend(given.map(|(name, value)| (name, Some(value))));
    let mut script = String::new();
    file.add(target, &mut BTreeSet::new(), &mut script);
    Some(script)
}

fn is_name(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() || "-_".contains(it))
}

impl<'t> File<'t> {
    fn read(text: &'t str, format: Format, unknown: char) -> Self {
        let (recipes, variables) = Default::default();
        let mut file = Self { format, recipes, variables, references: 0, unknown };
        let mut current: Vec<&str> = Vec::new();
        for line in text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')) {
            if line.starts_with('\t') || format == Format::Just && line.starts_with(' ') {
                for name in &current {
                    file.recipes.entry(name).or_default().lines.push(line.trim());
                }
            } else {
                current = file.declare(line.split(" #").next().unwrap_or(line));
            }
        }
        file
    }

    /// Takes in a line that sets a variable or starts a rule, and gives the rule's names.
    fn declare(&mut self, line: &'t str) -> Vec<&'t str> {
        if let Some((left, value)) = line.split_once('=') {
            let name = left.trim_end_matches([':', '?', '+', '!']).trim();
            let name = name.strip_prefix("export ").unwrap_or(name);
            if is_name(name) {
                let value = match self.format {
                    Format::Make => Some(value.trim()).filter(|_| !left.ends_with(['+', '!'])),
                    Format::Just => unquoted(value.trim()),
                };
                self.variables.entry(name).and_modify(|known| *known = None).or_insert(value);
                return Vec::new();
            }
        }
        let Some((head, needs)) = line.split_once(':') else { return Vec::new() };
        // In a justfile the words after the name are its parameters.
        let most = if self.format == Format::Just { 1 } else { MAX_RECIPES };
        let names: Vec<_> = head.trim_start_matches('@').split_whitespace().take(most).collect();
        let (needs, inline) = needs.split_once(';').unwrap_or((needs, ""));
        for name in &names {
            let recipe = self.recipes.entry(name).or_default();
            // A file that is needed is most often up to date.
            let tasks = needs.split_whitespace().filter(|need| is_name(need));
            recipe.needs.extend(tasks.take(MAX_RECIPES));
            recipe.lines.extend(Some(inline.trim()).filter(|line| !line.is_empty()));
        }
        names
    }

    fn add(&mut self, target: &str, seen: &mut BTreeSet<String>, script: &mut String) {
        if seen.len() >= MAX_RECIPES || !seen.insert(target.to_owned()) {
            return;
        }
        let Some(Recipe { needs, lines }) = self.recipes.remove(target) else { return };
        needs.iter().for_each(|need| self.add(need, seen, script));
        let interpreter = lines.first().filter(|line| line.starts_with("#!"));
        if interpreter.is_some_and(|line| !line.contains("sh")) {
            return;
        }
        // Each line has a shell of its own, unless the recipe is one script.
        let between = if interpreter.is_some() { "\n" } else { "\n)\n(" };
        let commands = lines.iter().map(|line| line.trim_start_matches(['@', '-', '+']));
        let commands = commands.filter(|line| !line.starts_with('#') && !line.is_empty());
        let commands: Vec<_> = commands.map(|line| self.expand(line, 0)).collect();
        if !commands.is_empty() {
            script.extend(["(", &commands.join(between), "\n)\n"]);
        }
    }

    fn expand(&mut self, text: &str, level: usize) -> String {
        let (mut expanded, mut rest) = (String::new(), text);
        let opener = if self.format == Format::Make { "$" } else { "{{" };
        while let Some((before, after)) = rest.split_once(opener) {
            expanded.push_str(before);
            let (name, tail) = match self.format {
                Format::Just => after.split_once("}}").unwrap_or((after, "")),
                Format::Make => reference(after),
            };
            expanded.push_str(&self.value(name.trim(), level));
            rest = tail;
        }
        expanded + rest
    }

    fn value(&mut self, name: &str, level: usize) -> String {
        self.references += 1;
        let may_follow = level < MAX_LEVELS && self.references <= MAX_REFERENCES;
        match (self.variables.get(name).copied(), name) {
            (Some(Some(value)), _) if may_follow && value.len() <= MAX_VALUE_BYTES => {
                self.expand(value, level + 1)
            }
            (None, "$") => name.to_owned(),
            (None, "MAKE") => "make".to_owned(),
            (None, "RM") => "rm -f".to_owned(),
            (None, "CURDIR") => ".".to_owned(),
            // Make takes any other variable from the environment.
            (None, _) if self.format == Format::Make && is_name(name) && !name.contains('-') => {
                format!("${{{name}}}")
            }
            _ => self.unknown.to_string(),
        }
    }
}

/// The text of a string that stands alone.
fn unquoted(value: &str) -> Option<&str> {
    let inside = value.strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])?;
    Some(inside).filter(|inside| !inside.contains(['"', '\'']))
}

/// What a `$` of a Makefile refers to, and the text after that.
fn reference(text: &str) -> (&str, &str) {
    let mut depth = 0_usize;
    for (at, character) in text.char_indices() {
        match character {
            '(' | '{' => depth += 1,
            ')' | '}' if depth > 1 => depth -= 1,
            ')' | '}' if depth == 1 => {
                let (inside, rest) = text.split_at(at);
                return (inside.get(1..).unwrap_or_default(), rest.get(1..).unwrap_or_default());
            }
            _ if depth == 0 => return text.split_at(character.len_utf8()),
            _ => {}
        }
    }
    (text, "")
}

#[cfg(test)]
mod tests {
    use super::{Format, script};

    #[test]
    fn a_target_runs_after_the_tasks_that_it_needs() {
        let text = "OUT := build\nall: clean app.o ## Help\n\t@echo $$HOME $(shell date)\n\
                    clean: all\n\t-$(RM) -r \\\n$(OUT)\napp.o:\n\tcc app.c\n";
        let all = |settings| script(text, Format::Make, "all", settings, '?');
        assert_eq!(all(&[]).as_deref(), Some("(rm -f -r  build\n)\n(echo $HOME ?\n)\n"));
        assert!(all(&["OUT=src"]).is_some_and(|script| script.contains("-r  src")));
        assert_eq!(script(text, Format::Make, "other", &[], '?'), None);
    }

    #[test]
    fn a_variable_that_refers_to_itself_ends() {
        let text = "A = $(A)$(A)$(A)$(A)\nall:\n\techo $(A)\n";
        assert!(script(text, Format::Make, "all", &[], '?').is_some_and(|it| it.len() < 2000));
    }

    #[test]
    fn a_justfile_has_parameters_and_scripts() {
        let text = "db := 'shop'\nwipe who='me': up\n  #!/bin/bash\n  cd db\n  dropdb {{ db }} {{who}}\nup:\n  @ls\n";
        let wipe = script(text, Format::Just, "wipe", &[], '?');
        assert_eq!(wipe.as_deref(), Some("(ls\n)\n(cd db\ndropdb shop ?\n)\n"));
    }
}
