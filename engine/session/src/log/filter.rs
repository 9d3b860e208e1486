//! Which of the log's entries a command is about.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use tg_base::paths;
use tg_policy::Decision;

use super::{Entry, Match, Opening};

/// Everything that is set must hold.
#[derive(Default)]
pub struct Filter {
    /// Any of these rules, if there are any.
    pub rules: Vec<String>,
    /// Any of these decisions, if there are any.
    pub decisions: Vec<Decision>,
    /// A harness's name.
    pub harness: Option<String>,
    /// The start of a session's id.
    pub session: Option<String>,
    /// The spellings of one folder: as it was named, and with its links followed.
    pub project: Vec<String>,
    /// The earliest time.
    pub since: Option<Timestamp>,
}

impl Filter {
    /// The matches of `entry` that are wanted, which is none if the entry is not.
    pub fn matches<'e>(&'e self, entry: &'e Entry) -> impl Iterator<Item = &'e Match> {
        let Entry { harness, session, project, cwd, .. } = entry;
        let is_wanted = self.has_session(session.as_deref())
            && self.has_origin(harness, project.iter().chain([cwd]), entry.timestamp());
        entry.matches().filter(move |found| {
            is_wanted
                && (self.rules.is_empty() || self.rules.contains(&found.rule))
                && (self.decisions.is_empty() || self.decisions.contains(&found.decision))
        })
    }

    /// Whether any match of `entry` is wanted.
    pub fn wants(&self, entry: &Entry) -> bool {
        self.matches(entry).next().is_some()
    }

    /// Whether a session's record is wanted. It has no rule and no decision.
    pub fn wants_opening(&self, opening: &Opening) -> bool {
        let Opening { harness, session, project, cwd, .. } = opening;
        self.rules.is_empty()
            && self.decisions.is_empty()
            && self.has_session(session.as_deref())
            && self.has_origin(harness, project.iter().chain([cwd]), opening.timestamp())
    }

    fn has_origin<'d>(
        &self,
        harness: &str,
        mut directories: impl Iterator<Item = &'d String>,
        time: Option<Timestamp>,
    ) -> bool {
        self.harness.as_ref().is_none_or(|wanted| wanted == harness)
            && directories.any(|directory| self.has_directory(directory))
            && self.since.is_none_or(|since| time.is_some_and(|time| time >= since))
    }

    /// Whether the session `id` is wanted.
    pub fn has_session(&self, id: Option<&str>) -> bool {
        self.session.as_ref().is_none_or(|start| id.is_some_and(|id| id.starts_with(start)))
    }

    /// Whether work in `directory` is wanted.
    pub fn has_directory(&self, directory: &str) -> bool {
        let directory = paths::portable(directory);
        self.project.is_empty()
            || self.project.iter().any(|folder| paths::below(&directory, folder).is_some())
    }
}

/// The spellings of `folder` for [`Filter::project`]. It need not exist any more.
pub fn spellings(folder: &str, cwd: &str) -> Vec<String> {
    let named = paths::join(cwd, &paths::portable(folder));
    let resolved = std::fs::canonicalize(&named).ok();
    resolved.map(|it| paths::portable(&it.to_string_lossy())).into_iter().chain([named]).collect()
}

/// Text that names no moment.
#[derive(Debug, thiserror::Error)]
#[error("give an age such as 90m, 12h or 7d, or a date such as 2027-03-01 (in UTC)")]
pub struct NotAMoment;

/// The value of `--since`.
pub fn since(written: &str) -> Result<Timestamp, NotAMoment> {
    moment(written.trim(), Timestamp::now()).ok_or(NotAMoment)
}

fn moment(written: &str, now: Timestamp) -> Option<Timestamp> {
    let civil = || {
        let midnight = || written.parse::<Date>().map(DateTime::from);
        let time = written.parse::<DateTime>().or_else(|_| midnight()).ok()?;
        TimeZone::UTC.to_timestamp(time).ok()
    };
    let ago = || {
        let age = written.parse::<Span>().ok()?.abs();
        Some(now.to_zoned_datetime(TimeZone::UTC).checked_sub(age).ok()?.timestamp())
    };
    written.parse().ok().or_else(civil).or_else(ago)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moment_is_an_age_a_date_or_a_time() {
        let now = "2027-03-10T12:00:00Z".parse().unwrap();
        for (written, meant) in [
            ("90m", "2027-03-10T10:30:00Z"),
            ("2 weeks ago", "2027-02-24T12:00:00Z"),
            ("1mo", "2027-02-10T12:00:00Z"),
            ("2027-03-01", "2027-03-01T00:00:00Z"),
            ("2027-03-01 08:15", "2027-03-01T08:15:00Z"),
            ("2027-03-01 08:15Z", "2027-03-01T08:15:00Z"),
            ("2027-03-01T08:15:00+02:00", "2027-03-01T06:15:00Z"),
        ] {
            assert_eq!(moment(written, now).unwrap().to_string(), meant, "{written}");
        }
        for wrong in ["", "7", "soon", "2027-02-30", "19000y"] {
            assert_eq!(moment(wrong, now), None, "{wrong}");
        }
    }
}
