//! What must hold for every log that a real tool wrote.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use tg_trim::{Budget, RunStatus};

use crate::{analysed, distilled, policy, recorded, repository};

/// A log of this many tokens counts as long.
const LONG: u64 = 3000;

#[derive(Deserialize)]
struct Case {
    profile: String,
    /// Zero where it is not asserted.
    count: u64,
    shows: Vec<String>,
}

fn cases(failing: bool) -> BTreeMap<String, Case> {
    let index = std::fs::read(repository("tests/logs/index.json")).unwrap();
    let mut cases: BTreeMap<String, Case> = serde_json::from_slice(&index).unwrap();
    cases.retain(|_, case| case.shows.is_empty() != failing);
    cases
}

#[test]
fn every_log_names_its_error_its_test_and_its_place_within_the_budget() {
    for (name, case) in cases(true) {
        let analysis = analysed(recorded(&format!("{name}.1")));
        let distilled = distilled(&analysis);
        let text = &distilled.text;
        for wanted in &case.shows {
            assert!(text.contains(wanted), "{name} lacks {wanted}:\n{text}");
        }
        assert_eq!(analysis.profile, case.profile, "{name}");
        assert!(case.count == 0 || analysis.count == case.count, "{name}: {}", analysis.count);
        assert!(case.profile.is_empty() || analysis.outcome == RunStatus::Failed, "{name}");
        assert!(
            distilled.tokens_after <= Budget::of(&policy()).tokens_for(analysis.count),
            "{name}"
        );
        assert!(
            !text.contains("node_modules") && !text.contains("site-packages"),
            "{name}:\n{text}"
        );
    }
}

#[test]
fn long_logs_shrink_by_95_percent() {
    let mut long = 0;
    for log in cases(true).keys().flat_map(|name| [1, 2].map(|run| format!("{name}.{run}"))) {
        let distilled = distilled(&analysed(recorded(&log)));
        if distilled.tokens_before >= LONG {
            long += 1;
            assert!(distilled.reduction() >= 95.0, "{log}: {:.1}%", distilled.reduction());
        }
    }
    assert!(long >= 20, "only {long} logs are long");
}

#[test]
fn two_runs_of_one_failure_share_a_fingerprint_and_two_failures_never_do() {
    let mut seen = HashMap::new();
    for name in cases(true).into_keys() {
        let [first, second] = [1, 2].map(|run| analysed(recorded(&format!("{name}.{run}"))));
        assert_eq!(first.fingerprint, second.fingerprint, "{name}:\n{first:#?}\n{second:#?}");
        // Two compilers hand the same mistake to the same linker.
        let mistake = name.replace("clang-link", "gcc-link");
        let twin = seen.insert(first.fingerprint, mistake.clone());
        assert!(twin.as_ref().is_none_or(|twin| *twin == mistake), "{name} and {twin:?}");
    }
}

#[test]
fn a_run_that_passes_is_seen_to_although_it_logs_errors() {
    for name in cases(false).into_keys() {
        let analysis = analysed(recorded(&format!("{name}.1")));
        assert_eq!((analysis.outcome, analysis.count), (RunStatus::Passed, 0), "{name}");
    }
}

#[test]
fn a_log_reads_the_same_however_it_was_saved_or_relayed() {
    for name in cases(true).into_keys() {
        let log = recorded(&format!("{name}.1"));
        let wide = format!("\u{FEFF}{}", log.replace('\n', "\r\n"));
        let prefixed = |prefix: &str| -> Vec<u8> {
            log.lines().flat_map(|line| format!("{prefix}{line}\n").into_bytes()).collect()
        };
        let clean = analysed(&log);
        for (form, bytes) in [
            ("CRLF", wide.clone().into_bytes()),
            ("UTF-16", wide.encode_utf16().flat_map(u16::to_le_bytes).collect()),
            ("UTF-16BE", log.encode_utf16().flat_map(u16::to_be_bytes).collect()),
            ("Actions", prefixed("2026-03-01T10:00:00.1234567Z ")),
            ("Turborepo", prefixed("@acme/web:test: ")),
        ] {
            let saved = analysed(bytes);
            assert_eq!(saved.failures, clean.failures, "{name} as {form}");
            assert_eq!(saved.fingerprint, clean.fingerprint, "{name} as {form}");
        }
    }
}
