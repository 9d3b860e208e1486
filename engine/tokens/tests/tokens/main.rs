//! The estimator against a real tokenizer, and its forms against each other.

mod texts;

use std::io::Write;

use tg_tokens::{Counter, estimate, estimate_file, estimate_size};

fn counted(text: &[u8]) -> u64 {
    let mut counter = Counter::default();
    counter.add(text);
    counter.tokens()
}

#[test]
fn every_kind_of_text_is_near_the_real_count() {
    let tokenizer = tiktoken_rs::o200k_base().unwrap();
    for (name, text) in texts::all().unwrap() {
        let error = texts::error(estimate(&text), tokenizer.encode_ordinary(&text).len());
        // Words run together are neither words nor noise, and no tenth is promised for them.
        let most = if name == "code, no spaces" { 15.0 } else { 10.0 };
        assert!(error.abs() <= most, "{name}: {error:+.1}%");
    }
}

#[test]
fn any_bytes_cut_anywhere_give_one_possible_count() {
    let mut random = fastrand::Rng::with_seed(2);
    assert_eq!((estimate(""), estimate("a")), (0, 1));
    for _ in 0..500 {
        let alphabet: Vec<_> = (0..random.usize(1..20)).map(|_| random.u8(..)).collect();
        let text: Vec<_> =
            (0..random.usize(1..3000)).map(|_| *random.choice(&alphabet).unwrap()).collect();
        let mut counter = Counter::default();
        text.chunks(random.usize(1..9)).for_each(|piece| counter.add(piece));
        assert_eq!(counter.tokens(), estimate(&text));
        assert!((1..=text.len() as u64).contains(&counter.tokens()));
    }
}

#[test]
fn samples_see_every_part_of_a_large_text() {
    let dense = "3f9a 0c71 ".repeat(100_000);
    let text = "Plain words, which are cheap. ".repeat(70_000) + &dense;
    let whole = counted(text.as_bytes()) as usize;
    assert!(texts::error(estimate(&text), whole).abs() < 1.0);

    let mut file = tempfile::tempfile().unwrap();
    file.write_all(text.as_bytes()).unwrap();
    let end = text.len() as u64;
    let of = |part| estimate_file(&file, part).unwrap().unwrap();
    assert!(texts::error(of(0..end), whole).abs() < 10.0);
    let tail = of(end - dense.len() as u64..end);
    assert!(texts::error(tail, counted(dense.as_bytes()) as usize).abs() < 1.0);
    assert_eq!(of(0..6000), estimate("Plain words, which are cheap. ".repeat(200)));
    assert_eq!(of(9..9), 0);
    assert!(estimate_file(&file, end - 5..end + 5).is_err());
}

#[test]
fn a_binary_file_has_only_a_size() {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(b"\x89PNG\0\0\0\x0D").unwrap();
    assert_eq!(estimate_file(&file, 0..8).unwrap(), None);
    assert_eq!([None, Some(2.0), Some(0.0)].map(|rate| estimate_size(8, rate)), [2, 4, 2]);
}
