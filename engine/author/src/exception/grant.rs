//! Carrying out a plan. The files are put back unless the call then passes.

use tg_base::user_file::{self, Content};
use tg_base::{Machine, file};
use tg_judge::Call;
use tg_policy::Library;
use tg_policy::document::Format;

use super::text::added_to;
use super::{
    Error, Exception, Obstacle, Target, Wish, explain, plan, refusals, remaining, waits_for_trust,
};
use crate::FileError;
use crate::error::cannot_be;
use crate::trust::Trusted;

/// What was done to let a call through, or would be.
pub struct Granted {
    /// The files that gain an exception.
    pub edits: Vec<Edit>,
    /// Whether the call passes only once the user has run `tg policy trust`.
    pub needs_trust: bool,
}

/// One file, before and after.
pub struct Edit {
    /// Its path.
    pub file: String,
    /// The exceptions that it lacked.
    pub added: Vec<Exception>,
    before: Option<Content>,
    after: Content,
}

/// Writes the exceptions for `wish`, unless this is a `dry_run` or something stands in its way.
pub fn grant(
    wish: &Wish<'_>,
    library: &Library,
    dry_run: bool,
) -> Result<Result<Granted, Obstacle>, Error> {
    let _one_at_a_time = (!dry_run).then(|| lock(library.machine()));
    let mut plan = match plan(wish, library)? {
        Ok(plan) => plan,
        Err(obstacle) => return Ok(Err(obstacle)),
    };
    let mut edits = plan.additions.iter().map(Edit::new).collect::<Result<Vec<_>, _>>()?;
    edits.retain(|edit| !edit.added.is_empty());
    if !dry_run {
        if let Some(obstacle) = apply(&edits, wish.call, library)? {
            return Ok(Err(obstacle));
        }
        let trace = explain(wish.call, library, library.machine().clone());
        plan.needs_trust |= trace.actions.iter().flat_map(refusals).any(waits_for_trust);
    }
    Ok(Ok(Granted { edits, needs_trust: plan.needs_trust }))
}

/// Two runs at once would each write the file without the other's exception.
pub(crate) fn lock(machine: &Machine) -> Option<std::fs::File> {
    let state = machine.state_dir()?;
    file::create_private_folder(state.as_ref()).ok()?;
    let file = file::private_options().write(true).open(format!("{state}/allow.lock")).ok()?;
    file.lock().ok().map(|()| file)
}

impl Edit {
    fn new(
        (Target { file, .. }, exceptions): &(Target, Vec<Exception>),
    ) -> Result<Self, FileError> {
        let before = user_file::read_to_edit(file).map_err(cannot_be("edited", file))?;
        let fresh =
            || Content::default().with(format!("version = {}\n", tg_policy::written::VERSION));
        let content = before.clone().unwrap_or_else(fresh);
        let (text, added) = added_to(&content.text, Format::of(file), exceptions)
            .map_err(cannot_be("edited", file))?;
        Ok(Self { file: file.clone(), before, after: content.with(text), added })
    }

    fn undo(&self) -> Result<(), FileError> {
        let undone = match &self.before {
            Some(before) => user_file::write(&self.file, before),
            None => user_file::remove(&self.file),
        };
        undone.map_err(cannot_be("put back", &self.file))
    }
}

/// Writes the files, and gives what still refuses `call`, other than a lack of trust.
fn apply(edits: &[Edit], call: &Call, library: &Library) -> Result<Option<Obstacle>, Error> {
    let trusted =
        Trusted::before(&Vec::from_iter(edits.iter().map(|edit| edit.file.as_str())), library);
    let mut written = Vec::new();
    let wrote = edits.iter().try_for_each(|edit| {
        user_file::write(&edit.file, &edit.after).map_err(cannot_be("written", &edit.file))?;
        written.push(edit);
        Ok(())
    });
    let outcome =
        wrote.and_then(|()| match remaining(&explain(call, library, library.machine().clone())) {
            None => trusted.renew(library).map(|()| None).map_err(Error::Trust),
            obstacle => Ok(obstacle),
        });
    if !matches!(outcome, Ok(None)) {
        written.into_iter().try_for_each(Edit::undo)?;
    }
    outcome
}
