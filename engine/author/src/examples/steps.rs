//! What has happened before an example's call.

use jiff::{SignedDuration, Timestamp};
use tg_judge::trace::Stated;
use tg_judge::{Call, Judge, ToolStatus};
use tg_policy::problem::{Origin, Problem};
use tg_policy::written::{Example, TextOr, seconds};
use tg_policy::{EventKind, On};

use super::call::{Reader, bad};
use crate::past::Past;

pub(super) const SESSION: &str = "example";

/// One entry of an example's `after`.
#[derive(Clone, Debug)]
pub(crate) enum Step {
    /// A call that has run, and whether it failed, or an event.
    Happens(Box<Call>, Stated, bool),
    /// A pause of this many seconds.
    Waits(u32),
}

impl Reader<'_> {
    /// The steps before `example`.
    pub(super) fn steps(
        &self,
        example: &TextOr<Example>,
        at: &Origin,
    ) -> Result<Vec<Step>, Vec<Problem>> {
        let TextOr::Table(example) = example else { return Ok(Vec::new()) };
        if example.wait.is_some() {
            return Err(vec![bad(&at.child("wait"), "a pause is no example", "put it in `after`")]);
        }
        let steps = example.after.iter().enumerate();
        steps.map(|(index, step)| self.step(step, &at.child("after").child(index))).collect()
    }

    fn step(&self, step: &TextOr<Example>, at: &Origin) -> Result<Step, Vec<Problem>> {
        let mistake = |key, message: String, help| vec![bad(&at.child(key), message, help)];
        match step {
            TextOr::Table(Example { wait: Some(time), .. }) => {
                seconds(time).map(Step::Waits).ok_or_else(|| {
                    mistake("wait", format!("`{time}` is not a time"), "write it as \"31 minutes\"")
                })
            }
            TextOr::Table(Example { after, .. }) if !after.is_empty() => Err(mistake(
                "after",
                "a step has no steps of its own".into(),
                "list them all in one `after`",
            )),
            _ => {
                // A step is a call unless it says otherwise, whatever its rule is about.
                let (call, stated) = Reader { on: &[On::Run], ..*self }.read(step, at)?;
                let failed = matches!(step, TextOr::Table(Example { failed: Some(true), .. }));
                Ok(Step::Happens(Box::new(Call { is_example: true, ..call }), stated, failed))
            }
        }
    }
}

/// Plays `steps` a second apart, and gives the time after them.
pub(super) fn play(steps: &[Step], past: &Past, judge: &Judge) -> Timestamp {
    let later = |time: Timestamp, seconds: u32| {
        time.checked_add(SignedDuration::from_secs(seconds.into())).unwrap_or(time)
    };
    steps.iter().fold(Timestamp::now(), |time, step| match step {
        Step::Waits(seconds) => later(time, *seconds),
        Step::Happens(call, stated, failed) => {
            past.add(judge, (call, stated), SESSION, time);
            if call.event.is_call() {
                let outcome = ToolStatus { failed: Some(*failed), ..ToolStatus::default() };
                let result = Call { event: EventKind::Result, outcome, ..Call::clone(call) };
                past.add(judge, (&result, stated), SESSION, time);
            }
            later(time, 1)
        }
    })
}
