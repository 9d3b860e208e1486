//! A rule on a path holds by every route to it, and only then. No command here is ever run.

mod built_in;
mod generated;
mod past_limits;

use serde_json::json;

use crate::sandbox::Sandbox;
use crate::understanding::assert_verdicts;

const DENIED: &str = "deny keep";

/// A rule that denies the actions `on` to `path`.
fn rule(on: &str, path: &str) -> String {
    format!(
        "[rules.keep]\non = {on}\nwhen.path = '{path}'\ndecision = 'deny'\nreason = 'Keep {{path}}.'\n"
    )
}

/// Two commits, of which the second changes the first migration and adds the second.
fn project(on: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .policy(&rule(on, "db/migrations/**"))
        .write("db/migrations/001.sql", "create table a (id int);\n")
        .write("db/migrations/run.py", "pass\n")
        .write("db/seeds/users.sql", "select 1;\n")
        .write("src/a.js", "a\n")
        .commit()
        .write("db/migrations/001.sql", "create table a (id bigint);\n")
        .write("db/migrations/002.sql", "create table b (id int);\n")
        .commit();
    sandbox
}

#[test]
fn the_refusal_names_the_file_inside_the_folder() {
    let sandbox = project("'delete'");
    assert!(sandbox.shell("rm -rf db").reason().contains("Keep db/migrations/001.sql."));
    let explained = sandbox.tg(&["policy", "explain", "--shell", "rm -rf db"]).stdout;
    assert!(explained.contains("db/migrations/001.sql"), "{explained}");
}

#[test]
fn git_is_judged_by_the_files_that_it_would_change() {
    let sandbox = project("['write', 'delete']");
    sandbox.write("src/a.js", "b\n").commit();
    assert_verdicts(
        &sandbox,
        &[
            ("git checkout HEAD~2 -- .", DENIED),
            ("git checkout HEAD~2 db", DENIED),
            ("git restore -s HEAD~2 :/", DENIED),
            ("git checkout HEAD~1 -- .", "pass"),
            ("git restore --staged --source HEAD~2 db", "pass"),
            ("git revert HEAD~1", DENIED),
            ("git cherry-pick HEAD~2..HEAD", DENIED),
            ("git revert --no-edit HEAD", "pass"),
            ("git checkout HEAD~2", "pass"),
            ("git stash", "pass"),
            ("git restore .", "pass"),
            ("git rm -r --cached db", "pass"),
            ("git rm '*.py'", DENIED),
        ],
    );
    sandbox.write("db/migrations/003.sql", "");
    assert_verdicts(
        &sandbox,
        &[("git stash", "pass"), ("git stash -u", DENIED), ("git clean -fd", DENIED)],
    );
    sandbox.write("db/migrations/001.sql", "changed\n");
    assert_verdicts(
        &sandbox,
        &[
            ("git stash", DENIED),
            ("git stash push -m wip -- db", DENIED),
            ("git stash push src", "pass"),
            ("git stash list", "pass"),
            ("git restore .", DENIED),
            ("git reset --hard", DENIED),
        ],
    );
    sandbox.git(&["stash", "--quiet"]);
    assert_verdicts(&sandbox, &[("git stash pop", DENIED), ("git stash apply 0", DENIED)]);
}

#[test]
fn a_rule_on_deleting_alone_holds_too() {
    let patch =
        "diff --git a/db/migrations/002.sql b/db/migrations/002.sql\ndeleted file mode 100644\n";
    assert_verdicts(
        project("'delete'").write("gone.diff", patch),
        &[
            ("git rm -f db/migrations/001.sql", DENIED),
            ("git revert HEAD", DENIED),
            ("git apply gone.diff", DENIED),
            ("cd src && git am ../gone.diff", DENIED),
            ("git apply -R gone.diff", "pass"),
            ("black db", "pass"),
        ],
    );
}

#[test]
fn a_formatter_reaches_only_its_own_kind_of_file_and_keeps_to_its_ignore_file() {
    let sandbox = project("'write'");
    assert_verdicts(
        &sandbox,
        &[
            ("ruff format", DENIED),
            ("python3 -m black .", DENIED),
            ("ruff format --exclude migrations", "pass"),
            ("ruff check .", "pass"),
            ("cargo fmt", "pass"),
            ("prettier --write .", "pass"),
            ("prettier --write 'db/**/*.{sql,md}'", DENIED),
        ],
    );
    sandbox.write("db/migrations/README.md", "# Order\n");
    assert_eq!(sandbox.shell("npx prettier -w .").verdict(), DENIED);
    sandbox.write(".prettierignore", "# Applied already.\n/db/migrations/\n");
    assert_eq!(sandbox.shell("npx prettier -w .").verdict(), "pass");
}

#[test]
fn a_search_of_a_folder_reads_the_files_that_it_would_show() {
    let sandbox = project("'read'");
    assert_verdicts(
        &sandbox,
        &[
            ("grep -rn bigint .", DENIED),
            ("git grep bigint", DENIED),
            ("rg -g '*.{md,sql}' bigint", DENIED),
            ("grep -rn select .", "pass"),
            ("grep -rl bigint .", "pass"),
            ("grep -r --exclude-dir=migrations bigint .", "pass"),
            ("rg -g '!*.sql' bigint", "pass"),
            ("tar czf /tmp/all.tgz --exclude=db/migrations .", "pass"),
        ],
    );
    let grep = |glob| json!({ "pattern": "bigint", "glob": glob, "output_mode": "content" });
    assert_eq!(sandbox.tool("Grep", grep("*.md,*.sql")).verdict(), DENIED);
    assert_eq!(sandbox.tool("Grep", grep("*.md *.py")).verdict(), "pass");
}

#[test]
fn the_file_tools_of_an_mcp_server_are_routes_too() {
    let sandbox = project("['read', 'write', 'delete']");
    for (tool, arguments) in [
        ("move_file", json!({ "source": "db", "destination": "old" })),
        ("move_file", json!({ "source": "src/a.js", "destination": "db/migrations/a.js" })),
        ("copy_file", json!({ "source": "db", "destination": "/tmp/db" })),
        ("delete_directory", json!({ "path": "db" })),
    ] {
        assert_eq!(
            sandbox.tool(&format!("mcp__files__{tool}"), arguments).verdict(),
            DENIED,
            "{tool}"
        );
    }
}

#[test]
fn a_folder_with_a_policy_of_its_own_is_judged_by_it_from_above() {
    let sandbox = Sandbox::new();
    sandbox
        .write("api/.token-guard/policy.toml", rule("'write'", "gen/**"))
        .write("api/gen/client.py", "pass\n")
        .commit();
    assert_verdicts(&sandbox, &[("black .", DENIED), ("gofmt -w .", "pass")]);
}

#[test]
fn an_exception_for_one_file_does_not_excuse_its_neighbours() {
    let sandbox = project("'delete'");
    let except = |path| {
        format!(
            "{}[[exceptions]]\nrule = 'keep'\nwhen.path = '{path}'\nreason = 'Draft.'\n",
            rule("'delete'", "db/migrations/**")
        )
    };
    sandbox.policy(&except("001.sql"));
    assert!(sandbox.shell("rm -r db").reason().contains("002.sql"));
    sandbox.policy(&except("db/migrations/*"));
    assert_eq!(sandbox.shell("rm -r db").verdict(), "pass");
}

#[test]
fn an_alias_of_a_subcommand_matches_as_that_subcommand() {
    let sandbox = Sandbox::new();
    sandbox.policy(
        "[rules.keep]\non = 'run'\nwhen.subcommand = ['* create', 'pr list']\n\
         decision = 'deny'\nreason = 'No.'\n",
    );
    let aliases = ["gh pr new", "gh issue new", "gh release new v1", "glab mr new", "gh pr ls"];
    assert_verdicts(&sandbox, &aliases.map(|command| (command, DENIED)));
    assert_verdicts(&sandbox, &[("gh pr view new", "pass")]);
}
