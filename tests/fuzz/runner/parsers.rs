//! One target for every parser, since each would link all of `tg`. `TG_FUZZ` names the check.
#![no_main]

use std::{env, fs, process};

use tg::fuzzing::{CHECKS, Check, Scratch};

thread_local! {
    static CHOSEN: (Check, Scratch) = choose();
}

fn choose() -> (Check, Scratch) {
    let name = env::var("TG_FUZZ").unwrap_or_default();
    let Some((_, check)) = CHECKS.iter().find(|(other, _)| *other == name) else {
        eprintln!("set TG_FUZZ to one of {}", CHECKS.map(|(name, _)| name).join(", "));
        process::exit(2);
    };
    let home = env::temp_dir().join(format!("tg-fuzz-{}", process::id()));
    fs::create_dir(&home).expect("a new scratch folder");
    let home = home.canonicalize().expect("the folder was just made");
    env::set_current_dir(&home).expect("the folder was just made");
    // SAFETY: no other thread reads the environment. With no programs to find, git is never started.
    unsafe {
        env::set_var("HOME", &home);
        env::set_var("PATH", &home);
    }
    (*check, Scratch::new(&home.to_string_lossy()))
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| CHOSEN.with(|(check, scratch)| check(scratch, input)));
