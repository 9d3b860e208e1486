"""Play the same sessions through Claude Code with and without `tg`, and count what the model received.

The script is the same each time. Where `tg` refuses a step, the agent takes the step's cheaper form
instead, and pays for the refusal and the extra request. Tokens are those of o200k_base.

`shortened` is a scenario of `check.py`: what each client shows the model of a shortened result.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import isolation
import model
from clients import Claude, CodexCodeMode
from session import TIMEOUT_SECONDS, Checks, Session, install, shell
from wire import Call, Json

COUNTER = """
const { countTokens } = require("gpt-tokenizer");
const texts = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(texts.map((text) => countTokens(text, { disallowedSpecial: new Set() }))));
"""
TYPE_ERROR = "src/orders/total.ts(41,7): error TS2322: Type 'string' is not assignable to type 'number'."
CRASH = "ERROR payment gateway refused order 1187: currency is missing"
RATE = "export const TAX_RATE = 0.19;"
VERSION = '"version": "4.7.1"'
NEEDED = (TYPE_ERROR, CRASH, RATE, VERSION)


@dataclass(frozen=True)
class Step:
    call: Call
    instead: Call | None = None


def run(command: str) -> Call:
    return Call("Bash", {"command": command, "description": "Scripted step"})


def function(name: str, number: int) -> str:
    return (
        f"export function {name}{number}(order: Order, options: Options = {{}}): number {{\n"
        f"  const lines = order.lines.filter((line) => line.quantity > {number % 7});\n"
        f"  return lines.reduce((sum, line) => sum + line.price * {number % 13}, options.base ?? 0);\n}}\n\n"
    )


def functions(name: str, count: int) -> str:
    return "".join(function(name, number) for number in range(count))


def build_project(session: Session) -> None:
    for number in range(600):
        session.write(f"src/part{number % 20}/item{number}.ts", f"import {{ Order }} from '../o{number}';\n")
    session.write("src/orders/total.ts", functions("total", 80))
    session.write("src/orders/tax.ts", functions("tax", 170) + RATE + "\n" + functions("duty", 170))
    packages = {f"node_modules/pkg-{n}": {"version": f"1.{n % 9}.{n % 5}", "license": "MIT"} for n in range(700)}
    packages["node_modules/money"] = {"version": "4.7.1"}
    session.write("package-lock.json", json.dumps({"packages": packages}, indent=2))
    session.write("node_modules/money/dist/index.js", functions("round", 190))
    requests = [f"10:{n // 60 % 60:02}:{n % 60:02} INFO GET /orders/{n} 200 in {n % 90} ms\n" for n in range(1150)]
    session.write("logs/server.log", "".join(requests[:1100]) + CRASH + "\n" + "".join(requests[1100:]))
    compiled = [f"compiled src/part{n % 20}/item{n}.ts in {n % 40} ms\n" for n in range(720)]
    session.write("scripts/build.out", "".join(compiled[:400]) + TYPE_ERROR + "\n" + "".join(compiled[400:]))
    session.write("scripts/build.sh", "cat scripts/build.out\n")
    session.write(".gitignore", "node_modules\nlogs\n")
    session.run("git", "add", "--all")
    session.run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Start")


def scripts(repo: Path) -> dict[str, list[Step]]:
    def read(path: str, **part: int) -> Call:
        return Call("Read", {"file_path": str(repo / path), **part})

    listing, imports = run("ls src"), run("grep -rl 'import' src | head -n 20")
    version, rate = run("grep -A 2 'node_modules/money' package-lock.json"), run("grep -n TAX_RATE src/orders/tax.ts")
    library, log = (
        run("grep -n -m 10 'function round' node_modules/money/dist/index.js"),
        run("tail -n 100 logs/server.log"),
    )
    total, build = read("src/orders/total.ts"), run("sh scripts/build.sh")
    edit = Call("Edit", total_edit(repo, 8))
    wasteful = [
        Step(run("ls -R"), listing),
        Step(run("grep -rn 'import' ."), imports),
        Step(read("package-lock.json"), version),
        Step(read("node_modules/money/dist/index.js"), library),
        Step(read("src/orders/tax.ts"), rate),
        Step(read("logs/server.log"), log),
        Step(total),
        Step(build),
        Step(total),
        Step(edit),
        Step(build),
    ]
    checked = run("sh scripts/build.sh | grep -i error")
    careful = [listing, imports, version, library, rate, log, total, checked, edit, checked]
    # What was wasted is paid for again by every later request, however careful.
    rounds = [Step(call) for number in (9, 10, 11) for call in (Call("Edit", total_edit(repo, number)), checked)]
    return {"wasteful": wasteful, "longer wasteful": wasteful + rounds, "careful": [Step(call) for call in careful]}


def total_edit(repo: Path, number: int) -> Json:
    path = str(repo / "src/orders/total.ts")
    return {"file_path": path, "old_string": f"function total{number}(", "new_string": f"function subtotal{number}("}


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def text_of(request: str) -> str:
    body = json.loads(request)
    return "\n".join([json.dumps(body.get("tools", [])), *strings([body.get("system"), body["messages"]])])


@dataclass(frozen=True)
class Bill:
    requests: int
    total: int
    """The tokens of all the requests."""
    last: int
    """Those of the last one, which is the context at the end."""
    results: int
    missing: list[str]


def play(name: str, is_guarded: bool, tg: Path, modules: Path) -> Bill:
    with tempfile.TemporaryDirectory(prefix="tg-client-", ignore_cleanup_errors=True) as root:
        session = Session(Claude, Path(root).resolve(), tg, modules)
        build_project(session)
        if is_guarded:
            assert session.tg("init", "--target", "claude").returncode == 0
        steps, made = scripts(session.repo)[name], list[Step]()

        def next_call(results: list[str]) -> Call | None:
            if len(made) == len(results):
                is_refused = bool(made) and "token-guard [" in results[-1] and "(id " in results[-1]
                cheaper = made[-1].instead if is_refused else None
                if not cheaper and not steps:
                    return None
                made.append(Step(cheaper) if cheaper else steps.pop(0))
            return made[-1].call

        mock = model.Model(session.client.wire, next_call)
        with model.serve(mock) as url:
            argv, env = session.client.launch(url)
            command = [str(session.program), *argv]
            isolation.run(command, session.env | env, session.repo, session.root, TIMEOUT_SECONDS)
        assert not steps, mock.results
    # Claude Code also asks for counts of tokens, which the model does not receive.
    texts = [text_of(request) for request in mock.requests if json.loads(request).get("stream")]
    given = json.dumps([*texts, "\n".join(mock.results)])
    counted = subprocess.run(
        ["node", "-e", COUNTER], cwd=modules, input=given, capture_output=True, text=True, check=True
    )
    *counts, results = json.loads(counted.stdout)
    return Bill(len(counts), sum(counts), counts[-1], results, [line for line in NEEDED if not mock.saw(line)])


def shortened(session: Session) -> Checks:
    """Lines that the model has already, and the paths of a search."""
    lines = [f"rate {number} applies to every order of the region\n" for number in range(1, 161)]
    session.write("src/regions/europe/rates.txt", "".join(lines))
    yield from install(session, session.client.harness)
    path = "src/regions/europe/rates.txt"
    read: Json = {"tool": "read", "path": str(session.repo / path)}
    write: Json = {"tool": "write", "path": str(session.repo / path), "content": "rate 0\n"}
    steps = [shell(f"sed -n 1,100p {path}"), read, shell(f"sed -n 20,80p {path}"), shell("grep -rn 'rate 1' src")]
    _, rest, back, hits, _ = session.play([*steps, write]).results
    if isinstance(session.client, CodexCodeMode):
        yield "a script gets its results as they are", "token-guard" not in rest + back + hits, rest
        return
    yield "a read leaves out what the model has", "rate 50 " not in rest and "lines omitted" in rest, rest
    yield "and gives the rest", all(line.strip() in rest for line in lines[98:]), rest
    numbers = re.findall(r"(\d+)[\t→]rate (\d+) ", rest)
    is_numbered = len(numbers) == 62 and all(shown == real for shown, real in numbers)
    yield "with true numbers, if any", is_numbered or session.client.harness == "codex", rest
    yield "the next read is whole", all(line.strip() in back for line in lines[19:80]), back
    yield "hits come under their file", hits.count(path) == 1 and f"\n159:{lines[158]}" in hits, hits
    yield "the file can still be written", (session.repo / path).read_text() == "rate 0\n", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tg", type=Path, required=True, help="the binary to check")
    parser.add_argument("--modules", type=Path, required=True, help="the node_modules that holds the clients")
    args = parser.parse_args()
    isolation.enter_namespace()
    is_sound = True
    modules = args.modules.resolve()
    for name, most in [("wasteful", 0.4), ("longer wasteful", 0.3), ("careful", 1.01)]:
        plain, guarded = (play(name, is_guarded, args.tg, modules) for is_guarded in (False, True))
        print(f"The {name} session: {plain.requests} requests, and {guarded.requests} with tg")
        for label, key in [("all requests", "total"), ("final context", "last"), ("tool results", "results")]:
            before, after = getattr(plain, key), getattr(guarded, key)
            print(f"  {label:<14}{before:>10,}{after:>10,}{after / before - 1:>+9.1%}")
        print(f"  needed lines that the model never got: {guarded.missing or 'none'}", flush=True)
        is_sound &= not guarded.missing and guarded.total <= most * plain.total
    return 0 if is_sound else 1


if __name__ == "__main__":
    sys.exit(main())
