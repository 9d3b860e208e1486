//! Where a command's input comes from and its output goes.

use std::rc::Rc;

use tg_policy::{Change, On, Output};
use tg_shell::ast::{Redirect, RedirectKind};

use super::{Shell, Walker};
use crate::action::{Action, Command, Detail, FileAction, Target};
use crate::text::Text;

/// Output that is sent to these still reaches the agent.
const SHOWN: [&str; 5] = ["/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/1", "/dev/fd/2"];

impl Walker<'_> {
    pub(super) fn redirect_word(&mut self, redirect: &Redirect, shell: &mut Shell) -> Text {
        match redirect.kind {
            RedirectKind::Text => self.joined(&redirect.target, shell),
            _ => Text::join(&self.words(std::slice::from_ref(&redirect.target), shell), " "),
        }
    }

    pub(super) fn redirect_input(
        &mut self,
        redirects: &[(&Redirect, Text)],
        shell: &Shell,
        source: &str,
    ) -> Option<Text> {
        let mut input = None;
        for (redirect, word) in redirects {
            match redirect.kind {
                RedirectKind::Text => input = Some(word.clone()),
                RedirectKind::Read => {
                    let command = Rc::new(shell.command(source));
                    for target in self.targets(word, &shell.cwd, shell) {
                        let target = self.through_links(target, false);
                        input = Some(self.content_of(&target));
                        let file = FileAction { can_range: true, ..FileAction::on(target) };
                        self.emit_file(On::Read, Some(&command), Output::Shown, file);
                    }
                }
                _ => {}
            }
        }
        input
    }

    pub(super) fn redirect_output(
        &mut self,
        redirects: &[(&Redirect, Text)],
        mut output: Text,
        ran: &Rc<Command>,
        shell: &Shell,
        upstream: usize,
    ) -> Text {
        for (redirect, word) in redirects {
            let change = match redirect.kind {
                _ if SHOWN.contains(&word.text.as_str()) => continue,
                RedirectKind::Replace => Some(Change::Replace),
                RedirectKind::Append => Some(Change::Append),
                _ => continue,
            };
            let is_discarded = word.text == "/dev/null";
            let content = if redirect.descriptor == 1 {
                self.route(upstream, if is_discarded { Output::Discarded } else { Output::File });
                std::mem::take(&mut output)
            } else {
                Text::unknown()
            };
            let targets = self.targets(word, &shell.cwd, shell);
            for target in targets.into_iter().filter(|_| !is_discarded) {
                let target = self.through_links(target, false);
                let is_seen = self.has_read(&target, upstream);
                self.write(ran, FileAction { change, ..FileAction::on(target) }, &content);
                if let Some(Action { detail: Detail::File(file), .. }) = self.actions.last_mut() {
                    file.is_seen = is_seen;
                }
            }
        }
        output
    }

    /// Whether `target` is read before the pipeline that starts at `upstream` opens it for writing,
    /// which empties it. A substitution in the pipeline's words does come before.
    fn has_read(&self, target: &Target, upstream: usize) -> bool {
        self.actions.iter().enumerate().any(|(index, action)| {
            action.on == On::Read
                && (index < upstream || action.output == Output::Captured)
                && action.file().is_some_and(|file| file.target.written == target.written)
        })
    }
}
