//! Each language's sample, pruned and outlined. What is expected is the numbers of the kept lines.
#![expect(clippy::unwrap_used, reason = "a missing sample should fail its test")]

mod literals;

use tg_prune::{Source, View};

const SAMPLES: [&str; 9] = [
    "cart.ts",
    "badge.tsx",
    "queue.js",
    "orders.py",
    "ledger.rs",
    "server.go",
    "Bank.java",
    "shapes.c",
    "report.rb",
];

fn sample(name: &str) -> String {
    std::fs::read_to_string(format!("tests/prune/samples/{name}")).unwrap()
}

fn prune(name: &str, text: &str, symbol: &str) -> View {
    Source::new(name, text).unwrap().prune(&[symbol.to_owned()], true)
}

/// The numbers of the shown lines that are not blank, as in `1 3-5`.
fn kept(view: &View) -> String {
    let mut runs: Vec<(usize, usize)> = Vec::new();
    for number in view.text.lines().filter_map(|line| line.split_once(" | ")?.0.trim().parse().ok())
    {
        match runs.last_mut() {
            Some((_, last)) if *last + 1 == number => *last = number,
            _ => runs.push((number, number)),
        }
    }
    let runs =
        runs.iter().map(
            |(first, last)| {
                if first == last { first.to_string() } else { format!("{first}-{last}") }
            },
        );
    runs.collect::<Vec<_>>().join(" ")
}

fn names(name: &str, text: &str) -> String {
    let symbols = Source::new(name, text).unwrap().outline().symbols;
    symbols.into_iter().map(|symbol| symbol.name).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_symbol_comes_with_its_comments_types_and_imports_and_no_more() {
    let cases = [
        ("cart.ts", "Cart.total", "2-3 5 7-11 17-19 21 25 27-29 32-37 42"),
        ("cart.ts", "load", "1 44-49"),
        ("cart.ts", "40", "3 13-15 27-28 30 39-42"),
        ("cart.ts", "trim", "44-47 49"),
        ("badge.tsx", "Badge", "1-2 5 7-10"),
        ("queue.js", "Queue.save", "1 8-11"),
        ("queue.js", "paths.of", "2 13-17"),
        ("queue.js", "Worker.#start", "19-24"),
        ("queue.js", "starts empty", "26-30"),
        ("orders.py", "Orders.load", "2-4 6 10-12 14 17-18 21-25"),
        ("orders.py", "save()", "1 17 27-28 30"),
        ("ledger.rs", "Ledger::fmt", "1-2 7-8 10-13 21-27"),
        ("ledger.rs", "helper", "29-30 32-33"),
        ("server.go", "(*Server).Start", "1 3-5 7 9-11 13-15 19-22"),
        ("server.go", "Shout", "1 3 6-7 24-26"),
        ("Bank.java", "Bank#total", "1 4-5 7-8 11 15-19 24"),
        ("shapes.c", "length", "1 3-5 11-22"),
        ("report.rb", "Report.render", "1 3-9 14"),
    ];
    let wrong = cases.iter().filter_map(|(name, symbol, lines)| {
        let view = prune(name, &sample(name), symbol);
        (kept(&view) != *lines || view.syntax_errors)
            .then(|| format!("{name} {symbol}: {}\n{}", kept(&view), view.text))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn an_outline_names_what_is_not_local() {
    let expected = [
        "Currency Money Coupon Line Line.price Line.describe Cart Cart.total Cart.clear load",
        "Props Badge Page",
        "Queue Queue.save paths paths.of Worker Worker.#start a queue a queue.starts empty",
        "Cents LIMIT Item Orders Orders.load Orders.save",
        "Result Entry Ledger Ledger Ledger.open Ledger Ledger.fmt tests tests.helper",
        "Config Server Unused Server.Start Shout",
        "Bank Bank.Account Bank.Kind Bank.total Bank.close",
        "Point colour length black",
        "Report Report.render Report.blank",
    ];
    assert_eq!(SAMPLES.map(|name| names(name, &sample(name))), expected);
    let outline = Source::new("cart.ts", &sample("cart.ts")).unwrap().outline().text;
    assert!(outline.contains("32-37 |   total(): number\n"), "{outline}");
    assert!(
        outline.contains("44-49 | export const load = async (path: string): Promise<string> =>\n")
    );
    assert_eq!(names("ci.yml", "jobs:\n  build-docs:\n    run: make\n"), "jobs jobs.build-docs");
    let wrapped =
        "class A\n    : B {\n  /*\n  class C {\n  */\n  int f() { return 1; }\n}\nint g(void);\n";
    assert_eq!(names("a.cs", wrapped), "A A.f g");
    assert_eq!(names("a.sh", "a=${b}\nrun -x=1 \\\n  -y\nmain() {\n  ls\n}\n"), "main");
    assert_eq!(names("tool", "#!/usr/bin/env python3\nLIMIT = 1\n"), "LIMIT");
}

#[test]
fn gaps_are_comments_of_the_language() {
    let text = "def a():\n    pass\n\ndef b():\n    pass\n";
    let view = Source::new("x.py", text).unwrap().prune(&["b".to_owned()], false);
    assert_eq!(view.text, "# ... [omitted 3 lines of unrelated logic]\ndef b():\n    pass\n");
    assert_eq!((view.kept_lines, view.lines), (Some(2), 5));
}

#[test]
fn a_missing_symbol_gets_near_names() {
    for (symbol, near) in
        [("totl", "Cart.total"), ("Line.total", "Cart.total"), ("coupons", "Coupon")]
    {
        let view = prune("cart.ts", &sample("cart.ts"), symbol);
        assert_eq!(view.not_found.first().unwrap().near.first().unwrap(), near);
        assert_eq!(view.text, "");
    }
}

#[test]
fn code_after_a_syntax_error_is_still_found() {
    for (name, text) in [
        ("x.ts", "function a( {\n  if (x {\n\nfunction b() {\n  return 1;\n}\n"),
        ("x.py", "def a(:\n    x = [\n\ndef b():\n    x = 1\n    return x\n"),
        ("x.rs", "fn a() {\n    let x = (;\n\nfn b() {\n    one();\n}\n"),
    ] {
        let view = prune(name, text, "b");
        assert!(view.syntax_errors && kept(&view).ends_with("-6"), "{view:?}");
    }
}

#[test]
fn hidden_parts_stay_hidden_in_every_view_and_lines_keep_their_numbers() {
    let text = "const KEY = `s3cret\ns3cret`;\nit('takes s3cret', () => {});\n";
    let mut source = Source::new("x.js", text).unwrap();
    source.hide(13..26, "[X]".to_owned());
    source.hide(39..45, "[X]".to_owned());
    let view = source.prune(&["KEY".to_owned(), "takes".to_owned()], true);
    assert!(view.text.starts_with("1 | const KEY = `[X]\n2 | [X]`;\n"), "{view:?}");
    assert!(!format!("{view:?}{:?}", source.outline()).contains("s3cret"));
}

#[test]
fn huge_files_give_bounded_views() {
    let minified = format!("{0}function b(){{return 2}}{0}", "x=1;".repeat(1000));
    let view = prune("x.js", &minified, "b");
    assert_eq!(view.text, "1 | [... 4000 bytes]function b(){return 2}[... 4000 bytes]\n");

    let padding = "x".repeat(2000);
    let huge: String =
        (0..2200).map(|n| format!("function f{n}() {{\n  // {padding}\n}}\n")).collect();
    let source = Source::new("x.js", &huge).unwrap();
    assert!(source.outline().text.ends_with("[omitted 1800 more definitions]\n"));
    let view = source.prune(&["f2000".to_owned()], true);
    assert_eq!((kept(&view).as_str(), view.language.as_str()), ("6001-6003", "plain"));
}

#[test]
fn damaged_text_shows_only_its_own_lines() {
    let mut random = fastrand::Rng::with_seed(3);
    for round in 0..200 {
        let name = random.choice(SAMPLES).unwrap();
        let mut letters: Vec<_> = sample(name).chars().collect();
        for _ in 0..random.usize(1..30) {
            let at = random.usize(..letters.len());
            letters.splice(
                at..=at,
                random.choice(["", "{", "}", "(", "é", "\n", "\"", "/*"]).unwrap().chars(),
            );
        }
        let text: String = letters.into_iter().collect();
        // Compiling a grammar's query is the slow part.
        let source = Source::new(if round % 10 == 0 { name } else { "plain" }, &text).unwrap();
        let symbols: Vec<_> = source.outline().symbols.into_iter().map(|it| it.name).collect();
        for (number, shown) in
            source.prune(&symbols, true).text.lines().filter_map(|it| it.split_once(" | "))
        {
            if let Ok(number) = number.trim().parse::<usize>() {
                assert_eq!(text.lines().nth(number - 1), Some(shown));
            }
        }
    }
}
