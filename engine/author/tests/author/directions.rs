//! The direction that each kind of change is given.

use tg_author::diff;
use tg_base::Machine;
use tg_policy::Stack;

const BASE: &str = r#"
[limits]
most = "1 KiB"

[lists]
banned = ["zap", "zip"]
safe = ["--check"]
read_by_name = ["a"]

[packs.ours]
class = "safety"

[rules.banned]
pack = "ours"
on = "run"
when = { program = "$banned" }
unless = { flags = "$safe" }
decision = "deny"
reason = "It is banned."
instead = "Do without."
examples.match = ["zap", "zip it"]
examples.pass = ["zap --check"]

[rules.big]
pack = "ours"
on = "read"
when = { path = "data/**", file.bytes = { over = "$most" } }
decision = "ask"
reason = "It is big."
instead = "Do without."
"#;

#[test]
fn each_change_is_given_its_direction() {
    let load = |text: &str| Stack::load(&[("policy.toml", text)], &Machine::default(), &[]);
    let exception = |more: &str| format!("[[exceptions]]\nrule = 'big'\n{more}\n[limits]");
    for (from, to, expected) in [
        (r#""zap", "zip""#, r#""zap", "zip", "zop""#, "tightens list banned"),
        (r#""zap", "zip""#, r#""zap", "zop""#, "weakens list banned; tightens list banned"),
        (r#"["--check"]"#, r#"["--check", "-n"]"#, "weakens list safe"),
        (r#"["a"]"#, r#"["a", "b"]"#, "either list read_by_name"),
        ("1 KiB", "2 KiB", "weakens limit most"),
        (r#""1 KiB""#, "1024", ""),
        (r#""$banned""#, r#"["zip", "zap"]"#, ""),
        (r#""$banned""#, r#""$banned", args = "x""#, "weakens rule banned"),
        (r#""$banned""#, r#""z*""#, "either rule banned"),
        (r#""$most""#, "500", "tightens rule big"),
        (r#""$most""#, r#""8 MiB""#, "weakens rule big"),
        (r#""$most""#, r#""1 KiB""#, ""),
        (r#"unless = { flags = "$safe" }"#, "", "tightens rule banned"),
        (r#""deny""#, r#""ask""#, "weakens rule banned"),
        (r#"on = "read""#, r#"on = ["write", "read"]"#, "tightens rule big"),
        ("It is big.", "It is large.", "neutral rule big"),
        (r#"class = "safety""#, "class = 'safety'\nmode = 'observe'", "weakens pack ours"),
        ("[rules.big]", "[rules.big]\nlocked = true", "tightens rule big"),
        ("[limits]", "mode = 'warn'\n[limits]", "weakens policy"),
        ("[limits]", "mode = 'block'\n[limits]", ""),
        ("[limits]", "[rules.ok]\non = 'run'\ndecision = 'allow'\n[limits]", "weakens rule ok"),
        ("[limits]", "[programs.zap]\nreads = 'first'\n[limits]", "either program zap"),
        ("[limits]", &exception(""), "weakens exception big"),
        ("[limits]", &exception("expires = 2020-01-01"), "neutral exception big"),
    ] {
        let (old, new) = (load(BASE), load(&BASE.replacen(from, to, 1)));
        let words = diff::changes((&old, "/"), (&new, "/")).into_iter().map(|change| {
            format!("{:?} {:?} {}", change.direction, change.kind, change.name)
                .trim()
                .to_lowercase()
        });
        assert_eq!(Vec::from_iter(words).join("; "), expected, "{to}");
    }
}
