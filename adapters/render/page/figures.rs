//! Numbers as people read them, on a page or in a terminal.

pub use tg_base::text::grouped;

/// At most three digits, which is all that an estimate deserves: `950`, `1.2k`, `340k`, `1.5M`.
pub fn rounded(number: impl Into<i128>) -> String {
    let number = number.into();
    let units = [(1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")];
    let fits = |(size, _): &(f64, &str)| number.unsigned_abs() as f64 >= size * 0.9995;
    let Some((size, unit)) = units.into_iter().find(fits) else { return number.to_string() };
    let scaled = number as f64 / size;
    let digits = format!("{scaled:.*}", usize::from(scaled.abs() < 99.95));
    format!("{}{unit}", digits.trim_end_matches(".0"))
}

/// US dollars, to the cent or for less than one to a hundredth of that: `$1,204.50`, `$0.0031`.
pub fn dollars(amount: f64) -> String {
    match (amount * 100.0).round() as u64 {
        0 if amount >= 5e-5 => format!("${amount:.4}"),
        cents => format!("${}.{:02}", grouped(cents / 100), cents % 100),
    }
}

/// Bytes in the largest unit that they fill: `1.5 MiB`.
pub fn size(bytes: u64) -> String {
    let units = [(40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")];
    match units.into_iter().find(|(shift, _)| bytes >> shift > 0) {
        Some((shift, unit)) => format!("{:.1} {unit}", bytes as f64 / (1_u64 << shift) as f64),
        None => format!("{bytes} B"),
    }
}

/// `count` and `noun`, in the plural unless it is one.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match (count.try_into().unwrap_or(u64::MAX), noun.strip_suffix("ry")) {
        (1, _) => format!("1 {noun}"),
        (count, Some(stem)) => format!("{} {stem}ries", grouped(count)),
        (count, None) => format!("{} {noun}s", grouped(count)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_sign_and_roll_over() {
        assert_eq!([0, 999, -1000, 1_234_567].map(grouped), ["0", "999", "-1,000", "1,234,567"]);
        assert_eq!(
            [0, 999, 1000, -1260, 99_960, 999_499, 999_500].map(rounded),
            ["0", "999", "1k", "-1.3k", "100k", "999k", "1M"]
        );
    }
}
