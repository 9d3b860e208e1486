//! The samples in tests/stored of what a rollback or an undo goes by.

use xxhash_rust::xxh3::xxh3_64;

use super::*;

fn sample(name: &str) -> String {
    format!("{}/tests/stored/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn folder(sandbox: &Sandbox, kind: &str) -> String {
    let hash = xxh3_64(sandbox.project.to_str().unwrap().as_bytes());
    format!("~/.local/state/token-guard/{kind}/{hash:016x}")
}

/// The agent changed `a.txt`, which was rolled back, and then `b.txt`. Gives the refs with their commits.
fn with_older_refs(sandbox: &Sandbox) -> String {
    sandbox
        .write("a.txt", "one\n")
        .write("b.txt", "two\n")
        .commit()
        .write("b.txt", "agent again\n");
    assert_eq!(
        bash(sandbox, &format!("git fast-import --quiet < '{}'", sample("2/refs.export"))).code,
        0
    );
    sandbox.git(&["for-each-ref", "--format=%(refname) %(objectname)", "refs/token-guard"])
}

fn listed(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.tg(&["breaker", "checkpoint", "--list", "--json"]).json().as_array().unwrap().clone()
}

fn rollback(sandbox: &Sandbox, checkpoint: &Value) -> Value {
    sandbox.tg(&["breaker", "rollback", "--json", checkpoint["id"].as_str().unwrap()]).json()
}

#[test]
fn refs_move_into_the_store_whole_and_under_their_old_ids() {
    let sandbox = Sandbox::new();
    let refs = with_older_refs(&sandbox);
    let state = fs::read_to_string(sample("2/rollback.jsonl")).unwrap();
    let state = state.replace("{home}", sandbox.home.to_str().unwrap());
    sandbox.write(&format!("{}/state.jsonl", folder(&sandbox, "breaker-v1")), &state);
    sandbox.user_policy("limits.undo_wait_ms = 600_000").shell("./tool");
    assert_eq!(sandbox.git(&["for-each-ref", "refs/token-guard"]), "");
    sandbox.git(&["gc", "--quiet", "--prune=now"]);

    let old: Value = serde_json::from_str(state.lines().nth(1).unwrap()).unwrap();
    let all = listed(&sandbox);
    assert_eq!(all, [old["checkpoints"][0].clone(), old["backups"][0].clone()]);
    let store = store(&sandbox);
    let in_store = |arguments: &[&str]| {
        sandbox.git(&[&["--git-dir", store.to_str().unwrap()], arguments].concat())
    };
    assert_eq!(in_store(&["for-each-ref", "--format=%(refname) %(objectname)"]), refs);
    assert_eq!(
        in_store(&["show", &format!("{}:notes.md", all[0]["ref"].as_str().unwrap())]),
        "untracked\n"
    );

    assert_eq!(rollback(&sandbox, &all[0])["restored"], json!(["b.txt"]));
    assert_eq!(rollback(&sandbox, &all[1])["restored"], json!(["a.txt"]));
    assert_eq!(sandbox.read("a.txt") + &sandbox.read("b.txt"), "agent\ntwo\n");
}

#[test]
fn a_backup_whose_state_is_lost_is_listed_and_restored() {
    let sandbox = Sandbox::new();
    with_older_refs(&sandbox);
    assert_eq!(rollback(&sandbox, &listed(&sandbox)[1])["restored"], json!(["a.txt"]));
    assert_eq!(sandbox.read("a.txt"), "agent\n");
}

#[test]
fn a_timeline_with_its_steps_marks_and_open_call() {
    let sandbox = Sandbox::new();
    let store = folder(&sandbox, "undo-v1");
    let copy = format!("mkdir -p {store} && cp -r '{}/.' {store}", sample("3/undo"));
    assert_eq!(bash(&sandbox, &copy).code, 0);
    sandbox.write("a.txt", "one\n");
    let changed = steps(&sandbox).into_iter().map(|(_, paths)| paths.join(" "));
    assert_eq!(changed.collect::<Vec<_>>(), ["last.txt", "link notes.md", "a.txt", "a.txt"]);
    undo(&sandbox, &[]);
    undo(&sandbox, &[]);
    rollback(&sandbox, &listed(&sandbox)[1]);
    assert_eq!(
        ["last.txt", "link", "a.txt"].map(|it| sandbox.read(it)),
        ["last\n", "my notes\n", "agent\n"]
    );
}
