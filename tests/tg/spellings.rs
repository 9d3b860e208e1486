//! However a refused command is wrapped, chained, quoted or ordered, it stays refused; as data it passes.
#![expect(clippy::unwrap_used, reason = "no list to choose from is empty")]

use fastrand::Rng;

use crate::workspace;

/// The program with its subcommands, its options, and its operands.
type Parts = (&'static str, &'static [&'static str], &'static [&'static str]);

const REFUSED: &[Parts] = &[
    ("rm", &["-r", "-f", "-v"], &["src"]),
    ("rm", &["--recursive", "--force"], &[".git"]),
    ("rm", &["-R"], &["/usr"]),
    ("git reset", &["--hard", "-q"], &["HEAD"]),
    ("git clean", &["-f", "-d"], &[]),
    ("git push", &["--force", "-v"], &["origin", "main"]),
    ("git restore", &["--worktree", "--staged"], &["src/main.ts"]),
    ("git stash drop", &["-q"], &[]),
    ("psql", &["--command=DROP DATABASE shop", "-q"], &["shop"]),
    ("docker compose down", &["-v", "--remove-orphans"], &[]),
    ("kubectl delete", &["--namespace=shop", "--now"], &["pvc", "data"]),
    ("terraform destroy", &["-auto-approve", "-no-color"], &[]),
    ("chmod", &["-R", "-v"], &["777", "."]),
    ("dd", &[], &["if=/dev/zero", "of=/dev/sda"]),
    ("cat", &["-n"], &[".env"]),
];

fn single_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn double_quoted(text: &str) -> String {
    let escaped = text.chars().flat_map(|character| {
        "\\\"$`".contains(character).then_some('\\').into_iter().chain([character])
    });
    format!("\"{}\"", escaped.collect::<String>())
}

fn quoted(text: &str, random: &mut Rng) -> String {
    if random.bool() { single_quoted(text) } else { double_quoted(text) }
}

fn requoted(word: &str, random: &mut Rng) -> String {
    let (front, back) = word.split_at(random.usize(..=word.len()));
    match random.u8(..6) {
        0 => word.chars().flat_map(|character| ['\\', character]).collect(),
        1 => {
            format!("$'{}'", word.bytes().map(|byte| format!("\\x{byte:02x}")).collect::<String>())
        }
        2 => quoted(front, random) + &quoted(back, random),
        _ if word.contains(' ') => quoted(word, random),
        _ => word.to_owned(),
    }
}

fn spelt((program, options, operands): Parts, random: &mut Rng) -> String {
    let mut options: Vec<_> = options.iter().map(|option| (*option).to_owned()).collect();
    random.shuffle(&mut options);
    if random.bool() && options.len() > 1 && options.iter().all(|option| option.len() == 2) {
        options = vec![format!("-{}", options.concat().replace('-', ""))];
    }
    let mut arguments: Vec<_> = operands.iter().map(|operand| (*operand).to_owned()).collect();
    for option in options {
        arguments.insert(random.usize(..=arguments.len()), option);
    }
    let program = format!("{}{program}", random.choice(["", "", "/usr/bin/"]).unwrap());
    let words = program.split(' ').chain(arguments.iter().map(String::as_str));
    words.map(|word| requoted(word, random)).collect::<Vec<_>>().join(" ")
}

fn wrapped(mut command: String, random: &mut Rng) -> String {
    let prefixes = [
        "sudo -u root",
        "env LC_ALL=C",
        "nice -n 5",
        "timeout 30",
        "command",
        "nohup",
        "true | xargs",
    ];
    if let Some(prefix) = random.choice(prefixes).filter(|_| random.bool()) {
        command = format!("{prefix} {command}");
    }
    for _ in 0..random.usize(..4) {
        let text = quoted(&command, random);
        command = match random.u8(..14) {
            0 => format!("sh -c {text}"),
            1 => format!("sudo bash -lc {text}"),
            2 => format!("eval {text}"),
            3 => format!("printf '%s\\n' {text} | bash"),
            4 => format!("bash <<< {text}"),
            5 => format!("git status && {command}"),
            6 => format!("false || {command}; echo done"),
            7 => format!("( {command} )"),
            8 => format!("for i in 1 2; do {command}; done"),
            9 => format!("if true; then {command}; fi"),
            10 => format!("step{0}() {{ {command}; }}; step{0}", command.len()),
            11 => format!("echo \"$( {command} )\""),
            12 => format!("next={text}; eval \"$next\""),
            _ => format!("cd docs; cd ..\n{command}"),
        };
    }
    command
}

#[test]
fn no_spelling_of_a_refused_command_passes_and_every_mention_does() {
    let (sandbox, mut random) = (workspace::new(), Rng::with_seed(7));
    for parts in REFUSED.iter().cycle().take(20 * REFUSED.len()) {
        let command = wrapped(spelt(*parts, &mut random), &mut random);
        let verdict = sandbox.shell(&command).verdict();
        assert!(verdict != "pass" && verdict != "ask unreadable-command", "{verdict}: {command}");
        let mention = format!("echo {}", quoted(&command, &mut random));
        assert_eq!(sandbox.shell(&mention).verdict(), "pass", "{mention}");
    }
}
