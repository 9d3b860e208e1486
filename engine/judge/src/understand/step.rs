//! One effect of one command, and the words that it selects.

use std::rc::Rc;

use tg_policy::Policy;
use tg_policy::compiled::{ProgramEffect, Selector};

use crate::action::Command;
use crate::text::Text;

#[derive(Clone, Copy)]
pub struct Step<'s> {
    pub effect: &'s ProgramEffect<'s>,
    pub command: &'s Rc<Command>,
    pub input: Option<&'s Text>,
    pub policy: &'s Policy,
}

impl Step<'_> {
    pub fn select(&self, selectors: &[Selector<'_>]) -> Vec<Text> {
        selectors.iter().flat_map(|selector| self.selected(selector)).collect()
    }

    fn selected(&self, selector: &Selector<'_>) -> Vec<Text> {
        let (command, operands) = (self.command, self.command.operands());
        let count = command.args.len() - command.leading;
        match *selector {
            Selector::Operands(skip, less) => operands
                .take(count.saturating_sub(less.into()))
                .skip(skip.into())
                .cloned()
                .collect(),
            Selector::Nth(index) => operands.skip(index.into()).take(1).cloned().collect(),
            Selector::Last => operands.last().into_iter().cloned().collect(),
            Selector::AfterDashes => {
                let is_before = |at: &&usize| command.dashes.is_none_or(|dashes| **at < dashes);
                let before = command.args.iter().skip(command.leading).take_while(is_before);
                operands.skip(before.count()).cloned().collect()
            }
            Selector::Input => self.input.into_iter().cloned().collect(),
            Selector::Assignments => {
                let exported =
                    command.environment.iter().filter(|it| !command.assigns.contains(it));
                exported.chain(&command.assigns).map(Text::new).collect()
            }
            Selector::Option(name) => {
                command.options_named(name).flat_map(|flag| flag.values.clone()).collect()
            }
        }
    }

    pub fn texts(&self, selectors: &[Selector<'_>]) -> Vec<String> {
        self.select(selectors).into_iter().map(|word| word.text).collect()
    }

    /// The word, if the effect's filters let it through, cut as they say.
    pub fn refine(&self, word: Text) -> Option<Text> {
        let ProgramEffect { like, unlike, after, before, .. } = *self.effect;
        let matches = |patterns| self.policy.patterns(patterns).match_text(&word.text);
        if !like.is_none_or(matches) || unlike.is_some_and(matches) {
            return None;
        }
        let text = after
            .map_or(Some(word.text.as_str()), |marker| Some(word.text.split_once(marker)?.1))?;
        let text = before.and_then(|marker| text.split_once(marker)).map_or(text, |(text, _)| text);
        Some(if text.len() == word.text.len() { word } else { word.with(text) })
    }
}
