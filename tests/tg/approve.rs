//! `tg approve`, for harnesses that cannot ask.

mod for_good;
mod remembered;

use std::fs;
use std::time::{Duration, SystemTime};

use crate::harness::Act::Shell;
use crate::harness::Harness::{Codex, Cursor};
use crate::harness::{POLICY, guarded};
use crate::sandbox::back_date;

fn id_in(refusal: &str) -> String {
    refusal.split("tg approve ").skip(1).flat_map(|rest| rest.split('`').take(1)).collect()
}

#[test]
fn an_approval_lets_that_one_call_through_once() {
    let sandbox = guarded();
    let refusal = |command| Codex.refusal(&Codex.shell(&sandbox, command));
    let id = id_in(&refusal("risky a").unwrap());
    assert!(refusal("risky a").is_some(), "trying again approves nothing");
    let approved = sandbox.tg(&["approve", &id]);
    assert!(approved.code == 0 && approved.stdout.contains("It is risky."), "{approved:?}");
    assert!(refusal("risky b").is_some());
    assert_eq!(Codex.shell(&sandbox, "risky a").stdout, "", "it passes, and grants nothing");
    assert!(refusal("risky a").is_some());
}

#[test]
fn of_parallel_calls_only_one_passes() {
    let sandbox = guarded();
    let refusal = || Codex.refusal(&Codex.shell(&sandbox, "risky"));
    sandbox.tg(&["approve", &id_in(&refusal().unwrap())]);
    let passed = std::thread::scope(|scope| {
        let calls = [(); 6].map(|()| scope.spawn(refusal));
        calls.into_iter().filter_map(|call| call.join().unwrap().is_none().then_some(())).count()
    });
    assert_eq!(passed, 1);
}

#[test]
fn a_call_that_reaches_two_hooks_needs_one_approval() {
    let sandbox = guarded();
    let payload = Cursor.payload(&sandbox, Shell("risky")).unwrap();
    let both = || ["cursor", "claude"].map(|hook| Cursor.refusal(&sandbox.hook(hook, &payload)));
    let [first, second] = both();
    assert_eq!(first, second);
    sandbox.tg(&["approve", &id_in(&first.unwrap())]);
    assert_eq!(both(), [None, None]);
    assert!(both().iter().all(Option::is_some));
}

#[test]
fn an_approval_expires() {
    let sandbox = guarded();
    let refusal = || Codex.refusal(&Codex.shell(&sandbox, "risky"));
    let id = id_in(&refusal().unwrap());
    sandbox.tg(&["approve", &id]);
    let grant = sandbox.path(&format!("~/.local/state/token-guard/approvals-v1/{id}/granted/at"));
    let earlier = SystemTime::now() - Duration::from_secs(11 * 60);
    fs::File::options().write(true).open(grant).unwrap().set_modified(earlier).unwrap();
    assert!(refusal().is_some());
}

#[test]
fn a_refused_call_waits_for_a_day() {
    let sandbox = guarded();
    let refuse = |command| id_in(&Codex.refusal(&Codex.shell(&sandbox, command)).unwrap());
    let id = refuse("risky");
    let folder = sandbox.path(&format!("~/.local/state/token-guard/approvals-v1/{id}"));
    for (hours, next, code) in [(23, "risky a", 0), (25, "risky b", 2)] {
        back_date(folder.join("request"), hours);
        assert_eq!(sandbox.tg(&["approve", &id]).code, code, "{hours}");
        back_date(&folder, hours);
        refuse(next);
        assert_eq!(folder.exists(), code == 0, "{hours}");
    }
}

#[test]
fn a_denial_cannot_be_approved() {
    let sandbox = guarded();
    let refusal = || Codex.refusal(&Codex.shell(&sandbox, "risky"));
    sandbox.tg(&["approve", &id_in(&refusal().unwrap())]);
    sandbox.user_policy(&POLICY.replace(r#""ask""#, r#""deny""#));
    assert_eq!(id_in(&refusal().unwrap()), "");
}

#[test]
fn a_question_that_the_harness_put_can_be_approved_too() {
    let sandbox = guarded();
    let id =
        |command| sandbox.shell(command).reason().rsplit("(id ").next().unwrap().replace(')', "");
    assert_eq!(sandbox.tg(&["approve", &id("risky")]).code, 0);
    assert_eq!([(); 2].map(|()| sandbox.shell("risky").decision()), ["pass", "ask"]);
    let run = sandbox.tg(&["approve", &id("rm -rf ~")]);
    assert!(run.code == 2 && run.stderr.contains("denied that call"), "{run:?}");
}

#[test]
fn an_approval_does_not_cover_what_the_call_has_since_come_to_do() {
    let sandbox = guarded();
    let refusal = || Codex.refusal(&Codex.shell(&sandbox, "sh job.sh"));
    for later in ["risky b\n", "risky a\nnpm publish\n"] {
        sandbox.write("job.sh", "risky a\n");
        assert_eq!(sandbox.tg(&["approve", &id_in(&refusal().unwrap())]).code, 0);
        sandbox.write("job.sh", later);
        assert!(refusal().is_some(), "{later}");
    }
}

#[test]
fn a_wrong_id_is_named() {
    for (id, cause) in [("0123456789", "no call with the id"), ("../..", "is not an id")] {
        let run = guarded().tg(&["approve", id]);
        assert!(run.code == 2 && run.stderr.contains(cause), "{run:?}");
    }
}
