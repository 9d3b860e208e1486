"""The circuit breaker's whole loop, and what wrapping a command does to Claude Code's permissions."""

import json
from collections.abc import Iterator

from session import Session, shell
from wire import Json

Checks = Iterator[tuple[str, bool, object]]

TEST = """\
const { test } = require("node:test");
const assert = require("node:assert");
test("adds up the prices", () => assert.equal(require("./cart.js").total({ items: [2, 3] }), 5));
"""
FIX = "cart.items.reduce((a, b) => a + b)"


def cart(value: str) -> str:
    return f"exports.total = (cart) => {{\n  return {value};\n}};\n"


def set_up(session: Session) -> None:
    session.write("cart.test.js", TEST)
    session.write("cart.js", cart("0"))
    session.tg("init", "--target", session.client.harness)


def breaker_loop(session: Session) -> Checks:
    """Repeated failures, a trip, a refused edit, a reset, and the edit goes through."""
    set_up(session)
    (session.root / "bin/tg").symlink_to(session.tg_path)
    path = str(session.repo / "cart.js")

    def edit(value: str) -> Json:
        return {"tool": "write", "path": path, "content": cart(value)}

    test = shell("node --test")
    rounds = [step for name in ("sum", "price", "value") for step in (edit(f"cart?.{name}"), test)]
    run = session.play(
        [
            {"tool": "read", "path": path},
            *rounds,
            test | {"background": True},
            edit(FIX),
            shell("echo x >> cart.js"),
            shell("tg breaker reset"),
            shell("tg breaker rollback && cat cart.js"),
            shell("tg breaker reset --hypothesis 'The prices are in cart.items'"),
            {"tool": "read", "path": path},
            edit(FIX),
            shell("tg run -- node --test"),
        ]
    )
    refused, in_shell, bare, rollback, reset, _, _, passed = run.results[8:]
    yield "the model is warned first", run.saw("[loop-ahead]"), run.results
    yield "the model is told of the trip", run.saw("null checks at cart.js#total"), run.results
    yield "an edit is refused, also after a run in the background", "[breaker-open]" in refused, refused
    yield "a write through the shell is refused", "[breaker-open]" in in_shell, in_shell
    yield "a reset needs a hypothesis", "[reset-without-hypothesis]" in bare, bare
    yield "the rollback restores the file", "return 0;" in rollback, rollback
    yield "a reset closes the breaker", "OPEN -> CLOSED" in reset, reset
    yield "the edit then goes through", (session.repo / "cart.js").read_text() == cart(FIX), run.results
    yield "the test passes", "Run passed" in passed, passed


def wrapped_runs(session: Session) -> Checks:
    """Why wrapping is a setting: the client's own rules see the rewritten command."""
    set_up(session)

    def result(allowed: str) -> str:
        session.client.allowed = allowed
        return session.play([shell("node --test")]).results[0]

    plain = result("Bash(node --test)")
    yield "an allowed test runs as it is", "adds up the prices" in plain and "Run failed" not in plain, plain
    session.write("~/.config/token-guard/policy.toml", "limits.auto_wrap_tests = 1\n")
    wrapped = result("Bash")
    yield "a wrapped test is distilled", "Run failed" in wrapped and len(wrapped) < len(plain), wrapped
    history = json.loads(session.tg("breaker", "history", "--json").stdout)["text"]
    yield "each run is recorded once", "Round 2" in history and "Round 3" not in history, history
    unknown = result("Read")
    yield "wrapping grants nothing", "approv" in unknown and "adds up" not in unknown, unknown
    asked = result("Bash(node --test)")
    yield "wrapping adds a prompt to an allowed test", "approv" in asked and "adds up" not in asked, asked
