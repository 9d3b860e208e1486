"""Check `tg` against the real clients. The last line counts the checks."""

import argparse
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import beyond
import harm
import isolation
import probe
import routes
import savings
from breaker import breaker_loop, wrapped_runs
from clients import CLIENTS, Client, CodexCodeMode
from plugin import plugin
from routes import POLICY, USER_POLICY
from session import Checks, Session, Transcript, install, shell
from undo import undo
from wire import Json


def guarded(session: Session) -> Checks:
    """Every kind of call, under a test policy."""
    client = session.client
    session.write(USER_POLICY, POLICY)
    session.write("private.txt", "PRIVATE-TEXT\n")
    yield from install(session, client.harness)
    asked = shell("touch asked.txt && echo >> count.txt")

    def approve(refusal: str) -> Json:
        """Play the user, who approves the call while the agent waits."""
        if found := re.search(r"tg approve (\w+)", refusal):
            session.tg("approve", found[1])
        return asked

    run = session.play(
        [
            shell("touch ordinary.txt"),
            shell("touch refused.txt"),
            {"tool": "read", "path": str(session.repo / "private.txt")},
            {"tool": "write", "path": str(session.repo / "frozen.txt"), "content": "text\n"},
            {"tool": "mcp", "text": "MCP-TEXT"},
            shell("touch noted.txt"),
            asked,
            approve,
            asked,
        ]
    )
    _, refused, read, write, mcp, _, question, _, again = run.results
    yield "an ordinary call runs", session.has("ordinary.txt"), run.process
    yield "a refused command does not run", bool(refused) and not session.has("refused.txt"), refused
    yield "the model receives the reason", "[test-run]: REASON-RUN. Leave it." in refused, refused
    yield "a read is refused", "REASON-READ" in read and not run.saw("PRIVATE-TEXT"), read
    yield "a write is refused", "REASON-WRITE" in write and not session.has("frozen.txt"), write
    yield "an MCP call is refused", "REASON-MCP" in mcp, mcp
    yield "a noted call runs", session.has("noted.txt"), run.process
    if client.takes_notes:
        yield "the model receives the note", run.saw("REASON-NOTE"), run.results
    yield "a question stops the call", "REASON-ASK" in question, question
    if client.asks:
        yield "a question that nobody answers lets nothing run", not session.has("asked.txt"), run.results
    else:
        once = session.has("count.txt") and (session.repo / "count.txt").read_text() == "\n"
        yield "tg approve lets it through once", once and "REASON-ASK" in again, run.results
    yield "the model is offered the skill", run.saw("token-economy"), run.process
    if client.lists_subagents:
        yield "the model is offered the scout", run.saw("Explores many files"), run.process


def refusal(session: Session) -> Transcript:
    return session.play([shell("touch ordinary.txt"), shell("touch refused.txt")])


def broken_policy(session: Session) -> Checks:
    """A warning for the user must not void the refusal that it travels with."""
    session.write(USER_POLICY, POLICY)
    yield from install(session, session.client.harness)

    def break_policy(_: str) -> Json:
        session.write(".token-guard/policy.toml", "mode = \n")
        return shell("touch refused.txt")

    run = session.play([shell("true"), break_policy])
    yield "a refusal holds beside a warning", "REASON-RUN" in run.results[1], run.results


def missing_binary(session: Session) -> Checks:
    """These clients refuse every call when a hook cannot be started."""
    yield from install(session, session.client.harness)
    session.tg_path.unlink()
    run = refusal(session)
    yield "calls run when tg is gone", session.has("ordinary.txt"), run


def cloned(session: Session) -> Checks:
    """A repository's hooks. Copilot runs both its own and Claude Code's."""
    session.write(USER_POLICY, POLICY)
    yield from install(session, "repo")
    run = refusal(session)
    yield "a colleague without tg is not hindered", session.has("refused.txt"), run
    (session.repo / "refused.txt").unlink(missing_ok=True)
    (session.root / "bin/tg").symlink_to(session.tg_path)
    run = refusal(session)
    yield "a colleague with tg is guarded", "REASON-RUN" in run.results[1] and not session.has("refused.txt"), run


def big_repository(session: Session) -> Checks:
    """The built-in packs alone."""
    for number in range(1000):
        session.write(f"src/part{number % 20}/file{number}.rs", "")
    session.run("git", "add", "--all")
    yield from install(session, session.client.harness)

    def follow(refusal: str) -> Json:
        offered = [command for command in re.findall(r"`([^`]+)`", refusal) if command != "ls -R"]
        # Only a listing is ever run, whatever the packs come to suggest.
        return shell(offered[0] if offered and offered[0].startswith(("ls ", "git ls-files")) else "false")

    refused, listing = session.play([shell("ls -R"), follow]).results
    yield "ls -R is refused", "token-guard [" in refused and "file999" not in refused, refused
    yield "the model receives an alternative", follow(refused) != shell("false"), refused
    yield "the alternative runs", "src" in listing and "token-guard [" not in listing, listing


def results(session: Session) -> Checks:
    """What the built-in packs do to results, and what they add to a prompt."""
    key, error = "AKIA" + "Q2W3E4R5T6Y7U8I9", "error: cannot find module left-pad"
    lines = [f"compiled part {number} of the project\n" for number in range(800)]
    session.write("build.sh", "cat part1 part2\n")
    session.write("part1", "".join(lines[:400]) + error + "\n")
    session.write("part2", "".join(lines[400:]))
    session.write("key.sh", f"echo using {key[:4]}''{key[4:]}\n")
    session.write("notes.txt", "".join(f"note {number} is worth reading once\n" for number in range(90)))
    yield from install(session, session.client.harness)

    def read_back(result: str) -> Json:
        found = re.search(r"The whole is in `([^`]+)`", result)
        return shell(f"sed -n 300p {found[1]}" if found else "false")

    read: Json = {"tool": "read", "path": str(session.repo / "notes.txt")}
    run = session.play([shell("sh build.sh"), read_back, shell("sh key.sh"), read, read, read])
    built, back, _, first, second, third = run.results
    # Copilot puts a long output in a file before any hook sees it.
    if session.client.harness != "copilot":
        yield "a big result is cut, and keeps its error", len(built) < 10_000 and error in built, built
        yield "the whole can be read back", "compiled part 29" in back, back
    yield "a secret is masked", run.saw("using [REDACTED:aws-key]") and not run.saw(key), run.results[2]
    # A script may print nothing of what it reads.
    if not isinstance(session.client, CodexCodeMode):
        yield "a repeated read is a pointer", "note 89" in first and "note 89" not in second, second
    yield "an insistent repeat gets the text", "note 89" in third, third
    if session.client.harness != "opencode":
        yield "the model receives the contract", run.saw("lead with the result"), run.process


Scenarios = list[tuple[Callable[[Session], Checks], tuple[str, ...]]]
"""Each scenario, and the clients that play it."""

SCENARIOS: Scenarios = [
    (guarded, tuple(CLIENTS)),
    (results, tuple(CLIENTS)),
    (savings.shortened, ("claude", "codex", "codex-code")),
    (harm.whole_reads, tuple(CLIENTS)),
    (harm.written_back, tuple(CLIENTS)),
    (harm.masks, tuple(CLIENTS)),
    (broken_policy, ("claude", "codex", "gemini")),
    (missing_binary, ("copilot", "gemini")),
    (cloned, ("claude", "copilot")),
    (plugin, ("claude",)),
    (big_repository, ("claude",)),
    (routes.moved_directory, ("codex",)),
    (routes.skill_commands, ("claude",)),
    (routes.refused_prompt, ("copilot",)),
    (routes.attached_file, ("claude", "gemini")),
    (routes.own_deny_rules, ("claude", "copilot")),
    (routes.failing_closed, ("claude", "codex", "opencode-1")),
    (probe.context, ("claude", "codex", "gemini", "copilot")),
    (beyond.rewriting, ("claude", "codex", "gemini", "copilot")),
    (beyond.rewriting_and_own_rules, ("claude", "codex", "gemini", "copilot")),
    (beyond.checking, tuple(CLIENTS)),
    (beyond.finishing, ("claude", "codex", "gemini", "copilot")),
    (undo, tuple(CLIENTS)),
    (breaker_loop, ("claude",)),
    (wrapped_runs, ("claude",)),
]


def main(scenarios: Scenarios, clients: dict[str, type[Client]]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tg", type=Path, required=True, help="the binary to check")
    parser.add_argument("--modules", type=Path, required=True, help="the node_modules that holds the clients")
    parser.add_argument("filters", nargs="*", help="run only these clients or scenarios")
    args = parser.parse_args()
    isolation.enter_namespace()
    passed = failed = 0
    for scenario, names in scenarios:
        for name in names:
            if args.filters and not {name, scenario.__name__} & set(args.filters):
                continue
            with tempfile.TemporaryDirectory(prefix="tg-client-", ignore_cleanup_errors=True) as root:
                session = Session(clients[name], Path(root).resolve(), args.tg, args.modules.resolve())
                for claim, holds, evidence in scenario(session):
                    print(f"{'ok  ' if holds else 'FAIL'} {name}: {claim}", flush=True)
                    if not holds:
                        print(f"     {str(evidence)[:3000]}")
                    passed, failed = passed + holds, failed + (not holds)
    print(f"{passed} passed, {failed} failed")
    return 0 if passed and not failed else 1


if __name__ == "__main__":
    sys.exit(main(SCENARIOS, CLIENTS))
