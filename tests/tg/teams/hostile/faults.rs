//! What is refused by name, what still works, and files as people save them.

use serde_json::json;

use super::{SECRET, assert_says, link, no_deploy, printed};
use crate::sandbox::{Sandbox, TG};

#[test]
fn a_writer_names_the_link_that_it_will_not_follow() {
    let sandbox = Sandbox::new();
    sandbox.user_policy("").write(".claude/settings.json", r#"{"permissions":{"allow":["Edit"]}}"#);
    link(&sandbox, ".token-guard/policy.toml", "~/.config/token-guard/policy.toml");
    for line in ["policy import", "policy allow --read .env --reason Needed."] {
        let run = sandbox.tg(&Vec::from_iter(line.split(' ')));
        assert_ne!(run.code, 0);
        assert_says(&run, ".token-guard/policy.toml leads out of the project");
    }
    link(&sandbox, "report.html", ".git/config");
    assert_says(&sandbox.tg(&["report", "--html", "report.html"]), "into git's own files");
}

#[test]
fn links_within_a_project_and_the_users_own_are_followed() {
    let sandbox = Sandbox::new();
    sandbox.write("~/dotfiles/policy.toml", "").write("config/policy.toml", "");
    // A folder of settings that is kept in git is no stranger's project.
    sandbox.write("~/.config/.git/HEAD", "");
    link(&sandbox, "~/.config/token-guard/policy.toml", "~/dotfiles/policy.toml");
    link(&sandbox, ".token-guard/policy.toml", "config/policy.toml");
    for (more, file) in [(&[][..], "config/policy.toml"), (&["--user"], "~/dotfiles/policy.toml")] {
        sandbox.tg(&[&["policy", "allow", "--read", ".env", "--reason", "Needed."], more].concat());
        assert!(sandbox.read(file).contains("Needed."), "{file}");
    }
}

#[test]
fn a_file_from_outside_is_extended_only_if_it_is_a_policy() {
    let sandbox = Sandbox::new();
    sandbox.write("~/team.toml", format!("typo = 1\n{}", no_deploy()));
    sandbox.write("~/keys.toml", format!("key = '{SECRET}'")).write(".env", format!("A={SECRET}"));
    sandbox.policy("extends = ['~/team.toml', '~/keys.toml', '../.env']");
    assert_eq!(sandbox.shell("deploy").verdict(), "deny no-deploy");
    let lint = sandbox.tg(&["policy", "lint"]);
    assert_eq!(lint.stdout.matches("none of it is shown").count(), 2, "{lint:?}");
    assert!(!printed(&lint).contains(SECRET));
}

#[test]
fn an_untrusted_file_does_not_unmask_the_projects_values() {
    let value = "k3J9xQ2mZ7vB4nT8wR5y";
    for policy in ["lists.noise_dirs.add = ['api']", "secrets.a = { files = '*', regex = 'zzz' }"] {
        let sandbox = Sandbox::new();
        sandbox.policy(policy).write("api/.env", format!("SALT={value}\n"));
        let log = sandbox.tg_with(&["distill"], format!("error: bad salt {value}\n"));
        assert_says(&log, "bad salt [REDACTED:");
    }
}

#[test]
fn a_stray_byte_costs_no_refusal() {
    let sandbox = Sandbox::new();
    let bytes = [b"# R\xE8gles de l'\xE9quipe\n", no_deploy().as_bytes()].concat();
    let run = sandbox.write(".token-guard/policy.toml", bytes).shell("deploy");
    assert_eq!(run.verdict(), "deny no-deploy");
    assert_says(&run, "policy.toml:1: line 1 is neither UTF-8 nor UTF-16");
}

#[test]
fn a_policy_whose_name_has_capitals_is_not_passed_over_in_silence() {
    let run = Sandbox::new().write(".token-guard/policy.TOML", no_deploy()).shell("ls");
    assert_says(&run, "it must be named `policy.toml`");
}

#[test]
fn a_limit_on_the_size_of_files_costs_only_the_cache() {
    let sandbox = Sandbox::new();
    let payload = sandbox.policy(&no_deploy()).payload("Bash", json!({ "command": "deploy" }));
    let mut hook = sandbox.command("sh");
    hook.args(["-c", "ulimit -f 64 && exec \"$0\" hook claude", TG]);
    assert_eq!(sandbox.run(&mut hook, payload.to_string()).verdict(), "deny no-deploy");
}

#[test]
fn trust_that_is_given_at_once_is_all_recorded() {
    let sandbox = Sandbox::new();
    let parts = Vec::from_iter((0..16).map(|n| format!("part{n}")));
    for part in &parts {
        sandbox.write(&format!("{part}/.token-guard/policy.toml"), "mode = 'warn'");
    }
    std::thread::scope(|scope| {
        for part in &parts {
            scope.spawn(|| assert_eq!(sandbox.tg(&["policy", "trust", part]).code, 0));
        }
    });
    assert_eq!(sandbox.tg(&["policy", "trust", "--list"]).stdout.matches("trusted ").count(), 16);
}

#[test]
fn the_contract_takes_every_kind_of_list_and_names_a_section_without_one() {
    let sandbox = Sandbox::new();
    let text = b"## always\n1. One\n2)\xC2\xA0two.\n+ Three\nwraps.\n    - Caf\xE9.\n\nProse.\n";
    let run = sandbox.write("contract.md", text).tg(&["contract"]);
    for item in ["- One", "- two.", "- Three wraps.", "- Caf"] {
        assert_says(&run, item);
    }
    assert!(!printed(&run).contains("Prose"));
    let run = sandbox.write("contract.md", "## always\nBe brief.\n").tg(&["contract"]);
    assert_says(&run, "`always` has text but no list items");
    assert_eq!(run.stdout.lines().last(), Sandbox::new().tg(&["contract"]).stdout.lines().last());
}

#[test]
fn refused_advice_is_shown_at_the_advice_and_once() {
    let rule = "[rules.a]\non = 'run'\nwhen.program = 'a'\ndecision = 'deny'\nreason = 'No.'\n\
                instead = 'Run `deploy`.'\nexamples.match = ['a', 'a b']\n";
    let lint = Sandbox::new().policy(&format!("{rule}{}", no_deploy())).tg(&["policy", "lint"]);
    assert_eq!(lint.stdout.matches("refused-advice").count(), 1, "{lint:?}");
    assert_says(&lint, "policy.toml:6:");
}

#[test]
fn explain_names_the_rule_that_only_observes() {
    let sandbox = Sandbox::new();
    let run = sandbox
        .policy(&(no_deploy() + "mode = 'observe'"))
        .tg(&["policy", "explain", "--shell", "deploy"]);
    assert_says(&run, "no-deploy would deny this, but it only observes");
}

#[test]
fn a_file_that_tg_would_quote_counts_as_read() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.write("~/.pgpass", SECRET).shell("tg policy lint ~/.pgpass").decision(),
        "deny"
    );
    assert_eq!(sandbox.shell("tg policy lint --format json .token-guard").decision(), "pass");
}

#[test]
fn a_limit_with_a_mistake_keeps_its_earlier_value() {
    let log: String = (0..300).map(|n| format!("src/a{n}.c:1:1: error: bad {n}\n")).collect();
    let sandbox = Sandbox::new();
    let usual = sandbox.tg_with(&["distill"], &log).stdout;
    sandbox.policy("limits.distill_token_budget = 'lots'");
    assert_eq!(sandbox.tg_with(&["distill"], &log).stdout, usual);
}
