//! Sequences of events through the guard, under small policies and at given times.
#![allow(clippy::unwrap_used, clippy::disallowed_methods, reason = "a test sets up its own files")]

use std::fs;

use jiff::{SignedDuration, Timestamp};
use tempfile::TempDir;
use tg_base::paths;
use tg_guard::{
    Builtin, Call, Capabilities, ContextSize, Effect, Event, EventKind, Fault, Guard, Host,
    Machine, Origin, Outcome, Reply, Request, ToolStatus,
};

const ASK: &str = r#"
    packs.own.class = "safety"
    [rules.deploy]
    pack = "own"
    on = "run"
    when.program = "deploy"
    decision = "ask"
    reason = "It goes live."
    instead = "Wait."
"#;
const POINTER: &str = r#"
    [rules.again]
    on = "result"
    when.result.repeats = true
    decision = "trim"
    reason = "As before."
"#;

/// A user's home with a policy and a project in it.
struct Home {
    _folder: TempDir,
    machine: Machine,
    project: String,
}

impl Home {
    fn with(policy: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = paths::of(&folder.path().canonicalize().unwrap());
        let machine = Machine::new([("HOME".to_owned(), home.clone())]);
        let (config, project) = (machine.config_dir().unwrap(), format!("{home}/app"));
        [&config, &project].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        fs::write(format!("{config}/policy.toml"), policy).unwrap();
        Self { _folder: folder, machine, project }
    }

    fn guard(&self) -> Guard {
        Guard::new(Builtin::default(), self.machine.clone())
    }

    fn event(&self, request: Request) -> Event<'static> {
        let mut event = Event::call(&self.project, request);
        (event.session.id, event.session.route) = (Some("one".to_owned()), "test".to_owned());
        event
    }

    /// The result of reading `a.txt`, some days from now.
    fn result(&self, days: i64) -> Event<'static> {
        let read =
            Request::Read { path: "a.txt".to_owned(), glob: false, range: None, can_range: true };
        let event = self.event(read);
        let outcome = ToolStatus { is_replaceable: true, ..ToolStatus::default() };
        let call = Call {
            event: EventKind::Result,
            text: Some("line\n".repeat(50)),
            outcome,
            ..event.call
        };
        Event { call, time: Timestamp::now() + SignedDuration::from_hours(24 * days), ..event }
    }

    fn logged(&self) -> usize {
        let mut count = 0;
        tg_session::log::store::read(&self.machine, |_| count += 1).unwrap();
        count
    }
}

fn replacement(outcome: Outcome) -> Option<String> {
    outcome.effects.into_iter().find_map(|effect| match effect {
        Effect::ReplaceResult(text) => Some(text),
        _ => None,
    })
}

#[test]
fn a_preview_gives_the_same_reply_and_records_nothing() {
    let home = Home::with(ASK);
    let event = home.event(Request::bash("deploy"));
    let preview = home.guard().preview(&event);
    assert!(matches!(preview.outcome.reply, Reply::Ask(_)) && home.logged() == 0);
    assert_eq!(home.guard().handle(event).reply, preview.outcome.reply);
    assert_eq!(home.logged(), 1);
}

#[test]
fn a_question_that_cannot_be_put_waits_for_one_approval() {
    let home = Home::with(ASK);
    let event = || Event {
        can: Capabilities { deny: true, ..Capabilities::default() },
        ..home.event(Request::bash("deploy"))
    };
    let id = tg_session::call_id(&event().call);
    let is_refused =
        || matches!(home.guard().handle(event()).reply, Reply::Deny(text) if text.contains(&id));
    assert!(is_refused());
    tg_session::approvals::grant(&id, &home.machine).unwrap();
    assert_eq!([is_refused(), is_refused()], [false, true]);
}

#[test]
fn a_harness_that_can_do_nothing_tells_the_user() {
    let home = Home::with(ASK);
    let event = Event { can: Capabilities::default(), ..home.event(Request::bash("deploy")) };
    let Outcome { reply, effects, .. } = home.guard().handle(event);
    assert_eq!(reply, Reply::Pass);
    assert!(matches!(effects.as_slice(), [Effect::TellUser(text)] if text.contains("[deploy]")));
}

#[test]
fn a_read_is_remembered_until_a_compaction_or_an_idle_week() {
    let home = Home::with(POINTER);
    let is_pointer = |days| replacement(home.guard().handle(home.result(days))).is_some();
    let compact = |origin| {
        let event = Event { origin, ..home.event(Request::bash("")) };
        home.guard()
            .handle(Event { call: Call { event: EventKind::Compact, ..event.call }, ..event });
    };
    assert!(!is_pointer(0));
    compact(Origin::Tentative);
    assert_eq!([is_pointer(0), is_pointer(0)], [true, false]);
    compact(Origin::Usual);
    assert_eq!([is_pointer(0), is_pointer(8), is_pointer(14)], [false, false, true]);
    assert!(!fs::exists(format!("{}/.tg-results", home.project)).unwrap(), "it was seen whole");
}

#[test]
fn a_trim_that_keeps_nothing_saves_what_the_agent_has_not_seen() {
    let home = Home::with(
        "rules.hide = { on = 'result', decision = 'trim', reason = '{result.saved_at}' }",
    );
    let message = replacement(home.guard().handle(home.result(0))).unwrap();
    let saved = paths::join(&home.project, message.rsplit(' ').next().unwrap());
    assert_eq!(fs::read_to_string(saved).unwrap(), "line\n".repeat(50));
}

#[test]
fn a_fault_is_answered_as_on_error_says_but_never_blocks_a_prompt() {
    let home = Home::with("on_error = 'deny'");
    for (kind, is_refused) in [(EventKind::Call, true), (EventKind::Prompt, false)] {
        let mut event = home.event(Request::bash("ls"));
        (event.call.event, event.faults) = (kind, vec![Fault::Unreadable("torn".to_owned())]);
        let outcome = home.guard().handle(event);
        assert_eq!(matches!(outcome.reply, Reply::Deny(text) if text.contains("torn")), is_refused);
        assert_eq!(outcome.faults.len(), 1);
    }
}

#[test]
fn a_panic_in_the_session_s_steps_changes_no_safety_verdict() {
    struct Broken;
    impl Host for Broken {
        fn context_size(&self) -> Option<ContextSize> {
            panic!("a bug")
        }
    }
    let full = "[rules.full]\non = 'run'\nwhen.session.tokens = { over = 1 }\ndecision = 'note'\nreason = 'Full.'";
    let home = Home::with(&format!("{ASK}\n{full}"));
    let event = Event { host: &Broken, ..home.event(Request::bash("deploy")) };
    assert!(matches!(home.guard().handle(event).reply, Reply::Ask(_)));
}
