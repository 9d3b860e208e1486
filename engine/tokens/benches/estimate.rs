//! `cargo bench -p tg-tokens`: the estimator's errors against real tokenizers, and its speed.
#![expect(clippy::print_stdout, reason = "a benchmark reports on stdout")]

#[path = "../tests/tokens/texts.rs"]
mod texts;

use std::hint::black_box;
use std::io::Write;
use std::time::{Duration, Instant};

use tg_tokens::{estimate, estimate_file, estimate_size};

/// The best of several runs, since anything slower was the machine's doing.
fn time<T>(mut run: impl FnMut() -> T) -> Duration {
    let once = |_| {
        let start = Instant::now();
        black_box(run());
        start.elapsed()
    };
    (0..50).map(once).min().unwrap_or_default()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (o200k, cl100k) = (tiktoken_rs::o200k_base()?, tiktoken_rs::cl100k_base()?);
    let texts = texts::all()?;
    println!("Error of the estimate (target: within 10% of o200k_base), and that of bytes / 4\n");
    println!(
        "{:16}{:>8}{:>9}{:>9}{:>11}{:>7}",
        "", "tokens", "o200k", "cl100k", "bytes / 4", "MB/s"
    );
    for (name, text) in &texts {
        let real = o200k.encode_ordinary(text).len();
        println!(
            "{name:16}{real:8}{:+8.1}%{:+8.1}%{:+10.1}%{:7.0}",
            texts::error(estimate(text), real),
            texts::error(estimate(text), cl100k.encode_ordinary(text).len()),
            texts::error(estimate_size(text.len() as u64, None), real),
            text.len() as f64 / 1e6 / time(|| estimate(black_box(text))).as_secs_f64(),
        );
    }

    let mixed: String = texts.into_iter().map(|(_, text)| text).collect();
    let copies = (50_usize << 20).div_ceil(mixed.len());
    let (large, real) = (mixed.repeat(copies), o200k.encode_ordinary(&mixed).len() * copies);
    let mut file = tempfile::tempfile()?;
    file.write_all(large.as_bytes())?;
    let of_file = || estimate_file(&file, 0..large.len() as u64);
    println!(
        "\n50 MiB of all these, sampled: {:+.1}% in {:.1?} from memory, {:+.1}% in {:.1?} from a file",
        texts::error(estimate(&large), real),
        time(|| estimate(black_box(&large))),
        texts::error(of_file()?.unwrap_or(0), real),
        time(of_file),
    );
    Ok(())
}
