//! The policy in force in the working directory, in outline.

use std::collections::BTreeMap;

use serde::Serialize;
use tg_base::paths;
use tg_guard::{Event, Guard, Request, ShedLocks};
use tg_policy::compile::compile;
use tg_policy::compiled::LayerInfo;
use tg_policy::layers::Stack;
use tg_policy::merge::Merged;
use tg_policy::{Library, Mode, OnError, Policy};

use super::Setup;
use super::health::Ailment;
use crate::builtin::BUILTIN;
use crate::render::page::figures::counted;

#[derive(Serialize)]
pub struct InForce {
    /// The version that the log gives it.
    pub version: String,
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
    /// What the agent is told, if even the most ordinary calls are stopped.
    #[serde(skip)]
    pub stops_everything: Option<String>,
    #[serde(skip)]
    pub ailments: Vec<Ailment>,
}

fn stack_in(setup: &Setup, directory: &str) -> Stack {
    let library = Library::new(BUILTIN, setup.machine.clone());
    let real = std::fs::canonicalize(directory).map(|it| paths::portable(&it.to_string_lossy()));
    library.stack(&library.project_homes(real.as_deref().unwrap_or(directory)))
}

/// Whether the policy of `directory` has `on_error = "deny"`.
pub(super) fn denies_on_error(setup: &Setup, directory: &str) -> bool {
    let stack = stack_in(setup, directory);
    stack.layers.iter().any(|layer| layer.file.on_error.is_some())
        && Policy::new(compile(&stack, &BUILTIN.policy()).image).root().on_error == OnError::Deny
}

/// The refusal of a call that does nothing, if a listing and a read are stopped as well. A policy
/// that lets only listed commands run stops the first alone.
fn stops_everything(setup: &Setup, policy: Policy) -> Option<String> {
    let guard = Guard::with_policy(BUILTIN, setup.machine.clone(), policy);
    let refusal = |request| {
        let finding = guard.verdict(&Event::call(&setup.cwd, request).call).finding;
        finding.filter(|finding| finding.decision.refuses()).map(|finding| finding.message())
    };
    refusal(Request::List { path: None, glob: None })?;
    refusal(Request::Read { path: "a.txt".into(), glob: false, range: None, can_range: true })?;
    refusal(Request::bash("true"))
}

/// Reads the policy afresh, and leaves the cache alone.
pub fn read(setup: &Setup) -> InForce {
    let stack = stack_in(setup, &setup.cwd);
    let policy = Policy::new(compile(&stack, &BUILTIN.policy()).image);
    let (root, overview) = (policy.root(), policy.overview());

    let mut ailments = Vec::new();
    for problem in &root.warnings {
        let cure = "Mend it. Until then that file can only tighten.";
        ailments.push(Ailment::problem("broken-policy", "policy", problem, cure));
    }
    for problem in &root.unavailable {
        let cure = "Until then, every call is stopped for a question.";
        let message = format!("Part of the policy is not in force: {problem}.");
        ailments.push(Ailment::problem("broken-policy", "policy", message, cure));
    }
    for stale in root.provenance.stale() {
        let cure = "Have its owner run `tg policy update`, or deliver the file again.";
        let message = format!("The policy is stale: {stale}.");
        ailments.push(Ailment::problem("stale-policy", "policy", message, cure));
    }
    if let Some(shed) = ShedLocks::find(&policy, &setup.cwd, BUILTIN, setup.machine) {
        ailments.push(Ailment::problem("shed-locks", "policy", shed.to_string(), shed.cure()));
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
    let (on_error, is_whole) = (root.on_error, root.unavailable.is_empty());
    let version = root.provenance.version.clone();
    let stops_everything = stops_everything(setup, policy);
    if let Some(refusal) = stops_everything.as_ref().filter(|_| is_whole) {
        let message = format!("Even ordinary calls are stopped: {refusal}");
        let cure = "Narrow that rule. `tg policy explain --shell true` shows where it is written.";
        ailments.push(Ailment::problem("stops-everything", "policy", message, cure));
    }
    InForce {
        version,
        mode,
        mode_origin,
        on_error,
        rules,
        layers,
        waiting,
        stops_everything,
        ailments,
    }
}
