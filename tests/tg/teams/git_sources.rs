//! Policies in real git repositories.

use std::fs;

use super::{assert_has, denies, files_below, policy, shell_in};
use crate::sandbox::Sandbox;

const LOCK: &str = ".token-guard/policy.lock";
const COPIES: &str = "~/.local/state/token-guard/sources";
const VENDORED: &str = ".token-guard/policy.vendored";

/// Commits `files` to the repository `~/NAME`, moves its tag `v1` there, and gives the commit.
pub(super) fn publish(sandbox: &Sandbox, name: &str, files: &[(&str, &str)]) -> String {
    for (path, text) in files {
        sandbox.write(&format!("~/{name}/{path}"), text);
    }
    let folder = format!("../{name}");
    let git = |arguments: &[&str]| sandbox.git(&[&["-C", &folder], arguments].concat());
    git(&["init", "--quiet", "--template=", "--initial-branch=main"]);
    git(&["add", "--all"]);
    git(&["commit", "--quiet", "--allow-empty", "--message=Publish"]);
    git(&["tag", "--force", "--annotate", "--message=Release", "v1"]);
    git(&["rev-parse", "HEAD"]).trim().to_owned()
}

/// The line that extends the repository `~/NAME`, with `more` keys.
pub(super) fn extends(sandbox: &Sandbox, name: &str, more: &str) -> String {
    format!("extends = [{{ git = 'file://{}/{name}', {more} }}]\n", sandbox.home.display())
}

/// A project that extends, and has pinned, a repository that locks a rule against `alpha`.
fn pinned() -> Sandbox {
    let sandbox = Sandbox::new();
    publish(&sandbox, "org", &[("policy.toml", &denies("alpha", "locked = true"))]);
    sandbox.policy(&extends(&sandbox, "org", "tag = 'v1'"));
    policy(&sandbox, &["update"], 0);
    sandbox
}

#[track_caller]
fn assert_asks(sandbox: &Sandbox, parts: &[&str]) {
    let run = sandbox.shell("echo hello");
    assert_eq!(run.decision(), "ask", "{run:?}");
    parts.iter().for_each(|part| assert_has(&run.reason(), part));
}

#[test]
fn publish_extend_pin_move_the_tag_update_tamper_and_go_offline() {
    let sandbox = Sandbox::new();
    let verdicts = || ["alpha", "beta"].map(|program| sandbox.shell(program).verdict());
    let first = publish(&sandbox, "org", &[("policy.toml", &denies("alpha", ""))]);
    sandbox.policy(&extends(&sandbox, "org", "tag = 'v1'"));
    assert_asks(&sandbox, &["is not pinned", "tg policy update"]);
    policy(&sandbox, &["update", "--locked"], 1);

    assert_has(&policy(&sandbox, &["update"], 0), "pinned");
    let lock = sandbox.read(LOCK);
    ["version = 1", &first, "sha256:"].iter().for_each(|part| assert_has(&lock, part));
    assert_eq!(verdicts(), ["deny no-alpha", "pass"]);

    // A tag that moves changes nothing until somebody updates, not even in a new clone.
    let second = publish(&sandbox, "org", &[("policy.toml", &denies("beta", ""))]);
    fs::remove_dir_all(sandbox.path(COPIES)).unwrap();
    assert_asks(&sandbox, &["is missing", "tg policy update --locked"]);
    policy(&sandbox, &["update", "--locked"], 0);
    assert_eq!(
        (verdicts(), sandbox.read(LOCK)),
        (["deny no-alpha", "pass"].map(String::from), lock)
    );

    let report = sandbox.tg(&["policy", "update", "--json"]).json();
    let field =
        |name: &str| report.pointer(&format!("/sources/0/{name}")).unwrap().as_str().unwrap();
    assert_eq!(["change", "previous", "commit"].map(field), ["tag-moved", &first, &second]);
    assert_eq!(verdicts(), ["pass", "deny no-beta"]);

    fs::write(format!("{}/policy.toml", field("copy")), "mode = 'off'").unwrap();
    assert_asks(&sandbox, &["has been altered", "tg policy update --locked"]);
    policy(&sandbox, &["update", "--locked"], 0);

    let lock = sandbox.read(LOCK);
    fs::remove_dir_all(sandbox.path("~/org")).unwrap();
    fs::remove_dir_all(sandbox.path("~/.cache")).unwrap();
    assert_has(&policy(&sandbox, &["update"], 1), "cannot be fetched");
    policy(&sandbox, &["update", "--locked"], 0);
    assert_eq!(
        (verdicts(), sandbox.read(LOCK)),
        (["pass", "deny no-beta"].map(String::from), lock)
    );
}

#[test]
fn update_compiles_ahead() {
    let sandbox = pinned();
    let cached = files_below(&sandbox.path("~/.cache/token-guard/policies"));
    assert_eq!(sandbox.shell("alpha").verdict(), "deny no-alpha");
    assert_eq!(
        (cached.len(), files_below(&sandbox.path("~/.cache/token-guard/policies"))),
        (1, cached)
    );
}

#[test]
fn a_vendored_copy_works_in_a_clone_with_other_line_ends_and_no_network() {
    let sandbox = pinned();
    policy(&sandbox, &["update", "--locked", "--vendor"], 0);
    publish(&sandbox, "org", &[("policy.toml", &denies("beta", ""))]);
    policy(&sandbox, &["update"], 0);
    assert_eq!(
        files_below(&sandbox.path(VENDORED)).len(),
        1,
        "the old copy goes, and the new one is vendored"
    );

    sandbox.commit().git(&["clone", "--quiet", "--config=core.autocrlf=true", ".", "../clone"]);
    assert_has(&sandbox.read(&format!("~/clone/{LOCK}")), "\r\n");
    ["~/org", COPIES].iter().for_each(|folder| fs::remove_dir_all(sandbox.path(folder)).unwrap());
    assert_eq!(shell_in(&sandbox, "~/clone", &[], "beta").verdict(), "deny no-beta");

    fs::write(files_below(&sandbox.path(VENDORED)).first().unwrap(), "").unwrap();
    assert_asks(&sandbox, &["has been altered"]);
}

#[test]
fn sources_extend_sources_and_a_diamond_is_pinned_once() {
    let sandbox = Sandbox::new();
    let base = extends(&sandbox, "base", "branch = 'main', path = 'rules'");
    publish(
        &sandbox,
        "base",
        &[("rules/a.toml", &denies("alpha", "")), ("unused.toml", "not toml")],
    );
    publish(&sandbox, "left", &[(".token-guard/policy.toml", &base)]);
    publish(
        &sandbox,
        "right",
        &[("policy.yaml", "extends: more/b.toml"), ("more/b.toml", &(base + &denies("beta", "")))],
    );
    sandbox.policy("extends = [{ git = '../../right' }, { git = '~/left', tag = 'v1' }]");
    policy(&sandbox, &["update"], 0);
    let lock = sandbox.read(LOCK);
    assert_eq!(
        (lock.matches("[[source]]").count(), lock.matches("sha256:").count()),
        (3, 4),
        "{lock}"
    );
    assert_eq!(["alpha", "beta"].map(|it| sandbox.shell(it).decision()), ["deny", "deny"]);

    sandbox.policy("extends = [{ git = '~/left', tag = 'v1' }, { git = '../../right' }]");
    policy(&sandbox, &["update"], 0);
    assert_eq!(sandbox.read(LOCK), lock);
    sandbox.policy("");
    assert_has(&policy(&sandbox, &["update"], 0), "removed");
    assert!(!sandbox.path(LOCK).exists());
}

#[test]
fn a_commit_can_be_named_by_the_start_of_its_id() {
    let sandbox = Sandbox::new();
    let commit = publish(&sandbox, "org", &[("policy.toml", &denies("alpha", ""))]);
    publish(&sandbox, "org", &[("policy.toml", "")]);
    sandbox.policy(&extends(&sandbox, "org", &format!("rev = '{commit:.9}'")));
    policy(&sandbox, &["update"], 0);
    assert_eq!(sandbox.shell("alpha").verdict(), "deny no-alpha");
}

#[test]
fn a_release_with_a_mistake_is_not_pinned_and_the_old_one_stays_in_force() {
    let sandbox = pinned();
    let lock = sandbox.read(LOCK);
    publish(&sandbox, "other", &[("policy.toml", &extends(&sandbox, "org", "tag = 'v1'"))]);
    for (text, cause) in [
        ("extends = ['../../../../app/.token-guard/policy.toml']", "leaves the repository"),
        ("extends = ['~/own.toml']", "leaves the repository"),
        ("extends = ['gone.toml']", "there is no policy at `gone.toml`"),
        ("extends = [{ git = '../other' }]", "a path on this machine"),
        (&extends(&sandbox, "other", "tag = 'v1'"), "ends up extending itself"),
        ("requires = '>=99'", "upgrade tg"),
        ("[rules.x]\non = 'run'\ndecision = 'deny'\nwhen.command.regex = '('", "invalid regex"),
    ] {
        publish(&sandbox, "org", &[("policy.toml", text)]);
        assert_has(&policy(&sandbox, &["update"], 1), cause);
        assert_eq!(sandbox.read(LOCK), lock);
    }
    assert_eq!(["alpha", "echo"].map(|it| sandbox.shell(it).decision()), ["deny", "pass"]);
}

#[test]
fn a_pinned_source_that_needs_a_newer_tg_makes_calls_ask() {
    use tg_policy::layers::lock::content_hash;
    let sandbox = pinned();
    let copy = files_below(&sandbox.path(COPIES)).pop().unwrap();
    let old = fs::read_to_string(&copy).unwrap();
    let new = format!("requires = '>=99'\n{old}");
    fs::write(copy, &new).unwrap();
    sandbox.write(LOCK, sandbox.read(LOCK).replace(&content_hash(&old), &content_hash(&new)));
    assert_asks(&sandbox, &["needs tg >=99", "upgrade tg"]);
    assert_eq!(sandbox.shell("alpha").verdict(), "deny no-alpha");

    fs::remove_dir_all(sandbox.path(COPIES)).unwrap();
    assert_has(&policy(&sandbox, &["update", "--locked"], 1), "does not have the lock's hash");
}

#[test]
fn a_lock_that_cannot_be_used_makes_calls_ask() {
    let sandbox = pinned();
    let lock = sandbox.read(LOCK);
    let newer = lock.replace("version = 1", "version = 2");
    sandbox.write(LOCK, &newer);
    assert_asks(&sandbox, &["newer tg"]);
    policy(&sandbox, &["update"], 1);
    assert_eq!(sandbox.read(LOCK), newer);

    sandbox.write(LOCK, format!("<<<<<<< HEAD\n{lock}"));
    assert_asks(&sandbox, &["is damaged", "tg policy update"]);
    policy(&sandbox, &["update"], 0);
    assert_eq!(sandbox.read(LOCK), lock);
}

#[test]
fn a_mistake_that_hides_a_source_makes_calls_ask_and_keeps_its_pin() {
    let sandbox = pinned();
    let (lock, line) = (sandbox.read(LOCK), extends(&sandbox, "org", "tag = 'v1'"));
    for text in [line.replace("}]", "}"), line.replace("extends", "extend")] {
        sandbox.policy(&text);
        assert_asks(&sandbox, &["has a mistake", "tg policy lint"]);
        policy(&sandbox, &["update"], 1);
        assert_eq!(sandbox.read(LOCK), lock);
    }
}

#[test]
fn what_could_pass_for_an_option_or_a_helper_never_reaches_git() {
    let sandbox = Sandbox::new();
    for (source, cause) in [
        ("git = 'ext::true'", "not the address"),
        ("git = '--upload-pack=true'", "not the address"),
        ("git = '../org', tag = '--upload-pack=true'", "not the name"),
        ("git = '../org', branch = 'a:refs/heads/b'", "not the name"),
        ("git = '../org', rev = 'main'", "not a commit's id"),
        ("git = '../org', tag = 'a', branch = 'b'", "more than one"),
    ] {
        sandbox.policy(&format!("extends = [{{ {source} }}]"));
        assert_has(&policy(&sandbox, &["update"], 1), cause);
    }
}

#[test]
fn credentials_are_neither_pinned_nor_printed() {
    // Git is told to find this address in the sandbox, and may use no other protocol.
    let sandbox = Sandbox::new().env("GIT_ALLOW_PROTOCOL", "file");
    let url = "https://ci:hunter2@git.invalid/";
    sandbox.git(&[
        "config",
        "--global",
        &format!("url.{}/.insteadOf", sandbox.home.display()),
        url,
    ]);
    sandbox.policy(&format!("extends = [{{ git = '{url}org' }}]"));
    let mut said = sandbox.shell("alpha").stdout + &policy(&sandbox, &["update"], 1);
    publish(&sandbox, "org", &[("policy.toml", "")]);
    said += &(policy(&sandbox, &["update", "--json"], 0) + &sandbox.read(LOCK));
    assert_has(&said, "https://git.invalid/org");
    assert!(!said.contains("hunter2"), "{said}");
}

#[test]
fn fetched_patterns_start_at_the_project_and_only_the_source_lifts_its_locks() {
    let sandbox = Sandbox::new();
    let rule = denies("alpha", "locked = true\nunless.cwd = 'tools/free/**'");
    let exception = |word| {
        format!("[[exceptions]]\nrule = 'no-alpha'\nwhen.args = '{word}'\nreason = 'Fine.'\n")
    };
    let top = format!("extends = 'rule.toml'\n{}", exception("own"));
    publish(
        &sandbox,
        "org",
        &[("policy.toml", &top), ("rule.toml", &rule), ("lenient.toml", "mode = 'off'")],
    );
    sandbox.user_policy(&(extends(&sandbox, "org", "tag = 'v1'") + &exception("user")));
    sandbox
        .write(".token-guard/policy.local.toml", extends(&sandbox, "org", "path = 'lenient.toml'"));
    sandbox.write("tools/free/file", "");
    policy(&sandbox, &["update"], 0);
    policy(&sandbox, &["trust"], 0);
    let locks = ["~/.config/token-guard/policy.lock", ".token-guard/policy.local.lock", LOCK];
    assert_eq!(locks.map(|lock| sandbox.path(lock).exists()), [true, true, false]);
    let commands = ["alpha", "alpha user", "alpha own", "cd tools/free && alpha"];
    assert_eq!(commands.map(|it| sandbox.shell(it).decision()), ["deny", "deny", "pass", "pass"]);
}

#[cfg(unix)]
#[test]
fn a_managed_source_is_kept_where_all_users_can_read_it() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::new();
    let managed = sandbox.path("~/managed");
    let sandbox = sandbox.env("TG_MANAGED_POLICY", managed.to_str().unwrap());
    publish(&sandbox, "org", &[("policy.toml", &denies("alpha", ""))]);
    sandbox.write("~/managed/policy.toml", extends(&sandbox, "org", "tag = 'v1'"));
    let script = ["-c", "umask 077 && \"$0\" policy update", crate::sandbox::TG];
    assert_eq!(sandbox.run(sandbox.command("bash").args(script), "").code, 0);
    let copy = files_below(&managed.join("policy.vendored")).pop().unwrap();
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        [&managed.join("policy.lock"), &copy, copy.parent().unwrap()].map(mode),
        [0o644, 0o644, 0o755]
    );
    assert_eq!(
        shell_in(
            &sandbox,
            "",
            &[("XDG_STATE_HOME", sandbox.path("~/other").to_str().unwrap())],
            "alpha"
        )
        .decision(),
        "deny"
    );
}

#[cfg(unix)]
#[test]
fn links_are_followed_neither_in_a_source_nor_into_the_vendored_folder() {
    use std::os::unix::fs::symlink;
    let sandbox = pinned();
    sandbox.write("~/elsewhere/own.toml", "");
    symlink(sandbox.path("~/elsewhere"), sandbox.path(VENDORED)).unwrap();
    assert_has(&policy(&sandbox, &["update", "--vendor"], 1), "symbolic link");
    assert_eq!(files_below(&sandbox.path("~/elsewhere")).len(), 1);

    fs::remove_file(sandbox.path(VENDORED)).unwrap();
    symlink(sandbox.path("~/elsewhere/own.toml"), sandbox.path("~/org/link.toml")).unwrap();
    publish(&sandbox, "org", &[("policy.toml", "extends = 'link.toml'")]);
    assert_has(&policy(&sandbox, &["update"], 1), "symbolic link");
}
