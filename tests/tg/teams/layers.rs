//! The order of layers, and what a broken one does.

use super::{assert_has, denies, policy, shell_in, told};
use crate::sandbox::Sandbox;

/// A rule that denies `alpha` and gives the limit `layer` as its reason.
const SHOWS_LAYER: &str = "limits.layer = 1\n[rules.shown]\non = 'run'\nwhen.program = 'alpha'\n\
    decision = 'deny'\nreason = 'Layer {layer}.'\ninstead = 'Ask.'\n";

#[test]
fn each_layer_overrides_those_before_it() {
    let sandbox = Sandbox::new();
    let [managed, named] =
        ["~/managed.toml", "~/named.toml"].map(|it| sandbox.path(it).display().to_string());
    sandbox.write("~/managed.toml", SHOWS_LAYER).write("~/named.toml", "").write("api/v2/file", "");
    let mut variables = vec![("TG_MANAGED_POLICY", managed.as_str()), ("TG_POLICY", &named)];
    let files = [
        "~/.token-guard/policy.toml",
        "~/.config/token-guard/policy.toml",
        ".token-guard/policy.toml",
        ".token-guard/policy.local.toml",
        "api/.token-guard/policy.toml",
        "api/v2/.token-guard/policy.toml",
        "~/named.toml",
    ];
    for (file, layer) in files.into_iter().zip(2..) {
        sandbox.write(file, format!("limits.layer = {layer}"));
        assert_has(
            &shell_in(&sandbox, "api/v2", &variables, "alpha").reason(),
            &format!("Layer {layer}."),
        );
    }
    variables.push(("TG_LIMITS__LAYER", "20"));
    assert_has(&shell_in(&sandbox, "api/v2", &variables, "alpha").reason(), "Layer 20.");
    variables.push(("TG_RULES__SHOWN__MODE", "warn"));
    assert_eq!(shell_in(&sandbox, "api/v2", &variables, "alpha").verdict(), "ask shown");
}

#[test]
fn a_part_of_a_monorepo_has_its_own_rules_and_root_sheds_all_but_locks() {
    let sandbox = Sandbox::new();
    sandbox.policy(&(denies("alpha", "") + &denies("beta", "locked = true")));
    sandbox.write("api/.token-guard/policy.toml", format!("root = true\n{}", denies("gamma", "")));
    let decisions = |directory| {
        ["alpha", "beta", "gamma"].map(|it| shell_in(&sandbox, directory, &[], it).decision())
    };
    assert_eq!(decisions(""), ["deny", "deny", "pass"]);
    policy(&sandbox, &["trust"], 0);
    assert_eq!(decisions("api"), ["deny", "deny", "deny"], "`root` loosens, so it needs trust");
    policy(&sandbox, &["trust", "api"], 0);
    assert_eq!(decisions("api"), ["pass", "deny", "deny"]);
    assert_eq!(sandbox.shell("cd api && gamma").verdict(), "deny no-gamma");
}

#[test]
fn a_broken_file_keeps_its_sound_rules_loosens_nothing_and_is_told_once_a_session() {
    for mistake in ["[rules.bad\n", "[rules.bad]\nwehn = 1\n", "[limits]\nsize = 'plenty'\n"] {
        let sandbox = Sandbox::new();
        sandbox.write("~/.token-guard/policy.toml", denies("alpha", ""));
        sandbox.user_policy(&format!(
            "[rules.no-alpha]\nmode = 'off'\n{mistake}{}",
            denies("beta", "")
        ));
        let first = sandbox.shell("echo");
        assert_eq!(first.decision(), "pass");
        assert_has(&told(&first), "token-guard/policy.toml:");
        let later = ["alpha", "beta"].map(|it| sandbox.shell(it));
        assert_eq!(
            later.map(|run| (run.decision(), told(&run))),
            [0, 1].map(|_| ("deny".into(), String::new()))
        );

        let mut payload = sandbox.payload("Bash", serde_json::json!({ "command": "echo" }));
        payload.as_object_mut().unwrap().insert("session_id".into(), "another".into());
        assert_eq!(told(&sandbox.hook("claude", &payload)), told(&first));
    }
}

#[test]
fn one_broken_file_does_not_silence_another() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.token-guard/policy.toml", format!("typo = 1\n{}", denies("alpha", "")));
    sandbox.user_policy("typo = 1\nmode = 'off'");
    assert_eq!(sandbox.shell("alpha").verdict(), "deny no-alpha");
}

#[test]
fn calls_ask_while_the_managed_policy_cannot_be_loaded_but_not_for_a_later_file_s_mistake() {
    let sandbox = Sandbox::new();
    let managed = sandbox.path("~/managed.toml").display().to_string();
    let echo =
        || shell_in(&sandbox, "", &[("TG_MANAGED_POLICY", &managed), ("TG_MODE", "off")], "echo");
    assert_has(&echo().reason(), "cannot be read");
    sandbox.write("~/managed.toml", "[rules");
    assert_eq!(echo().decision(), "ask");

    let rule = "rules.big = { on = 'read', when.file.bytes.over = '$size', decision = 'deny' }";
    sandbox
        .write("~/managed.toml", format!("limits.size = 10\n{rule}"))
        .policy("limits.size = 'plenty'");
    let run = echo();
    assert_eq!(run.decision(), "pass");
    assert!(!told(&run).contains("managed.toml"), "{run:?}");
}
