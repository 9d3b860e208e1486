//! The policies that the benchmark runs with.

use std::fmt::Write;

use crate::sandbox::Sandbox;

const REFUSAL: &str = "decision = \"deny\"\nreason = \"Not here.\"\ninstead = \"Ask the team.\"\n";

/// A tuned limit and list, an exception, and twenty rules. Each `edition` differs from the last.
pub fn usual(edition: usize) -> String {
    let limit = 80 + edition;
    let tunings = format!(
        "[limits]\nread_bytes_without_range = \"{limit} KiB\"\n[lists]\nnoise_dirs = {{ add = [\"generated\"] }}\n\
         [[exceptions]]\nrule = \"noise-path\"\nwhen = {{ path = \"node_modules/@acme/**\" }}\nreason = \"Ours.\"\n"
    );
    tunings + &mixed(20)
}

/// Of every ten rules, four are literal, three are path globs and three are regular expressions.
/// A quarter of the literal ones and all the regular expressions are about programs that the calls use.
pub fn mixed(rules: usize) -> String {
    rules_with(rules, |_| String::new())
}

/// The same rules, each with a command that it matches and one that it passes.
pub fn with_examples(rules: usize) -> String {
    rules_with(rules, |n| {
        let [matched, passed] = [n.to_string(), format!("x{n}")].map(|name| match n % 10 {
            0..=2 => format!("tool{name} deploy"),
            3 => format!("git log branch-{name}"),
            4 => format!("cat services/svc{name}/api/main.ts"),
            5 => format!("touch api.gen{name}.ts"),
            6 => format!("cat src/vault{name}_a.json"),
            7 => format!("npm run release-{name}-web"),
            8 => format!("git push mirror{name} topic"),
            _ => format!("echo 'legacy{name}.call(' > main.ts"),
        });
        format!("examples = {{ match = [{matched:?}], pass = [{passed:?}] }}\n")
    })
}

fn rules_with(rules: usize, more: impl Fn(usize) -> String) -> String {
    (0..rules).fold(String::new(), |mut policy, n| {
        let (kind, on, when) = match n % 10 {
            0..=2 => ("literal", "run", format!("program = \"tool{n}\", subcommand = \"deploy\"")),
            3 => ("literal", "run", format!("program = \"git\", args = \"branch-{n}\"")),
            4 => ("glob", "read", format!("path = \"services/svc{n}/**/*.ts\"")),
            5 => ("glob", "write", format!("path = \"**/*.gen{n}.{{ts,js}}\"")),
            6 => ("glob", "read", format!("path = \"src/**/vault{n}_?.json\"")),
            7 => (
                "regex",
                "run",
                format!("program = \"npm\", args = {{ regex = '^release-{n}-[a-z]+$' }}"),
            ),
            8 => {
                ("regex", "run", format!("command = {{ regex = 'git\\s+push\\s+.*mirror{n}\\b' }}"))
            }
            _ => (
                "regex",
                "write",
                format!("content = {{ regex = '(?i)legacy{n}\\.(call|apply)\\(' }}"),
            ),
        };
        write!(policy, "[rules.{kind}-{n}]\non = \"{on}\"\nwhen = {{ {when} }}\n{REFUSAL}")
            .unwrap();
        policy + &more(n)
    })
}

/// The user's policy, one above the project, the project's, the organisation's that it extends by
/// git, and a local one.
pub fn five_layers(sandbox: &Sandbox) {
    let rule = |id: &str| {
        format!("[rules.{id}]\non = \"run\"\nwhen = {{ program = \"{id}\" }}\n{REFUSAL}")
    };
    sandbox.write("~/organisation/policy.toml", rule("locked") + "locked = true\n" + &mixed(20));
    let organisation = sandbox.path("~/organisation").display().to_string();
    for arguments in [
        &["init", "--quiet"][..],
        &["add", "."],
        &["commit", "--quiet", "--message=Policy"],
        &["tag", "v1"],
    ] {
        sandbox.git(&[&["-C", &organisation], arguments].concat());
    }
    sandbox.user_policy(&rule("user")).write("~/projects/.token-guard/policy.toml", rule("above"));
    sandbox.policy(&format!(
        "extends = [{{ git = '{organisation}', tag = \"v1\" }}]\n{}",
        rule("project")
    ));
    sandbox.write(".token-guard/policy.local.toml", rule("own"));
    assert_eq!(sandbox.tg(&["policy", "update"]).code, 0);
    for id in ["user", "above", "locked", "project", "own"] {
        assert_eq!(sandbox.shell(id).verdict(), format!("deny {id}"));
    }
}
