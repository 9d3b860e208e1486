//! `tracks` against `git ls-files`.

use std::collections::BTreeSet;
use std::fs;

use crate::scratch::{Scratch, random_path};

const NAMES: [&str; 12] =
    ["a", "a.b", "a-b", "a0", "ab", "src", "é", "with space", "new\nline", "*", ":x", "-f"];

/// Fills the index with odd names, long paths and conflicts, without writing any file.
fn fill(scratch: &Scratch, seed: u64, files: usize) {
    let random = &mut fastrand::Rng::with_seed(seed);
    let blob = scratch.git("hash-object -w --stdin");
    let mut input = String::new();
    for number in 0..files {
        let long = if random.u8(..50) == 0 { random.usize(..600) } else { 0 };
        let path =
            format!("{}/{}f{number}", random_path(random, &NAMES, 4), "long-name/".repeat(long));
        let stages: &[u8] = if seed % 2 == 1 && number % 20 == 0 { &[1, 2, 3] } else { &[0] };
        for stage in stages {
            input += &format!("100644 {} {stage}\t{path}\0", blob.trim());
        }
    }
    scratch.feed("update-index -z --index-info", &input);
}

fn assert_agrees(scratch: &Scratch, questions: usize) {
    let listing = scratch.git("ls-files -z");
    let files: Vec<&str> = listing.split_terminator('\0').collect();
    let held: BTreeSet<&str> = files
        .iter()
        .flat_map(|file| file.match_indices('/').map(|(at, _)| file.split_at(at).0).chain([*file]))
        .collect();
    let random = &mut fastrand::Rng::with_seed(7);
    let mut paths = vec!["!".to_owned(), "\u{ffff}".to_owned()];
    paths.extend([files[0], files[files.len() - 1]].map(str::to_owned));
    for _ in 0..questions {
        let file = *random.choice(&files).unwrap();
        paths.extend([file.to_owned(), format!("{file}0"), format!("{file}/below")]);
        paths.push(random_path(random, &NAMES, 4));
    }
    let repo = scratch.repo();
    assert_eq!(repo.tracks(""), Some(true));
    for path in paths {
        assert_eq!(repo.tracks(&path), Some(held.contains(path.as_str())), "{path:?}");
    }
}

#[test]
fn every_version_and_hash_agrees_with_git() {
    for (seed, files) in [(0, 1), (1, 30), (2, 1500), (3, 1500)] {
        for format in ["--object-format=sha1", "--object-format=sha256"] {
            let scratch = Scratch::with(&[format]).unwrap();
            fill(&scratch, seed, files);
            if seed % 2 == 0 {
                // This adds the tree extension after the entries.
                scratch.git("write-tree");
            }
            assert_agrees(&scratch, 150);
            scratch.write("intended", "");
            scratch.git("add --intent-to-add intended");
            assert_eq!(fs::read(scratch.path(".git/index")).unwrap()[7], 3);
            assert_agrees(&scratch, 150);
            scratch.git("update-index --index-version 4");
            assert_agrees(&scratch, 10);
        }
    }
}

#[test]
fn a_split_index_is_read_with_its_shared_half() {
    let scratch = Scratch::new();
    fill(&scratch, 2, 400);
    scratch.commit(&["removed", "kept"]);
    fill(&scratch, 4, 400);
    scratch.git("config splitIndex.maxPercentChange 100");
    scratch.git("update-index --split-index");
    scratch.git("rm --cached removed");
    fill(&scratch, 6, 400);
    assert_eq!(scratch.repo().tracks("removed"), Some(false));
    assert_eq!(scratch.repo().tracks("kept"), Some(true));
    assert_agrees(&scratch, 8);
}

#[test]
fn a_sparse_index_is_seen_into() {
    let scratch = Scratch::new();
    scratch.commit(&["in/a", "out/deep/b", "top"]);
    scratch.git("sparse-checkout set --cone --sparse-index in");
    assert!(scratch.git("ls-files --sparse").contains("out/\n"));
    let repo = scratch.repo();
    for path in ["in/a", "out", "out/deep", "out/deep/b", "top"] {
        assert_eq!(repo.tracks(path), Some(true), "{path}");
    }
    for path in ["in/b", "ou", "out/other", "outer"] {
        assert_eq!(repo.tracks(path), Some(false), "{path}");
    }
}

#[test]
fn a_missing_or_empty_index_tracks_nothing() {
    let scratch = Scratch::new();
    assert_eq!(scratch.repo().tracks(""), Some(false));
    scratch.git("read-tree --empty");
    assert_eq!(scratch.repo().tracks(""), Some(false));
    assert_eq!(scratch.repo().tracks("a"), Some(false));
}

#[test]
fn a_damaged_index_gives_no_answer() {
    for files in [5, 500] {
        let scratch = Scratch::new();
        fill(&scratch, 2, files);
        let whole = fs::read(scratch.path(".git/index")).unwrap();
        let zeroed = [&whole[..12], &vec![0; whole.len() - 12]].concat();
        let cuts = [0, 11, 12, whole.len() / 2, whole.len() - 1].map(|length| &whole[..length]);
        for damaged in cuts.into_iter().chain([&whole[1..], &zeroed]) {
            scratch.write(".git/index", damaged);
            assert_eq!(scratch.repo().tracks("a"), None, "{} bytes", damaged.len());
        }
        scratch.fifo(".git/index");
        assert_eq!(scratch.repo().tracks("a"), None);
    }
}
