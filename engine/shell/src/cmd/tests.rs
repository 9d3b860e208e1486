use crate::sketch::{check, check_flat, check_too_deep};
use crate::{Dialect::Cmd, parse};

#[test]
fn commands_and_words() {
    check(
        Cmd,
        &[
            ("a & b && c || d | e\r\nf", "a; b && c || d | e; f"),
            (r#"@rd/s/q "C:\My Files\" x\"#, r"rd /s /q 'C:\My Files\' x\"),
            ("del /f/a:h *.t?t /tmp/x", "del /f /a:h <*>.t<?>t /tmp/x"),
            ("cd.. & echo.", "cd ..; echo ."),
            ("r^d a^&b \"c^&d\" ^\n e", "rd a&b c^&d e"),
            (r"rd %UserProfile%\a !x! %p:~0,2% 50% hi!", r"rd ${USERPROFILE}\a ${X} ${P~} 50% hi!"),
            ("x %~dp0a %1 %* a%20b%20c", "x ${0~}a ${1} ${*} a%20b%20c"),
            (r"x %~dp0\a", r"x ${0~}\a"),
            (
                "set x=a b && set \"Y=%x%&\" & set /p z=? & set x",
                "X='a b' && Y=${X}&; Z=?(); set x",
            ),
            (">o echo a>>b 2>NUL <i 2>&1", "echo a 1>o 1>>b 2>/dev/null 0<i 2>&1"),
            ("rem rd x & y\n:: z\n:label\ncall a.bat (b)", "a.bat (b)"),
            ("echo \"open & x", "echo 'open & x'"),
        ],
    );
}

#[test]
fn blocks_and_loops() {
    check(
        Cmd,
        &[
            ("(a\nb) >x & c", "{a; b} 1>x; c"),
            ("if not exist x a & b", "if ([x]) {a; b}"),
            (
                "if /i \"%a%\"==\"b\" (c) else if 1 geq 2 (d) else e",
                "if ([${A} b]) {{c}} ([1 2]) {{d}} () {e}",
            ),
            ("if errorlevel 1 exit /b", "if ([1]) {exit /b}"),
            ("for /d %d in (a,b*) do rd %d %~nd", "for %d in a b<*> {rd ${%d} ${%d~}}"),
            ("for /r src %%f in (*.o) do @del \"%%~f\"", r"for %f in src\<**>\<*>.o {del ${%f}}"),
            (
                "for /f \"delims=\" %i in ('dir /b ^| sort') do (del %i)",
                "for %i in $(dir /b | sort) {{del ${%i}}}",
            ),
            ("for /f %i in (.env) do echo %i", "for %i in $( 0<.env) {echo ${%i}}"),
        ],
    );
}

#[test]
fn faults_and_limits() {
    for text in ["(a", "a >", "for %x in (a) b"] {
        assert!(parse(text, Cmd).fault.is_some(), "{text}");
    }
    check_too_deep(Cmd, &["(", "if a==b ", "for %x in (a) do "]);
    check_flat(Cmd, "if a==b (c) ", &["else if a==b (c) ", "& a ", "& call call a"]);
}
