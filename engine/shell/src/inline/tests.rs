use crate::Dialect::{JavaScript, Perl, Php, Python, Ruby};
use crate::ast::CommandKind;
use crate::sketch::{check, check_flat, check_too_deep};

#[test]
fn python() {
    check(
        Python,
        &[
            (
                "import shutil; shutil.rmtree('a', ignore_errors=True)",
                "python:rmtree --in=shutil --ignore_errors=true -- a",
            ),
            (
                "import os.path as p\nfrom shutil import (move,\n rmtree as r)\nr(p.join('a', 1))",
                "python:rmtree --in=shutil -- $(python:join --in=os.path -- a 1)",
            ),
            (
                "__import__('os').system('a' \"b\" + r'\\n' + '\\x41')",
                "python:system --in=os -- ab\\nA",
            ),
            (
                "getattr(os, 'remove')('a'); f = os.rmdir; f('b')",
                "python:remove --in=os -- a; python:rmdir --in=os -- b",
            ),
            ("Path('x').unlink()", "python:unlink -- $(python:Path -- x)"),
            (
                "p = Path.home() / 'a'\np.rmdir()",
                ".p=$(python:home --in=Path --)/a; python:rmdir -- ${.p}",
            ),
            (
                "c = ['rm', d]; subprocess.run(c + ['x'], cwd='/')",
                ".c=rm ?(); python:run --in=subprocess --cwd=/ --list -- rm ?() x",
            ),
            ("# a()\nprint('b()', '''c'\nd()''') # e()", "python:print -- b() c'\nd()"),
            (
                "d='x'; a(f'{d}/{b():#>{w}} {{c()}}', 'rm %s' % d)",
                ".d=x; python:a -- ${.d}/?($(python:b --))' {c()}' 'rm '${.d}",
            ),
            (
                "a(os.environ['A'], os.environ.get('B', 'c'), os.getenv('D'), os.environ)",
                "python:a -- ${A} ${B:-c} ${D} ${ENVIRON}",
            ),
            (
                "with open('f') as h, b() as i: h.read()",
                ".h=$(python:open -- f); .i=$(python:b --); python:read -- ${.h}",
            ),
            (
                "for d in ['a', 'b']:\n  if d:\n    rm(d)\n  x()\ny()",
                "for .d in a b {python:rm -- ${.d}; python:x --}; python:y --",
            ),
            ("[p.unlink() for p in g('*')]", "for .p in $(python:g -- *) {python:unlink -- ${.p}}"),
            (
                "def rmtree(a, b=c()):\n  return map(lambda x: d(x), {'k': e()})",
                "python:c --; python:map --k=$(python:e --) -- ?($(python:d -- ?()))",
            ),
            ("a, b = 'x', 'y'\nc: str = 'z' if a else b", ".a=x; .b=y; .c=?(${.a}${.b})"),
            ("c = ['a']; c += ['b']; run(c)", ".c=a; .c=a b; python:run --list -- a b"),
            ("a('B' in os.environ, os.getenv(c))", "python:a -- ?() ?()"),
            ("if not a(): b()\nelse: c()", "python:a --; python:b --; python:c --"),
        ],
    );
}

#[test]
fn javascript() {
    check(
        JavaScript,
        &[
            (
                "require('node:fs').rmSync('a', {recursive: true, 'force': f()})",
                "node:rmSync --in=fs --recursive=true --force=$(node:f --) -- a",
            ),
            (
                "const {rm: r, cp} = require('fs').promises; await r('a'); cp()",
                "node:rm --in=fs.promises -- a; node:cp --in=fs.promises --",
            ),
            (
                "import f, {rm as r} from 'fs/promises'\nimport * as c from \"cp\"\nf.a(); r(); c['b']()",
                "node:a --in=fs.promises --; node:rm --in=fs.promises --; node:b --in=cp --",
            ),
            (
                "const d: string = process.env.HOME + '/a'; spawn('rm', [d])",
                ".d=${HOME}/a; node:spawn --list -- rm ${.d}",
            ),
            (
                "// a()\n/* b() */ c(/['/]d()/g, 4 / 2, `e() ${f(`${g}`)}`)",
                "node:c -- ?() ?() 'e() '$(node:f -- ?())",
            ),
            (
                "a()\n  .then(x => { let p = 'b'; c(p) })",
                ".p=b; node:c -- ${.p}; node:then -- $(node:a --) ?()",
            ),
            (
                "for (const d of ['a', 'b']) { rm(d) } c()",
                "for .d in a b {node:rm -- ${.d}}; node:c --",
            ),
            (
                "for (let i = 0; i < n(); i++) if (a()) b(); else new C(1)",
                ".i=0; node:n --; node:a --; node:b --; node:C -- 1",
            ),
            ("function rm(a) { b() } class X { rm(a) { c() } }", "node:b --; node:c --"),
            ("(async () => { await $`rm x` })()", "node:$ -- 'rm x'; node:call -- ?()"),
            ("const run = util.promisify(require('cp').exec); run('a')", "node:exec --in=cp -- a"),
            ("const rm = a(); rm('b')", ".rm=$(node:a --); node:rm -- b"),
        ],
    );
}

#[test]
fn perl() {
    check(
        Perl,
        &[
            (
                "use File::Path qw(rmtree); my $d = \"$ENV{HOME}/a\"; rmtree($d . 'b')",
                ".d=${HOME}/a; perl:rmtree -- ${.d}b",
            ),
            (
                "unlink glob \"*\" or die; unlink <*.o>",
                "perl:unlink -- $(perl:glob -- *); perl:die --; perl:unlink -- $(perl:glob -- *.o)",
            ),
            (
                "print `a`, qx{b {c}}; system qw(d e)",
                "perl:print -- $(perl:system -- a) $(perl:system -- 'b {c}'); perl:system --list -- d e",
            ),
            ("s/system('a')/b'/g; tr{'}{\"}; print $#a if /c()'/; # d()", "perl:print -- ?()"),
            (
                "s/a/b()/e; File::Path::rmtree('c', {safe => 1})",
                "perl:b --; perl:rmtree --in=File.Path --safe=1 -- c",
            ),
            ("open my $f, '<', '.env'; print <$f>", "perl:open -- ?() < .env; perl:print -- ?()"),
            ("a() for qw(b c)", "perl:a --"),
            ("for my $d ('a', 'b') { rmdir $d }", "for .d in a b {perl:rmdir -- ${.d}}"),
            ("print <<'E';\nit's a()\nE\nb()", "perl:print -- 'it's a()\n'; perl:b --"),
        ],
    );
}

#[test]
fn ruby_and_php() {
    check(
        Ruby,
        &[
            (
                "FileUtils.rm_rf \"#{ENV['HOME']}/a\", secure: true if b?(1)",
                "ruby:rm_rf --in=FileUtils --secure=true -- ${HOME}/a; ruby:b? -- 1",
            ),
            (
                "Pathname.new('a').rmtree\n%x(b); system *%w[c d]",
                "ruby:rmtree -- $(ruby:new --in=Pathname -- a); ruby:system -- b; ruby:system --list -- c d",
            ),
            (
                "Dir.glob('*').each { |f| File.delete f } # a()",
                "ruby:each -- $(ruby:glob --in=Dir -- *); ruby:delete --in=File -- ?()",
            ),
            ("x = <<~E\n a()\nE\nputs x", ".x=' a()\n'; ruby:puts -- ${.x}"),
        ],
    );
    check(
        Php,
        &[
            (
                "<?php $d = getenv('HOME') . '/a'; SYSTEM(\"rm $d\"); // b()",
                ".d=${HOME}/a; php:system -- 'rm '${.d}",
            ),
            (
                "echo `a`; $z->b(@\\unlink('c'));",
                "php:echo -- $(php:system -- a); php:b -- ?() $(php:unlink -- c)",
            ),
        ],
    );
}

#[test]
fn the_source_is_the_call() {
    let parsed = crate::parse("if x: os.remove( 'a' ) # b", Python);
    let CommandKind::Simple(call) = &parsed.script[0].pipeline[0].kind else { panic!("no call") };
    assert_eq!(call.source, "os.remove( 'a' )");
}

#[test]
fn limits() {
    check_too_deep(Python, &["(", "a(", "[", "a=", "f'{", "for a in b:", "[a for a in "]);
    check_too_deep(JavaScript, &["{", "`${", "{a:", "for (a of b) ", "function(){"]);
    check_too_deep(Perl, &["a ", "\"$a{"]);
    check_flat(
        Python,
        "a()",
        &[".b()", ".b", "[c()]", "+b()", "-b()", "()", ";a=a.b", " or not b()"],
    );
    check_flat(Python, "[a()", &[" for b in c"]);
    check_flat(Ruby, "a()", &[".b"]);
}
