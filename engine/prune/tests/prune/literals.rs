//! Whatever a string or a comment holds, a definition is read whole and without its neighbours.

use tg_prune::Source;

use crate::{kept, names, prune};

/// Lines that look like structure. None closes a literal below, unless that names it in `avoids`.
const TEXTS: [&str; 24] = [
    "}",
    "{",
    "  }",
    "};",
    "end",
    "  end",
    "",
    "it's",
    "say \"hi",
    ")",
    "(",
    "]",
    "# note",
    "// note",
    "-- note",
    "def ghost",
    "ghost() {",
    "class Ghost {",
    "function ghost()",
    "import ghost",
    "C:\\",
    "  EOF2",
    "é `",
    "<<NONE",
];

/// A file's name, a definition around `BODY`, and its literals around `TEXT`, each with the
/// characters that it cannot hold.
type Language = (&'static str, &'static str, &'static [(&'static str, &'static str)]);

const BLOCK: (&str, &str) = ("/*\nTEXT\n*/", "");
const NESTED: (&str, &str) = ("/* /* a */\nTEXT\n*/", "");
const LANGUAGES: [Language; 22] = [
    (
        "a.sh",
        "NAME() {\n  BODY\n  exit 2\n}",
        &[
            ("cat <<EOF\nTEXT\n  EOF\nTEXT\nEOF", ""),
            ("cat <<-'END IT' | sort # it's\nTEXT\n\tEND IT", ""),
            ("cat << \\A <<\"B\" >&2\nTEXT\nA\nTEXT\nB", ""),
            ("a=\"$(cat <<EOF\nTEXT\nEOF\n)\"", ""),
            ("echo 'a\nTEXT\n'", "'"),
            ("echo \"a $(echo \"it's\") \\\"\nTEXT\n\"", "\""),
            ("echo $'it\\'s\nTEXT\n'", "'"),
            ("echo } ${#a} $((1 << 2)) it\\'s <<<EOF", ""),
        ],
    ),
    (
        "a.rb",
        "def NAME(a)\n  BODY\n  a\nrescue Oops\n  nil\nend # done",
        &[
            ("a = <<~EOF.strip\nTEXT\n  EOF", ""),
            ("f(<<-'A', <<B)\nTEXT\n  A\nTEXT\n  B\nB", ""),
            ("a = \"#{b[\"it's\"]}\nTEXT\n\"", "\""),
            ("a = %q[ [b]\nTEXT\n]", "]"),
            ("a = /it's\nTEXT\n/x", "/"),
            ("\n=begin\nTEXT\n=end", ""),
            ("a << ?' << $' << b / 2 % (c)\n# unindented", ""),
        ],
    ),
    (
        "a.pl",
        "sub NAME {\n  BODY\n  return 1;\n}",
        &[
            ("print <<\"EOF\";\nTEXT\nEOF", ""),
            ("print <<~EOF;\nTEXT\n  EOF", ""),
            ("my $a = q(\nTEXT\n);", "()"),
            ("s{it's}{\nTEXT\n}x; s/'/}/; $#a; $s{y} = 1;", "{}"),
            ("\n=pod\nTEXT\n=cut", ""),
        ],
    ),
    (
        "a.php",
        "function NAME($a)\n{\n  BODY\n  return 1;\n}",
        &[
            ("$a = <<<EOF\nTEXT\nEOF;", ""),
            ("f(<<<'EOF'\nTEXT\n  EOF, function () {\n  });", ""),
            ("$a = \"{$b[\"it's\"]}\nTEXT\n\"; # it's", "\""),
            ("?>\nTEXT\n<?php", ""),
            BLOCK,
        ],
    ),
    (
        "a.kt",
        "fun NAME(a: Int) {\n  BODY\n  go()\n}",
        &[
            ("val a = \"\"\"\nTEXT\n\\\"\"\"", ""),
            ("val a = \"\"\"${f(\"\"\"}\"\"\")}\nTEXT\n\"b\"\"\"\".trim()", ""),
            ("val a = \"${f(\"}\")}\" + '\"' + '}'", ""),
            NESTED,
        ],
    ),
    ("a.kts", "fun NAME() = BODY", &[("\"\"\"\nTEXT\n\"\"\".trimIndent()", "")]),
    (
        "a.swift",
        "func NAME() {\n  BODY\n  go()\n}",
        &[
            ("let a = \"\"\"\n\\\"\"\"\nTEXT\n\"\"\"", ""),
            ("let a = #\"\"\"\n\"\"\"\nTEXT\n\\\"\"\"#", ""),
            ("let a = \"\\(f(\"}\"))\" + #\"\"}\\\"#", ""),
            NESTED,
        ],
    ),
    (
        "a.scala",
        "def NAME(a: Int): Int = {\n  BODY\n  1\n}",
        &[
            ("val a = \"\"\"${\nTEXT\n\\\"\"\"", ""),
            ("val a = s\"\"\"$${ ${f(\"}\")}\nTEXT\n\"\"\"", ""),
            NESTED,
        ],
    ),
    (
        "a.cs",
        "void NAME()\n{\n  BODY\n  Go();\n}",
        &[
            ("var a = @\"\"\"b\"\"\nTEXT\n\\\";", "\""),
            ("var a = $@\"{{ {F(\"}\")}\nTEXT\n\";", "\"{"),
            ("var a = $$\"\"\"\"\n\"\"\"\nTEXT\n\"\"\"\";", ""),
            BLOCK,
        ],
    ),
    (
        "a.cpp",
        "int NAME() {\n  BODY\n  return 1'000;\n}",
        &[("auto a = u8R\"x()\"\nTEXT\n)x\";", ""), ("auto a = \"b\\\n}\";// it's {", ""), BLOCK],
    ),
    (
        "a.lua",
        "function NAME(a)\n  BODY\n  return a\nend",
        &[("a = [[\nTEXT\n]]", ""), ("a = [==[ ]]\nTEXT\n]==]", ""), ("--[[\nTEXT\n]]", "")],
    ),
    (
        "a.ex",
        "def NAME(a) do\n  BODY\n  a\nend",
        &[
            ("a = \"\"\"\nTEXT\n\"\"\"", ""),
            ("a = ~S'''\n#{\nTEXT\n  '''", ""),
            ("a = ~s|\nTEXT\n| <> ?\"", ""),
        ],
    ),
    (
        "a.dart",
        "void NAME() {\n  BODY\n  go();\n}",
        &[("var a = '''${f('}')}\nTEXT\n''';", ""), ("var a = r\"\"\"${\nTEXT\n\\\"\"\";", "")],
    ),
    (
        "a.ps1",
        "function NAME {\n  BODY\n  exit 2\n}",
        &[
            ("$a = @\"\n \"@\nTEXT\n\"@", ""),
            ("$a = @'\nTEXT\n'@", ""),
            ("$a = \"C:\\\" + 'it''s\nTEXT\n'", "'"),
            ("<#\nTEXT\n#>", ""),
        ],
    ),
    (
        "a.groovy",
        "def NAME() {\n  BODY\n  go()\n}",
        &[("sh '''\nTEXT\n'''", ""), ("a = $/\nTEXT\n/$", "")],
    ),
    (
        "a.jl",
        "function NAME(a)\n  BODY\n  a'\nend",
        &[("a = \"\"\"\nTEXT\n\"\"\"", ""), ("#=\nTEXT\n=#", "")],
    ),
    (
        "a.r",
        "NAME = function(a) {\n  BODY\n  a\n}",
        &[("a <- r\"-(\nTEXT\n)-\"", ""), ("a <- '\nTEXT\n'", "'")],
    ),
    (
        "a.nim",
        "proc NAME() =\n  BODY\n  go()",
        &[("let a = \"\"\"\nTEXT\n\\\"\"\"", ""), ("#[\nTEXT\n]#", "")],
    ),
    ("a.tf", "NAME {\n  BODY\n  b = 1\n}", &[("a = <<-EOF\nTEXT\n  EOF", ""), BLOCK]),
    ("a.sql", "create function NAME() as BODY", &[("$body$\nTEXT\n$body$;", "")]),
    ("a.zig", "fn NAME() void {\n  BODY\n}", &[("const a =\n    \\\\ it's }\n  ;", "")]),
    (
        "a.yml",
        "NAME:\n  BODY\n  b: it's",
        &[("a: |\n    ghost() {\n\n    'c", ""), ("a:\n  - 'c\n    }'", "")],
    ),
];

#[test]
fn no_literal_moves_the_end_of_a_definition() {
    let mut random = fastrand::Rng::with_seed(12);
    for (file, template, literals) in LANGUAGES {
        let mut text = String::from(if file == "a.php" { "<?php\n" } else { "" });
        let mut expected = Vec::new();
        for number in 0..60 {
            let (literal, avoids) = literals.iter().cycle().nth(number).unwrap();
            let fits = |line: &&str| !line.contains(|letter| avoids.contains(letter));
            let lines = random.choose_multiple(TEXTS.into_iter().filter(fits), 4);
            let (name, body) = (format!("f{number}"), literal.replace("TEXT", &lines.join("\n")));
            let first = text.lines().count() + 1;
            text += &template.replace("NAME", &name).replace("BODY", &body);
            expected.push((name, first, text.lines().count()));
            text += if random.bool() { "\n" } else { "\n\n" };
        }
        let source = Source::new(file, &text).unwrap();
        let outline = source.outline().symbols.into_iter().filter(|it| !it.name.ends_with(".a"));
        let mut found = outline.map(|it| (it.name, it.line, it.end_line));
        for (name, first, last) in expected {
            let own: Vec<_> = text.lines().take(last).skip(first - 1).collect();
            let own = format!("{file}:\n{}", own.join("\n"));
            assert_eq!(found.next(), Some((name.clone(), first, last)), "{own}");
            let shown = source.prune(&[name], false).text;
            let shown: Vec<_> = shown.lines().filter(|it| !it.contains("[omitted")).collect();
            assert_eq!(format!("{file}:\n{}", shown.join("\n").trim()), own);
        }
        assert_eq!(found.next(), None, "{file}");
    }
}

#[test]
fn a_string_belongs_to_what_opens_it() {
    for (file, text, symbol, lines) in [
        ("a.sh", "a() { cat <<EOF; }\n}\nEOF\nb() { :; }\n", "a", "1-3"),
        ("a.pl", "my $usage = <<EOF;\nsub b {\nEOF\nsub c {}\n", "$usage", "1-3"),
        ("a.ex", "@doc \"\"\"\nend\n\"\"\"\ndef a do\nend\ndef b, do: 1\n", "a", "1-5"),
        ("a.kt", "fun a(b: String = \"\"\"\n}\n\"\"\") {\n  go()\n}\nfun c() {}\n", "a", "1-5"),
        ("a.ps1", "function Get-Usage {\n  1\n}\nfunction Get-Other {\n}\n", "Get-Usage", "1-3"),
        ("a.rb", "def message a = {}\n  %r%\nend\n%x\nend\ndef b\nend\n", "message", "1-5"),
        ("a.pl", "sub a {\n  if (m#'#) {\n    s,\",,s;\n  }\n}\nsub b { '\"' }\n", "a", "1-5"),
        ("a.yml", "steps:\n- a\n- b\nother: 1\n", "steps", "1-3"),
        (
            "a.py",
            "def a(:\n    x = [\n\ndef b():\n    x = '''\ndef c():\n'''\n    return x\n",
            "b",
            "4-8",
        ),
    ] {
        assert_eq!(kept(&prune(file, text, symbol)), lines, "{text}");
    }
}

#[test]
fn what_is_never_closed_hides_nothing() {
    assert_eq!(names("a.sh", "a() {\n  cat <<EOF\n}\nb() {\n  it's\n}\n"), "a b");
    assert_eq!(names("a.kt", "fun a() {\n  \"\"\"\n}\nfun b() {\n  /*\n}\n"), "a b");
}

#[test]
fn endless_openings_take_little_time() {
    let started = std::time::Instant::now();
    for (file, unit) in
        [("a.sh", "cat <<A\n"), ("a.sh", "\"$("), ("a.kt", "/* "), ("a.lua", "[[\n")]
    {
        assert_eq!(names(file, &unit.repeat(20_000)), "");
    }
    assert!(started.elapsed().as_secs() < 60);
}
