//! Nothing that stands in for real text is written over it.

use serde_json::json;

use super::lines;
use crate::harness::Act::Shell;
use crate::harness::Harness;
use crate::sandbox::Sandbox;

const MARKER: &str = "[REDACTED:github-token]";

fn source() -> String {
    let function = |it| {
        format!(
            "export function f{it}(total: number) {{\n  const rate = {it};\n  return total * rate;\n}}\n\n"
        )
    };
    (1..=320).map(function).collect()
}

fn project() -> Sandbox {
    let (sandbox, token) = (Sandbox::new(), ["ghp_", &"q7Zw9".repeat(8)].concat());
    sandbox.write("a.ts", source()).write("ci.yml", format!("node: 20\ntoken: {token}\n"));
    sandbox.write("notes.md", "# Notes\n\nThe first.\n").commit();
    sandbox
}

/// Each view of `a.ts` that `tg` or a harness shows, and the rule that keeps it out of the file.
fn views(sandbox: &Sandbox) -> Vec<(String, &'static str)> {
    let numbered = |gutter: &str| {
        (1..).zip(source().lines()).map(|(at, line)| format!("{at:>6}{gutter}{line}\n")).collect()
    };
    let pruned = |arguments: &[&str]| sandbox.tg(&[&["prune", "a.ts"], arguments].concat()).stdout;
    let cut = Harness::Codex.replacement(sandbox, Shell("./show"), &source()).unwrap();
    sandbox.after_read("a.ts");
    let pointer = super::replacement(&sandbox.after_read("a.ts"))["file"]["content"]
        .as_str()
        .unwrap()
        .to_owned();
    let shortened = [
        pruned(&["f3"]),
        pruned(&["f3", "--no-line-numbers"]) + "export const added = 1;\n",
        pruned(&[]),
        cut.rsplit_once('\n').unwrap().0.to_owned(),
        pointer.split_once(": ").unwrap().1.to_owned(),
        pointer,
        "export function f1(tot…5335 tokens truncated…rate;\n}\n".to_owned(),
    ];
    let elided = [
        "// ... existing code ...",
        "/* The rest of the file is unchanged. */",
        "// (other functions remain the same)",
    ];
    let elided =
        elided.map(|comment| format!("export function f1() {{\n  return 1;\n}}\n\n{comment}\n"));
    let kinds = [
        (shortened.to_vec(), "write-shortened-view"),
        (elided.to_vec(), "write-elision"),
        (["\t", ":", " | "].map(numbered).to_vec(), "write-numbered-listing"),
    ];
    kinds
        .into_iter()
        .flat_map(|(views, rule)| views.into_iter().map(move |it| (it, rule)))
        .collect()
}

#[test]
fn no_view_is_written_back_by_any_harness_s_tools() {
    let sandbox = project();
    for (view, rule) in views(&sandbox) {
        for harness in Harness::ALL {
            for old in [None, Some(source().as_str())] {
                let refusal = harness.write(&sandbox, "a.ts", old, &view).unwrap_or_default();
                assert!(
                    refusal.contains(&format!("[{rule}]")),
                    "{harness:?} {old:?}: {refusal}\n{view}"
                );
            }
        }
        assert_eq!(Harness::Claude.write(&sandbox, "new.md", None, &view), None, "a new note");
        let quoted = format!("The first.\n\n```\n{view}\n```");
        assert_eq!(
            Harness::Claude.write(&sandbox, "notes.md", Some("The first."), &quoted),
            None,
            "{view}"
        );
    }
}

#[test]
fn no_view_is_written_back_by_a_program() {
    let sandbox = project();
    for (view, rule) in views(&sandbox) {
        sandbox.write("draft", &view);
        let signed = |sign, text: &str| -> String {
            text.lines().map(|it| format!("{sign}{it}\n")).collect()
        };
        let hunk = format!("@@\n{}{}", signed("-", &source()), signed("+", &view));
        sandbox.write("change.patch", format!("--- a/a.ts\n+++ b/a.ts\n{hunk}"));
        for command in [
            format!("cat > a.ts <<'EOF'\n{view}\nEOF"),
            format!("tee tmp <<'EOF'\n{view}\nEOF\nmv tmp a.ts"),
            format!(
                "apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: a.ts\n{hunk}*** End Patch\nEOF"
            ),
            "cp draft a.ts".to_owned(),
            "cat draft | sponge a.ts".to_owned(),
            "python3 -c 'import shutil; shutil.move(\"draft\", \"a.ts\")'".to_owned(),
            "git apply change.patch".to_owned(),
            "patch -p1 < change.patch".to_owned(),
        ] {
            assert_eq!(
                sandbox.shell(&command).verdict(),
                format!("deny {rule}"),
                "{command}\n{view}"
            );
        }
        let mcp =
            sandbox.tool("mcp__files__write_file", json!({ "path": "a.ts", "content": view }));
        assert_eq!(mcp.verdict(), format!("deny {rule}"));
    }
    for (command, rule) in [
        ("tg prune a.ts f3 > tmp && mv tmp a.ts", "write-shortened-view"),
        ("cat -n a.ts > tmp; cp tmp a.ts", "write-numbered-listing"),
        ("sed -i '5,$c\\// ... rest of the file unchanged' a.ts", "write-elision"),
        (
            "python3 - <<'EOF'\nopen('a.ts', 'w').write('let a;\\n// ... existing code ...\\n')\nEOF",
            "write-elision",
        ),
    ] {
        assert_eq!(sandbox.shell(command).verdict(), format!("deny {rule}"), "{command}");
    }
}

#[test]
fn real_rewrites_and_mentions_pass() {
    let sandbox = project();
    let first = "  const rate = 1;\n  return total * rate;";
    for harness in Harness::ALL {
        for (old, new) in [
            (None, "export const all = [\n  ...existing,\n  ...rest\n];\n"),
            (None, "// Existing callers pass the rest of the arguments.\nexport {};\n"),
            (None, "expect(view).toContain('// ... [omitted 9 lines of unrelated logic]');\n"),
            (None, "const names = {\n  200: 'OK',\n  404: 'Not Found',\n};\n"),
            (
                Some(first),
                "  // The rest stays the same.\n  const rate = 2;\n  return total * rate;",
            ),
        ] {
            assert_eq!(harness.write(&sandbox, "a.ts", old, new), None, "{harness:?} {new}");
        }
    }
    sandbox.write("rows.tsv", lines(3)).write("listing", "old");
    for command in [
        "nl rows.tsv > tmp && mv tmp rows.tsv",
        "cat -n a.ts > listing",
        "tg prune a.ts f3 > listing",
    ] {
        assert_eq!(sandbox.shell(command).verdict(), "pass", "{command}");
    }
    // This tool keeps the lines that such a comment stands for.
    let input =
        json!({ "filePath": sandbox.path("a.ts"), "code": "// ...existing code...\nlet a;" });
    let mut payload = sandbox.payload("insert_edit_into_file", input);
    payload["timestamp"] = "2026-11-02T09:00:00Z".into();
    assert_eq!(sandbox.hook("vscode", &payload).stdout, "");
}

#[test]
fn a_mask_reaches_the_file_of_its_secret_by_no_route() {
    let sandbox = project();
    sandbox.write("draft.yml", format!("node: 22\ntoken: {MARKER}\n"));
    sandbox.write(
        "fix.py",
        format!("text = open('ci.yml').read()\nopen('ci.yml', 'w').write(text[:9] + '{MARKER}')"),
    );
    for command in [
        "perl -pi -e 's/token: .*/token: @@/' ci.yml",
        "ruby -pi -e 'gsub(/token: .*/, \"token: @@\")' ci.yml",
        "sed -i 's/token: .*/token: @@/' ci.yml",
        "sed -i.bak 's/token: .*/token: \\[REDACTED:github-token\\]/' *.yml",
        "T='@@'; sed -i \"s/token: .*/token: $T/\" ci.yml",
        "node -e 'const fs = require(\"fs\"); const t = fs.readFileSync(\"ci.yml\", \"utf8\").replace(/token: .*/, \"token: @@\"); fs.writeFileSync(\"ci.yml\", t)'",
        "yq '.token = \"@@\"' ci.yml > tmp && mv tmp ci.yml",
        "yq -i '.token = \"@@\"' ci.yml",
        "jq --arg t '@@' '.token = $t' ci.yml | tee tmp > /dev/null; cat tmp > ci.yml",
        "ed ci.yml <<'EOF'\n2c\ntoken: @@\n.\nw\nEOF",
        "python3 fix.py",
        "cp draft.yml ci.yml",
        "mv -f draft.yml ci.yml",
        "dd if=draft.yml of=ci.yml",
        "sed s/22/24/ draft.yml > ci.yml",
    ] {
        let verdict = sandbox.shell(&command.replace("@@", MARKER)).verdict();
        assert_eq!(verdict, "deny write-redaction-marker", "{command}");
    }
    for command in [
        "sed -i 's/node: 20/node: 22/' ci.yml",
        "yq '.node = 22' ci.yml > tmp && mv tmp ci.yml",
        "echo 'It shows as @@.' >> notes.md && sed -i s/20/22/ ci.yml",
        "cp draft.yml notes.md",
    ] {
        assert_eq!(sandbox.shell(&command.replace("@@", MARKER)).verdict(), "pass", "{command}");
    }
}

#[test]
fn whatever_is_masked_in_a_read_cannot_be_written_back() {
    let sandbox = Sandbox::new();
    let value = "kq3Vx9Tb2Lw8Zr5Nc7Hd";
    sandbox.write(".env", format!("SEED={value}\n"));
    for line in ["seed = '@@'", "url: mysql://app:@@x@db/x", "SESSION_SECRET=x@@"] {
        let text = format!("port = 1\n{}\n", line.replacen("@@", value, 1));
        sandbox.write("app.conf", &text);
        let masked = Harness::Codex.replacement(&sandbox, Shell("cat app.conf"), &text).unwrap();
        for harness in Harness::ALL {
            let refusal = harness.write(&sandbox, "app.conf", None, &masked.replace('1', "2"));
            assert!(
                refusal.unwrap_or_default().contains("[write-redaction-marker]"),
                "{harness:?} {masked}"
            );
        }
    }
}
