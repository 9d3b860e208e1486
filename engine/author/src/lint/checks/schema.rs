//! The JSON Schema as a second net, so that lint accepts nothing that an editor would underline.

use std::collections::HashSet;
use std::sync::LazyLock;

use jsonschema::Validator;
use serde_json::Value;
use tg_policy::problem::{Code, Origin};
use tg_policy::written;

use super::Found;

static VALIDATOR: LazyLock<Option<Validator>> =
    LazyLock::new(|| jsonschema::validator_for(&written::schema()).ok());

pub(super) fn check(found: &mut Found<'_>) {
    let (subject, Some(validator)) = (found.subject, &*VALIDATOR) else { return };
    for (index, layer) in super::files::in_focus(subject) {
        let problems = subject.problems().iter().filter(|problem| problem.origin.layer == index);
        let keys: HashSet<_> = problems.map(|problem| problem.origin.key.as_str()).collect();
        if keys.contains("") {
            continue;
        }
        // The loader's words are better, so an entry that it has spoken of is left out.
        let prefixes =
            keys.iter().flat_map(|key| key.match_indices('.').map(|(at, _)| key.get(..at)));
        let reported: HashSet<_> = prefixes.flatten().chain(keys.iter().copied()).collect();
        let mut table = layer.written();
        table.retain(|key, value| match value {
            _ if keys.contains(key.as_str()) => false,
            Value::Object(entries) => {
                entries.retain(|name, _| !reported.contains(format!("{key}.{name}").as_str()));
                true
            }
            _ => !reported.contains(key.as_str()),
        });
        for error in validator.iter_errors(&Value::Object(table)) {
            let segments = error.instance_path().as_str().split('/').skip(1);
            let keys = segments.map(|key| key.replace("~1", "/").replace("~0", "~"));
            let origin = keys.fold(Origin::top(index), |origin, key| origin.child(key));
            let message = format!("the schema does not allow this: {}", error.masked_with("it"));
            let help = "`tg policy schema` prints what is allowed";
            found.error(origin.problem(Code::Schema, message, help));
        }
    }
}
