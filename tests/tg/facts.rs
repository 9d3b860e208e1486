//! The facts that take a key or tell where a call runs, beyond what the handbook shows of them.

use serde_json::json;

use crate::sandbox::Sandbox;

fn rule(on: &str, when: &str, reason: &str) -> String {
    format!(
        "[rules.r]\non = '{on}'\nwhen = {when}\ndecision = 'deny'\nreason = '{reason}'\n\
         instead = 'Ask.'\n"
    )
}

#[test]
fn an_argument_is_tested_as_a_number_a_switch_or_text() {
    let sandbox = Sandbox::new();
    let when = "[{ mcp.arguments.amount = { over = 99.5 } }, { 'mcp.arguments.opts.live' = true }]";
    sandbox.policy(&rule("mcp", when, "No {mcp.arguments.amount}."));
    assert_eq!(sandbox.tg(&["policy", "lint", "--strict"]).code, 0);
    let pay = |arguments| sandbox.tool("mcp__bank__quote", arguments);
    assert!(pay(json!({ "amount": 100 })).reason().contains("No 100."));
    for (arguments, verdict) in [
        (json!({ "amount": "99.75" }), "deny r"),
        (json!({ "amount": 99.5 }), "pass"),
        (json!({ "amount": "much" }), "pass"),
        (json!({ "opts": { "live": true } }), "deny r"),
        (json!({ "opts": { "live": false }, "live": true }), "pass"),
    ] {
        assert_eq!(pay(arguments.clone()).verdict(), verdict, "{arguments}");
    }
}

#[test]
fn an_option_has_its_value_with_or_without_a_description() {
    let sandbox = Sandbox::new();
    sandbox.policy(&rule("run", "{ option.replicas = { over = 10 } }", "No."));
    for (command, verdict) in [
        ("shipit --replicas=11", "deny r"),
        ("shipit --replicas 11 web", "deny r"),
        ("shipit --replicas 2 11", "pass"),
        ("shipit 11 --replicas", "pass"),
    ] {
        assert_eq!(sandbox.shell(command).verdict(), verdict, "{command}");
    }
}

#[test]
fn a_secret_variable_can_be_tested_and_is_never_shown() {
    let sandbox = Sandbox::new().env("DATABASE_URL", "postgres://prod-db/shop").env("STAGE", "eu");
    let when = "{ program = 'migrate', env.DATABASE_URL = '*prod*', env.SAFE = { not = '*' } }";
    let reason = "{env.STAGE} {env.DATABASE_URL} `{env.DATABASE_URL}` {current.taken}";
    let stranger =
        "[lists]\nsecret_variables = []\n[programs.migrate]\ncurrent.taken = '$DATABASE_URL'\n";
    sandbox.policy(&(rule("run", when, reason) + stranger));
    let said = sandbox.shell("migrate").reason();
    assert!(said.contains("eu (not shown)") && !said.contains("prod-db"), "{said}");
    let explained = sandbox.tg(&["policy", "explain", "--shell", "migrate"]).stdout;
    assert!(
        explained.contains("env.DATABASE_URL") && !explained.contains("prod-db"),
        "{explained}"
    );
    assert_eq!(sandbox.shell("SAFE=1 migrate").verdict(), "pass");
    assert_eq!(sandbox.shell("SAFE=1; migrate").verdict(), "deny r");
}

#[test]
fn each_tools_current_setting_comes_from_where_that_tool_keeps_it() {
    let sandbox = Sandbox::new();
    let names = "kube_namespace kube_cluster gcloud_project azure_subscription docker_context terraform_workspace";
    let reason = names.split(' ').map(|name| format!("<{{current.{name}}}>")).collect::<String>();
    sandbox.user_policy(&rule("run", "{ program = 'deploy' }", &reason));
    let kube = "current-context: a.b\ncontexts:\n- name: c\n  context: {namespace: other}\n\
                - name: a.b\n  context: {namespace: shop, cluster: eu}\n";
    for (path, text) in [
        ("~/.kube/config", kube),
        ("~/.config/gcloud/active_config", "work\n"),
        ("~/.config/gcloud/configurations/config_work", "[core]\nproject = acme\n"),
        (
            "~/.azure/azureProfile.json",
            "\u{feff}{\"subscriptions\": [{\"name\": \"a\"}, {\"name\": \"b\", \"isDefault\": true}]}",
        ),
        ("~/.docker/config.json", "{\n\t\"currentContext\": \"far\"\n}"),
        ("infra/.terraform/environment", "live"),
    ] {
        sandbox.write(path, text);
    }
    for (before, wanted) in [
        ("cd infra", "<shop><eu><acme><b><far><live>"),
        (
            "kubectx c; docker context use near; az account set -s z",
            "<other><><acme><z><near><default>",
        ),
        (
            "kubens web; gcloud config set project p; terraform workspace select w",
            "<web><eu><p><b><far><w>",
        ),
        ("terraform -chdir=infra workspace select w", "<far><default>"),
    ] {
        let said = sandbox.shell(&format!("{before}; deploy")).reason();
        assert!(said.contains(wanted), "{before}: {said}");
    }
}

#[test]
fn joining_a_team_lifts_no_lock_and_waits_for_trust() {
    let sandbox = Sandbox::new().env("USER", "ana");
    let guarded = rule("run", "{ program = 'deploy', user.teams = { not = 'ops' } }", "No.");
    sandbox.user_policy(&format!("{guarded}[teams]\nops = ['bo']\n")).commit();
    sandbox.policy("[teams]\nops = ['bo', 'a*']\n");
    assert_eq!(sandbox.shell("deploy").verdict(), "deny r");
    let diff = sandbox.tg(&["policy", "diff", "HEAD"]).stdout;
    assert!(diff.contains("ops") && diff.contains("a*"), "{diff}");
    assert!(sandbox.tg(&["policy", "trust"]).stdout.contains("ops"));
    assert_eq!(sandbox.shell("deploy").verdict(), "pass");
    sandbox.user_policy(&format!("{guarded}locked = true\n[teams]\nops = ['bo']\n"));
    assert_eq!(sandbox.shell("deploy").verdict(), "deny r");
}

#[test]
fn an_example_sees_only_the_variables_and_the_user_that_it_gives() {
    let sandbox = Sandbox::new().env("CI", "true").env("STAGE", "prod");
    sandbox.git(&["config", "user.email", "ana@acme.example"]);
    let when = "[{ env.STAGE = 'prod' }, { unattended = true }, { user.email = '*' }, { file.owners = '@a' }]";
    let examples = "examples.pass = [{ write = 'a' }]\nexamples.match = [{ write = 'a', env.STAGE = 'prod' }, \
                    { write = 'a', facts.env.STAGE = 'prod' }, { write = 'a', files.CODEOWNERS = '* @a' }]\n";
    let run = sandbox.policy(&(rule("write", when, "No.") + examples)).tg(&["policy", "test"]);
    assert_eq!(run.code, 0, "{run:?}");
}

#[test]
fn a_rule_that_can_never_fire_is_an_error_and_a_dead_alternative_a_warning() {
    let lint = |on: &str, when: &str| {
        let text = rule("run", when, "No.").replace("'run'", on);
        let report = Sandbox::new().policy(&text).tg(&["policy", "lint", "--json"]).json();
        let all = report["diagnostics"].as_array().cloned().unwrap_or_default();
        Vec::from_iter(
            all.iter().map(|it| format!("{} {}", it["severity"], it["code"]).replace('"', "")),
        )
    };
    for (on, when) in [
        ("'run'", "{ file.owners = '*' }"),
        ("'run'", "{ push.tag = true }"),
        ("'mcp'", "{ program = 'jira' }"),
        ("['read', 'fetch']", "{ path = 'a', host = 'b' }"),
        ("['read', 'write']", "{ action = 'read', write.gains = 'a' }"),
        ("'run'", "{ flags = '--env=prod' }"),
        ("'fetch'", "{ host = 'https://example.com' }"),
        ("'read'", "{ path = 'a/../b' }"),
        ("'run'", "{ user.teams = 'ops' }"),
    ] {
        assert_eq!(lint(on, when), ["error never-matches"], "{when}");
    }
    assert_eq!(lint("'run'", "[{ path = 'a' }, { program = 'a' }]"), ["warning never-matches"]);
    assert_eq!(lint("'run'", "{ current.kube_contex = 'a' }"), ["error unknown-name"]);
    assert_eq!(lint("'run'", "{ env = 'CI' }"), ["error wrong-type"]);
}

#[test]
fn a_mark_adds_up_one_argument_for_each_value_of_another() {
    let sandbox = Sandbox::new();
    let mark = "[marks.quoted]\non = 'mcp'\nper = 'mcp.arguments.customer.id'\nsum = 'mcp.arguments.amount'\n";
    sandbox.policy(&(rule("mcp", "{ marks.quoted = { over = 100 } }", "No.") + mark));
    assert_eq!(sandbox.tg(&["policy", "lint", "--strict"]).code, 0);
    let verdicts = [("a", 60), ("b", 70), ("a", 41), ("a", 40)].map(|(id, amount)| {
        let arguments = json!({ "customer": { "id": id }, "amount": amount });
        sandbox.tool("mcp__bank__quote", arguments).verdict()
    });
    assert_eq!(verdicts, ["pass", "pass", "deny r", "pass"]);
}
