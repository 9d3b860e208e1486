//! `tg policy lint`: what it finds, where it looks, and how it reports.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a helper that fails should fail its test"
)]

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const REFUSES: &str = "decision = 'deny'\nreason = 'No.'\ninstead = 'Ask.'\n";

fn rule(id: &str, body: &str) -> String {
    format!("[rules.{id}]\n{body}\n{REFUSES}")
}

fn diagnostics(sandbox: &Sandbox, paths: &[&str]) -> Vec<Value> {
    let run = sandbox.tg(&[&["policy", "lint", "--json"], paths].concat());
    let report = run.json();
    assert_eq!(run.code, i32::from(report["errors"] != 0), "{run:?}");
    report["diagnostics"].as_array().unwrap().clone()
}

/// Each diagnostic as its code and the text that it underlines.
fn marked(sandbox: &Sandbox, paths: &[&str]) -> Vec<String> {
    let mark = |it: &Value| {
        let number = |key: &str| it[key].as_u64().unwrap() as usize - 1;
        let text = sandbox.read(it["file"].as_str().unwrap());
        let line = text.lines().nth(number("line")).unwrap_or_default().chars();
        let marked: String = line.take(number("end_column")).skip(number("column")).collect();
        format!("{} {}", it["code"].as_str().unwrap(), marked.trim_matches(['"', '\'']))
    };
    diagnostics(sandbox, paths).iter().map(mark).collect()
}

fn lint(toml: &str) -> Vec<String> {
    marked(Sandbox::new().policy(toml), &[])
}

#[test]
fn a_misspelt_or_misplaced_parameter_is_an_error_at_its_key() {
    let trim =
        |with| format!("[rules.short]\non = 'result'\ndecision = 'trim'\nreason = 'Cut.'\n{with}");
    assert_eq!(lint(&trim("with.keep = 500")), [""; 0]);
    for (policy, key, help) in [
        (trim("with.kep = 500"), "kep", "did you mean `keep`?"),
        (
            trim("with = { keep = 500, to = 'user' }"),
            "to",
            "it is for a rule with `decision = \"note\"`",
        ),
        (
            rule("no", "on = 'run'\nwith.keep = 500"),
            "keep",
            "it is for a rule with `decision = \"trim\"`",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.policy(&policy);
        assert_eq!(marked(&sandbox, &[]), [format!("unknown-key {key}")]);
        let found = &diagnostics(&sandbox, &[])[0];
        assert_eq!([&found["severity"], &found["help"]], ["error", help]);
    }
}

const FAULTY_TOML: &str = r#"mdoe = "warn"

[limits]
spare = 3

[rules."é"]
on = ["runn", "read", "wirte"]
when = { progam = "x", file.byte = { over = 3 }, flags = { regex = "(a" } }
decison = "deny"
reason = "It is {pth}."

[rules.big]
on = "read"
when = { path = "$missing", ranged = "no", file.name = "[a" }
decision = "deny"
reason = "Big."

[[exceptions]]
rule = "bigg"
expires = 2020-01-01
reason = "Old."
"#;

const FAULTY_YAML: &str = r#"mdoe: warn
limits:
  spare: 3
rules:
  é:
    on: [runn, read, wirte]
    when: { progam: x, file: { byte: { over: 3 } }, flags: { regex: "(a" } }
    decison: deny
    reason: It is {pth}.
  big:
    on: read
    when:
      path: $missing
      ranged: "no"
      file.name: "[a"
    decision: deny
    reason: Big.
exceptions:
  - rule: bigg
    expires: 2020-01-01
    reason: Old.
"#;

#[test]
fn every_problem_is_reported_at_once_and_alike_in_both_formats() {
    let sandbox = Sandbox::new();
    sandbox.write("a.toml", FAULTY_TOML).write("a.yaml", FAULTY_YAML);
    let expected = [
        "unknown-key mdoe",
        "unused spare",
        "bad-value runn",
        "bad-value wirte",
        "unknown-fact progam",
        "unknown-fact byte",
        "bad-regex (a",
        "unknown-key decison",
        "unknown-placeholder It is {pth}.",
        "no-instead big",
        "unknown-name $missing",
        "wrong-type no",
        "bad-glob [a",
        "unknown-rule bigg",
        "expired 2020-01-01",
    ];
    assert_eq!(marked(&sandbox, &["a.toml"]), expected);
    assert_eq!(marked(&sandbox, &["a.yaml"]), expected);
    let words = |file| -> Vec<_> {
        let all = diagnostics(&sandbox, &[file]);
        all.iter().map(|it| json!([it["severity"], it["message"], it["help"]])).collect()
    };
    assert_eq!(words("a.toml"), words("a.yaml"));
    insta::assert_snapshot!(sandbox.tg(&["policy", "lint", "a.toml"]).stdout);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    for (name, text) in [("a.toml", FAULTY_TOML), ("a.yaml", FAULTY_YAML)] {
        let sandbox = Sandbox::new();
        let clean = diagnostics(sandbox.write(name, text), &[name]);
        let windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
        let wide = |unit: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(unit).collect();
        for bytes in [windows.clone().into_bytes(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)]
        {
            assert_eq!(diagnostics(sandbox.write(name, bytes), &[name]), clean, "{name}");
        }
    }
}

#[test]
fn both_formats_give_the_same_verdicts() {
    let toml = rule(
        "no-frob",
        "on = 'run'\nwhen = { program = 'frob', flags = '-x' }\nunless.args = 'ok'",
    );
    let yaml = "rules:\n  no-frob:\n    on: run\n    when: {program: frob, flags: -x}\n    \
                unless: {args: ok}\n    decision: deny\n    reason: No.\n    instead: Ask.\n    \
                examples.match: frob -x\n";
    for (name, text) in
        [("policy.toml", toml.as_str()), ("policy.yaml", yaml), ("policy.yml", yaml)]
    {
        let sandbox = Sandbox::new();
        sandbox.write(&format!(".token-guard/{name}"), text);
        let verdicts = ["frob -x", "frob -x ok", "frob"].map(|it| sandbox.shell(it).verdict());
        assert_eq!(verdicts, ["deny no-frob", "pass", "pass"], "{name}");
        assert_eq!(marked(&sandbox, &[]), [""; 0], "{name}");
    }
}

#[test]
fn rules_that_can_never_match_are_reported() {
    for (body, place) in [
        ("on = 'read'\nwhen.file.bytes = { over = 10, under = 11 }", "bytes"),
        ("on = 'run'\nwhen.program = []", "program"),
        ("on = 'run'\nwhen.program = 'git push'", "program"),
        ("on = 'run'\nwhen.args = { is = 'a', not = 'a*' }", "args"),
        ("on = 'run'\nwhen.action = 'read'", "action"),
        ("on = 'run'\nwhen.path = '.env'", "path"),
        ("on = 'delete'\nwhen.program = 'frob'", "program"),
        (
            "on = 'run'\nwhen = { program = 'a', flags = '-x' }\nunless.program = ['a', 'b']",
            "unless",
        ),
        ("on = 'read'\nwhen.file.bytes.over = 9\nunless.file.bytes.at_least = 5", "unless"),
        ("on = 'run'\nwhen.program = 'a'\nunless = {}", "unless"),
    ] {
        assert_eq!(lint(&rule("r", body)), [format!("never-matches {place}")], "{body}");
    }
}

#[test]
fn rules_that_can_match_are_left_alone() {
    for body in [
        "on = 'read'\nwhen.file.bytes = { over = 10, under = 12 }",
        "on = 'run'\nwhen.flags = { all = ['-a', '-b'], not = '-c' }",
        "on = 'run'\nwhen.program = ['a', 'b']\nunless.program = 'a'",
        "on = 'run'\nwhen.program = 'a'\nunless = { program = 'a', flags = '-n' }",
        "on = 'run'\nwhen.program = 'a'\nunless.args = []",
        "on = 'read'\nwhen.path = '*.x'\nunless.path = ['*.x', '!keep.x']",
        "on = 'write'\nwhen.program = 'frob'",
        "on = 'delete'\nwhen.program = 'zap'\nexamples.match = 'zap x'",
    ] {
        let programs = "[programs.frob]\naliases = 'zap'\ndeletes = 'operands'\n";
        assert_eq!(lint(&(rule("r", body) + programs)), [""; 0], "{body}");
    }
}

#[test]
fn repeats_and_settings_that_change_nothing_are_warned_of() {
    let policy = [
        "lists = { tools = ['a', 'b', 'a'], spare = ['x'] }\nlimits = { said = 3 }\n",
        &rule("one", "on = 'run'\nwhen.program = '$tools'"),
        &rule("two", "on = ['run']\nwhen = [{ program = ['B', 'a'] }]"),
        &rule("idle", "on = 'run'\nwhen.program = '$tools'\nmode = 'off'"),
        "[rules.short]\non = ['result', 'scan']\ndecision = 'trim'\nreason = 'To {said}.'\n",
        "[[exceptions]]\nrule = 'idle'\nreason = 'x'\n",
        "[[exceptions]]\nrule = 'one'\nwhen.path = 'x'\nreason = 'x'\n",
        "[[exceptions]]\nrule = 'one'\nwhen.args = 'x'\nexpires = '2999-01-01'\n",
        "[[exceptions]]\nrule = 'one'\nwhen.args = ['x']\nexpires = '2999-01-01'\nreason = 'x'\n",
    ];
    let sandbox = Sandbox::new();
    sandbox.policy(&policy.concat());
    let expected = [
        "duplicate a",
        "unused spare",
        "duplicate two",
        "unused [[exceptions]]",
        "unused [[exceptions]]",
        "no-reason [[exceptions]]",
        "duplicate [[exceptions]]",
    ];
    assert_eq!(marked(&sandbox, &[]), expected);
    assert_eq!(sandbox.tg(&["policy", "lint"]).code, 0);
    assert_eq!(sandbox.tg(&["policy", "lint", "--strict"]).code, 1);
}

#[test]
fn loosening_a_lock_is_shown_with_the_lock_and_tightening_is_not() {
    let sandbox = Sandbox::new();
    let locked = "pack = 'org'\non = 'read'\nwhen = { path = '$kept', file.bytes.over = '$most' }";
    let head = "lists.kept = ['*.k', '*.l']\nlimits.most = 10\n[packs.org]\nlocked = true\n";
    sandbox.user_policy(&(head.to_owned() + &rule("keep", locked)));
    for (policy, place) in [
        ("mode = 'observe'", Some("mode")),
        ("packs.org.mode = 'off'", Some("mode")),
        ("rules.keep.decision = 'ask'", Some("decision")),
        ("rules.keep.unless.path = 'a.k'", Some("unless")),
        ("lists.kept.remove = '*.k'", Some("kept")),
        ("limits.most = 11", Some("most")),
        ("exceptions = [{ pack = 'org', reason = 'x' }]", Some("pack")),
        ("lists.kept.add = '*.m'", None),
        ("limits.most = 9", None),
        ("rules.keep.reason = 'Other words.'", None),
    ] {
        let expected = Vec::from_iter(place.map(|place| format!("locked {place}")));
        assert_eq!(marked(sandbox.policy(policy), &[]), expected, "{policy}");
    }
    insta::assert_snapshot!(
        sandbox.policy("[rules.keep]\nmode = 'off'\n").tg(&["policy", "lint"]).stdout
    );
}

#[test]
fn nested_policies_are_found_and_each_file_is_reported_once() {
    let sandbox = Sandbox::new();
    sandbox.policy("lists.tools = ['a']\noops = 1\n").write(".gitignore", "vendor/\n");
    let nested = rule("r", "on = 'run'\nwhen.program = '$tools'\nwehn = 1");
    sandbox
        .write("web/.token-guard/policy.toml", &nested)
        .write("vendor/.token-guard/policy.toml", "x = 1");
    assert_eq!(marked(&sandbox, &[]), ["unknown-key oops", "unknown-key wehn"]);
    for path in ["web", "web/.token-guard", "web/.token-guard/policy.toml"] {
        assert_eq!(marked(&sandbox, &[path]), ["unknown-key wehn"], "{path}");
    }
    sandbox.write("alone.toml", nested);
    assert_eq!(marked(&sandbox, &["alone.toml"]), ["unknown-name $tools", "unknown-key wehn"]);
}

#[test]
fn a_path_without_a_policy_is_wrong_usage() {
    let sandbox = Sandbox::new();
    sandbox.write("Cargo.toml", "[package]");
    for path in ["missing.toml", "."] {
        let run = sandbox.tg(&["policy", "lint", path]);
        assert!(run.code == 2 && run.stderr.contains(path), "{run:?}");
    }
    assert_eq!(sandbox.tg(&["policy", "lint"]).code, 0);
}

#[test]
fn a_shared_file_that_git_ignores_is_warned_of() {
    let sandbox = Sandbox::new();
    sandbox.policy("version = 1").write(".token-guard/policy.local.toml", "version = 1");
    sandbox.write(".gitignore", ".token-guard/\n");
    let found = diagnostics(&sandbox, &[]);
    let found: Vec<_> = found.iter().map(|it| json!([it["code"], it["file"]])).collect();
    assert_eq!(found, [json!(["git-ignored", ".token-guard/policy.toml"])]);
    sandbox.git(&["add", "--force", ".token-guard/policy.toml"]);
    assert_eq!(marked(&sandbox, &[]), [""; 0]);
}

#[test]
fn the_schema_catches_what_the_loader_takes() {
    let policy = rule("r", "on = 'run'\nwhen.program = { is = { regex = 'a' } }");
    assert_eq!(diagnostics(Sandbox::new().policy(&policy), &[])[0]["code"], "schema");
}

#[test]
fn what_would_blow_up_is_refused_with_its_place() {
    let mut bomb = "lists:\n  l0: &l0 [a, a, a, a, a, a, a, a, a]\n".to_owned();
    for level in 1..30 {
        bomb += &format!(
            "  l{level}: &l{level} [{}]\n",
            vec![format!("*l{}", level - 1); 9].join(", ")
        );
    }
    let sandbox = Sandbox::new();
    assert_eq!(marked(sandbox.write("bomb.yaml", bomb), &["bomb.yaml"]), ["too-large *l4"]);
    let regex = "((a{999}){999}){999}";
    let policy = rule("r", &format!("on = 'run'\nwhen.command.regex = '{regex}'"));
    assert_eq!(lint(&policy), [format!("bad-regex {regex}")]);
    sandbox.write("huge.toml", "#".repeat((16 << 20) + 1));
    let run = sandbox.tg(&["policy", "lint", "huge.toml"]);
    assert!(
        run.code == 1 && run.stdout.contains("huge.toml: cannot be read: it is larger than 16 MiB"),
        "{run:?}"
    );
}

#[test]
fn a_syntax_error_costs_only_its_own_rule() {
    let toml = [
        rule("before", "on = 'run'\nwhen.program = 'one'"),
        rule("broken", "on = 'run\nwhen.program = 'two'"),
        rule("after", "on = 'run'\nwhen.program = 'three'"),
        "[[exceptions]]\nrule = 'broken'\nreason = 'x'\n".to_owned(),
    ];
    let entry = |id, when| {
        format!(
            "  {id}:\n    on: run\n    when: {when}\n    decision: deny\n    reason: No.\n    instead: Ask.\n"
        )
    };
    let yaml = [
        entry("before", "{program: one}"),
        entry("broken", "program: two"),
        entry("after", "{program: three}"),
    ];
    for (name, text) in
        [("policy.toml", toml.concat()), ("policy.yaml", format!("rules:\n{}", yaml.concat()))]
    {
        let sandbox = Sandbox::new();
        sandbox.write(&format!(".token-guard/{name}"), text);
        let codes: Vec<_> =
            diagnostics(&sandbox, &[]).iter().map(|it| it["code"].clone()).collect();
        assert_eq!(codes, ["syntax"], "{name}");
        let verdicts = ["one", "two", "three"].map(|command| sandbox.shell(command).verdict());
        assert_eq!(verdicts, ["deny before", "pass", "deny after"], "{name}");
    }
}

#[test]
fn a_policys_own_text_stays_text_in_every_format() {
    let sandbox = Sandbox::new();
    let file = "a, b%.toml";
    sandbox.write(file, "\"50%\\n::error::{x}\\u001b[2J\" = 1 # \u{202E}\n");
    let report = |format| sandbox.tg(&["policy", "lint", file, "--format", format]);
    let github = report("github").stdout;
    let start = "::error file=a%2C b%25.toml,line=1,col=1,endColumn=29,title=tg unknown-key::unknown key `50%25\\n::error";
    assert!(github.starts_with(start), "{github}");
    assert_eq!(github.lines().filter(|line| line.starts_with("::")).count(), 1);
    assert!(!report("text").stdout.contains(['\u{1b}', '\u{202E}']));

    let log = report("sarif").json();
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    assert_eq!((&log["version"], &result["level"]), (&json!("2.1.0"), &json!("error")));
    let rule = &run["tool"]["driver"]["rules"][0];
    assert_eq!(rule["id"], "unknown-key");
    for key in ["shortDescription", "fullDescription"] {
        assert_eq!(rule[key]["text"], "A key that the language does not have.");
    }
    assert!(rule["help"]["text"].is_string());
    assert!(result["message"]["text"].as_str().unwrap().contains("{{x}}"));
    let region = json!({ "startLine": 1, "startColumn": 1, "endColumn": 29 });
    let location = json!({ "artifactLocation": { "uri": "a%2C%20b%25.toml" }, "region": region });
    assert_eq!(result["locations"][0]["physicalLocation"], location);
}

#[test]
fn in_sarif_a_mistake_that_is_in_no_file_is_a_notification() {
    let run = Sandbox::new().env("TG_MODE", "bogus").tg(&["policy", "lint", "--format", "sarif"]);
    let log = &run.json()["runs"][0];
    assert_eq!((run.code, &log["results"]), (1, &json!([])));
    let told = &log["invocations"][0]["toolConfigurationNotifications"][0]["message"]["text"];
    assert!(told.as_str().unwrap().starts_with("$TG_MODE: "), "{told}");
}

#[cfg(unix)]
#[test]
fn the_action_passes_its_inputs_as_text() {
    use tg_policy::document::{Document, Format};
    let action =
        Document::parse(include_str!("../../action.yml"), Format::Yaml, 0, &mut Vec::new());
    let script = action.table["runs"]["steps"][1]["run"].as_str().unwrap();
    assert!(!script.contains("${{"));
    let sandbox = Sandbox::new();
    sandbox.write("$(touch ran) a.toml", "limits.spare = 1");
    let folder = std::path::Path::new(crate::sandbox::TG).parent().unwrap().display();
    for (strict, code, level) in [("false", 0, "warning"), ("true", 1, "error")] {
        let mut bash = sandbox.command("bash");
        bash.args(["-eo", "pipefail", "-c", script]);
        bash.env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
        bash.envs([("LINT_PATHS", "$(touch ran) a.toml\n"), ("LINT_STRICT", strict)]);
        bash.envs([("LINT_SARIF", "out.sarif"), ("LINT_UPDATE", "false")]);
        let run = sandbox.run(&mut bash, "");
        assert!(
            run.code == code && run.stdout.starts_with(&format!("::{level} file=$(touch")),
            "{run:?}"
        );
        assert!(sandbox.read("out.sarif").contains(level) && !sandbox.path("ran").exists());
    }
}

#[test]
fn a_path_pattern_may_go_up_only_at_its_start() {
    let of = |test: &str| lint(&rule("r", &format!("on = 'read'\nwhen.path = {test}")));
    for dead in ["a/../b", "./../b", "~/../b", "**/..", "!a/../b", "{a,b/..}/c"] {
        assert_eq!(of(&format!("['a', '{dead}']")), [format!("never-matches {dead}")]);
    }
    assert_eq!(of("{ is = '/a/../b' }"), ["never-matches /a/../b"]);
    assert_eq!(of("['../../b', '..', './a/./b', 'a..b']"), [""; 0]);

    let sandbox = Sandbox::new();
    sandbox.policy(&rule("r", "on = 'read'\nwhen.path = ['a/./b', 'c/../d']"));
    let read = sandbox.tool("Read", json!({ "file_path": sandbox.path("a/b") }));
    assert_eq!(read.verdict(), "deny r", "the rule's other patterns hold");
}
