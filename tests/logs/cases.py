"""Small broken projects, and what the distilled log of each must show."""

from dataclasses import dataclass


@dataclass
class Case:
    name: str
    command: str
    files: dict[str, str]
    profile: str
    count: int
    # The error, the failing test and the place in the first run. Nothing for a run that passes.
    shows: list[str]


def repeat(text: str, times: int) -> str:
    return "".join(text.replace("NN", str(number)) for number in range(times))


CART_JS = """function total(items) {
  return items.reduce((sum, item) => sum + item.price.cents, 0);
}
"""


def javascript(runner: str, body: str, passing: int = 2) -> dict[str, str]:
    is_module = runner == "vitest"
    head = {
        "vitest": "import { describe, expect, it } from 'vitest'; import { total } from '../src/cart.js';",
        "jest": "const { total } = require('../src/cart.js');",
        "mocha": "const assert = require('node:assert'); const { total } = require('../src/cart.js');",
        "node": "const assert = require('node:assert'); const { describe, it } = require('node:test');",
    }[runner]
    noise = "  it('handles error NN', () => { console.error('Error: retry NN at', new Date().toISOString()); });\n"
    return {
        "package.json": '{"name": "shop", "type": "%s"}' % ("module" if is_module else "commonjs"),
        "src/cart.js": CART_JS + ("export { total };\n" if is_module else "module.exports = { total };\n"),
        "test/cart.test.js": f"{head}\ndescribe('cart', () => {{\n  it('adds up', () => {{\n    {body}\n  }});\n"
        + repeat(noise, passing)
        + "});\n",
    }


def expecting(runner: str, command: str, passing: int) -> list[Case]:
    def case(name: str, body: str, shows: list[str], passing: int = 2) -> Case:
        return Case(f"{runner}-{name}", command, javascript(runner, body, passing), runner, min(len(shows), 1), shows)

    total, test, place = "total([{ price: { cents: 31 } }])", "adds up", "test/cart.test.js:4"
    return [
        case("number", f"expect({total}).toBe(42);", [test, "42", "31", place], passing),
        case("other-number", f"expect({total}).toBe(43);", [test, "43", "31", place]),
        case("throw", "total([{}]);", [test, "TypeError", "reading 'cents'", "src/cart.js:2"]),
        case("object", "expect({ a: 1, tax: 7 }).toEqual({ a: 1, tax: 9 });", [test, '"tax": 7', '"tax": 9', place]),
        case("pass", f"expect({total}).toBe(31);", []),
    ]


def pytest(body: str, passing: int = 2) -> dict[str, str]:
    return {
        "shop/__init__.py": "",
        "shop/cart.py": "import json\n\n\ndef total(text):\n    return sum(json.loads(text))\n",
        "tests/test_cart.py": f"from shop.cart import total\n\n\ndef test_adds_up(tmp_path):\n    {body}\n"
        + repeat("\n\ndef test_handles_error_NN():\n    print('ERROR retry NN')\n", passing),
    }


def cargo(body: str, passing: int = 2) -> dict[str, str]:
    return {
        "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
        "src/lib.rs": "pub fn first(items: &[u32]) -> u32 {\n    items[0]\n}\n"
        + f"#[test]\nfn adds_up() {{\n    {body}\n}}\n"
        + repeat("#[test]\nfn handles_error_NN() { let unused_NN = 1; }\n", passing),
    }


def go(body: str, passing: int = 2) -> dict[str, str]:
    return {
        "go.mod": "module example.com/shop\n\ngo 1.19\n",
        "cart/cart.go": "package cart\n\nfunc First(items []int) int {\n\treturn items[0]\n}\n",
        "cart/cart_test.go": f'package cart\n\nimport "testing"\n\nfunc TestAddsUp(t *testing.T) {{\n\t{body}\n}}\n'
        + repeat('func TestHandlesErrorNN(t *testing.T) { t.Log("error: retry NN") }\n', passing),
    }


PLUGINS = {"resources": "3.3.0", "compiler": "3.10.1", "surefire": "2.22.3"}
PLUGIN = "<plugin><artifactId>maven-{}-plugin</artifactId><version>{}</version></plugin>"
POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>com.acme</groupId><artifactId>shop</artifactId><version>1</version>
<properties><maven.compiler.source>17</maven.compiler.source>
<maven.compiler.target>17</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>
</dependencies><build><plugins>
{"".join(PLUGIN.format(*plugin) for plugin in PLUGINS.items())}
</plugins></build></project>
"""
GRADLE = """apply plugin: 'java'
dependencies { testCompile files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }
test.testLogging { events 'passed', 'failed', 'standardOut'; exceptionFormat '%s' }
"""


def java(body: str, passing: int = 2, traces: str = "full") -> dict[str, str]:
    return {
        "pom.xml": POM,
        "build.gradle": GRADLE % traces,
        "src/main/java/com/acme/Cart.java": "package com.acme;\nclass Cart {\n"
        "  static int parse(String text) { return Integer.parseInt(text); }\n}\n",
        "src/test/java/com/acme/CartTest.java": "package com.acme;\nimport org.junit.*;\npublic class CartTest {\n"
        + f"  @Test public void addsUp() {{\n    {body}\n  }}\n"
        + repeat(
            '  @Test public void retriesNN() { System.out.println(java.time.Instant.now() + " WARN retry NN"); }\n',
            passing,
        )
        + "}\n",
    }


def building_java(tool: str, command: str) -> list[Case]:
    number = java('Assert.assertEquals(42, Cart.parse("31"));', 300)
    throw = java('Cart.parse("ten");')
    return [
        Case(
            f"{tool}-number", command, number, tool, 1, ["addsUp", "AssertionError", "<42>", "<31>", "CartTest.java:5"]
        ),
        Case(f"{tool}-throw", command, throw, tool, 1, ["addsUp", "NumberFormatException", '"ten"', "CartTest.java:5"]),
    ]


def compiling_c(tool: str, cpp: str) -> list[Case]:
    flag = "${FORCE_COLOR:+-fdiagnostics-color=always}"
    make = {"Makefile": f"all:\n\t{tool} -Wall $(FLAGS) -o shop src/cart.c\n"}
    noisy = repeat("int stepNN(void) { int unused; return 0; }\n", 80) + "int main(void) { return totl; }\n"
    sort = "#include <algorithm>\nstruct Item {};\nint main() {\n  Item items[2];\n  std::sort(items, items + 2);\n}\n"
    link = "int total(void);\nint main(void) { return total(); }\n"
    return [
        Case(
            f"{tool}-undeclared",
            f"make FLAGS={flag}",
            {**make, "src/cart.c": noisy},
            "gcc",
            {"gcc": 1, "clang": 2}[tool],
            ["totl", "undeclared", "src/cart.c:81"],
        ),
        Case(
            f"{tool}-template",
            f"{cpp} {flag} -fsyntax-only src/cart.cpp",
            {"src/cart.cpp": sort},
            "gcc",
            0,
            ["Item", "src/cart.cpp:5"],
        ),
        Case(
            f"{tool}-link", "make", {**make, "src/cart.c": link}, "gcc", 1, ["undefined reference to `total'", "cart.c"]
        ),
    ]


def tsc(text: str) -> dict[str, str]:
    return {
        "tsconfig.json": '{"compilerOptions": {"strict": true, "noEmit": true, "types": []}, "include": ["src"]}',
        "src/cart.ts": text,
    }


def eslint(text: str) -> dict[str, str]:
    config = "export default [{ rules: { 'no-undef': 'error', eqeqeq: 'error', 'no-var': 'warn' } }];\n"
    return {"eslint.config.mjs": config, "src/legacy.js": repeat("var oldNN = 1;\n", 200), "src/cart.js": text}


def script(last: str) -> dict[str, str]:
    progress = 'for n in $(seq 300); do printf "%s step $n took ${RANDOM}ms\\n" "$(date +%FT%T.%3N)"; done\n'
    return {"deploy.sh": f"{progress}{last}\nexit 1\n"}


TSC, PYTEST = "tsc ${FORCE_COLOR:+--pretty}", "python -m pytest"
MAVEN = "mvn -o -Dmaven.repo.local=$TOOLS/maven-repo ${NO_COLOR:+-B} test"
GO_WANT = 'if got := First([]int{31}); got != %d { t.Errorf("First() = %%d, want %d", got) }'
GO_SUBTEST = 't.Run("empty", func(t *testing.T) { t.Fatal("no items") }); t.Run("full", func(t *testing.T) {})'
UNITTEST = """import unittest


class Cart(unittest.TestCase):
    def test_adds_up(self):
        self.assertEqual(31, 42)
"""
REFUSED = 'echo "$(date +%FT%T) ERROR pid $$ cannot reach 127.0.0.1:$RANDOM from $PWD/db.conf: status {}"'

CASES = [
    *expecting("vitest", "vitest run --reporter=verbose", 120),
    *expecting("jest", "jest --verbose", 30),
    Case(
        "vitest-import",
        "vitest run",
        {**javascript("vitest", ""), "src/cart.js": "import './tax.js';\n"},
        "vitest",
        1,
        ["./tax.js", "test/cart.test.js"],
    ),
    Case(
        "jest-import",
        "jest",
        {**javascript("jest", ""), "src/cart.js": "require('./tax.js');\n"},
        "jest",
        1,
        ["Cannot find module './tax.js'", "src/cart.js:1"],
    ),
    Case(
        "mocha-number",
        "mocha",
        javascript("mocha", "assert.strictEqual(31, 42);"),
        "mocha",
        1,
        ["adds up", "AssertionError", "31", "42", "test/cart.test.js:4"],
    ),
    Case(
        "mocha-throw",
        "mocha",
        javascript("mocha", "total([{}]);"),
        "mocha",
        1,
        ["adds up", "TypeError", "src/cart.js:2"],
    ),
    Case(
        "tap-number",
        "node --test --test-reporter=tap test/",
        javascript("node", "assert.strictEqual(31, 42);"),
        "tap",
        2,
        ["adds up", "31", "42", "test/cart.test.js:"],
    ),
    Case(
        "node-crash",
        "node src/cart.js",
        {"src/cart.js": CART_JS + "total([{}]);\n"},
        "node",
        1,
        ["TypeError", "reading 'cents'", "src/cart.js:2"],
    ),
    Case(
        "tsc-type",
        TSC,
        tsc("export const total: number = 'ten';\n"),
        "tsc",
        1,
        ["TS2322", "'string' is not assignable", "src/cart.ts:1"],
    ),
    Case("tsc-name", TSC, tsc("export const total = prices;\n"), "tsc", 1, ["TS2304", "'prices'", "src/cart.ts:1"]),
    Case(
        "tsc-many",
        TSC,
        tsc(repeat("export const priceNN: number = 'ten';\n", 400) + "missing();\n"),
        "tsc",
        401,
        ["TS2322", "src/cart.ts:1", "Cannot find name 'missing'"],
    ),
    Case("eslint-undefined", "eslint src", eslint("totl();\n"), "eslint", 1, ["no-undef", "'totl'", "src/cart.js:1"]),
    Case(
        "eslint-equality",
        "eslint src",
        eslint("export const same = 1 == 2;\n"),
        "eslint",
        1,
        ["eqeqeq", "src/cart.js:1"],
    ),
    Case(
        "pytest-number",
        f"{PYTEST} -v -rA",
        pytest("assert total('[31]') == 42", 100),
        "pytest",
        1,
        ["test_adds_up", "31 == 42", "tests/test_cart.py:5"],
    ),
    Case(
        "pytest-other-number",
        PYTEST,
        pytest("assert total('[31]') == 43"),
        "pytest",
        1,
        ["test_adds_up", "31 == 43", "tests/test_cart.py:5"],
    ),
    Case(
        "pytest-throw",
        PYTEST,
        pytest("total('ten')"),
        "pytest",
        1,
        ["test_adds_up", "JSONDecodeError", "shop/cart.py:5"],
    ),
    Case(
        "pytest-temporary",
        f"{PYTEST} -q --tb=short",
        pytest("open(tmp_path / 'cart.json')"),
        "pytest",
        1,
        ["test_adds_up", "FileNotFoundError", "tests/test_cart.py:5"],
    ),
    Case(
        "pytest-address",
        PYTEST,
        pytest("assert object() is None"),
        "pytest",
        1,
        ["test_adds_up", "is None", "tests/test_cart.py:5"],
    ),
    Case(
        "pytest-import",
        PYTEST,
        {**pytest("pass"), "shop/cart.py": "import taxes\n"},
        "pytest",
        1,
        ["ModuleNotFoundError", "taxes", "shop/cart.py:1"],
    ),
    Case("pytest-pass", f"{PYTEST} -s", pytest("pass"), "pytest", 0, []),
    Case(
        "unittest-number",
        "python -m unittest",
        {"test_cart.py": UNITTEST},
        "unittest",
        1,
        ["test_adds_up", "31 != 42", "test_cart.py:6"],
    ),
    Case(
        "python-crash",
        "python -c 'import shop.cart as c; c.total(\"ten\")'",
        pytest("pass"),
        "python",
        1,
        ["JSONDecodeError", "cart.py:5"],
    ),
    Case(
        "cargo-number",
        "cargo test",
        cargo("assert_eq!(first(&[31]), 42);", 60),
        "cargo-test",
        1,
        ["adds_up", "left: 31", "right: 42", "src/lib.rs:6"],
    ),
    Case(
        "cargo-other-number",
        "cargo test",
        cargo("assert_eq!(first(&[31]), 43);"),
        "cargo-test",
        1,
        ["adds_up", "right: 43", "src/lib.rs:6"],
    ),
    Case(
        "cargo-panic",
        "RUST_BACKTRACE=1 cargo test",
        cargo("first(&[]);"),
        "cargo-test",
        1,
        ["adds_up", "index out of bounds", "src/lib.rs:2"],
    ),
    Case("cargo-pass", "cargo test", cargo(""), "cargo-test", 0, []),
    Case(
        "rustc-type",
        "cargo test",
        cargo('let _: u32 = "ten";'),
        "rustc",
        1,
        ["E0308", "expected `u32`, found `&str`", "src/lib.rs:6"],
    ),
    Case(
        "rustc-other-type",
        "cargo test",
        cargo("let _: u32 = true;"),
        "rustc",
        1,
        ["E0308", "found `bool`", "src/lib.rs:6"],
    ),
    Case(
        "rustc-move",
        "cargo test",
        cargo("let a = vec![1]; drop(a); first(&a);", 60),
        "rustc",
        1,
        ["E0382", "src/lib.rs:6"],
    ),
    Case(
        "go-number",
        "go test -v ./...",
        go(GO_WANT % (42, 42), 150),
        "go",
        1,
        ["TestAddsUp", "= 31, want 42", "cart_test.go:6"],
    ),
    Case(
        "go-other-number", "go test ./...", go(GO_WANT % (43, 43)), "go", 1, ["TestAddsUp", "want 43", "cart_test.go:6"]
    ),
    Case("go-subtest", "go test -v ./...", go(GO_SUBTEST), "go", 1, ["TestAddsUp/empty", "no items", "cart_test.go:6"]),
    Case("go-panic", "go test ./...", go("First(nil)"), "go", 1, ["TestAddsUp", "index out of range", "cart.go:4"]),
    Case("go-compile", "go test ./...", go("Frist(nil)"), "go", 1, ["undefined: Frist", "cart/cart_test.go:6"]),
    Case("go-pass", "go test -v ./...", go(""), "go", 0, []),
    *building_java("maven", MAVEN),
    Case("maven-compile", MAVEN, java("Cart.prase();"), "maven", 1, ["cannot find symbol", "prase", "CartTest.java:5"]),
    *building_java("gradle", "gradle --offline --no-daemon test"),
    *compiling_c("gcc", "g++"),
    *compiling_c("clang", "clang++"),
    Case("script-error", "bash deploy.sh", script(REFUSED.format(502)), "general", 1, ["cannot reach", "status 502"]),
    Case(
        "script-other-error",
        "bash deploy.sh",
        script(REFUSED.format(503)),
        "general",
        1,
        ["cannot reach", "status 503"],
    ),
    Case(
        "script-missing",
        "bash deploy.sh",
        script("uplaod dist"),
        "general",
        1,
        ["uplaod: command not found", "deploy.sh"],
    ),
    Case("script-silent", "bash deploy.sh", script("echo the quota is 3 GB short"), "", 0, ["3 GB short"]),
    Case("script-other-silent", "bash deploy.sh", script("echo the quota is 4 GB short"), "", 0, ["4 GB short"]),
]
