//! What an agent, or a repository that is not trusted, can do with the kept work.

use super::*;

#[test]
fn the_agent_may_discard_what_it_alone_wrote() {
    let sandbox = Sandbox::new();
    sandbox.write("src/a.js", "a").write("src/b.js", "b").commit().write("mine.md", "person");
    write(&sandbox, "session", "src/a.js", "agent");
    write(&sandbox, "session", "tries/one.js", "agent");
    for command in
        ["git checkout -- src/a.js", "git reset --hard", "rm -r tries", "git clean -fd tries"]
    {
        assert_eq!(sandbox.shell(command).verdict(), "pass", "{command}");
    }
    assert_eq!(sandbox.shell("git clean -fd").verdict(), "ask discard-changes");
    assert_eq!(
        sandbox.write("tries/two.js", "person").shell("rm -r tries").verdict(),
        "ask delete-unsaved-work"
    );

    write(&sandbox, "other", "src/b.js", "another session");
    assert_eq!(sandbox.shell("git restore src/b.js").verdict(), "ask discard-changes");
    write(sandbox.write("src/a.js", "person"), "session", "src/a.js", "person, agent");
    assert_eq!(sandbox.shell("git restore src/a.js").verdict(), "ask discard-changes");
    run(&sandbox, "mkdir moved && mv mine.md moved/");
    assert_eq!(sandbox.shell("rm -r moved").verdict(), "ask delete-unsaved-work");
}

#[test]
fn undoing_what_is_not_the_sessions_own_is_asked_about() {
    let sandbox = project();
    write(&sandbox, "other", "a.txt", "a");
    write(&sandbox, "session", "b.txt", "b");
    let [own, other] = [0, 1].map(|at| steps(&sandbox)[at].0.clone());
    let by_person = undo(&sandbox, &[])["undo"].as_str().unwrap().to_owned();
    for arguments in [&other, &by_person, "--force", "$ID"] {
        assert_eq!(
            sandbox.shell(&format!("tg undo {arguments}")).verdict(),
            "ask undo-others-work"
        );
    }
    for arguments in ["", &own, "--list", &format!("{other} --diff")] {
        assert_eq!(sandbox.shell(&format!("tg undo {arguments}")).verdict(), "pass", "{arguments}");
    }
}

#[test]
fn no_secret_is_shown_by_a_diff_a_label_or_the_store() {
    let (sandbox, token) = (project(), format!("ghp_{}", "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8bC0eF1hJ3"));
    sandbox.write("prod.env", "DB=opensesame\n").write("~/.pgpass", "letmein\n");
    sandbox.write("config.js", format!("const token = '{token}';\n"));
    run(
        &sandbox,
        &format!("rm .env notes.md config.js ~/.pgpass; mv prod.env plain.txt; T={token} true"),
    );
    let shown = [&["undo", "--diff"][..], &["undo", "--diff", "--json"], &["undo", "--list"]];
    let shown = shown.map(|it| sandbox.tg(it).stdout).concat();
    assert!(shown.contains("+my notes") && shown.contains(".env is not shown"), "{shown}");
    assert!(
        ["hunter2", "opensesame", "letmein", &token].iter().all(|it| !shown.contains(it)),
        "{shown}"
    );
    assert!(!sandbox.path("notes.md").exists());

    let store = store(&sandbox);
    for command in [
        "git -C @ cat-file --batch --batch-all-objects",
        "cd @ && zcat objects/*/*",
        "cp -r @ /tmp/x",
    ] {
        let command = command.replace('@', store.to_str().unwrap());
        assert_eq!(sandbox.shell(&command).verdict(), "deny read-kept-work", "{command}");
    }
}

#[test]
fn an_untrusted_policy_cannot_turn_keeping_off_or_widen_it() {
    let sandbox = project();
    sandbox.write("~/outside.txt", "not the project's").policy(
        "packs.undo.mode = 'off'\nlimits.undo_max_bytes = 0\nlists.cache_names = ['*']\n\
         [programs.make]\nno_other_changes = true\nwrites = { default = '~/outside.txt', form = 'path' }",
    );
    make(&sandbox, "rm notes.md");
    undo(&sandbox, &[]);
    assert_eq!(sandbox.read("notes.md"), "my notes\n");
    let (store, all) = (store(&sandbox), "--batch-all-objects");
    assert!(
        !sandbox
            .git(&["--git-dir", store.to_str().unwrap(), "cat-file", "--batch", all])
            .contains("not the")
    );

    make(sandbox.user_policy("limits.undo_max_bytes = 0"), "rm staged.js");
    assert_eq!(steps(&sandbox).len(), 2);
}
