"""Runs whose outcome or cause is easy to misread: green ones that talk of errors, gates, and long diffs."""

from cases import Case

ROWS = "".join(f"row {number}\\n" for number in range(8))
WANTED, GOTTEN = f"{ROWS}Total 42\\nThanks\\n", f"{ROWS}Total 31\\nThanks\\n"


def rspec(body: str, head: str = "") -> dict[str, str]:
    spec = f"""{head}require './lib/cart'
RSpec.describe 'Cart' do
  it 'rejects a failed payment' do
    warn 'ERROR -- : card declined'
    {body}
  end
end
"""
    return {"spec/cart_spec.rb": spec, "lib/cart.rb": "def first(items)\n  items.fetch(0)\nend\n"}


def minitest(body: str) -> dict[str, str]:
    test = f"""require 'minitest/autorun'
require './lib/cart'
class CartTest < Minitest::Test
  def test_receipt
    warn 'E, [2026-03-01T10:00:01] ERROR -- : card declined'
    {body}
  end
end
"""
    return {"test/cart_test.rb": test, "lib/cart.rb": "def first(items)\n  items.fetch(0)\nend\n"}


def phpunit(body: str) -> dict[str, str]:
    test = f"""<?php
class CartTest extends PHPUnit\\Framework\\TestCase {{
  public function testReceipt() {{
    error_log('ERROR: card declined');
    {body}
  }}
}}
"""
    return {"tests/CartTest.php": test}


def exunit(body: str) -> dict[str, str]:
    test = f"""ExUnit.start()
defmodule CartTest do
  use ExUnit.Case
  require Logger
  test "adds up" do
    Logger.error("card declined")
    Logger.flush()
    {body}
  end
end
"""
    return {"test/cart_test.exs": test}


def script(head: str, body: str, parameter: str = "") -> dict[str, str]:
    test = f"""{head}
test('rejects a failed payment', ({parameter}) => {{
  console.error('Error: card declined');
  {body}
}});
"""
    return {"test/cart.test.js": test, "package.json": "{}"}


def go(**files: str) -> dict[str, str]:
    named = {name.replace("__", "/") + ".go": text for name, text in files.items()}
    return {"go.mod": "module shop\n\ngo 1.19\n", **named}


def go_test(package: str, body: str = "") -> str:
    return f'package {package}\n\nimport "testing"\n\nfunc TestAddsUp(t *testing.T) {{\n\t{body}\n}}\n'


def ctest(command: str) -> dict[str, str]:
    lists = "cmake_minimum_required(VERSION 3.20)\nproject(shop NONE)\nenable_testing()\n"
    lists += f'add_test(NAME on_error COMMAND sh -c "{command}")\n'
    return {"CMakeLists.txt": lists}


def bats(body: str) -> dict[str, str]:
    return {"test/cart.bats": f'@test "rejects a failed payment" {{\n  {body}\n}}\n'}


RSPEC, MINITEST, PHPUNIT = "rspec -fd", "ruby test/cart_test.rb", "phpunit --do-not-cache-result tests"
EXUNIT, CTEST = "elixir test/cart_test.exs", "cmake . >/dev/null && ctest"
BUN, DENO = "import { expect, test } from 'bun:test';", "import assert from 'node:assert'; const test = Deno.test;"
NODE = "const { test } = require('node:test'), assert = require('node:assert');"
SPEC = "node --test --test-reporter=spec"
SIMPLECOV = "require 'simplecov'; SimpleCov.start { minimum_coverage 90 }; "
HALF_JS = {"src/cart.js": "exports.total = (items) => {\n  return items.length;\n};\n"}
HALF_PY = {
    "cart.py": "def total(items):\n    count = len(items)\n    return count\n",
    "test_cart.py": "import cart\n\n\ndef test_loads():\n    assert cart\n",
}
THRESHOLD = """--coverageThreshold='{"global":{"lines":90}}'"""
DIFF = ["Total 42", "Total 31"]

CASES = [
    Case("rspec-pass", RSPEC, rspec(""), "rspec", 0, []),
    Case(
        "rspec-number",
        RSPEC,
        rspec("expect(31).to eq(42)"),
        "rspec",
        1,
        ["failed payment", "42", "31", "spec/cart_spec.rb:5"],
    ),
    Case(
        "rspec-diff", RSPEC, rspec(f'expect("{GOTTEN}").to eq("{WANTED}")'), "rspec", 1, [*DIFF, "spec/cart_spec.rb:5"]
    ),
    Case("rspec-throw", RSPEC, rspec("first([])"), "rspec", 1, ["IndexError", "outside of array", "lib/cart.rb:2"]),
    Case(
        "rspec-load",
        RSPEC,
        rspec("", "require 'tax'; "),
        "rspec",
        1,
        ["LoadError: cannot load such file -- tax", "spec/cart_spec.rb:1"],
    ),
    Case("rspec-coverage", RSPEC, rspec("", SIMPLECOV), "coverage", 1, ["below the expected minimum coverage (90"]),
    Case("minitest-pass", MINITEST, minitest("pass"), "minitest", 0, []),
    Case(
        "minitest-number",
        MINITEST,
        minitest("assert_equal 42, 31"),
        "minitest",
        1,
        ["test_receipt", "42", "31", "test/cart_test.rb:6"],
    ),
    Case(
        "minitest-diff",
        MINITEST,
        minitest(f'assert_equal "{WANTED}", "{GOTTEN}"'),
        "minitest",
        1,
        ["test_receipt", *DIFF, "test/cart_test.rb:6"],
    ),
    Case(
        "minitest-throw",
        MINITEST,
        minitest("first([])"),
        "minitest",
        1,
        ["test_receipt", "IndexError", "lib/cart.rb:2"],
    ),
    Case("phpunit-pass", PHPUNIT, phpunit("$this->assertTrue(true);"), "phpunit", 0, []),
    Case(
        "phpunit-diff",
        PHPUNIT,
        phpunit(f'$this->assertSame("{WANTED}", "{GOTTEN}");'),
        "phpunit",
        1,
        ["testReceipt", *DIFF, "tests/CartTest.php:5"],
    ),
    Case(
        "phpunit-throw",
        PHPUNIT,
        phpunit("intdiv(1, 0);"),
        "phpunit",
        1,
        ["testReceipt", "Division by zero", "tests/CartTest.php:5"],
    ),
    Case("exunit-pass", EXUNIT, exunit(""), "exunit", 0, []),
    Case(
        "exunit-number",
        EXUNIT,
        exunit("assert Enum.sum([30, 1]) == 42"),
        "exunit",
        1,
        ["adds up", "42", "31", "test/cart_test.exs:8"],
    ),
    Case(
        "exunit-throw",
        EXUNIT,
        exunit("Enum.fetch!([], 0)"),
        "exunit",
        1,
        ["adds up", "OutOfBoundsError", "test/cart_test.exs:8"],
    ),
    Case("bun-pass", "bun test", script(BUN, ""), "bun", 0, []),
    Case(
        "bun-number",
        "bun test",
        script(BUN, "expect(31).toBe(42);"),
        "bun",
        1,
        ["failed payment", "42", "31", "test/cart.test.js:4"],
    ),
    Case("deno-pass", "deno test", script(DENO, ""), "deno", 0, []),
    Case(
        "deno-diff",
        "deno test",
        script(DENO, f"assert.strictEqual('{GOTTEN}', '{WANTED}');"),
        "deno",
        1,
        ["failed payment", *DIFF, "test/cart.test.js:4"],
    ),
    Case("node-test-pass", SPEC, script(NODE, ""), "node-test", 0, []),
    Case(
        "node-test-diff",
        SPEC,
        script(NODE, f"assert.strictEqual('{GOTTEN}', '{WANTED}');"),
        "node-test",
        1,
        ["failed payment", *DIFF, "test/cart.test.js:4"],
    ),
    Case(
        "tap-diff",
        "node --test --test-reporter=tap",
        script(NODE, f"assert.strictEqual('{GOTTEN}', '{WANTED}');"),
        "tap",
        1,
        ["failed payment", *DIFF, "test/cart.test.js:4"],
    ),
    Case(
        "ava-pass",
        "ava",
        script("const test = require('ava').default ?? require('ava');", "t.pass();", "t"),
        "ava",
        0,
        [],
    ),
    Case(
        "ava-number",
        "ava",
        script("const test = require('ava').default ?? require('ava');", "t.is(31, 42);", "t"),
        "ava",
        1,
        ["failed payment", "42", "31", "test/cart.test.js:4"],
    ),
    Case(
        "jest-diff",
        "jest",
        script("", f"expect('{GOTTEN}').toBe('{WANTED}');"),
        "jest",
        1,
        [*DIFF, "test/cart.test.js:4"],
    ),
    Case(
        "jest-coverage",
        f"jest --coverage {THRESHOLD}",
        script("require('../src/cart.js');", "") | HALF_JS,
        "coverage",
        1,
        ["(90%)"],
    ),
    Case(
        "nyc-coverage",
        "nyc --check-coverage mocha --ui tdd",
        script("require('../src/cart.js');", "") | HALF_JS,
        "coverage",
        1,
        ["(90%)"],
    ),
    Case("pytest-coverage", "pytest --cov=cart --cov-fail-under=80", HALF_PY, "coverage", 0, ["80", "1 passed"]),
    Case(
        "pytest-diff",
        "pytest",
        {"test_cart.py": f'def test_receipt():\n    assert "{GOTTEN}" == "{WANTED}"\n'},
        "pytest",
        1,
        [*DIFF, "test_cart.py:2"],
    ),
    Case("bats-pass", "bats test", bats("echo 'ERROR: declined' >&3"), "tap", 0, []),
    Case(
        "bats-number", "bats test", bats("[ 31 -eq 42 ]"), "tap", 1, ["failed payment", "31 -eq 42", "test/cart.bats:2"]
    ),
    Case("ctest-pass", CTEST + " -V", ctest("echo ERROR: declined"), "ctest", 0, []),
    Case(
        "ctest-output",
        CTEST + " --output-on-failure",
        ctest("echo cart.c:7: total is 31 && false"),
        "ctest",
        1,
        ["on_error", "total is 31", "cart.c:7"],
    ),
    Case(
        "go-cycle",
        "go test ./...",
        go(
            cart__cart='package cart\n\nimport _ "shop/tax"\n',
            cart__cart_test=go_test("cart"),
            tax__tax='package tax\n\nimport _ "shop/cart"\n',
        ),
        "go-setup",
        1,
        ["import cycle not allowed", "imports shop/tax", "imports shop/cart"],
    ),
    Case(
        "go-missing",
        "go test ./...",
        go(cart__cart_test='package cart\n\nimport _ "example.com/tax"\n'),
        "go",
        1,
        ["example.com/tax", "cart/cart_test.go:3"],
    ),
    Case(
        "go-logs-pass",
        "go test -v ./...",
        go(cart__cart_test=go_test("cart", 't.Log("ERROR: declined"); println("cart.go:3:1: error: declined")')),
        "go",
        0,
        [],
    ),
]
