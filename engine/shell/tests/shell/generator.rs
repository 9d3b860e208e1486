//! Random scripts from bash's grammar, and small slips in them.

use fastrand::Rng;

/// In a template `L` is a list, `C` a command, `P` a program and `W` a word.
const LISTS: &[&str] = &["C", "C", "C; C", "C && C", "C || C", "C | C", "C\nC", "C & C", "! P W"];
const SIMPLE: &[&str] = &["P", "P W", "P W W", "v=W P W", "P W >W", "P 2>&1 W", "v=W", "P <<< W"];
const COMPOUND: &[&str] = &[
    "( L )",
    "{ L; }",
    "{ L; } >>W",
    "if L; then L; fi",
    "if L\nthen L; elif L; then L; else L\nfi",
    "while L; do L; done",
    "until L; do L; done <W",
    "for i in W W; do L; done",
    "for ((i = 0; i < 2; i++)); do L; done",
    "case W in a|b) L;; *) L;; esac",
    "f() { L; }",
    "function g { L; }",
    "[[ -n W && W == W ]]",
    "(( i + 1 ))",
    "v=(W W)",
    "{ P <<end\ntext $v ) '\nend\n}",
    "{ P <<'end'\n$( \"\nend\n}",
];
const PLAIN_WORDS: &[&str] = &[
    "x", "-n", "a/b.c", "*.rs", "'q ;)'", "\"d $v\"", "$v", "${v}", "a\\ b", "$'\\n'", "$((1+2))",
];
const NESTED_WORDS: &[&str] = &["$( L )", "\"$( L )\"", "<( L )", "${v:-$( L )}", "x$( L )y"];
const PROGRAMS: &[&str] = &["one", "two", "three", "./four", "five-5"];
const SLIPS: &[&str] = &[
    ";", "&", "|", "(", ")", "'", "\"", "\n", " ", "\\", "\\\n", "#", "<", ">", "$", "=", "}",
    " { ", " } ", " fi ", " do ", " in ", ";;", "$(", " ! ", " ]] ",
];

pub fn script(random: &mut Rng) -> String {
    let mut text = String::new();
    fill(random, "L", 2, &mut text);
    text
}

fn fill(random: &mut Rng, template: &str, depth: u32, text: &mut String) {
    for symbol in template.chars() {
        let nests = depth > 0 && random.u8(..3) == 0;
        let (choices, depth) = match symbol {
            'L' => (LISTS, depth),
            'C' if nests => (COMPOUND, depth - 1),
            'C' => (SIMPLE, depth),
            'W' if nests => (NESTED_WORDS, depth - 1),
            'W' => (PLAIN_WORDS, depth),
            'P' => (PROGRAMS, depth),
            _ => {
                text.push(symbol);
                continue;
            }
        };
        let choice = random.choice(choices).unwrap();
        fill(random, choice, depth, text);
    }
}

/// Inserts a token, deletes a few characters, or cuts the text short.
pub fn mutate(random: &mut Rng, text: &str) -> String {
    let (before, after) = text.split_at(text.floor_char_boundary(random.usize(..=text.len())));
    match random.u8(..5) {
        0 => before.to_owned(),
        1 | 2 => before.chars().chain(after.chars().skip(random.usize(1..4))).collect(),
        _ => [before, random.choice(SLIPS).unwrap(), after].concat(),
    }
}

/// Pieces of syntax in no order at all.
pub fn noise(random: &mut Rng) -> String {
    const MORE: &[&str] = &[
        "é", "`", "${", "((", "[", "]", "<<", "a", "case ", "[[ ", "$'", "\r\n", "*", "for ", "\0",
    ];
    (0..random.usize(..14))
        .map(|_| *random.choice([SLIPS, MORE].concat().iter()).unwrap())
        .collect()
}
