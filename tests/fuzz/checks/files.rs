//! The other files that are read: settings, journals, contracts and logs.

use std::fs;
use std::path::Path;

use tg_session::contract::Contract;
use tg_session::{Happening, Ledger, Record};
use tg_trim::{Analysis, Budget, Profiles, Setting};

use super::{Scratch, as_on_windows, assert_printable, write};
use crate::install::Setup;
use crate::install::plan::{FileEffect, Plan};
use crate::install::site::Reach;

/// A file that is refused is left alone. Any other is hooked once, and uninstalling gives its bytes
/// back. The first byte picks the harness.
pub fn settings(scratch: &Scratch, input: &[u8]) {
    let Some((pick, original)) = input.split_first() else { return };
    let setup = Setup { repo: None, ..Setup::new(&scratch.machine).unwrap() };
    let sites: Vec<_> = setup.sites(Reach::User).filter(|it| it.settings().is_some()).collect();
    let site = *sites.get(usize::from(*pick) % sites.len()).unwrap();
    let (path, hooks) = site.settings().unwrap();
    let apply = |is_install| {
        let mut plan = Plan::new(&setup);
        if is_install {
            plan.install(site, false)
        } else {
            plan.uninstall(site, false)
        }
        plan.changes.retain(|change| change.path == path);
        plan.apply();
        plan.changes.first().unwrap().effect
    };
    write(&path, original);
    let was_hooked = site.installed().is_ok_and(|found| !found.is_empty());
    if apply(true) != FileEffect::Fail {
        assert!(site.installed().unwrap().len() >= hooks.events.len());
        assert_eq!(apply(true), FileEffect::Unchanged);
        assert_ne!(apply(false), FileEffect::Fail);
        assert!(site.installed().unwrap().is_empty());
    }
    assert!(was_hooked || fs::read(&path).unwrap() == original);
}

/// Whatever a journal holds stays, a new record is found after it, and its snapshot tells the same.
pub fn journal(scratch: &Scratch, input: &[u8]) {
    let folder = scratch.machine.state_dir().unwrap();
    let now = jiff::Timestamp::now();
    let open = || Ledger::open(&folder, "session", None, now);
    let new = Record::new(now, 0x5EED_0001, 0x5EED_0002, Happening::Prompt { tokens: 7 });
    let append = || open().append(vec![new.clone()], || new.clone()).unwrap();
    _ = fs::remove_dir_all(&folder);
    append();
    let path = tg_session::journal::files(&folder).pop().unwrap();
    fs::write(&path, input).unwrap();
    fs::write(path.with_extension("state"), input).unwrap();
    append();

    assert!(fs::read(&path).unwrap().starts_with(input));
    let mut last = None;
    tg_session::journal::read(&path, |record, _| last = Some(record.clone())).unwrap();
    assert_eq!(last, Some(new.clone()));
    let from_snapshot = open();
    fs::remove_file(path.with_extension("state")).unwrap();
    assert_eq!(from_snapshot.state(), open().state());
}

/// What a contract injects is printable, however the file is saved.
pub fn contract(scratch: &Scratch, input: &[u8]) {
    let sections = |bytes: &[u8]| {
        write(&format!("{}/.token-guard/contract.md", scratch.project), bytes);
        Contract::load(&scratch.guard.policy_in(&scratch.project), &scratch.project).sections
    };
    let found = sections(input);
    found.iter().for_each(|section| assert_printable(&section.text));
    assert!(as_on_windows(input).is_none_or(|saved| sections(&saved) == found));
}

/// A distilled log is printable and within its budget, and has one fingerprint however it is saved.
pub fn log(scratch: &Scratch, input: &[u8]) {
    const KEEP: usize = 400;
    let (policy, root) = (scratch.guard.policy_in(&scratch.project), Path::new(&scratch.project));
    let profiles = Profiles::of(&policy);
    let analyse = |bytes: &[u8]| tg_trim::analyse(bytes, &profiles, root).unwrap();
    let analysis = analyse(input);
    let stored = serde_json::to_vec(&analysis).unwrap();
    assert_eq!(serde_json::from_slice::<Analysis>(&stored).unwrap().count, analysis.count);
    if let Some(saved) = as_on_windows(input) {
        assert_eq!(analyse(&saved).fingerprint, analysis.fingerprint);
    }
    let budget = Budget::of(&policy);
    let setting = Setting { profiles: &profiles, root, may_read: &|_| true, more: None };
    let distilled = analysis.render(&budget, &setting);
    assert_printable(&distilled.text);
    assert!(distilled.tokens_after <= budget.tokens_for(analysis.count), "{distilled:?}");
    let excerpt = tg_trim::excerpt(&String::from_utf8_lossy(input), KEEP, true, &profiles);
    assert!(excerpt.chars().count() <= 2 * KEEP, "{excerpt}");
}
