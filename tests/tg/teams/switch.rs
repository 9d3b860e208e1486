//! `tg policy off` and `tg policy on`.

use crate::sandbox::Sandbox;

const SHARED: &str = ".token-guard/policy.toml";
const USER: &str = "~/.config/token-guard/policy.toml";
const ZAP: &str = "[rules.zap]\non = 'run'\nwhen.program = 'zap'\ndecision = 'deny'\n\
    reason = 'No.'\ninstead = 'Do without.'\naliases = ['old-zap']\n";

/// What `tg policy` says to `line`, which must exit with `code`.
fn policy(sandbox: &Sandbox, line: &str, code: i32) -> String {
    let run = sandbox.tg(&Vec::from_iter(["policy"].into_iter().chain(line.split(' '))));
    assert_eq!(run.code, code, "{line}: {run:?}");
    run.stdout + &run.stderr
}

#[test]
fn a_projects_rule_goes_off_and_on_in_its_own_file_which_ends_as_it_was() {
    let yaml = "# Ours.\r\nrules:\r\n  zap: # Why.\r\n    on: run\r\n    when: { program: zap }\r\n    \
        decision: deny\r\n    reason: Never.\r\n    instead: Do without.\r\n    aliases: [old-zap]\r\n";
    for (file, text) in
        [(SHARED, format!("\u{FEFF}# Ours.\n{ZAP}")), (".token-guard/policy.yaml", yaml.into())]
    {
        let sandbox = Sandbox::new();
        sandbox.write(file, &text);
        assert!(policy(&sandbox, "off zap --dry-run", 0).contains("Would turn off"));
        assert_eq!(sandbox.read(file), text);
        assert!(policy(&sandbox, "off old-zap", 0).contains(file));
        assert_eq!(sandbox.shell("zap").decision(), "pass");
        assert!(policy(&sandbox, "off zap", 0).contains("already off"));
        policy(&sandbox, "on zap", 0);
        assert_eq!((sandbox.read(file), sandbox.shell("zap").decision()), (text, "deny".into()));
        assert!(policy(&sandbox, "off zap --user", 1).contains("overrides that file"));
    }
}

#[test]
fn a_safety_rule_goes_off_where_no_trust_is_missing() {
    let publish = |sandbox: &Sandbox| sandbox.shell("npm publish").decision();
    let sandbox = Sandbox::new();
    sandbox.policy("# Ours.\n");
    assert!(policy(&sandbox, "off outbound", 0).contains("in every project"));
    assert_eq!((publish(&sandbox), sandbox.read(SHARED)), ("pass".into(), "# Ours.\n".into()));
    policy(&sandbox, "on outbound", 0);
    assert_eq!((publish(&sandbox), sandbox.read(USER)), ("ask".into(), "version = 1\n".into()));

    assert!(policy(&sandbox, "off outbound --project", 0).contains("tg policy trust"));
    assert_eq!(publish(&sandbox), "ask");
    policy(&sandbox, "trust", 0);
    policy(&sandbox, "on outbound", 0);
    assert_eq!(publish(&sandbox), "ask");
    assert!(policy(&sandbox, "off outbound", 0).contains(SHARED));
    assert_eq!(publish(&sandbox), "pass");
}

#[test]
fn one_rule_of_a_pack_that_is_off_can_be_on() {
    let sandbox = Sandbox::new();
    sandbox
        .user_policy(&format!("{ZAP}pack = 'own'\n[packs.own]\nclass = 'manners'\nmode = 'off'\n"));
    policy(&sandbox, "on zap", 0);
    assert_eq!(sandbox.shell("zap").decision(), "deny");
    assert!(policy(&sandbox, "off own", 1).contains("`zap` is set to block"));
}

#[test]
fn a_lock_a_variable_a_broken_file_and_a_typo_change_nothing() {
    let sandbox = Sandbox::new().env("TG_RULES__BLIND_READ__MODE", "block");
    let text = format!("{ZAP}locked = true\n");
    sandbox.policy(&text);
    assert!(policy(&sandbox, "off zap", 1).contains("is locked at"));
    assert!(policy(&sandbox, "off blind-read", 1).contains("TG_RULES__BLIND_READ__MODE"));
    assert!(policy(&sandbox, "off shel-dump", 2).contains("did you mean `shell-dump`?"));
    assert!(sandbox.read(SHARED) == text && !sandbox.path(USER).exists());
    assert!(policy(sandbox.policy("[rules"), "off shell-dump", 2).contains("tg policy lint"));
    assert_eq!(sandbox.read(SHARED), "[rules");
}

#[test]
fn an_agent_must_ask_before_it_turns_a_rule_off() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.shell("tg policy off force-push").decision(), "ask");
    assert_eq!(sandbox.shell("tg policy replay").decision(), "pass");
}
