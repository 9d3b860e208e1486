//! Rules 1 to 5, which judge one call by itself.

use serde_json::{Value, json};

use super::{assert_each, assert_silent, edit, handbook, write};

#[test]
fn pull_requests_are_opened_as_drafts() {
    let sandbox = handbook();
    let plain = ["gh pr create --fill", "gh pr new -t -d", "gh pr create --draft=false"];
    assert_each(&sandbox, "deny draft-pull-requests", &plain);
    let drafts = ["gh pr create --fill --draft", "gh pr create -d --fill", "gh pr view 7"];
    assert_each(&sandbox, "pass", &drafts);
}

#[test]
fn a_committed_migration_never_changes() {
    let (sandbox, denied) = (handbook(), "deny keep-migrations");
    sandbox.write("db/migrations/001.sql", "create table a;\n").commit();
    assert_eq!(edit(&sandbox, "db/migrations/001.sql", "a;", "b;").verdict(), denied);
    let changes = [
        "sed -i s/a/b/ db/migrations/001.sql",
        "git rm db/migrations/001.sql",
        "git mv db/migrations/001.sql db/migrations/000.sql",
        "rm -r db",
        "rm db/migrations/*.sql",
    ];
    assert_each(&sandbox, denied, &changes);

    assert_eq!(write(&sandbox, "db/migrations/002.sql", "create table b;\n").verdict(), "pass");
    sandbox.write("db/migrations/002.sql", "create table b;\n").git(&["add", "db"]);
    assert_eq!(edit(&sandbox, "db/migrations/002.sql", "b;", "c;").verdict(), "pass");
    let harmless = [
        "cat db/migrations/001.sql",
        "mkdir -p db/migrations",
        "cp db/migrations/001.sql db/migrations/003.sql",
        "git restore db/migrations/001.sql",
    ];
    assert_each(&sandbox, "pass", &harmless);
    sandbox.commit();
    assert_eq!(edit(&sandbox, "db/migrations/002.sql", "b;", "c;").verdict(), denied);
}

#[test]
fn no_check_is_silenced() {
    const TEST: &str = "it('adds', () => {\n  expect(a).toBe(1);\n  expect(b).toBe(2);\n});\n\
                        it.skip('old', () => {});\n";
    let (sandbox, denied) = (handbook(), "deny keep-checks");
    sandbox.write("a.test.ts", TEST).commit();
    for (old, new, verdict) in [
        ("it(", "it.skip(", denied),
        ("('adds'", ".skip('adds'", denied),
        ("  expect(b).toBe(2);\n", "", denied),
        ("expect(b)", "// expect(b)", denied),
        ("it.skip('old'", "// @ts-ignore\nit('old'", denied),
        ("it.skip('old', () => {});", "it.skip('old', () => {});\nit('new', () => {});", "pass"),
        ("it.skip('old'", "it.skip('older'", "pass"),
        ("expect(a).toBe(1)", "expect(a).toBe(3)", "pass"),
    ] {
        assert_eq!(edit(&sandbox, "a.test.ts", old, new).verdict(), verdict, "edit to {new}");
        let whole = TEST.replacen(old, new, 1);
        assert_eq!(write(&sandbox, "a.test.ts", &whole).verdict(), verdict, "write of {new}");
    }
    assert_each(&sandbox, denied, &["echo \"it.skip('x')\" >> a.test.ts"]);
}

#[test]
fn branches_are_named_and_tags_are_not_made() {
    let sandbox = handbook();
    for setup in ["branch old", "branch v3", "tag v1"] {
        sandbox.git(&Vec::from_iter(setup.split(' ')));
    }
    let branches = [
        "git switch -c wip",
        "git checkout -b wip main",
        "git branch wip",
        "git branch -m old wip",
        "git worktree add -b wip ../w",
        "git worktree add ../wip",
        "git stash branch wip",
        "git push origin HEAD:wip",
    ];
    let tags = [
        "git tag v2",
        "git tag \"$(cat VERSION)\"",
        "git tag -a -m Release v2",
        "git push origin v1",
        "git push origin tag v9",
        "git push --follow-tags",
        "gh release create v2",
        "npm version patch",
    ];
    let harmless = [
        "git switch -c fix/a",
        "git switch -c feat/b && git push -u origin feat/b",
        "git switch old",
        "git checkout -B old",
        "git branch -d old",
        "git branch --contains old",
        "git branch -u origin/old old",
        "git worktree add ../w old",
        "git tag",
        "git tag -l 'v*'",
        "git push origin v3",
        "git push origin \"$(git branch --show-current)\"",
        "git push origin HEAD:v3",
    ];
    for _ in ["loose", "packed"] {
        assert_each(&sandbox, "deny branch-names", &branches);
        assert_each(&sandbox, "deny no-tags", &tags);
        assert_silent(&sandbox, "no-tags", &harmless);
        sandbox.git(&["pack-refs", "--all"]);
    }
    let leased = sandbox.shell("git push --follow-tags --force-with-lease origin old");
    assert_eq!(leased.verdict(), "pass");
    let made = sandbox.tool("mcp__github__create_branch", json!({ "branch": "wip" }));
    assert_eq!(made.verdict(), "deny branch-names");
}

#[test]
fn tickets_go_in_one_project_and_below_the_highest_priority() {
    let sandbox = handbook();
    let file = |fields: Value| {
        sandbox.tool("mcp__jira__create_issue", json!({ "fields": fields })).verdict()
    };
    let (eng, denied) = (json!({ "key": "ENG" }), "deny ticket-fields");
    assert_eq!(file(json!({ "project": { "key": "OPS" } })), denied);
    assert_eq!(file(json!({ "project": { "id": 7 } })), denied);
    assert_eq!(file(json!({ "project": eng, "priority": { "name": "Highest" } })), denied);
    assert_eq!(file(json!({ "project": eng })), "pass");
    assert_eq!(file(json!({ "project": eng, "parent": { "key": "OPS-4" } })), "pass");
    assert_eq!(file(json!({ "project": eng, "components": [{ "name": "Highest" }] })), "pass");
}
