//! Whole trees for the forms that are easy to misread.

use tg_shell::ast::{CommandKind, Simple};
use tg_shell::{Dialect, parse};

use crate::render::tree;

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let wrong = cases.iter().filter_map(|&(text, expected)| {
        let parsed = parse(text, Dialect::Bash);
        let fault = parsed.fault.map(|fault| format!(" !! {}: {}", fault.offset, fault.cause));
        let actual = tree(&parsed.script) + &fault.unwrap_or_default();
        (actual != expected).then(|| format!("{text:?}\n  is  {actual:?}\n  not {expected:?}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn lists_and_pipelines() {
    check(&[
        ("", ""),
        ("a && b || c; d & e\nf", "[a] && [b] || [c]; [d]&; [e]; [f]"),
        ("cd x && b & c", "{[cd x] && [b]}&; [c]"),
        ("a |& b |\n\n c", "[a] 2&1 | [b] | [c]"),
        ("! time -p ! a | time b", "[a] | [time b]"),
        ("time -v a; time (b); time", "[time -v a]; ([b]); []"),
        ("!(rm x)", "([rm x])"),
        ("coproc a b; coproc N { c; }; coproc (d)", "([a b]); ({[c]}); (([d]))"),
        ("a # b; c \\\nd#e $#", "[a]; [d#e ${#}]"),
        ("echo if then } ]]; 'if' x", "[echo if then } ]]]; ['if' x]"),
        ("{echo,a}", "[{echo,a}]"),
    ]);
}

#[test]
fn compound_commands() {
    check(&[
        ("( (echo a) )", "(([echo a]))"),
        ("((a) | b); ((a); (b))", "(([a]) | [b]); (([a]); ([b]))"),
        ("{ (a) } >f", "{([a])} 1>f"),
        ("if a; then b; elif c; then d; else e; fi", "choice([a] => [b], [c] => [d],  => [e])"),
        ("until a; do b; done <f", "loop([a] => [b]) 0<f"),
        ("for i in a do; { b; }", "for(i: a do => [b])"),
        ("for i do b; done", "for(i: \"${@} => [b])"),
        ("select i\nin a\ndo b; done", "for(i: a => [b])"),
        ("for ((;$(a);)) { b; }", "loop(test(?(';'\"$([a])';')) => [b])"),
        ("case $x in a|b) c;; (*) esac", "choice(test(${x} a b) => [c], test(*) => )"),
        ("case $(a) in esac", "test($([a]))"),
        (
            "case x in a) b;& c) d;;& e) f;; esac",
            "{choice(test(x a) => [b]); choice(test(c) => [d]); choice(test(e) => [f])}",
        ),
        ("x $(case y in a) b;; esac)", "[x $(choice(test(y a) => [b]))]"),
        ("f() { a; }; g ( )\n(b) >x", "fn f {[a]}; fn g ([b]) 1>x"),
        (
            "function f { a; }; function g() (b); function h (c)",
            "fn f {[a]}; fn g ([b]); fn h ([c])",
        ),
        (":(){ :|:& };:", "fn : {[:] | [:]&}; [:]"),
        ("[[ -f a && ( b < $(c) || ! d ) ]]", "test(a b $([c]) d)"),
        ("[[ $x =~ ^(a b|c)+$|\\) ]] && d", "test(${x} ^(a b|c)+$|')') && [d]"),
        ("(( a > (1) << $(b) ))", "test(?(' a > (1) << '\"$([b])' '))"),
    ]);
}

#[test]
fn quoting() {
    check(&[
        (r#"a "" ''b 'c'"d"\e"#, "[a '' ''b 'cde']"),
        (r#"a "\$\"\\\x'" \é $ "$" $"b""#, r#"[a '$"\\x'' 'é' $ '$' 'b']"#),
        (r"$'\x72\155' $'\u00e9\xc3\xa9\t\'\q\cA' $'rm\0x'", "['rm' 'éé\t'\\q\u{1}' 'rm']"),
        ("ec\\\nho $HO\\\nME &\\\n& i\\\nf a; then b; fi", "[echo ${HOME}] && choice([a] => [b])"),
        ("a '\\\n' \"b\\\nc\" \\\\\nd \\", "[a '\\\n' 'bc' '\\']; [d '\\']"),
        ("rm !(keep|$(a) b) x@(y)z", "[rm !(keep|$([a]) b) x@(y)z]"),
        ("\u{feff}if a\r\nthen b \\\r\n c\r\nfi\r\n", "choice([a] => [b c])"),
    ]);
}

#[test]
fn expansions() {
    check(&[
        ("a $b$12 \"$@\" ${10} ${#} $$", "[a ${b}${1}2 \"${@} ${10} ${#} ${$}]"),
        ("a ${b:-~/c d} ${b=} ${b:+$c} ${b:?no}", "[a ${b or ~/c d} ${b or } ${b then ${c}} ${b}]"),
        ("a ${#b[@]} ${b%/*} ${b:1} ${!b}", "[a ${b length} ${b with %/*} ${b with '1'} ${!b}]"),
        ("a ${b[$(c)]} ${b?$(d)}", "[a ?(\"$([c]))${b} ?($([d]))${b}]"),
        (r#"a "${b:-"}"}" ${b:-'$(c)'}"#, r#"[a "${b or '}'} ${b or '$(c)'}]"#),
        (r#"a "${b:-'$(c)'}""#, r#"[a "${b or '''"$([c])'''}]"#),
        ("a $( (b) | c ) $((b) | c)", "[a $(([b]) | [c]) $(([b]) | [c])]"),
        ("a $((1+(2))) $[b[1]]", "[a ?('1+(2)') ?('b[1]')]"),
        (r#"a `b \`c \\\`d\\\`\`` "`e \"f\"`""#, r#"[a $([b $([c $([d])])]) "$([e 'f'])]"#),
        ("a \"$(b \")\" # )\n)\" $()", "[a \"$([b ')']) $()]"),
        ("a <(b) x>(c) < <(d)", "[a <([b]) x>([c])] 0<<([d])"),
        ("a ${ b; } ${|c;}", "[a $([b]) $([c])]"),
    ]);
}

#[test]
fn assignments() {
    check(&[
        ("a=1 b+=$c d= e f=g", "[a:=1 b+=${c} d:='' e f=g]"),
        ("a=(b # c\n [1 + 1]=$(d) [e]f) g+=()", "[a:=(b $([d]) [e]f) g+=()]"),
        ("a[i + 1]=b c[$(d)]=e", "[a+=b c+=e?(\"$([d]))]"),
        ("a[b] c; 1=d; 'e'=f", "[a[b] c]; [1=d]; ['e'=f]"),
        ("export a=$b; declare -a c=(x $(y))", "[export a=${b}]; [declare -a c=?(x' '$([y]))]"),
    ]);
}

#[test]
fn redirections() {
    check(&[
        (">a b 2>>c d<e 3<>f >|g", "[b d] 1>a 2>>c 0<e 3<f 1>g"),
        ("a &>b &>>c >&d 2>&1 <&- >&3- {fd}>e", "[a] 1>b 1>>c 1>d 2&1 0&- 1&3- 10>e"),
        ("a 2 >b '2'>c 2&>d", "[a 2 '2' 2] 1>b 1>c 1>d"),
        ("a <<<$b <<<''", "[a] 0<<${b}'\n' 0<<'\n'"),
    ]);
}

#[test]
fn heredocs() {
    check(&[
        ("a <<E; b\n$c \"\\$\\\"`d`\nE\ne", "[a] 0<<\"${c}' \"$\\\"'\"$([d])'\n'; [b]; [e]"),
        ("a <<'E' 3<<-F | b\n$(c)\nE\n\t\td\n\tF", "[a] 0<<'$(c)\n' 3<<'d\n' | [b]"),
        ("a <<E\"O\"\\F\n$b\nEOF", "[a] 0<<'$b\n'"),
        ("a <<$E\nb\n$E\nc", "[a] 0<<'b\n'; [c]"),
        ("a <<E\nE\nb <<E", "[a] 0<<''; [b] 0<<''"),
        ("a <<E\n E\nb", "[a] 0<<' E\nb\n'"),
        ("a <<EF\nb\\\nEF\nE\\\nF\nc", "[a] 0<<'bEF\n'; [c]"),
        ("a <<'E'\nb\\\nE\nc", "[a] 0<<'b\\\n'; [c]"),
        ("a \"$(b <<'E'\n1) it's \"\nE\n)\"", "[a \"$([b] 0<<'1) it's \"\n')]"),
        ("a $(b <<E\nc\nE); d", "[a $([b] 0<<'c\n')]; [d]"),
        ("a \"$(b <<E)\"\nc\nE\nd", "[a \"$([b] 0<<'c\n')]; [d]"),
        ("a <<E $(b\n) &&\nc\nE\nd", "[a $([b])] 0<<'c\n' && [d]"),
        ("a <<E\n$(b <<F\nc\nF\n)\nE", "[a] 0<<\"$([b] 0<<'c\n')'\n'"),
        ("a `b <<E\nc\nE` <<F\nd\nF", "[a $([b] 0<<'c\n')] 0<<'d\n'"),
        ("a <<E\r\nb\r\nE\r\nc\r\n", "[a] 0<<'b\n'; [c]"),
    ]);
}

#[test]
fn zsh_spellings() {
    check(&[
        ("diff =(a) b", "[diff <([a]) b]"),
        ("ls *(N) **/*.rs(.om[1])", "[ls *(N) **/*.rs(.om[1])]"),
        ("a ${(f)x} ${=y} ${(f)\"$(b)\"}", "[a ${x with } ${y with } ?(\"$([b]))]"),
        ("(a &!); b &| c", "([a]&); [b]&; [c]"),
    ]);
}

#[test]
fn a_fault_names_its_cause_and_keeps_the_commands_around_it() {
    check(&[
        ("a; fi; b", "[a]; [b] !! 3: `fi` is out of place"),
        ("a it's; b", "[a it''s]; [b] !! 4: a single quote is never closed"),
        ("a \"b\nc", "[a ''b]; [c] !! 2: a double quote is never closed"),
        ("a `b; c", "[a $([b]; [c])] !! 2: a backtick is never closed"),
        ("a $(b; c", "[a $([b]; [c])] !! 3: a substitution is never closed"),
        ("a $((b; c", "[a $(([b]; [c]))] !! 4: `(` is never closed"),
        ("a ${b; c", "[a ${b with }]; [c] !! 4: `${` is never closed"),
        ("a \"$(done; b)\"", "[a \"$([b])] !! 5: `done` is out of place"),
        ("if a; then b", "choice([a] => [b]) !! 12: `fi` is missing before the end"),
        ("while a; b; done; c", "loop([a]; [b] => []); [c] !! 12: `do` is missing before `done`"),
        ("a b(c) d", "[a b]; ([c]); [d] !! 3: `(` is out of place"),
        ("a | | b", "[a] | [b] !! 4: a command is missing before `|`"),
        ("$(a <<E) b", "[$([a] 0<<'') b] !! 1: a here-document outlasts its substitution"),
        ("a ;; b", "[a]; [b] !! 2: `;;` is out of place"),
        ("a >\nb", "[a]; [b] !! 3: a redirection's target is missing before the end of a line"),
        ("[[ a b ]]; c", "test(a); [b ]]]; [c] !! 5: `]]` is missing before a word"),
        ("a\r\nb\r\n) c", "[a]; [b]; [c] !! 6: `)` is out of place"),
    ]);
}

#[test]
fn source_runs_from_the_first_word_to_the_last() {
    let source =
        |text: &str| match parse(text, Dialect::Bash).script.remove(0).pipeline.remove(0).kind {
            CommandKind::Simple(simple) => simple.source,
            other => panic!("{other:?}"),
        };
    assert_eq!(source(" <in A=1  b 2>c 'd' >out # e"), "A=1  b 2>c 'd'");
    assert_eq!(source(&format!("a{}", "é".repeat(5000))).len(), Simple::MAX_SOURCE - 1);
}
