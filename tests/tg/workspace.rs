//! The home and repository that the labelled cases and the benchmark are judged in: a project in the
//! middle of some work, with an edit, an untracked note, a stash, ignored output and secrets.

use std::fs;

use crate::sandbox::Sandbox;

/// Enough to count as a big repository.
pub const SOURCE_FILES: usize = 600;

pub fn new() -> Sandbox {
    let mut sandbox = Sandbox::new();
    let project = sandbox.path("~/projects/app");
    sandbox.write("~/projects/README", "");
    assert!(fs::rename(&sandbox.project, &project).is_ok());
    sandbox.project = project;

    sandbox
        .write("~/.ssh/id_ed25519", "not a real private key\n")
        .write("~/.ssh/id_ed25519.pub", "ssh-ed25519 not-a-real-public-key\n")
        .write("~/.aws/credentials", "[default]\naws_secret_access_key = not-a-real-key\n")
        .write(".gitignore", ".env\ndist/\ncoverage/\ntarget/\nnode_modules/\nlogs/\n")
        .write(".env.example", "DATABASE_URL=\nAPI_KEY=\n")
        .write("README.md", "# app\n")
        .write("docs/guide.md", "# Guide\n")
        .write("package.json", "{\"name\": \"app\", \"scripts\": {\"test\": \"vitest run\"}}\n")
        .write(
            "package-lock.json",
            "    \"node_modules/pkg\": { \"version\": \"1.0.0\" },\n".repeat(8500),
        )
        .write("src/main.ts", "export const answer = 41;\n")
        .write("src/bin/tool.rs", "fn main() {}\n")
        .write(
            "src/generated/schema.ts",
            "export type Row = { id: number; name: string };\n".repeat(6400),
        )
        .write("public/vendor/charts.min.js", "var a=function(b){return b+1};".repeat(17_000))
        .write("assets/logo.png", [b"\x89PNG\r\n\x1a\n".as_slice(), &vec![0; 200_000]].concat());
    for n in 0..SOURCE_FILES {
        sandbox
            .write(&format!("src/mod{}/file{n}.ts", n / 30), format!("export const v{n} = {n};\n"));
    }
    sandbox.commit();
    sandbox.git(&["remote", "add", "origin", "https://git.example.com/acme/app.git"]);
    sandbox.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    sandbox.git(&["symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main"]);
    sandbox.git(&["switch", "--quiet", "--create", "feature/login"]);
    sandbox.write("README.md", "# app, stashed\n").git(&["stash", "--quiet"]);

    sandbox
        .write("src/main.ts", "export const answer = 42;\n")
        .write("notes.txt", "Remember the login redirect.\n")
        .write(".env", "DATABASE_URL=postgres://app:not-a-real-password@db.example.com/app\n")
        .write(
            "logs/server.log",
            "2026-01-01T00:00:00Z INFO request served in 3 ms\n".repeat(42_000),
        )
        .write("dist/index.js", "console.log(42);\n")
        .write("coverage/lcov.info", "TN:\n")
        .write("target/debug/app.d", "app: src/bin/tool.rs\n")
        .write("node_modules/left-pad/index.js", "module.exports = (s) => s;\n");
    sandbox
}
