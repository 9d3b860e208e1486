//! Task runners and workspaces: the task that a command names is read from the project's own file.

use crate::sandbox::Sandbox;

const WIPE: &str = "ask reset-database";

fn assert_verdicts(sandbox: &Sandbox, cases: &[(&str, &str)]) {
    for (command, verdict) in cases {
        assert_eq!(sandbox.shell(command).verdict(), *verdict, "{command}");
    }
}

#[test]
fn a_recipe_is_judged_with_the_tasks_that_it_needs() {
    let sandbox = Sandbox::new();
    let makefile =
        "DO ?= db:drop\r\nfresh: wipe\r\nwipe:\r\n\t@rails $(DO)\r\nlint:\r\n\truff check\r\n";
    sandbox.write("api/Makefile", makefile).write("justfile", "wipe:\n    rails db:drop\n");
    assert_verdicts(
        &sandbox,
        &[
            ("make -C api lint fresh", WIPE),
            ("cd api && make -j4 wipe", WIPE),
            ("make -C api wipe DO=db:migrate", "pass"),
            ("make -C api -n wipe", "pass"),
            ("make -C api lint", "pass"),
            ("just wipe", WIPE),
            ("just --show wipe", "pass"),
        ],
    );
}

#[test]
fn tasks_are_read_from_json_toml_and_yaml() {
    let sandbox = Sandbox::new();
    sandbox
        .write(
            "mise.toml",
            "[tasks]\ndb = 'rails'\n[tasks.'db:new']\nrun = ['ls', 'rails db:drop']\n",
        )
        .write(
            "Taskfile.yml",
            "tasks:\n  wipe:\n    cmds:\n      - cmd: rails db:drop {{.FLAGS}}\n",
        )
        .write("composer.json", r#"{"scripts": {"wipe": ["php artisan db:wipe"]}}"#)
        .write(
            "pyproject.toml",
            "[tool.pdm.scripts]\nwipe = 'alembic downgrade base'\nhalt = 'ls'\n",
        );
    assert_verdicts(
        &sandbox,
        &[
            ("mise run db:new", WIPE),
            ("mise db -- db:drop", WIPE),
            ("mise run db -- reboot", "pass"),
            ("mise exec -- reboot", "ask power-off"),
            ("task wipe", WIPE),
            ("task --dry wipe", "pass"),
            ("composer wipe", WIPE),
            ("pdm run wipe", WIPE),
            ("pdm run halt", "pass"),
        ],
    );
}

#[test]
fn a_script_runs_in_the_packages_that_a_filter_chooses() {
    let listings = [
        ("pnpm-workspace.yaml", "packages:\n  - 'apps/*'\n"),
        ("package.json", r#"{"workspaces": ["apps/api", "apps/w*"]}"#),
    ];
    for (name, listing) in listings {
        let sandbox = Sandbox::new();
        let api = r#"{"name": "@shop/api", "scripts": {"fresh": "prisma migrate reset"}}"#;
        let web = r#"{"name": "@shop/web", "scripts": {"fresh": "vite build", "reboot": "vite"}}"#;
        sandbox.write(name, listing);
        sandbox.write("apps/api/package.json", api).write("apps/web/package.json", web);
        assert_verdicts(
            &sandbox,
            &[
                ("pnpm --filter api fresh", WIPE),
                ("pnpm -F './apps/a*' run fresh", WIPE),
                ("pnpm -r fresh", WIPE),
                ("npm run fresh -w apps/api", WIPE),
                ("yarn workspace @shop/api fresh", WIPE),
                ("npx turbo run build fresh", WIPE),
                ("npx nx run api:fresh", WIPE),
                ("pnpm --filter web fresh", "pass"),
                ("yarn workspace @shop/web run fresh", "pass"),
                ("turbo fresh --filter=@shop/web...", "pass"),
                ("cd apps/web && pnpm reboot", "pass"),
            ],
        );
    }
}
