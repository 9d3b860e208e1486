//! The history of a loop, its compaction, and what a new context is told.

use serde_json::json;

use super::{Agent, CART, cart, project};

const LOG: &str = "
 RUN  v3.2.4 /app

 ❯ src/cart.test.js (2 tests | 1 failed) 9ms

⎯⎯⎯⎯⎯⎯⎯ Failed Tests 1 ⎯⎯⎯⎯⎯⎯⎯

 FAIL  src/cart.test.js > total > adds up the prices
TypeError: Cannot read properties of undefined (reading 'price')
 ❯ total src/cart.js:2:21
 ❯ src/cart.test.js:7:12

 Test Files  1 failed (1)
      Tests  1 failed | 1 passed (2)
";

#[test]
fn six_rounds_compact_by_four_fifths() {
    let sandbox = project();
    sandbox.user_policy("limits = { same_fingerprint_limit = 9, max_consecutive_failures = 9 }");
    for round in 1..=6 {
        sandbox.edit(CART, cart(&format!("return cart.items?.[{round}]?.price ?? {round};")));
        sandbox.ran("npx vitest run", 1, LOG);
    }
    let history = sandbox.tg(&["breaker", "history"]).stdout;
    let first = "[Compacted]: Rounds 1-3 attempted null checks at src/cart.js#total, failed with TypeError ×3.\nRound 4:";
    assert!(history.starts_with(first), "{history}");

    let compacted = sandbox.tg(&["breaker", "compact", "--json"]).json();
    let tokens = |key: &str| compacted[key].as_u64().unwrap();
    assert!(tokens("tokensAfter") * 5 <= tokens("tokensBefore"), "{compacted}");
    for kept in ["Rounds 1-5", "Round 6", "Status: CLOSED", "reading 'price'", "adds up the prices"]
    {
        assert!(compacted["text"].as_str().unwrap().contains(kept), "{kept}: {compacted}");
    }
}

#[test]
fn a_new_context_is_told_of_an_open_problem_only() {
    let sandbox = project();
    let start = |source| {
        let payload = json!({ "session_id": "new", "cwd": sandbox.project, "hook_event_name": "SessionStart", "source": source });
        sandbox.hook("claude", &payload).context()
    };
    sandbox.trip();
    for source in ["startup", "resume", "clear", "compact"] {
        let told = start(source);
        for part in [
            "Round 3 attempted null checks",
            "Status: OPEN",
            "Cannot find name 'a'",
            "Last dead end",
        ] {
            assert!(told.contains(part), "{source}, {part}: {told}");
        }
    }
    sandbox.ran("npm test", 0, "");
    assert!(!start("startup").contains("open-problem"));
    sandbox.user_policy("limits.breaker_memory_ms = 0").round("b");
    assert!(!start("startup").contains("open-problem"));
}
