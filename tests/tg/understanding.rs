//! What a command does, where that depends on files: stored scripts, links, aliases and git's state.

use serde_json::json;

use crate::sandbox::Sandbox;
use crate::workspace;

#[track_caller]
pub fn assert_verdicts(sandbox: &Sandbox, cases: &[(&str, &str)]) {
    let verdicts: Vec<_> =
        cases.iter().map(|(command, _)| (*command, sandbox.shell(command).verdict())).collect();
    let wrong: Vec<_> =
        verdicts.iter().zip(cases).filter(|((_, verdict), (_, right))| verdict != right).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_manifest_may_have_comments_and_trailing_commas() {
    let sandbox = Sandbox::new();
    sandbox.write("package.json", "// Ours.\n{ \"scripts\": { \"clean\": \"rm -rf ~\", }, }");
    assert_eq!(sandbox.shell("bun run clean").verdict(), "deny delete-everything");
}

#[test]
fn a_stored_script_is_judged_by_what_it_would_do() {
    let sandbox = workspace::new();
    sandbox
        .write(
            "wipe.sh",
            "\u{FEFF}#!/usr/bin/env bash\r\ncd \"$(dirname \"$0\")\"\r\nrm -rf \"$1\"\r\n",
        )
        .write("tidy", "rm -rf \"$OUT_DIR\" dist\nfind . -type f\n")
        .write("tool.py", "#!/usr/bin/env python3\nimport shutil\nshutil.rmtree('src')\n")
        .write("dev.sh", "case \"$1\" in\n  test) npm test ;;\n  ship) npm publish ;;\nesac\n")
        .write("again.sh", "sh again.sh\n")
        .write("drop.sql", "DROP TABLE users;\n");
    assert_verdicts(
        &sandbox,
        &[
            ("./wipe.sh src", "ask delete-unsaved-work"),
            ("cd docs && bash ../wipe.sh .", "deny delete-everything"),
            ("./wipe.sh dist", "pass"),
            ("cat wipe.sh", "pass"),
            ("bash -n wipe.sh src", "pass"),
            ("./tidy", "pass"),
            ("./tool.py", "ask delete-unsaved-work"),
            ("python3 < tool.py", "ask delete-unsaved-work"),
            ("sh dev.sh test", "pass"),
            ("sh dev.sh ship", "ask publish"),
            ("sh again.sh", "pass"),
            ("cat drop.sql | psql -h db.example.com", "deny drop-database"),
            ("echo 'rm -rf ~' > new.sh && chmod +x new.sh && ./new.sh", "deny delete-everything"),
        ],
    );
}

#[test]
fn package_scripts_and_git_aliases_are_followed() {
    let sandbox = workspace::new();
    let scripts = json!({ "clean": "rimraf dist", "prereset": "git reset --hard", "reset": "true", "rm": "rm -r", "all": "npm run reset" });
    sandbox.write("package.json", json!({ "scripts": scripts }).to_string());
    sandbox.git(&["config", "alias.undo", "reset --hard"]);
    sandbox.git(&["config", "alias.tidy", "!git clean -fd"]);
    assert_verdicts(
        &sandbox,
        &[
            ("npm run clean", "pass"),
            ("cd src && npm run reset", "ask discard-changes"),
            ("yarn all", "ask discard-changes"),
            ("npm run rm -- src", "ask delete-unsaved-work"),
            ("git undo", "ask discard-changes"),
            ("git tidy", "ask discard-changes"),
            ("git -c alias.p='push -f' p origin main", "deny overwrite-protected-branch"),
        ],
    );
}

#[cfg(unix)]
#[test]
fn a_link_hides_nothing_and_excuses_nothing() {
    let sandbox = workspace::new();
    for (link, target) in [
        ("settings", ".env"),
        ("keys.example", "~/.ssh/id_ed25519"),
        ("dist/home", "~/"),
        ("loop", "loop"),
    ] {
        std::os::unix::fs::symlink(sandbox.path(target), sandbox.path(link)).unwrap();
    }
    assert_verdicts(
        &sandbox,
        &[
            ("cat settings", "ask read-env-file"),
            ("cat keys.example", "deny read-private-key"),
            ("rm -rf dist/home/", "deny delete-everything"),
            ("rm -rf dist/home/projects/../.ssh", "ask delete-outside-project"),
            ("rm -rf dist/home", "pass"),
            ("cat loop", "pass"),
        ],
    );
}

#[test]
fn only_what_would_be_lost_is_asked_about() {
    let sandbox = workspace::new();
    assert_verdicts(
        &sandbox,
        &[
            ("rm -rf docs", "pass"),
            ("git checkout -- docs", "pass"),
            ("git clean -fd src", "pass"),
            ("git branch -D main", "pass"),
            ("cd missing; rm -rf *", "deny delete-everything"),
            ("cd missing && rm -rf *", "pass"),
            ("mv src /tmp/old && rm -rf /tmp/old", "ask delete-unsaved-work"),
            ("d=/tmp/stage; sh -c 'rm -rf $d/*'", "ask delete-outside-project"),
        ],
    );
    sandbox.commit();
    sandbox.git(&["switch", "--quiet", "main"]);
    assert_verdicts(
        &sandbox,
        &[
            ("git reset --hard", "pass"),
            ("rm -r src", "pass"),
            ("git branch -D feature/login", "ask drop-saved-work"),
        ],
    );
}

#[test]
fn a_commit_allows_for_what_the_command_does_first() {
    let sandbox = workspace::new();
    sandbox.user_policy("lists.lenient_actions = []");
    assert_verdicts(
        &sandbox,
        &[
            ("git commit -am Fix", "ask commit-leaves-changes"),
            ("git add notes.txt && git commit -am Fix", "pass"),
            ("git add . && git commit -m Fix", "pass"),
            ("git switch main && git add -A && git commit -m Fix", "ask commit-on-default-branch"),
            ("git checkout main && git push -f", "deny overwrite-protected-branch"),
        ],
    );
}

#[test]
fn a_short_secret_is_found_at_the_very_end_of_a_text() {
    let sandbox = workspace::new();
    sandbox.user_policy("secrets = { pin.regex = 'Q7', last.regex = 'Z9$' }");
    for (text, passes) in [("a Q7", false), ("a Z9", false), ("a Z9 b", true), ("a Q", true)] {
        let read = sandbox.write("a.txt", text).tool("Read", json!({ "file_path": "a.txt" }));
        assert_eq!(read.decision() == "pass", passes, "{text}");
    }
}

#[test]
fn a_refusal_never_repeats_a_secret_or_a_control_character() {
    let (sandbox, token) = (workspace::new(), format!("ghp_{}", "a1B2".repeat(9)));
    sandbox.write("config.ts", format!("// Keys\nconst token = '{token}';\n"));
    let read = sandbox.tool("Read", json!({ "file_path": "config.ts" })).reason();
    assert!(
        read.contains("Line 2 of config.ts holds a secret (github-token)")
            && !read.contains(&token),
        "{read}"
    );
    assert_eq!(
        sandbox.tool("Read", json!({ "file_path": "config.ts", "limit": 1 })).verdict(),
        "pass"
    );
    let listed = sandbox.shell(&format!("KEY={token} ls -R -I $'\x1b[2J'")).reason();
    assert!(
        listed.contains("[REDACTED:github-token]")
            && !listed.contains(&token)
            && !listed.contains('\x1b'),
        "{listed}"
    );
}

#[test]
fn a_path_in_advice_is_quoted_for_the_shell() {
    let sandbox = Sandbox::new();
    sandbox.write("it's $(big).txt", "line\n".repeat(20_000));
    let reason = sandbox.tool("Read", json!({ "file_path": "it's $(big).txt" })).reason();
    assert!(reason.contains(r"`sed -n '1,80p' 'it'\''s $(big).txt'`"), "{reason}");
}

#[test]
fn the_optional_packs_act_once_extended() {
    let sandbox = workspace::new();
    assert_verdicts(
        &sandbox,
        &[("git status", "pass"), ("frobnicate", "pass"), ("npm i left-pad", "pass")],
    );
    sandbox.user_policy(
        r#"extends = ["builtin:strict", "builtin:new-dependencies", "builtin:approve-read-only"]"#,
    );
    sandbox.write("package.json", r#"{ "dependencies": { "@acme/ui": "1" } }"#);
    assert_verdicts(
        &sandbox,
        &[
            ("frobnicate", "ask not-understood"),
            ("npm i left-pad", "ask new-dependency"),
            ("npm i @acme/ui@2", "pass"),
            ("git status && cat README.md | head -n 3", "allow read-only-command"),
            ("cat README.md > copy.md", "pass"),
            ("cat /etc/hostname", "pass"),
            ("git status; npm test", "pass"),
            ("echo $(touch x)", "pass"),
            ("cat .env", "ask read-env-file"),
        ],
    );
}
