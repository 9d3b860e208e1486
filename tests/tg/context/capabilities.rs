use serde_json::json;

use super::{each, encodings, report};
use crate::sandbox::Sandbox;

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write(".gitignore", "config/local.json\n")
        .write("package.json", r#"{"scripts": {"build": "x", "test:unit": "x"}}"#)
        .write("packages/web/package.json", r#"{"scripts": {"dev": "x"}}"#)
        .write("packages/web/app/page.tsx", "")
        .write(
            "Makefile",
            "OS := linux mac\n.PHONY: gone\nall check: a\n\tnot: this\ndist-%:\n$(OS):\n",
        )
        .write("justfile", "set quiet\n@fmt *args:\n  x\nalias f := fmt\n")
        .write("scripts/run.sh", "")
        .write("src/lib/util.ts", "")
        .write("docs/My Notes.md", "")
        .write("~/tools/x.sh", "");
    sandbox
}

#[test]
fn stale_paths_and_commands_are_broken() {
    let stale = [
        "src/gone.ts",
        "src/lib/gone",
        "old/thing.py:12",
        "./gone.sh --all",
        "~/tools/gone.sh",
        "/no/such/tool",
        "npm run lint",
        "CI=1 pnpm run -s lint -- --fix",
        "yarn test:e2e",
        "npm test",
        "pnpm lint",
        "cd x && make -j4 gone",
        "just lint",
        "uv run python scripts/gone.py",
        "bash deploy.sh <target>",
    ];
    let doc = String::from_iter(stale.map(|it| format!("- Use `{it}`.\n")))
        + "\nSee [this](docs/gone.md#top), `src/gone.ts`.\n";
    let sandbox = project();
    for saved in encodings(&doc) {
        let broken = &report(sandbox.write("CLAUDE.md", saved), "capabilities", 1)["broken"];
        assert_eq!(each(broken, "text"), json!([&stale[..], &["docs/gone.md#top"]].concat()));
        assert_eq!(
            json!([broken[4]["line"], broken[4]["resolved"]]),
            json!([5, "~/tools/gone.sh"])
        );
    }
}

#[test]
fn what_exists_is_ok() {
    let sound = [
        "scripts/run.sh --fast",
        "src/lib/",
        "src/lib/util",
        "src/lib/util.ts:3:1",
        "app/page.tsx",
        "docs/My Notes.md",
        "~/tools/x.sh",
        "npm run dev",
        "yarn test:unit",
        "make check",
        "make dist-zip",
        "make mac",
        "just f",
        "git status",
    ];
    let sandbox = project();
    sandbox.write("CAPABILITIES.md", String::from_iter(sound.map(|it| format!("`{it}` "))));
    assert_eq!(report(&sandbox, "capabilities", 0)["ok"], sound.len());
}

#[test]
fn things_that_only_look_like_paths_raise_no_alarm() {
    let doc = "\
Use `/compact`, `origin/main`, `feat/login`, `owner/repo`, `application/json`, `and/or`, `next/image`, `n/a`,
`@scope/pkg/index.js`, `@/lib/x.ts`, `github.com/a/b.js`, `https://example.com/a.md`, `net/http.Client`, `src/**/*.rs`,
`src/<name>/mod.rs`, `src/{a,b}.ts`, `$HOME/x.sh`, `./...`, `10.0.0.0/8`, `/api/users`, `/users/:id`, `--out=a/b.txt`,
`path/to/file.py`, `tests/test_foo.py`, `dist/index.js`, `config/local.json`, `C:\\Tools\\x.exe`, `/dev/tty9x`,
`npm run <script>`, `npm run test:*`, `npm install`, `yarn tsc`, `bun test`, `~/.app/config.toml`, `make`, `make -C other all2`, `python -m pytest`, `setup.py`.

The route is `/settings/profile`. Name the branch `docs/typo`. Add a module, e.g. `src/billing.ts`.
[A site](https://example.com/gone.md), [a heading](#gone), [`lib/theirs.rs`](https://example.com).

```sh
make gone
```

The back end is in `../backend`. On the server, see `/opt/shop/config.toml`. Users land on `/web/welcome`.

## Routes

- `/billing/plans`

## More

| Page | Who |
|---|---|
| `/team/invite` | Owners |
";
    let sandbox = project();
    sandbox.write("AGENTS.md", doc);
    assert_eq!(report(&sandbox, "capabilities", 0)["broken"], json!([]));
    assert_eq!(each(&report(&sandbox, "capabilities --fenced", 1)["broken"], "line"), json!([11]));
}

#[test]
fn a_makefile_that_cannot_be_read_whole_accuses_nothing() {
    let sandbox = project();
    sandbox.write("Makefile", "include $(SDK)/rules\n").write("AGENTS.md", "`make flash`");
    assert_eq!(
        each(&report(&sandbox, "capabilities", 0)["unchecked"], "text"),
        json!(["make flash"])
    );
}

#[test]
fn a_generated_makefile_is_read_in_one_pass() {
    let sandbox = project();
    let rules = String::from_iter((0..4000).map(|it| format!("V{it} = t{it}\n$(V{it}):\n")));
    sandbox.write("Makefile", rules).write("AGENTS.md", "`make t7`, `make gone`");
    assert_eq!(each(&report(&sandbox, "capabilities", 1)["broken"], "text"), json!(["make gone"]));
}

#[test]
fn project_only_leaves_this_machine_out() {
    let sandbox = project();
    report(sandbox.write("AGENTS.md", "`/opt/no/such/tool`"), "capabilities", 1);
    report(&sandbox, "capabilities --project-only", 0);
}

#[test]
fn the_document_and_the_base_can_be_named() {
    let sandbox = project();
    report(&sandbox, "capabilities", 2);
    report(&sandbox, "capabilities --doc gone.md", 2);
    sandbox.write("~/notes/tools.md", "`tools/x.sh`");
    report(&sandbox, "capabilities --doc ../notes/tools.md", 1);
    assert_eq!(report(&sandbox, "capabilities --doc ../notes/tools.md --base ..", 0)["ok"], 1);
}
