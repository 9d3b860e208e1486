//! `tg policy allow`.

use std::fs;

use serde_json::json;

use crate::sandbox::{Run, Sandbox};

const FILE: &str = ".token-guard/policy.toml";
const RULES: &str = r#"# Our rules.
[rules.no-zap]
on = "run"
when = { program = "zap" }   # all of it
decision = "deny"
reason = "No zapping."
instead = "Do without."

[rules.private]
on = ["read", "write"]
when = [{ path = "**/private/**" }, { content = "*forbidden*" }]
decision = "ask"
reason = "It is private."
instead = "Do without."
"#;

fn guarded() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.policy(RULES);
    sandbox
}

fn allow(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    sandbox.tg(&[&["policy", "allow", "--reason", "It is \"needed\"."], arguments].concat())
}

fn id_in(refusal: &Run) -> String {
    refusal.reason().rsplit("(id ").next().unwrap_or_default().replace(')', "")
}

#[test]
fn a_refusals_id_lifts_every_rule_for_that_call_and_no_other() {
    let sandbox = guarded();
    let command = "zap a && cat private/x";
    let id = id_in(&sandbox.shell(command));
    let run = allow(&sandbox, &[&id, "--expires", "2999-01-02"]);
    insta::assert_snapshot!(run.stdout, @r#"
    Added 2 exceptions to .token-guard/policy.toml:

      [[exceptions]]
      rule = "no-zap"
      when.action = "run"
      when.command_line = { is = "zap a && cat private/x" }
      when.command = { is = "zap a" }
      when.cwd = { is = "." }
      reason = "It is \"needed\"."
      expires = 2999-01-02

      [[exceptions]]
      rule = "private"
      when.action = "read"
      when.command_line = { is = "zap a && cat private/x" }
      when.command = { is = "cat private/x" }
      when.cwd = { is = "." }
      when.path = { is = "private/x" }
      reason = "It is \"needed\"."
      expires = 2999-01-02

    The call now passes.
    "#);
    assert_eq!(sandbox.shell(command).verdict(), "pass");
    for other in ["zap a", "zap b && cat private/x", "cd .. && zap a && cat private/x"] {
        assert_eq!(sandbox.shell(other).verdict(), "deny no-zap", "{other}");
    }
    assert_eq!(sandbox.shell("cat private/x").verdict(), "ask private");
    let written = sandbox.read(FILE);
    assert!(written.starts_with(RULES));
    assert!(allow(&sandbox, &[&id]).stdout.starts_with("Nothing to add"));
    assert_eq!(sandbox.read(FILE), written);
}

#[test]
fn the_users_text_stays_text_in_both_formats() {
    for file in [".token-guard/policy.local.toml", ".token-guard/policy.local.yaml"] {
        let sandbox = guarded();
        sandbox.write(file, "# Mine\n");
        for (command, near) in [
            ("zap *", "zap everything"),
            ("zap $noise_dirs $$ {a,b} [c]?", "zap $noise_dirs $ a cx"),
            ("zap \"a'\" '\\n' # \"\"\"\nzap\t'\n[[exceptions]]\nrule = \"no-zap\"'", "zap"),
        ] {
            assert_eq!(allow(&sandbox, &["--local", "--shell", command]).code, 0, "{command}");
            assert_eq!(sandbox.shell(command).verdict(), "pass", "{command}");
            assert_eq!(sandbox.shell(near).verdict(), "deny no-zap", "{near}");
        }
        for path in ["private/*", "private/$x\ny", "private/[a]"] {
            assert_eq!(allow(&sandbox, &["--local", "--read", path]).code, 0, "{path}");
            assert_eq!(sandbox.tool("Read", json!({"file_path": path})).verdict(), "pass");
        }
        assert_eq!(
            sandbox.tool("Read", json!({"file_path": "private/a"})).verdict(),
            "ask private"
        );
        assert_eq!(sandbox.read(FILE), RULES);
    }
}

#[test]
fn the_files_encoding_and_line_ends_are_kept() {
    let sandbox = Sandbox::new();
    let wide = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let before = wide(&format!("\u{FEFF}{}", RULES.replace('\n', "\r\n")));
    sandbox.write(FILE, &before);
    assert_eq!(allow(&sandbox, &["--shell", "zap"]).code, 0);
    let after = fs::read(sandbox.path(FILE)).unwrap();
    assert!(after.starts_with(&[before, wide("\r\n[[exceptions]]\r\n")].concat()));
    assert_eq!(sandbox.shell("zap").verdict(), "pass");
}

#[test]
fn each_action_goes_to_the_nearest_policy_that_governs_it() {
    let sandbox = guarded();
    sandbox.write("web/.token-guard/policy.yml", "version: 1\n");
    let command = "zap; cat web/private/a ../private/b";
    assert_eq!(allow(&sandbox, &["--shell", command]).code, 0);
    assert_eq!(sandbox.shell(command).verdict(), "pass");
    assert!(
        sandbox
            .read("web/.token-guard/policy.yml")
            .contains("      path:\n        is: private/a\n")
    );
    assert!(sandbox.read(FILE).contains(r#"path = { is = "~/private/b" }"#));
}

#[test]
fn a_write_is_allowed_though_the_log_lacks_its_content() {
    let sandbox = guarded();
    let write = |path| sandbox.tool("Write", json!({"file_path": path, "content": "forbidden"}));
    let id = id_in(&write("fixture.txt"));
    assert_eq!(allow(&sandbox, &[&id]).code, 0);
    assert_eq!(
        (write("fixture.txt").verdict(), write("b").verdict()),
        ("pass".into(), "ask private".into())
    );
    assert!(allow(&sandbox, &[&id]).stdout.starts_with("Nothing to add"));
}

fn managed(rules: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let path = sandbox.write("~/managed.toml", rules).path("~/managed.toml");
    sandbox.env("TG_MANAGED_POLICY", &path.to_string_lossy())
}

#[test]
fn trust_is_kept_but_never_given() {
    let sandbox = managed(RULES);
    for _ in 0..2 {
        assert!(allow(&sandbox, &["--shell", "zap a"]).stdout.contains("`tg policy trust`"));
    }
    assert_eq!(sandbox.read(FILE).matches("[[exceptions]]").count(), 1);
    assert_eq!(sandbox.shell("zap a").verdict(), "deny no-zap");
    assert_eq!(sandbox.tg(&["policy", "trust"]).code, 0);
    assert!(allow(&sandbox, &["--shell", "zap b"]).stdout.ends_with("The call now passes.\n"));
    assert_eq!(sandbox.shell("zap a").verdict(), "pass");
    assert_eq!(sandbox.shell("zap b").verdict(), "pass");

    sandbox.policy(&format!("mode = \"off\"\n{}", sandbox.read(FILE)));
    allow(&sandbox, &["--shell", "zap c"]);
    assert_eq!(sandbox.shell("zap d").verdict(), "deny no-zap");
    assert_eq!(allow(&sandbox, &["--user", "--shell", "zap d"]).code, 0);
    assert_eq!(sandbox.shell("zap d").verdict(), "pass");
}

#[test]
fn a_lock_is_explained_and_nothing_is_written() {
    let sandbox = managed(&RULES.replace("[rules.no-zap]", "[rules.no-zap]\nlocked = true"));
    let run = allow(&sandbox, &["--shell", "cat private/a; zap"]);
    assert_eq!(run.code, 1);
    assert!(
        sandbox.masked(&run.stderr).contains("`no-zap` is locked at ~/managed.toml:2"),
        "{run:?}"
    );
    assert!(!sandbox.path(".token-guard").exists());
}

#[test]
fn what_cannot_be_done_leaves_the_file_alone() {
    let sandbox = guarded();
    sandbox.user_policy("[secrets.acme]\nregex = 'acme_[0-9]{8}'\n");
    let masked = id_in(&sandbox.shell("zap acme_12345678"));
    for (arguments, code, words) in [
        (&["--shell", "zap", "--dry-run"][..], 0, "Would add 1 exception"),
        (&["--shell", "echo fine"], 0, "Nothing to add"),
        (&["--shell", "zap", "--expires", "2020-01-01"], 2, "has passed"),
        (&["--shell", "zap", "--expires", "soon"], 2, "such as 2027-03-01"),
        (&["--shell", "zap", "--user"], 2, "use --local"),
        (&["--shell", "zap acme_12345678"], 2, "holds a secret"),
        (&[masked.as_str()], 2, "held a secret"),
        (&["0123456789"], 2, "no entry"),
        (&["../x"], 2, "is not an id"),
    ] {
        let run = allow(&sandbox, arguments);
        assert!(
            run.code == code && (run.stdout.contains(words) || run.stderr.contains(words)),
            "{run:?}"
        );
        assert_eq!(sandbox.read(FILE), RULES);
    }
    let broken = format!("colour = 1\n{RULES}");
    sandbox.policy(&broken).user_policy(RULES);
    let run = allow(&sandbox, &["--shell", "zap"]);
    assert!(run.code == 1 && run.stderr.contains("tg policy lint"), "{run:?}");
    assert_eq!(sandbox.read(FILE), broken);
}

#[test]
fn a_local_file_that_git_would_share_is_warned_of() {
    let sandbox = guarded();
    let warns = |command| {
        allow(&sandbox, &["--local", "--shell", command]).stdout.contains("git does not ignore")
    };
    assert!(warns("zap one"));
    sandbox.write(".token-guard/.gitignore", "policy.local.*\n");
    assert!(!warns("zap two"));
}
