//! The narrowest exceptions that let one call through, and the files that they belong in.
//!
//! A [`Plan`] is tried as one more layer first, so a call that no exception can help is known
//! before [`grant`] touches any file.

mod error;
mod grant;
mod narrow;
mod place;
mod text;
mod wide;

use std::io::Write;

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use tg_base::Machine;
use tg_base::text::printable;
use tg_guard::{Call, Guard};
use tg_judge::Coverage;
use tg_judge::trace::{ActionTrace, RuleResult, RuleTrace, Stated, Trace};
use tg_policy::compiled::Hold;
use tg_policy::document::Format;
use tg_policy::{Library, Mode, On};

pub use self::error::Error;
pub(crate) use self::grant::lock;
pub use self::grant::{Edit, Granted, grant};
use self::narrow::{Precision, Tests};
use self::place::Places;
pub use self::place::{Scope, Target};
pub(crate) use self::place::{file_in, of_user};
pub use self::text::{Exception, rendered};

/// The list of the options that hold a message for people.
const MESSAGE_OPTIONS: &str = "message_options";

/// What the user asks for.
pub struct Wish<'w> {
    /// The call.
    pub call: &'w Call,
    /// The rules that a logged call met, each with its action and subject. The log keeps no file's
    /// content, so judging the call again may not find them.
    pub logged: Vec<(String, On, String)>,
    /// Whether the log masked or cut the call, so that its text cannot be pinned.
    pub is_altered: bool,
    /// Whether all that a yes to it would cover should pass too.
    pub is_wide: bool,
    /// Why it should pass.
    pub reason: &'w str,
    /// The last day on which it should.
    pub expires: Option<String>,
    /// Whose file the exceptions go in.
    pub scope: Scope,
}

/// What it takes to let a call through.
#[derive(Default)]
pub struct Plan {
    /// The exceptions to add to each file.
    pub additions: Vec<(Target, Vec<Exception>)>,
    /// Whether it passes only once the user has run `tg policy trust`.
    pub needs_trust: bool,
    /// Whether some exception reaches as far as a yes does.
    pub is_wide: bool,
}

/// Why no exception helps.
#[derive(Debug)]
pub struct Obstacle(pub String);

/// One action, and the rules to lift for it in one file.
struct Need<'t> {
    action: &'t ActionTrace,
    rules: Vec<String>,
    coverage: Option<&'t Coverage>,
    target: Target,
}

/// The plan for `wish` on the machine of `library`, or what stands in its way.
pub fn plan(wish: &Wish<'_>, library: &Library) -> Result<Result<Plan, Obstacle>, Error> {
    let trace = explain(wish.call, library, library.machine().clone());
    let mut places = Places::new(library, wish, &trace.project);
    let (mut plan, mut needs) = (Plan::default(), Vec::<Need<'_>>::new());
    for action in &trace.actions {
        let is_waiting = |rule: &&RuleTrace| {
            waits_for_trust(rule) && !matches!(wish.scope, Scope::User | Scope::Personal)
        };
        plan.needs_trust |= refusals(action).any(|rule| is_waiting(&rule));
        let live = refusals(action).filter(|rule| !is_waiting(rule)).map(|rule| &rule.id);
        let logged = wish.logged.iter().filter(|(id, on, subject)| {
            (*on, subject) == (action.on, &action.subject)
                && action.rules.iter().all(|it| it.id != *id || it.outcome != RuleResult::Lifted)
        });
        for rule in live.chain(logged.map(|(id, ..)| id)) {
            let Some((target, needs_trust)) = places.target(action, rule)? else { continue };
            plan.needs_trust |= needs_trust;
            // Of a rule's versions, the one that a lock or a lack of trust holds has the last word.
            let version =
                refusals(action).filter(|it| it.id == *rule).max_by_key(|it| it.held.is_some());
            let coverage = version.and_then(|it| it.reach.as_ref()).filter(|_| wish.is_wide);
            let is_same = |it: &&mut Need<'_>| {
                std::ptr::eq(it.action, action) && it.target == target && it.coverage == coverage
            };
            match needs.iter_mut().find(is_same) {
                Some(need) if need.rules.contains(rule) => {}
                Some(need) => need.rules.push(rule.clone()),
                None => needs.push(Need { action, rules: vec![rule.clone()], coverage, target }),
            }
        }
    }
    if needs.is_empty() {
        return if wish.is_altered { Err(Error::Inexact) } else { Ok(Ok(plan)) };
    }
    let is_target = |file: &str| needs.iter().any(|need| need.target.file == file);
    if let Some(layer) = trace.layers.iter().find(|layer| layer.broken && is_target(&layer.name)) {
        let cause = "has a mistake, so no exception in it counts; run `tg policy lint`";
        return Ok(Err(Obstacle(format!("{} {cause}", printable(&layer.name)))));
    }
    let mut obstacle = None;
    let policy = library.policy(&library.project_homes(&wish.call.cwd));
    let options = Vec::from_iter(policy.list(MESSAGE_OPTIONS).iter().map(ToString::to_string));
    for precision in [Precision::Wide, Precision::Action, Precision::Call] {
        let wide = |need: &Need<'_>| need.wide(&options).filter(|_| precision == Precision::Wide);
        if wish.is_altered && !needs.iter().all(|need| wide(need).is_some()) {
            return obstacle.map(Err).ok_or(Error::Inexact);
        }
        plan.is_wide = needs.iter().any(|need| need.coverage.is_some() && wide(need).is_some());
        let exceptions = |need: &Need<'_>, base: Option<&str>| {
            let mut tests =
                wide(need).unwrap_or_else(|| Tests::of(need.action, wish.call, precision));
            // The user's file holds in every project, and the answer was given in one.
            let is_everywhere = need.target.base.is_none() && wish.scope != Scope::User;
            if is_everywhere && wish.is_wide && precision == Precision::Wide {
                tests = tests.within(&trace.project);
            }
            let when = tests.written(base, &trace.project, library.machine().home().as_deref());
            let (reason, expires) = (wish.reason.to_owned(), wish.expires.clone());
            Exception { rules: need.rules.clone(), when, reason, expires }
        };
        let trial: Vec<_> = needs.iter().map(|need| exceptions(need, None)).collect();
        keep_secrets_out(&trial, wish.call, library)?;
        obstacle = remaining(&try_out(&trial, wish.call, library)?);
        if obstacle.is_none() {
            for need in &needs {
                plan.add(&need.target, exceptions(need, need.target.base.as_deref()));
            }
            break;
        }
    }
    Ok(obstacle.map_or(Ok(plan), Err))
}

/// The day in UTC that `written` means: a date, or a time from today such as `30d`.
pub fn last_day(written: &str) -> Result<String, Error> {
    let today = TimeZone::UTC.to_datetime(Timestamp::now()).date();
    let from_today = || {
        let span = written.parse::<Span>().ok().filter(|span| span.get_minutes() == 0)?;
        today.checked_add(span).ok()
    };
    match written.parse().ok().or_else(from_today) {
        Some(day) if day < today => Err(Error::Passed(day)),
        Some(day) => Ok(day.to_string()),
        None => Err(Error::NoDate(written.to_owned())),
    }
}

impl Need<'_> {
    fn wide(&self, message_options: &[String]) -> Option<Tests> {
        let rules = self.action.rules.iter().filter(|rule| self.rules.contains(&rule.id));
        let covered = self.coverage.and_then(|coverage| Tests::of_coverage(self.action, coverage));
        covered.or_else(|| Tests::without_message(self.action, rules, message_options))
    }
}

impl Plan {
    fn add(&mut self, target: &Target, exception: Exception) {
        match self.additions.iter_mut().find(|(known, _)| known == target) {
            Some((_, exceptions)) if exceptions.contains(&exception) => {}
            Some((_, exceptions)) => exceptions.push(exception),
            None => self.additions.push((target.clone(), vec![exception])),
        }
    }
}

fn explain(call: &Call, library: &Library, machine: Machine) -> Trace {
    Guard::new(library.builtin(), machine).trace(call, &Stated::new(), None)
}

/// The rules that refuse `action`, or would if they were not only observed.
fn refusals(action: &ActionTrace) -> impl Iterator<Item = &RuleTrace> {
    action.rules.iter().filter(|rule| {
        matches!(rule.outcome, RuleResult::Matched | RuleResult::Undecided)
            && rule.mode != Mode::Off
            && rule.finding.as_ref().is_some_and(|finding| finding.decision.refuses())
    })
}

fn waits_for_trust(rule: &RuleTrace) -> bool {
    rule.held == Some(Hold::Untrusted)
}

fn remaining(trace: &Trace) -> Option<Obstacle> {
    let rules = trace.actions.iter().flat_map(refusals).filter(|rule| !waits_for_trust(rule));
    let RuleTrace { id, held, .. } = rules.max_by_key(|rule| rule.held.is_some())?;
    Some(Obstacle(printable(&match held {
        Some(Hold::Locked(place)) => format!(
            "`{id}` is locked at {place}, so only an exception beside that lock lifts it; \
             ask whoever keeps that file"
        ),
        Some(_) => format!("`{id}` holds while a policy file has mistakes; run `tg policy lint`"),
        None => format!("`{id}` would still refuse the call; `tg policy explain` shows why"),
    })))
}

fn keep_secrets_out(trial: &[Exception], call: &Call, library: &Library) -> Result<(), Error> {
    let policy = library.policy(&library.project_homes(&call.cwd));
    let mut texts = trial.iter().flat_map(|it| &it.when).flat_map(|(_, test)| test.texts());
    let secret = texts.find(|text| policy.mask(text) != **text);
    secret.map_or(Ok(()), |text| Err(Error::Secret(policy.mask(text))))
}

/// How `call` is judged with `exceptions` as a last, trusted layer.
fn try_out(exceptions: &[Exception], call: &Call, library: &Library) -> Result<Trace, Error> {
    const VARIABLE: &str = "TG_POLICY";
    let machine = library.machine();
    let mut layer = String::new();
    if let Some(named) = machine.variable(VARIABLE) {
        let named = std::path::absolute(named)?;
        layer = format!("extends = {}\n", text::quoted(&named.to_string_lossy()));
    }
    layer += &rendered(exceptions, Format::Toml);
    let mut file = tempfile::Builder::new().prefix("tg-allow-").suffix(".toml").tempfile()?;
    file.write_all(layer.as_bytes())?;
    let path = file.path().to_str().ok_or(Error::TrialName)?;
    let others = machine.variables().filter(|(name, _)| *name != VARIABLE);
    let variables = others.chain([(VARIABLE, path)]);
    let trial = Machine::new(variables.map(|(name, value)| (name.to_owned(), value.to_owned())));
    let trace = explain(call, library, trial);
    let is_sound = trace.layers.iter().all(|layer| !layer.broken || layer.name != path);
    is_sound.then_some(trace).ok_or(Error::Invalid)
}
