use std::fs;

use serde_json::json;

use super::{each, encodings, names_in, report};
use crate::sandbox::Sandbox;

const KEPT: &str =
    "Reviews a pull request for mistakes: logic, tests and style. It then posts comments.";

fn long() -> String {
    format!(
        "---\nname: review\ndescription: |\n  {KEPT}\n  {}\nmodel: é\n---\n\ndescription: body\n",
        "More words ".repeat(20)
    )
}

#[test]
fn apply_changes_only_the_description_and_keeps_a_backup() {
    let short =
        format!("---\nname: review\ndescription: \"{KEPT}\"\nmodel: é\n---\n\ndescription: body\n");
    for (before, after) in encodings(&long()).into_iter().zip(encodings(&short)) {
        let sandbox = Sandbox::new();
        let path = sandbox
            .write("~/.claude/skills/review/SKILL.md", &before)
            .path("~/.claude/skills/review/SKILL.md");
        let plan = report(&sandbox, "skills", 0);
        assert_eq!(each(&plan["changes"], "new"), json!([KEPT]));
        assert!(plan["tokens_after"].as_u64() < plan["tokens_before"].as_u64());
        assert_eq!(fs::read(&path).unwrap(), before);

        let backup = &report(&sandbox, "skills --apply", 0)["changes"][0]["backup"];
        assert_eq!(fs::read(sandbox.path(backup.as_str().unwrap())).unwrap(), before);
        assert_eq!(fs::read(&path).unwrap(), after);
        assert_eq!(report(&sandbox, "skills --apply", 0)["changes"], json!([]));
        report(&sandbox, "skills --apply --max-len 70", 0);
        assert_eq!(names_in(&sandbox, "~/.claude/skills/review").len(), 3);
    }
}

#[test]
fn damaged_skills_are_named_and_left_alone() {
    let sandbox = Sandbox::new();
    let damaged = [
        long().replace("é\n---", "é").into_bytes(),
        long().replace("review\n", "\"review\n").into_bytes(),
        [long().as_bytes(), b"\xE9"].concat(),
    ];
    for (number, content) in damaged.iter().enumerate() {
        sandbox.write(&format!("all/{number}/SKILL.md"), content);
    }
    sandbox.write("all/bare/SKILL.md", "# No header").write("all/sound/SKILL.md", long());
    let done = report(&sandbox, "skills --root all --apply", 1);
    assert_eq!(done["skipped"], json!(["~/app/all/bare/SKILL.md"]));
    assert_eq!(each(&done["changes"], "path"), json!(["~/app/all/sound/SKILL.md"]));
    for (number, content) in damaged.iter().enumerate() {
        assert_eq!(done["damaged"][number]["path"], format!("~/app/all/{number}/SKILL.md"));
        assert_eq!(&fs::read(sandbox.path(&format!("all/{number}/SKILL.md"))).unwrap(), content);
    }
    report(&sandbox, "skills --root nowhere", 2);
    report(&sandbox, "skills --max-len 0", 2);
}

#[cfg(unix)]
#[test]
fn links_and_modes_survive() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let sandbox = Sandbox::new();
    let real =
        sandbox.write("shared/review.md", long()).write("all/a/notes", "").path("shared/review.md");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, sandbox.path("all/a/SKILL.md")).unwrap();
    symlink("a", sandbox.path("all/b")).unwrap();
    symlink("..", sandbox.path("all/a/loop")).unwrap();
    assert_eq!(report(&sandbox, "skills --root all --apply", 0)["skills"], 1);
    assert!(sandbox.path("all/a/SKILL.md").is_symlink());
    assert!(!sandbox.read("shared/review.md").contains("More words"));
    assert_eq!(fs::metadata(real).unwrap().permissions().mode() & 0o777, 0o640);
}
