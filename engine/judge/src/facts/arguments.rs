//! The facts that pick one argument of a call by its name.

use tg_policy::Fact;

use super::{Subject, Value};
use crate::action::{Command, Flag};
use crate::call::Request;
use crate::data::select;

impl<'s> Subject<'s> {
    pub(super) fn argument_fact(&self, fact: Fact) -> Option<Value<'s>> {
        match fact.family() {
            Fact::McpArguments => {
                let (server, tool) = self.command?.context.mcp.as_ref()?;
                let path = Vec::from_iter(fact.key().split('.'));
                let given = self.call.requests.iter().filter_map(|request| match request {
                    Request::Mcp { server: own, tool: called, arguments } => {
                        Some(arguments).filter(|_| (own, called) == (server, tool))
                    }
                    _ => None,
                });
                Some(Value::many(given.flat_map(|arguments| select(arguments, &path))))
            }
            Fact::Option => Some(Value::many(option_values(self.command?, fact.key()))),
            _ => None,
        }
    }
}

/// The values of the option `name`, which may lack its dashes. Where no description says that it
/// takes a value, that is the word after it.
pub(super) fn option_values<'c>(command: &'c Command, name: &str) -> Vec<&'c str> {
    let is_named = |spelling: &String| spelling == name || spelling.trim_start_matches('-') == name;
    let values = |flag: &'c Flag| match flag.values.as_slice() {
        [] => {
            let written = command.words.iter().enumerate();
            let written = written.filter(|(_, word)| flag.spellings.first() == Some(&word.text));
            let next = written.map(|(position, _)| position + 1);
            next.filter(|it| command.args.contains(it))
                .filter_map(|it| command.words.get(it))
                .collect()
        }
        values => Vec::from_iter(values),
    };
    let mut flags =
        Vec::from_iter(command.options.iter().filter(|it| it.spellings.iter().any(is_named)));
    // One pass over the words finds every repeat of such an option.
    flags.dedup_by(|one, other| one.values.is_empty() && other.values.is_empty());
    flags.into_iter().flat_map(values).map(|word| word.text.as_str()).collect()
}
