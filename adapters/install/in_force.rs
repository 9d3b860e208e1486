//! The policy in force in the working directory, in outline.

use std::collections::BTreeMap;

use serde::Serialize;
use tg_base::paths;
use tg_policy::compile::compile;
use tg_policy::compiled::LayerInfo;
use tg_policy::merge::Merged;
use tg_policy::{Library, Mode, OnError, Policy};

use super::Setup;
use super::health::Ailment;
use crate::builtin::BUILTIN;
use crate::render::page::figures::counted;

#[derive(Serialize)]
pub struct InForce {
    /// The top-level mode, as the last layer that sets it has it.
    pub mode: Mode,
    /// Where that is written, unless it is the default.
    pub mode_origin: Option<String>,
    pub on_error: OnError,
    /// How many rules are in each mode.
    pub rules: BTreeMap<Mode, usize>,
    pub layers: Vec<LayerInfo>,
    /// The rules whose loosening waits for `tg policy trust`.
    pub waiting: Vec<String>,
    #[serde(skip)]
    pub ailments: Vec<Ailment>,
}

/// Reads the policy afresh, and leaves the cache alone.
pub fn read(setup: &Setup) -> InForce {
    let library = Library::new(BUILTIN, setup.machine.clone());
    let real = std::fs::canonicalize(&setup.cwd).map(|it| paths::portable(&it.to_string_lossy()));
    let stack = library.stack(&library.project_homes(real.as_deref().unwrap_or(&setup.cwd)));
    let policy = Policy::new(compile(&stack, &BUILTIN.policy()).image);
    let (root, overview) = (policy.root(), policy.overview());

    let mut ailments = Vec::new();
    for problem in root.warnings.iter().chain(&root.unavailable) {
        let cure = "Mend it. Until then that file can only tighten.";
        ailments.push(Ailment::problem("broken-policy", "policy", problem, cure));
    }
    if !overview.waiting.is_empty() {
        let changes = counted(overview.waiting.len(), "change");
        let message =
            format!("This project's policy cannot loosen safety rules yet ({changes} waiting).");
        let cure = "Read it, then run `tg policy trust`.";
        ailments.push(Ailment::problem("untrusted-policy", "policy", message, cure).into_notice());
    }
    let set = Merged::new(&stack, &stack.order()).mode;
    let mode = set.as_ref().map_or(Mode::Block, |set| set.value);
    let mode_origin = set.map(|set| stack.locate(&set.origin));
    let mut rules = BTreeMap::new();
    overview.rules.iter().for_each(|rule| *rules.entry(rule.mode).or_default() += 1);
    let refusing =
        overview.rules.iter().filter(|it| it.mode <= Mode::Warn && it.decision.refuses());
    let refusing = refusing.count();
    // A mode that waits for trust has not turned the safety rules off.
    if refusing == 0 || (mode > Mode::Warn && overview.waiting.is_empty()) {
        let all = overview.rules.len();
        let message = format!("The mode is `{mode}`, and {refusing} of {all} rules refuse or ask.");
        let cure = "Set `mode = \"block\"`. `tg policy show` says where each setting comes from.";
        let ailment = Ailment::problem("not-enforced", "policy", message, cure);
        ailments.push(Ailment { file: mode_origin.clone(), ..ailment });
    }
    let (layers, waiting) = (overview.layers, overview.waiting);
    InForce { mode, mode_origin, on_error: root.on_error, rules, layers, waiting, ailments }
}
