//! Effects on files: reading, listing, searching, writing and deleting.

use std::rc::Rc;

use tg_base::paths;
use tg_policy::written::Verb;
use tg_policy::{Change, Language, On, Output};

use super::extents::globs_in;
use super::invoke::Progress;
use super::step::Step;
use super::{Shell, Walker, globs, ranges};
use crate::action::{Action, Command, FileAction, Target};
use crate::call::Range;
use crate::disk::Entry;
use crate::text::{HOLE, Source, Text};

/// A call that moves more files than this is not followed to where they end up.
const MAX_MOVES: usize = 256;
const NO_FILES: [&str; 6] = ["", "-", "/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"];

impl Walker<'_> {
    pub(super) fn act_on_files(
        &mut self,
        verb: Verb,
        step: Step<'_>,
        shell: &Shell,
        progress: &mut Progress,
    ) {
        let Step { effect, command, input, policy } = step;
        if !effect.revision.is_empty() && self.revision(step, shell).is_none() {
            return;
        }
        let holds = |condition| self.holds(condition, command, policy);
        let output = if holds(&effect.summary) { Some(Output::Summary) } else { effect.output };
        let output = output.unwrap_or(Output::Shown);
        let template = FileAction {
            recursive: holds(&effect.recursive),
            capped: holds(&effect.capped),
            skips_ignored: holds(&effect.skips_ignored),
            change: match verb {
                Verb::Writes => effect.change.or(Some(Change::Replace)),
                Verb::Deletes => effect.change.or(Some(Change::Remove)),
                _ => None,
            },
            range: ranges::of(step),
            can_range: true,
            patterns: step.texts(&effect.pattern),
            filters: globs_in(&step.texts(&effect.filters)),
            ..FileAction::default()
        };
        // With no file named, a search reads its input rather than the directory.
        if verb == Verb::Searches && input.is_some() && step.select(&effect.from).is_empty() {
            return;
        }
        let mut files = Vec::new();
        for word in self.subjects(step, shell).iter().flat_map(|word| lines(word, step)) {
            if !NO_FILES.contains(&word.text.as_str()) {
                for target in self.effect_targets(verb, &word, &template, step, shell) {
                    let mut file = FileAction { target, ..template.clone() };
                    file.extent = self.extent(verb, &file, &word, step, shell);
                    files.push(file);
                }
            }
            if files.len() > super::MAX_ACTIONS {
                break;
            }
        }
        let mut content = Text::join(&step.select(&effect.content), " ");
        if effect.content.is_empty() {
            content = Text { downloaded: progress.downloaded, ..Text::unknown() };
            // A copy's content is filed where it lands.
            content.add_sources(
                progress.sources.iter().filter(|_| effect.sources.is_empty()).cloned(),
            );
        }
        if let ([only], Verb::Reads, Output::Shown, None) =
            (files.as_slice(), verb, output, template.range)
        {
            progress.printed = Some(self.content_of(&only.target));
        }
        for file in files {
            if !self.spend_on(command, shell, content.text.len()) {
                return;
            }
            if verb == Verb::Reads && output != Output::Summary {
                let path = file.target.local(self.disk).map(str::to_owned);
                progress.sources.extend(path.map(Source::File));
            }
            match verb {
                Verb::Writes => self.write(command, file, &content),
                Verb::Deletes => self.delete(command, file),
                Verb::Searches => self.search(Some(command), file, output),
                Verb::Lists => self.emit_file(On::List, Some(command), output, file),
                _ => self.emit_file(On::Read, Some(command), output, file),
            }
        }
    }

    fn effect_targets(
        &mut self,
        verb: Verb,
        word: &Text,
        template: &FileAction,
        step: Step<'_>,
        shell: &Shell,
    ) -> Vec<Target> {
        let cwd = &step.command.cwd;
        if matches!(template.change, Some(Change::Restore | Change::Reset | Change::Clean))
            || step.effect.only.is_some()
            || !step.effect.revision.is_empty()
        {
            let keeps_link = verb == Verb::Deletes;
            return vec![Target { keeps_link, ..self.pathspec(word, cwd, shell) }];
        }
        // A formatter expands a quoted glob itself.
        if !step.effect.endings.is_empty() && word.glob.is_none() && word.text.contains('*') {
            let globs = globs_in(std::slice::from_ref(&word.text)).into_iter();
            return globs.map(|glob| self.pathspec(&word.with(glob), cwd, shell)).collect();
        }
        let descends = template.recursive && verb != Verb::Reads;
        let whole = whole_directory(word).filter(|_| descends);
        let takes_path = verb == Verb::Deletes
            || matches!(template.change, Some(Change::Move | Change::Create))
            || !step.effect.sources.is_empty();
        let keeps_last = takes_path && whole.is_none() && !word.text.ends_with('/');
        let named = self.targets(whole.as_ref().unwrap_or(word), cwd, shell).into_iter();
        let mut targets: Vec<_> = named.map(|path| self.through_links(path, keeps_last)).collect();
        if verb != Verb::Lists
            && let Some(names) = &step.effect.names
        {
            let names = step.texts(names);
            targets = targets.iter().flat_map(|directory| found_below(directory, &names)).collect();
        }
        if verb == Verb::Writes && !step.effect.sources.is_empty() {
            let places =
                targets.iter().map(|target| self.landing_places(target, word, step, shell));
            targets = places.flatten().collect();
        }
        if verb == Verb::Deletes || template.change == Some(Change::Move) {
            targets.iter_mut().for_each(|target| target.keeps_link = true);
        }
        targets
    }

    /// Where a copy's or a move's sources end up.
    pub(super) fn landing_places(
        &mut self,
        destination: &Target,
        word: &Text,
        step: Step<'_>,
        shell: &Shell,
    ) -> Vec<Target> {
        let sources: Vec<_> = step
            .select(&step.effect.sources)
            .iter()
            .flat_map(|source| self.targets(source, &step.command.cwd, shell))
            .collect();
        let is_directory = sources.len() > 1
            || word.text.ends_with('/')
            || destination.entry(self.disk) == Some(Entry::Directory)
            || self.has_created(destination);
        let merges = self.holds(&step.effect.merges, step.command, step.policy);
        let places = sources.into_iter().filter_map(|source| {
            let name = paths::name(&source.written);
            let merges = source.spelt.ends_with("/.")
                || merges && !matches!(source.entry(self.disk), Some(Entry::File(_)));
            let place = if is_directory && !merges {
                below(destination, name)
            } else {
                destination.clone()
            };
            // A move that changes only the letter case replaces nothing, where case is ignored.
            if step.effect.moves && paths::below(&place.written, &source.written) == Some("") {
                return None;
            }
            self.written.insert(place.written.clone(), self.content_of(&source));
            if step.effect.moves && self.moved.len() < MAX_MOVES {
                self.moved.push((place.written.clone(), source.clone()));
            }
            Some(Target { source: Some(Rc::new(source)), ..place })
        });
        places.collect()
    }

    /// Whether an earlier command makes `folder`, or something inside it.
    fn has_created(&self, folder: &Target) -> bool {
        self.actions.iter().filter_map(Action::file).any(|FileAction { change, target, .. }| {
            *change == Some(Change::Create)
                && target.source.is_none()
                && paths::below(&target.written, &folder.written).is_some()
        })
    }

    /// A path as git reads it: `:/` is the top, and wildcards match at any depth.
    pub(super) fn pathspec(&self, word: &Text, cwd: &str, shell: &Shell) -> Target {
        let top = word.text.strip_prefix(":/").and_then(|rest| Some((self.disk.repo(cwd)?, rest)));
        let (directory, path) =
            top.as_ref().map_or((cwd, word.text.as_str()), |(repo, rest)| (repo.root(), rest));
        if path.contains('*') && !paths::is_absolute(path) {
            return shell.target(directory, &format!("./{}", globs::open(path)));
        }
        shell.target(directory, path)
    }

    pub(super) fn write(&mut self, command: &Rc<Command>, mut file: FileAction, content: &Text) {
        let mut incoming = content.clone();
        if matches!(file.change, Some(Change::Replace | Change::Append)) {
            let known = self.written.entry(file.target.written.clone()).or_default();
            // A copy has already filed its source's content here.
            if content.downloaded
                || !content.sources.is_empty()
                || !crate::text::is_blank_hole(&content.text)
                || known.text.is_empty()
            {
                *known = if file.change == Some(Change::Append) && !known.text.is_empty() {
                    Text::join(&[std::mem::take(known), content.clone()], "")
                } else {
                    content.clone()
                };
            } else {
                incoming = known.clone();
            }
        }
        // `format a.js > new && mv new a.js` keeps what the file held, whatever `format` is.
        let name = paths::name(&file.target.written);
        let is_named =
            |source: &Source| matches!(source, Source::Text(text) if text.contains(name));
        file.is_seen = file.target.source.is_some() && incoming.sources.iter().any(is_named);
        if !incoming.is_known() {
            incoming.add_sources(command.sources());
        } else if let [old] = file.patterns.as_slice() {
            file.replacements.push((old.clone(), incoming.text.clone()));
        }
        let mut reads = self.actions.iter().filter(|it| it.on == On::Read).filter_map(Action::file);
        file.is_after_read = reads.any(|read| read.target.written == file.target.written);
        file.is_seen |= file.is_after_read;
        (file.content, file.incoming) = (Some(content.text.clone()), Some(incoming));
        // What the call has moved there earlier is replaced in its turn.
        let is_other = |source: &Target| {
            file.target.source.as_ref().is_none_or(|own| own.written != source.written)
        };
        let lost = self.moved.iter().find(|(place, source)| {
            file.change == Some(Change::Replace)
                && *place == file.target.written
                && is_other(source)
        });
        let lost =
            lost.filter(|_| file.target.entry(self.disk) == Some(Entry::Missing) && !file.is_seen);
        if let Some(target) = lost.map(|(_, source)| source.clone()) {
            let lost = FileAction { target, extent: None, ..file.clone() };
            self.emit_file(On::Write, Some(command), Output::File, lost);
        }
        self.emit_file(On::Write, Some(command), Output::File, file);
    }

    fn delete(&mut self, command: &Rc<Command>, file: FileAction) {
        self.forget_links(&file.target);
        let mut targets = vec![file.target.clone()];
        let is_inside = |place: &str| paths::below(place, &file.target.written).is_some();
        let moved = self.moved.iter().filter(|(place, _)| is_inside(place));
        targets.extend(moved.map(|(_, source)| source.clone()));
        for target in targets {
            let file = FileAction { target, ..file.clone() };
            self.emit_file(On::Delete, Some(command), Output::Discarded, file);
        }
    }

    /// A search of one file is also a read of part of it, so that one rule covers every route to a file.
    pub(super) fn search(
        &mut self,
        command: Option<&Rc<Command>>,
        file: FileAction,
        output: Output,
    ) {
        let target = file.target.clone();
        self.emit_file(On::Search, command, output, file);
        if target.entry(self.disk) != Some(Entry::Directory) {
            let read =
                FileAction { range: Some(Range::Other), can_range: true, ..FileAction::on(target) };
            self.emit_file(On::Read, command, output.max(Output::Cut), read);
        }
    }

    /// What is in a file: what the call put there, or else a promise to read it if that matters.
    pub(super) fn content_of(&self, target: &Target) -> Text {
        let stored = || {
            let file = target.local(self.disk).map(str::to_owned);
            Text {
                sources: Vec::from_iter(file.clone().map(Source::File)),
                file,
                ..Text::unknown()
            }
        };
        self.written.get(&target.written).cloned().unwrap_or_else(stored)
    }
}

/// `dir/*` is all of the directory, for whatever descends into it.
pub fn whole_directory(word: &Text) -> Option<Text> {
    let glob = word.text.trim_end_matches('/');
    let directory = glob.trim_end_matches(".*").trim_end_matches('*');
    let is_whole = (directory.is_empty() || directory.ends_with(['/', '\\']))
        && glob.ends_with('*')
        && !(word.text.ends_with("/.*") || word.text == ".*")
        && !directory.contains(['*', '?', '[']);
    (is_whole && word.glob.is_some()).then(|| word.with(format!("{directory}.")))
}

/// The paths in a word. PowerShell pipes files from one cmdlet to the next, one to a line.
fn lines(word: &Text, step: Step<'_>) -> Vec<Text> {
    let is_list = word.text.contains('\n')
        && (step.input == Some(word) || step.command.context.language == Language::PowerShell);
    if is_list {
        word.text.lines().map(|line| word.with(line)).collect()
    } else {
        vec![word.clone()]
    }
}

fn below(directory: &Target, path: &str) -> Target {
    let target = Target::new(&directory.written, &format!("./{path}"));
    Target { remote: directory.remote, bulk: directory.bulk, ..target }
}

/// The files that a walk of `directory` finds, as far as their names say.
pub fn found_below(directory: &Target, names: &[String]) -> Vec<Target> {
    let named =
        names.iter().map(|name| format!("{HOLE}/{}", globs::open(name.trim_start_matches("./"))));
    let paths: Vec<_> = if names.is_empty() { vec![HOLE.to_string()] } else { named.collect() };
    paths.iter().map(|path| Target { bulk: true, ..below(directory, path) }).collect()
}
