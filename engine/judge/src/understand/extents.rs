//! Which files an effect on a folder or a glob comes down to. They are listed only if a rule asks.

use tg_policy::written::{Only, Verb};
use tg_policy::{Change, On, Output};
use tg_shell::ast::Part;

use super::files::whole_directory;
use super::step::Step;
use super::{Shell, Walker};
use crate::action::{FileAction, Target};
use crate::disk::{Entry, MAX_MANIFEST_BYTES};
use crate::extent::{Extent, Files};
use crate::text::{HOLE, Text, has_hole};

const HEAD: &str = "HEAD";
const MAX_GLOBS: usize = 256;

impl Walker<'_> {
    /// The extent of `file`, which `word` gave, unless it is about no file but the one that it names.
    pub(super) fn extent(
        &self,
        verb: Verb,
        file: &FileAction,
        word: &Text,
        step: Step<'_>,
        shell: &Shell,
    ) -> Option<Extent> {
        let (effect, target) = (step.effect, &file.target);
        if let Some(source) = &target.source {
            return self.landing(source, target, step, shell);
        }
        let is_open = has_hole(&target.written);
        let revision = self.revision(step, shell);
        let entry = target.entry(self.disk);
        // An older commit may have a folder where there is nothing now.
        let is_gone = revision.is_some() && entry == Some(Entry::Missing);
        let is_folder = entry == Some(Entry::Directory) || is_gone;
        let is_many = if is_open {
            // A list that was filtered, or that a test bounds, may lack any one file.
            let is_partial = word.filtered || verb == Verb::Deletes && file.capped;
            (target.bulk || word.text.contains('*')) && !is_partial
        } else {
            is_folder && (file.recursive || file.change == Some(Change::Move))
        };
        let is_stashed = matches!(effect.only, Some(Only::Changed | Only::Uncommitted));
        if verb == Verb::Lists || !is_many && !is_stashed {
            return None;
        }
        let spares_path =
            is_stashed || revision.is_some() && !is_gone || !effect.endings.is_empty();
        let files = match (revision, effect.only, file.change) {
            (Some(revision), ..) => {
                Files::Differing { revisions: [HEAD.to_owned(), revision], deleted: None }
            }
            (_, Some(Only::Tracked), _) => Files::Tracked,
            (_, Some(Only::Uncommitted), _) => Files::Uncommitted,
            (_, Some(Only::Changed), _) | (.., Some(Change::Restore | Change::Reset)) => {
                Files::Changed
            }
            (.., Some(Change::Clean)) => Files::Untracked,
            _ => Files::Present,
        };
        let mut extent = Extent { files, spares_path, ..narrowed_by(&file.filters) };
        // A glob that gives an ending names the files itself.
        if !is_open || target.written.ends_with(HOLE) {
            extent.names.extend(effect.endings.iter().map(|ending| format!("*.{ending}")));
        }
        extent.excludes.extend(self.excludes(step, shell));
        // The shell's wildcards pass over hidden files.
        if word.glob.is_some() && !tg_base::paths::name(&word.text).starts_with('.') {
            let is_whole = file.recursive && verb != Verb::Reads && whole_directory(word).is_some();
            extent.excludes.extend(is_whole.then(|| format!("{}/.*", target.resolved(self.disk))));
            extent.excludes.extend((is_open && !file.recursive).then(|| ".*".to_owned()));
        }
        Some(extent)
    }

    /// The extent of a folder's copy at `place`.
    fn landing(
        &self,
        source: &Target,
        place: &Target,
        step: Step<'_>,
        shell: &Shell,
    ) -> Option<Extent> {
        let files = match source.entry(self.disk)? {
            Entry::Directory => Files::CopiesOf(source.local(self.disk)?.to_owned()),
            // An earlier command makes the folder, so any work that is here may be replaced.
            Entry::Missing if place.entry(self.disk) == Some(Entry::Directory) => Files::Changed,
            _ => return None,
        };
        Some(Extent { files, excludes: self.excludes(step, shell), ..Extent::default() })
    }

    fn excludes(&self, step: Step<'_>, shell: &Shell) -> Vec<String> {
        let listed = step.effect.ignore_file.and_then(|name| {
            let file = shell.target(&step.command.cwd, name);
            self.disk.text(file.local(self.disk)?, MAX_MANIFEST_BYTES)
        });
        let lines = listed.iter().flat_map(|text| text.lines()).map(str::trim);
        let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
        let given = globs_in(&step.texts(&step.effect.excludes));
        lines.map(str::to_owned).chain(given).take(MAX_GLOBS).collect()
    }

    /// The commit that the effect takes files from, unless that is the current one. An operand is a
    /// path instead if it follows `--` or names a file.
    pub(super) fn revision(&self, step: Step<'_>, shell: &Shell) -> Option<String> {
        let command = step.command;
        let word = step.texts(&step.effect.revision).pop()?;
        let first = command.args.get(command.leading);
        let is_operand = command.option_values().all(|value| value.text != word);
        let is_path = is_operand
            && match command.dashes {
                Some(dashes) => first.is_some_and(|first| *first > dashes),
                None => shell.target(&command.cwd, &word).entry(self.disk) != Some(Entry::Missing),
            };
        (!is_path && word != HEAD && word != "@").then_some(word)
    }

    /// Applies the changes of commits to the working tree, or takes them back.
    pub(super) fn apply_commits(&mut self, step: Step<'_>, shell: &Shell) {
        let Some(repo) = self.disk.repo(&step.command.cwd) else { return };
        for Text { text, .. } in self.subjects(step, shell) {
            // A bare number is a stash's.
            let is_number = text.len() < 4 && text.parse::<u16>().is_ok();
            let commit = if is_number { format!("stash@{{{text}}}") } else { text };
            let mut revisions = match commit.split_once("..") {
                Some((from, to)) => {
                    [from, to].map(|end| if end.is_empty() { HEAD } else { end }.to_owned())
                }
                None => [format!("{commit}^"), commit],
            };
            if self.holds(&step.effect.reverse, step.command, step.policy) {
                revisions.reverse();
            }
            for (on, change) in [(On::Write, Change::Edit), (On::Delete, Change::Remove)] {
                if !self.spend_on(step.command, shell, 0) {
                    return;
                }
                let deleted = Some(on == On::Delete);
                let files = Files::Differing { revisions: revisions.clone(), deleted };
                let file = FileAction {
                    change: Some(change),
                    extent: Some(Extent { files, spares_path: true, ..Extent::default() }),
                    ..FileAction::on(shell.target("/", repo.root()))
                };
                self.emit_file(on, Some(step.command), Output::File, file);
            }
        }
    }
}

/// The files of a search with these `filters`, each a glob, a glob to leave out, or a type's ending.
pub fn narrowed_by(filters: &[String]) -> Extent {
    let mut extent = Extent::default();
    for filter in filters {
        match filter.strip_prefix('!').or_else(|| filter.strip_prefix(":!")) {
            Some(glob) => extent.excludes.push(glob.to_owned()),
            None => extent.names.extend([filter.clone(), format!("*.{filter}")]),
        }
    }
    extent
}

/// Each single glob in lists such as `*.md,.env` or `{*.md,.env}`.
pub fn globs_in(lists: &[String]) -> Vec<String> {
    let pieces = lists.iter().flat_map(|list| {
        let mut depth = 0_usize;
        list.split(move |character: char| {
            depth =
                (depth + usize::from(character == '{')).saturating_sub((character == '}').into());
            character.is_whitespace() || character == ',' && depth == 0
        })
    });
    let words = pieces.filter(|piece| !piece.is_empty()).flat_map(|piece| {
        let word = vec![Part::Bare(piece.to_owned())];
        tg_shell::braces::expand(&word, MAX_GLOBS).unwrap_or_else(|| vec![word])
    });
    let text_of = |part| match part {
        Part::Bare(text) | Part::Quoted(text) => text,
        _ => String::new(),
    };
    words.take(super::MAX_ACTIONS).map(|word| word.into_iter().map(text_of).collect()).collect()
}
