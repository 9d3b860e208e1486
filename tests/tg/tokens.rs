//! The facts `file.tokens` and `read.tokens`.
#![expect(clippy::unwrap_used, reason = "a fixture should fail its test")]

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const RULE: &str = "\
[packs.economy]
mode = 'off'
[rules.count]
on = 'read'
when.read.tokens.over = 100
decision = 'deny'
reason = '<{read.tokens}<{file.tokens}<'
instead = 'Read less.'
";

/// The tokens of the read and of the file.
fn counts(sandbox: &Sandbox, input: Value) -> Vec<f64> {
    let reason = sandbox.tool("Read", input).reason().replace(',', "");
    reason.split('<').skip(1).take(2).map(|number| number.parse().unwrap()).collect()
}

fn assert_near(counts: &[f64], real: [f64; 2]) {
    assert_eq!(counts.len(), 2);
    assert!(counts.iter().zip(real).all(|(it, real)| (it / real - 1.0).abs() < 0.15), "{counts:?}");
}

#[test]
fn tokens_come_from_the_part_that_is_read() {
    let sandbox = Sandbox::new();
    // In o200k_base, a line of the first kind is 10 tokens, and one of the second is 22.
    let words = "These are some plain words that are very cheap.\n".repeat(400);
    let text = words.clone() + &"1,2,3,4,5,6,7,8,9,1,2\n".repeat(400);
    sandbox.policy(RULE).write("mixed.txt", text);
    let part = |offset| json!({ "file_path": "mixed.txt", "offset": offset, "limit": 100 });
    assert_near(&counts(&sandbox, part(1)), [1000.0, 12_800.0]);
    assert_near(&counts(&sandbox, part(501)), [2200.0, 12_800.0]);

    let wide = format!("\u{FEFF}{words}");
    sandbox.write("wide.txt", wide.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_near(&counts(&sandbox, json!({ "file_path": "wide.txt" })), [4000.0; 2]);
}

#[test]
fn a_size_counts_for_a_binary_file_or_at_the_users_rate() {
    let sandbox = Sandbox::new();
    sandbox.policy(RULE).write("blob", [0; 4000]).write("text", "1,".repeat(2000));
    assert_eq!(counts(&sandbox, json!({ "file_path": "blob" })), [1000.0; 2]);
    sandbox.policy(&format!("limits.chars_per_token = 8\n{RULE}"));
    assert_eq!(counts(&sandbox, json!({ "file_path": "text" })), [500.0; 2]);
}
