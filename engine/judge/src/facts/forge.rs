//! The facts of a request to a forge's API: which repository it is about, and what it asks for.

use tg_policy::Fact;

use super::{Subject, Value};
use crate::action::Detail;
use crate::host::repository_of;
use crate::text::HOLE;

/// How `gh` itself writes the current repository.
const OWN_REPOSITORY: &str = "{owner}/{repo}";

impl<'s> Subject<'s> {
    pub(super) fn forge_fact(&self, fact: Fact) -> Option<Value<'s>> {
        Some(match fact {
            Fact::Endpoint => Value::one(self.endpoint()?),
            Fact::Mutations => {
                let command = self.command?;
                let values = command.option_values().map(|value| value.text.as_str());
                Value::many(values.chain(command.input.as_deref()).flat_map(mutations))
            }
            Fact::McpOwnRepository => {
                let given = Vec::from_iter(self.command?.option_values().map(|it| &it.text));
                let has = |name: &str| given.iter().any(|it| it.eq_ignore_ascii_case(name));
                let is_named = |path: &String| has(path) || path.split('/').all(has);
                Value::Bool(self.own_repositories().iter().any(is_named))
            }
            _ => return None,
        })
    }

    fn endpoint(&self) -> Option<String> {
        let address = match &self.action?.detail {
            Detail::Fetch { url, .. } => url,
            _ => &self.command?.operands().next()?.text,
        };
        let address = address.split(['?', '#']).next()?.to_lowercase().replace("%2f", "/");
        let path = address.split_once("://").map_or(Some(address.as_str()), |(_, rest)| {
            rest.split_once('/').map(|(_, path)| path)
        })?;
        // A client folds `..` away, and the request then goes somewhere else.
        let path = tg_base::paths::join("/", path) + "/";
        let named = |path: String, own: &String| {
            path.replacen(&format!("/{own}/"), &format!("/{OWN_REPOSITORY}/"), 1)
        };
        let path = self.own_repositories().iter().fold(path, named);
        Some(path.trim_matches('/').replace(HOLE, "*"))
    }

    /// The path of each remote on its host, such as `acme/app`.
    fn own_repositories(&self) -> Vec<String> {
        let repos = [self.disk.repo(self.disk.project()), self.repo()];
        let urls = repos.iter().flatten().flat_map(|repo| repo.remote_urls());
        urls.filter_map(|url| Some(repository_of(&url)?.1.to_lowercase())).collect()
    }
}

/// The names that take arguments at the top of a GraphQL operation, if `text` holds a mutation.
fn mutations(text: &str) -> Vec<String> {
    let Some((_, document)) = text.split_once("mutation") else { return Vec::new() };
    let (mut names, mut name, mut has_ended) = (Vec::new(), String::new(), false);
    let (mut braces, mut brackets) = (0_i32, 0_i32);
    let mut characters = document.chars();
    while let Some(character) = characters.next() {
        match character {
            '"' => {
                while let Some(inside) = characters.next().filter(|inside| *inside != '"') {
                    if inside == '\\' {
                        characters.next();
                    }
                }
            }
            '#' => _ = characters.find(|next| *next == '\n'),
            '{' => braces += 1,
            '}' => braces -= 1,
            '(' => {
                names.extend((braces == 1 && brackets == 0).then(|| name.clone()));
                brackets += 1;
            }
            ')' => brackets -= 1,
            _ => {}
        }
        let is_in_name = character.is_alphanumeric() || character == '_';
        if is_in_name && has_ended {
            name.clear();
        }
        name.extend(is_in_name.then_some(character));
        has_ended = !is_in_name;
    }
    names
}

#[cfg(test)]
mod tests {
    use super::mutations;

    #[test]
    fn only_what_an_operation_itself_calls_is_a_mutation() {
        let text = r#"query=mutation Two($id: ID!) { a: reply(input: {body: "no(\" }"}) { list(first: 1) }
            erase # why
            (input: {id: $id}) { id } }"#;
        assert_eq!(mutations(text), ["reply", "erase"]);
        assert!(mutations("query { viewer(a: 1) { id } }").is_empty());
    }
}
