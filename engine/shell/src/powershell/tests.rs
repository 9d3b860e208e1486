use crate::sketch::{check, check_flat, check_too_deep};
use crate::{Dialect::PowerShell, parse};

#[test]
fn commands_and_words() {
    check(
        PowerShell,
        &[
            ("a; b && c || d | e\r\nf |\n g\n | h &", "a; b && c || d | e; f | g | h &"),
            ("a # b\n<# c\n #> d#e `\n f", "a; d#e f"),
            (r"ri C:\x\ –Recurse:$false -Path:'a b'", r"ri C:\x\ -Recurse:false '-Path:a b'"),
            ("r`m 'it''s' \"a`\"$X\" “b” a'b c' ''", "rm it's a\"${x} b 'ab c' ''"),
            (r"rm ~ '~\a' '*.o' a~", r"rm <~> <~>\a <*>.o a~"),
            ("rm a,b , c @('d','e') --f=a,b", "rm a b c d e --f=a,b"),
            (
                r#"& "C:\a b\x.exe" 1; . .\s.ps1; .\t; 7z x"#,
                r"'C:\a b\x.exe' 1; .\s.ps1; .\t; 7z x",
            ),
            (
                r"rm $env:UserProfile\a ${Home} $script:Y $pwd/b",
                r"rm ${USERPROFILE}\a ${HOME} ${y} ${PWD}/b",
            ),
            ("a \"$($env:X)/$(b)\" (c) $d.e @f @g/h", "a ${X}/$(b) $(c) ${d~} ?(${f}) @g/h"),
            ("a *>$null 2>&1 >> b; 'c' > d", "a 1>/dev/null 2>&1 1>>b; =c 1>d"),
            ("a @'\nrm 'x' $y\n'@ @\"\r\n$y\"\r\n\"@", "a 'rm 'x' $y' ${y}\""),
            (
                "ls | ? { $_.N -gt 1 } | % { rm $PSItem }",
                "ls | ? ?($(=?(${_~}))) | % ?($(rm ${_}))",
            ),
            ("cmd --% /c rd \"a b\" %Temp%;", "cmd /c rd 'a b' ${TEMP};"),
            ("rm -Path: a -Path:C: b `u{2e}env ${c`}}", "rm -Path:a -Path:C: b .env ${c`}}"),
            ("0xtool a; 1e3; exit rm b", "0xtool a; =1e3; rm b"),
            ("git show stash@{0}", "git show stash@ ?($(=0))"),
        ],
    );
}

#[test]
fn expressions() {
    check(
        PowerShell,
        &[
            ("$X = 'a' + $b + '\\c'; $env:y = ls | sort", "x=a${b}\\c; Y=$(ls | sort)"),
            ("$n = (ls docs).Count; $a = 1, 2; $a += 3", "n=?($(ls docs)); a=1 2; a+=3"),
            (
                "[string]$p='a'; $h.k = rm x; $null = rm y",
                "p=a; [${h~} $(rm x)]; [/dev/null $(rm y)]",
            ),
            ("[System.IO.Directory]::Delete('x', $true)", "dotnet:io.directory.delete x true"),
            (
                "iex (New-Object Net.WebClient).DownloadString($u)",
                "iex $(=$(New-Object Net.WebClient) | dotnet:downloadstring ${u})",
            ),
            ("[void]$_.Parent.Delete()", "=${_~} | dotnet:delete"),
            ("[Text.Encoding]::UTF8.GetString($b)", "=?() | dotnet:getstring ${b}"),
            ("a @{ N = 'x'; E = { b }\n 'k-1' = c 1 }", "a ?($(b)$(c 1))"),
            ("1..3 | a; -not (b); $c[0] * 2kb; $i++", "=?() | a; =?($(b)); =?(${c~}); =?(${i})"),
            ("$a -is [int] ? (b) : 1.5", "=?(${a}$(b))"),
        ],
    );
}

#[test]
fn keywords() {
    check(
        PowerShell,
        &[
            ("if (a) { b }\nelseif ($c) { d } else { e } f", "if (a) {b} (=${c}) {d} () {e}; f"),
            ("foreach ($F in 'a','b') { rm $f }", "for f in a b {rm ${f}}"),
            ("ls | foreach { a }", "ls | foreach ?($(a))"),
            (":l for ($i=0; $i -lt 2; $i++) { a }", "loop (i=0; =?(${i}); =?(${i})) {a}"),
            ("do { a } until (b); & { c } > d", "{a; b}; {c} 1>d"),
            (
                "switch -Regex ($x) { 'a' { b } default { c } }",
                "{[-Regex ${x}]; if ([a]) {b}; if ([default]) {c}}",
            ),
            ("try { a } catch [X.Y], [Z] { b } finally { c }", "{a; if ([]) {b}; c}"),
            (
                "function Go { param([Alias('a]')]\n[int]$n = 1) return rm x }",
                "fn Go {[?() ${n} 1]; rm x}",
            ),
            ("enum E { rm; b }; data D { c }", "[rm ?() b]; {c}"),
            ("class A { [void] B() { rm c } }", "[B ?($(rm c))]"),
            ("$x = if (a) { 1 }", "x=$(if (a) {=1})"),
        ],
    );
}

#[test]
fn faults_and_limits() {
    for text in ["a 'b", "a (b", "a }", "a >", "<# a", "a \"$(b\""] {
        assert!(parse(text, PowerShell).fault.is_some(), "{text}");
    }
    check_too_deep(PowerShell, &["(", "{", "\"$(", "$a=", "@{a=", "if (a) {", "$a[", "$a.b("]);
    check_flat(PowerShell, "$a", &[".b().c", "[0]", "+1", " -eq (b)", ",1", "|a", "+$b.c()"]);
}
